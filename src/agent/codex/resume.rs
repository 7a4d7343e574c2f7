//! The Codex command line: reading one, and writing the one that brings a thread back as it was.

use super::rollout::FULL_ACCESS;
use super::{config, locks};
use crate::agent::flags::Arity::{Many, None as Switch, One};
use crate::agent::flags::{Flag, Given};
use crate::model::{Session, SessionId};

const BYPASS: &str = "--dangerously-bypass-approvals-and-sandbox";

pub const FLAGS: &[Flag] = &[
    Flag::kept(&["--profile", "-p"], One),
    Flag::kept(&["--add-dir"], One),
    Flag::kept(&["--disable"], One),
    Flag::kept(&["--enable"], One),
    Flag::kept(&["--search"], Switch),
    Flag::kept(&["--no-daemon"], Switch),
    Flag::kept(&["--no-alt-screen"], Switch),
    Flag::known(&["--config", "-c"], One),
    Flag::known(&["--model", "-m"], One),
    Flag::known(&["--sandbox", "-s"], One),
    Flag::known(&["--ask-for-approval", "-a"], One),
    Flag::known(&[BYPASS, "--yolo"], Switch),
    Flag::known(&["--cd", "-C"], One),
    Flag::known(&["--image", "-i"], Many),
    Flag::known(&["--local-provider"], One),
    Flag::known(&["--remote"], One),
    Flag::known(&["--remote-auth-token-env"], One),
    Flag::known(&["--listen"], One),
];

const NOT_A_TUI: [&str; 12] = [
    "app-server",
    "exec",
    "e",
    "review",
    "login",
    "mcp",
    "mcp-server",
    "exec-server",
    "sandbox",
    "remote-control",
    "debug",
    "queue",
];

pub fn resumed_thread(arguments: &Given) -> Option<SessionId> {
    let at = arguments
        .words
        .iter()
        .take(2)
        .position(|word| word == "resume")?;
    SessionId::uuid(arguments.words.get(at + 1)?)
}

/// An editor or the desktop app runs an `app-server` too, but shows what it holds.
pub fn is_daemon(arguments: &Given) -> bool {
    arguments.words == ["app-server"] && arguments.has("--managed-daemon")
}

pub fn is_tui(arguments: &Given) -> bool {
    !arguments
        .words
        .first()
        .is_some_and(|word| NOT_A_TUI.contains(&word.as_str()))
}

pub fn arguments(session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
    let details = &session.details;
    let effort = format!("model_reasoning_effort={}", details.effort);
    let mut arguments = vec!["resume", session.id().as_str()];
    arguments.extend(kept.iter().map(String::as_str));
    // In a rollout that restores itself, `-m` resets the effort and `-c` shuts out the daemon.
    if !details.restores_settings {
        if !details.model.is_empty() {
            arguments.extend(["-m", &details.model]);
        }
        if !details.effort.is_empty() {
            arguments.extend(["-c", &effort]);
        }
        if let Some(sandbox) = sandbox_to_pin(session) {
            arguments.extend(["-s", sandbox]);
        }
    }
    if session.moved {
        arguments.extend(["-C", &details.cwd]);
    }
    if let Some(prompt) = prompt {
        arguments.extend(prompt.starts_with('-').then_some("--"));
        arguments.push(prompt);
    }
    arguments.into_iter().map(String::from).collect()
}

/// An older rollout resumes with the configured sandbox, which may be wider than the one it had.
fn sandbox_to_pin(session: &Session) -> Option<&str> {
    match session.details.permission_mode.as_str() {
        mode @ "read-only" => Some(mode),
        mode @ "workspace-write"
            if config::any(&session.account, |_, value| value.contains(FULL_ACCESS)) =>
        {
            Some(mode)
        }
        _ => None,
    }
}

pub fn objection(session: &Session, added: &Given) -> Option<String> {
    let details = &session.details;
    let can_pin = |setting: &str| !details.restores_settings && !setting.is_empty();
    added.flags.iter().find_map(|flag| {
        let value = flag.values.first().map_or("", String::as_str);
        let key = if flag.name == "--config" {
            value.split('=').next()?.trim()
        } else {
            ""
        };
        let harm = match (flag.name.as_str(), key) {
            _ if session.launch.flags.contains(&flag.words()) => return None,
            ("--sandbox", _) if value == details.permission_mode || value == "read-only" => {
                return None;
            }
            (
                BYPASS | "--sandbox" | "--ask-for-approval" | "--full-auto" | "--approve-for-me",
                _,
            )
            | (_, "sandbox_mode" | "approval_policy" | "default_permissions")
                if !details.bypass =>
            {
                "would widen permissions"
            }
            ("--model", _) | (_, "model") if !can_pin(&details.model) => "would change the model",
            ("--profile" | "--oss", _) | (_, "model_provider" | "profile") => {
                "would change the model"
            }
            (_, "model_reasoning_effort") if !can_pin(&details.effort) => "would change the effort",
            ("--cd" | "--worktree" | "--cloud" | "--remote", _) => "would run it elsewhere",
            ("--config" | "--search" | "--no-daemon" | "--enable" | "--disable", _)
                if locks::is_held(&session.account, session.id()) =>
            {
                "would shut out the daemon that holds the thread"
            }
            _ => return None,
        };
        Some(format!("{harm} ({})", flag.name))
    })
}
