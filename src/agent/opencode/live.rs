//! Ties running terminals to their sessions. There is no marker, so this goes by the log where that
//! can tell, and otherwise by each process's arguments, directory and start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::log::{self, Trail};
use super::rows::{self, Row, Rows};
use super::{OpenCode, is_interface};
use crate::agent::{Agent, accounts, processes};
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
    let mut trails = log::trails(&account.folder, earliest);
    // One whose start is too far back to be read may be any terminal's.
    trails.retain(|trail| trail.start.is_some());
    let logged = Vec::from_iter(trails.iter().flat_map(|trail| trail.prompted.clone()));
    // Those that start together, as after a recovery, do not log in the order of their starts.
    for terminal in &mut terminals {
        let named = terminal.named.clone();
        terminal.claim(&mut trails, |trail| {
            named.is_some() && trail.prompted.last() == named.as_ref()
        });
    }
    for terminal in &mut terminals {
        terminal.claim(&mut trails, |_| true);
    }

    let mut runs = HashMap::new();
    // The surest choose first, and then the youngest, which has the least to choose from.
    terminals.reverse();
    terminals.sort_by_key(|terminal| terminal.known(&rows).is_none());
    for terminal in &terminals {
        let is_free =
            |id: &SessionId| !runs.contains_key(id) && (terminal.continues || !logged.contains(id));
        if let Some(id) = terminal
            .known(&rows)
            .or_else(|| terminal.likeliest(&rows, is_free))
        {
            runs.insert(id.clone(), terminal.run(machine.now));
        }
    }
    for terminal in &terminals {
        let Some(own) = terminal.known(&rows).and_then(|id| rows.by_id.get(id)) else {
            continue;
        };
        match &terminal.trail {
            Some(trail) => {
                let earlier = trail.prompted.iter().chain(&terminal.named);
                for (id, row) in earlier.filter_map(|id| rows.by_id.get_key_value(id)) {
                    if row.updated < own.updated {
                        let shown = row.updated.max(terminal.started);
                        let left = Run::ended_between(How::Quit, shown, machine.now);
                        let started = Some(terminal.started);
                        runs.entry(id.clone()).or_insert(Run { started, ..left });
                    }
                }
            }
            // Version 2 logs no turn, and keeps the session that it began with in a tab.
            None => {
                let is_new = |id: &SessionId| {
                    rows.by_id[id].created >= terminal.started
                        && !runs.contains_key(id)
                        && !logged.contains(id)
                };
                let newer = terminal.likeliest(&rows, is_new).cloned();
                runs.extend(newer.map(|id| (id, terminal.run(machine.now))));
            }
        }
    }
    runs
}

/// In the order of their starts.
fn terminals(agent: &OpenCode, account: &Account, machine: &Machine) -> Vec<Terminal> {
    let mut running = processes::running(agent.spec(), machine);
    running.retain(|found| {
        is_interface(&found.given)
            && accounts::is_selected_by(agent, account, &found.process.environment())
    });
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
    fn run(&self, now: Moment) -> Run {
        Run {
            process: Some(self.process),
            origin: Some(Origin::Terminal),
            ..Run::open(Some(self.started), now)
        }
    }

    /// Takes the first trail that can be its own, unless it has one.
    fn claim(&mut self, trails: &mut Vec<Trail>, fits: impl Fn(&Trail) -> bool) {
        let can_be_own = |trail: &Trail| {
            let start = trail.start.as_ref();
            start.is_some_and(|(time, directory)| {
                *time >= self.started && Path::new(directory) == self.directory
            })
        };
        if self.trail.is_none() {
            let position = trails
                .iter()
                .position(|trail| can_be_own(trail) && fits(trail));
            self.trail = position.map(|position| trails.remove(position));
        }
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
