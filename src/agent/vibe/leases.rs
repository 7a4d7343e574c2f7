//! Vibe's `active/<id>.lock.json`. A kill leaves it until that session is opened again.

use std::path::Path;

use crate::agent::pid_marker::{self, PidMarker};
use crate::agent::{Marked, Scan, jsonl, listing, processes};
use crate::model::{Account, How, Run, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;

pub const FOLDER: &str = "logs/session/active";

jsonl::record! {
    struct Lease { lease_version, process_id }
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, paths) = pid_marker::list(&account.folder.join(FOLDER), machine);
    for path in &paths {
        if let Some((id, run)) = read(path, machine, &mut marked.warnings) {
            marked.add(id, in_its_terminal(run, machine));
        }
    }
    marked
}

/// The name tells enough of one that is damaged.
fn read(path: &Path, machine: &Machine, warnings: &mut Vec<String>) -> Option<(SessionId, Run)> {
    let id = SessionId::uuid(listing::file_name(path)?.strip_suffix(".lock.json")?)?;
    let text = files::read_text(path, 64 << 10).unwrap_or_default();
    let lease: Lease = jsonl::parse(text.trim()).unwrap_or_default();
    let marker = PidMarker {
        path,
        pid: lease.process_id.raw().parse().ok(),
        written: files::modified(path)?,
        version: lease.lease_version.number(),
    };
    Some((id, marker.run(machine, warnings)))
}

/// The lease is held by a server. Its parent is what the user started, and has the flags.
fn in_its_terminal(mut run: Run, machine: &Machine) -> Run {
    if let Some(server) = run.process.and_then(|server| machine.status(server.pid)) {
        let running = processes::running(&super::SPEC, machine);
        let mut statuses = running.iter().filter_map(|found| found.status);
        let parent = statuses.find(|status| status.id.pid == server.parent);
        run.process = Some(parent.unwrap_or(server).id);
    }
    run
}

/// An orderly exit gives up the lease and rewrites `meta.json`, be it a quit or a signal.
pub fn exits(scan: &Scan) -> Vec<(SessionId, Run)> {
    let has_exited =
        |stored: &&&Stored| scan.marked.state.exist() && !scan.marked.runs.contains_key(&stored.id);
    let exit = |stored: &&Stored| {
        (
            stored.id.clone(),
            Run::ended_at(How::Exited, stored.written),
        )
    };
    scan.wanted.iter().filter(has_exited).map(exit).collect()
}
