//! How Codex threads ended, where their locks cannot tell: no ending writes to a rollout.

use std::collections::HashMap;

use anyhow::Result;

use super::log::{Chatter, Client, LastRows, Log};
use super::{locks, rollout};
use crate::agent::{Evidence, Inquiry};
use crate::evidence::{Ending, How, Sign, Trace};
use crate::session::{SessionId, Transcript};
use crate::system::{DAY, Time, files};

/// The daemon keeps a thread loaded for this long after its TUI has gone.
const UNLOAD_DELAY: Time = 60.0;
/// The log is written in batches, about ten seconds apart.
const LOG_LAG: Time = 15.0;
/// The log has whole seconds.
const SLACK: Time = 1.5;
/// A thread under a dead daemon that logged nothing for this long belongs to history.
const LONGEST_IDLE: Time = 30.0 * DAY;

pub fn investigate(inquiry: &Inquiry, evidence: &mut Evidence) {
    let has_locks = evidence.otherwise.sign != Sign::Unknown;
    add_loaded_threads(inquiry, evidence);
    let read = Log::open(&inquiry.account.folder)
        .and_then(|log| Reading::new(&log, inquiry).apply(evidence));
    // Threads that the log does not decide.
    let last_sweep = last_sweep(inquiry, evidence);
    for transcript in inquiry.shortlist.iter().filter(|_| has_locks) {
        let swept = transcript.mtime >= evidence.complete_before;
        let trace = || Trace {
            sign: if swept { Sign::Unknown } else { Sign::Released },
            on_screen: locks::attached(inquiry.account, &transcript.id),
            last_sweep: Some(last_sweep),
            doubt: swept.then(|| match &read {
                Ok(()) => "its lock is gone and Codex's log does not say how it ended".into(),
                Err(error) => {
                    format!("its lock is gone and Codex's log database cannot tell: {error}")
                }
            }),
            ..Trace::default()
        };
        evidence
            .traces
            .entry(transcript.id.clone())
            .or_insert_with(trace);
    }
    if has_locks && evidence.complete_before <= 0.0 {
        evidence.otherwise.sign = Sign::Unknown;
    }
}

/// Only a Codex that opens a thread sweeps, and that leaves a lock, an attachment or a rollout.
fn last_sweep(inquiry: &Inquiry, evidence: &Evidence) -> Time {
    let locked = evidence.traces.values().filter_map(|trace| trace.opened);
    let written = inquiry
        .transcripts
        .first()
        .map(|transcript| transcript.mtime);
    locked
        .chain(written)
        .chain(locks::last_new_thread(inquiry.account))
        .fold(0.0, Time::max)
}

/// A daemon that is told to stop writes down the threads that it had loaded.
fn add_loaded_threads(inquiry: &Inquiry, evidence: &mut Evidence) {
    let path = inquiry
        .account
        .folder
        .join("app-server-daemon/loaded-threads.json");
    let threads: Vec<String> = files::read_json(&path, 16 << 20).unwrap_or_default();
    let Some(stopped) = files::modified(&path) else {
        return;
    };
    for thread in threads.iter().filter_map(|thread| SessionId::uuid(thread)) {
        let attached = locks::attached(inquiry.account, &thread);
        let trace = evidence.traces.entry(thread).or_default();
        trace.opened = trace.opened.or(attached);
        trace.on_screen = trace.opened;
        if trace.sign != Sign::Open && trace.opened.is_none_or(|opened| opened <= stopped) {
            trace.sign = Sign::Ended(Ending::exactly(How::HungUp, stopped));
        }
    }
}

struct Reading<'a> {
    log: &'a Log,
    inquiry: &'a Inquiry<'a>,
    chatter: HashMap<String, Chatter>,
}

impl<'a> Reading<'a> {
    fn new(log: &'a Log, inquiry: &'a Inquiry) -> Self {
        let chatter = HashMap::new();
        Self {
            log,
            inquiry,
            chatter,
        }
    }

    fn apply(&mut self, evidence: &mut Evidence) -> Result<()> {
        let inquiry = self.inquiry;
        let mut logged: foldhash::HashMap<_, _> = self.log.threads()?.into_iter().collect();
        let mut threads = Vec::new();
        for transcript in inquiry.transcripts {
            let Some(time) = logged.remove(&transcript.id) else {
                continue;
            };
            let maybe_swept =
                time >= evidence.complete_before && time > inquiry.horizon - LONGEST_IDLE;
            if maybe_swept
                || time >= inquiry.horizon
                || evidence.traces.contains_key(&transcript.id)
            {
                threads.push((*transcript, self.log.last_rows(&transcript.id, time)?));
            }
        }
        for (transcript, rows) in &threads {
            let attached = locks::attached(inquiry.account, &transcript.id);
            let sign = match evidence.traces.get(&transcript.id) {
                Some(marked) => self.refine(transcript, rows, marked)?,
                None if attached.is_some_and(|time| time > rows.time + SLACK) && rows.shut_down => {
                    None
                }
                None if rows.shut_down && rows.time < inquiry.horizon => continue,
                None if rows.shut_down => Some(self.shut_down(transcript, rows, attached)?),
                // With the locks intact, it was not killed this time; but it may have been before.
                None if rows.time < evidence.complete_before => {
                    let ending = self.never_shut_down(transcript, rows, attached, &threads)?;
                    let has_successor = threads
                        .iter()
                        .any(|(_, other)| other.process != rows.process && other.time > rows.time);
                    let earlier = |ending: Ending| match ending.how {
                        How::Killed => has_successor.then_some(Ending {
                            how: How::Vanished,
                            ..ending
                        }),
                        _ => Some(ending),
                    };
                    ending.and_then(earlier)
                }
                None => self.never_shut_down(transcript, rows, attached, &threads)?,
            };
            if let Some(ending) = sign {
                let trace = evidence.traces.entry(transcript.id.clone()).or_default();
                trace.sign = Sign::Ended(ending);
                trace.opened = trace.opened.or(attached);
                trace.on_screen = trace.on_screen.or(attached).or(Some(ending.at));
            }
        }
        Ok(())
    }

    /// A thread that has a lock may have been quit in the last minute.
    fn refine(
        &mut self,
        transcript: &Transcript,
        rows: &LastRows,
        marked: &Trace,
    ) -> Result<Option<Ending>> {
        let client = self.log.client(&transcript.id, &rows.process)?;
        let alive = is_alive(rows, self.inquiry);
        let chatter = self.chatter(&rows.process)?;
        if let Some(at) = departure(chatter, client.as_ref(), marked.on_screen) {
            return Ok(Some(Ending::exactly(How::Quit, at)));
        }
        let Sign::Ended(ending) = marked.sign else {
            return Ok(None);
        };
        // Its TUI was still there when the thread was last loaded, and broke off at some reset.
        let mut resets = chatter
            .resets
            .iter()
            .filter(|&&time| time + SLACK >= ending.at);
        let is_daemon = client.is_some_and(|client| client.remote);
        Ok(Some(match ending.how {
            How::HungUp if ending.at == ending.by => ending,
            How::HungUp if is_daemon && !alive => Ending {
                how: How::Killed,
                ..ending
            },
            How::HungUp => match (resets.next(), resets.next_back()) {
                (Some(newest), oldest) => {
                    Ending::between(How::HungUp, *oldest.unwrap_or(newest), newest + 1.0)
                }
                (None, _) => ending,
            },
            _ => Ending::between(
                ending.how,
                ending.at.max(rows.time.min(ending.by)),
                ending.by,
            ),
        }))
    }

    fn shut_down(
        &mut self,
        transcript: &Transcript,
        rows: &LastRows,
        attached: Option<Time>,
    ) -> Result<Ending> {
        let client = self.log.client(&transcript.id, &rows.process)?;
        let alive = is_alive(rows, self.inquiry);
        let chatter = self.chatter(&rows.process)?;
        if let Some(at) = departure(chatter, client.as_ref(), attached) {
            return Ok(Ending::exactly(How::Quit, at));
        }
        let left = rows.time - UNLOAD_DELAY;
        let any_near =
            |times: &[Time], time: Time| times.iter().any(|other| (other - time).abs() <= SLACK);
        let departures: Vec<_> = chatter.departures.iter().map(|(_, time)| *time).collect();
        let was_reset = any_near(&chatter.resets, left);
        // A daemon that is stopping shuts its threads down at once.
        let stopped = !alive
            && !was_reset
            && !any_near(&chatter.unloads, rows.time)
            && chatter
                .last_row
                .is_some_and(|last| (last - rows.time).abs() <= SLACK);
        Ok(
            if client.is_none() && !was_reset && any_near(&departures, left) {
                Ending::exactly(How::Quit, left)
            } else {
                Ending::exactly(How::Exited, if stopped { rows.time } else { left } + 0.5)
            },
        )
    }

    /// Only a daemon logs every shutdown, so only under a dead daemon is the lack of one a kill.
    fn never_shut_down(
        &mut self,
        transcript: &Transcript,
        rows: &LastRows,
        attached: Option<Time>,
        threads: &[(&Transcript, LastRows)],
    ) -> Result<Option<Ending>> {
        let client = self.log.client(&transcript.id, &rows.process)?;
        let Inquiry {
            account, machine, ..
        } = *self.inquiry;
        let alive = is_alive(rows, self.inquiry);
        let chatter = self.chatter(&rows.process)?;
        if let Some(at) = departure(chatter, client.as_ref(), attached) {
            return Ok(Some(Ending::exactly(How::Quit, at)));
        }
        let is_daemon = client.is_some_and(|client| client.remote)
            || !(chatter.is_tui || rollout::began_embedded(&transcript.path));
        if is_daemon && alive {
            // It has let the thread go, and the row that says so is not written yet.
            let unloaded = locks::changed(account).filter(|time| machine.now - time < LOG_LAG);
            return Ok(unloaded.map(|time| Ending::exactly(How::Exited, time - UNLOAD_DELAY)));
        }
        let at = chatter.last_row.unwrap_or(rows.time).max(rows.time);
        // There is one daemon at a time, so this one was dead when the next shut a thread down.
        let successors = threads
            .iter()
            .map(|(_, other)| other)
            .filter(|other| other.shut_down && other.process != rows.process);
        let by = successors
            .map(|other| other.time)
            .filter(|&time| time > at)
            .fold(machine.gone_by(at), Time::min);
        Ok(is_daemon.then(|| Ending::between(How::Killed, at, by)))
    }

    fn chatter(&mut self, process: &str) -> Result<&Chatter> {
        if !self.chatter.contains_key(process) {
            self.chatter
                .insert(process.to_owned(), self.log.chatter(process)?);
        }
        Ok(&self.chatter[process])
    }
}

/// When a thread's client left it on purpose, if no TUI has attached since. A client that switches
/// threads leaves the old one just as it loads the new, which is not leaving the new one.
fn departure(chatter: &Chatter, client: Option<&Client>, attached: Option<Time>) -> Option<Time> {
    let client = client?;
    let arrived = attached.unwrap_or(0.0).max(client.time);
    let departures = chatter
        .departures
        .iter()
        .filter(|(connection, _)| *connection == client.connection);
    departures
        .map(|(_, time)| *time)
        .rfind(|&time| time > arrived + 1.0)
}

fn is_alive(rows: &LastRows, inquiry: &Inquiry) -> bool {
    let pid = rows
        .process
        .split(':')
        .nth(1)
        .and_then(|pid| pid.parse().ok());
    pid.is_some_and(|pid| inquiry.machine.writer(pid, rows.time).is_some())
}
