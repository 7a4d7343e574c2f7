//! `layouts.json`: the groups that sessions were last seen in. A session's record stays as it was
//! when it ended, however its terminal has changed since.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::versioned::{self, Unusable};
use crate::model::{Group, Key, Moment};
use crate::system::files;

const VERSION: u64 = 1;
const KEPT: usize = 100;

#[derive(Default, Serialize, Deserialize)]
struct File {
    version: u64,
    /// The newest first, and not decoded, so that what this version does not know survives.
    groups: Vec<Value>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// The newest first. What cannot be read costs only a layout.
pub fn load(state_dir: &Path) -> Vec<Group> {
    let file: Option<File> = versioned::read(&path(state_dir), VERSION).unwrap_or_default();
    let records = file.unwrap_or_default().groups;
    records.iter().filter_map(decode).collect()
}

/// `since` is the latest start among their sessions. A record from before that may be of an earlier run.
pub fn update(state_dir: &Path, fresh: &[Group], since: Option<Moment>) -> Result<()> {
    let known = load(state_dir);
    let is_known = |group: &Group| {
        let is_current = |old: &Group| {
            let (seen, group) = (old.seen, group.clone());
            seen >= since && *old == Group { seen, ..group }
        };
        let newest = |key| known.iter().find(|known| known.find(key).is_some());
        sessions(group).all(|key| newest(key).is_some_and(is_current))
    };
    if fresh.iter().all(is_known) {
        return Ok(());
    }
    let (_lock, path) = (versioned::lock(state_dir)?, path(state_dir));
    let mut file: File = match versioned::read(&path, VERSION) {
        Ok(file) => file.unwrap_or_default(),
        Err(Unusable::Damaged(_)) => files::set_aside(&path).map(|()| File::default())?,
        Err(Unusable::OutOfReach(why)) => bail!("{} {why}", path.display()),
    };
    file.version = VERSION;
    file.groups
        .splice(..0, fresh.iter().flat_map(serde_json::to_value));
    let mut placed = HashSet::new();
    // A record is needed while it is the newest of some session.
    let mut is_needed = |group: Group| {
        let before = placed.len();
        placed.extend(sessions(&group).cloned());
        placed.len() > before
    };
    file.groups
        .retain(|it| decode(it).is_none_or(&mut is_needed));
    file.groups.truncate(KEPT);
    files::save(&path, &serde_json::to_vec(&file)?)
}

fn sessions(group: &Group) -> impl Iterator<Item = &Key> {
    group.panes().filter_map(|pane| pane.session.as_ref())
}

fn decode(record: &Value) -> Option<Group> {
    Group::deserialize(record).ok()
}

fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("layouts.json")
}
