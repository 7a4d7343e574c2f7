//! Flags and environment become one checked settings value.

pub mod checked;
mod flags;
pub mod reference;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};

pub use self::flags::{Command, Flags, Plans};
use crate::agent::AGENTS;
use crate::system::environment::Environment;

/// What a tab that pfr opened calls it with. They take no flags, so that no variable of the
/// user's can get in their way.
pub enum InTab {
    Enter,
    Started,
    Login,
    Exited(i32),
}

/// The step, and the folder of its attempt.
pub fn in_tab(arguments: &[OsString]) -> Option<(InTab, PathBuf)> {
    let step = match arguments.get(1)?.to_str()? {
        "__tab" => InTab::Enter,
        "__started" => InTab::Started,
        "__login" => InTab::Login,
        "__exited" => InTab::Exited(arguments.get(3)?.to_str()?.parse().ok()?),
        _ => return None,
    };
    Some((step, arguments.get(2)?.into()))
}

/// The environment for everything that pfr starts: an agent must not take it for a parent's.
pub fn environment_for_children(own: Environment) -> Environment {
    own.without(
        AGENTS
            .iter()
            .flat_map(|agent| agent.spec().parent_variables)
            .copied(),
    )
}

impl Flags {
    /// Refuses flags that the subcommand would ignore, where that could mislead.
    pub fn check_combination(&self) -> Result<()> {
        let Some(command) = &self.command else {
            return Ok(());
        };
        let plans = &self.plans;
        let misplaced = [
            ("--pick", self.pick),
            ("--doctor", self.doctor),
            ("--notify", self.notify),
            ("--last-plan", plans.last_plan),
            ("--plan", plans.plan.is_some()),
            ("--save-plan", plans.save_plan.is_some()),
            (
                "--json",
                self.json && !matches!(command, Command::List { .. } | Command::Restore { .. }),
            ),
            (
                "--dry-run",
                self.dry_run && matches!(command, Command::Watch { .. }),
            ),
        ];
        match misplaced.into_iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => bail!("{flag} cannot be used with this command"),
            None => Ok(()),
        }
    }
}
