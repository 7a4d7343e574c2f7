//! `pfr --doctor --live`: takes one tab through all the steps of a recovery, with `echo` for an agent.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Opener;
use super::tabs::{Label, Tabs};
use super::workspace::Workspace;
use crate::cli::Settings;
use crate::model::Check;
use crate::open::attempt::{Attempt, Stage};
use crate::open::command::Launchers;
use crate::terminal::{Driver, Options};
use crate::ui::Ui;

const TAB: &str = "live_tab";
const SHELL: &str = "live_shell";
const GREETING: &str = "echo pfr --doctor --live opened this tab. You can close it.";

pub fn run(settings: &Settings, launchers: &Launchers, ui: &Ui) -> Vec<Check> {
    let Some(driver) = settings.driver().0 else {
        let fix = "install tmux, or pass --driver";
        return vec![Check::fail(
            TAB,
            "there is no terminal to open a tab in",
            fix,
        )];
    };
    open(settings, launchers, ui, driver).unwrap_or_else(|error| {
        let fix = "do as that says, or unlock the screen; or choose another terminal with --driver";
        vec![Check::fail(TAB, format!("{error:#}"), fix)]
    })
}

fn open(
    settings: &Settings,
    launchers: &Launchers,
    ui: &Ui,
    driver: &'static Driver,
) -> Result<Vec<Check>> {
    let workspace = Workspace::lock(settings, std::iter::empty(), ui)?;
    let options = Options {
        is_flat: true,
        ..settings.opening.terminal.clone()
    };
    let terminal = (driver.connect)(launchers.fresh_environment(), &options);
    let mut tabs = Tabs::new(settings, driver, terminal, workspace.attempts());
    let opener = Opener {
        settings,
        launchers,
        boot: settings.machine().boot,
    };
    let home = settings.home.to_string_lossy();
    let ticket = opener.ticket("pfr doctor", &home, GREETING, None);
    let (attempt, tab) = tabs.open(&Label::anywhere("pfr doctor", &settings.home), &ticket)?;
    let attach = tabs.terminal.lead_to(&tab);
    let attach = attach.map(|command| format!("; see it with {command}"));
    let opened = format!("{} opened a tab, and pfr ran in it", driver.name);
    Ok(vec![
        Check::ok(TAB, opened + &attach.unwrap_or_default()),
        follow(&attempt, &ticket.shell.path, settings.opening.patience),
    ])
}

fn follow(attempt: &Attempt, shell: &str, patience: Duration) -> Check {
    const MEND_RC: &str =
        "see that its rc files ask nothing, do not exit and start no other program";
    let start = Instant::now();
    loop {
        let tab = attempt.receipt().and_then(|receipt| receipt.tab);
        let has_closed = tab.is_some_and(|tab| !crate::system::process::is_alive(tab));
        return match attempt.receipt().map(|receipt| receipt.stage) {
            Some(Stage::Exited { status: 0, .. }) => {
                let seconds = start.elapsed().as_secs_f64();
                Check::ok(
                    SHELL,
                    format!("{shell} ran a command there after {seconds:.1} s"),
                )
            }
            Some(Stage::Exited { status, .. }) => {
                let detail = format!("in {shell}, echo ended with status {status}");
                Check::fail(SHELL, detail, "look at the tab")
            }
            Some(Stage::Refused(why)) => Check::fail(SHELL, why, "check $SHELL and $HOME"),
            _ if has_closed => {
                Check::fail(SHELL, format!("{shell} exited during start-up"), MEND_RC)
            }
            _ if start.elapsed() > patience => {
                let detail = format!("{shell} is stuck in start-up; look at the tab");
                Check::fail(SHELL, detail, MEND_RC)
            }
            _ => {
                std::thread::sleep(Duration::from_millis(20));
                continue;
            }
        };
    }
}
