//! The variables that a tab must set or remove for a session: its account, and those it was seen with.

use std::collections::BTreeMap;
use std::path::PathBuf;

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
            let absent = variables::watched(agent.spec()).filter(|name| !seen.contains_key(*name));
            changes.extend(absent.map(|name| (name.to_owned(), String::new())));
            let stored = seen.clone().into_iter();
            changes.extend(stored.filter_map(|(name, value)| Some((name, value?))));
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
        let to_default = || match agent.shares_relocation_variable() {
            true => agent.selector(&account.folder),
            false => PathBuf::new(),
        };
        if let Some(value) = account.selector.clone().or(points_away.then(to_default)) {
            changes.insert(relocation.into(), value.to_string_lossy().into());
        }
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
        let (mut words, mut folders) = (Vec::new(), String::new());
        for (name, value) in self.set() {
            words.push(format!("{name}={}", shell_line_word(value)));
            if ACTIVATED.contains(&name.as_str()) {
                folders.insert_str(0, &shell_line_word(&format!("{value}/bin:")));
            }
        }
        words.extend((!folders.is_empty()).then(|| format!("PATH={folders}\"$PATH\"")));
        words
    }

    pub fn unset(&self) -> impl Iterator<Item = &str> {
        let empty = self.0.iter().filter(|(_, value)| value.is_empty());
        empty.map(|(name, _)| name.as_str())
    }

    fn set(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(_, value)| !value.is_empty())
    }
}
