//! The payload of Claude Code's SessionStart and SessionEnd hooks.

use super::transcript::origin;
use crate::agent::HookEvent;
use crate::agent::jsonl;
use crate::model::{How, Origin, SessionId};
use crate::system::environment::Environment;
use crate::system::files;

jsonl::record! {
    struct Payload {
        hook_event_name, session_id, transcript_path, cwd, source, reason,
        /// Cursor runs the hooks in Claude's settings too.
        cursor_version,
    }
}

pub fn event(payload: &[u8], environment: &Environment) -> Option<HookEvent> {
    let text = String::from_utf8_lossy(files::without_bom(payload));
    let payload: Payload = jsonl::parse(text.trim())?;
    let variable = |name| environment.get(name).unwrap_or_default();
    if payload.cursor_version.is_present()
        || variable("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        || origin(variable("CLAUDE_CODE_ENTRYPOINT"), "") != Origin::Terminal
    {
        return None;
    }
    let ending = match (payload.hook_event_name.word(), payload.reason.word()) {
        // Compacting is no new start, and by then `cwd` may have followed the shell tool.
        ("SessionStart", _) if payload.source.word() != "compact" => None,
        ("SessionEnd", "prompt_input_exit" | "clear" | "resume" | "logout") => Some(How::Quit),
        ("SessionEnd", "other") => Some(How::HungUp),
        ("SessionEnd", _) => Some(How::Exited),
        _ => return None,
    };
    Some(HookEvent {
        id: SessionId::uuid(payload.session_id.word())?,
        ending,
        cwd: payload.cwd.text(),
        transcript: payload.transcript_path.text().into(),
        pid: variable("CLAUDE_PID").parse().ok(),
    })
}
