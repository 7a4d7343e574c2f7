//! Terminals: how each opens a tab, and what it can then see and do there.

mod applescript;
mod detect;
mod ghostty;
pub mod here;
pub mod idle;
mod iterm2;
mod kitty;
mod program;
mod tmux;
mod wezterm;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::model::{Check, Group, Pane, Place, TMUX, TabLayout};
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
    pub position: Position<'a>,
}

#[derive(Clone, Copy)]
pub enum Position<'a> {
    /// Where the terminal puts a new tab.
    Anywhere,
    /// A tab in the group of `beside`, or with none the first of a new group.
    Tab {
        group: &'a str,
        layout: &'a TabLayout,
        beside: Option<&'a Handle>,
        /// No later tab of the group has this number or a higher one.
        first_spare: u32,
    },
    Split(&'a Handle, Split),
    /// The pane's shell is idle, and is replaced.
    InPlaceOf(&'a Handle),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    /// The new pane is below the old one, or else to its right.
    pub is_below: bool,
    /// Its share of the old pane.
    pub percent: u16,
}

impl Tab<'_> {
    /// The name that its tab had, or else its own title.
    fn plain_title(&self) -> String {
        let recorded = match self.position {
            Position::Tab { layout, .. } => layout.name.as_deref(),
            _ => None,
        };
        text::excerpt(recorded.unwrap_or(self.title), TITLE_LENGTH)
    }

    /// What to type at an idle shell. Ctrl-U first clears whatever was left half typed.
    fn typed_line(&self) -> String {
        format!("\x15 exec {}\r", self.shell_line())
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

    /// Of a pane that its terminal has listed.
    pub fn of(group: &Group, tab: &TabLayout, pane: &Pane) -> Self {
        let number = tab.number.filter(|_| group.terminal == TMUX);
        let place = number.map(|number| text::one_line(&format!("{}:{number}", group.name)));
        Self {
            id: pane.id.clone(),
            place: place.unwrap_or_default(),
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
    /// `--no-layout`.
    pub is_flat: bool,
    /// As in a `Place`; empty for the instance that pfr runs in, or the usual one.
    pub server: String,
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

    /// Tells this instance from others of its kind, where tabs go back to the one that they were in.
    fn server(&self) -> String {
        String::new()
    }

    /// What is open now, where the terminal can tell.
    fn groups(&self) -> Vec<Group> {
        Vec::new()
    }

    /// Gives panes the titles that they had before the terminal brought them back.
    fn restore_titles(&self, _groups: &mut [Group]) {}

    /// Gives a tab whose panes are all open the exact layout that it had.
    fn arrange(&self, _active: &Handle, _layout: &TabLayout) {}

    /// Makes this the tab that the user lands on. Returns what they must run to get there, if anything.
    fn lead_to(&self, _tab: &Handle) -> Option<String> {
        None
    }

    /// Whether this terminal can be used. Opens nothing.
    fn checks(&self) -> Vec<Check>;

    /// Has the system ask the user, if it must, whether this process may drive the terminal.
    fn ask_consent(&self) -> Consent {
        Consent::NotNeeded
    }
}

/// Stands for the terminal of a tab that an earlier run opened.
pub struct OutOfReach;

impl Terminal for OutOfReach {
    fn open(&mut self, _tab: &Tab) -> Result<Handle> {
        anyhow::bail!("its terminal is not known")
    }

    fn checks(&self) -> Vec<Check> {
        Vec::new()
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
    /// Where a process with these variables is, if it is in this terminal.
    place: fn(&Environment) -> Option<Place>,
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
        name: TMUX,
        connect: tmux::connect,
        place: tmux::place,
        graphical: false,
        is_around: |environment| environment.get("TMUX").is_some(),
        is_fallback: |environment| environment.find("tmux").is_some(),
    },
    Driver {
        name: "kitty",
        connect: kitty::connect,
        place: kitty::place,
        graphical: true,
        is_around: kitty::is_around,
        is_fallback: |_| false,
    },
    Driver {
        name: "wezterm",
        connect: wezterm::connect,
        place: wezterm::place,
        graphical: true,
        is_around: wezterm::is_around,
        is_fallback: |_| false,
    },
    Driver {
        name: "iterm2",
        connect: iterm2::connect,
        place: iterm2::place,
        graphical: true,
        is_around: iterm2::is_around,
        is_fallback: |_| false,
    },
    Driver {
        name: "ghostty",
        connect: if MACOS {
            ghostty::macos::connect_with_keystrokes
        } else {
            ghostty::linux::connect
        },
        place: |_| None,
        graphical: true,
        is_around: |environment| !MACOS && ghostty::is_around(environment),
        is_fallback: |environment| !MACOS && environment.find("ghostty").is_some(),
    },
    Driver {
        name: "ui",
        connect: ghostty::macos::connect_with_keystrokes,
        place: |_| None,
        graphical: true,
        is_around: |environment| MACOS && ghostty::is_around(environment),
        is_fallback: |environment| MACOS && ghostty::macos::is_installed(environment),
    },
    Driver {
        name: "api",
        connect: ghostty::macos::connect,
        place: |_| None,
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

pub fn place_of(environment: &Environment) -> Place {
    let mut places = DRIVERS.iter().filter_map(|it| (it.place)(environment));
    places.next().unwrap_or_default()
}

/// tmux, if it is installed. Its sessions go back to it from within any other terminal.
pub fn multiplexer(environment: &Environment) -> Option<&'static Driver> {
    named(TMUX).filter(|tmux| (tmux.is_fallback)(environment))
}
