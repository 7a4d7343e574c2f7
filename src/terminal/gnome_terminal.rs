//! GNOME Terminal. It can neither be read nor typed into.

use anyhow::{Result, bail};

use super::program::{ANSWER_LIMIT, Program};
use super::{Handle, Options, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;
use crate::system::{child, text};

/// With `GNOME_TERMINAL_SERVICE`, it names the tab beside which a new one goes.
pub const SCREEN: &str = "GNOME_TERMINAL_SCREEN";

struct GnomeTerminal {
    program: Program,
    windows: bool,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(GnomeTerminal {
        program: Program::new("gnome-terminal", environment),
        windows: options.windows,
    })
}

impl Terminal for GnomeTerminal {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let is_tab = !self.windows && self.program.environment.get(SCREEN).is_some();
        let mut command = self.program.command()?;
        command
            .args([
                "--print-environment",
                if is_tab { "--tab" } else { "--window" },
            ])
            .args([&format!("--title={}", tab.plain_title()), "--"])
            .args(tab.command);
        let finished = child::run(&mut command, "", ANSWER_LIMIT)?;
        // It exits 0 where the tab that was named has closed.
        if !finished.status.success() || finished.stderr.contains("# Error") {
            self.program.environment.set(SCREEN, "");
            if is_tab {
                return self.open(tab);
            }
            bail!(
                "gnome-terminal failed: {}",
                text::one_line(&finished.stderr)
            );
        }
        let variables = finished
            .stdout
            .lines()
            .filter_map(|line| line.split_once('='));
        variables.for_each(|(name, value)| self.program.environment.set(name, value));
        Ok(Handle::default())
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check_presence("gnome_terminal")]
    }
}
