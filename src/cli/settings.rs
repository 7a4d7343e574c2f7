//! What a run was asked to do, checked. Later code reads no flag and no variable of pfr's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{Boot, Moment, Origin, Timing};
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::machine::{self, Machine, Table};
use crate::terminal::{self, Driver};

#[derive(Clone)]
pub struct Settings {
    /// Without the variables that mark a parent agent's session.
    pub environment: Environment,
    /// An agent has started pfr, as the skill does.
    pub is_in_agent: bool,
    pub home: PathBuf,
    pub state_dir: PathBuf,
    /// pfr itself.
    pub program: PathBuf,
    pub providers: Vec<&'static str>,
    /// Folders of transcripts that replace a provider's accounts.
    pub roots: Vec<(&'static str, PathBuf)>,
    /// Shell text that replaces a provider's launcher.
    pub launchers: Vec<(&'static str, String)>,
    pub ntm: NtmPaths,
    pub timing: Timing,
    pub filter: Filter,
    pub fake_boot: Option<Moment>,
    pub processes: Table,
    pub notify_command: Option<String>,
    pub opening: Opening,
}

#[derive(Clone)]
pub struct NtmPaths {
    pub data: PathBuf,
    pub history: PathBuf,
}

impl NtmPaths {
    pub fn exist(&self) -> bool {
        self.data.exists() || self.history.exists()
    }
}

#[derive(Clone, Default)]
pub struct Filter {
    pub projects_only: bool,
    pub subagents: bool,
    pub headless: bool,
    pub ntm: bool,
    pub force_reopen: bool,
    pub limit: Option<usize>,
}

#[derive(Clone)]
pub struct Opening {
    pub driver: DriverChoice,
    pub terminal: terminal::Options,
    pub delay: Duration,
    pub max: usize,
    pub verify: bool,
    /// `restore --force`.
    pub force: bool,
    /// How long to wait with no sign of progress.
    pub patience: Duration,
    pub resume_dialog: ResumeDialog,
    pub continue_prompt: Option<String>,
    pub status_tab: bool,
    pub agent_mail: Option<String>,
}

#[derive(Clone, Copy)]
pub enum DriverChoice {
    Detect,
    Named(&'static Driver),
    Print,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum ResumeDialog {
    Full,
    Summary,
    Leave,
}

impl Settings {
    /// A fresh look at the machine.
    pub fn machine(&self) -> Machine {
        let pretended = |time| Boot {
            id: format!("pretended-{}", f64::from(time)),
            time,
        };
        let boot = self.fake_boot.map_or_else(machine::current_boot, pretended);
        Machine::new(boot, Moment::now(), self.processes.clone())
    }

    /// The filters that also apply to a saved plan.
    pub fn wants_place(&self, provider: &str, directory: &Path) -> bool {
        let is_projects = |folder| files::is_same(folder, &self.home.join("projects"));
        self.providers.contains(&provider)
            && (!self.filter.projects_only || directory.ancestors().any(is_projects))
    }

    /// The driver to open with, or none to print; and why, if it was not named.
    pub fn driver(&self) -> (Option<&'static Driver>, Option<String>) {
        match self.opening.driver {
            DriverChoice::Named(driver) => (Some(driver), None),
            DriverChoice::Print => (None, None),
            DriverChoice::Detect => {
                let (driver, why) = terminal::detect(&self.environment);
                (driver, Some(why))
            }
        }
    }
}

impl Filter {
    pub fn admits(&self, origin: Origin) -> bool {
        match origin {
            Origin::Terminal => true,
            Origin::Headless => self.headless,
            Origin::Subagent => self.subagents,
            Origin::Swarm => self.ntm,
        }
    }
}
