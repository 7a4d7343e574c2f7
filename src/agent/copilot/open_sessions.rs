//! Copilot's `open-sessions-state.json`, and the `inuse.<pid>.lock` in a session's folder.
//!
//! A quit removes a session's entry; a signal or a kill leaves it, for 30 days. The lock goes at
//! any orderly exit, and the next Copilot to start sweeps those that are stale.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;

use super::events;
use crate::agent::jsonl::Lines;
use crate::agent::{Marked, Markers, Scan, processes};
use crate::model::time::SAME_MOMENT;
use crate::model::{Account, How, Moment, Origin, Run, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::Status;

const FILE: &str = "open-sessions-state.json";
const SIZE_LIMIT: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    opened_at: String,
    /// Moves at the start and the end of each turn, and not while it is idle.
    refreshed_at: String,
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let mut marked = Marked::default();
    let path = account.folder.join(FILE);
    match files::read_json::<HashMap<String, serde_json::Value>>(&path, SIZE_LIMIT) {
        Ok(entries) => {
            let run = |(id, entry): (String, _)| {
                let (id, entry) = (
                    SessionId::uuid(&id)?,
                    serde_json::from_value(entry).unwrap_or_default(),
                );
                Some((id.clone(), by_entry(account, &id, &entry, machine)?))
            };
            // No start of Copilot sweeps this list.
            (marked.state, marked.runs) = (
                Markers::Intact,
                entries.into_iter().filter_map(run).collect(),
            );
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(_) => marked.warnings.push(format!(
            "{} is damaged; going by the sessions",
            path.display()
        )),
    }
    marked
}

fn by_entry(account: &Account, id: &SessionId, entry: &Entry, machine: &Machine) -> Option<Run> {
    let folder = account.root.join(id.as_str());
    let opened = Moment::parse(&entry.opened_at).or_else(|| files::modified(&folder))?;
    let seen = Moment::parse(&entry.refreshed_at).map_or(opened, |time| time.max(opened));
    let process = holder(&folder, machine).or_else(|| viewer(account, id, opened, machine));
    let run = match process {
        Some(_) => Run::open(None, machine.now),
        None => Run::ended_between(How::Died, seen, machine.gone_by(seen)),
    };
    Some(Run {
        started: Some(opened),
        process: process.map(|status| status.id),
        origin: Some(Origin::Terminal),
        ..run
    })
}

pub fn runs(scan: &Scan) -> Vec<(SessionId, Run)> {
    let run = |stored: &&Stored| {
        let run = match scan.marked.runs.get(&stored.id) {
            Some(entry) => with_entry(entry, stored, scan.machine)?,
            None => without_entry(stored, scan)?,
        };
        Some((stored.id.clone(), run))
    };
    scan.wanted.iter().filter_map(run).collect()
}

/// Tells a signal from a kill.
fn with_entry(entry: &Run, stored: &Stored, machine: &Machine) -> Option<Run> {
    let opened = entry.started.filter(|_| !entry.is_open())?;
    let (how, last_alive, by) = match events::last(&stored.path)? {
        (time, true) if time >= opened => (How::HungUp, time, time),
        // Until its first prompt a resumed session writes nothing, not even on a hang-up.
        (time, _) if time < opened && opened > machine.boot.time => {
            (How::HungUp, entry.last_alive, entry.until())
        }
        _ => return None,
    };
    Some(entry.clone().ending(how, last_alive, by))
}

fn without_entry(
    stored: &Stored,
    Scan {
        machine, marked, ..
    }: &Scan,
) -> Option<Run> {
    let folder = stored.path.parent()?;
    if let Some(status) = holder(folder, machine) {
        return Some(Run {
            process: Some(status.id),
            ..Run::open(status.started, machine.now)
        });
    }
    let (time, is_shutdown) = events::last(&stored.path)?;
    match (is_shutdown, marked.state.exist()) {
        (true, true) => Some(Run::ended_at(How::Quit, time)),
        (true, false) => Some(Run::ended_at(How::Exited, time)),
        _ if locks(folder).next().is_some() => {
            Some(Run::ended_between(How::Died, time, machine.gone_by(time)))
        }
        (false, is_listed) => is_listed.then(|| Run::ended_at(How::Released, time)),
    }
}

/// Each lock's pid and time.
fn locks(folder: &Path) -> impl Iterator<Item = (u32, Moment)> {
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

fn holder(folder: &Path, machine: &Machine) -> Option<Status> {
    locks(folder).find_map(|(pid, time)| machine.writer(pid, time))
}

/// A resumed session takes no lock until its first prompt, but its process's log names it.
fn viewer(account: &Account, id: &SessionId, opened: Moment, machine: &Machine) -> Option<Status> {
    if opened < machine.boot.time {
        return None;
    }
    let running = processes::running(&super::SPEC, machine);
    let mut statuses = running.iter().filter_map(|found| found.status);
    statuses.find(|status| {
        status.started_before(opened + SAME_MOMENT)
            && foreground(account, status).as_ref() == Some(id)
    })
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
