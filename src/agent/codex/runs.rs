//! Gathers what Codex's locks, log and daemon say of each thread. No ending writes to a rollout.

use std::collections::HashMap;

use anyhow::Result;

use super::log::{LastRows, Log, ProcessRows};
use super::logged::Logged;
use super::{locks, rollout};
use crate::agent::Scan;
use crate::model::time::bursts;
use crate::model::{Doubt, How, Run, SessionId, Span, Stored};
use crate::system::files;

/// A thread that has logged nothing for this long belongs to history.
const LONGEST_IDLE: Span = Span::days(30);

pub fn find(scan: &Scan) -> Vec<(SessionId, Run)> {
    let mut runs = scan.marked.runs.clone();
    add_loaded_threads(scan, &mut runs);
    let read = Log::open(&scan.account.folder).and_then(|log| add_logged(scan, &log, &mut runs));

    // A TUI that has left one thread may be showing another, for which there seemed to be none.
    let was_left = |id: &&SessionId| scan.marked.runs[*id].is_open() && !runs[*id].is_open();
    let left: Vec<_> = scan.marked.runs.keys().filter(was_left).cloned().collect();
    if !left.is_empty() {
        let again = locks::markers(scan.account, scan.machine, &left).runs;
        for (id, run) in again.into_iter().filter(|(_, run)| run.is_open()) {
            runs.entry(id).and_modify(|known| {
                if known.how() == Some(How::HungUp) {
                    *known = run
                }
            });
        }
    }

    let mut undecided: Vec<_> = scan
        .wanted
        .iter()
        .filter(|stored| !runs.contains_key(&stored.id))
        .collect();
    undecided.retain(|_| scan.marked.state.exist());
    let attached: Vec<_> = undecided
        .iter()
        .map(|stored| locks::attached(scan.account, &stored.id))
        .collect();
    // Only a Codex that opens a thread sweeps, and that leaves a lock, an attachment or a rollout.
    let starts = runs
        .values()
        .map(|run| run.started)
        .chain(attached.iter().copied());
    let has_no_lock = |stored: &&Stored| !scan.marked.runs.contains_key(&stored.id);
    let others = [
        scan.all.iter().find(has_no_lock).map(|it| it.written),
        locks::last_new_thread(scan.account),
    ];
    let last_sweep = starts.chain(others).flatten().max();
    for (stored, started) in undecided.into_iter().zip(attached) {
        let last_alive = stored.written.max(started.unwrap_or(stored.written));
        let run = match scan
            .marked
            .state
            .may_have_lost(last_alive, scan.machine.boot.time)
        {
            true => Run {
                doubt: Some(read.as_ref().err().map_or(Doubt::LogIsSilent, |error| {
                    Doubt::LogUnreadable(error.to_string())
                })),
                // Had it been lost later, its lock would still be there.
                ..Run::ended_between(How::Unknown, last_alive, last_sweep.unwrap_or(last_alive))
            },
            false => Run::ended_at(How::Released, last_alive),
        };
        runs.insert(stored.id.clone(), Run { started, ..run });
    }
    runs.into_iter().collect()
}

/// A daemon that is told to stop writes down the threads that it had loaded.
fn add_loaded_threads(scan: &Scan, runs: &mut HashMap<SessionId, Run>) {
    let path = scan
        .account
        .folder
        .join("app-server-daemon/loaded-threads.json");
    let threads: Vec<String> = files::read_json(&path, 16 << 20).unwrap_or_default();
    let Some(stopped) = files::modified(&path) else {
        return;
    };
    for thread in threads.iter().filter_map(|thread| SessionId::uuid(thread)) {
        let marker = runs.get(&thread);
        let started = marker
            .and_then(|run| run.started)
            .or(locks::attached(scan.account, &thread));
        if !marker.is_some_and(Run::is_open) && started <= Some(stopped) {
            runs.insert(
                thread,
                Run {
                    started,
                    ..Run::ended_at(How::HungUp, stopped)
                },
            );
        }
    }
}

fn add_logged(scan: &Scan, log: &Log, runs: &mut HashMap<SessionId, Run>) -> Result<()> {
    let threads = choose(scan, log, runs)?;
    let locks_changed = locks::changed(scan.account);
    let mut processes: HashMap<&str, ProcessRows> = HashMap::new();
    for (stored, rows) in &threads {
        if !processes.contains_key(rows.process.as_str()) {
            processes.insert(&rows.process, log.process_rows(&rows.process)?);
        }
        let process = &processes[rows.process.as_str()];
        let client = log.client(&stored.id, &rows.process)?;
        let pid = rows
            .process
            .split(':')
            .nth(1)
            .and_then(|pid| pid.parse().ok());
        let marker = runs.get(&stored.id);
        // There is one daemon at a time, so this one was dead when the next was at work.
        let successors = threads
            .iter()
            .map(|(_, other)| other)
            .filter(|other| other.process != rows.process && other.time > rows.time);
        let logged = Logged {
            is_daemon: client.as_ref().is_some_and(|client| client.remote)
                || (marker.is_none()
                    && !rows.shut_down
                    && !process.is_tui
                    && !rollout::began_embedded(&stored.path)),
            is_alive: pid.is_some_and(|pid| scan.machine.writer(pid, rows.time).is_some()),
            attached: marker
                .and_then(|run| run.started)
                .or(locks::attached(scan.account, &stored.id)),
            may_be_swept: scan
                .marked
                .state
                .may_have_lost(rows.time, scan.machine.boot.time)
                || !scan.marked.state.exist(),
            successors: if rows.shut_down {
                Vec::new()
            } else {
                successors.collect()
            },
            locks_changed,
            rows,
            client,
            process,
        };
        runs.extend(
            logged
                .run(marker, scan.machine)
                .map(|run| (stored.id.clone(), run)),
        );
    }
    Ok(())
}

/// The threads that are asked about or were logged lately; those that may have been open for weeks
/// under a daemon that died; and those that went together, which no mtime shows.
fn choose<'a>(
    scan: &Scan<'a>,
    log: &Log,
    runs: &HashMap<SessionId, Run>,
) -> Result<Vec<(&'a Stored, LastRows)>> {
    let mut logged = log.threads()?;
    logged.sort_by_key(|(_, time)| *time);
    let together = bursts(&logged, |(_, time)| *time).flat_map(|burst| {
        burst
            .iter()
            .map(|(id, time)| (id, (*time, burst.len() > 1)))
    });
    let mut logged: foldhash::HashMap<_, _> = together.collect();
    let wanted: foldhash::HashSet<_> = scan.wanted.iter().map(|stored| &stored.id).collect();
    let mut threads = Vec::new();
    let count = logged.len();
    let with_its_rows = |stored: &'a Stored| Some((stored, logged.remove(&stored.id)?));
    for (stored, (time, went_together)) in scan.all.iter().filter_map(with_its_rows).take(count) {
        let is_asked = Some(time) >= scan.since
            || wanted.contains(&stored.id)
            || runs.contains_key(&stored.id);
        let may_be_swept = scan
            .marked
            .state
            .may_have_lost(time, scan.machine.boot.time);
        if is_asked || (Some(time + LONGEST_IDLE) >= scan.since && (may_be_swept || went_together))
        {
            let rows = log.last_rows(&stored.id, time)?;
            threads
                .extend((is_asked || went_together || !rows.shut_down).then_some((stored, rows)));
        }
    }
    Ok(threads)
}
