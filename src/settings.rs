//! What a run was asked to do, checked. Later code reads no flag and no variable of pfr's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::cluster::Timing;
use crate::confidence::Mode;
use crate::session::{Origin, Session};
use crate::system::environment::Environment;
use crate::system::machine::{Boot, Machine};
use crate::system::{Time, files};
use crate::terminal::{self, Driver};

#[derive(Clone)]
pub struct Settings {
    /// Without the variables that mark a parent agent's session.
    pub environment: Environment,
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
    /// `None` is `auto`.
    pub mode: Option<Mode>,
    pub timing: Timing,
    pub filter: Filter,
    pub fake_boot: Option<Time>,
    pub canned_processes: Option<Arc<str>>,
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
    pub running: bool,
    pub limit: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Opening {
    pub driver: DriverChoice,
    pub terminal: terminal::Options,
    pub delay: Duration,
    pub max: usize,
    pub verify: bool,
    /// How long to wait with no sign of progress.
    pub patience: Duration,
    pub resume_dialog: ResumeDialog,
    pub continue_prompt: Option<String>,
    pub status_tab: bool,
    pub agent_mail: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub enum DriverChoice {
    #[default]
    Detect,
    Named(&'static Driver),
    Print,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ResumeDialog {
    /// Keep the whole conversation
    #[default]
    Full,
    /// Resume from a summary, where that is offered
    Summary,
    /// Leave the question to the user
    Leave,
}

impl Settings {
    /// A fresh look at the machine.
    pub fn machine(&self) -> Machine {
        let boot = self.fake_boot.map_or_else(Boot::current, Boot::pretended);
        Machine::new(boot, self.canned_processes.clone())
    }

    pub fn wants(&self, session: &Session) -> bool {
        self.wants_place(session) && self.filter.admits_kind(session)
    }

    /// The filters that also apply to a saved plan.
    pub fn wants_place(&self, session: &Session) -> bool {
        let is_projects = |folder| files::is_same(folder, &self.home.join("projects"));
        let in_projects = || Path::new(&session.details.cwd).ancestors().any(is_projects);
        self.providers.contains(&session.provider) && (!self.filter.projects_only || in_projects())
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
    pub fn admits_kind(&self, session: &Session) -> bool {
        let origin = match session.details.origin {
            Origin::Terminal => true,
            Origin::Headless => self.headless,
            Origin::Subagent => self.subagents,
        };
        origin && (self.ntm || !session.is_ntm)
    }
}
