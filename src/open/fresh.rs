//! The variables for a terminal that pfr starts: its caller's, less the caller's project and agent.

use std::collections::HashMap;
use std::time::Duration;

use crate::agent::AGENTS;
use crate::agent::variables::{ACTIVATED, OF_A_PROJECT};
use crate::cli::Settings;
use crate::system::child;
use crate::system::environment::Environment;

const OF_AN_ACTIVATION: [&str; 9] = [
    "VIRTUAL_ENV_PROMPT",
    "_OLD_VIRTUAL_PATH",
    "CONDA_SHLVL",
    "CONDA_PROMPT_MODIFIER",
    "PIPENV_ACTIVE",
    "POETRY_ACTIVE",
    "PYENV_VERSION",
    "OLDPWD",
    "SHLVL",
];
/// Agents set these so that no command of theirs waits for a person.
const OF_AN_AGENTS_SHELL: [&str; 10] = [
    "GIT_EDITOR",
    "GIT_PAGER",
    "GH_PAGER",
    "PAGER",
    "NO_COLOR",
    "CI",
    "GIT_TERMINAL_PROMPT",
    "COREPACK_ENABLE_AUTO_PIN",
    "NoDefaultCurrentDirectoryInExePath",
    "AI_AGENT",
];
const PATIENCE: Duration = Duration::from_secs(3);

/// An rc file sets again whichever of these the user always has.
pub fn environment(settings: &Settings) -> Environment {
    let mut environment = settings.environment.clone();
    if environment.get("DIRENV_DIFF").is_some() {
        // Outside any project, direnv prints how to undo what it has loaded.
        let undone = child::output(
            environment
                .command("direnv")
                .args(["export", "json"])
                .current_dir("/"),
            PATIENCE,
        );
        let undone: HashMap<String, Option<String>> =
            serde_json::from_str(&undone.unwrap_or_default()).unwrap_or_default();
        undone
            .into_iter()
            .for_each(|(name, value)| environment.set(&name, value.unwrap_or_default()));
    }
    let activated = Vec::from_iter(
        ACTIVATED
            .iter()
            .filter_map(|name| Some(environment.path(name)?.join("bin"))),
    );
    let path = environment.path("PATH").unwrap_or_default();
    let path = std::env::join_paths(
        std::env::split_paths(&path).filter(|folder| !activated.contains(folder)),
    );
    environment.set("PATH", path.unwrap_or_default());

    let specs = || AGENTS.iter().map(|agent| agent.spec());
    let launchers = Vec::from_iter(specs().map(|spec| spec.launcher_variable()));
    let routes = specs()
        .flat_map(|spec| [spec.endpoint_variables, spec.credentials])
        .flatten()
        .copied();
    let of_an_agent = routes
        .chain(OF_AN_AGENTS_SHELL)
        .filter(|_| settings.is_in_agent);
    let of_a_project = OF_A_PROJECT.iter().copied().chain(OF_AN_ACTIVATION);
    let accounts = (AGENTS.iter())
        .filter(|agent| !agent.shares_relocation_variable())
        .map(|agent| agent.spec().relocation_variable);
    environment
        .without(of_a_project.chain(accounts).chain(of_an_agent))
        .without(launchers.iter().map(String::as_str))
}
