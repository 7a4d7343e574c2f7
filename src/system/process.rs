//! Processes, identified so that a reused pid is never taken for the one before.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Time, os};

/// Unique within one boot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// Clock ticks since the boot on Linux, epoch seconds elsewhere.
    pub start: u64,
}

impl ProcessId {
    pub fn is_alive(self) -> bool {
        Status::of(self.pid).is_some_and(|status| status.id == self)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub id: ProcessId,
    pub started: Time,
    pub parent: u32,
    /// The first process of its terminal tab, usually a shell.
    pub session_leader: u32,
}

impl Status {
    /// `None` when there is no such process, or only its zombie.
    pub fn of(pid: u32) -> Option<Self> {
        os::status(pid)
    }

    pub fn is_in_container(&self) -> bool {
        let namespace = |pid| std::fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
        namespace(self.id.pid) != namespace(std::process::id())
    }
}

#[derive(Clone, Debug)]
pub struct Process {
    /// Absent in a canned table.
    pub pid: Option<u32>,
    pub argv: Vec<String>,
}

impl Process {
    pub fn of(pid: u32) -> Option<Self> {
        os::process(pid)
    }

    pub(super) fn canned(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}');
        let argv: Vec<_> = line.split_whitespace().map(String::from).collect();
        (!argv.is_empty()).then_some(Self { pid: None, argv })
    }

    pub fn status(&self) -> Option<Status> {
        Status::of(self.pid?)
    }

    /// Whether it belongs to someone else, whose agents are not ours.
    pub fn is_foreign(&self) -> bool {
        let ours = rustix::process::geteuid().as_raw();
        self.pid.and_then(os::owner).is_some_and(|uid| uid != ours)
    }

    pub fn directory(&self) -> Option<PathBuf> {
        os::directory(self.pid?)
    }

    pub fn open_files(&self) -> Vec<PathBuf> {
        self.pid.map(os::open_files).unwrap_or_default()
    }

    /// One variable of the environment that it started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        let entries = os::variables(self.pid?);
        let value = |entry: &String| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        entries.iter().find_map(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_another_process() {
        let me = Status::of(std::process::id()).unwrap();
        assert!(me.id.is_alive());
        assert!((0.0..3600.0).contains(&(super::super::now() + 2.0 - me.started)));
        let start = me.id.start - 1;
        assert!(!ProcessId { start, ..me.id }.is_alive());
    }
}
