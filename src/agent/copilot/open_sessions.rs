//! Copilot's `open-sessions-state.json`, and the `inuse.<pid>.lock` in a session's folder.
//!
//! A quit removes a session's entry; a signal or a kill leaves it, for 30 days. The lock goes at
//! any orderly exit, and the next Copilot to start sweeps those that are stale.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;

use super::{events, session_folder};
use crate::agent::jsonl::{Lines, Next};
use crate::agent::{Evidence, Inquiry, processes};
use crate::evidence::{Ending, How, Sign, Trace};
use crate::session::{Account, Origin, SessionId};
use crate::system::machine::Machine;
use crate::system::process::Status;
use crate::system::{Time, files};
use crate::text::parse_time;

const FILE: &str = "open-sessions-state.json";
const SIZE_LIMIT: u64 = 4 << 20;
/// A process's start, a file's time and a record's time come from different clocks.
const SLACK: Time = 2.0;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    opened_at: String,
    /// Moves at the start and the end of each turn, and not while it is idle.
    refreshed_at: String,
}

pub fn evidence(account: &Account, machine: &Machine) -> Evidence {
    let mut evidence = Evidence::default();
    let path = account.folder.join(FILE);
    let entries: HashMap<String, serde_json::Value> = match files::read_json(&path, SIZE_LIMIT) {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return evidence,
        Err(_) => {
            let warning = format!("{} is damaged; going by the sessions", path.display());
            evidence.warnings.push(warning);
            return evidence;
        }
    };
    evidence.complete_before = Time::INFINITY;
    evidence.otherwise.sign = Sign::Released;
    let trace = |(id, entry): (String, _)| {
        let id = SessionId::uuid(&id)?;
        let entry = serde_json::from_value(entry).unwrap_or_default();
        Some((id.clone(), trace(account, &id, &entry, machine)?))
    };
    evidence.traces = entries.into_iter().filter_map(trace).collect();
    evidence
}

fn trace(account: &Account, id: &SessionId, entry: &Entry, machine: &Machine) -> Option<Trace> {
    let folder = session_folder(account, id);
    let opened = parse_time(&entry.opened_at).or_else(|| files::modified(&folder))?;
    let seen = parse_time(&entry.refreshed_at).map_or(opened, |time| time.max(opened));
    let process = holder(&folder, machine).or_else(|| viewer(account, id, opened, machine));
    let sign = match process {
        Some(_) => Sign::Open,
        None => Sign::Ended(Ending::between(How::Killed, seen, machine.gone_by(seen))),
    };
    Some(Trace {
        opened: Some(opened),
        on_screen: Some(seen),
        process: process.map(|status| status.id),
        origin: Some(Origin::Terminal),
        ..sign.into()
    })
}

/// Tells a signal from a kill, and judges by their locks the sessions that have no entry.
pub fn investigate(inquiry: &Inquiry, evidence: &mut Evidence) {
    let machine = inquiry.machine;
    let is_tracked = evidence.otherwise.sign == Sign::Released;
    for transcript in inquiry.transcripts {
        let Some(trace) = evidence.traces.get_mut(&transcript.id) else {
            continue;
        };
        let (Sign::Ended(ending), Some(opened)) = (&mut trace.sign, trace.opened) else {
            continue;
        };
        *ending = match events::last(&transcript.path) {
            Some((time, true)) if time >= opened => Ending::exactly(How::HungUp, time),
            // Until its first prompt a resumed session writes nothing, not even on a hang-up.
            Some((time, _)) if time < opened && opened > machine.boot.time => Ending {
                how: How::HungUp,
                ..*ending
            },
            Some((time, _)) => Ending::between(How::Killed, time.max(ending.at), ending.by),
            None => *ending,
        };
    }
    for transcript in inquiry.shortlist {
        if !evidence.traces.contains_key(&transcript.id) {
            let folder = session_folder(inquiry.account, &transcript.id);
            let trace = without_entry(&folder, is_tracked, machine);
            (evidence.traces).extend(trace.map(|trace| (transcript.id.clone(), trace)));
        }
    }
}

fn without_entry(folder: &Path, is_tracked: bool, machine: &Machine) -> Option<Trace> {
    if let Some(status) = holder(folder, machine) {
        return Some(Trace {
            process: Some(status.id),
            ..Sign::Open.into()
        });
    }
    let (time, is_shutdown) = events::last(&folder.join(events::FILE))?;
    let ending = match (is_shutdown, is_tracked) {
        (true, true) => Ending::exactly(How::Quit, time),
        (true, false) => Ending::exactly(How::Exited, time),
        _ => {
            locks(folder).next()?;
            Ending::between(How::Killed, time, machine.gone_by(time))
        }
    };
    Some(Trace {
        on_screen: Some(time),
        ..Sign::Ended(ending).into()
    })
}

/// Each lock's pid and time.
fn locks(folder: &Path) -> impl Iterator<Item = (u32, Time)> {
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
fn viewer(account: &Account, id: &SessionId, opened: Time, machine: &Machine) -> Option<Status> {
    if opened < machine.boot.time {
        return None;
    }
    let running = processes::running(&super::SPEC, machine);
    let mut statuses = running.iter().filter_map(|found| found.status);
    statuses.find(|status| {
        status.started_before(opened + SLACK) && foreground(account, status).as_ref() == Some(id)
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
            files::modified(log).is_some_and(|time| process.started_before(time + SLACK))
        })?;
    let mut id = None;
    let read = |line: &[u8], _| {
        let line = String::from_utf8_lossy(line);
        let named = line.split_once("] Registering foreground session: ");
        id = named.and_then(|(_, id)| SessionId::uuid(id));
        Next::unless(id.is_some())
    };
    Lines::open(&log).ok()?.backwards(read).ok()?;
    id
}
