//! Ties running terminals to their sessions. There is no marker, so this goes by the log where that
//! can tell, and otherwise by each process's arguments, directory and start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::log::{self, Trail};
use super::rows::{self, Row, Rows};
use super::{OpenCode, is_interface};
use crate::agent::{Agent, processes};
use crate::model::{Account, How, Moment, Origin, ProcessId, Run, SessionId};
use crate::system::machine::Machine;

struct Terminal {
    process: ProcessId,
    started: Moment,
    directory: PathBuf,
    named: Option<SessionId>,
    /// It began with the latest session of its directory.
    continues: bool,
    trail: Option<Trail>,
}

pub fn runs(agent: &OpenCode, account: &Account, machine: &Machine) -> HashMap<SessionId, Run> {
    let mut terminals = terminals(agent, account, machine);
    let Some(earliest) = terminals.first().map(|terminal| terminal.started) else {
        return HashMap::new();
    };
    let rows = rows::current(&agent.database(account));
    let trails = log::trails(&account.folder, earliest);
    let logged = Vec::from_iter(trails.iter().flat_map(|trail| trail.prompted.clone()));
    share_out(trails, &mut terminals);

    let mut runs = HashMap::new();
    // The surest choose first, and then the youngest, which has the least to choose from.
    terminals.reverse();
    terminals.sort_by_key(|terminal| terminal.known(&rows).is_none());
    for terminal in &terminals {
        let is_free =
            |id: &SessionId| !runs.contains_key(id) && (terminal.continues || !logged.contains(id));
        let known = terminal.known(&rows);
        if let Some(id) = known.or_else(|| terminal.likeliest(&rows, is_free)) {
            runs.insert(id.clone(), terminal.run(machine));
        }
    }
    for terminal in &terminals {
        for (id, run) in terminal.left(&rows, machine.now) {
            runs.entry(id).or_insert(run);
        }
        // Version 2 logs no turn. It keeps the session that it began with in a tab, beside any new one.
        if terminal.trail.is_none() && terminal.known(&rows).is_some() {
            let is_new = |id: &SessionId| {
                let is_free = !runs.contains_key(id) && !logged.contains(id);
                is_free && rows.by_id[id].created >= terminal.started
            };
            let newer = terminal.likeliest(&rows, is_new).cloned();
            runs.extend(newer.map(|id| (id, terminal.run(machine))));
        }
    }
    runs
}

/// Terminals that start together, as after a recovery, do not log in the order of their starts. So
/// first each takes the trail that began with the session that it was given.
fn share_out(mut trails: Vec<Trail>, terminals: &mut [Terminal]) {
    for must_be_named in [true, false] {
        for terminal in terminals.iter_mut().filter(|it| it.trail.is_none()) {
            let fits = |trail: &Trail| {
                let is_named =
                    terminal.named.is_some() && trail.prompted.last() == terminal.named.as_ref();
                trail.started >= terminal.started
                    && trail.directory == terminal.directory
                    && (is_named || !must_be_named)
            };
            terminal.trail = trails.iter().position(fits).map(|at| trails.remove(at));
        }
    }
}

/// In the order of their starts.
fn terminals(agent: &OpenCode, account: &Account, machine: &Machine) -> Vec<Terminal> {
    let mut running = processes::in_account(agent, account, machine);
    running.retain(|found| is_interface(&found.given));
    running.sort_by_key(|found| found.status.map(|status| (status.id.start, status.id.pid)));
    let terminal = |found: &processes::Running| {
        Some(Terminal {
            process: found.status?.id,
            started: found.status?.started?,
            directory: found.process.directory()?,
            named: agent.named_in(&found.given),
            continues: found.given.has("--continue"),
            trail: None,
        })
    };
    running.iter().filter_map(terminal).collect()
}

impl Terminal {
    fn run(&self, machine: &Machine) -> Run {
        Run {
            origin: Some(Origin::Terminal),
            ..processes::open_run(self.process, Some(self.started), machine)
        }
    }

    /// The sessions that its trail shows it to have moved on from.
    fn left(&self, rows: &Rows, now: Moment) -> Vec<(SessionId, Run)> {
        let (Some(trail), Some(current)) = (&self.trail, self.known(rows)) else {
            return Vec::new();
        };
        let run = |id: &SessionId| {
            let updated = rows.by_id.get(id)?.updated;
            let run = Run {
                started: Some(self.started),
                ..Run::ended_between(How::Quit, updated.max(self.started), now)
            };
            (updated < rows.by_id[current].updated).then(|| (id.clone(), run))
        };
        let shown = trail.prompted.iter().chain(&self.named);
        shown.filter_map(run).collect()
    }

    /// The session that it prompted last, or else the one that it was started with.
    fn known(&self, rows: &Rows) -> Option<&SessionId> {
        let prompted = self.trail.iter().flat_map(|trail| &trail.prompted);
        let mut ids = prompted.chain(&self.named);
        ids.find(|id| {
            rows.by_id
                .get(id)
                .is_some_and(|row| row.origin != Origin::Subagent)
        })
    }

    fn likeliest<'a>(
        &self,
        rows: &'a Rows,
        is_free: impl Fn(&SessionId) -> bool,
    ) -> Option<&'a SessionId> {
        let candidates = rows.by_id.iter().filter(|(id, row)| {
            (self.continues || row.updated >= self.started)
                && row.origin == Origin::Terminal
                && Path::new(&row.directory) == self.directory
                && is_free(id)
        });
        // An older session that is in use is more likely another terminal's.
        let rank =
            |&(id, row): &(&'a SessionId, &Row)| (row.created >= self.started, row.updated, id);
        Some(candidates.max_by_key(rank)?.0)
    }
}
