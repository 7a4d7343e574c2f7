//! The Mac's own Terminal, through AppleScript. A script can make windows there, and no tabs.

use anyhow::Result;

use super::applescript::Application;
use super::{Consent, Handle, Options, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;
use crate::system::text::shell_line_word;

const OPEN: &str = include_str!("open.applescript");
const SCREEN: &str = include_str!("screen.applescript");
const VERSION: &str = include_str!("version.applescript");
const PROBE: &str = include_str!("probe.applescript");

struct TerminalApp(Application);

pub fn connect(environment: &Environment, _: &Options) -> Box<dyn Terminal> {
    Box::new(TerminalApp(Application {
        name: "Terminal",
        environment: environment.clone(),
        fixes: &[],
    }))
}

impl Terminal for TerminalApp {
    /// The line is typed into the user's shell. A question in an rc file takes only the space.
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let words = Vec::from_iter(tab.command.iter().map(|word| shell_line_word(word)));
        let line = format!(" exec {}", words.join(" "));
        let id = self.0.tell(OPEN, &[&line, &tab.plain_title()])?;
        Ok(Handle::with_id(&id))
    }

    fn screen(&self, tab: &Handle) -> Option<String> {
        self.0.tell(SCREEN, &[tab.known_id()?]).ok()
    }

    fn checks(&self) -> Vec<Check> {
        self.0.checks("terminal_app", VERSION, PROBE)
    }

    fn ask_consent(&self) -> Consent {
        self.0.ask_consent(PROBE)
    }
}
