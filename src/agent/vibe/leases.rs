//! Vibe's `active/<id>.lock.json`. A kill leaves it until that session is opened again.

use std::cell::LazyCell;
use std::path::Path;

use crate::agent::pid_marker::{self, PidMarker};
use crate::agent::{Marked, Scan, jsonl, listing, processes};
use crate::model::{Account, How, ProcessId, Run, SessionId};
use crate::system::files;
use crate::system::machine::Machine;

pub const FOLDER: &str = "logs/session/active";

jsonl::record! {
    struct Lease { lease_version, process_id }
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, paths) = pid_marker::list(&account.folder.join(FOLDER), machine);
    let running = LazyCell::new(|| processes::running(&super::SPEC, machine));
    // The lease is held by a server. Its parent is what the user started, and has the flags.
    let parent_of = |server: ProcessId| {
        let parent = machine.status(server.pid)?.parent;
        let mut processes = running.iter().filter_map(|found| Some(found.status?.id));
        processes.find(|process| process.pid == parent)
    };
    for path in &paths {
        if let Some((id, mut run)) = read(path, machine, &mut marked.warnings) {
            run.process = run.process.and_then(parent_of).or(run.process);
            marked.add(id, run);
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

/// An orderly exit gives up the lease and rewrites `meta.json`, be it a quit or a signal.
pub fn exits(scan: &Scan) -> Vec<(SessionId, Run)> {
    scan.each(|stored| {
        let has_exited = scan.marked.state.exist() && !scan.marked.runs.contains_key(&stored.id);
        has_exited.then(|| Run::ended_at(How::Exited, stored.written))
    })
}
