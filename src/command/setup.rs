//! `pfr setup`: says what is to be installed for these settings.

use anyhow::Result;

use super::{Context, Exit};
use crate::agent::{self, AGENTS, accounts};
use crate::cli::Settings;
use crate::discover;
use crate::ledger::Store;
use crate::setup::{self, HookFile, Site};

/// What the watcher needs in order to find things, and nothing that could be a secret.
const SERVICE_VARIABLES: [&str; 6] = [
    "PATH",
    "SHELL",
    "LANG",
    "TMUX_TMPDIR",
    "PFR_NOTIFY_CMD",
    "PFR_PROVIDERS",
];

pub fn run(
    Context {
        flags, settings, ..
    }: &Context,
    remove: bool,
    revive: bool,
) -> Result<Exit> {
    let request = setup::Request {
        yes: flags.yes,
        dry_run: flags.dry_run,
        remove,
    };
    let is_done = setup::run(&site(settings, revive), &request)?;
    if is_done && remove && !flags.dry_run && crate::watch::stop(settings) {
        crate::ui::print("Stopped the watcher.\n");
    }
    Ok(Exit::done_if(is_done))
}

pub fn site(settings: &Settings, revive: bool) -> Site<'_> {
    let environment = &settings.environment;
    let ledger = Store::new(&settings.state_dir).load().ledger;
    let state = ["--state-dir", &settings.state_dir.to_string_lossy()].map(String::from);

    let mut hook_files = Vec::new();
    for agent in AGENTS {
        let spec = agent.spec();
        let Some(file) = spec.hook_settings else {
            continue;
        };
        let mut accounts = discover::accounts_of(*agent, settings, &ledger);
        // An agent that is installed and has not run yet has no folder.
        if accounts.is_empty() && environment.find(spec.program).is_some() {
            let folder = agent.configured_folders(environment).into_iter().next();
            accounts.push(accounts::in_folder(
                *agent,
                &folder.unwrap_or(settings.home.join(spec.folder)),
                &settings.home,
            ));
        }
        hook_files.extend(accounts.iter().map(|account| HookFile {
            path: account.folder.join(file),
            arguments: [&["hook".into(), spec.name.into()], &state[..]].concat(),
        }));
    }

    let mut watch_arguments = [&["watch".into()], &state[..]].concat();
    if let (Some(driver), _) = settings.driver() {
        watch_arguments.extend(["--driver", driver.name].map(String::from));
    }
    watch_arguments.extend(revive.then(|| "--revive".into()));

    let relocations = AGENTS
        .iter()
        .map(|agent| agent.spec().relocation_variable.to_owned());
    // A launcher with an assignment in it may hold a key.
    let launchers = settings
        .launchers
        .iter()
        .filter(|(_, text)| !text.contains('='))
        .filter_map(|(provider, _)| Some(agent::named(provider)?.spec().launcher_variable()));
    let names = SERVICE_VARIABLES
        .map(String::from)
        .into_iter()
        .chain(relocations)
        .chain(launchers);
    let with_value = |name: String| environment.get(&name).map(|value| (name, value.to_owned()));
    Site {
        environment,
        home: &settings.home,
        program: &settings.program,
        state_dir: &settings.state_dir,
        hook_files,
        watch_arguments,
        service_variables: names.filter_map(with_value).collect(),
        is_watching: crate::watch::is_running(settings),
    }
}
