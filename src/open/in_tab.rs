//! The hidden commands that run inside a tab which pfr has opened.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustix::io::Errno;
use rustix::termios::tcgetattr;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};

use super::attempt::{Attempt, Outcome, Receipt, Stage, Subject, Ticket, Turn};
use super::command::settle::{self, Names};
use super::shell::{Answers, Job, Shell};
use crate::agent;
use crate::cli::InTab;
use crate::cluster::merge::News;
use crate::ledger::{Event, Store};
use crate::model::{How, Moment, Source};
use crate::system::environment::Environment;
use crate::system::machine::{Machine, Table};
use crate::system::process::{self, Status};
use crate::system::{child, files};
use crate::terminal;

/// How long an exited agent's tab waits to hear whether to start it again.
const VERDICT_PATIENCE: Duration = Duration::from_secs(30);
/// A shell reports each as 128 plus its number, which differs between systems.
const CRASHES: [i32; 8] = [
    SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGSYS,
];

/// Turns off mouse, focus and key reporting and shows the cursor, which a killed agent cannot do.
const PLAIN_MODES: &str = "\x1b[?1000;1002;1003;1004;1006l\x1b[<u\x1b[?25h";

/// Ends any shell. In fish, `exit` would only end the file that is being read.
const CLOSE: &str = "exec /bin/sh -c :";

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
        InTab::Started => return start(attempt, environment, pfr),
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
            place: terminal::place_of(environment, std::process::id()),
            runs: 0,
            notes: Vec::new(),
            is_narrowed: false,
            launch: None,
            stage,
        })
    };
    let start = || -> Result<()> {
        // First, since a disk that is waking can take seconds to enter.
        leave(Stage::Entered)?;
        // The shell would make that file as its umask says.
        attempt.take_what_the_shell_said()?;
        std::env::set_current_dir(&ticket.directory)
            .with_context(|| format!("could not enter {}", ticket.directory))?;
        announce_directory(&ticket.directory);
        let inherited = environment.get("PATH").unwrap_or("/usr/bin:/bin");
        let folder = ticket
            .program_folder
            .as_ref()
            .map(|folder| format!(":{}", folder.display()));
        let spec =
            (ticket.session.as_ref()).and_then(|key| Some(agent::named(&key.provider)?.spec()));
        let job = Job {
            pfr,
            attempt: &attempt.folder,
            directory: &ticket.directory,
            names: &Vec::from_iter(
                spec.iter()
                    .flat_map(|spec| spec.alias.into_iter().chain([spec.program])),
            ),
            launcher: &ticket.launcher,
            more_path: &format!("{inherited}{}", folder.unwrap_or_default()),
        };
        let error = ticket
            .shell
            .tab(environment, &job)?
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

/// Reads what the shell says of the agent's names, and prints the command for it to run.
fn start(attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<Next> {
    let described = attempt.take_what_the_shell_said()?;
    let (ticket, mut receipt) = ticket_and_receipt(attempt)?;
    let answers = Answers::parse(&described).filter(|_| ticket.shell.can_be_asked());
    let given = environment.get("PFR_TAB_LAUNCHER");
    let mut command = given.unwrap_or_default().to_owned();
    if ticket.session.is_some() {
        let Subject {
            wanted, asks_login, ..
        } = &match await_turn(attempt, &ticket, &receipt)? {
            Ok(subject) => subject,
            Err(_) if ticket.closes_if_unused => {
                crate::ui::print(CLOSE);
                return Ok(Next::GoOn);
            }
            Err(why) => bail!("not resumed: {why}"),
        };
        let names = given
            .map(Names::Given)
            .or(answers.as_ref().map(Names::Known));
        let settled = settle::settle(wanted, names.unwrap_or(Names::Unknown), environment);
        let has_moved = !files::is_same(Path::new("."), &wanted.directory);
        let refusal = settled
            .refusal
            .as_ref()
            .map(|refusal| refusal.problem.to_string());
        if let Some(why) =
            refusal.or(has_moved.then(|| "the shell could not enter its directory".into()))
        {
            attempt.leave_receipt(&Receipt {
                stage: Stage::Declined(why.clone()),
                ..receipt
            })?;
            bail!("not resumed: {why}");
        }
        let unset = settled
            .changes
            .unset()
            .map(|name| Shell::unset(answers.as_ref(), name) + "; ");
        command = unset.collect::<String>() + &settled.line(false);
        // Asked from here, since the rc files may be what holds the key.
        if *asks_login && receipt.runs == 0 {
            match settled.is_plain {
                true => drop(child::detach(
                    settled
                        .changes
                        .applied_to(environment)
                        .command(pfr)
                        .arg("__login")
                        .arg(&attempt.folder),
                )?),
                false => attempt.report_login(false)?,
            }
        }
        (receipt.notes, receipt.is_narrowed) = (settled.notes, settled.is_narrowed);
        receipt.launch = Some(settled.launch);
    }
    attempt.leave_receipt(&Receipt {
        runs: receipt.runs + 1,
        stage: Stage::Started(Moment::now()),
        ..receipt
    })?;
    crate::ui::print(&command);
    Ok(Next::GoOn)
}

fn await_turn(attempt: &Attempt, ticket: &Ticket, receipt: &Receipt) -> Result<Turn> {
    if attempt.turn().is_none() {
        attempt.leave_receipt(&Receipt {
            stage: Stage::AwaitingTurn(Status::of(std::process::id()).map(|it| it.id)),
            ..receipt.clone()
        })?;
    }
    let mut note = "";
    loop {
        // Asked first, since pfr may give the turn as its last act.
        let may_come = ticket.supervisor.is_none_or(process::is_alive);
        for _ in 0..32 {
            if let Some(turn) = attempt.turn() {
                let erase = if note.is_empty() { "" } else { "\r\x1b[K" };
                write!(io::stderr(), "{erase}").ok();
                return Ok(turn);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        if !may_come {
            return Ok(Err("pfr has gone; run it again".into()));
        }
        if note.is_empty() {
            note = "pfr starts this session as soon as those before it are up. ";
            write!(io::stderr(), "{note}").ok();
        }
    }
}

fn ask_login(attempt: &Attempt, environment: &Environment) -> Result<()> {
    let wanted = attempt
        .subject()
        .context("this tab holds no session")?
        .wanted;
    let program = Path::new(wanted.agent().spec().program);
    attempt.report_login(agent::login::is_logged_out(
        wanted.agent(),
        program,
        &wanted.account,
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
    let Some(subject) = &attempt.subject() else {
        return Ok(Next::Stop);
    };
    if CRASHES.contains(&(status - 128)) {
        crate::ui::print(PLAIN_MODES);
    }
    let start = Instant::now();
    loop {
        match attempt.outcome() {
            Some(Outcome::Again(run)) if run == receipt.runs => {
                std::thread::sleep(Duration::from_millis(300) * run);
                return Ok(Next::GoOn);
            }
            // A shell that `--here` started gets no hang-up of its own, and outlives the terminal.
            Some(Outcome::Verified) if tcgetattr(io::stderr()).err() == Some(Errno::IO) => {
                return Ok(Next::Stop);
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
    let wanted = &subject.wanted;
    let machine = Machine::new(ticket.boot.clone(), Moment::now(), Table::Real);
    let marked = wanted.agent().markers(&wanted.account, &machine);
    if marked
        .runs
        .get(&wanted.key.id)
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
    Store::new(&subject.state_dir).apply(&[Event::Session(wanted.key.clone(), ended)], machine.now)
}

fn ticket_and_receipt(attempt: &Attempt) -> Result<(Ticket, Receipt)> {
    attempt
        .taken()
        .zip(attempt.receipt())
        .context("this tab's ticket is gone")
}
