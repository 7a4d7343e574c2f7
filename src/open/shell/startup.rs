//! What a shell's start-up files do that would keep an agent from starting, going by their text.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::system::environment::Environment;
use crate::system::files;

/// zellij's own snippet, which checks the variable out of sight.
const AUTO_START: &str = "--generate-auto-start";
const MULTIPLEXERS: [(&str, &[&str]); 2] = [
    (
        "TMUX",
        &[
            "exec tmux",
            "tmux attach",
            "tmux new",
            "tmux a ",
            "TMUX_AUTOSTART",
        ],
    ),
    ("ZELLIJ", &["zellij"]),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Startup {
    /// They hand over to a shell of this kind.
    pub(super) becomes: Option<Kind>,
    /// The variables of the multiplexers that they start unless those are set.
    #[serde(default)]
    pub(super) guards: Vec<String>,
    /// A bash login shell reads `.bashrc` only if its profile says so, and this one's does not.
    pub skips_bashrc: bool,
}

impl Startup {
    pub(super) fn read(kind: Kind, environment: &Environment, home: &Path) -> Self {
        let folder = match kind {
            Kind::Zsh => environment.path("ZDOTDIR").unwrap_or(home.into()),
            Kind::Fish => environment
                .path("XDG_CONFIG_HOME")
                .unwrap_or(home.join(".config")),
            _ => home.into(),
        };
        let read = |name: &str| {
            let text = files::read_text(&folder.join(name), 1 << 20).ok()?;
            let mut is_in_function = false;
            let is_run = |line: &&str| {
                let opens = line.starts_with("function ")
                    || (line.contains("()") && !line.starts_with(char::is_whitespace));
                is_in_function = (is_in_function || opens)
                    && !["}", "end"].contains(&line.trim_end())
                    && !(opens && line.trim_end().ends_with('}'));
                !is_in_function
                    && !line.trim().starts_with('#')
                    && !line.trim().starts_with("alias ")
            };
            Some(Vec::from_iter(text.lines().filter(is_run).map(str::trim)).join("\n"))
        };
        // Bash reads only the first of its profiles that exists; that may hand over to `.profile`.
        let mut profile = [".bash_profile", ".bash_login", ".profile"]
            .into_iter()
            .filter(|_| kind == Kind::Bash)
            .find_map(read)
            .unwrap_or_default();
        if profile.contains("/.profile") {
            profile += &format!("\n{}", read(".profile").unwrap_or_default());
        }
        let others: &[_] = match kind {
            Kind::Bash => &[".bashrc"],
            Kind::Zsh => &[".zprofile", ".zshrc", ".zlogin", ".config/zsh/.zshrc"],
            Kind::Fish => &["fish/config.fish"],
            Kind::Sh | Kind::Other => &[],
        };
        let text = others
            .iter()
            .filter_map(|name| read(name))
            .fold(profile.clone(), |all, one| all + "\n" + &one);
        let is_guarded = |(guard, starts): &&(&str, &[&str])| {
            starts.iter().any(|start| text.contains(start))
                && (text.contains(guard) || text.contains(AUTO_START))
        };
        let guards = MULTIPLEXERS.iter().filter(is_guarded);
        Self {
            becomes: text
                .lines()
                .filter_map(started_program)
                // The hooks for the other shells cost nothing if they are never started.
                .filter_map(|program| {
                    Kind::of(program).filter(|kind| {
                        !matches!(kind, Kind::Sh | Kind::Other)
                            || environment.find(program).is_some()
                    })
                })
                .rfind(|&other| other != kind || kind == Kind::Bash),
            guards: guards.map(|(guard, _)| guard.to_string()).collect(),
            skips_bashrc: kind == Kind::Bash && !profile.contains(".bashrc"),
        }
    }
}

/// As in `[ -t 1 ] && exec "$(which fish)" -l`, or `fish` on a line of its own.
fn started_program(line: &str) -> Option<&str> {
    let Some((_, command)) = line
        .split_once("exec ")
        .filter(|(before, _)| !before.ends_with(char::is_alphanumeric) && !before.contains("()"))
    else {
        return Some(line).filter(|_| !line.contains([' ', '=', '.']));
    };
    let words = command.split(|c: char| c.is_whitespace() || "\"'`();".contains(c));
    let mut words = words.filter(|word| {
        !["", "$", "which", "command", "env"].contains(word)
            && !word.starts_with('-')
            && !word.contains('=')
    });
    words.next()
}
