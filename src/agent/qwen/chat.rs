//! Reads a Qwen transcript.

use std::io;
use std::path::Path;

use crate::agent::Reading;
use crate::agent::jsonl::{self, Ends, Lines, Reader, excerpt, fill};
use crate::model::{Details, Origin};

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Record {
        r#type, subtype, provenance, timestamp, cwd, git_branch, model, message, system_payload,
    }

    /// The fields of a message, of its parts and of a system record's payload.
    #[serde(rename_all = "camelCase")]
    struct Content { parts, text, thought, function_call, custom_title, raw_command }
}

#[derive(Default)]
struct Seen {
    details: Details,
    mid_turn: Option<bool>,
    has_attribution: bool,
    has_file_history: bool,
}

pub fn describe(path: &Path, reading: Reading) -> io::Result<Details> {
    let lines = Lines::open(path)?;
    let Ends {
        head,
        tail,
        has_records,
    } = lines.ends::<Seen>(reading)?;
    let mut details = Details {
        started_hint: head.details.started_hint,
        first_prompt: head.details.preview,
        interrupted: tail.mid_turn == Some(true),
        ..tail.details
    };
    // Qwen files a session under the directory that it began in.
    if !head.details.cwd.is_empty() {
        details.cwd = head.details.cwd;
    }
    // `qwen -p` takes only the first of the two snapshots, and old versions take neither.
    if head.has_attribution && !head.has_file_history && !super::runs::runtime_file(path).exists() {
        details.origin = Origin::Headless;
    }
    fill(&mut details.title, || head.details.title);
    fill(&mut details.title, || details.first_prompt.clone());
    details.is_blank = details.preview.is_empty() && details.model.is_empty();
    lines.assess(&mut details, has_records)?;
    Ok(details)
}

impl Reader for Seen {
    type Record<'a> = Record<'a>;

    const SETTINGS: &[&str] = &["slash_command"];

    /// The snapshots follow the first prompt.
    fn has_head(&self) -> bool {
        self.has_file_history
    }

    fn has_tail(&self) -> bool {
        !self.details.preview.is_empty() && !self.details.model.is_empty()
    }

    fn read(&mut self, record: Record) {
        let details = &mut self.details;
        details.last_active = details.last_active.or(record.timestamp.time());
        fill(&mut details.started_hint, || record.timestamp.text());
        fill(&mut details.cwd, || record.cwd.text());
        fill(&mut details.branch, || record.git_branch.text());
        let message: Content = record.message.object().unwrap_or_default();
        let parts = message.parts.list::<Content>();
        let said = || {
            let is_said = |part: &&Content| part.text.is_present() && !part.thought.is_true();
            excerpt(&(parts.iter().find(is_said)).map_or(String::new(), |part| part.text.text()))
        };
        match (record.r#type.word(), record.subtype.word()) {
            ("user", _) if matches!(record.provenance.word(), "" | "real_user") => {
                self.mid_turn.get_or_insert(true);
                fill(&mut details.preview, said);
            }
            ("assistant", _) => {
                let calls_tool = parts.iter().any(|part| part.function_call.is_present());
                self.mid_turn.get_or_insert(calls_tool);
                fill(&mut details.model, || record.model.setting());
                if details.preview.is_empty() {
                    fill(&mut details.last_reply, said);
                }
            }
            (_, "custom_title") => {
                let payload: Content = record.system_payload.object().unwrap_or_default();
                fill(&mut details.title, || excerpt(&payload.custom_title.text()));
            }
            (_, "slash_command") => {
                let payload: Content = record.system_payload.object().unwrap_or_default();
                let typed = payload.raw_command.text();
                let mode = match Vec::from_iter(typed.split_whitespace())[..] {
                    ["/plan", "exit"] => "default",
                    ["/plan", ..] | ["/approval-mode", "plan", ..] => "plan",
                    ["/approval-mode", _, ..] => "default",
                    _ => "",
                };
                fill(&mut details.permission_mode, || mode.into());
            }
            (_, "attribution_snapshot") => self.has_attribution = true,
            (_, "file_history_snapshot") => self.has_file_history = true,
            _ => {}
        }
    }
}
