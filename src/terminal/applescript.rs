//! Runs the embedded AppleScripts. They are constant: data reaches them only as arguments.

use std::time::Duration;

use anyhow::{Result, bail};

use super::Consent;
use super::program::how_to_get;
use crate::model::{Check, Group, LivePane, Pane, TabLayout};
use crate::system::environment::Environment;
use crate::system::{child, text};

/// Long enough for a person to answer the Automation consent dialog, which blocks the script.
const LIMIT: Duration = Duration::from_secs(60);
const PRIVACY: &str = "System Settings > Privacy & Security";

pub struct Application {
    pub name: &'static str,
    pub environment: Environment,
    /// Words of this application's own errors, and what to do about each.
    pub fixes: &'static [(&'static str, &'static str)],
}

impl Application {
    /// The script's result, or an error that names the fix.
    pub fn tell(&self, script: &str, arguments: &[&str]) -> Result<String> {
        match self.run(script, arguments) {
            Ok(result) => Ok(result),
            Err(said) => bail!("{said}; {}", self.fix_for(&said)),
        }
    }

    /// `script` gives `ID DEVICE,` for each pane, which is all that it takes to find an idle one.
    pub fn panes(&self, script: &str) -> Vec<Group> {
        let pane = |(id, tty): (&str, &str)| Pane {
            id: id.into(),
            live: LivePane {
                tty: tty.into(),
                ..LivePane::default()
            },
            ..Pane::default()
        };
        let listing = self.run(script, &[]).unwrap_or_default();
        let panes = listing.split(',').filter_map(|it| it.split_once(' '));
        let tabs = vec![TabLayout {
            panes: panes.map(pane).collect(),
            ..TabLayout::default()
        }];
        vec![Group {
            tabs,
            ..Group::default()
        }]
    }

    /// Whether the application is installed, and lets pfr drive it. `probe` opens nothing.
    pub fn checks(&self, app_check: &str, version: &str, probe: &str) -> Vec<Check> {
        let name = self.name;
        let Some(osascript) = self.environment.find("osascript") else {
            let detail = "osascript is not in PATH";
            return vec![Check::fail("osascript", detail, self.fix_for(detail))];
        };
        let mut checks = vec![Check::ok("osascript", osascript.display().to_string())];
        match self.run(version, &[]) {
            Ok(version) => checks.push(Check::ok(app_check, format!("{name} {version}"))),
            Err(said) => {
                checks.push(Check::fail(app_check, said, how_to_get(name)));
                return checks;
            }
        }
        checks.push(match self.ask_consent(probe) {
            Consent::Answered(check) => check,
            _ => Check::ok("automation", format!("not probed: {name} is not running")),
        });
        checks
    }

    pub fn ask_consent(&self, probe: &str) -> Consent {
        Consent::Answered(match self.run(probe, &[]).as_deref() {
            Ok("not running") => return Consent::NotAsked,
            Ok(_) => Check::ok("automation", format!("{} lets pfr open tabs", self.name)),
            Err(said) => Check::fail("automation", said, self.fix_for(said)),
        })
    }

    fn run(&self, script: &str, arguments: &[&str]) -> Result<String, String> {
        let mut osascript = self.environment.command("osascript");
        let finished = child::run(osascript.arg("-").args(arguments), script, LIMIT)
            .map_err(|error| format!("{error:#}"))?;
        if !finished.status.success() {
            return Err(format!("osascript: {}", text::one_line(&finished.stderr)));
        }
        Ok(finished.stdout.trim_end().into())
    }

    fn fix_for(&self, said: &str) -> String {
        let name = self.name;
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if let Some((_, fix)) = self.fixes.iter().find(|(sign, _)| said.contains(sign)) {
            (*fix).into()
        } else if says(&["(-1743)"]) {
            format!("allow it under {PRIVACY} > Automation")
        } else if says(&["(1002)", "(-25211)", "assistive access"]) {
            format!("allow your terminal under {PRIVACY} > Accessibility")
        } else if says(&["(-1712)", "did not answer"]) {
            format!("answer the dialog that macOS or {name} is showing, then try again")
        } else if says(&["get application id", "(-10814)"]) {
            how_to_get(name)
        } else if says(&["could not run", "not in PATH"]) {
            "this driver is for macOS; choose another with --driver, or use --print".into()
        } else {
            format!("check that {name} can open a tab, or use --print")
        }
    }
}
