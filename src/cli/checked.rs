//! Turns flags and variables into settings. A flag beats its variable; an error names which it was.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::flags::{Flags, Launch, Places};
use crate::agent::AGENTS;
use crate::cluster::Timing;
use crate::confidence::Mode;
use crate::launcher::override_variable;
use crate::settings::{DriverChoice, Filter, NtmPaths, Opening, ResumeDialog, Settings};
use crate::system::environment::Environment;
use crate::system::{HOUR, Time};
use crate::terminal::{self, DRIVERS};

const PS_FILE_LIMIT: u64 = 16 << 20;
const LONGEST_WAIT: f64 = 86_400.0;

pub const MODES: [(&str, Option<Mode>); 4] = [
    ("auto", None),
    ("pre_boot", Some(Mode::PreBoot)),
    ("density", Some(Mode::Density)),
    ("recent", Some(Mode::Recent)),
];
pub const RESUME_DIALOGS: [(&str, ResumeDialog); 3] = [
    ("full", ResumeDialog::Full),
    ("summary", ResumeDialog::Summary),
    ("leave", ResumeDialog::Leave),
];
const OPEN_MODES: [(&str, bool); 2] = [("tab", false), ("window", true)];

/// A setting's text, and the flag or variable that it came from.
struct Value<'a>(Option<(&'a str, &'a str)>);

impl<'a> Value<'a> {
    fn of(
        flag: &'a str,
        given: &'a Option<String>,
        variable: &'a str,
        environment: &'a Environment,
    ) -> Self {
        let from_variable = || Some((variable, environment.get(variable)?));
        Self(
            given
                .as_deref()
                .map(|text| (flag, text))
                .or_else(from_variable),
        )
    }

    fn parse<T>(&self, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |(source, text): (&str, &str)| {
            read(text.trim()).ok_or_else(|| anyhow!("{source} must be {expected}, not {text:?}"))
        };
        self.0.map(parse).transpose()
    }

    fn number(&self) -> Result<Option<f64>> {
        self.parse("a number, 0 or more", |text| {
            text.parse()
                .ok()
                .filter(|number| (0.0..1e12).contains(number))
        })
    }

    fn seconds(&self, default: f64) -> Result<Duration> {
        let read = |text: &str| {
            text.parse()
                .ok()
                .filter(|number| (0.0..=LONGEST_WAIT).contains(number))
        };
        Ok(Duration::from_secs_f64(
            self.parse("a number of seconds, from 0 to 86400", read)?
                .unwrap_or(default),
        ))
    }

    fn count(&self, default: usize) -> Result<usize> {
        Ok(self
            .parse("a whole number, 0 or more", |text| text.parse().ok())?
            .unwrap_or(default))
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let find = |text: &str| {
            choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
                .map(|(_, value)| *value)
        };
        self.parse(&format!("one of {}", names.join(", ")), find)
    }
}

pub fn settings(flags: &Flags, environment: &Environment, program: &Path) -> Result<Settings> {
    let (selection, places) = (&flags.selection, &flags.places);
    let value = |flag, given, variable| Value::of(flag, given, variable, environment);
    let home = home(environment)?;
    let path = |given: &Option<PathBuf>, variable| {
        absolute(given.clone().or(environment.path(variable)), &home)
    };
    let ntm_data = path(&places.ntm_data, "PFR_NTM_DATA").unwrap_or(home.join(".local/share/ntm"));
    let mut roots = Vec::new();
    for (provider, given, variable) in [
        ("claude", &places.claude_root, "PFR_CLAUDE_ROOT"),
        ("codex", &places.codex_root, "PFR_CODEX_ROOT"),
    ] {
        let from_variable = environment.path(variable).filter(|_| given.is_empty());
        let paths = given.iter().cloned().chain(from_variable);
        roots.extend(paths.filter_map(|root| Some((provider, absolute(Some(root), &home)?))));
    }
    let names = || AGENTS.iter().map(|agent| agent.spec().name);
    let launcher = |name| {
        Some((
            name,
            environment.get(&override_variable(name))?.trim().to_owned(),
        ))
    };
    Ok(Settings {
        environment: environment.clone(),
        state_dir: state_dir(places, environment)?,
        program: program.into(),
        providers: providers(&value("--providers", &selection.providers, "PFR_PROVIDERS"))?,
        roots,
        launchers: names()
            .filter_map(launcher)
            .filter(|(_, text)| !text.is_empty())
            .collect(),
        ntm: NtmPaths {
            history: path(&places.ntm_history, "PFR_NTM_HISTORY")
                .unwrap_or(ntm_data.join("history.jsonl")),
            data: ntm_data,
        },
        mode: value("--mode", &selection.mode, "")
            .choice(&MODES)?
            .flatten(),
        timing: Timing {
            window: value("--window", &selection.window, "PFR_WINDOW")
                .number()?
                .unwrap_or(180.0),
            pre_boot_lookback: value(
                "--pre-boot-lookback",
                &selection.pre_boot_lookback,
                "PFR_PRE_BOOT_LOOKBACK",
            )
            .number()?
            .unwrap_or(900.0),
            lookback: value(
                "--lookback-hours",
                &selection.lookback_hours,
                "PFR_LOOKBACK_HOURS",
            )
            .number()?
            .unwrap_or(48.0)
                * HOUR,
        },
        filter: Filter {
            projects_only: selection.projects_only,
            subagents: selection.include_subagents,
            headless: selection.include_headless,
            ntm: selection.include_ntm,
            running: selection.force_reopen,
            limit: Some(value("--limit", &selection.limit, "").count(0)?)
                .filter(|&limit| limit > 0),
        },
        fake_boot: fake_boot(places, environment)?,
        canned_processes: path(&places.ps_file, "PFR_PS_FILE")
            .map(|path| read_ps_file(&path))
            .transpose()?
            .map(Into::into),
        notify_command: environment.get("PFR_NOTIFY_CMD").map(String::from),
        // A notification opens nothing, and must get through whatever the launch settings are.
        opening: if flags.notify {
            Opening::default()
        } else {
            opening(&flags.launch, environment)?
        },
        home,
    })
}

fn opening(launch: &Launch, environment: &Environment) -> Result<Opening> {
    let value = |flag, given, variable| Value::of(flag, given, variable, environment);
    let is_on = |variable| environment.get(variable) != Some("0");
    let shorthand = [("ui", launch.ui), ("api", launch.api)]
        .into_iter()
        .find_map(|(name, given)| given.then(|| name.to_owned()));
    let driver = shorthand.or(launch.driver.clone());
    let driver = value("--driver", &driver, "PFR_DRIVER")
        .choice(&drivers())?
        .unwrap_or_default();
    let windows = launch.windows
        || (!launch.tabs && value("", &None, "PFR_OPEN_MODE").choice(&OPEN_MODES)? == Some(true));
    let continue_prompt = launch.continue_interrupted.clone();
    ensure!(
        continue_prompt
            .as_ref()
            .is_none_or(|text| !text.trim().is_empty()),
        "--continue-interrupted= needs some text"
    );
    Ok(Opening {
        driver: if launch.print {
            DriverChoice::Print
        } else {
            driver
        },
        terminal: terminal::Options {
            windows,
            reuse_panes: launch.reuse_panes,
            settle: value("--settle", &launch.settle, "PFR_SETTLE").seconds(0.55)?,
            unattended: false,
        },
        delay: value("--delay", &launch.delay, "PFR_DELAY").seconds(0.0)?,
        max: value("--max", &launch.max, "PFR_MAX_OPEN").count(40)?,
        verify: is_on("PFR_VERIFY"),
        patience: value("", &None, "PFR_VERIFY_TIMEOUT").seconds(15.0)?,
        resume_dialog: value(
            "--resume-dialog",
            &launch.resume_dialog,
            "PFR_RESUME_DIALOG",
        )
        .choice(&RESUME_DIALOGS)?
        .unwrap_or_default(),
        continue_prompt,
        status_tab: is_on("PFR_STATUS_TAB"),
        agent_mail: is_on("PFR_AM")
            .then(|| environment.get("PFR_AM_BIN").unwrap_or("am").to_owned()),
    })
}

pub fn drivers() -> Vec<(&'static str, DriverChoice)> {
    let named = DRIVERS
        .iter()
        .map(|driver| (driver.name, DriverChoice::Named(driver)));
    named
        .chain([
            ("print", DriverChoice::Print),
            ("auto", DriverChoice::Detect),
        ])
        .collect()
}

fn providers(value: &Value) -> Result<Vec<&'static str>> {
    let all: Vec<_> = AGENTS.iter().map(|agent| agent.spec().name).collect();
    let read = |list: &str| {
        let names = list
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let find = |name: &str| {
            all.iter()
                .copied()
                .find(|known| known.eq_ignore_ascii_case(name))
        };
        match list.eq_ignore_ascii_case("all") {
            true => Some(all.clone()),
            false => names
                .map(find)
                .collect::<Option<Vec<_>>>()
                .filter(|names| !names.is_empty()),
        }
    };
    Ok(value
        .parse(&format!("a comma list of {}", all.join(", ")), read)?
        .unwrap_or(all))
}

pub fn home(environment: &Environment) -> Result<PathBuf> {
    let home = environment.path("HOME").filter(|home| home.is_absolute());
    home.context("HOME must be set to an absolute path")
}

pub fn state_dir(places: &Places, environment: &Environment) -> Result<PathBuf> {
    let home = home(environment)?;
    let base = environment
        .path("XDG_STATE_HOME")
        .filter(|path| path.is_absolute());
    let given = absolute(
        places
            .state_dir
            .clone()
            .or(environment.path("PFR_STATE_DIR")),
        &home,
    );
    Ok(given.unwrap_or(base.unwrap_or(home.join(".local/state")).join("pfr")))
}

pub fn fake_boot(places: &Places, environment: &Environment) -> Result<Option<Time>> {
    Value::of(
        "--fake-boot",
        &places.fake_boot,
        "PFR_FAKE_BOOT",
        environment,
    )
    .number()
}

/// The shell leaves `~` alone in `--flag=~/x`.
pub fn absolute(path: Option<PathBuf>, home: &Path) -> Option<PathBuf> {
    let path = path?;
    let path = path
        .strip_prefix("~")
        .map(|rest| home.join(rest))
        .unwrap_or(path);
    Some(
        std::path::absolute(&path)
            .unwrap_or(path)
            .components()
            .collect(),
    )
}

/// It may be a pipe or `/dev/null`.
fn read_ps_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(PS_FILE_LIMIT).read_to_end(&mut bytes));
    read.with_context(|| format!("--ps-file {} cannot be read", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
