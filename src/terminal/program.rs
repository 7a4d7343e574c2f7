//! A terminal's command-line program: asking it, starting it, and checking that it is there.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use wait_timeout::ChildExt;

use crate::model::Check;
use crate::system::child;
use crate::system::environment::Environment;

pub const ANSWER_LIMIT: Duration = Duration::from_secs(20);
const START_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

pub struct Program {
    pub name: &'static str,
    pub environment: Environment,
}

impl Program {
    pub fn new(name: &'static str, environment: &Environment) -> Self {
        let environment = environment.clone();
        Self { name, environment }
    }

    pub fn command(&self) -> Result<Command> {
        let missing = || format!("{} is not in PATH; {}", self.name, how_to_get(self.name));
        self.environment.find(self.name).with_context(missing)?;
        Ok(self.environment.command(self.name))
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<String> {
        child::output(self.command()?.args(arguments), ANSWER_LIMIT)
    }

    /// Returns whether the program accepted `input`.
    pub fn feed(&self, arguments: &[&str], input: &str) -> bool {
        self.command()
            .and_then(|mut command| child::run(command.args(arguments), input, ANSWER_LIMIT))
            .is_ok_and(|finished| finished.status.success())
    }

    /// Starts a graphical instance that outlives pfr, and waits until `is_up` finds something.
    pub fn start<T>(&self, arguments: &[&str], is_up: impl Fn() -> Option<T>) -> Result<T> {
        let name = self.name;
        let mut instance = child::detach(self.command()?.args(arguments))?;
        let deadline = Instant::now() + START_LIMIT;
        let found = loop {
            match instance.wait_timeout(POLL)? {
                Some(status) if !status.success() => {
                    bail!("{name} did not start ({status}); run `{name}` to see why")
                }
                Some(_) => thread::sleep(POLL),
                None => {}
            }
            let found = is_up();
            if found.is_some() || Instant::now() > deadline {
                break found;
            }
        };
        // A long-running pfr would otherwise collect zombies.
        thread::spawn(move || instance.wait());
        found.with_context(|| format!("{name} was started but does not answer"))
    }

    /// For a program that opens a window, or needs a display, to tell its version.
    pub fn check_presence(&self, check: &str) -> Check {
        let name = self.name;
        match self.environment.find(name) {
            Some(path) => Check::ok(check, path.display().to_string()),
            None => Check::fail(check, format!("{name} is not in PATH"), how_to_get(name)),
        }
    }

    /// Passes with the first line that the program prints about its version.
    pub fn check(&self, check: &str, version_flag: &str) -> Check {
        if self.environment.find(self.name).is_none() {
            return self.check_presence(check);
        }
        match self.ask(&[version_flag]) {
            Ok(version) => Check::ok(check, version.lines().next().unwrap_or_default()),
            Err(error) => Check::fail(check, format!("{error:#}"), how_to_get(self.name)),
        }
    }
}

/// From a process's first argument, in which it may have put its whole command line.
pub fn program_name(argument: &str) -> &str {
    let path = argument.split(' ').next().unwrap_or_default();
    path.rsplit('/').next().unwrap_or_default()
}

pub fn how_to_get(name: &str) -> String {
    format!("install {name}, choose another terminal with --driver, or use --print")
}
