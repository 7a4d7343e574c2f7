//! Flags and environment become one checked settings value.

mod flags;
pub mod reference;
mod resolve;
mod settings;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, CommandFactory, FromArgMatches};

pub use self::flags::{Command, Flags, Naming};
pub use self::settings::{DriverChoice, Filter, NtmPaths, Opening, ResumeDialog, Settings};
use crate::agent::AGENTS;
use crate::system::environment::Environment;

/// An empty variable counts as unset. A hook and a notification must get through whatever the
/// variables that they have no use for are set to.
pub fn parse(arguments: &[OsString], environment: &Environment) -> Result<Flags, clap::Error> {
    let is_hook = arguments.get(1).is_some_and(|word| word == "hook");
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    let value = |flag: &Arg| environment.path(flag.get_env()?.to_str()?);
    let is_read = |flag: &Arg| match flag.get_help_heading() {
        _ if is_hook => ["state_dir", "fake_boot"].contains(&flag.get_id().as_str()),
        // To clap, a flag that overrides another conflicts with that one's variable.
        _ if flag.get_id() == "driver" && (has("--ui") || has("--api")) => false,
        Some("Opening") => !has("--notify"),
        _ => true,
    };
    let unset = |flag: &Arg| {
        !is_read(flag)
            || (value(flag).is_none()
                && flag
                    .get_env()
                    .is_some_and(|name| std::env::var_os(name).is_some()))
    };
    let command = definition();
    let is_of_command = (arguments.iter()).any(|word| command.find_subcommand(word).is_some());
    let is_a_flag = |word: &OsString| {
        let long = word.to_str().and_then(|word| word.strip_prefix("--"));
        long.is_some() && command.get_arguments().any(|flag| flag.get_long() == long)
    };
    // Copying every flag into every command is most of what parsing costs.
    let needs_commands = !arguments.iter().skip(1).all(is_a_flag);
    let mut command = command.mut_args(|flag| {
        let (is_unset, is_shared) = (unset(&flag), flag.is_global_set() && needs_commands);
        let flag = flag.global(is_shared);
        if is_unset { flag.env(None) } else { flag }
    });
    // A command's help would otherwise repeat every flag of the bare one.
    if has("-h") || ((has("--help") || has("help")) && is_of_command) {
        command = everyday(command);
    }
    let parsed = command
        .try_get_matches_from_mut(arguments)
        .and_then(|matches| Flags::from_arg_matches(&matches));
    parsed.map_err(|mut error| {
        let bad = error
            .get(ContextKind::InvalidValue)
            .map(|bad| PathBuf::from(bad.to_string()));
        let source = command
            .get_arguments()
            .find(|flag| bad.is_some() && value(flag) == bad);
        if let Some(name) = source.and_then(Arg::get_env) {
            let tip = format!("that value comes from {}", name.display());
            error.insert(
                ContextKind::Suggested,
                ContextValue::StyledStrs(vec![tip.into()]),
            );
        }
        error
    })
}

fn everyday(command: clap::Command) -> clap::Command {
    const REST: &str = "pfr --help and pfr man have the other flags.";
    let shorten = |flag: Arg| match flags::EVERYDAY_FLAGS.contains(&flag.get_id().as_str()) {
        true => {
            let has_value = flag.get_action().takes_values();
            flag.help_heading(None)
                .hide_env(true)
                .hide_possible_values(has_value)
        }
        false => flag.hide(true),
    };
    let command = command.mut_args(shorten).after_help(REST);
    command.mut_subcommands(|command| command.after_help(REST))
}

fn definition() -> clap::Command {
    Flags::command().mut_args(|flag| flag.hide_env_values(true))
}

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
