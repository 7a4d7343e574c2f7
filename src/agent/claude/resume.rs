//! The Claude Code command line that brings a session back as it was.

use crate::agent::flags::Effect::*;
use crate::agent::flags::Replay::{Always, Files, Never};
use crate::agent::flags::Table;
use crate::model::Session;

#[rustfmt::skip]
pub const FLAGS: Table = &[
    (Harmless, Always, "--ax-screen-reader"),
    (Harmless, Never, "--verbose --ide --brief --debug|-d? --debug-file= --autocompact= --prompt-suggestions? \
        --name|-n= --exclude-dynamic-system-prompt-sections"),
    (Restricts, Always, "--disallowedTools|--disallowed-tools* --tools* --strict-mcp-config \
        --disable-slash-commands --restricted --no-chrome"),
    (Mode(&["plan", "default", "manual"]), Never, "--permission-mode="),
    (Grants, Always, "--add-dir* --allowedTools|--allowed-tools*"),
    (Bypass, Never, "--dangerously-skip-permissions --allow-dangerously-skip-permissions"),
    (Model, Never, "--model="),
    (Effort, Never, "--effort="),
    // The last three turn off settings and hooks, which may be what restricts it.
    (Configures, Always, "--agent= --plugin-dir= --chrome --setting-sources= --safe-mode --bare"),
    (Configures, Files, "--mcp-config* --settings= --agents="),
    (Configures, Never, "--system-prompt= --system-prompt-file= --append-system-prompt= --append-system-prompt-file= \
        --fallback-model= --betas* --plugin-url= --remote-control?"),
    (Selects, Never, "--resume|-r? --continue|-c --session-id= --fork-session --worktree|-w? --tmux --print|-p \
        --bg|--background --from-pr? --cloud? --teleport? --desktop"),
];

pub fn arguments(session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
    let details = &session.details;
    let mut arguments = vec!["--resume", session.id().as_str()];
    arguments.extend(kept.iter().map(String::as_str));
    // Claude restores its model better than `--model` does, which breaks `opusplan` and forces a retired one.
    let model = if details.restores_settings {
        ""
    } else {
        &details.model
    };
    let mode = if details.permission_mode.is_empty() {
        super::SPEC.modes[1]
    } else {
        &details.permission_mode
    };
    let pins = [
        ("--model", model),
        ("--effort", &details.effort),
        ("--permission-mode", mode),
    ];
    for (flag, value) in pins.into_iter().filter(|(_, value)| !value.is_empty()) {
        arguments.extend([flag, value]);
    }
    if let Some(prompt) = prompt {
        arguments.extend(prompt.starts_with('-').then_some("--"));
        arguments.push(prompt);
    }
    arguments.into_iter().map(String::from).collect()
}
