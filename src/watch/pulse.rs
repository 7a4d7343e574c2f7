//! The cheap looks by which the watcher knows that a full one is due.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::agent::{AGENTS, processes};
use crate::discover::{Discovery, Surveyed};
use crate::evidence::Sign;
use crate::session::SessionId;
use crate::settings::Settings;
use crate::system::machine::Machine;
use crate::system::process::ProcessId;
use crate::system::{files, now};

/// A change that adds or removes no marker and ends no process is noticed within this.
const CENSUS: Duration = Duration::from_secs(60);

pub struct Pulse {
    accounts: Vec<Surveyed>,
    processes: Vec<ProcessId>,
    /// By names, not times: an agent rewrites its marker at every turn.
    markers: Vec<(PathBuf, BTreeSet<OsString>)>,
    census: Census,
    counted: Instant,
    /// Something came or went while the discovery was under way.
    is_stale: bool,
}

/// The agents' processes, and the sessions that their markers have as open.
#[derive(PartialEq)]
struct Census(Vec<ProcessId>, BTreeSet<SessionId>);

impl Pulse {
    pub fn of(discovery: Discovery, home: &Path) -> Self {
        let Discovery {
            machine,
            accounts,
            found,
            ..
        } = discovery;
        let census = Census::take(&accounts, &machine);
        let by_marker = found.iter().filter_map(|found| found.case.trace.process);
        let others = by_marker.filter(|process| !census.0.contains(process));
        // An agent that has never run has no account yet.
        let defaults = AGENTS
            .iter()
            .map(|agent| (agent.spec(), home.join(agent.spec().folder)));
        let known = accounts
            .iter()
            .map(|one| (one.agent.spec(), one.account.folder.clone()));
        let folders: BTreeSet<_> = known
            .chain(defaults)
            .filter_map(|(spec, folder)| Some(folder.join(spec.markers?)))
            .collect();
        let just_now = machine.now..now();
        Self {
            is_stale: folders
                .iter()
                .filter_map(|folder| files::modified(folder))
                .any(|time| just_now.contains(&time)),
            markers: folders
                .into_iter()
                .map(|folder| (folder.clone(), names(&folder)))
                .collect(),
            processes: others.chain(census.0.iter().copied()).collect(),
            counted: Instant::now(),
            census,
            accounts,
        }
    }

    pub fn has_changed(&mut self, settings: &Settings) -> bool {
        if self.counted.elapsed() >= CENSUS {
            self.counted = Instant::now();
            self.is_stale |= Census::take(&self.accounts, &settings.machine()) != self.census;
        }
        self.is_stale
            || !self.processes.iter().all(|process| process.is_alive())
            || self
                .markers
                .iter()
                .any(|(folder, known)| names(folder) != *known)
    }
}

impl Census {
    fn take(accounts: &[Surveyed], machine: &Machine) -> Self {
        let running = AGENTS
            .iter()
            .flat_map(|agent| processes::running(agent.spec(), machine));
        let mut processes: Vec<_> = running.filter_map(|found| Some(found.status?.id)).collect();
        processes.sort_by_key(|process| process.pid);
        let traces = accounts
            .iter()
            .flat_map(|one| one.agent.markers(&one.account, machine).traces);
        Self(
            processes,
            traces
                .filter(|(_, trace)| trace.sign == Sign::Open)
                .map(|(id, _)| id)
                .collect(),
        )
    }
}

fn names(folder: &Path) -> BTreeSet<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}
