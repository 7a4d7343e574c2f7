//! Reads a Copilot session's `events.jsonl`.

use std::io;
use std::path::Path;

use crate::agent::Reading;
use crate::agent::jsonl::{self, Ends, Lines, Reader, excerpt, fill};
use crate::model::{Details, Moment, Origin};

/// Nothing else in its files tells a `copilot -p` from a session in a terminal.
const HEADLESS_INSTRUCTION: &str = "You are running in non-interactive mode";

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Event {
        r#type, timestamp,
        /// Present in the events of a subagent.
        agent_id,
        data: Data,
    }

    /// The fields of every kind of event.
    #[serde(rename_all = "camelCase")]
    struct Data {
        content, source, is_autopilot_continuation, context, cwd, selected_model, new_model,
        reasoning_effort, new_mode, mode, allow_all_permissions,
    }
}

#[derive(Default)]
struct Seen {
    details: Details,
    has_instructions: bool,
    mid_turn: Option<bool>,
    allows_all: Option<bool>,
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
        origin: first.origin,
        started_hint: first.started_hint,
        interrupted: tail.mid_turn == Some(true),
        bypass: tail.allows_all.or(head.allows_all) == Some(true),
        restores_settings: true,
        ..tail.details
    };
    if details.model.is_empty() {
        (details.model, details.effort) = (first.model, first.effort);
    }
    fill(&mut details.cwd, || first.cwd);
    fill(&mut details.preview, || first.preview.clone());
    details.first_prompt = first.preview;
    details.is_blank = details.preview.is_empty();
    lines.assess(&mut details, has_records)?;
    Ok(details)
}

/// The last event's time, and whether it is the one that an orderly exit writes.
pub fn last(path: &Path) -> Option<(Moment, bool)> {
    Lines::open(path).ok()?.last(|line| {
        let event: Event = jsonl::parse(line)?;
        Some((
            event.timestamp.time()?,
            event.r#type.word() == "session.shutdown",
        ))
    })
}

impl Reader for Seen {
    type Record<'a> = Event<'a>;

    const SETTINGS: &[&str] = &["_change", "session.resume"];

    /// The instructions follow the first prompt.
    fn has_head(&self) -> bool {
        self.has_instructions
    }

    fn has_tail(&self) -> bool {
        !self.details.preview.is_empty()
    }

    fn read(&mut self, event: Event) {
        let (details, data) = (&mut self.details, &event.data);
        details.last_active = details.last_active.or(event.timestamp.time());
        fill(&mut details.started_hint, || event.timestamp.text());
        if event.agent_id.is_present() {
            return;
        }
        let kind = event.r#type.word();
        self.mid_turn = self.mid_turn.or(match kind {
            "user.message" | "assistant.turn_start" | "tool.execution_start" => Some(true),
            "assistant.turn_end" | "abort" | "session.error" => Some(false),
            _ => None,
        });
        match kind {
            "session.start" | "session.resume" | "session.model_change" => {
                let context: Data = data.context.object().unwrap_or_default();
                fill(&mut details.cwd, || context.cwd.text());
                if details.model.is_empty() {
                    details.model = data.new_model.setting();
                    fill(&mut details.model, || data.selected_model.setting());
                    details.effort = data.reasoning_effort.setting();
                }
            }
            "session.context_changed" => fill(&mut details.cwd, || data.cwd.text()),
            "session.mode_changed" => {
                fill(&mut details.permission_mode, || data.new_mode.setting());
            }
            "session.permissions_changed" => {
                let allows =
                    data.allow_all_permissions.is_true() || data.mode.word() == "allow-all";
                self.allows_all.get_or_insert(allows);
            }
            "user.message" if is_typed(data) => {
                fill(&mut details.preview, || excerpt(&data.content.text()));
            }
            "assistant.message" if details.preview.is_empty() => {
                fill(&mut details.last_reply, || excerpt(&data.content.text()));
            }
            "system.message" => {
                self.has_instructions = true;
                // Only its opening: the user's own instruction files are quoted further down.
                if excerpt(&data.content.text()).contains(HEADLESS_INSTRUCTION) {
                    details.origin = Origin::Headless;
                }
            }
            _ => {}
        }
    }
}

/// Skills and autopilot speak in the user's name too.
fn is_typed(message: &Data) -> bool {
    matches!(message.source.word(), "" | "user") && !message.is_autopilot_continuation.is_true()
}
