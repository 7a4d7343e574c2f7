//! Terminals: how each opens a tab, and what it can then see and do there.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::check::Check;
use crate::system::environment::Environment;

/// What to open. The terminal's word that it did so proves nothing; the tab's receipt does.
pub struct Tab<'a> {
    /// Foreign text: each driver makes it safe for its terminal.
    pub title: &'a str,
    /// Where the command will go by itself. Drivers need not, and should not, pass it on.
    pub directory: &'a Path,
    /// pfr's own absolute path and at least one further word.
    pub command: &'a [String],
    /// The pane that the session was last seen in, as `session:@window.%pane`.
    pub last_pane: Option<&'a str>,
}

/// A tab that was opened.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    /// The terminal's own name for it; empty where the terminal gives none.
    pub id: String,
    /// Where a person finds it, such as `pfr:3`; empty where only its title tells.
    pub place: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Up,
    Down,
    Enter,
    Escape,
}

#[derive(Clone, Default)]
pub struct Options {
    pub windows: bool,
    pub reuse_panes: bool,
    /// How long a tab made by keystrokes gets to start its shell.
    pub settle: Duration,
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
}

pub struct Driver {
    /// The value of `--driver`.
    pub name: &'static str,
    /// Starts nothing: the first `open` does.
    pub connect: fn(&Environment, &Options) -> Box<dyn Terminal>,
}

pub const DRIVERS: &[Driver] = &[];

pub fn named(name: &str) -> Option<&'static Driver> {
    DRIVERS
        .iter()
        .find(|driver| driver.name.eq_ignore_ascii_case(name))
}

/// The driver to use when none is named, and why. With none, the commands are printed.
pub fn detect(_environment: &Environment) -> (Option<&'static Driver>, String) {
    (None, "no terminal that pfr can drive was found".into())
}
