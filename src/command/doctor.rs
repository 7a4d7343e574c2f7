//! `pfr --doctor`: would a recovery work here, and if not, what to do.

use std::path::Path;

use anyhow::Result;
use console::{Term, style};
use rayon::prelude::*;
use serde::Serialize;

use super::{Context, Exit};
use crate::agent::{self, Agent, login};
use crate::cli::Settings;
use crate::discover::{self, Discovery, Observer};
use crate::model::{Account, Check, Health, Offer, Problem, Severity};
use crate::open::command::Launchers;
use crate::system::{files, text};
use crate::{cluster, open, setup, ui, watch};

#[derive(Serialize)]
struct Diagnosis {
    healthy: bool,
    checks: Vec<Check>,
}

pub fn run(context: &Context) -> Result<Exit> {
    let (settings, launchers) = (context.settings, &context.launchers);
    launchers.ask_about(settings.providers.iter().copied());
    let discovery = discover::begin(settings, settings.machine(), &[]).finish(Observer::Command);
    let outcome = cluster::judge(&discovery.evidence());
    let mut lost = discovery.lost(&outcome);
    lost.retain(|session| discovery.wants(session));
    let lost = launchers.offer(lost);
    let mut checks = vec![state_folder(&settings.state_dir)];
    let agents: Vec<_> = settings
        .providers
        .iter()
        .filter_map(|provider| agent::named(provider))
        .collect();
    checks.extend(
        agents
            .iter()
            .flat_map(|agent| roots(*agent, settings, &discovery)),
    );
    checks.extend(discovery.warnings.iter().map(|warning| {
        Check::warn(
            "evidence",
            warning,
            "check that file or folder, and its permissions",
        )
    }));
    checks.extend(settings.home.to_str().is_none().then(|| {
        let why = "the home folder's path is not UTF-8, so no session can be opened";
        Check::fail("home", why, "rename it")
    }));
    checks.extend(terminal(settings));
    checks.push(commands(&agents, launchers, &discovery, &lost));
    let accounts = discovery
        .surveys
        .par_iter()
        .filter(|one| one.is_asked_for(settings));
    checks.par_extend(
        accounts.flat_map_iter(|one| account_health(one.agent, &one.account, settings, launchers)),
    );
    checks.extend(lost_sessions(&lost));
    checks.extend(extras(settings));
    checks.extend(setup::checks(&super::setup::site(settings, false)));
    let is_set_up = checks.last().is_some_and(|service| !service.is_unused);
    checks.extend(watch::checks(settings, is_set_up));
    if context.flags.live {
        checks.extend(open::trial::run(settings, launchers, &context.ui));
    }

    let failures = checks
        .iter()
        .filter(|check| check.status == Health::Fail)
        .count();
    if context.flags.json {
        ui::print_json(&Diagnosis {
            healthy: failures == 0,
            checks,
        })?;
    } else {
        checks.retain(|check| !(check.is_unused && context.ui.is_brief));
        show(&checks, context.ui.width(&Term::stdout()));
        if !is_set_up {
            context
                .ui
                .say("optional: pfr setup adds exact layouts, launch flags and a notification");
        }
        match failures {
            0 => context.ui.say("doctor: healthy"),
            _ => context
                .ui
                .warn(&format!("doctor: {failures} failing check(s)")),
        }
    }
    Ok(Exit::done_if(failures == 0))
}

fn show(checks: &[Check], width: Option<usize>) {
    let name_width = checks
        .iter()
        .map(|check| check.name.len())
        .max()
        .unwrap_or(0);
    let room = width.map(|width| width.saturating_sub(name_width + 3).max(10));
    for check in checks {
        let mark = match check.status {
            Health::Ok => style("✓").green(),
            Health::Warn => style("⚠").yellow(),
            Health::Fail => style("✗").red(),
        };
        let fix = (!check.fix.is_empty()).then(|| format!("fix: {}", check.fix));
        let lines: Vec<_> = [&check.detail]
            .into_iter()
            .chain(&fix)
            .flat_map(|part| ui::wrap(&text::escaped(part), room))
            .collect();
        ui::print(&format!(
            "{mark} {:name_width$} {}\n",
            check.name,
            lines.join(&format!("\n{:1$}", "", name_width + 3))
        ));
    }
}

fn state_folder(folder: &Path) -> Check {
    match files::check_writable(folder) {
        Ok(()) => Check::ok("state_dir", format!("{} is writable", folder.display())),
        Err(error) => Check::fail(
            "state_dir",
            format!("{error:#}"),
            "make room there or mend its permissions, or pass --state-dir",
        ),
    }
}

fn roots(agent: &dyn Agent, settings: &Settings, discovery: &Discovery) -> Vec<Check> {
    let spec = agent.spec();
    let name = format!("{}_root", spec.name);
    let mut roots: Vec<_> = accounts_of(agent, discovery)
        .map(|account| account.root.clone())
        .collect();
    if roots.is_empty() {
        roots.push(settings.home.join(spec.folder).join(spec.transcripts));
    }
    let check = |root: &std::path::PathBuf| match std::fs::read_dir(root) {
        Ok(_) => Check::ok(&name, root.display().to_string()),
        Err(_) if root.symlink_metadata().is_err() => {
            let variable = spec.relocation_variable;
            Check::unused(
                &name,
                format!(
                    "{} does not exist; {variable} names another",
                    root.display()
                ),
            )
        }
        Err(error) => Check::fail(
            &name,
            format!("could not check {}: {error}", root.display()),
            "make it a folder that you can read",
        ),
    };
    roots.iter().map(check).collect()
}

fn accounts_of<'a>(
    agent: &dyn Agent,
    discovery: &'a Discovery,
) -> impl Iterator<Item = &'a Account> {
    let name = agent.spec().name;
    discovery
        .surveys
        .iter()
        .filter(move |one| one.agent.spec().name == name)
        .map(|one| &*one.account)
}

fn terminal(settings: &Settings) -> Vec<Check> {
    let (driver, why) = settings.driver();
    let why = why.unwrap_or("as asked".into());
    let Some(driver) = driver else {
        return vec![Check::warn(
            "driver",
            format!("commands will only be printed ({why})"),
            "install tmux, or pass --driver",
        )];
    };
    let mut checks = (driver.connect)(&settings.environment, &settings.opening.terminal).checks();
    checks.insert(0, Check::ok("driver", format!("{} ({why})", driver.name)));
    checks
}

/// A missing agent fails the check if it has a session to bring back, or if no agent is left.
fn commands(
    agents: &[&dyn Agent],
    launchers: &Launchers,
    discovery: &Discovery,
    lost: &[Offer],
) -> Check {
    const NAME: &str = "agent_commands";
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for agent in agents {
        let spec = agent.spec();
        match launchers.usual(spec) {
            Some(launcher) => found.push(format!("{}: {launcher}", spec.name)),
            None if accounts_of(*agent, discovery).any(|account| account.root.is_dir()) => {
                missing.push(spec)
            }
            None => {}
        }
    }
    if let Some(failure) = launchers.failure() {
        return Check::warn(
            NAME,
            failure,
            "see that its rc files ask nothing and start no other program",
        );
    }
    let Some(first) = missing.first() else {
        return match found.is_empty() {
            true => Check::warn(
                NAME,
                "no agent was found in the login shell",
                "install one, or put it on PATH in your rc file",
            ),
            false => Check::ok(NAME, found.join(", ")),
        };
    };
    let is_needed = lost
        .iter()
        .any(|lost| missing.iter().any(|spec| spec.name == lost.provider));
    let programs: Vec<_> = missing.iter().map(|spec| spec.program).collect();
    let detail = format!("not found in the login shell: {}", programs.join(", "));
    let fix = format!(
        "install it, put it on PATH in your rc file, or set {}",
        first.launcher_variable()
    );
    if is_needed || found.is_empty() {
        Check::fail(NAME, detail, fix)
    } else {
        Check::warn(NAME, detail, fix)
    }
}

fn account_health(
    agent: &dyn Agent,
    account: &Account,
    settings: &Settings,
    launchers: &Launchers,
) -> Vec<Check> {
    let provider = agent.spec().name;
    let broken = |problem: Problem| {
        Check::fail(
            format!("{provider}_config"),
            problem.what,
            problem.fix.unwrap_or("repair that file".into()),
        )
    };
    let mut checks: Vec<_> = agent
        .preflight(account, &settings.home)
        .into_iter()
        .map(broken)
        .collect();
    // An agent that is run on a broken config moves files about.
    let program = launchers
        .program(agent.spec())
        .filter(|_| checks.is_empty() && login::can_ask(agent, account));
    checks.extend(program.map(|program| {
        let (name, folder) = (format!("{provider}_login"), account.folder.display());
        match login::is_logged_out(agent, &program, account, &settings.environment) {
            true => Check::warn(
                name,
                format!("{folder} is not logged in"),
                format!("start {} there and log in", agent.spec().program),
            ),
            false => Check::ok(name, format!("{folder} does not say that it needs a login")),
        }
    }));
    checks
}

fn lost_sessions(lost: &[Offer]) -> Vec<Check> {
    let mut checks = vec![Check::ok(
        "lost_sessions",
        format!("{} to bring back", lost.len()),
    )];
    for offer in lost {
        let own = offer
            .problems
            .iter()
            .filter(|problem| problem.severity != Severity::Shared);
        checks.extend(own.map(|problem| {
            let fix = problem
                .fix
                .as_deref()
                .unwrap_or("look it over before you open it");
            Check::warn(
                "preflight",
                format!("{}: {}", offer.key(), problem.what),
                fix,
            )
        }));
    }
    checks
}

fn extras(settings: &Settings) -> Vec<Check> {
    let optional = |name: &str, program: &str, gives: &str| match settings.environment.find(program)
    {
        Some(path) => Check::ok(name, format!("{} ({gives})", path.display())),
        None => Check::unused(
            name,
            format!("{program} is not installed (optional, for {gives})"),
        ),
    };
    let ntm = match settings.ntm.exist() {
        true => Check::ok(
            "ntm",
            format!("{} (its panes are left to it)", settings.ntm.data.display()),
        ),
        false => Check::unused("ntm", "no records, so nothing to leave out"),
    };
    let mail = settings
        .opening
        .agent_mail
        .as_ref()
        .map(|program| optional("agent_mail", program, "an agent-mail tab"));
    [ntm, optional("fzf", "fzf", "a preview in --pick")]
        .into_iter()
        .chain(mail)
        .collect()
}
