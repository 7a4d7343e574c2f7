//! Claude Code's registry of live processes, `sessions/<pid>.json`. A killed process leaves its file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use chrono::NaiveDateTime;

use super::transcript::origin;
use crate::agent::jsonl;
use crate::agent::{Marked, Markers, Readiness, listing, processes};
use crate::model::time::SAME_MOMENT;
use crate::model::{
    Account, Elsewhere, How, Moment, Place, ProcessId, Run, Session, SessionId, Span,
};
use crate::system::machine::Machine;
use crate::system::process::Status;
use crate::system::{MACOS, files};

pub const FOLDER: &str = "sessions";
const SIZE_LIMIT: u64 = 1 << 20;
/// Linux gives this name to the pid namespace that a machine boots with.
const HOST_NAMESPACE: &str = "pid:[4026531836]";

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Wire {
        pid, session_id, cwd, started_at, updated_at, proc_start, pid_domain, kind, entrypoint,
        name, name_source, tmux, status, waiting_for, prompted_at,
    }
}

struct Entry {
    id: SessionId,
    run: Run,
    readiness: Readiness,
}

pub fn markers(account: &Account, machine: &Machine) -> Marked {
    let (mut marked, paths) = listing::markers(&account.folder.join(FOLDER), machine.boot.time);
    for path in paths.iter().filter(is_entry) {
        if let Some(Entry { id, run, .. }) = read(path, machine) {
            let rank = |run: &Run| (run.is_open(), run.last_alive);
            if marked
                .runs
                .get(&id)
                .is_none_or(|known| rank(known) < rank(&run))
            {
                marked.runs.insert(id, run);
            }
            continue;
        }
        // A file that is gone by now, or is being written, belongs to a process that is fine.
        let pid = path
            .file_stem()
            .and_then(|stem| stem.to_str()?.parse().ok());
        let writer = pid
            .zip(files::modified(path))
            .and_then(|(pid, time)| machine.writer(pid, time));
        if path.symlink_metadata().is_ok() && writer.is_none() {
            marked.state = Markers::Swept;
            marked.warnings.push(format!(
                "{} is damaged; going by the transcripts",
                path.display()
            ));
        }
    }
    marked
}

pub fn readiness(session: &Session, launched: Moment, machine: &Machine) -> Readiness {
    let (marked, paths) = listing::markers(&session.account.folder.join(FOLDER), launched);
    if !marked.state.exist() {
        return Readiness::Untold;
    }
    let is_fresh = |path: &&PathBuf| files::modified(path) > Some(launched - SAME_MOMENT);
    let entries = paths
        .iter()
        .filter(is_entry)
        .filter(is_fresh)
        .filter_map(|path| read(path, machine));
    entries
        .filter(|entry| entry.id == *session.id() && entry.run.is_open())
        .max_by_key(|entry| entry.run.started)
        .map_or(Readiness::NotYet, |entry| entry.readiness)
}

/// The `.key` files beside the entries hold secrets.
fn is_entry(path: &&PathBuf) -> bool {
    path.extension().is_some_and(|end| end == "json")
}

fn read(path: &Path, machine: &Machine) -> Option<Entry> {
    let text = files::read_text(path, SIZE_LIMIT).ok()?;
    let wire: Wire = jsonl::parse(text.trim())?;
    let id = SessionId::uuid(wire.session_id.word())?;
    let started = wire.started_at.epoch_milliseconds();
    let updated =
        (wire.updated_at.epoch_milliseconds().or(started)).or_else(|| files::modified(path))?;
    let run = match owner(&wire, started.unwrap_or(updated), machine) {
        Some(status) => Run {
            process: Some(status.id),
            ..Run::open(started, machine.now)
        },
        None => Run {
            started,
            was_asking: wire.waiting_for.word() == "permission prompt",
            process: wire.process(),
            elsewhere: elsewhere(wire.pid_domain.word(), updated, machine),
            ..Run::ended_between(How::Died, updated, machine.gone_by(updated))
        },
    };
    let tells_origin = wire.entrypoint.is_present() || wire.kind.word() == "bg";
    let run = Run {
        directory: Some(wire.cwd.text()).filter(|cwd| cwd.starts_with('/')),
        origin: tells_origin.then(|| origin(wire.entrypoint.word(), wire.kind.word())),
        title: (wire.name_source.word() == "user").then(|| jsonl::excerpt(&wire.name.text())),
        was_prompted: wire.prompted_at.number().is_some(),
        place: Some(Place::in_tmux(&wire.tmux.text())),
        ..run
    };
    let readiness = match (wire.status.word(), wire.waiting_for.word()) {
        ("", _) => Readiness::NotYet,
        ("waiting", "dialog open") => Readiness::AtResumeQuestion,
        ("waiting", what) => Readiness::Asking(jsonl::excerpt(what)),
        _ => Readiness::Ready,
    };
    Some(Entry { id, run, readiness })
}

impl Wire<'_> {
    /// `procStart` is clock ticks on Linux, and on macOS what `ps -o lstart` prints, in UTC.
    fn process(&self) -> Option<ProcessId> {
        let stated = self.proc_start.raw().trim_matches('"');
        let start = match MACOS {
            true => NaiveDateTime::parse_from_str(stated, "%a %b %e %T %Y")
                .ok()?
                .and_utc()
                .timestamp()
                .cast_unsigned(),
            false => stated.parse().ok()?,
        };
        Some(ProcessId {
            pid: self.pid.raw().parse().ok()?,
            start,
        })
    }
}

/// The live process that wrote an entry. Its pid alone proves nothing: pids are reused.
fn owner(wire: &Wire, written: Moment, machine: &Machine) -> Option<Status> {
    let Some(stated) = wire.process() else {
        let is_ours = wire.pid_domain.word() != "darwin" || MACOS;
        return machine.writer(wire.pid.raw().parse().ok().filter(|_| is_ours)?, written);
    };
    // `ps` and the kernel may round a start differently.
    let is_it = |status: &Status| status.id.start.abs_diff(stated.start) <= u64::from(MACOS);
    let agents = || {
        let all = processes::running(&super::SPEC, machine).into_iter();
        all.filter_map(|found| found.status).filter(is_it)
    };
    match machine.status(stated.pid).filter(is_it) {
        Some(status) if written > machine.boot.time => Some(status),
        // Ticks count from the boot, and one boot goes much like another, so a pid and a start can
        // both recur. The entry may also only seem old, since the clock has been set.
        Some(status) => agents().find(|agent| agent.id == status.id),
        // In a container it has another pid than the one it wrote down.
        None if written > machine.boot.time && !MACOS => agents().find(Status::is_in_container),
        None => None,
    }
}

/// A domain is `darwin`, or `linux:<machine id>:pid:[<namespace>]`.
fn elsewhere(domain: &str, written: Moment, machine: &Machine) -> Option<Elsewhere> {
    let (id, namespace) = match domain
        .strip_prefix("linux:")
        .and_then(|rest| rest.split_once(':'))
    {
        Some(parts) if cfg!(target_os = "linux") => parts,
        Some((_, HOST_NAMESPACE)) => return Some(Elsewhere::OtherMachine),
        Some(_) => return Some(Elsewhere::Container),
        None => return (domain == "darwin" && !MACOS).then_some(Elsewhere::OtherMachine),
    };
    static OWN: LazyLock<(String, PathBuf)> = LazyLock::new(|| {
        let id = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
        (
            id,
            std::fs::read_link("/proc/self/ns/pid").unwrap_or_default(),
        )
    });
    let (own_id, own_namespace) = &*OWN;
    // A container gets another namespace at each start, so an older entry can be its own.
    let restarted = || {
        machine
            .status(1)
            .is_some_and(|first| !first.started_before(written + Span::seconds(1)))
    };
    match (id == own_id.trim(), namespace, own_namespace.to_str()?) {
        (true, theirs, ours) if theirs == ours => None,
        (true, HOST_NAMESPACE, _) => Some(Elsewhere::OutsideSandbox),
        (false, HOST_NAMESPACE, _) => Some(Elsewhere::OtherMachine),
        (true, _, ours) if ours != HOST_NAMESPACE && restarted() => None,
        _ => Some(Elsewhere::Container),
    }
}
