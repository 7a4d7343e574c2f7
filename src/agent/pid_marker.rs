//! Markers that name a session's process. An orderly exit removes one, and no later start sweeps it.

use std::path::{Path, PathBuf};

use super::{Baseline, Marked, Markers, Readiness, listing, processes};
use crate::model::time::SAME_MOMENT;
use crate::model::{How, Moment, Run, SessionId};
use crate::system::machine::Machine;

pub struct PidMarker<'a> {
    pub path: &'a Path,
    pub pid: Option<u32>,
    pub written: Moment,
    /// The version of its format, unless it is damaged.
    pub version: Option<f64>,
}

/// The entries of a folder of such markers, with no run read from them yet.
pub fn list(folder: &Path, machine: &Machine) -> (Marked, Vec<PathBuf>) {
    let (mut marked, paths) = listing::markers(folder, machine.boot.time);
    if marked.state.exist() {
        marked.state = Markers::Intact;
    }
    (marked, paths)
}

impl PidMarker<'_> {
    /// In a later format a leftover marker need not mean a kill.
    pub fn run(&self, machine: &Machine, warnings: &mut Vec<String>) -> Run {
        let is_known = self.version.is_none_or(|version| version == 1.0);
        if !is_known {
            let path = self.path.display();
            warnings.push(format!("{path} has an unknown format; going by timing"));
        }
        let how = if is_known { How::Died } else { How::Unknown };
        match self.pid.and_then(|pid| machine.writer(pid, self.written)) {
            Some(status) => processes::open_run(status.id, Some(self.written), machine),
            None => Run::ended_between(how, self.written, machine.gone_by(self.written)),
        }
    }
}

impl Marked {
    /// Of a session's markers, a live one counts, or else the latest.
    pub fn add(&mut self, id: SessionId, run: Run) {
        let rank = |run: &Run| (run.is_open(), run.last_alive);
        if self.runs.get(&id).map(rank) < Some(rank(&run)) {
            self.runs.insert(id, run);
        }
    }

    /// For an agent that writes its marker once it has loaded the session.
    pub fn readiness(&self, id: &SessionId, launch: &Baseline) -> Readiness {
        let is_new = |run: &Run| run.is_open() && run.started > Some(launch.time - SAME_MOMENT);
        match self.runs.get(id) {
            Some(run) if is_new(run) => Readiness::Ready,
            _ if self.state.exist() => Readiness::NotYet,
            _ => Readiness::Untold,
        }
    }
}
