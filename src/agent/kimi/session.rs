//! Reads a Kimi session: its `state.json`, and the `wire.jsonl` of its main agent.

use std::io;
use std::path::Path;

use crate::agent::Reading;
use crate::agent::jsonl::{self, Ends, Lines, Reader, excerpt, fill};
use crate::model::{Details, Origin, Problem};
use crate::system::files;

const NEWEST_VERSION: f64 = 2.0;

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct State { version, cwd, title, last_prompt, client_kind, archived }

    #[serde(rename_all = "camelCase")]
    struct Record { r#type, time, mode, model_alias, prompt_id, input, event }

    /// The fields of a step's event and of a part of a message.
    struct Content { r#type, text, part }
}

#[derive(Default)]
struct Seen {
    details: Details,
    mid_turn: Option<bool>,
    is_scripted: Option<bool>,
}

pub fn describe(path: &Path, reading: Reading) -> io::Result<Details> {
    let lines = Lines::open(path)?;
    let Ends {
        tail, has_records, ..
    } = lines.ends::<Seen>(reading)?;
    let mut details = Details {
        interrupted: tail.mid_turn == Some(true),
        bypass: tail.details.permission_mode == "auto",
        is_blank: tail.mid_turn.is_none(),
        restores_settings: true,
        ..tail.details
    };
    // `kimi -p` never asks, and its prompt's id is not a UUID as a typed one's is.
    if details.bypass && tail.is_scripted == Some(true) {
        details.origin = Origin::Headless;
    }
    add_state(&mut details, &super::folder(path).join("state.json"));
    lines.assess(&mut details, has_records)?;
    Ok(details)
}

fn add_state(details: &mut Details, path: &Path) {
    let text = files::read_text(path, 4 << 20).unwrap_or_default();
    let Some(state) = jsonl::parse::<State>(text.trim()) else {
        let problem = Problem::blocking("its state.json is damaged");
        (details.problems).push(problem.fix(jsonl::NEEDS_BACKUP));
        details.is_blank = false;
        return;
    };
    (details.cwd, details.title) = (state.cwd.text(), excerpt(&state.title.text()));
    fill(&mut details.preview, || excerpt(&state.last_prompt.text()));
    // Until it is renamed, its title is its first prompt.
    details.first_prompt.clone_from(&details.title);
    details.is_blank = (details.is_blank && details.preview.is_empty()) || state.archived.is_true();
    if !matches!(state.client_kind.word(), "" | "cli") {
        details.origin = Origin::Headless;
    }
    if state.version.number() > Some(NEWEST_VERSION) {
        let problem = Problem::warning("its files have a newer format than pfr knows");
        details.problems.push(problem);
        details.is_blank = false;
    }
}

impl Reader for Seen {
    type Record<'a> = Record<'a>;

    const SETTINGS: &[&str] = &["permission.set_mode", "profile.bind", "config.update"];

    /// `state.json` has all of that.
    fn has_head(&self) -> bool {
        true
    }

    /// Only the mode tells whether a prompt that looks scripted was.
    fn has_tail(&self) -> bool {
        let needs_mode = self.is_scripted == Some(true) && self.details.permission_mode.is_empty();
        !self.details.preview.is_empty() && !needs_mode
    }

    fn read(&mut self, record: Record) {
        let details = &mut self.details;
        details.last_active = details.last_active.or(record.time.epoch_milliseconds());
        match record.r#type.word() {
            "permission.set_mode" => fill(&mut details.permission_mode, || record.mode.setting()),
            "profile.bind" | "config.update" => {
                fill(&mut details.model, || record.model_alias.setting());
            }
            "turn.ended" => _ = self.mid_turn.get_or_insert(false),
            "turn.prompt" => {
                self.mid_turn.get_or_insert(true);
                let is_scripted = record.prompt_id.word().starts_with("msg_");
                self.is_scripted.get_or_insert(is_scripted);
                let parts = record.input.list::<Content>();
                let text = parts.iter().find_map(text).unwrap_or_default();
                fill(&mut details.preview, || text);
            }
            "context.append_loop_event" if details.preview.is_empty() => {
                let event: Content = record.event.object().unwrap_or_default();
                let part = event.part.object().unwrap_or_default();
                fill(&mut details.last_reply, || text(&part).unwrap_or_default());
            }
            _ => {}
        }
    }
}

fn text(part: &Content) -> Option<String> {
    (part.r#type.word() == "text").then(|| excerpt(&part.text.text()))
}
