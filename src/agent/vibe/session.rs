//! Reads a Vibe session: its `meta.json`, and the generation of its state that `CURRENT` names.

use std::io;
use std::path::Path;

use crate::agent::jsonl::{self, LINE_LIMIT, excerpt, fill};
use crate::model::{Details, Origin, Problem};
use crate::system::files;

const FORMAT: &str = "mistral.vibe.unified-session-store/v1";

jsonl::record! {
    struct Meta {
        parent_session_id, start_time, bumped_at, archived_at, title, git_branch, environment, config,
    }

    struct Current { generation, store_format }

    /// The fields of the objects within these files.
    struct Inner {
        working_directory, active_model, snapshot, session, preview, session_metadata, agent_name, cwd,
    }
}

pub fn describe(path: &Path) -> io::Result<Details> {
    let text = files::read_text(path, LINE_LIMIT as u64)?;
    let meta = jsonl::parse::<Meta>(text.trim());
    let is_damaged = meta.is_none();
    let meta = meta.unwrap_or_default();
    let mut details = Details {
        cwd: inner(meta.environment).working_directory.text(),
        model: inner(meta.config).active_model.setting(),
        title: excerpt(&meta.title.text()),
        branch: meta.git_branch.text(),
        started_hint: meta.start_time.text(),
        // Its `end_time` is set while it is still open.
        last_active: meta.bumped_at.time(),
        ..Details::default()
    };
    if meta.parent_session_id.is_present() {
        details.origin = Origin::Subagent;
    }
    // Vibe would show an error, and carry on in a blank session.
    if add_state(&mut details, path.parent().unwrap_or(path)).is_none() || is_damaged {
        let problem = Problem::blocking("its files are damaged");
        (details.problems).push(problem.fix(jsonl::NEEDS_BACKUP));
    }
    let is_unused = details.preview.is_empty() && details.last_active.is_none();
    details.is_blank = (is_unused && details.problems.is_empty()) || meta.archived_at.is_present();
    Ok(details)
}

fn add_state(details: &mut Details, folder: &Path) -> Option<()> {
    let read = |path: &Path| files::read_text(path, LINE_LIMIT as u64).ok();
    let text = read(&folder.join("CURRENT"))?;
    let current: Current = jsonl::parse(text.trim())?;
    if current.store_format.word() != FORMAT {
        let problem = Problem::warning("its files have a newer format than pfr knows");
        details.problems.push(problem);
        return Some(());
    }
    let number = Some(current.generation.word()).filter(|it| it.parse::<u64>().is_ok())?;
    let generation = folder.join("generations").join(number);

    let text = read(&generation.join("runtime-state.json"))?;
    let runtime = inner(jsonl::parse::<Inner>(text.trim())?.session_metadata);
    fill(&mut details.cwd, || runtime.cwd.text());
    let chosen = runtime.active_model.setting();
    if !chosen.is_empty() {
        details.model = chosen;
    }
    details.permission_mode = runtime.agent_name.setting();
    details.bypass = details.permission_mode == "auto-approve";

    let text = read(&generation.join("projection-state.json"))?;
    let snapshot = inner(jsonl::parse::<Inner>(text.trim())?.snapshot);
    details.first_prompt = excerpt(&inner(snapshot.session).preview.text());
    details.preview.clone_from(&details.first_prompt);
    fill(&mut details.title, || details.first_prompt.clone());
    Some(())
}

fn inner(field: jsonl::Field<'_>) -> Inner<'_> {
    field.object().unwrap_or_default()
}
