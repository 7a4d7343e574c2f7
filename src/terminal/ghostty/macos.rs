//! Ghostty on macOS, through AppleScript. Keys can be sent; the screen cannot be read.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::model::{Check, Group};
use crate::system::environment::Environment;
use crate::system::text;
use crate::terminal::applescript::Application;
use crate::terminal::{Consent, Handle, Key, Options, Position, Tab, Terminal};

const OPEN: &str = include_str!("open.applescript");
const KEYSTROKES: &str = include_str!("keystrokes.applescript");
const TERMINALS: &str = include_str!("terminals.applescript");
const TITLE: &str = include_str!("title.applescript");
const SEND: &str = include_str!("send.applescript");
const PANES: &str = include_str!("panes.applescript");
const TYPE: &str = include_str!("type.applescript");
const VERSION: &str = include_str!("version.applescript");
const PROBE: &str = include_str!("probe.applescript");

const NO_TAB: &str = "Failed to create tab";
const UPDATE: &str = "update Ghostty to 1.3 or later, which can be scripted";
const FIXES: &[(&str, &str)] = &[
    // It has the number of a refused Automation consent, so only the words tell.
    (
        "macos-applescript",
        "set `macos-applescript = true` in Ghostty's configuration",
    ),
    (NO_TAB, "leave full screen, or use --windows"),
    (
        "surface model is not available",
        "unlock the screen and try again",
    ),
    ("(-2740)", UPDATE),
    ("(-2741)", UPDATE),
];

struct Ghostty {
    application: Application,
    options: Options,
    keystrokes: bool,
    refuses_tabs: bool,
    /// The ids of the terminals that were there before the next one is opened.
    known: Option<Vec<String>>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Ghostty::new(environment, options))
}

pub fn connect_with_keystrokes(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Ghostty {
        keystrokes: true,
        ..Ghostty::new(environment, options)
    })
}

pub fn is_installed(environment: &Environment) -> bool {
    let roots = [Some(PathBuf::from("/")), environment.path("HOME")];
    let has_app = |root: PathBuf| root.join("Applications/Ghostty.app").exists();
    roots.into_iter().flatten().any(has_app)
}

impl Ghostty {
    fn new(environment: &Environment, options: &Options) -> Self {
        Self {
            application: Application {
                name: "Ghostty",
                environment: environment.clone(),
                fixes: FIXES,
            },
            options: options.clone(),
            keystrokes: false,
            refuses_tabs: false,
            known: None,
        }
    }

    fn terminals(&self) -> Result<Vec<String>> {
        let listing = self.application.tell(TERMINALS, &[])?;
        let ids = listing
            .split(',')
            .map(str::trim)
            .filter(|id| !id.is_empty());
        Ok(ids.map(String::from).collect())
    }

    /// With a hidden title bar there are no tabs: Ghostty opens a window, and then fails to name it.
    fn find_unnamed(&mut self, before: &[String], tab: &Tab) -> Option<Handle> {
        let now = self.known.insert(self.terminals().ok()?);
        match Vec::from_iter(now.iter().filter(|id| !before.contains(id)))[..] {
            [] => None,
            [id] => {
                // The session is open, with or without its title.
                let _ = self.application.tell(TITLE, &[id, &tab.plain_title()]);
                Some(Handle::with_id(id))
            }
            // A guess could send keys to a terminal of the user's.
            _ => Some(Handle::default()),
        }
    }
}

impl Terminal for Ghostty {
    /// Ghostty gives the command to bash, whatever the user's shell is.
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        ensure!(
            !super::is_imitated(&self.application.environment),
            "this terminal is not Ghostty, though it says so; use --driver tmux, or pfr restore NAME --here"
        );
        if let Position::InPlaceOf(pane) = tab.position {
            let line = format!(" exec {}", tab.shell_line());
            return self
                .application
                .tell(TYPE, &[&pane.id, &line])
                .map(|_| pane.clone());
        }
        let before = self.known.take().map_or_else(|| self.terminals(), Ok)?;
        let line = text::shell_command(&super::protected(tab.command));
        let arguments = [self.options.kind(), &line, &tab.plain_title()];
        let opened = self.application.tell(OPEN, &arguments);
        let said = opened
            .as_ref()
            .err()
            .map(ToString::to_string)
            .unwrap_or_default();
        self.refuses_tabs = said.contains(NO_TAB);
        if said.contains("(-1708)")
            && let Some(handle) = self.find_unnamed(&before, tab)
        {
            return Ok(handle);
        }
        let handle = Handle::with_id(&opened?);
        self.known = Some([before, vec![handle.id.clone()]].concat());
        Ok(handle)
    }

    fn open_another_way(&mut self, tab: &Tab) -> Option<Result<Handle>> {
        // Where the menu makes no tab either, the paste would land in the one that has the focus.
        let is_imitated = super::is_imitated(&self.application.environment);
        if !self.keystrokes || is_imitated || self.refuses_tabs || self.options.unattended {
            return None;
        }
        let menu_item = if self.options.windows {
            "New Window"
        } else {
            "New Tab"
        };
        // A question in an rc file takes the space and not the start of the path.
        let line = format!(" {}", tab.shell_line());
        // A whole number, since AppleScript reads fractions by the user's locale.
        let settle = self.options.settle.as_millis().to_string();
        let typed = self
            .application
            .tell(KEYSTROKES, &[menu_item, &line, &settle]);
        Some(typed.map(|_| Handle::default()))
    }

    fn send(&self, tab: &Handle, keys: &[Key]) -> bool {
        let Some(id) = tab.known_id() else {
            return false;
        };
        let mut arguments = vec![id];
        arguments.extend(keys.iter().map(|key| match key {
            Key::Up => "arrowUp",
            Key::Down => "arrowDown",
            Key::Enter => "enter",
            Key::Escape => "escape",
        }));
        self.application.tell(SEND, &arguments).is_ok()
    }

    fn groups(&self) -> Vec<Group> {
        match super::is_imitated(&self.application.environment) {
            true => Vec::new(),
            false => self.application.panes(PANES),
        }
    }

    fn checks(&self) -> Vec<Check> {
        self.application.checks("ghostty_app", VERSION, PROBE)
    }

    fn ask_consent(&self) -> Consent {
        self.application.ask_consent(PROBE)
    }
}
