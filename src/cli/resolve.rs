//! Makes settings of the parsed flags and of the variables that have no flag.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::flags::{Command, Flags, OpenMode};
use super::{DriverChoice, Filter, NtmPaths, Opening, Settings};
use crate::agent::{AGENTS, Agent};
use crate::model::Timing;
use crate::model::time::seconds;
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::machine::Table;
use crate::terminal;

const PS_FILE_LIMIT: u64 = 16 << 20;

impl Settings {
    pub fn new(flags: &Flags, environment: &Environment, program: &Path) -> Result<Self> {
        let (selection, places) = (&flags.selection, &flags.places);
        let home = environment.path("HOME").filter(|home| home.is_absolute());
        let home = home.context("HOME must be set to an absolute path")?;
        let path = |given: &Option<PathBuf>| given.as_deref().map(|path| absolute(path, &home));
        let state_home = environment
            .path("XDG_STATE_HOME")
            .filter(|path| path.is_absolute());
        let ntm_data = path(&places.ntm_data).unwrap_or(home.join(".local/share/ntm"));
        let roots = [
            ("claude", &places.claude_root),
            ("codex", &places.codex_root),
        ];
        let launcher = |agent: &&dyn Agent| {
            let text = environment.get(&agent.spec().launcher_variable())?.trim();
            (!text.is_empty()).then(|| (agent.spec().name, text.to_owned()))
        };
        Ok(Self {
            environment: super::environment_for_children(environment.clone()),
            is_in_agent: AGENTS
                .iter()
                .flat_map(|agent| agent.spec().parent_variables)
                .any(|name| environment.get(name).is_some()),
            state_dir: path(&places.state_dir)
                .unwrap_or(state_home.unwrap_or(home.join(".local/state")).join("pfr")),
            program: program.into(),
            providers: selection.providers.clone(),
            roots: (roots.iter())
                .flat_map(|&(provider, roots)| roots.iter().map(move |root| (provider, root)))
                .map(|(provider, root)| (provider, absolute(root, &home)))
                .collect(),
            launchers: AGENTS.iter().filter_map(launcher).collect(),
            ntm: NtmPaths {
                history: path(&places.ntm_history).unwrap_or(ntm_data.join("history.jsonl")),
                data: ntm_data,
            },
            timing: Timing {
                mode: selection.mode,
                window: seconds(selection.window),
                pre_boot_lookback: seconds(selection.pre_boot_lookback),
                lookback: seconds(selection.lookback_hours * 3600.0),
            },
            filter: Filter {
                projects_only: selection.projects_only,
                subagents: selection.include_subagents,
                headless: selection.include_headless,
                ntm: selection.include_ntm,
                force_reopen: selection.force_reopen,
                limit: Some(selection.limit).filter(|&limit| limit > 0),
            },
            fake_boot: places.fake_boot,
            processes: path(&places.ps_file).map_or(Ok(Table::Real), |path| read_ps_file(&path))?,
            notify_command: environment.get("PFR_NOTIFY_CMD").map(String::from),
            opening: opening(flags, environment),
            home,
        })
    }
}

fn opening(flags: &Flags, environment: &Environment) -> Opening {
    let launch = &flags.launch;
    let is_on = |variable| environment.get(variable) != Some("0");
    let shorthand = [("ui", launch.ui), ("api", launch.api)]
        .into_iter()
        .find(|(_, given)| *given);
    let named = shorthand
        .and_then(|(name, _)| terminal::named(name))
        .map(DriverChoice::Named);
    Opening {
        driver: if launch.print {
            DriverChoice::Print
        } else {
            named.unwrap_or(launch.driver)
        },
        terminal: terminal::Options {
            windows: launch.windows || (!launch.tabs && launch.open_mode == OpenMode::Window),
            reuse_panes: launch.reuse_panes,
            is_flat: launch.no_layout,
            server: String::new(),
            settle: launch.settle,
            unattended: false,
        },
        delay: launch.delay,
        max: launch.max,
        verify: is_on("PFR_VERIFY"),
        force: matches!(flags.command, Some(Command::Restore { force: true, .. })),
        patience: launch.verify_timeout,
        resume_dialog: launch.resume_dialog,
        continue_prompt: launch.continue_interrupted.clone(),
        status_tab: is_on("PFR_STATUS_TAB"),
        agent_mail: is_on("PFR_AM")
            .then(|| environment.get("PFR_AM_BIN").unwrap_or("am").to_owned()),
    }
}

fn absolute(path: &Path, home: &Path) -> PathBuf {
    let path = files::with_home(path, home);
    std::path::absolute(&path)
        .unwrap_or(path)
        .components()
        .collect()
}

/// It may be a pipe or `/dev/null`.
fn read_ps_file(path: &Path) -> Result<Table> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(PS_FILE_LIMIT).read_to_end(&mut bytes));
    read.with_context(|| format!("--ps-file {} cannot be read", path.display()))?;
    Ok(Table::Canned(String::from_utf8_lossy(&bytes).into()))
}
