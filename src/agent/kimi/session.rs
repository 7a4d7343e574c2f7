//! Reads a Kimi session: its `state.json`, and the `wire.jsonl` of its main agent.

use std::io;
use std::path::Path;

use memchr::memmem;

use crate::agent::jsonl::{self, Lines, Next, excerpt, fill};
use crate::model::{Details, Origin, Problem};
use crate::system::files;

const NEWEST_VERSION: f64 = 2.0;
/// These may have been recorded only at the very start.
const SETTINGS: [&str; 3] = ["permission.set_mode", "profile.bind", "config.update"];

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct State { version, cwd, title, last_prompt, client_kind, archived }

    #[serde(rename_all = "camelCase")]
    struct Record { r#type, time, mode, model_alias, prompt_id, input, event }

    /// The fields of a step's event and of a part of a message.
    struct Content { r#type, text, part }
}

/// The last value of each thing.
#[derive(Default)]
struct Seen {
    details: Details,
    any_record: bool,
    mid_turn: Option<bool>,
    is_scripted: Option<bool>,
}

pub fn describe(transcript: &Path) -> io::Result<Details> {
    let (lines, mut seen) = (Lines::open(transcript)?, Seen::default());
    let is_setting = |line: &[u8]| {
        let start = &line[..line.len().min(64)];
        (SETTINGS.iter()).any(|kind| memmem::find(start, kind.as_bytes()).is_some())
    };
    lines.backwards(|line, _| {
        if seen.details.preview.is_empty() || is_setting(line) {
            seen.read(line);
        }
        Next::Line
    })?;
    let mut details = Details {
        interrupted: seen.mid_turn == Some(true),
        bypass: seen.details.permission_mode == "auto",
        is_blank: seen.mid_turn.is_none(),
        restores_settings: true,
        ..seen.details
    };
    // `kimi -p` never asks, and its prompt's id is not a UUID as a typed one's is.
    if details.bypass && seen.is_scripted == Some(true) {
        details.origin = Origin::Headless;
    }
    add_state(&mut details, &super::folder(transcript).join("state.json"));
    lines.assess(&mut details, seen.any_record)?;
    Ok(details)
}

fn add_state(details: &mut Details, path: &Path) {
    let text = files::read_text(path, 4 << 20).unwrap_or_default();
    let Some(state) = jsonl::parse::<State>(text.trim()) else {
        let problem = Problem::blocking("its state.json is damaged");
        (details.problems).push(problem.fix("only a backup can bring it back"));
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

impl Seen {
    fn read(&mut self, line: &[u8]) {
        let line = jsonl::text_of(line);
        let Some(record) = jsonl::parse::<Record>(&line).filter(|it| it.r#type.is_present()) else {
            return;
        };
        self.any_record = true;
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
            "context.append_loop_event" => fill(&mut details.last_reply, || {
                let event: Content = record.event.object().unwrap_or_default();
                text(&event.part.object().unwrap_or_default()).unwrap_or_default()
            }),
            _ => {}
        }
    }
}

fn text(part: &Content) -> Option<String> {
    (part.r#type.word() == "text").then(|| excerpt(&part.text.text()))
}
