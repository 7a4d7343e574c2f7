//! `pfr restore NAME…`. Naming a session is consent to open it.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::{Context, Exit, Listed, names};
use crate::cli::Naming;
use crate::discover::Discovery;
use crate::model::{Offer, Session};
use crate::open;
use crate::terminal::here;
use crate::ui::{outcome, pick};
use crate::verify::report::{Entry, State};

const RETRY: &str = "run the same command again";

pub fn run(
    context: &Context,
    naming: &Naming,
    directory: Option<&Path>,
    here: bool,
) -> Result<Exit> {
    let directory = directory.map(existing_directory).transpose()?;
    let discovery = context.discover_to_open(&[]);
    let mut sessions = names::resolve(context, &discovery, naming)?;
    for (session, directory) in sessions.iter_mut().zip(directory.iter().cycle()) {
        session.moved = session.details.cwd != *directory;
        session.details.cwd.clone_from(directory);
    }
    open(context, &discovery, sessions, here)
}

pub(super) fn open(
    context: &Context,
    discovery: &Discovery,
    sessions: Vec<Session>,
    here: bool,
) -> Result<Exit> {
    let Context {
        settings,
        launchers,
        ui,
        flags,
    } = context;
    let count = sessions.len();
    ensure!(
        !here || count == 1,
        "--here opens one session, and that names {count}; name one by its row in pfr list"
    );
    launchers.ask_about(sessions.iter().map(|session| session.provider));
    let drafts = launchers.draft(sessions);
    if flags.json {
        let offers = launchers.offer(drafts);
        context.warn_of_a_silent_shell();
        return super::print_json(&offers, std::iter::empty());
    }
    context.begin_list(&drafts, Listed::Named);
    let opening = (!flags.dry_run && !here)
        .then(|| open::begin(settings, launchers, ui, discovery, drafts.clone()));
    let offers = launchers.offer(drafts);
    context.warn_of_a_silent_shell();
    context.end_list(&offers, Listed::Named);
    if flags.dry_run {
        if context.only_prints() {
            open::print(settings, launchers, ui, &offers);
        }
        return Ok(Exit::Done);
    }
    let Some(opening) = opening else {
        return open_here(context, discovery, offers);
    };
    let Some(opening) = opening? else {
        return Ok(Exit::done_if(open::print(settings, launchers, ui, &offers)));
    };
    let opened = opening.finish(&offers, ui);
    let report = opened.report(settings);
    Ok(Exit::done_if(opened.conclude(&report, settings, ui, RETRY)))
}

/// The agent has the screen, so pfr follows it in silence, and speaks only when it has gone.
fn open_here(context: &Context, discovery: &Discovery, offers: Vec<Offer>) -> Result<Exit> {
    ensure!(
        pick::can_ask(),
        "--here needs a terminal; leave it out to open a tab"
    );
    let mut settings = context.settings.clone();
    let opening = &mut settings.opening;
    (
        opening.agent_mail,
        opening.terminal.is_flat,
        opening.terminal.reuse_panes,
    ) = (None, true, false);
    let (launchers, driver) = (&context.launchers, &here::DRIVER);
    let (report, tabs) = open::quietly(&settings, launchers, driver, discovery, &offers)?;
    tabs.iter().for_each(here::wait_for);
    // The user has seen any dialog for themselves.
    let is_back = |entry: &Entry| entry.state.is_good() || entry.state == State::Waiting;
    let is_fine = report.sessions.iter().all(is_back);
    if !is_fine || tabs.is_empty() {
        outcome::show(&context.ui, &report, &settings.home, RETRY);
    }
    Ok(Exit::done_if(is_fine))
}

fn existing_directory(path: &Path) -> Result<String> {
    let real = path.canonicalize().ok().filter(|path| path.is_dir());
    let real = real.with_context(|| format!("--in {} is not a directory", path.display()))?;
    real.into_os_string()
        .into_string()
        .ok()
        .context("the path given to --in is not UTF-8")
}
