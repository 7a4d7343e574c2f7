//! Which Copilot has a session open: by the `inuse.<pid>.lock` in its folder, or by a process's log.
//!
//! The lock goes at any orderly exit, and the next Copilot to start sweeps those that are stale.

use std::fs;
use std::path::Path;

use crate::agent::jsonl::Lines;
use crate::agent::processes;
use crate::model::time::SAME_MOMENT;
use crate::model::{Account, Moment, SessionId};
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::Status;

/// Each lock's pid and time.
pub fn locks(folder: &Path) -> impl Iterator<Item = (u32, Moment)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name();
        let pid = name
            .to_str()?
            .strip_prefix("inuse.")?
            .strip_suffix(".lock")?;
        Some((pid.parse().ok()?, files::modified(&entry.path())?))
    })
}

pub fn by_lock(folder: &Path, machine: &Machine) -> Option<Status> {
    locks(folder).find_map(|(pid, time)| machine.writer(pid, time))
}

/// Each process with the session that it shows. A resumed one takes no lock until its first prompt.
pub fn by_logs(account: &Account, machine: &Machine) -> Vec<(Status, SessionId)> {
    let running = processes::running(&super::SPEC, machine);
    let statuses = running.iter().filter_map(|found| found.status);
    Vec::from_iter(statuses.filter_map(|it| Some((it, foreground(account, &it)?))))
}

/// The session that a process last put on screen, by `logs/process-<milliseconds>-<pid>.log`.
fn foreground(account: &Account, process: &Status) -> Option<SessionId> {
    let ending = format!("-{}.log", process.id.pid);
    let logs = fs::read_dir(account.folder.join("logs")).ok()?.flatten();
    let log = (logs.filter(|log| log.file_name().to_string_lossy().ends_with(&ending)))
        .map(|log| log.path())
        .max()
        .filter(|log| {
            files::modified(log).is_some_and(|time| process.started_before(time + SAME_MOMENT))
        })?;
    let named =
        |line: &str| SessionId::uuid(line.split_once("] Registering foreground session: ")?.1);
    Lines::open(&log).ok()?.last(named)
}
