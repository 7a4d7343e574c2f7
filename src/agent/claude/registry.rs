//! Claude Code's registry of live processes, `sessions/<pid>.json`. A killed process leaves its file.

use std::path::{Path, PathBuf};

use chrono::NaiveDateTime;
use serde::Deserialize;

use super::transcript::is_headless;
use crate::agent::jsonl::{self, Field};
use crate::agent::{Evidence, Readiness, listing, processes};
use crate::evidence::{Ending, How, Place, Sign, Trace};
use crate::session::{Account, Origin, Session, SessionId};
use crate::system::machine::Machine;
use crate::system::process::Status;
use crate::system::{HOUR, MACOS, Time, files};

pub const FOLDER: &str = "sessions";
/// An open session touches its transcript once an hour, give or take a few minutes.
pub const HEARTBEAT: Time = HOUR + 300.0;
const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Wire<'a> {
    pid: Field<'a>,
    session_id: Field<'a>,
    cwd: Field<'a>,
    started_at: Field<'a>,
    updated_at: Field<'a>,
    proc_start: Field<'a>,
    pid_domain: Field<'a>,
    kind: Field<'a>,
    entrypoint: Field<'a>,
    name: Field<'a>,
    name_source: Field<'a>,
    tmux: Field<'a>,
    status: Field<'a>,
    waiting_for: Field<'a>,
}

struct Entry {
    id: SessionId,
    trace: Trace,
    readiness: Readiness,
}

pub fn evidence(account: &Account, machine: &Machine) -> Evidence {
    let mut evidence = Evidence::default();
    let folder = account.folder.join(FOLDER);
    let paths = match listing::markers(&folder, machine.boot.time) {
        Ok(None) => return evidence,
        Ok(Some((paths, complete_before))) => {
            evidence.complete_before = complete_before;
            paths
        }
        Err(error) => {
            evidence
                .warnings
                .push(format!("could not check {}: {error}", folder.display()));
            evidence.otherwise.doubt = Some("Claude's markers could not be read".into());
            return evidence;
        }
    };
    evidence.otherwise.sign = Sign::Unfinished { swept: false };
    for path in paths.iter().filter(is_entry) {
        let Some(Entry { id, trace, .. }) = read(path, machine) else {
            // A file that is gone by now, or is being written, belongs to a process that is fine.
            let pid = path
                .file_stem()
                .and_then(|stem| stem.to_str()?.parse().ok());
            let is_new = files::modified(path).is_some_and(|time| time > machine.boot.time);
            if path.symlink_metadata().is_ok() && !(is_new && pid.and_then(Status::of).is_some()) {
                evidence.complete_before = 0.0;
                evidence.warnings.push(format!(
                    "{} is damaged; going by the transcripts",
                    path.display()
                ));
            }
            continue;
        };
        let rank = |trace: &Trace| (trace.sign == Sign::Open, trace.on_screen);
        if evidence
            .traces
            .get(&id)
            .is_none_or(|known| rank(known) < rank(&trace))
        {
            evidence.traces.insert(id, trace);
        }
    }
    evidence
}

pub fn readiness(session: &Session, launched: Time, machine: &Machine) -> Readiness {
    let Ok(Some((paths, _))) = listing::markers(&session.account.folder.join(FOLDER), 0.0) else {
        return Readiness::Untold;
    };
    // The margin is for file systems that keep whole seconds.
    let is_fresh =
        |path: &&PathBuf| files::modified(path).is_some_and(|time| time > launched - 2.0);
    let entries = paths
        .iter()
        .filter(is_entry)
        .filter(is_fresh)
        .filter_map(|path| read(path, machine));
    entries
        .filter(|entry| entry.id == session.id && entry.trace.sign == Sign::Open)
        .max_by(|a, b| {
            a.trace
                .opened
                .unwrap_or(0.0)
                .total_cmp(&b.trace.opened.unwrap_or(0.0))
        })
        .map_or(Readiness::NotYet, |entry| entry.readiness)
}

/// The `.key` files beside the entries hold secrets.
fn is_entry(path: &&PathBuf) -> bool {
    path.extension().is_some_and(|end| end == "json")
}

fn read(path: &Path, machine: &Machine) -> Option<Entry> {
    let bytes = files::read(path, SIZE_LIMIT).ok()?;
    let text = String::from_utf8_lossy(files::without_bom(&bytes));
    let wire: Wire = jsonl::parse(text.trim())?;
    let id = SessionId::uuid(wire.session_id.word())?;
    let opened = wire.started_at.milliseconds();
    let updated = wire
        .updated_at
        .milliseconds()
        .or(opened)
        .or_else(|| files::modified(path))?;
    let process = owner(&wire, opened.unwrap_or(updated), machine);
    let sign = if process.is_some() {
        Sign::Open
    } else if is_another_machine(wire.pid_domain.word()) {
        Sign::OutOfSight("was started on another machine that shares this folder".into())
    } else {
        Sign::Ended(Ending::between(
            How::Killed,
            updated,
            machine.gone_by(updated),
        ))
    };
    let headless = is_headless(wire.entrypoint.word(), wire.kind.word());
    let trace = Trace {
        sign,
        opened,
        on_screen: Some(updated),
        heartbeat: Some(HEARTBEAT),
        process: process.map(|status| status.id),
        cwd: Some(wire.cwd.text()).filter(|cwd| cwd.starts_with('/')),
        origin: (headless || wire.entrypoint.is_present()).then_some(if headless {
            Origin::Headless
        } else {
            Origin::Terminal
        }),
        title: (wire.name_source.word() == "user").then(|| jsonl::excerpt(&wire.name.text())),
        place: match wire.tmux.text() {
            pane if pane.is_empty() => Place::OutsideTmux,
            pane => Place::Pane(pane),
        },
        ..Trace::default()
    };
    let readiness = match (wire.status.word(), wire.waiting_for.word()) {
        ("", _) => Readiness::NotYet,
        ("waiting", "dialog open") => Readiness::AtResumeQuestion,
        ("waiting", what) => Readiness::Asking(jsonl::excerpt(what)),
        _ => Readiness::Ready,
    };
    Some(Entry {
        id,
        trace,
        readiness,
    })
}

/// The live process that wrote an entry. Its pid alone proves nothing: pids are reused.
fn owner(wire: &Wire, written: Time, machine: &Machine) -> Option<Status> {
    let pid = wire.pid.raw().parse().ok()?;
    let with_pid = Status::of(pid);
    let start = wire.proc_start.raw().trim_matches('"');
    // On macOS it is what `ps -o lstart` prints, in UTC.
    if let Ok(date) = NaiveDateTime::parse_from_str(start, "%a %b %e %T %Y") {
        let stated = date.and_utc().timestamp() as Time;
        let is_it = |started: Time| MACOS && (started - stated).abs() <= 1.0;
        return with_pid.filter(|status| status.started.is_some_and(is_it));
    }
    let Some(ticks) = start.parse::<u64>().ok().filter(|_| !MACOS) else {
        return machine.writer(pid, written);
    };
    let is_it = |status: &Status| status.id.start == ticks;
    with_pid.filter(is_it).or_else(|| {
        // In a container it has another pid than the one it wrote down.
        let this_boot = written > machine.boot.time;
        let all = this_boot.then(|| processes::running(&super::SPEC, machine))?;
        let in_container = |status: &Status| status.is_in_container() && is_it(status);
        all.iter()
            .filter_map(|found| found.status)
            .find(in_container)
    })
}

/// A domain is `darwin`, or `linux:<machine id>:pid:[<namespace>]`.
fn is_another_machine(domain: &str) -> bool {
    let is_real = |id: &str| id.len() == 32 && id.bytes().any(|byte| byte != id.as_bytes()[0]);
    match Vec::from_iter(domain.split(':'))[..] {
        ["darwin"] => !MACOS,
        ["linux", theirs, ..] if cfg!(target_os = "linux") => {
            let ours = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
            is_real(theirs) && is_real(ours.trim()) && theirs != ours.trim()
        }
        ["linux", ..] => true,
        _ => false,
    }
}
