//! Ghostty on Linux: it names no tab, so nothing can be read there or sent.

use anyhow::Result;

use crate::model::Check;
use crate::system::environment::Environment;
use crate::system::text;
use crate::terminal::program::Program;
use crate::terminal::{Handle, Options, Tab, Terminal};

#[derive(Clone, Copy)]
enum Way {
    /// Asks the running Ghostty over D-Bus.
    Action(&'static str),
    /// A whole Ghostty for each window.
    Process,
    /// The same before 1.2, which joins the words of `-e` for a shell.
    ProcessWithShell,
}

struct Ghostty {
    program: Program,
    windows: bool,
    way: Option<Way>,
    action_failed: bool,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Ghostty {
        program: Program::new("ghostty", environment),
        windows: options.windows,
        way: None,
        action_failed: false,
    })
}

impl Ghostty {
    /// Builds that have `+new-tab` still call themselves 1.3, so only the help tells.
    fn has_tabs(&self) -> bool {
        let help = self.program.ask(&["+help"]).unwrap_or_default();
        help.split_whitespace().any(|word| word == "+new-tab")
    }

    fn best_way(&self) -> Result<Way> {
        if !self.windows && self.has_tabs() {
            return Ok(Way::Action("+new-tab"));
        }
        Ok(match release(&self.program.ask(&["--version"])?) {
            Some(release) if release < (1, 2) => Way::ProcessWithShell,
            // 1.2 has `+new-window`, but ignores its command.
            Some((1, 2)) | None => Way::Process,
            Some(_) => Way::Action("+new-window"),
        })
    }

    fn open_by(&self, way: Way, tab: &Tab) -> Result<Handle> {
        let title = format!("--title={}", tab.plain_title());
        let command = super::protected(tab.command);
        let shell_line = text::shell_command(&command);
        // Given no working directory, 1.3.0 appends one to the command.
        let mut line = vec!["--working-directory=/", &title, "-e"];
        match way {
            Way::ProcessWithShell => line.push(&shell_line),
            _ => line.extend(command.iter().map(String::as_str)),
        }
        match way {
            Way::Action(action) => drop(self.program.ask(&[&[action], &line[..]].concat())?),
            _ => self.program.start(&line, || Some(()))?,
        }
        Ok(Handle::default())
    }
}

impl Terminal for Ghostty {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let way = self.way.map_or_else(|| self.best_way(), Ok)?;
        self.way = Some(way);
        let opened = self.open_by(way, tab);
        self.action_failed = matches!(way, Way::Action(_)) && opened.is_err();
        opened
    }

    /// An action fails with no session bus, or no Ghostty on it; the next would fail too.
    fn open_another_way(&mut self, tab: &Tab) -> Option<Result<Handle>> {
        self.action_failed.then(|| {
            self.way = Some(Way::Process);
            self.open(tab)
        })
    }

    fn checks(&self) -> Vec<Check> {
        let mut check = self.program.check("ghostty_cli", "--version");
        if check.fix.is_empty() && !self.has_tabs() {
            check.detail += " (no +new-tab: each session gets a window)";
        }
        vec![check]
    }
}

/// Major and minor, from `Ghostty 1.3.2-dev`.
fn release(version: &str) -> Option<(u32, u32)> {
    version.lines().next()?.split(' ').find_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some((numbers.next()??, numbers.next()??))
    })
}
