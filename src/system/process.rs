//! Processes, identified so that a reused pid is never taken for the one before.

use std::collections::HashMap;
use std::path::PathBuf;

use super::environment::Environment;
use super::os;
use crate::model::{Moment, ProcessId};

pub fn is_alive(process: ProcessId) -> bool {
    Status::of(process.pid).is_some_and(|status| status.id == process)
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub id: ProcessId,
    /// macOS does not tell it of another user's process.
    pub started: Option<Moment>,
    pub parent: u32,
    /// The first process of its terminal tab, usually a shell.
    pub session_leader: u32,
}

impl Status {
    /// `None` when there is no such process, or only its zombie.
    pub fn of(pid: u32) -> Option<Self> {
        os::status(pid)
    }

    pub fn started_before(&self, time: Moment) -> bool {
        self.started.is_some_and(|started| started < time)
    }

    /// Whether it was left behind when its terminal went.
    pub fn has_lost_its_terminal(&self) -> bool {
        let leader_is_gone = self.session_leader != 0 && Self::of(self.session_leader).is_none();
        os::has_terminal(self.id.pid) == Some(false) && (self.parent == 1 || leader_is_gone)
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

    /// Whether it belongs to someone else, whose agents are not ours.
    pub fn is_foreign(&self) -> bool {
        let ours = rustix::process::geteuid().as_raw();
        self.pid.and_then(os::owner).is_some_and(|uid| uid != ours)
    }

    pub fn directory(&self) -> Option<PathBuf> {
        os::directory(self.pid?)
    }

    /// The one that it started with.
    pub fn environment(&self) -> Environment {
        let entries = self.pid.map(os::variables).unwrap_or_default();
        entries
            .iter()
            .filter_map(|entry| entry.split_once('='))
            .collect()
    }
}

/// The files that each of these processes has open, by pid. On macOS every call starts a program.
pub fn open_files<'a>(of: impl IntoIterator<Item = &'a Process>) -> HashMap<u32, Vec<PathBuf>> {
    let pids: Vec<_> = of.into_iter().filter_map(|process| process.pid).collect();
    if pids.is_empty() {
        return HashMap::new();
    }
    os::open_files(&pids)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_another_process() {
        let me = Status::of(std::process::id()).unwrap();
        assert!(is_alive(me.id) && me.started_before(Moment::now()));
        let start = me.id.start - 1;
        assert!(!is_alive(ProcessId { start, ..me.id }));
    }

    #[test]
    fn a_process_whose_start_is_hidden_started_before_nothing() {
        let (me, started) = (Status::of(std::process::id()).unwrap(), None);
        assert!(!Status { started, ..me }.started_before(Moment::now()));
    }

    #[test]
    fn one_look_gives_the_open_files_of_several_processes_though_one_has_gone() {
        let file = tempfile::NamedTempFile::with_prefix("é 日本").unwrap();
        let mut sleep = std::process::Command::new("sleep");
        let mut child = sleep
            .arg("60")
            .stdin(file.reopen().unwrap())
            .spawn()
            .unwrap();
        let pids = [std::process::id(), 99_999, child.id()];
        let files = os::open_files(&pids);
        child.kill().unwrap();
        child.wait().unwrap();
        let path = file.path().canonicalize().unwrap();
        assert!(
            files[&pids[0]].contains(&path) && files[&pids[2]].contains(&path),
            "{files:?}"
        );
    }
}
