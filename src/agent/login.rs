//! Asks an agent whether an account is logged in. A logged-out agent can look ready.

use std::path::Path;
use std::time::Duration;

use super::Agent;
use crate::model::Account;
use crate::system::child;
use crate::system::environment::Environment;

pub const PATIENCE: Duration = Duration::from_secs(6);

/// A version too old to keep markers may take the question for a prompt.
pub fn can_ask(agent: &dyn Agent, account: &Account) -> bool {
    let spec = agent.spec();
    spec.login_query.is_some()
        && spec
            .markers
            .is_none_or(|folder| account.folder.join(folder).is_dir())
}

/// Only a clear answer counts as logged out.
pub fn is_logged_out(
    agent: &dyn Agent,
    program: &Path,
    account: &Account,
    environment: &Environment,
) -> bool {
    let spec = agent.spec();
    let mut command = environment.command(program);
    command.args(spec.login_query.unwrap_or_default());
    let variable = spec.relocation_variable;
    match &account.selector {
        Some(selector) => command.env(variable, selector),
        None if environment.path(variable) == Some(agent.selector(&account.folder)) => &mut command,
        None => command.env_remove(variable),
    };
    child::run(&mut command, "", PATIENCE).is_ok_and(|answer| agent.is_logged_out(account, &answer))
}
