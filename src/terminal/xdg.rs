//! Whichever terminal a Linux desktop has as its default: a window for each session.

use anyhow::Result;

use super::program::Program;
use super::{Handle, Options, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;

const STANDARD: &str = "xdg-terminal-exec";
const DEBIANS: &str = "x-terminal-emulator";

struct Xdg(Program);

pub fn connect(environment: &Environment, _: &Options) -> Box<dyn Terminal> {
    let name = installed(environment).unwrap_or(STANDARD);
    Box::new(Xdg(Program::new(name, environment)))
}

pub fn installed(environment: &Environment) -> Option<&'static str> {
    [STANDARD, DEBIANS]
        .into_iter()
        .find(|name| environment.find(name).is_some())
}

impl Terminal for Xdg {
    /// Before 0.11 the standard program takes every argument for the command, so it gets no title.
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        // A terminal may take a title that begins with a dash for a flag.
        let title = tab.plain_title();
        let mut line = match self.0.name {
            DEBIANS => vec!["-T", title.trim_start_matches('-'), "-e"],
            _ => Vec::new(),
        };
        line.extend(tab.command.iter().map(String::as_str));
        self.0.start(&line, || Some(Handle::default()))
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.0.check_presence("xdg_terminal")]
    }
}
