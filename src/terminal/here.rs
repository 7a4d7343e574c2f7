//! `--here`: the terminal that pfr itself runs in, whichever that is, for one session.

use anyhow::{Context, Result};
use rustix::process::{Pid, WaitOptions};

use super::{Driver, Handle, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;

pub const DRIVER: Driver = Driver::new("here", "", |environment, _| {
    Box::new(Here(environment.clone()))
});

struct Here(Environment);

impl Terminal for Here {
    /// The variable has the tab's shell leave with its agent, and give the user's own shell back.
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let mut command = self.0.command(&tab.command[0]);
        let child = command
            .args(&tab.command[1..])
            .env("PFR_TAB_IS_GUEST", "1")
            .spawn();
        Ok(Handle::with_id(
            &child.context("could not start a shell")?.id().to_string(),
        ))
    }

    fn checks(&self) -> Vec<Check> {
        Vec::new()
    }
}

pub fn wait_for(tab: &Handle) {
    let pid = tab.id.parse().ok().and_then(Pid::from_raw);
    let wait = |pid| {
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()))
    };
    pid.map(wait);
}
