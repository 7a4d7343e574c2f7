//! Reads the sessions of pi and of oh-my-pi, which puts a line with the title before pi's header.

use std::io;
use std::path::Path;

use crate::agent::Reading;
use crate::agent::jsonl::{self, Ends, Field, Lines, Next, Reader, excerpt, fill};
use crate::model::{Details, Moment, Problem};

const NEWEST_VERSION: f64 = 3.0;

jsonl::record! {
    /// The fields of every kind of entry.
    #[serde(rename_all = "camelCase")]
    struct Entry {
        r#type, timestamp, version, cwd, title, name, provider, model, model_id, role, thinking_level,
        message,
    }

    /// The fields of a message and of its parts.
    #[serde(rename_all = "camelCase")]
    struct Message { role, content, text, provider, model, stop_reason }
}

#[derive(Default)]
struct Seen {
    details: Details,
    version: Option<f64>,
    mid_turn: Option<bool>,
}

pub fn describe(path: &Path, reading: Reading) -> io::Result<Details> {
    let lines = Lines::open(path)?;
    let Ends {
        head,
        tail,
        has_records,
    } = lines.ends::<Seen>(reading)?;
    let first = head.details;
    let mut details = Details {
        cwd: first.cwd,
        started_hint: first.started_hint,
        first_prompt: first.preview,
        interrupted: tail.mid_turn == Some(true),
        restores_settings: true,
        ..tail.details
    };
    fill(&mut details.title, || first.title);
    fill(&mut details.title, || details.first_prompt.clone());
    match head.version {
        Some(version) if version > NEWEST_VERSION => details.problems.push(Problem::warning(
            "its transcript has a newer format than pfr knows",
        )),
        None if has_records => details.problems.push(
            Problem::blocking("its transcript has lost its header, without which it is ignored")
                .fix(jsonl::NEEDS_BACKUP),
        ),
        _ => details.is_blank = details.preview.is_empty() && tail.mid_turn.is_none(),
    }
    lines.assess(&mut details, has_records)?;
    Ok(details)
}

/// The time in a transcript's header, if that is its first line.
pub fn created(path: &Path) -> Option<Moment> {
    let mut time = None;
    let first = |line: &[u8], _| {
        time = jsonl::parse(&jsonl::text_of(line)).and_then(|it: Entry| it.timestamp.time());
        Next::Stop
    };
    Lines::open(path).ok()?.forwards(first).ok()?;
    time
}

impl Reader for Seen {
    type Record<'a> = Entry<'a>;

    const SETTINGS: &[&str] = &["session_info", "thinking_level_change"];

    fn has_head(&self) -> bool {
        !self.details.preview.is_empty()
    }

    fn has_tail(&self) -> bool {
        !self.details.preview.is_empty() && !self.details.model.is_empty()
    }

    fn read(&mut self, entry: Entry) {
        let details = &mut self.details;
        details.last_active = details.last_active.or(entry.timestamp.time());
        match entry.r#type.word() {
            "session" => {
                self.version = entry.version.number().or(Some(1.0));
                (details.cwd, details.started_hint) = (entry.cwd.text(), entry.timestamp.text());
            }
            "title" => fill(&mut details.title, || excerpt(&entry.title.text())),
            "session_info" => fill(&mut details.title, || excerpt(&entry.name.text())),
            "thinking_level_change" => fill(&mut details.effort, || entry.thinking_level.setting()),
            // oh-my-pi has models for other roles too.
            "model_change" if matches!(entry.role.word(), "" | "default") => {
                fill(&mut details.model, || entry.model.setting());
                fill(&mut details.model, || model(entry.provider, entry.model_id));
            }
            "message" => self.read_message(&entry.message.object().unwrap_or_default()),
            _ => {}
        }
    }
}

impl Seen {
    fn read_message(&mut self, message: &Message) {
        let details = &mut self.details;
        let said = || {
            let parts = message.content.list::<Message>();
            let first = parts.iter().find(|part| part.text.is_present());
            excerpt(&first.map_or(message.content, |part| part.text).text())
        };
        match message.role.word() {
            "user" => {
                self.mid_turn.get_or_insert(true);
                fill(&mut details.preview, said);
            }
            "assistant" => {
                let calls_tool = message.stop_reason.word() == "toolUse";
                self.mid_turn.get_or_insert(calls_tool);
                fill(&mut details.model, || {
                    model(message.provider, message.model)
                });
                if details.preview.is_empty() {
                    fill(&mut details.last_reply, said);
                }
            }
            _ => {}
        }
    }
}

/// As `--model` takes it; empty unless both are known.
fn model(provider: Field, id: Field) -> String {
    let names = [provider.setting(), id.setting()];
    match names.contains(&String::new()) {
        true => String::new(),
        false => names.join("/"),
    }
}
