//! Terminals: how each opens a tab, and what it can then see and do there.

mod applescript;
mod detect;
mod ghostty;
mod iterm2;
mod kitty;
mod program;
mod tmux;
mod wezterm;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::model::Check;
use crate::system::MACOS;
use crate::system::environment::Environment;
use crate::system::text;

pub use detect::detect;

const TITLE_LENGTH: usize = 80;

/// What to open. The terminal's word that it did so proves nothing; the tab's receipt does.
pub struct Tab<'a> {
    /// Foreign text: each driver makes it safe for its terminal.
    pub title: &'a str,
    /// Where the command will go by itself. Drivers need not, and should not, pass it on.
    pub directory: &'a Path,
    /// pfr's own absolute path and at least one further word.
    pub command: &'a [String],
    /// The pane that the session was last seen in, as `session:@window.%pane` (ids, which die
    /// with their server) or `session:2.0` (indexes, which tmux-resurrect brings back).
    pub last_pane: Option<&'a str>,
}

impl Tab<'_> {
    fn plain_title(&self) -> String {
        text::excerpt(self.title, TITLE_LENGTH)
    }

    /// For a terminal that hands its command to a shell.
    fn shell_line(&self) -> String {
        text::shell_command(self.command)
    }
}

/// A tab that was opened.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    /// The terminal's own name for it; empty where the terminal gives none.
    pub id: String,
    /// Where a person finds it, such as `pfr:3`; empty where only its title tells.
    pub place: String,
}

impl Handle {
    fn with_id(id: &str) -> Self {
        Self {
            id: id.trim().into(),
            place: String::new(),
        }
    }

    /// An empty id must never reach a terminal, which would take it for the focused tab.
    fn known_id(&self) -> Option<&str> {
        Some(self.id.as_str()).filter(|id| !id.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Up,
    Down,
    Enter,
    Escape,
}

/// What a terminal writes to its program for these keys.
fn key_bytes(keys: &[Key]) -> String {
    let bytes = keys.iter().map(|key| match key {
        Key::Up => "\x1b[A",
        Key::Down => "\x1b[B",
        Key::Enter => "\r",
        Key::Escape => "\x1b",
    });
    bytes.collect()
}

#[derive(Clone, Default)]
pub struct Options {
    pub windows: bool,
    pub reuse_panes: bool,
    /// How long a tab made by keystrokes gets to start its shell.
    pub settle: Duration,
    /// Nobody is at the keyboard to grant a permission, or to keep their hands off it.
    pub unattended: bool,
}

impl Options {
    fn kind(&self) -> &'static str {
        if self.windows { "window" } else { "tab" }
    }
}

pub trait Terminal {
    /// An error does not mean that no tab was made.
    fn open(&mut self, tab: &Tab) -> Result<Handle>;

    /// A second way to open a tab, tried only when `open` left no receipt.
    fn open_another_way(&mut self, _tab: &Tab) -> Option<Result<Handle>> {
        None
    }

    /// The visible text, where the terminal can tell.
    fn screen(&self, _tab: &Handle) -> Option<String> {
        None
    }

    /// Returns whether the keys were sent.
    fn send(&self, _tab: &Handle, _keys: &[Key]) -> bool {
        false
    }

    /// What the user must run to see the opened tabs, if anything.
    fn attach_command(&self) -> Option<String> {
        None
    }

    /// Whether this terminal can be used. Opens nothing.
    fn checks(&self) -> Vec<Check>;

    /// Has the system ask the user, if it must, whether this process may drive the terminal.
    fn ask_consent(&self) -> Consent {
        Consent::NotNeeded
    }
}

pub enum Consent {
    NotNeeded,
    /// Asking would start the terminal.
    NotAsked,
    Answered(Check),
}

pub struct Driver {
    /// The value of `--driver`.
    pub name: &'static str,
    /// Starts nothing: the first `open` does.
    pub connect: fn(&Environment, &Options) -> Box<dyn Terminal>,
    /// Whether it draws on this machine's display, and so is of no use over SSH.
    graphical: bool,
    /// Whether pfr runs inside it.
    is_around: fn(&Environment) -> bool,
    /// Whether it is installed and may be chosen from within another terminal.
    is_fallback: fn(&Environment) -> bool,
}

/// A terminal passes its variables on to those started inside it, so the innermost comes first.
pub const DRIVERS: &[Driver] = &[
    Driver {
        name: "tmux",
        connect: tmux::connect,
        graphical: false,
        is_around: |environment| environment.get("TMUX").is_some(),
        is_fallback: |environment| environment.find("tmux").is_some(),
    },
    Driver {
        name: "kitty",
        connect: kitty::connect,
        graphical: true,
        is_around: kitty::is_around,
        is_fallback: |_| false,
    },
    Driver {
        name: "wezterm",
        connect: wezterm::connect,
        graphical: true,
        is_around: |environment| environment.get("TERM_PROGRAM") == Some("WezTerm"),
        is_fallback: |_| false,
    },
    Driver {
        name: "iterm2",
        connect: iterm2::connect,
        graphical: true,
        is_around: |environment| environment.get("TERM_PROGRAM") == Some("iTerm.app"),
        is_fallback: |_| false,
    },
    Driver {
        name: "ghostty",
        connect: if MACOS {
            ghostty::macos::connect_with_keystrokes
        } else {
            ghostty::linux::connect
        },
        graphical: true,
        is_around: |environment| !MACOS && ghostty::is_around(environment),
        is_fallback: |environment| !MACOS && environment.find("ghostty").is_some(),
    },
    Driver {
        name: "ui",
        connect: ghostty::macos::connect_with_keystrokes,
        graphical: true,
        is_around: |environment| MACOS && ghostty::is_around(environment),
        is_fallback: |environment| MACOS && ghostty::macos::is_installed(environment),
    },
    Driver {
        name: "api",
        connect: ghostty::macos::connect,
        graphical: true,
        is_around: |_| false,
        is_fallback: |_| false,
    },
];

pub fn named(name: &str) -> Option<&'static Driver> {
    DRIVERS
        .iter()
        .find(|driver| driver.name.eq_ignore_ascii_case(name))
}
