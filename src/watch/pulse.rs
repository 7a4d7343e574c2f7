//! The cheap looks by which the watcher knows that a full one is due.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::agent::{AGENTS, Agent, processes};
use crate::cli::Settings;
use crate::discover::Discovery;
use crate::model::{Account, Moment, ProcessId, SessionId};
use crate::system::machine::Machine;
use crate::system::{files, process};

/// A change that adds or removes no marker and ends no process is noticed within this.
const RECOUNT: Duration = Duration::from_secs(60);

type Accounts = Vec<(&'static dyn Agent, Arc<Account>)>;

pub struct Pulse {
    accounts: Accounts,
    processes: Vec<ProcessId>,
    /// By names, not times: an agent rewrites its marker at every turn.
    markers: Vec<(PathBuf, BTreeSet<OsString>)>,
    running: Running,
    counted: Instant,
    /// Something came or went while the discovery was under way.
    is_stale: bool,
}

/// The agents' processes, and the sessions that their markers have as open.
#[derive(PartialEq)]
struct Running(Vec<ProcessId>, BTreeSet<SessionId>);

impl Pulse {
    pub fn of(discovery: Discovery) -> Self {
        let accounts: Accounts = discovery
            .surveys
            .iter()
            .map(|survey| (survey.agent, survey.account.clone()))
            .collect();
        let running = Running::count(&accounts, &discovery.machine);
        let open = discovery
            .histories
            .iter()
            .map(|history| history.latest())
            .filter(|run| run.is_open());
        // An agent that has never run has no account yet.
        let defaults = AGENTS.iter().map(|agent| {
            (
                agent.spec(),
                discovery.settings.home.join(agent.spec().folder),
            )
        });
        let known = accounts
            .iter()
            .map(|(agent, account)| (agent.spec(), account.folder.clone()));
        let folders: BTreeSet<_> = known
            .chain(defaults)
            .filter_map(|(spec, folder)| Some(folder.join(spec.markers?)))
            .collect();
        let just_now = discovery.machine.now..Moment::now();
        Self {
            is_stale: folders
                .iter()
                .filter_map(|folder| files::modified(folder))
                .any(|time| just_now.contains(&time)),
            markers: folders
                .into_iter()
                .map(|folder| (folder.clone(), names(&folder)))
                .collect(),
            processes: open
                .filter_map(|run| run.process)
                .filter(|it| !running.0.contains(it))
                .chain(running.0.iter().copied())
                .collect(),
            counted: Instant::now(),
            running,
            accounts,
        }
    }

    pub fn has_changed(&mut self, settings: &Settings) -> bool {
        if self.counted.elapsed() >= RECOUNT {
            self.counted = Instant::now();
            self.is_stale |= Running::count(&self.accounts, &settings.machine()) != self.running;
        }
        self.is_stale
            || !self.processes.iter().copied().all(process::is_alive)
            || self
                .markers
                .iter()
                .any(|(folder, known)| names(folder) != *known)
    }
}

impl Running {
    fn count(accounts: &Accounts, machine: &Machine) -> Self {
        let running = AGENTS
            .iter()
            .flat_map(|agent| processes::running(agent.spec(), machine));
        let mut processes: Vec<_> = running.filter_map(|found| Some(found.status?.id)).collect();
        processes.sort_by_key(|process| process.pid);
        let runs = accounts
            .iter()
            .flat_map(|(agent, account)| agent.markers(account, machine).runs);
        Self(
            processes,
            runs.filter(|(_, run)| run.is_open())
                .map(|(id, _)| id)
                .collect(),
        )
    }
}

fn names(folder: &Path) -> BTreeSet<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}
