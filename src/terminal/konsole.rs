//! Konsole: one new window with all the tabs. Adding a tab later takes a setting that is off by default.

use anyhow::Result;

use super::program::Program;
use super::waiting::WaitingPanes;
use super::{Handle, Options, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;

struct Konsole {
    program: Program,
    windows: bool,
    expected: usize,
    tabs: Option<WaitingPanes>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Konsole {
        program: Program::new("konsole", environment),
        windows: options.windows,
        expected: 0,
        tabs: None,
    })
}

impl Konsole {
    fn new_window(&mut self) -> Result<WaitingPanes> {
        let count = if self.windows {
            1
        } else {
            std::mem::take(&mut self.expected).max(1)
        };
        let tabs = WaitingPanes::new(count)?;
        let lines = tabs
            .scripts()
            .into_iter()
            .map(|script| format!("title: pfr;; command: /bin/sh {script}\n"));
        let file = tabs.describe("tabs", &lines.collect::<String>())?;
        // Without `-e true` there is one more tab, with a shell.
        self.program
            .start(&["--tabs-from-file", &file, "-e", "true"], || Some(()))?;
        Ok(tabs)
    }
}

impl Terminal for Konsole {
    fn expect_tabs(&mut self, count: usize) {
        self.expected += count;
    }

    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let waiting = self.tabs.take().filter(|tabs| !tabs.is_full());
        let mut tabs = waiting.map_or_else(|| self.new_window(), Ok)?;
        // OSC 30 names the tab. Konsole would expand `%d` and its like there.
        tabs.fill(tab, 30, &tab.plain_title().replace('%', "％"))?;
        self.tabs = Some(tabs);
        Ok(Handle::default())
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check_presence("konsole")]
    }
}
