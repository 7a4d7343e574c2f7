//! The cheap looks by which the watcher knows that a full one is due.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::agent::{AGENTS, Agent, Marked, processes};
use crate::cli::Settings;
use crate::discover::Discovery;
use crate::model::{Account, Moment, ProcessId, SessionId};
use crate::system::machine::Machine;
use crate::system::{files, process};

/// A change that adds or removes no marker and ends no process is noticed by a recount. The next
/// is due after so many times as long as the last one took, which bounds their share of a core.
const REST: u32 = 1500;
const SHORTEST_REST: Duration = Duration::from_secs(3);
const LONGEST_REST: Duration = Duration::from_secs(60);

type Accounts = Vec<(&'static dyn Agent, Arc<Account>)>;

pub struct Pulse {
    accounts: Accounts,
    processes: Vec<ProcessId>,
    /// By names, not times: an agent rewrites its marker at every turn.
    markers: Vec<(PathBuf, BTreeSet<OsString>)>,
    running: Running,
    /// The folders that agents will make when they first run.
    awaited: Vec<PathBuf>,
    next_count: Instant,
    /// Something came or went while the discovery was under way.
    is_stale: bool,
}

/// The agents' processes, and the sessions that their markers have as open, each with its pid. That
/// of a Codex thread is known only from its first prompt on.
#[derive(PartialEq)]
struct Running(Vec<ProcessId>, BTreeSet<(SessionId, Option<u32>)>);

impl Pulse {
    pub fn of(discovery: Discovery) -> Self {
        let accounts: Accounts = discovery
            .surveys
            .iter()
            .map(|survey| (survey.agent, survey.account.clone()))
            .collect();
        // As the discovery saw them, so that whatever has come since is a change.
        let marked = discovery.surveys.iter().map(|survey| &survey.marked);
        let running = Running::of(marked, &discovery.machine);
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
            awaited: awaited(&discovery),
            next_count: Instant::now() + SHORTEST_REST,
            running,
            accounts,
        }
    }

    pub fn has_changed(&mut self, settings: &Settings) -> bool {
        let start = Instant::now();
        if start >= self.next_count {
            self.is_stale |= self.recount_differs(&settings.machine());
            self.next_count = start + (start.elapsed() * REST).clamp(SHORTEST_REST, LONGEST_REST);
        }
        self.is_stale
            || !self.processes.iter().copied().all(process::is_alive)
            || self
                .markers
                .iter()
                .any(|(folder, known)| names(folder) != *known)
    }

    fn recount_differs(&self, machine: &Machine) -> bool {
        let accounts = self.accounts.iter();
        let marked =
            Vec::from_iter(accounts.map(|(agent, account)| agent.markers(account, machine)));
        Running::of(marked.iter(), machine) != self.running
            || self.awaited.iter().any(|folder| folder.exists())
    }
}

impl Running {
    fn of<'a>(marked: impl Iterator<Item = &'a Marked>, machine: &Machine) -> Self {
        let running = AGENTS
            .iter()
            .flat_map(|agent| processes::running(agent.spec(), machine));
        let mut processes: Vec<_> = running.filter_map(|found| Some(found.status?.id)).collect();
        processes.sort_by_key(|process| process.pid);
        let runs = marked.flat_map(|marked| &marked.runs);
        Self(
            processes,
            runs.filter(|(_, run)| run.is_open())
                .map(|(id, run)| (id.clone(), run.process.map(|it| it.pid)))
                .collect(),
        )
    }
}

fn awaited(discovery: &Discovery) -> Vec<PathBuf> {
    let Settings {
        home,
        environment,
        roots,
        ..
    } = discovery.settings;
    let mut folders = Vec::new();
    for agent in AGENTS {
        let spec = agent.spec();
        if !roots.iter().any(|(provider, _)| *provider == spec.name) {
            folders.extend(agent.configured_folders(environment));
            folders.push(home.join(spec.folder));
        }
    }
    let surveyed = || {
        discovery
            .surveys
            .iter()
            .map(|survey| &survey.account.folder)
    };
    folders.retain(|folder| !surveyed().any(|known| files::is_same(known, folder)));
    folders
}

fn names(folder: &Path) -> BTreeSet<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}
