//! The sets that `pfr save` records, each in `sets/NAME.json`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::versioned::{self, Unusable};
use crate::model::{Boot, Group, Key, Launch, Moment, Place, ProcessId, Run, unless_damaged};
use crate::system::files;
use crate::system::machine::Machine;

/// The set of a plain `pfr save`, and the only one that plain `pfr` offers.
pub const DEFAULT: &str = "default";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Set {
    version: u64,
    pub saved_at: Moment,
    boot: Boot,
    pub sessions: Vec<Record>,
    #[serde(default, deserialize_with = "unless_damaged")]
    groups: Vec<Group>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, from = "serde_json::Value")]
pub enum Record {
    Whole(Box<Member>),
    Damaged(serde_json::Value),
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub key: Key,
    #[serde(default, deserialize_with = "unless_damaged")]
    pub title: String,
    pub directory: String,
    pub transcript: String,
    pub account: String,
    pub selector: Option<String>,
    pub permission_mode: String,
    pub launch: Option<Launch>,
    #[serde(default, deserialize_with = "unless_damaged")]
    pub place: Option<Place>,
    /// The process of its terminal, or else that of its tab.
    pub terminal: Option<ProcessId>,
}

/// By way of a value, so that a key that is given twice is no damage that `faults` cannot name.
impl From<serde_json::Value> for Record {
    fn from(value: serde_json::Value) -> Self {
        Box::deserialize(&value).map_or(Self::Damaged(value), Self::Whole)
    }
}

impl Set {
    pub fn new(members: Vec<Member>, groups: Vec<Group>, machine: &Machine) -> Self {
        Self {
            version: VERSION,
            saved_at: machine.now,
            boot: machine.boot.clone(),
            sessions: members
                .into_iter()
                .map(Box::new)
                .map(Record::Whole)
                .collect(),
            groups,
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        self.sessions.iter().filter_map(|record| match record {
            Record::Whole(member) => Some(&**member),
            Record::Damaged(_) => None,
        })
    }

    /// What is wrong with each session that cannot be opened.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        let fault = |record: &Record| match record {
            Record::Whole(member) => {
                let name = &member.key.provider;
                let is_unknown = crate::agent::named(name).is_none();
                is_unknown.then(|| format!("provider {name:?} is not one that pfr knows"))
            }
            Record::Damaged(value) => {
                let error = serde_path_to_error::deserialize::<_, Member>(value).err();
                error.map(|error| error.to_string())
            }
        };
        let records = self.sessions.iter().enumerate();
        records.filter_map(move |(at, record)| Some(format!("sessions[{at}]: {}", fault(record)?)))
    }

    pub fn member(&self, key: &Key) -> Option<&Member> {
        self.members().find(|member| member.key == *key)
    }

    pub fn around(&self, key: &Key) -> Option<Arc<Group>> {
        let group = self.groups.iter().find(|group| group.find(key).is_some());
        group.cloned().map(Arc::new)
    }

    /// Whether the last of these runs is the one that was saved, and its boot or its terminal is over.
    pub fn awaits(&self, key: &Key, runs: &[Run], machine: &Machine) -> bool {
        let is_saved =
            |run: &&Run| run.seen_by.is_some() && run.started.is_some_and(|it| it <= self.saved_at);
        let Some((member, _)) = self.member(key).zip(runs.last().filter(is_saved)) else {
            return false;
        };
        let server = |member: &Member| member.place.as_ref().map(|place| place.server.clone());
        let is_beside =
            |other: &&Member| member.terminal.is_none() || server(other) == server(member);
        let beside = self.members().filter(is_beside);
        let alive = beside.filter_map(|other| Some(machine.is_alive(other.terminal?)));
        let have_all_died = alive.max() == Some(false);
        self.boot.id != machine.boot.id || have_all_died
    }

    /// Replaces any set of that name, unless that may be whole and could not be read.
    pub fn save(&self, state_dir: &Path, name: &str) -> Result<()> {
        let (_lock, path) = (versioned::lock(state_dir)?, path(state_dir, name));
        match versioned::read::<Self>(&path, VERSION) {
            Err(Unusable::OutOfReach(why)) => {
                bail!("{} {why}; save under another name", path.display())
            }
            Err(Unusable::Damaged(_)) => files::set_aside(&path)?,
            Ok(_) => {}
        }
        let json = serde_json::to_string_pretty(self)? + "\n";
        files::save(&path, json.as_bytes())
    }
}

pub fn load(state_dir: &Path, name: &str) -> Result<Option<Set>> {
    let path = path(state_dir, name);
    let shown = path.display();
    match versioned::read(&path, VERSION) {
        Ok(set) => Ok(set),
        Err(Unusable::OutOfReach(why)) => bail!("{shown} {why}"),
        Err(Unusable::Damaged(why)) => {
            bail!("{shown} is damaged ({why}); mend it, or drop it with pfr forget --saved {name}")
        }
    }
}

pub fn names(state_dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(state_dir.join("sets")).into_iter().flatten();
    let name = |file: OsString| Some(file.to_str()?.strip_suffix(".json")?.to_owned());
    let mut names = Vec::from_iter(entries.filter_map(|entry| name(entry.ok()?.file_name())));
    names.sort();
    names
}

pub fn remove(state_dir: &Path, name: &str) -> Result<()> {
    let path = path(state_dir, name);
    fs::remove_file(&path).with_context(|| format!("could not remove {}", path.display()))
}

pub fn path(state_dir: &Path, name: &str) -> PathBuf {
    state_dir.join(format!("sets/{name}.json"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_key_that_is_given_twice_the_last_counts() {
        let text = r#"{"provider": "claude", "id": "a", "directory": "/old", "directory": "/new",
            "transcript": "", "account": "", "permission_mode": "plan"}"#;
        let record = serde_json::from_str(text).unwrap();
        assert!(matches!(record, Record::Whole(member) if member.directory == "/new"));
    }
}
