//! How Copilot's sessions ended, by its `open-sessions-state.json`.
//!
//! A quit removes a session's entry; a signal or a kill leaves it, for 30 days.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io::ErrorKind;

use serde_json::Value;

use super::{events, holders};
use crate::agent::{Marked, Markers, Scan, processes};
use crate::model::time::SAME_MOMENT;
use crate::model::{Account, How, Moment, Origin, Run, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;

const FILE: &str = "open-sessions-state.json";
const SIZE_LIMIT: u64 = 4 << 20;

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, path) = (Marked::default(), account.folder.join(FILE));
    match files::read_json(&path, SIZE_LIMIT) {
        // No start of Copilot sweeps this list.
        Ok(all) => (marked.state, marked.runs) = (Markers::Intact, listed(all, account, machine)),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(_) => {
            let warning = format!("{} is damaged; going by the sessions", path.display());
            marked.warnings.push(warning);
        }
    }
    marked
}

fn listed(
    entries: HashMap<String, Value>,
    account: &Account,
    machine: &Machine,
) -> HashMap<SessionId, Run> {
    let shown = LazyCell::new(|| holders::by_logs(account, machine));
    let run = |(id, entry): (String, Value)| {
        let id = SessionId::uuid(&id)?;
        let time = |name| Moment::parse(entry.get(name)?.as_str()?);
        let folder = account.root.join(id.as_str());
        let opened = time("openedAt").or_else(|| files::modified(&folder))?;
        // It moves at the start and the end of each turn, and not while the session is idle.
        let seen = time("refreshedAt").map_or(opened, |time| time.max(opened));
        let viewer = || {
            let mut shown = (opened >= machine.boot.time).then(|| shown.iter())?;
            let found =
                shown.find(|(it, own)| *own == id && it.started_before(opened + SAME_MOMENT));
            Some(found?.0)
        };
        let mut run = match holders::by_lock(&folder, machine).or_else(viewer) {
            Some(status) => processes::open_run(status.id, None, machine),
            None => Run::ended_between(How::Died, seen, machine.gone_by(seen)),
        };
        (run.started, run.origin) = (Some(opened), Some(Origin::Terminal));
        Some((id, run))
    };
    entries.into_iter().filter_map(run).collect()
}

pub fn runs(scan: &Scan) -> Vec<(SessionId, Run)> {
    scan.each(|stored| match scan.marked.runs.get(&stored.id) {
        Some(entry) => with_entry(entry, stored, scan.machine),
        None => without_entry(stored, scan),
    })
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

fn without_entry(stored: &Stored, scan: &Scan) -> Option<Run> {
    let (folder, machine) = (stored.path.parent()?, scan.machine);
    if let Some(status) = holders::by_lock(folder, machine) {
        return Some(processes::open_run(status.id, status.started, machine));
    }
    let (time, is_shutdown) = events::last(&stored.path)?;
    match (is_shutdown, scan.marked.state.exist()) {
        (true, true) => Some(Run::ended_at(How::Quit, time)),
        (true, false) => Some(Run::ended_at(How::Exited, time)),
        _ if holders::locks(folder).next().is_some() => {
            Some(Run::ended_between(How::Died, time, machine.gone_by(time)))
        }
        (false, has_list) => has_list.then(|| Run::ended_at(How::Released, time)),
    }
}
