//! iTerm2, through AppleScript.

use std::io::Write;

use anyhow::{Context, Result};

use super::applescript::Application;
use super::{Consent, Handle, Key, Options, Position, Tab, Terminal, key_bytes};
use crate::model::{Check, Group, Place};
use crate::system::environment::Environment;

const OPEN: &str = include_str!("open.applescript");
const SESSION: &str = include_str!("session.applescript");
const BESIDE: &str = include_str!("beside.applescript");
const PANES: &str = include_str!("panes.applescript");
const VERSION: &str = include_str!("version.applescript");
const PROBE: &str = include_str!("probe.applescript");

struct ITerm2 {
    application: Application,
    options: Options,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(ITerm2 {
        application: Application {
            name: "iTerm2",
            environment: environment.clone(),
            fixes: &[],
        },
        options: options.clone(),
    })
}

pub fn is_around(environment: &Environment) -> bool {
    environment.get("TERM_PROGRAM") == Some("iTerm.app")
}

/// As `w0t1p2:GUID`: the window and tab that it was started in, and its id. Nothing need be asked.
pub fn place(environment: &Environment) -> Option<Place> {
    let (position, id) = environment.get("ITERM_SESSION_ID")?.split_once(':')?;
    let (window, rest) = position.split_once('t')?;
    Some(Place {
        terminal: is_around(environment).then(|| "iterm2".into())?,
        group: window.into(),
        tab: rest.split_once('p')?.0.into(),
        pane: id.into(),
        ..Place::default()
    })
}

impl ITerm2 {
    /// iTerm2 splits the line by rules of its own, and `$$` in it opens a prompt. So a command
    /// that would need quoting goes into a script that deletes itself.
    fn command_line(&self, tab: &Tab) -> Result<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+@".contains(c);
        if tab.command.iter().all(|word| word.chars().all(is_plain)) {
            return Ok(tab.command.join(" "));
        }
        let write = || -> Result<String> {
            // Not TMPDIR, which may need quoting itself.
            let mut script = tempfile::Builder::new()
                .prefix("pfr-")
                .tempfile_in("/tmp")?;
            writeln!(script, "/bin/rm -f \"$0\"\nexec {}", tab.shell_line())?;
            Ok(format!("/bin/sh {}", script.keep()?.1.display()))
        };
        write().context("could not write a launch script in /tmp")
    }
}

impl Terminal for ITerm2 {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        // iTerm2 evaluates `\(…)` in a session's name.
        let title = tab.plain_title().replace("\\(", "\\ (");
        let open = |script, how: &[&str]| {
            let id = self
                .application
                .tell(script, &[how, &[&self.command_line(tab)?, &title]].concat())?;
            Ok(Handle::with_id(&id))
        };
        match tab.position {
            Position::Anywhere => open(OPEN, &[self.options.kind()]),
            Position::Tab { beside: None, .. } => open(OPEN, &["window"]),
            Position::Tab {
                beside: Some(pane), ..
            } => open(BESIDE, &[&pane.id, "tab"]),
            Position::Split(pane, split) => open(
                BESIDE,
                &[&pane.id, if split.is_below { "below" } else { "right" }],
            ),
            Position::InPlaceOf(pane) => {
                let typed = self
                    .application
                    .tell(SESSION, &[&pane.id, &tab.typed_line()]);
                typed.map(|_| pane.clone())
            }
        }
    }

    fn groups(&self) -> Vec<Group> {
        self.application.panes(PANES)
    }

    fn screen(&self, tab: &Handle) -> Option<String> {
        self.application.tell(SESSION, &[tab.known_id()?, ""]).ok()
    }

    fn send(&self, tab: &Handle, keys: &[Key]) -> bool {
        let typed = key_bytes(keys);
        let send = |id| self.application.tell(SESSION, &[id, &typed]).is_ok();
        tab.known_id().is_some_and(send)
    }

    fn checks(&self) -> Vec<Check> {
        self.application.checks("iterm2_app", VERSION, PROBE)
    }

    fn ask_consent(&self) -> Consent {
        self.application.ask_consent(PROBE)
    }
}
