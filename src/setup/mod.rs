//! `pfr setup`: adds or removes the hooks and the login service, asking before each change.

mod hooks;
mod json_text;
mod launchd;
mod service;
mod settings;
mod systemd;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::service::Service;
use crate::model::Check;
use crate::system::environment::Environment;
use crate::system::text;

/// What to set up, and where.
pub struct Site<'a> {
    pub environment: &'a Environment,
    pub home: &'a Path,
    /// pfr's absolute path, which an upgrade must not change.
    pub program: &'a Path,
    pub state_dir: &'a Path,
    pub hook_files: Vec<HookFile>,
    pub watch_arguments: Vec<String>,
    /// A service gets almost no environment, so what the watcher needs is stored with it.
    pub service_variables: Vec<(String, String)>,
    pub is_watching: bool,
}

/// The settings file of one account, and what its hooks pass to pfr.
pub struct HookFile {
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

pub struct Request {
    pub yes: bool,
    pub dry_run: bool,
    pub remove: bool,
}

struct Change<'a> {
    title: String,
    detail: String,
    apply: Box<dyn FnOnce() -> Result<()> + 'a>,
}

/// A file, and what is to change in it, if anything.
type Step<'a> = (&'a Path, Result<Option<Change<'a>>>);

/// Whether everything is now as requested. A file that cannot be changed costs only itself.
pub fn run(site: &Site, request: &Request) -> Result<bool> {
    let service = Service::of(site)?;
    let known_files;
    let mut is_stopped = false;
    let mut steps: Vec<Step> = Vec::new();
    if request.remove {
        known_files = settings::all_files(site);
        for path in &known_files {
            steps.push((path, settings::removal(site, path)));
        }
        steps.push((&service.path, service.removal(site)));
    } else {
        for file in &site.hook_files {
            steps.push((&file.path, settings::addition(site, file)));
        }
        let addition = service.addition(site);
        // The user agreed to this service before, so starting it again needs no question.
        if matches!(addition, Ok(None)) && !site.is_watching && !request.dry_run {
            say("The watcher is not running; starting it.");
            is_stopped = !service.restart(site)?;
        }
        steps.push((&service.path, addition));
    }

    carry_out(site, request, steps, is_stopped)
}

/// `is_stopped` tells that the watcher could not be started.
fn carry_out(site: &Site, request: &Request, steps: Vec<Step>, is_stopped: bool) -> Result<bool> {
    let (mut offered, mut made, mut failed) = (0, 0, 0);
    let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
    for (path, step) in steps {
        let outcome = step.and_then(|change| {
            let Some(change) = change else { return Ok(()) };
            offered += 1;
            show(&change);
            if !request.dry_run && (request.yes || can_ask && confirm()?) {
                (change.apply)()?;
                made += 1;
            }
            Ok(())
        });
        if let Err(error) = outcome {
            failed += 1;
            let cause = text::one_line(&format!("{error:#}"));
            let shown = site.shown(path);
            let next = "Mend that, then run this command again.";
            writeln!(io::stderr(), "pfr: left {shown} alone: {cause}. {next}").ok();
        }
    }

    match offered {
        0 if failed > 0 || is_stopped => {}
        0 if request.remove => say("Nothing to remove."),
        0 => say("Already set up."),
        _ if request.dry_run => say("Dry run: nothing was changed."),
        _ if !request.yes && !can_ask => {
            bail!("nothing was changed, as there is no terminal to ask in: add -y to agree")
        }
        _ => say(&format!("Made {made} of {offered} change(s).")),
    }
    Ok(failed == 0 && !is_stopped && (request.dry_run || made == offered))
}

/// Set-up is optional, so none of these fails.
pub fn checks(site: &Site) -> Vec<Check> {
    let files = site.hook_files.iter();
    let hooks = files.map(|file| settings::check(site, &file.path));
    hooks.chain([service::check(site)]).collect()
}

impl Site<'_> {
    fn command_line(&self, arguments: &[String]) -> Result<Vec<String>> {
        let program = self.program.to_str();
        let program = program.context("pfr's own path is not UTF-8, so it cannot be stored")?;
        Ok([&[program.into()], arguments].concat())
    }

    fn shown(&self, path: &Path) -> String {
        text::short_path(path, self.home)
    }
}

fn show(change: &Change) {
    say(&change.title);
    for line in change.detail.lines() {
        say(format!("    {line}").trim_end());
    }
}

fn confirm() -> Result<bool> {
    let question = dialoguer::Confirm::new().with_prompt("Make this change?");
    Ok(question.default(false).wait_for_newline(true).interact()?)
}

/// A closed stdout must not stop the changes half-way.
fn say(line: &str) {
    writeln!(io::stdout(), "{}", text::escaped(line)).ok();
}

#[cfg(test)]
#[path = "../../tests/fuzz/settings.rs"]
mod fuzz;
