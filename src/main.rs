//! Reads the call, runs its command, and picks the exit status.

use std::ffi::OsString;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use pfr::cli::{self, Command, Settings, reference};
use pfr::command::{self, Context, Exit, recover, sets};
use pfr::open::in_tab::{self, Next};
use pfr::plan::{self, Plan};
use pfr::system::environment::Environment;
use pfr::system::{self, text};
use pfr::{cluster, confidence, open, ui};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let environment: Environment = std::env::vars_os().collect();
    // A hook prints nothing and never fails, whatever it is given.
    if arguments.get(1).is_some_and(|word| word == "hook") {
        hook(&arguments, &environment).ok();
        return ExitCode::SUCCESS;
    }
    let exit = run(&arguments, &environment);
    ExitCode::from(exit.unwrap_or_else(|error| fail(&error, Exit::Incomplete)) as u8)
}

fn run(arguments: &[OsString], environment: &Environment) -> Result<Exit> {
    let program = system::own_path().context("could not find pfr's own path")?;
    if let Some((step, attempt)) = cli::in_tab(arguments) {
        let next = in_tab::run(
            &step,
            attempt,
            &cli::environment_for_children(environment.clone()),
            &program,
        )?;
        return Ok(Exit::done_if(matches!(next, Next::GoOn)));
    }
    let flags = cli::parse(arguments, environment).unwrap_or_else(|error| error.exit());
    let settings = match flags
        .check_combination()
        .and_then(|()| Settings::new(&flags, environment, &program))
    {
        Ok(settings) => settings,
        Err(error) => return Ok(fail(&error, Exit::WrongCall)),
    };
    system::keep_within_limits();
    let context = &Context::new(&flags, &settings);
    match &flags.command {
        None if flags.doctor => command::doctor::run(context),
        None if flags.notify => command::watch::notify(context),
        None => recover(context, flags.yes),
        Some(Command::Save { name }) => sets::save(context, name),
        Some(Command::Restore {
            naming,
            here,
            directory,
            ..
        }) => match &naming.saved {
            Some(name) => sets::restore(context, name, *here),
            None if naming.all && naming.names.is_empty() && !here => recover(context, true),
            None => command::restore::run(context, naming, directory.as_deref(), *here),
        },
        Some(Command::List {
            saved: true, words, ..
        }) => sets::list(context, *words),
        Some(Command::List { words: true, .. }) => command::list::words(context),
        Some(Command::List { all, .. }) => command::list::run(context, *all),
        Some(Command::Forget { naming }) => match &naming.saved {
            Some(name) => sets::forget(context, name),
            None => command::forget::run(context, naming),
        },
        Some(Command::Prune) => command::prune::run(context),
        Some(Command::Setup { remove, revive }) => command::setup::run(context, *remove, *revive),
        Some(Command::Watch {
            revive,
            pause,
            unpause,
        }) => command::watch::run(context, *revive, *pause, *unpause),
        Some(Command::Completions { shell }) => Ok(print(&reference::completions(*shell))),
        Some(Command::Man) => Ok(print(&reference::man_page()?)),
        Some(Command::Hook { .. }) => Ok(Exit::Done),
    }
}

/// Discover, cluster, confidence, plan, open, verify.
fn recover(context: &Context, yes: bool) -> Result<Exit> {
    let Context {
        flags,
        settings,
        launchers,
        ui,
    } = context;
    let saved = recover::load(context)?;
    let accounts = saved.as_ref().map(|saved| saved.accounts(settings));

    let (discovery, draft) = context.discover_and(&accounts.unwrap_or_default(), |discovery| {
        let outcome = cluster::judge(&discovery.evidence());
        let confidence = confidence::score(&outcome, &settings.timing);
        match &saved {
            Some(saved) => recover::update(context, saved, discovery, &outcome),
            None => Plan::new(discovery, &outcome, confidence, launchers),
        }
    });
    // Freeing a long history takes a twentieth of a dry run.
    let discovery = ManuallyDrop::new(discovery);

    // The login shell can take seconds to answer, so all that can do without it comes first.
    let head_start = recover::head_start(context, &discovery, &draft, yes);
    let plan = recover::complete(context, draft, saved.as_ref());
    let saved_as = recover::save(context, &plan)?;
    if flags.json {
        return ui::print_json(&plan::File::from(&plan)).map(|()| Exit::Done);
    }
    recover::show(context, &plan, yes);
    if flags.dry_run {
        recover::end_dry_run(context, &plan, saved_as);
        return Ok(Exit::Done);
    }
    let chosen = recover::consent(context, &discovery, plan, head_start.picked, yes)?;
    if chosen.is_empty() {
        return Ok(Exit::Done);
    }
    let begin = || open::begin(settings, launchers, ui, &discovery, chosen.clone());
    let Some(opening) = head_start.opening.unwrap_or_else(begin)? else {
        return Ok(Exit::done_if(open::print(settings, launchers, ui, &chosen)));
    };

    // Each agent is verified while the next ones start, since that is what paces them.
    let opened = opening.finish(&chosen, ui);
    let verified = opened.report(settings);
    let retry = "pfr --last-plan -y";
    Ok(Exit::done_if(
        opened.conclude(&verified, settings, ui, retry),
    ))
}

fn hook(arguments: &[OsString], environment: &Environment) -> Result<()> {
    let flags = cli::parse(arguments, environment)?;
    let Some(Command::Hook { provider }) = &flags.command else {
        return Ok(());
    };
    command::hook::run(
        provider,
        &Settings::new(&flags, environment, &system::own_path()?)?,
        environment,
    )
}

fn print(text: &str) -> Exit {
    ui::print(text);
    Exit::Done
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
