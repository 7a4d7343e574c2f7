//! Terminals: how each opens a tab, and what it can then see and do there.

mod applescript;
mod detect;
mod drivers;
mod ghostty;
mod gnome_terminal;
pub mod here;
pub mod idle;
mod iterm2;
mod kitty;
mod konsole;
mod program;
mod terminal_app;
mod tmux;
mod waiting;
mod wezterm;
mod xdg;
mod zellij;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::model::{Check, Group, Pane, TMUX, TabLayout};
use crate::system::MACOS;
use crate::system::text;

pub use detect::{detect, place_of};
pub use drivers::{DRIVERS, Driver, multiplexer, named};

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
        /// Those that will follow, each of the pane at some position in the order of opening.
        splits: &'a [(usize, Split)],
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

    /// What its place has before the tab's number.
    pub fn group(&self) -> &str {
        self.place.rsplit_once(':').map_or(&self.place, |it| it.0)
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
    /// So many more tabs will be asked for.
    fn expect_tabs(&mut self, _count: usize) {}

    /// An error does not mean that no tab was made.
    fn open(&mut self, tab: &Tab) -> Result<Handle>;

    /// New tabs of one group that is open, at less cost than one by one. Gives those that were
    /// made, from the first.
    fn open_together(&mut self, _tabs: &[Tab]) -> Vec<Handle> {
        Vec::new()
    }

    /// Whether a tab for which `open` gave no error has its place and its process by then. Only
    /// then can tabs be opened together.
    fn opens_at_once(&self) -> bool {
        false
    }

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

/// As many whole words as fit, since several names share one status line.
fn short_name(title: &str) -> String {
    const WIDTH: usize = 16;
    let title = text::excerpt(title, WIDTH + 1) + " ";
    let start = console::truncate_str(&title, WIDTH + 1, "");
    start
        .rsplit_once(' ')
        .map_or(&*start, |(words, _)| words)
        .into()
}
