//! The cheap look by which the watcher knows that a full one is due.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::{AGENTS, processes};
use crate::discover::{Discovery, Surveyed};
use crate::system::files;
use crate::system::process::ProcessId;

pub struct Pulse {
    processes: Vec<ProcessId>,
    /// By names, not times: an agent rewrites its marker at every turn.
    markers: Vec<(PathBuf, Vec<OsString>)>,
    /// A marker came or went while the discovery was under way.
    is_stale: bool,
}

impl Pulse {
    pub fn of(discovery: &Discovery, home: &Path) -> Self {
        // An agent that has never run has no account yet.
        let unused = AGENTS
            .iter()
            .filter_map(|agent| Some(home.join(agent.spec().folder).join(agent.spec().markers?)));
        let machine = &discovery.machine;
        let running = AGENTS
            .iter()
            .flat_map(|agent| processes::running(agent.spec(), machine));
        let by_marker = discovery
            .found
            .iter()
            .filter_map(|found| found.case.trace.process);
        let mut processes: Vec<_> = running
            .filter_map(|found| Some(found.status?.id))
            .chain(by_marker)
            .collect();
        processes.sort_by_key(|process| process.pid);
        processes.dedup();
        let folder = |Surveyed { agent, account, .. }: &Surveyed| {
            Some(account.folder.join(agent.spec().markers?))
        };
        let mut folders: Vec<_> = discovery
            .accounts
            .iter()
            .filter_map(folder)
            .chain(unused)
            .collect();
        folders.sort();
        folders.dedup();
        let is_stale = folders.iter().any(|folder| {
            files::modified(folder)
                .is_some_and(|time| (machine.now..machine.now + 5.0).contains(&time))
        });
        let markers = folders
            .into_iter()
            .map(|folder| (folder.clone(), names(&folder)))
            .collect();
        Self {
            processes,
            markers,
            is_stale,
        }
    }

    pub fn has_changed(&self) -> bool {
        self.is_stale
            || !self.processes.iter().all(|process| process.is_alive())
            || self
                .markers
                .iter()
                .any(|(folder, known)| names(folder) != *known)
    }
}

fn names(folder: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}
