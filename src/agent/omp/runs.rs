//! How oh-my-pi's sessions ended, by two signs that each need the other.
//!
//! An orderly exit appends a record, but `/new` and a resume append nothing.
//! `terminal-sessions/<tty>` names the session that a terminal opened last, however that ended,
//! until the tty is used again.

use std::path::{Path, PathBuf};

use crate::agent::jsonl::{self, Lines, Next};
use crate::agent::pi::sessions;
use crate::agent::processes::{self, Running};
use crate::agent::{Agent, Marked, Markers, Scan, listing};
use crate::model::{Account, How, Run, SessionId, Stored};
use crate::system::machine::Machine;
use crate::system::process::Status;
use crate::system::{files, process};

pub const TERMINALS: &str = "terminal-sessions";

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Entry { r#type, custom_type, timestamp, data }

    struct Exit { kind }
}

/// A terminal's file alone does not tell how its session ended; `latest` does.
pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, paths) = listing::markers(&account.folder.join(TERMINALS), machine.boot.time);
    if marked.state.exist() {
        // A file is overwritten in place, which leaves the folder's time as it was.
        marked.state = Markers::Swept;
    }
    let running = processes::running(&super::SPEC, machine);
    let terminals = terminals(&running);
    let run = |path: &PathBuf| {
        let text = files::read_text(path, 64 << 10).ok()?;
        let id = sessions::id_of(Path::new(text.lines().nth(1)?))?;
        let written = files::modified(path)?;
        let wrote_it = |(name, status): &&(String, Status)| {
            path.ends_with(name) && status.started_before(written)
        };
        let run = match terminals.iter().find(wrote_it) {
            Some((_, status)) => processes::open_run(status.id, Some(written), machine),
            None => Run::ended_between(How::Unknown, written, machine.gone_by(written)),
        };
        Some((id, run))
    };
    for (id, run) in paths.iter().filter_map(run) {
        marked.add(id, run);
    }
    let left = Vec::from_iter(running.iter().filter_map(|found| left_by(found, &marked)));
    marked.runs.extend(left);
    marked
}

/// The session that a process was started with, if it has moved on to another with `/new`. The
/// file of an earlier terminal may still name it, which would pass for a kill.
fn left_by(found: &Running, marked: &Marked) -> Option<(SessionId, Run)> {
    let (status, id) = (found.status?, super::OhMyPi.named_in(&found.given)?);
    let current = marked
        .runs
        .values()
        .find(|run| run.process == Some(status.id))?;
    let run = Run {
        started: status.started,
        ..Run::ended_at(How::Quit, current.started?)
    };
    (!marked.runs.get(&id).is_some_and(Run::is_open)).then_some((id, run))
}

/// Each running process with the name of its terminal's file: `pts-3` for `/dev/pts/3`.
fn terminals(running: &[Running]) -> Vec<(String, Status)> {
    let open = process::open_files(running.iter().map(|found| found.process));
    let mut terminals = Vec::new();
    for status in running.iter().filter_map(|found| found.status) {
        let files = open.get(&status.id.pid).into_iter().flatten();
        let devices = files.filter_map(|file| file.to_str()?.strip_prefix("/dev/"));
        terminals.extend(devices.map(|device| (device.replace('/', "-"), status)));
    }
    terminals.sort_by_key(|(_, status)| status.started);
    terminals
}

pub fn latest(stored: &Stored, scan: &Scan) -> Option<Run> {
    let (shown, exit) = (scan.marked.runs.get(&stored.id), exit(&stored.path));
    let Some(shown) = shown else {
        return exit;
    };
    if shown.is_open() || shown.how() == Some(How::Quit) {
        return Some(shown.clone());
    }
    if let Some(exit) = exit.filter(|exit| exit.last_alive >= shown.last_alive) {
        return Some(exit);
    }
    let alive = shown.last_alive.max(stored.written);
    // Written to in a later boot than the terminal's file, it was resumed and left with `/new`.
    let how = match stored.written > shown.until() {
        true => How::Unknown,
        false => How::Died,
    };
    Some(Run::ended_between(how, alive, scan.machine.gone_by(alive)))
}

/// The exit record that no message follows.
fn exit(transcript: &Path) -> Option<Run> {
    let mut exit = None;
    let visit = |line: &[u8], offset| {
        let line = jsonl::text_of(line);
        let entry: Entry = jsonl::parse(&line).unwrap_or_default();
        if entry.custom_type.word() == "session_exit" {
            exit = entry.timestamp.time().map(|time| Run {
                exit_offset: Some(offset),
                ..Run::ended_at(how(&entry.data.object().unwrap_or_default()), time)
            });
        }
        Next::unless(exit.is_some() || entry.r#type.word() == "message")
    };
    Lines::open(transcript).ok()?.backwards(visit).ok()?;
    exit
}

fn how(exit: &Exit) -> How {
    match exit.kind.word() {
        "normal" => How::Quit,
        "signal" => How::HungUp,
        "fatal" => How::Died,
        _ => How::Exited,
    }
}
