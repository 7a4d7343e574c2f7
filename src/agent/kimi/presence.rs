//! The `presence/<pid>-<uuid>.json` that each process keeps in the folder of the session it shows.
//!
//! A kill leaves it for good. A quit and a signal both remove it, which dates the exit on the folder.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use crate::agent::pid_marker::{self, PidMarker};
use crate::agent::{Marked, Scan, jsonl, listing};
use crate::model::time::SAME_MOMENT;
use crate::model::{Account, How, Origin, Run, SessionId};
use crate::system::files;
use crate::system::machine::Machine;

const FOLDER: &str = "presence";

jsonl::record! {
    struct Presence { version }
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    // The listing names what cannot be searched.
    let folders = super::LAYOUT.folders(&account.root, &mut Vec::new());
    let each = folders
        .par_iter()
        .map(|(id, folder)| of(id, folder, machine));
    each.reduce(Marked::default, |mut all, one| {
        if one.state.exist() {
            all.state = one.state;
        }
        all.warnings.extend(one.warnings);
        one.runs.into_iter().for_each(|(id, run)| all.add(id, run));
        all
    })
}

/// The markers in one session's folder.
pub fn of(id: &SessionId, folder: &Path, machine: &Machine) -> Marked {
    let (mut marked, paths) = pid_marker::list(&folder.join(FOLDER), machine);
    for path in &paths {
        if let Some(run) = read(path, machine, &mut marked.warnings) {
            marked.add(id.clone(), run);
        }
    }
    marked
}

/// The name tells enough of one that is damaged.
fn read(path: &Path, machine: &Machine, warnings: &mut Vec<String>) -> Option<Run> {
    let stem = listing::file_name(path)?.strip_suffix(".json")?;
    let text = files::read_text(path, 64 << 10).unwrap_or_default();
    let marker = PidMarker {
        path,
        pid: Some(stem.split_once('-')?.0.parse().ok()?),
        written: files::modified(path)?,
        version: jsonl::parse::<Presence>(text.trim()).and_then(|it| it.version.number()),
    };
    // A session that a script began may be open in a terminal now.
    Some(Run {
        origin: Some(Origin::Terminal),
        ..marker.run(machine, warnings)
    })
}

/// The sessions that a process has left in good order since any marker of theirs was written.
pub fn runs(scan: &Scan) -> Vec<(SessionId, Run)> {
    scan.each(|stored| {
        let folder = super::folder(&stored.path).join(FOLDER);
        let changed = fs::read_dir(&folder).ok().and(files::modified(&folder))?;
        let is_current = |run: &Run| run.is_open() || changed <= run.last_alive + SAME_MOMENT;
        let is_marked = scan.marked.runs.get(&stored.id).is_some_and(is_current);
        (!is_marked).then(|| Run::ended_at(How::Exited, changed))
    })
}
