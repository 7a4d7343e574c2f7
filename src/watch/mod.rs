//! `pfr watch`: keeps the ledger current, announces losses, and if asked revives crashed sessions.

mod consent;
mod journal;
mod layout;
pub mod notify;
mod pulse;
mod revive;
mod shortcut;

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
use self::shortcut::Shortcut;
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

struct Watcher<'a> {
    settings: &'a Settings,
    journal: Journal,
    reviver: Option<Reviver>,
    /// When every open session was last seen alive.
    alive_at: Option<Moment>,
    /// The sessions for which a plan has been saved, and no notification shown.
    planned: Vec<Key>,
    shortcut: Option<Shortcut>,
    program: Option<(u64, i64)>,
}

pub fn run(settings: &Settings, revive: bool) -> Result<()> {
    let _lock = lock(settings)?;
    let journal = Journal::new(&settings.state_dir);
    journal.note(if revive {
        "watching, and reviving crashed sessions"
    } else {
        "watching"
    });
    consent::forget(settings);
    if revive {
        consent::ask(settings);
    }
    let mut watcher = Watcher {
        settings,
        journal,
        reviver: revive.then(Reviver::default),
        alive_at: None,
        planned: Vec::new(),
        shortcut: None,
        program: identity(&settings.program),
    };
    while !interrupt::is_requested() {
        watcher.take_a_round();
    }
    Ok(())
}

impl<'a> Watcher<'a> {
    fn take_a_round(&mut self) {
        // Where it is cheap, at once, before a sweep; and again when it is clear what went together.
        if self.alive_at.is_some() {
            if self.shortcut.is_none() {
                self.look(None);
            }
            std::thread::sleep(SETTLE);
        }
        let (quick, start) = (self.quick_look(), Instant::now());
        let is_quick = quick.is_some();
        let discovery = quick.unwrap_or_else(|| self.look(None));
        if !is_quick {
            self.shortcut = Shortcut::after(&discovery, start.elapsed());
        }
        let outcome = cluster::judge(&discovery.evidence());
        let mut recorder = Recorder::new(record::on_screen(&discovery, &outcome));
        recorder.record_if_due(self.settings, &mut self.journal);
        let next_round = match &self.shortcut {
            Some(shortcut) if is_quick => shortcut.full_look_due,
            _ => start + self.act(&discovery, &outcome),
        };
        if let Some(shortcut) = &mut self.shortcut {
            shortcut.full_look_due = shortcut.full_look_due.min(next_round);
        }
        self.wait_for_a_change(Pulse::of(discovery), recorder, next_round);
    }

    fn look(&mut self, shortcut: Option<&Shortcut>) -> Discovery<'a> {
        let mut begun = discover::begin(self.settings, self.settings.machine(), &[]);
        shortcut.inspect(|shortcut| shortcut.apply(&mut begun));
        let discovery = begun.finish(Observer::Watcher(self.alive_at));
        for warning in &discovery.warnings {
            self.journal.note_once(warning);
        }
        self.alive_at = Some(discovery.machine.now);
        discovery
    }

    /// A look by the shortcut, unless a full one is due or there are signs of a loss.
    fn quick_look(&mut self) -> Option<Discovery<'a>> {
        let mut shortcut = (self.shortcut.take()).filter(|it| Instant::now() < it.full_look_due)?;
        let discovery =
            Some(self.look(Some(&shortcut))).filter(|it| !shortcut.may_miss_a_loss(it))?;
        shortcut.note_how_things_stand(&discovery);
        self.shortcut = Some(shortcut);
        Some(discovery)
    }

    /// Revives and announces. Returns how soon to look again, if nothing changes.
    fn act(&mut self, discovery: &Discovery, outcome: &Outcome) -> Duration {
        let is_paused = pause_file(self.settings).exists();
        let mut has_revived = false;
        if let Some(reviver) = self.reviver.as_mut().filter(|_| !discovery.is_blind) {
            reviver.observe(discovery, is_paused, &self.journal);
            has_revived = reviver.act(discovery, outcome, &self.journal);
        }
        if has_revived
            || self.reviver.as_ref().is_some_and(Reviver::is_waiting)
            || may_yet_show_a_quit(discovery, outcome)
        {
            self.shortcut = None;
            TICK
        } else if is_paused || discovery.is_blind || !self.announce(discovery, outcome) {
            RETRY
        } else {
            FULL_LOOK
        }
    }

    /// Returns whether the user now knows all there is to know.
    fn announce(&mut self, discovery: &Discovery, outcome: &Outcome) -> bool {
        match notify::announce(discovery, outcome, &mut self.planned) {
            Ok(Announced::NothingNew) => {}
            Ok(Announced::Sessions(count)) => {
                (self.journal).note(&format!("notified: {count} session(s) lost"))
            }
            Ok(Announced::Undelivered(error)) | Err(error) => {
                (self.journal).note_once(&format!("could not notify: {error:#}"));
                return false;
            }
        }
        true
    }

    fn wait_for_a_change(&mut self, mut pulse: Pulse, mut recorder: Recorder, until: Instant) {
        let (settings, journal) = (self.settings, &mut self.journal);
        while Instant::now() < until {
            let now = Moment::now();
            if pulse.has_changed(settings) {
                break;
            }
            self.alive_at = Some(now);
            recorder.record_if_due(settings, journal);
            if identity(&settings.program).is_some_and(|now| Some(now) != self.program) {
                journal.note_once("pfr has been replaced; restarting");
                let error = std::process::Command::new(&settings.program)
                    .args(std::env::args_os().skip(1))
                    .exec();
                journal.note_once(&format!("could not restart: {error}"));
            }
            std::thread::sleep(TICK);
        }
    }
}

/// An upgrade renames a new file into place.
fn identity(program: &Path) -> Option<(u64, i64)> {
    fs::metadata(program)
        .ok()
        .map(|metadata| (metadata.ino(), metadata.mtime()))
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
