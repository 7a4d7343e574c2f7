//! The hidden commands that run inside a tab which pfr has opened.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};

use super::attempt::{Attempt, Outcome, Receipt, Stage, Subject, Ticket};
use super::command::shell::Job;
use crate::agent;
use crate::cli::InTab;
use crate::cluster::merge::News;
use crate::ledger::{Event, Store};
use crate::model::{How, Moment, Source};
use crate::system::child;
use crate::system::environment::Environment;
use crate::system::machine::{Machine, Table};
use crate::system::process::{self, Status};

/// How long an exited agent's tab waits to hear whether to start it again.
const VERDICT_PATIENCE: Duration = Duration::from_secs(30);
/// A shell reports each as 128 plus its number, which differs between systems.
const CRASHES: [i32; 8] = [
    SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGSYS,
];

/// What the tab's shell is to do after a step.
pub enum Next {
    GoOn,
    /// Leave the agent ended, and give a prompt.
    Stop,
}

pub fn run(step: &InTab, folder: PathBuf, environment: &Environment, pfr: &Path) -> Result<Next> {
    let attempt = &Attempt { folder };
    match step {
        InTab::Enter => enter(attempt, environment, pfr)?,
        InTab::Started => started(attempt, environment, pfr)?,
        InTab::Login => ask_login(attempt, environment)?,
        InTab::Exited(status) => return exited(attempt, *status),
    }
    Ok(Next::GoOn)
}

/// Takes the ticket, enters its directory and becomes the shell. Returns only on failure.
fn enter(attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<()> {
    let ticket = attempt.take()?;
    let tab = Status::of(std::process::id()).map(|status| status.id);
    let leave = |stage| {
        attempt.leave_receipt(&Receipt {
            tab,
            runs: 0,
            stage,
        })
    };
    let start = || -> Result<()> {
        // First, since a disk that is waking can take seconds to enter.
        leave(Stage::Entered)?;
        std::env::set_current_dir(&ticket.directory)
            .with_context(|| format!("could not enter {}", ticket.directory))?;
        announce_directory(&ticket.directory);
        let inherited = environment.get("PATH").unwrap_or("/usr/bin:/bin");
        let folder = ticket
            .program_folder
            .as_ref()
            .map(|folder| format!(":{}", folder.display()));
        let job = Job {
            pfr: &pfr.to_string_lossy(),
            attempt: &attempt.folder.to_string_lossy(),
            directory: &ticket.directory,
            launcher: &ticket.launcher,
            arguments: &ticket.arguments,
            more_path: &format!("{inherited}{}", folder.unwrap_or_default()),
        };
        let error = ticket
            .shell
            .tab(environment, &job)
            .env("PWD", &ticket.directory)
            .exec();
        Err(anyhow!(error).context(format!("could not start {}", ticket.shell.path)))
    };
    start().inspect_err(|error| drop(leave(Stage::Refused(format!("{error:#}")))))
}

/// OSC 7, by which a terminal opens a new tab or split in the same directory. No agent sends it.
fn announce_directory(directory: &str) {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    let path = utf8_percent_encode(directory, ESCAPED);
    crate::ui::print(&format!("\x1b]7;file://{host}{path}\x07"));
    std::io::stdout().flush().ok();
}

fn started(attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<()> {
    let (ticket, receipt) = ticket_and_receipt(attempt)?;
    attempt.leave_receipt(&Receipt {
        runs: receipt.runs + 1,
        stage: Stage::Started(Moment::now()),
        ..receipt
    })?;
    // Asked from here, since the rc files may be what holds the key.
    if receipt.runs == 0 && ticket.subject.is_some_and(|subject| subject.asks_login) {
        child::detach(environment.command(pfr).arg("__login").arg(&attempt.folder))?;
    }
    Ok(())
}

fn ask_login(attempt: &Attempt, environment: &Environment) -> Result<()> {
    let subject = ticket_and_receipt(attempt)?
        .0
        .subject
        .context("this tab holds no session")?;
    let agent = agent::named(&subject.key.provider).context("unknown provider")?;
    let program = Path::new(agent.spec().program);
    attempt.report_login(agent::login::is_logged_out(
        agent,
        program,
        &subject.account,
        environment,
    ))
}

fn exited(attempt: &Attempt, status: i32) -> Result<Next> {
    let (ticket, receipt) = ticket_and_receipt(attempt)?;
    let stage = Stage::Exited {
        status,
        after: receipt.running_for(),
    };
    attempt.leave_receipt(&Receipt { stage, ..receipt })?;
    let Some(subject) = &ticket.subject else {
        return Ok(Next::Stop);
    };
    let start = Instant::now();
    loop {
        match attempt.outcome() {
            Some(Outcome::Again(run)) if run == receipt.runs => {
                std::thread::sleep(Duration::from_millis(300) * run);
                return Ok(Next::GoOn);
            }
            Some(Outcome::Verified) => {
                return record_ending(&ticket, subject, status).map(|()| Next::Stop);
            }
            Some(Outcome::Unverified) => return Ok(Next::Stop),
            _ if !ticket.supervisor.is_some_and(process::is_alive)
                || start.elapsed() > VERDICT_PATIENCE =>
            {
                return Ok(Next::Stop);
            }
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// The shell has outlived its agent, so this was no hang-up.
fn record_ending(ticket: &Ticket, subject: &Subject, status: i32) -> Result<()> {
    let agent = agent::named(&subject.key.provider).context("unknown provider")?;
    let machine = Machine::new(ticket.boot.clone(), Moment::now(), Table::Real);
    let marked = agent.markers(&subject.account, &machine);
    if marked
        .runs
        .get(&subject.key.id)
        .is_some_and(|run| run.is_open() && run.process.is_some())
    {
        return Ok(());
    }
    let how = match status {
        0 => How::Quit,
        _ if CRASHES.contains(&(status - 128)) => How::Died,
        _ => How::Exited,
    };
    let ended = News::Ended {
        how,
        at: machine.now,
        source: Source::Tab,
    };
    Store::new(&subject.state_dir).apply(&[Event::Session(subject.key.clone(), ended)], machine.now)
}

fn ticket_and_receipt(attempt: &Attempt) -> Result<(Ticket, Receipt)> {
    attempt
        .taken()
        .zip(attempt.receipt())
        .context("this tab's ticket is gone")
}
