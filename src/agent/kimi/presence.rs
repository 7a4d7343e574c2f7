//! The `presence/<pid>-<uuid>.json` that each process keeps in the folder of the session it shows.
//!
//! A kill leaves it for good. A quit and a signal both remove it, which dates the exit on the folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::pid_marker::{self, PidMarker};
use crate::agent::{Marked, Scan, jsonl, listing};
use crate::model::time::SAME_MOMENT;
use crate::model::{Account, How, Origin, Run, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;

const FOLDER: &str = "presence";

jsonl::record! {
    struct Presence { version }
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let mut marked = Marked::default();
    for session in entries(&account.root).flat_map(|directory| entries(&directory)) {
        read(&session, machine, &mut marked);
    }
    marked
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// Adds the markers in one session's folder. The name tells enough of one that is damaged.
pub fn read(session: &Path, machine: &Machine, marked: &mut Marked) {
    let Some(id) = listing::file_name(session).and_then(super::id_named) else {
        return;
    };
    let (mut own, paths) = pid_marker::list(&session.join(FOLDER), machine);
    marked.warnings.append(&mut own.warnings);
    if own.state.exist() {
        marked.state = own.state;
    }
    let mut run = |path: &PathBuf| {
        let (pid, _) = listing::file_name(path)?
            .strip_suffix(".json")?
            .split_once('-')?;
        let text = files::read_text(path, 64 << 10).unwrap_or_default();
        let marker = PidMarker {
            path,
            pid: Some(pid.parse().ok()?),
            written: files::modified(path)?,
            version: jsonl::parse::<Presence>(text.trim()).and_then(|it| it.version.number()),
        };
        // A session that a script began may be open in a terminal now.
        Some(Run {
            origin: Some(Origin::Terminal),
            ..marker.run(machine, &mut marked.warnings)
        })
    };
    for run in Vec::from_iter(paths.iter().filter_map(&mut run)) {
        marked.add(id.clone(), run);
    }
}

/// The sessions that a process has left in good order since any marker of theirs was written.
pub fn runs(scan: &Scan) -> Vec<(SessionId, Run)> {
    let exit = |stored: &&Stored| {
        let folder = super::folder(&stored.path).join(FOLDER);
        let changed = fs::read_dir(&folder).ok().and(files::modified(&folder))?;
        let is_current = |run: &Run| run.is_open() || changed <= run.last_alive + SAME_MOMENT;
        let is_marked = scan.marked.runs.get(&stored.id).is_some_and(is_current);
        (!is_marked).then(|| (stored.id.clone(), Run::ended_at(How::Exited, changed)))
    };
    scan.wanted.iter().filter_map(exit).collect()
}
