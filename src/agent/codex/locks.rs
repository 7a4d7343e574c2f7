//! Codex's `thread-writer-locks/<thread>.lock`: held while a thread is loaded, left by a kill.
//!
//! Loaded is not shown. By default a daemon holds every lock, and outlives the terminals.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use super::resume;
use crate::agent::processes::{self, Running};
use crate::agent::{Baseline, Marked, Readiness, listing};
use crate::model::time::ONE_ACTION;
use crate::model::{Account, How, Moment, Run, Session, SessionId, Span};
use crate::system::machine::Machine;
use crate::system::{files, process};

pub const FOLDER: &str = "thread-writer-locks";
/// A file here is touched each time a TUI attaches to its thread.
const ATTACHMENTS: &str = "tui-thread-reference-capabilities";

/// File times come from a clock that lags by a few milliseconds.
const FILE_CLOCK_LAG: Span = Span::milliseconds(50);

/// `left` are threads that the daemon still holds, though their TUIs are known to have left them.
pub fn markers(account: &Account, machine: &Machine, left: &[SessionId]) -> Marked {
    let (mut marked, paths) = listing::markers(&account.folder.join(FOLDER), machine.boot.time);
    let thread = |path: &PathBuf| SessionId::uuid(listing::file_name(path)?.strip_suffix(".lock")?);
    let threads: Vec<_> = paths
        .iter()
        .filter_map(thread)
        .filter(|id| !left.contains(id))
        .collect();
    let mut held = Vec::new();
    for (is_held, id) in are_held(account, &threads).into_iter().zip(threads) {
        let Some((is_held, loaded)) = is_held.zip(files::modified(&lock(account, &id))) else {
            continue;
        };
        let attached = attached(account, &id).map_or(loaded, |time| time.max(loaded));
        if is_held {
            held.push((id, attached));
        } else {
            // A TUI without the daemon leaves its lock when its tab is closed, too.
            let how = if machine.is_before_boot(attached) {
                How::Died
            } else {
                How::HungUp
            };
            marked
                .runs
                .insert(id, ended(how, attached, machine.gone_by(attached)));
        }
    }
    if !held.is_empty() {
        marked
            .runs
            .extend(Holders::find(machine).runs(held, machine));
    }
    marked
}

fn ended(how: How, attached: Moment, by: Moment) -> Run {
    Run {
        started: Some(attached),
        ..Run::ended_between(how, attached, by)
    }
}

/// A lock that was held before the launch proves nothing until a TUI attaches anew.
pub fn readiness(session: &Session, launch: &Baseline) -> Readiness {
    let (account, id) = (&session.account, session.id());
    if !account.folder.join(FOLDER).is_dir() {
        return Readiness::Untold;
    }
    let is_new = |time| time > launch.time - FILE_CLOCK_LAG;
    let shown = !launch.was_held || attached(account, id).is_some_and(is_new);
    if shown && is_held(account, id) {
        Readiness::Ready
    } else {
        Readiness::NotYet
    }
}

pub fn attached(account: &Account, thread: &SessionId) -> Option<Moment> {
    files::modified(&account.folder.join(ATTACHMENTS).join(thread.as_str()))
}

pub fn last_new_thread(account: &Account) -> Option<Moment> {
    files::modified(&account.folder.join(ATTACHMENTS))
}

/// When a lock last came or went.
pub fn changed(account: &Account) -> Option<Moment> {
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
    if coordination
        .as_ref()
        .is_ok_and(|(file, _)| !files::lock_within(file, Duration::from_secs(5)))
    {
        // A Codex is at work there, and has swept the locks that nobody holds.
        return vec![Some(true); threads.len()];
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

    fn runs(&self, held: Vec<(SessionId, Moment)>, machine: &Machine) -> Vec<(SessionId, Run)> {
        let open = |attached, tui: Option<&Running>| Run {
            process: tui.and_then(|tui| Some(tui.status?.id)),
            ..Run::open(Some(attached), machine.now)
        };
        let is_daemons = |id: &SessionId| {
            self.daemons
                .iter()
                .any(|threads| threads.as_ref().is_none_or(|all| all.contains(id)))
        };
        let (mut unclaimed, own): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|(id, _)| is_daemons(id));
        let mut runs = Vec::from_iter(own.into_iter().map(|(id, attached)| {
            let owner = self.tuis.iter().find(|(_, threads)| threads.contains(&id));
            (id, open(attached, owner.map(|(tui, _)| tui)))
        }));

        // Nothing ties a daemon's thread to a TUI, but each TUI shows one thread, which it attached
        // to after its start: the one that it names, else its first, else the latest left over.
        let mut clients = Vec::from_iter(
            self.tuis
                .iter()
                .filter(|(_, own)| own.is_empty())
                .map(|(tui, _)| tui),
        );
        let started = |tui: &Running| tui.status.and_then(|status| status.started);
        clients.sort_by_key(|tui| std::cmp::Reverse(started(tui)));
        unclaimed.sort_by_key(|(_, attached)| std::cmp::Reverse(*attached));
        let names =
            |tui: &Running, id: &SessionId| resume::resumed_thread(&tui.given).as_ref() == Some(id);
        let is_older = |tui: &Running, attached| started(tui) < Some(attached + FILE_CLOCK_LAG);
        type Tie<'a> = &'a dyn Fn(&Running, &SessionId, Moment) -> bool;
        let ties: [Tie; 3] = [
            &|tui, id, _| names(tui, id),
            &|tui, _, attached| {
                is_older(tui, attached) && started(tui) > Some(attached - ONE_ACTION)
            },
            &|tui, _, attached| is_older(tui, attached),
        ];
        for is_tied in ties {
            unclaimed.retain(|(id, attached)| {
                let tui = clients
                    .iter()
                    .position(|tui| is_tied(tui, id, *attached))
                    .map(|at| clients.remove(at));
                runs.extend(
                    tui.map(|tui| (id.clone(), open(*attached, names(tui, id).then_some(tui)))),
                );
                tui.is_none()
            });
        }
        let unshown = unclaimed
            .into_iter()
            .map(|(id, attached)| (id, ended(How::HungUp, attached, machine.now)));
        runs.into_iter().chain(unshown).collect()
    }
}
