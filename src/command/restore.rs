//! `pfr restore NAME…`. Naming a session is consent to open it.

use std::path::Path;

use anyhow::{Context as _, Result};

use super::{Context, Exit, names};
use crate::discover::Discovery;
use crate::model::Session;
use crate::open;

pub fn run(context: &Context, names: &[String], directory: Option<&Path>) -> Result<Exit> {
    let directory = directory.map(existing_directory).transpose()?;
    let discovery = context.discover_to_open(&[]);
    let mut sessions = names::resolve(context, &discovery, names)?;
    for (session, directory) in sessions.iter_mut().zip(directory.iter().cycle()) {
        session.moved = session.details.cwd != *directory;
        session.details.cwd.clone_from(directory);
    }
    open(context, &discovery, sessions)
}

pub(super) fn open(
    context: &Context,
    discovery: &Discovery,
    sessions: Vec<Session>,
) -> Result<Exit> {
    let Context {
        settings,
        launchers,
        ui,
        flags,
    } = context;
    let offers = launchers.offer(sessions);
    context.warn_of_a_silent_shell();
    if flags.json {
        return super::print_json(&offers);
    }
    context.list(&offers);
    if flags.dry_run {
        if context.only_prints() {
            open::print(settings, launchers, ui, &offers);
        }
        return Ok(Exit::Done);
    }
    let Some(driver) = open::choose_driver(settings, ui) else {
        return Ok(Exit::done_if(open::print(settings, launchers, ui, &offers)));
    };
    let opened = open::launch(settings, launchers, ui, driver, discovery, offers)?;
    let report = opened.report(settings);
    Ok(Exit::done_if(opened.conclude(&report, settings, ui)))
}

fn existing_directory(path: &Path) -> Result<String> {
    let real = path.canonicalize().ok().filter(|path| path.is_dir());
    let real = real.with_context(|| format!("--in {} is not a directory", path.display()))?;
    real.into_os_string()
        .into_string()
        .ok()
        .context("the path given to --in is not UTF-8")
}
