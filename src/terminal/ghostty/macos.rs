//! Ghostty on macOS, through AppleScript. Keys can be sent; the screen cannot be read.

use std::path::PathBuf;

use anyhow::Result;

use crate::check::Check;
use crate::system::environment::Environment;
use crate::terminal::applescript::Application;
use crate::terminal::{Handle, Key, Options, Tab, Terminal};

const OPEN: &str = include_str!("open.applescript");
const KEYSTROKES: &str = include_str!("keystrokes.applescript");
const SEND: &str = include_str!("send.applescript");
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
        }
    }
}

impl Terminal for Ghostty {
    /// Ghostty gives the command to bash, whatever the user's shell is.
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let arguments = [self.options.kind(), &tab.shell_line(), &tab.plain_title()];
        let id = self.application.tell(OPEN, &arguments);
        self.refuses_tabs = id.as_ref().is_err_and(|it| it.to_string().contains(NO_TAB));
        Ok(Handle::with_id(&id?))
    }

    fn open_another_way(&mut self, tab: &Tab) -> Option<Result<Handle>> {
        // Where Cmd-T makes no tab either, the paste would land in the one that has the focus.
        if !self.keystrokes || self.refuses_tabs {
            return None;
        }
        let shortcut = if self.options.windows { "n" } else { "t" };
        // A question in an rc file takes the space and not the start of the path.
        let line = format!(" {}", tab.shell_line());
        // A whole number, since AppleScript reads fractions by the user's locale.
        let settle = self.options.settle.as_millis().to_string();
        let typed = self
            .application
            .tell(KEYSTROKES, &[shortcut, &line, &settle]);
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

    fn checks(&self) -> Vec<Check> {
        self.application.checks("ghostty_app", VERSION, PROBE)
    }
}
