//! How a Codex thread ended, going by what its log holds.

use super::log::{Client, LastRows, ProcessRows};
use crate::model::{End, How, Moment, Run, Span};
use crate::system::machine::Machine;

/// The daemon keeps a thread loaded for this long after its TUI has gone.
const UNLOAD_DELAY: Span = Span::minutes(1);
/// The log is written in batches, about ten seconds apart.
pub const LOG_LAG: Span = Span::seconds(15);
/// The log has whole seconds.
const SECOND: Span = Span::seconds(1);

pub struct Logged<'a> {
    pub rows: &'a LastRows,
    pub client: Option<Client>,
    /// These three are of the process that wrote `rows`.
    pub process: &'a ProcessRows,
    pub is_daemon: bool,
    pub is_alive: bool,
    /// The last rows of the threads that later processes had.
    pub successors: Vec<&'a LastRows>,
    /// When a TUI last attached to it.
    pub attached: Option<Moment>,
    pub may_be_swept: bool,
    pub locks_changed: Option<Moment>,
}

impl Logged<'_> {
    /// `None` where the log adds nothing to `marker`.
    pub fn run(&self, marker: Option<&Run>, machine: &Machine) -> Option<Run> {
        let run = match (self.departure(), marker) {
            (Some(at), _) => Run::ended_at(How::Quit, at),
            (None, Some(marker)) => self.with_lock(marker)?,
            // A TUI has attached since, and logged nothing yet.
            (None, None)
                if self.rows.shut_down && self.attached > Some(self.rows.time + SECOND * 2) =>
            {
                return None;
            }
            (None, None) if self.rows.shut_down => self.shut_down(),
            (None, None) => self.never_shut_down(machine)?,
        };
        Some(Run {
            started: self.attached,
            ..run
        })
    }

    /// When its client left it on purpose, if no TUI has attached since. A client that switches
    /// threads leaves the old one just as it loads the new, which is not leaving the new one.
    fn departure(&self) -> Option<Moment> {
        let client = self.client.as_ref()?;
        let arrived = self
            .attached
            .map_or(client.time, |time| time.max(client.time));
        let own = self
            .process
            .departures
            .iter()
            .filter(|(connection, _)| *connection == client.connection);
        own.map(|(_, time)| *time)
            .rfind(|&time| time > arrived + SECOND)
    }

    fn with_lock(&self, marker: &Run) -> Option<Run> {
        let End::Over { how, by } = marker.end else {
            return None;
        };
        let last_row = marker.last_alive.max(self.rows.time.min(by));
        // Its TUI was there when the thread was last loaded, and broke off at one of the resets since.
        let resets = self
            .process
            .resets
            .iter()
            .filter(|&&time| time + SECOND >= marker.last_alive);
        Some(match (how, resets.clone().min().zip(resets.max())) {
            (How::HungUp, _) if marker.last_alive == by => return None,
            (How::HungUp, _) if self.is_daemon && !self.is_alive => {
                Run::ended_between(How::Died, last_row, by)
            }
            (How::HungUp, resets) => {
                resets.map(|(&first, &last)| Run::ended_between(how, first, last + SECOND))?
            }
            _ => Run::ended_between(how, last_row, by),
        })
    }

    fn shut_down(&self) -> Run {
        let (process, time) = (self.process, self.rows.time);
        let left = time - UNLOAD_DELAY;
        let is_at = |time: Moment| move |other: &Moment| (*other - time).abs() <= SECOND;
        let was_reset = process.resets.iter().any(is_at(left));
        if self.client.is_none()
            && !was_reset
            && process
                .departures
                .iter()
                .map(|(_, time)| time)
                .any(is_at(left))
        {
            return Run::ended_at(How::Quit, left);
        }
        // A daemon that is stopping shuts its threads down at once.
        let was_stopped = !self.is_alive
            && !was_reset
            && !process.unloads.iter().any(is_at(time))
            && process.last_row.iter().any(is_at(time));
        Run::ended_at(
            How::Exited,
            if was_stopped { time } else { left } + SECOND / 2,
        )
    }

    /// Only a daemon logs every shutdown, so only under a dead daemon is the lack of one a kill.
    fn never_shut_down(&self, machine: &Machine) -> Option<Run> {
        if self.is_daemon && self.is_alive {
            // It has let the thread go, and the row that says so is not written yet.
            let unloaded = self
                .locks_changed
                .filter(|&time| machine.now - time < LOG_LAG)?;
            return Some(Run::ended_at(How::Exited, unloaded - UNLOAD_DELAY));
        }
        // With the locks intact it was not killed this time, but it may have been under an earlier daemon.
        let how = match self.may_be_swept {
            true => How::Died,
            false => self.successors.first().map(|_| How::NoExitRecord)?,
        };
        let at = self
            .process
            .last_row
            .unwrap_or(self.rows.time)
            .max(self.rows.time);
        let later_shutdowns = self
            .successors
            .iter()
            .filter(|other| other.shut_down && other.time > at);
        let by = later_shutdowns
            .map(|other| other.time)
            .fold(machine.gone_by(at), Moment::min);
        self.is_daemon.then(|| Run::ended_between(how, at, by))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Boot;
    use crate::system::machine::Table;

    #[test]
    fn each_trace_in_the_log_has_its_ending() {
        let at = Moment::from;
        let boot = Boot {
            id: "boot".into(),
            time: at(2000.0),
        };
        let machine = Machine::new(boot, at(2100.0), Table::MadeUp(Vec::new()));
        let quit = || ProcessRows {
            departures: vec![(7, at(900.0))],
            ..ProcessRows::default()
        };
        let reset = || ProcessRows {
            resets: vec![at(900.0)],
            ..ProcessRows::default()
        };
        let stopped = ProcessRows {
            last_row: Some(at(960.0)),
            ..ProcessRows::default()
        };
        // The process's rows; shut down; a daemon's; locks swept; and the ending.
        let cases = [
            (quit(), true, true, true, Some((How::Quit, 900.0))),
            (quit(), false, true, true, Some((How::Quit, 900.0))),
            (reset(), true, true, true, Some((How::Exited, 900.5))),
            (stopped, true, true, true, Some((How::Exited, 960.5))),
            (reset(), false, true, true, Some((How::Died, 960.0))),
            (reset(), false, true, false, None),
            (reset(), false, false, true, None),
        ];
        for (number, (process, shut_down, is_daemon, may_be_swept, expected)) in
            cases.into_iter().enumerate()
        {
            let logged = Logged {
                rows: &LastRows {
                    time: at(960.0),
                    process: String::new(),
                    shut_down,
                },
                client: Some(Client {
                    connection: 7,
                    time: at(100.0),
                    remote: is_daemon,
                }),
                process: &process,
                is_daemon,
                is_alive: false,
                successors: Vec::new(),
                attached: Some(at(100.0)),
                may_be_swept,
                locks_changed: None,
            };
            let ending = logged
                .run(None, &machine)
                .map(|run| (run.how().unwrap(), run.last_alive.into()));
            assert_eq!(ending, expected, "case {number}");
        }
    }
}
