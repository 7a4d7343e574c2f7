//! The commands for single sessions: list, restore, forget and prune.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use console::{Term, style};
use serde::Serialize;

use super::names;
use super::recover::Recovery;
use crate::discover::{self, Scope};
use crate::evidence::{Ending, How, Memory, Standing};
use crate::ledger::{Record, Store};
use crate::open;
use crate::session::{Session, Transcript, Verdict};
use crate::system::now;
use crate::ui;

pub fn list(recovery: &Recovery, all: bool) -> Result<bool> {
    let scope = Scope {
        also: all.then_some(&|_| true),
        ..Scope::default()
    };
    let found = match recovery.flags.json {
        true => recovery.discover(scope).found,
        false => recovery.discover_without_shell(scope).found,
    };
    let wanted = found
        .into_iter()
        .filter(|found| found.is_wanted)
        .map(|found| found.session);
    let mut sessions: Vec<_> = wanted
        .filter(|session| all || session.verdict != Verdict::Closed)
        .collect();
    sessions.sort_by_key(|session| session.verdict);
    sessions.truncate(recovery.settings.filter.limit.unwrap_or(usize::MAX));
    recovery.prepare(&mut sessions);
    if recovery.flags.json {
        return print_json(&sessions);
    }
    if sessions.is_empty() {
        recovery.ui.say(if all {
            "No session was found."
        } else {
            "No session is running or lost; pfr list --all shows the closed ones."
        });
    }
    let layout = recovery.layout(&Term::stdout());
    for group in sessions.chunk_by(|a, b| a.verdict == b.verdict) {
        let heading = style(format!("{} ({})", group[0].verdict.name(), group.len()))
            .bold()
            .underlined();
        ui::print(&format!(
            "{heading}\n{}\n",
            layout.entries(&Vec::from_iter(group), |session| session.id.as_str())
        ));
    }
    Ok(true)
}

/// Naming a session is consent to open it.
pub fn restore(recovery: &Recovery, names: &[String], directory: Option<&Path>) -> Result<bool> {
    let directory = directory.map(existing_directory).transpose()?;
    let mut sessions = names::resolve(recovery, names)?;
    for session in &mut sessions {
        recovery.launchers.ask_about(session.provider);
        if let Some(directory) = &directory {
            session.moved = session.details.cwd != *directory;
            session.details.cwd.clone_from(directory);
        }
    }
    recovery.prepare(&mut sessions);
    if recovery.flags.json {
        return print_json(&sessions);
    }
    recovery.list(&sessions);
    if !recovery.flags.dry_run {
        return recovery.open(sessions);
    }
    if recovery.only_prints() {
        open::print(recovery.settings, &recovery.ui, &sessions);
    }
    Ok(true)
}

pub fn forget(recovery: &Recovery, names: &[String]) -> Result<bool> {
    let sessions = names::resolve(recovery, names)?;
    for session in &sessions {
        ensure!(
            !session.is_running,
            "{} is running, so it is not on offer; nothing was forgotten",
            session.id
        );
    }
    let verb = if recovery.flags.dry_run {
        "would forget"
    } else {
        "forgot"
    };
    if !recovery.flags.dry_run {
        Store::new(&recovery.settings.state_dir).update(|ledger| {
            for session in &sessions {
                // The clock may be behind the session's own times.
                let known = ledger.of(session).map_or(0.0, Record::time);
                let by = now()
                    .max(session.mtime)
                    .max(session.last_active())
                    .max(known);
                let ending = Ending::between(How::Forgotten, now(), by);
                ledger.remember(
                    session.provider,
                    &session.id,
                    Memory::Ended {
                        ending,
                        standing: Standing::Undecided,
                    },
                );
            }
        })?;
    }
    for session in &sessions {
        recovery.ui.say(&format!(
            "{verb} {} {}  {}",
            session.provider,
            session.id,
            session.name()
        ));
    }
    Ok(true)
}

pub fn prune(recovery: &Recovery) -> Result<bool> {
    let (settings, store) = (recovery.settings, Store::new(&recovery.settings.state_dir));
    let (ledger, _) = store.load();
    let is_recorded = |transcript: &Transcript| {
        ledger
            .sessions
            .iter()
            .any(|record| record.id == transcript.id)
    };
    let with_ledger = recovery.discover_without_shell(Scope {
        also: Some(&is_recorded),
        ..Scope::default()
    });
    ensure!(
        !with_ledger.is_partial && settings.roots.is_empty(),
        "nothing was dropped, since not every account was checked"
    );
    let without = discover::look(
        settings,
        Scope {
            without_ledger: true,
            ..Scope::default()
        },
    );

    let is_spent = |record: &Record| {
        let verdict = |discovery: &discover::Discovery| {
            discovery
                .get(&record.provider, &record.id)
                .map(|found| found.session.verdict)
        };
        let is_starting =
            record.process.is_some_and(|process| process.is_alive()) && record.is_pending();
        match (verdict(&with_ledger), verdict(&without)) {
            (None, _) => !is_starting,
            // A record stays for as long as it is all that keeps a session from being offered.
            (Some(Verdict::Closed), Some(Verdict::Lost)) => false,
            (Some(Verdict::Closed), Some(Verdict::Maybe)) => !record.memory.overrules_markers(),
            (verdict, _) => verdict == Some(Verdict::Closed),
        }
    };
    let spent: Vec<_> = with_ledger
        .ledger
        .sessions
        .iter()
        .filter(|record| is_spent(record))
        .collect();
    if !recovery.flags.dry_run {
        store.update(|ledger| {
            ledger.sessions.retain(|record| {
                record.is_pending() && !spent.contains(&record)
                    || !spent.iter().any(|other| other.id == record.id)
            });
            ledger
                .accounts
                .retain(|account| Path::new(&account.folder).exists());
        })?;
    }
    let verb = if recovery.flags.dry_run {
        "would drop"
    } else {
        "dropped"
    };
    recovery
        .ui
        .say(&format!("{verb} {} record(s)", spent.len()));
    Ok(true)
}

fn existing_directory(path: &Path) -> Result<String> {
    let real = path.canonicalize().ok().filter(|path| path.is_dir());
    let real = real.with_context(|| format!("--in {} is not a directory", path.display()))?;
    real.into_os_string()
        .into_string()
        .ok()
        .context("the path given to --in is not UTF-8")
}

fn print_json(sessions: &[Session]) -> Result<bool> {
    #[derive(Serialize)]
    struct Listing<'a> {
        sessions: &'a [Session],
    }
    ui::print_json(&Listing { sessions }).map(|()| true)
}
