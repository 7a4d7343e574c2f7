//! Codex's `thread-writer-locks/<thread>.lock`: held while a thread is loaded, left by a kill.
//!
//! Loaded is not shown. By default a daemon holds every lock, and outlives the terminals.

use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use super::holders::Holders;
use crate::agent::{Baseline, Marked, Readiness, listing};
use crate::model::{Account, How, Moment, Run, Session, SessionId, Span};
use crate::system::files;
use crate::system::machine::Machine;

pub const FOLDER: &str = "thread-writer-locks";
/// A file here is touched each time a TUI attaches to its thread.
const ATTACHMENTS: &str = "tui-thread-reference-capabilities";

/// File times come from a clock that lags by a few milliseconds.
pub const FILE_CLOCK_LAG: Span = Span::milliseconds(50);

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
            .extend(Holders::find(machine).runs(account, held, machine));
    }
    marked
}

pub fn ended(how: How, attached: Moment, by: Moment) -> Run {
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
