//! Reads the call, runs its command, and picks the exit status.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use pfr::attempt::Attempt;
use pfr::cli::{self, Command, Flags, checked, reference};
use pfr::command::recover::Recovery;
use pfr::command::{self, doctor, hook, in_tab, manage};
use pfr::discover::{self, Scope};
use pfr::notify::{self, Announced};
use pfr::system::environment::Environment;
use pfr::{setup, text, ui, watch};

enum Exit {
    /// All that was asked for is verified, or there was nothing to do.
    Done = 0,
    Incomplete = 1,
    WrongCall = 2,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let environment: Environment = std::env::vars_os().collect();
    // A hook prints nothing and never fails, whatever it is given.
    if arguments.get(1).is_some_and(|word| word == "hook") {
        if let Ok(flags) = Flags::try_parse_from(&arguments) {
            hook::run(&flags, &environment).ok();
        }
        return ExitCode::SUCCESS;
    }
    let exit = match run(&arguments, &cli::environment_for_children(environment)) {
        Ok(exit) => exit,
        Err(error) => fail(&error, Exit::Incomplete),
    };
    ExitCode::from(exit as u8)
}

fn run(arguments: &[OsString], environment: &Environment) -> Result<Exit> {
    let status = |is_done| {
        if is_done {
            Exit::Done
        } else {
            Exit::Incomplete
        }
    };
    let program = pfr::system::own_path().context("could not find pfr's own path")?;
    if let Some((step, folder)) = cli::in_tab(arguments) {
        return in_tab::run(&step, &Attempt { folder }, environment, &program).map(status);
    }
    let flags = Flags::parse_from(arguments);
    let settings = match flags
        .check_combination()
        .and_then(|()| checked::settings(&flags, environment, &program))
    {
        Ok(settings) => settings,
        Err(error) => return Ok(fail(&error, Exit::WrongCall)),
    };
    pfr::system::limit_threads();
    let recovery = Recovery::new(&flags, &settings);
    let is_done = match &flags.command {
        None if flags.doctor => doctor::run(&recovery)?,
        None if flags.notify => {
            let discovery = discover::run(&settings, Scope::default());
            if let Announced::Undelivered(error) = notify::announce(&settings, &discovery)? {
                recovery.ui.warn(&format!(
                    "the plan is saved, but no notification was sent: {error:#}"
                ));
            }
            true
        }
        None => recover(&recovery, flags.yes)?,
        Some(Command::Restore { all: true, .. }) => recover(&recovery, true)?,
        Some(Command::Restore {
            names, directory, ..
        }) => manage::restore(&recovery, names, directory.as_deref())?,
        Some(Command::List { all }) => manage::list(&recovery, *all)?,
        Some(Command::Forget { names }) => manage::forget(&recovery, names)?,
        Some(Command::Prune) => manage::prune(&recovery)?,
        Some(Command::Setup { remove, revive }) => {
            let request = setup::Request {
                yes: flags.yes,
                dry_run: flags.dry_run,
                remove: *remove,
            };
            setup::run(&command::setup::site(&settings, *revive), &request)?
        }
        Some(Command::Watch {
            revive,
            pause: false,
            unpause: false,
        }) => watch::run(&settings, *revive).map(|()| true)?,
        Some(Command::Watch { pause, .. }) => {
            recovery.ui.say(watch::set_paused(&settings, *pause)?);
            true
        }
        Some(Command::Completions { shell }) => print(&reference::completions(*shell)),
        Some(Command::Man) => print(&reference::man_page()?),
        Some(Command::Hook { .. }) => true,
    };
    Ok(status(is_done))
}

/// Discover, cluster and score, or load a plan; save it; show it; then open and verify.
fn recover(recovery: &Recovery, yes: bool) -> Result<bool> {
    let plan = recovery.plan()?;
    let saved = recovery.save(&plan)?;
    if recovery.flags.json {
        ui::print_json(&plan)?;
        return Ok(true);
    }
    recovery.show(&plan);
    if recovery.flags.dry_run {
        recovery.end_dry_run(&plan, saved);
        return Ok(true);
    }
    let sessions = recovery.consent(plan, yes)?;
    recovery.open(sessions)
}

fn print(text: &str) -> bool {
    ui::print(text);
    true
}

fn fail(error: &anyhow::Error, exit: Exit) -> Exit {
    writeln!(
        io::stderr(),
        "pfr: {}",
        text::escaped(&format!("{error:#}"))
    )
    .ok();
    exit
}
