//! Codex's `thread-writer-locks/<thread>.lock`: held while a thread is loaded, left by a kill.
//!
//! Loaded is not shown. By default a daemon holds every lock, and outlives the terminals.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use super::resume;
use crate::agent::processes::{self, Running};
use crate::agent::{Baseline, Evidence, Readiness, listing};
use crate::evidence::{Ending, How, Sign, Trace};
use crate::session::{Account, Session, SessionId};
use crate::system::machine::Machine;
use crate::system::{Time, files, process};

pub const FOLDER: &str = "thread-writer-locks";
/// A file here is touched each time a TUI attaches to its thread.
const ATTACHMENTS: &str = "tui-thread-reference-capabilities";

pub fn evidence(account: &Account, machine: &Machine) -> Evidence {
    let mut evidence = Evidence::default();
    let folder = account.folder.join(FOLDER);
    match listing::markers(&folder, machine.boot.time) {
        Ok(None) => {}
        Ok(Some((paths, complete_before))) => {
            evidence.complete_before = complete_before;
            evidence.otherwise.sign = Sign::Released;
            evidence.traces.extend(traces(account, machine, &paths));
        }
        Err(error) => {
            evidence
                .warnings
                .push(format!("could not check {}: {error}", folder.display()));
            evidence.otherwise.doubt = Some("Codex's locks could not be read".into());
        }
    }
    evidence
}

fn traces(account: &Account, machine: &Machine, paths: &[PathBuf]) -> Vec<(SessionId, Trace)> {
    let thread =
        |path: &PathBuf| SessionId::uuid(path.file_name()?.to_str()?.strip_suffix(".lock")?);
    let threads: Vec<_> = paths.iter().filter_map(thread).collect();
    let held = are_held(account, &threads);
    let holders = held.contains(&Some(true)).then(|| Holders::find(machine));
    let trace = |(id, held): (SessionId, Option<bool>)| {
        let loaded = files::modified(&lock(account, &id))?;
        let attached = attached(account, &id).map_or(loaded, |time| time.max(loaded));
        let mut trace = match &holders {
            Some(holders) if held? => holders.trace(&id, attached, machine),
            // A TUI without the daemon leaves its lock when its tab is closed, too.
            _ => {
                let how = if attached < machine.boot.time {
                    How::Killed
                } else {
                    How::HungUp
                };
                held.map(|_| {
                    Sign::Ended(Ending::between(how, attached, machine.gone_by(attached)))
                })?
                .into()
            }
        };
        (trace.opened, trace.on_screen) = (Some(attached), Some(attached));
        Some((id, trace))
    };
    threads.into_iter().zip(held).filter_map(trace).collect()
}

/// A lock that was held before the launch proves nothing until a TUI attaches anew.
pub fn readiness(session: &Session, launch: &Baseline) -> Readiness {
    let (account, id) = (&session.account, &session.id);
    if !account.folder.join(FOLDER).is_dir() {
        return Readiness::Untold;
    }
    // File times come from a clock that lags by a few milliseconds.
    let is_new = |time: Time| time > launch.time - 0.02;
    let shown = !launch.was_held || attached(account, id).is_some_and(is_new);
    if shown && is_held(account, id) {
        Readiness::Ready
    } else {
        Readiness::NotYet
    }
}

pub fn attached(account: &Account, thread: &SessionId) -> Option<Time> {
    files::modified(&account.folder.join(ATTACHMENTS).join(thread.as_str()))
}

pub fn last_new_thread(account: &Account) -> Option<Time> {
    files::modified(&account.folder.join(ATTACHMENTS))
}

/// When a lock last came or went.
pub fn changed(account: &Account) -> Option<Time> {
    files::modified(&account.folder.join(FOLDER))
}

pub fn is_held(account: &Account, thread: &SessionId) -> bool {
    are_held(account, std::slice::from_ref(thread)) == [Some(true)]
}

fn lock(account: &Account, thread: &SessionId) -> PathBuf {
    account.folder.join(FOLDER).join(format!("{thread}.lock"))
}

/// A probe of a free lock holds it for a moment, and a Codex that came then would give up. Codex
/// takes the coordination lock before any other, so under that lock no probe can be in its way.
fn are_held(account: &Account, threads: &[SessionId]) -> Vec<Option<bool>> {
    let coordination = files::open(&account.folder.join(FOLDER).join(".coordination.lock"));
    if let Ok((file, _)) = &coordination {
        files::lock_within(file, Duration::from_secs(1));
    }
    let probe = |thread| match files::open(&lock(account, thread))
        .ok()?
        .0
        .try_lock_shared()
    {
        Ok(()) => Some(false),
        Err(TryLockError::WouldBlock) => Some(true),
        Err(TryLockError::Error(_)) => None,
    };
    threads.iter().map(probe).collect()
}

/// The Codex processes that can hold locks or show threads.
struct Holders<'a> {
    /// The threads whose locks a daemon holds; `None` where its open files cannot be seen.
    daemons: Vec<Option<Vec<SessionId>>>,
    /// With the threads whose locks each holds itself.
    tuis: Vec<(Running<'a>, Vec<SessionId>)>,
}

impl<'a> Holders<'a> {
    fn find(machine: &'a Machine) -> Self {
        let (mut daemons, mut tuis) = (Vec::new(), Vec::new());
        let running = processes::running(&super::SPEC, machine);
        let mut files = process::open_files(running.iter().map(|found| found.process));
        for found in running {
            let files = found
                .process
                .pid
                .and_then(|pid| files.remove(&pid))
                .unwrap_or_default();
            let locks = files
                .iter()
                .filter(|path| path.parent().is_some_and(|folder| folder.ends_with(FOLDER)));
            let threads = locks
                .filter_map(|path| SessionId::uuid(path.file_stem()?.to_str()?))
                .collect();
            if resume::is_daemon(&found.given) {
                daemons.push((!files.is_empty()).then_some(threads));
            } else if resume::is_tui(&found.given) {
                tuis.push((found, threads));
            }
        }
        Self { daemons, tuis }
    }

    fn trace(&self, thread: &SessionId, attached: Time, machine: &Machine) -> Trace {
        let open_in = |tui: Option<&Running>| Trace {
            process: tui.and_then(|tui| Some(tui.status?.id)),
            ..Sign::Open.into()
        };
        let holds = |threads: &Option<Vec<_>>| {
            threads
                .as_ref()
                .is_none_or(|threads| threads.contains(thread))
        };
        if !self.daemons.iter().any(holds) {
            let owner = self
                .tuis
                .iter()
                .find(|(_, threads)| threads.contains(thread));
            return open_in(owner.map(|(tui, _)| tui));
        }
        // Nothing ties a daemon's thread to a TUI. But one that started after the thread was last
        // attached to cannot be showing it.
        let clients = self
            .tuis
            .iter()
            .filter(|(_, threads)| threads.is_empty())
            .map(|(tui, _)| tui);
        let names = |tui: &&Running| resume::resumed_thread(&tui.given).as_ref() == Some(thread);
        let is_older = |tui: &Running| {
            tui.status
                .is_none_or(|status| status.started_before(attached + 0.05))
        };
        match clients.clone().find(names) {
            Some(tui) => open_in(Some(tui)),
            None if clients.clone().any(is_older) => open_in(None),
            None => Sign::Ended(Ending::between(How::HungUp, attached, machine.now)).into(),
        }
    }
}
