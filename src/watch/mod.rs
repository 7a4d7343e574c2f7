//! `pfr watch`: keeps the ledger current, announces losses, and if asked revives crashed sessions.

mod consent;
mod journal;
mod layout;
pub mod notify;
mod pulse;
mod revive;

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};

use self::journal::Journal;
use self::layout::Recorder;
use self::notify::Announced;
use self::pulse::Pulse;
use self::revive::Reviver;
use crate::agent;
use crate::cli::Settings;
use crate::cluster::{self, Outcome};
use crate::discover::{self, Discovery, Observer};
use crate::model::{Check, Key, Moment, ProcessId, Session};
use crate::open::layout::record;
use crate::system::process::{self, Status};
use crate::system::{files, interrupt};

const TICK: Duration = Duration::from_secs(2);
/// A notification can fail at login, before the desktop is up.
const RETRY: Duration = Duration::from_secs(60);
const FULL_LOOK: Duration = Duration::from_secs(900);
/// A loss takes its sessions within this, so the verdict waits as long.
const SETTLE: Duration = Duration::from_secs(1);

pub fn run(settings: &Settings, revive: bool) -> Result<()> {
    let _lock = lock(settings)?;
    let mut journal = Journal::new(&settings.state_dir);
    let mut reviver = revive.then(Reviver::default);
    journal.note(if revive {
        "watching, and reviving crashed sessions"
    } else {
        "watching"
    });
    consent::forget(settings);
    if revive {
        consent::ask(settings);
    }
    let program = identity(&settings.program);
    let (mut alive_at, mut planned) = (None, Vec::new());
    while !interrupt::is_requested() {
        // At once, before a sweep; and again when it is clear what went together.
        if alive_at.is_some() {
            alive_at = Some(look(settings, alive_at, &mut journal).machine.now);
            std::thread::sleep(SETTLE);
        }
        let discovery = look(settings, alive_at, &mut journal);
        let outcome = cluster::judge(&discovery.evidence());
        alive_at = Some(discovery.machine.now);

        let mut recorder = Recorder::new(record::on_screen(&discovery, &outcome));
        recorder.record_if_due(settings, &mut journal);

        let is_paused = pause_file(settings).exists();
        if let Some(reviver) = reviver.as_mut().filter(|_| !discovery.is_blind) {
            reviver.observe(&discovery, is_paused, &journal);
            if reviver.act(&discovery, &outcome, &journal) {
                continue;
            }
        }
        let patience = if reviver.as_ref().is_some_and(Reviver::is_waiting)
            || may_yet_show_a_quit(&discovery, &outcome)
        {
            TICK
        } else if is_paused
            || discovery.is_blind
            || !announce(&discovery, &outcome, &mut planned, &mut journal)
        {
            RETRY
        } else {
            FULL_LOOK
        };
        let (mut pulse, start) = (Pulse::of(discovery), Instant::now());
        while start.elapsed() < patience {
            let now = Moment::now();
            if pulse.has_changed(settings) {
                break;
            }
            alive_at = Some(now);
            recorder.record_if_due(settings, &mut journal);
            if identity(&settings.program).is_some_and(|now| Some(now) != program) {
                journal.note_once("pfr has been replaced; restarting");
                let error = std::process::Command::new(&settings.program)
                    .args(std::env::args_os().skip(1))
                    .exec();
                journal.note_once(&format!("could not restart: {error}"));
            }
            std::thread::sleep(TICK);
        }
    }
    Ok(())
}

/// An upgrade renames a new file into place.
fn identity(program: &Path) -> Option<(u64, i64)> {
    fs::metadata(program)
        .ok()
        .map(|metadata| (metadata.ino(), metadata.mtime()))
}

fn look<'a>(
    settings: &'a Settings,
    alive_at: Option<Moment>,
    journal: &mut Journal,
) -> Discovery<'a> {
    let discovery =
        discover::begin(settings, settings.machine(), &[]).finish(Observer::Watcher(alive_at));
    discovery
        .warnings
        .iter()
        .for_each(|warning| journal.note_once(warning));
    discovery
}

/// A daemon holds a session that was quit just as one whose terminal died, until its log catches up.
fn may_yet_show_a_quit(discovery: &Discovery, outcome: &Outcome) -> bool {
    let is_unsure = |session: &Session| {
        let (agent, run) = (
            agent::of(session),
            discovery
                .history(&session.key())
                .map(|history| history.latest()),
        );
        run.is_some_and(|run| (discovery.machine.now - run.until()).abs() < agent.report_delay())
            && agent.is_held(&session.account, session.id())
    };
    let lost = discovery.lost(outcome);
    !lost.is_empty() && lost.iter().all(is_unsure)
}

/// Returns whether the user now knows all there is to know.
fn announce(
    discovery: &Discovery,
    outcome: &Outcome,
    planned: &mut Vec<Key>,
    journal: &mut Journal,
) -> bool {
    match notify::announce(discovery, outcome, planned) {
        Ok(Announced::NothingNew) => {}
        Ok(Announced::Sessions(count)) => {
            journal.note(&format!("notified: {count} session(s) lost"))
        }
        Ok(Announced::Undelivered(error)) | Err(error) => {
            journal.note_once(&format!("could not notify: {error:#}"));
            return false;
        }
    }
    true
}

pub fn set_paused(settings: &Settings, paused: bool) -> Result<&'static str> {
    let path = pause_file(settings);
    if paused {
        files::save(&path, b"")?;
    } else if path.exists() {
        fs::remove_file(&path).with_context(|| format!("could not remove {}", path.display()))?;
    }
    let message = if paused {
        "paused: nothing is revived or announced until pfr watch --unpause"
    } else {
        "unpaused"
    };
    Journal::new(&settings.state_dir).record(message);
    Ok(message)
}

pub fn is_running(settings: &Settings) -> bool {
    files::open(&lock_file(settings)).is_ok_and(|(file, _)| file.try_lock_shared().is_err())
}

/// For one that was started by hand, which no service manager knows of.
pub fn stop(settings: &Settings) -> bool {
    let process = files::read_json::<ProcessId>(&lock_file(settings), 1 << 10).ok();
    let process = process.filter(|&it| is_running(settings) && process::is_alive(it));
    let pid = process.and_then(|it| Pid::from_raw(it.pid.cast_signed()));
    pid.is_some_and(|pid| rustix::process::kill_process(pid, Signal::TERM).is_ok())
}

pub fn checks(settings: &Settings, is_set_up: bool) -> Vec<Check> {
    if !is_running(settings) {
        return vec![match is_set_up {
            true => Check::warn("watcher", "set up, but not running", "pfr setup"),
            false => Check::unused("watcher", "not running (optional)"),
        }];
    }
    let watcher = match pause_file(settings).exists() {
        false => Check::ok("watcher", "running"),
        true => Check::warn("watcher", "running, but paused", "pfr watch --unpause"),
    };
    [watcher]
        .into_iter()
        .chain(consent::check(settings))
        .collect()
}

fn lock(settings: &Settings) -> Result<File> {
    let file = files::append_to(&lock_file(settings))?;
    // The doctor's probe holds the lock for an instant.
    if !files::lock_within(&file, Duration::from_millis(300)) {
        bail!("pfr watch is already running; pfr watch --pause stands it down");
    }
    let own = Status::of(std::process::id()).map(|status| status.id);
    file.set_len(0)
        .and_then(|()| Ok(serde_json::to_writer(&file, &own)?))
        .ok();
    Ok(file)
}

fn lock_file(settings: &Settings) -> PathBuf {
    settings.state_dir.join("watch.lock")
}

fn pause_file(settings: &Settings) -> PathBuf {
    settings.state_dir.join("watch.paused")
}
