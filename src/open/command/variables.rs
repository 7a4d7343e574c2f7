//! The variables that a tab must set or remove for a session: its account, and those it was seen with.

use std::collections::BTreeMap;

use super::wanted::Wanted;
use crate::agent::variables::{self, ACTIVATED};
use crate::model::Folder;
use crate::system::environment::Environment;
use crate::system::secrets;
use crate::system::text::shell_line_word;

/// An empty value removes a variable.
pub struct Changes(BTreeMap<String, String>);

impl Changes {
    pub fn new(wanted: &Wanted, environment: &Environment) -> Self {
        let (agent, account) = (wanted.agent(), &wanted.account);
        let mut changes = BTreeMap::new();
        if let Some(seen) = &wanted.launch.variables {
            changes.extend(
                variables::watched(agent.spec())
                    .filter(|name| !seen.contains_key(*name))
                    .map(|name| (name.to_owned(), String::new())),
            );
            changes.extend(
                seen.iter()
                    .filter_map(|(name, value)| Some((name.clone(), value.clone()?))),
            );
            changes.retain(|name, value| {
                secrets::is_name(name) && environment.get(name).unwrap_or_default() != value
            });
        }
        changes.extend(wanted.variables.iter().cloned());
        // Setting it to the default folder is not the same as leaving it unset.
        let relocation = agent.spec().relocation_variable;
        let points_away = environment.path(relocation).is_some_and(|value| {
            account.kind == Folder::Agents && value != agent.selector(&account.folder)
        });
        let selector = account
            .selector
            .as_ref()
            .map(|selector| selector.to_string_lossy().into());
        let to_default = || match agent.shares_relocation_variable() {
            true => agent.selector(&account.folder).to_string_lossy().into(),
            false => String::new(),
        };
        changes.extend(
            selector
                .or(points_away.then(to_default))
                .map(|value| (relocation.into(), value)),
        );
        Self(changes)
    }

    pub fn applied_to(&self, environment: &Environment) -> Environment {
        let mut environment = environment.clone();
        self.0
            .iter()
            .for_each(|(name, value)| environment.set(name, value));
        environment
    }

    pub fn sets_any(&self, names: &[&str]) -> bool {
        self.set().any(|(name, _)| names.contains(&name.as_str()))
    }

    /// Words to put before a command.
    pub fn assignments(&self) -> Vec<String> {
        let mut words: Vec<_> = self
            .set()
            .map(|(name, value)| format!("{name}={}", shell_line_word(value)))
            .collect();
        let activated = self
            .set()
            .filter(|(name, _)| ACTIVATED.contains(&name.as_str()));
        let folders = Vec::from_iter(
            activated
                .rev()
                .map(|(_, folder)| shell_line_word(&format!("{folder}/bin:"))),
        );
        words.extend((!folders.is_empty()).then(|| format!("PATH={}\"$PATH\"", folders.concat())));
        words
    }

    pub fn unset(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|(_, value)| value.is_empty())
            .map(|(name, _)| name.as_str())
    }

    fn set(&self) -> impl DoubleEndedIterator<Item = (&String, &String)> {
        self.0.iter().filter(|(_, value)| !value.is_empty())
    }
}
