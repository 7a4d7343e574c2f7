//! How Qwen's sessions ended, by three kinds of file.
//!
//! `sessions/<pid>.json` stays only after a kill, but then outlives a resume. `<id>.runtime.json`
//! dates a session's latest start in a terminal, and goes when that moves on to another session.
//! It also stands in for a marker that Qwen could not write.
//! `usage_record.jsonl` dates each orderly exit, be it a quit or a signal.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::agent::jsonl::{self, Lines};
use crate::agent::pid_marker::{self, PidMarker};
use crate::agent::{Baseline, Marked, Readiness, Scan};
use crate::model::time::{DAY, ONE_ACTION};
use crate::model::{Account, Elsewhere, How, Moment, Origin, Run, Session, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;

pub const MARKERS: &str = "sessions";
const SIZE_LIMIT: u64 = 1 << 20;
/// Linux gives this number to the pid namespace that a machine boots with.
const HOST_NAMESPACE: u64 = 4_026_531_836;

jsonl::record! {
    /// It also holds a token, which is never decoded.
    #[serde(rename_all = "camelCase")]
    struct Marker { schema_version, pid, pid_ns, session_id, kind }

    struct Runtime { started_at, pid }

    #[serde(rename_all = "camelCase")]
    struct Usage { session_id, timestamp }
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, paths) = pid_marker::list(&account.folder.join(MARKERS), machine);
    let is_marker = |path: &&PathBuf| path.extension().is_some_and(|end| end == "json");
    for path in paths.iter().filter(is_marker) {
        match read(path, machine, &mut marked.warnings) {
            Some((id, run)) => marked.add(id, run),
            None if path.exists() => {
                let warning = format!("{} is damaged; going by timing", path.display());
                marked.warnings.push(warning);
            }
            None => {}
        }
    }
    marked
}

fn read(path: &Path, machine: &Machine, warnings: &mut Vec<String>) -> Option<(SessionId, Run)> {
    let text = files::read_text(path, SIZE_LIMIT).ok()?;
    let wire: Marker = jsonl::parse(text.trim())?;
    let id = SessionId::uuid(wire.session_id.word())?;
    // Not its `startedAt`: it is rewritten when the process switches sessions.
    let written = files::modified(path)?;
    let is_contained = is_contained(&wire, written, machine);
    let marker = PidMarker {
        path,
        pid: wire.pid.raw().parse().ok().filter(|_| !is_contained),
        written,
        version: wire.schema_version.number(),
    };
    let origin = match wire.kind.word() {
        "" | "tui" => Origin::Terminal,
        _ => Origin::Headless,
    };
    let run = Run {
        origin: Some(origin),
        elsewhere: is_contained.then_some(Elsewhere::Container),
        ..marker.run(machine, warnings)
    };
    Some((id, run))
}

/// Whether it ran in another pid namespace, as under `--sandbox`. If pfr is in a container itself,
/// a marker from before that container began proves nothing: each start has a new namespace.
fn is_contained(marker: &Marker, written: Moment, machine: &Machine) -> bool {
    let Ok(theirs) = marker.pid_ns.raw().parse::<u64>() else {
        return false;
    };
    let ours = fs::metadata("/proc/self/ns/pid").map_or(HOST_NAMESPACE, |it| it.ino());
    let we_began = machine.status(1).and_then(|first| first.started);
    theirs != ours && (ours == HOST_NAMESPACE || we_began.is_some_and(|began| began < written))
}

pub fn all(scan: &Scan) -> Vec<(SessionId, Run)> {
    let exits = exits(scan);
    scan.each(|stored| latest(stored, exits.get(&stored.id).copied(), scan))
}

fn latest(stored: &Stored, exit: Option<Moment>, scan: &Scan) -> Option<Run> {
    let start = Start::of(&stored.path);
    let opened = start.as_ref().map(|start| start.time);
    let is_outdated = |run: &Run| match opened {
        _ if exit > Some(run.last_alive) => true,
        Some(opened) => opened > run.last_alive + ONE_ACTION,
        None => stored.written > run.until(),
    };
    let marker = scan.marked.runs.get(&stored.id);
    if let Some(run) = marker.filter(|run| run.is_open() || !is_outdated(run)) {
        return Some(run.clone());
    }
    let Some(start) = start else {
        let has_markers = scan.marked.state.exist();
        return has_markers.then(|| Run::ended_at(How::Released, stored.written));
    };
    if let Some(exit) = exit.filter(|&exit| exit > start.time) {
        return Some(Run::ended_at(How::Exited, exit));
    }
    let alive = start.time.max(stored.written);
    // `qwen sessions ps` sweeps the markers of this boot, and a power cut can damage one.
    let unknown = Run::ended_between(How::Unknown, alive, scan.machine.gone_by(alive));
    Some(
        start
            .unmarked_run(scan.account, scan.machine)
            .unwrap_or(unknown),
    )
}

pub fn readiness(session: &Session, launch: &Baseline, machine: &Machine) -> Readiness {
    let (account, start) = (&session.account, Start::of(&session.stored.path));
    let mut marked = markers(account, machine);
    if let Some(run) = start.and_then(|start| start.unmarked_run(account, machine)) {
        marked.add(session.id().clone(), run);
    }
    marked.readiness(session.id(), launch)
}

pub fn runtime_file(transcript: &Path) -> PathBuf {
    transcript.with_extension("runtime.json")
}

/// A session's latest start in a terminal.
struct Start {
    time: Moment,
    pid: Option<u32>,
}

impl Start {
    fn of(transcript: &Path) -> Option<Self> {
        let path = runtime_file(transcript);
        let text = files::read_text(&path, SIZE_LIMIT).ok()?;
        let wire: Runtime = jsonl::parse(text.trim()).unwrap_or_default();
        let stated = wire.started_at.number().map(Moment::from);
        Some(Self {
            time: stated.or_else(|| files::modified(&path))?,
            pid: wire.pid.raw().parse().ok(),
        })
    }

    /// Qwen writes no marker over one that an earlier boot has left under the same pid. If that is
    /// what happened, this is the run that its own marker would show.
    fn unmarked_run(&self, account: &Account, machine: &Machine) -> Option<Run> {
        let path = account.folder.join(format!("{MARKERS}/{}.json", self.pid?));
        let (_, stale) = read(&path, machine, &mut Vec::new())?;
        let marker = PidMarker {
            path: &path,
            // In a sandbox, too, the same pid comes again.
            pid: self.pid.filter(|_| stale.elsewhere.is_none()),
            written: self.time,
            version: None,
        };
        let was_in_the_way = stale.how() == Some(How::Died) && stale.last_alive < self.time;
        was_in_the_way.then(|| Run {
            origin: Some(Origin::Terminal),
            elsewhere: stale.elsewhere,
            ..marker.run(machine, &mut Vec::new())
        })
    }
}

/// The last orderly exit of each session, as far back as the wanted ones go.
fn exits(scan: &Scan) -> HashMap<SessionId, Moment> {
    let mut exits = HashMap::new();
    let oldest = scan.wanted.iter().map(|stored| stored.written).min();
    let log = Lines::open(&scan.account.folder.join("usage_record.jsonl"));
    if let (Some(oldest), Ok(log)) = (oldest, log) {
        log.last(|line| {
            let usage: Usage = jsonl::parse(line)?;
            let time = usage.timestamp.epoch_milliseconds()?;
            let id = SessionId::uuid(usage.session_id.word())?;
            exits.entry(id).or_insert(time);
            (time < oldest - DAY).then_some(())
        });
    }
    exits
}
