//! The Claude Code command line that brings a session back as it was.

use crate::agent::flags::Arity::{Many, None as Switch, One, Optional};
use crate::agent::flags::{Flag, Given};
use crate::model::Session;

pub const FLAGS: &[Flag] = &[
    Flag::kept(&["--add-dir"], Many),
    Flag::kept(&["--agent"], One),
    Flag::kept(&["--allowedTools", "--allowed-tools"], Many),
    Flag::kept(&["--disallowedTools", "--disallowed-tools"], Many),
    Flag::kept(&["--tools"], Many),
    Flag::kept(&["--plugin-dir"], One),
    Flag::kept(&["--setting-sources"], One),
    Flag::kept(&["--strict-mcp-config"], Switch),
    Flag::kept(&["--disable-slash-commands"], Switch),
    Flag::kept(&["--restricted"], Switch),
    Flag::kept(&["--safe-mode"], Switch),
    Flag::kept(&["--bare"], Switch),
    Flag::kept(&["--chrome"], Switch),
    Flag::kept(&["--no-chrome"], Switch),
    Flag::kept(&["--ax-screen-reader"], Switch),
    Flag::kept_files(&["--mcp-config"], Many),
    Flag::kept_files(&["--settings"], One),
    Flag::kept_files(&["--agents"], One),
    Flag::known(&["--resume", "-r"], Optional),
    Flag::known(&["--continue", "-c"], Switch),
    Flag::known(&["--print", "-p"], Switch),
    Flag::known(&["--session-id"], One),
    Flag::known(&["--worktree", "-w"], Optional),
    Flag::known(&["--name", "-n"], One),
    Flag::known(&["--model"], One),
    Flag::known(&["--fallback-model"], One),
    Flag::known(&["--effort"], One),
    Flag::known(&["--permission-mode"], One),
    Flag::known(&["--system-prompt"], One),
    Flag::known(&["--system-prompt-file"], One),
    Flag::known(&["--append-system-prompt"], One),
    Flag::known(&["--append-system-prompt-file"], One),
    Flag::known(&["--autocompact"], One),
    Flag::known(&["--betas"], Many),
    Flag::known(&["--debug", "-d"], Optional),
    Flag::known(&["--debug-file"], One),
    Flag::known(&["--plugin-url"], One),
    Flag::known(&["--remote-control"], Optional),
];

const SELECTORS: [&str; 8] = [
    "--resume",
    "--continue",
    "--session-id",
    "--fork-session",
    "--worktree",
    "--print",
    "--bg",
    "--from-pr",
];

pub fn arguments(session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
    let details = &session.details;
    let mut arguments = vec!["--resume", session.id().as_str()];
    arguments.extend(kept.iter().map(String::as_str));
    let pins = [
        ("--model", &details.model),
        ("--effort", &details.effort),
        ("--permission-mode", &details.permission_mode),
    ];
    for (flag, value) in pins.into_iter().filter(|(_, value)| !value.is_empty()) {
        arguments.extend([flag, value]);
    }
    if let Some(prompt) = prompt {
        // A flag that takes many values would take the prompt too.
        if !kept.is_empty() || prompt.starts_with('-') {
            arguments.push("--");
        }
        arguments.push(prompt);
    }
    arguments.into_iter().map(String::from).collect()
}

/// Of two equal flags the later wins, so a setting that pfr pins is safe from the alias.
pub fn objection(session: &Session, added: &Given) -> Option<String> {
    let details = &session.details;
    added.flags.iter().find_map(|flag| {
        let was_given = session.launch.flags.contains(&flag.words());
        let is_narrow = |mode: &String| ["plan", "default", "manual"].contains(&mode.as_str());
        let harm = match flag.name.as_str() {
            "--dangerously-skip-permissions" if !details.bypass => "would widen permissions",
            "--allowedTools" if !details.bypass && !was_given => "would widen permissions",
            "--permission-mode"
                if !flag
                    .values
                    .iter()
                    .all(|mode| *mode == details.permission_mode || is_narrow(mode))
                    && !details.bypass =>
            {
                "would widen permissions"
            }
            "--model" if details.model.is_empty() => "would change the model",
            "--effort" if details.effort.is_empty() => "would change the effort",
            name if SELECTORS.contains(&name) => "would open another conversation",
            _ => return None,
        };
        Some(format!("{harm} ({})", flag.name))
    })
}
