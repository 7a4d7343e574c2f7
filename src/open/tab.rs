//! The hidden commands that run inside a tab which pfr has opened.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};

use crate::agent;
use crate::attempt::{Attempt, Outcome, Receipt, Stage, Subject, Ticket};
use crate::evidence::{Ending, How, Memory, Sign, Standing, Witness};
use crate::launcher::shell::Job;
use crate::ledger::Store;
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use crate::system::process::{ProcessId, Status};
use crate::system::{child, now};

/// How long an exited agent's tab waits to hear whether to start it again.
const VERDICT_PATIENCE: Duration = Duration::from_secs(30);
/// A shell reports each as 128 plus its number, which differs between systems.
const CRASHES: [i32; 8] = [
    SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGSYS,
];

/// Takes the ticket, enters its directory and becomes the shell. Returns only on failure.
pub fn enter(attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<()> {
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
        std::env::set_current_dir(&ticket.directory)
            .with_context(|| format!("could not enter {}", ticket.directory))?;
        announce_directory(&ticket.directory);
        leave(Stage::Entered)?;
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

pub fn started(attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<()> {
    let (ticket, receipt) = papers(attempt)?;
    attempt.leave_receipt(&Receipt {
        runs: receipt.runs + 1,
        stage: Stage::Started(now()),
        ..receipt
    })?;
    // Asked from here, since the rc files may be what holds the key.
    if receipt.runs == 0 && ticket.subject.is_some_and(|subject| subject.asks_login) {
        child::detach(environment.command(pfr).arg("__login").arg(&attempt.folder))?;
    }
    Ok(())
}

pub fn ask_login(attempt: &Attempt, environment: &Environment) -> Result<()> {
    let subject = papers(attempt)?
        .0
        .subject
        .context("this tab holds no session")?;
    let agent = agent::named(&subject.provider).context("unknown provider")?;
    let program = Path::new(agent.spec().program);
    attempt.report_login(agent::login::is_logged_out(
        agent,
        program,
        &subject.account,
        environment,
    ))
}

/// Returns whether the shell is to start the agent again.
pub fn exited(attempt: &Attempt, status: i32) -> Result<bool> {
    let (ticket, receipt) = papers(attempt)?;
    let stage = Stage::Exited {
        status,
        after: receipt.seconds_running(),
    };
    attempt.leave_receipt(&Receipt { stage, ..receipt })?;
    let Some(subject) = &ticket.subject else {
        return Ok(false);
    };
    let start = Instant::now();
    loop {
        match attempt.outcome() {
            Some(Outcome::Again(run)) if run == receipt.runs => {
                std::thread::sleep(Duration::from_millis(300) * run);
                return Ok(true);
            }
            Some(Outcome::Verified) => {
                return record_ending(&ticket, subject, status).map(|()| false);
            }
            Some(Outcome::Unverified) => return Ok(false),
            _ if !ticket.supervisor.is_some_and(ProcessId::is_alive)
                || start.elapsed() > VERDICT_PATIENCE =>
            {
                return Ok(false);
            }
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// The shell has outlived its agent, so this was no hang-up.
fn record_ending(ticket: &Ticket, subject: &Subject, status: i32) -> Result<()> {
    let agent = agent::named(&subject.provider).context("unknown provider")?;
    let evidence = agent.markers(&subject.account, &Machine::new(ticket.boot.clone(), None));
    if evidence
        .traces
        .get(&subject.id)
        .is_some_and(|trace| trace.sign == Sign::Open && trace.process.is_some())
    {
        return Ok(());
    }
    let how = match status {
        0 => How::Quit,
        _ if CRASHES.contains(&(status - 128)) => How::Killed,
        _ => How::Exited,
    };
    Store::new(&subject.state_dir).update(|ledger| {
        let is_this_run = match ledger
            .get(&subject.provider, &subject.id)
            .map(|record| &record.memory)
        {
            // A hook knows better why its session ended, and whether it had moved on to another.
            Some(Memory::Open { witness, .. }) => {
                *witness != Some(Witness::Hook) || how == How::Killed
            }
            // The watcher saw it go a moment before.
            Some(Memory::Ended { ending, .. }) => {
                ending.how == How::Exited && now() - ending.by < 5.0
            }
            None => false,
        };
        if is_this_run {
            let memory = Memory::Ended {
                ending: Ending::exactly(how, now()),
                standing: Standing::Undecided,
            };
            ledger.remember(&subject.provider, &subject.id, memory);
        }
    })
}

fn papers(attempt: &Attempt) -> Result<(Ticket, Receipt)> {
    attempt
        .taken()
        .zip(attempt.receipt())
        .context("this tab's ticket is gone")
}
