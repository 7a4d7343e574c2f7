//! What a shell's start-up files do that would keep an agent from starting, going by their text.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::system::environment::Environment;
use crate::system::{files, text};

/// zellij's own snippet, which checks the variable out of sight.
const AUTO_START: &str = "--generate-auto-start";
const STARTS_TMUX: &[&str] = &[
    "exec tmux",
    "tmux attach",
    "tmux new",
    "tmux a ",
    "TMUX_AUTOSTART",
];
/// The variable that tells a shell that it is in one, and the words that start it.
const UNLOCKERS: [&str; 4] = ["ssh-add", "keychain", "kinit", "op signin"];
const MULTIPLEXERS: [(&str, &[&str]); 2] = [("TMUX", STARTS_TMUX), ("ZELLIJ", &["zellij"])];
const SIZE_LIMIT: u64 = 1 << 20;
/// A longer file that is sourced is some tool's library, and not worth reading at every start.
const SOURCED_LIMIT: u64 = 64 << 10;
const MOST_SOURCED: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct Startup {
    /// They hand over to a shell of this kind.
    pub(super) becomes: Option<Kind>,
    /// The variables of the multiplexers that they start unless those are set.
    #[serde(default)]
    pub(super) guards: Vec<String>,
    /// A bash login shell reads `.bashrc` only if its profile says so, and this one's does not.
    pub skips_bashrc: bool,
    /// The first shell after a boot may ask for a passphrase, which the later ones then do not.
    #[serde(skip)]
    pub(super) may_ask_once: bool,
}

impl Startup {
    pub(super) fn read(kind: Kind, environment: &Environment, home: &Path) -> Self {
        let zsh = environment.path("ZDOTDIR").unwrap_or(home.into());
        let config = environment
            .path("XDG_CONFIG_HOME")
            .unwrap_or(home.join(".config"));
        let read = |path: PathBuf| statements(&path, SIZE_LIMIT);
        // Bash reads only the first of its profiles that exists; that may hand over to `.profile`.
        let profiles = [".bash_profile", ".bash_login", ".profile"].into_iter();
        let mut profiles = profiles.filter(|_| kind == Kind::Bash);
        let mut text = profiles
            .find_map(|name| read(home.join(name)))
            .unwrap_or_default();
        if text.contains("/.profile") {
            text.extend(read(home.join(".profile")));
        }
        let skips_bashrc = kind == Kind::Bash && !text.contains(".bashrc");
        let (folder, names): (&Path, &[_]) = match kind {
            Kind::Bash => (home, &[".bashrc"]),
            Kind::Zsh => (
                &zsh,
                &[".zprofile", ".zshrc", ".zlogin", ".config/zsh/.zshrc"],
            ),
            Kind::Fish => (&config, &["fish/config.fish"]),
            Kind::Sh | Kind::Other => (home, &[]),
        };
        text.extend(names.iter().filter_map(|name| read(folder.join(name))));
        let fish = config.join("fish");
        let folders = [
            ("HOME", home),
            ("ZDOTDIR", &zsh),
            ("XDG_CONFIG_HOME", &config),
            ("__fish_config_dir", &fish),
        ];
        let text = with_sourced(&text, &folders, &mut Vec::new());

        let is_guarded = |(guard, starts): &&(&str, &[&str])| {
            starts.iter().any(|start| text.contains(start))
                && (text.contains(guard) || text.contains(AUTO_START))
        };
        let guards = MULTIPLEXERS.iter().filter(is_guarded);
        let started_shell = |line| {
            let program = started_program(line)?;
            let other = Kind::of(program).filter(|&other| other != kind || kind == Kind::Bash)?;
            // A wrong guess costs the aliases with these, and nothing with the three that pfr can follow.
            let is_out_of_reach = matches!(other, Kind::Sh | Kind::Other);
            (!is_out_of_reach || environment.find(program).is_some()).then_some(other)
        };
        Self {
            becomes: text.lines().rev().find_map(started_shell),
            guards: guards.map(|(guard, _)| guard.to_string()).collect(),
            may_ask_once: UNLOCKERS.iter().any(|it| text.contains(it)),
            skips_bashrc,
        }
    }
}

/// A file's lines, trimmed, without its comments, aliases and functions.
fn statements(path: &Path, limit: u64) -> Option<String> {
    let (text, mut kept) = (files::read_text(path, limit).ok()?, String::new());
    // The indentation of the function that is being passed over.
    let mut function = None;
    for line in text.lines() {
        let (code, depth) = (line.trim(), line.len() - line.trim_start().len());
        let is_name = |name: &str| !name.trim_end().contains([' ', '=', '"', '\'', '#']);
        if let Some(outer) = function {
            let closes = depth <= outer && (code.starts_with('}') || code == "end");
            function = function.filter(|_| !closes);
        } else if code.starts_with("function ")
            || code.split_once("()").is_some_and(|it| is_name(it.0))
        {
            function = (!code.ends_with('}') && !code.ends_with(" end")).then_some(depth);
        } else if !code.starts_with('#') && !code.starts_with("alias ") {
            kept.extend([code, "\n"]);
        }
    }
    Some(kept)
}

/// `text`, with each file that it sources after the line that does so.
fn with_sourced(text: &str, folders: &[(&str, &Path)], seen: &mut Vec<PathBuf>) -> String {
    let mut whole = String::new();
    for line in text.split_inclusive('\n') {
        whole += line;
        let path = sourced_file(line, folders);
        if let Some(path) = path.filter(|path| seen.len() < MOST_SOURCED && !seen.contains(path)) {
            let inner = statements(&path, SOURCED_LIMIT).unwrap_or_default();
            seen.push(path);
            whole += &with_sourced(&inner, folders, seen);
        }
    }
    whole
}

/// As in `[ -r ~/.x ] && . "$HOME/.x"`. `folders` are the variables that a path may begin with.
fn sourced_file(line: &str, folders: &[(&str, &Path)]) -> Option<PathBuf> {
    let mut words = text::shell_pieces(line, |c| c.is_whitespace() || ";&|".contains(c));
    words.find(|word| [".", "source"].contains(word))?;
    let word = shlex::split(words.find(|word| !word.trim().is_empty())?)?.pop()?;
    // In `${ZDOTDIR:-$HOME/.zsh}/x` the folder ends at the brace.
    let (start, rest) = word.split_once("}/").or(word.split_once('/'))?;
    let variable = start
        .trim_start_matches(['$', '{'])
        .split([':', '-'])
        .next()?;
    let folder = match start {
        "" => Path::new("/"),
        "~" => folders[0].1,
        _ => folders.iter().find(|(name, _)| *name == variable)?.1,
    };
    Some(folder.join(rest))
}

/// As in `[ -t 1 ] && exec "$(which fish)" -l`, or `fish` on a line of its own.
fn started_program(line: &str) -> Option<&str> {
    let is_exec = |(before, _): &(&str, _)| {
        !before.ends_with(char::is_alphanumeric) && !before.contains("()")
    };
    let Some((_, command)) = line.split_once("exec ").filter(is_exec) else {
        return Some(line).filter(|_| !line.contains([' ', '=', '.']));
    };
    text::loose_words(command).find(|word| {
        !["$", "which", "command", "env"].contains(word)
            && !word.starts_with('-')
            && !word.contains('=')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether zsh is seen to become fish, with this `.zshrc` and this `.config/more`.
    fn becomes_fish(zshrc: &str, more: &str) -> bool {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in [(".zshrc", zshrc), (".config/more", more)] {
            files::replace(&home.path().join(name), text.as_bytes()).unwrap();
        }
        Startup::read(Kind::Zsh, &Environment::default(), home.path()).becomes == Some(Kind::Fish)
    }

    #[test]
    fn a_hand_over_is_found_in_a_sourced_file_though_that_sources_the_first_again() {
        for line in [
            ". ~/.config/more",
            "[ -r ~/.config/more ] && source \"$HOME/.config/more\"; true",
            "if true; then . \"${XDG_CONFIG_HOME:-$HOME/.config}\"/more; fi",
            "source ${ZDOTDIR}/.config/more",
        ] {
            assert!(becomes_fish(line, ". ~/.zshrc\nexec fish"), "{line}");
        }
        assert!(!becomes_fish(
            "# . ~/.config/more\nls ~/.config/more",
            "exec fish"
        ));
    }

    #[test]
    fn only_a_function_hides_its_lines() {
        assert!(!becomes_fish(
            "if true; then\n  f() {\n    exec fish\n  }\nfi",
            ""
        ));
        for before in [
            "plugins=()",
            "# see f()",
            "f() {\n  {\n  }\n} # f",
            "f() { :; }",
        ] {
            assert!(
                becomes_fish(&format!("{before}\nexec fish"), ""),
                "{before}"
            );
        }
    }
}
