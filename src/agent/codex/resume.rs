//! The Codex command line: reading one, and writing the one that brings a thread back as it was.

use super::config;
use super::rollout::FULL_ACCESS;
use crate::agent::flags::Effect::*;
use crate::agent::flags::Replay::{Always, Never};
use crate::agent::flags::{Given, GivenFlag, Table};
use crate::model::{Session, SessionId};

#[rustfmt::skip]
pub const FLAGS: Table = &[
    (Harmless, Always, "--no-daemon --no-alt-screen"),
    (Harmless, Never, "--strict-config --config:tui --config:model_reasoning_summary --config:model_verbosity \
        --config:hide_agent_reasoning"),
    (Restricts, Always, "--disable="),
    (Mode(&["read-only"]), Never, "--sandbox|-s="),
    (Mode(&["untrusted", "on-request"]), Never, "--ask-for-approval|-a="),
    (Grants, Always, "--add-dir="),
    (Grants, Never, "--approve-for-me --full-auto --dangerously-bypass-hook-trust --config:sandbox_workspace_write"),
    (Bypass, Never, "--dangerously-bypass-approvals-and-sandbox|--yolo --config:sandbox_mode --config:approval_policy \
        --config:default_permissions"),
    (Model, Never, "--model|-m= --oss --local-provider= --config:model --config:model_provider"),
    (Effort, Never, "--config:model_reasoning_effort"),
    (Configures, Always, "--profile|-p= --enable= --search"),
    (Configures, Never, "--config|-c="),
    (Selects, Never, "--cd|-C= --worktree --cloud --env= --remote= --remote-auth-token-env= --image|-i* --listen= --last"),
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

/// These make a TUI run without the daemon, and then it cannot have a thread that the daemon holds.
pub fn shuts_out_the_daemon(flag: &GivenFlag) -> bool {
    [
        "--config",
        "--profile",
        "--search",
        "--oss",
        "--no-daemon",
        "--enable",
        "--disable",
    ]
    .contains(&flag.name.as_str())
}

pub fn arguments(session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
    let details = &session.details;
    let effort = format!("model_reasoning_effort={}", details.effort);
    let provider = format!("model_provider={}", details.endpoint);
    let mut arguments = vec!["resume", session.id().as_str()];
    arguments.extend(kept.iter().map(String::as_str));
    // In a rollout that restores itself, `-m` resets the effort and `-c` shuts out the daemon. An
    // older one resumes with the configured settings, which may be wider than those it had.
    if !details.restores_settings {
        let is_set = |test: &dyn Fn(&str, &str) -> bool| config::any(&session.account, test);
        let is_other_provider = details.endpoint != "openai"
            || is_set(&|key, value| key == "model_provider" && value != "openai");
        let pins = [
            ("-m", details.model.as_str(), true),
            ("-c", &effort, !details.effort.is_empty()),
            (
                "-c",
                &provider,
                !details.endpoint.is_empty() && is_other_provider,
            ),
        ];
        arguments.extend(
            pins.into_iter()
                .filter(|pin| pin.2 && !pin.1.is_empty())
                .flat_map(|pin| [pin.0, pin.1]),
        );
    }
    if !details.restores_settings || details.is_narrowed {
        let is_set =
            |wide| details.is_narrowed || config::any(&session.account, &|_, value| value == wide);
        match details.permission_mode.as_str() {
            mode @ "read-only" => arguments.extend(["-s", mode]),
            "workspace-write" | "" if is_set(FULL_ACCESS) => {
                arguments.extend(["-s", "workspace-write"])
            }
            _ => {}
        }
        match details.approval.as_str() {
            policy @ "untrusted" => arguments.extend(["-a", policy]),
            policy if (policy != "never" || details.is_narrowed) && is_set("never") => {
                arguments.extend(["-a", "on-request"])
            }
            _ => {}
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
