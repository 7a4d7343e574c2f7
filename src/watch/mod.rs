//! `pfr watch`: keeps the ledger current, announces losses, and if asked revives crashed sessions.

mod consent;
mod journal;
mod pulse;
mod revive;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use self::journal::Journal;
use self::pulse::Pulse;
use self::revive::Reviver;
use crate::agent;
use crate::check::Check;
use crate::discover::{self, Discovery, Found, Scope};
use crate::evidence::Witness;
use crate::notify::{self, Announced};
use crate::session::Verdict;
use crate::settings::Settings;
use crate::system::{Time, files, interrupt};

const TICK: Duration = Duration::from_secs(2);
/// A notification can fail at login, before the desktop is up.
const RETRY: Duration = Duration::from_secs(60);
const FULL_LOOK: Duration = Duration::from_secs(900);
/// A loss takes its sessions within this, so the verdict waits as long.
const SETTLE: Duration = Duration::from_secs(1);
/// Codex writes its log in batches, about ten seconds apart.
const LOG_LAG: Time = 15.0;

pub fn run(settings: &Settings, revive: bool) -> Result<()> {
    let _lock = claim(settings)?;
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
    let mut is_first = true;
    while !interrupt::is_requested() {
        let is_paused = || pause_file(settings).exists();
        let mut look = |just_watched| {
            let discovery = look(settings, just_watched, &mut journal);
            if let Some(reviver) = &mut reviver {
                reviver.observe(&discovery, is_paused(), &mut journal);
            }
            discovery
        };
        // At once, before a sweep; and again when it is clear what went together.
        if !is_first {
            look(true);
            std::thread::sleep(SETTLE);
        }
        let discovery = look(!is_first);
        is_first = false;

        if reviver
            .as_mut()
            .is_some_and(|reviver| reviver.act(settings, &discovery, &mut journal))
        {
            continue;
        }
        let is_waiting =
            reviver.as_ref().is_some_and(Reviver::is_waiting) || may_yet_show_a_quit(&discovery);
        let patience = if is_waiting {
            TICK
        } else if is_paused() || !announce(settings, &discovery, &mut journal) {
            RETRY
        } else {
            FULL_LOOK
        };
        let (mut pulse, start) = (Pulse::of(discovery, &settings.home), Instant::now());
        while start.elapsed() < patience && !pulse.has_changed(settings) {
            std::thread::sleep(TICK);
        }
    }
    Ok(())
}

fn look(settings: &Settings, just_watched: bool, journal: &mut Journal) -> Discovery {
    let discovery = discover::look(
        settings,
        Scope {
            just_watched,
            ..Scope::default()
        },
    );
    let unsaved = discover::remember(settings, &discovery, Some(Witness::Watcher))
        .err()
        .map(|error| format!("the evidence is not saved: {error:#}"));
    discovery
        .warnings
        .iter()
        .chain(&unsaved)
        .for_each(|warning| journal.note_once(warning));
    discovery
}

/// A daemon holds a session that was quit just as one whose terminal died, until its log catches up.
fn may_yet_show_a_quit(discovery: &Discovery) -> bool {
    let is_unsure = |lost: &Found| {
        let is_recent = lost
            .ruling
            .ending()
            .is_some_and(|ending| (discovery.machine.now - ending.by).abs() < LOG_LAG);
        is_recent && agent::of(&lost.session).is_held(&lost.session)
    };
    let mut lost = discovery.with(Verdict::Lost).peekable();
    lost.peek().is_some() && lost.all(is_unsure)
}

/// Returns whether the user now knows all there is to know.
fn announce(settings: &Settings, discovery: &Discovery, journal: &mut Journal) -> bool {
    if discovery.machine.is_blind() {
        return false;
    }
    match notify::announce(settings, discovery) {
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

pub fn checks(settings: &Settings) -> Vec<Check> {
    if !is_running(settings) {
        let fix = "pfr setup, or pfr watch";
        return vec![Check::warn("watcher", "not running (optional)", fix)];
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

fn claim(settings: &Settings) -> Result<File> {
    let file = files::append_to(&lock_file(settings))?;
    // The doctor's probe holds the lock for an instant.
    if !files::lock_within(&file, Duration::from_millis(300)) {
        bail!("pfr watch is already running; pfr watch --pause stands it down");
    }
    Ok(file)
}

fn lock_file(settings: &Settings) -> PathBuf {
    settings.state_dir.join("watch.lock")
}

fn pause_file(settings: &Settings) -> PathBuf {
    settings.state_dir.join("watch.paused")
}
