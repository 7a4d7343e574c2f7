//! The ledger's file.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::versioned::{self, Unusable};
use super::{Event, Ledger, Record, version_1};
use crate::model::{Boot, Key, Moment};
use crate::system::files;

const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
struct File<A, B, S> {
    version: u64,
    accounts: A,
    boots: B,
    sessions: S,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<Value>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Entry<K, R> {
    #[serde(flatten)]
    key: K,
    #[serde(flatten)]
    record: R,
}

pub struct Store {
    folder: PathBuf,
}

pub struct Loaded {
    /// Empty, if the file is unusable.
    pub ledger: Ledger,
    /// The latest boot in the file.
    pub boot: Option<Boot>,
    pub warning: Option<String>,
    /// The file may hold more than `ledger` does.
    pub is_partial: bool,
}

impl Store {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            folder: state_dir.into(),
        }
    }

    pub fn load(&self) -> Loaded {
        let (ledger, problem, is_partial) = match self.read() {
            Ok(ledger) => (ledger, None, false),
            Err(Unusable::OutOfReach(why)) => (
                Ledger::default(),
                Some(format!("{why}; going on without it")),
                true,
            ),
            Err(Unusable::Damaged(why)) => {
                let fate = match self.apply(&[], Moment::now()) {
                    Ok(()) => "it was set aside as ledger.json.damaged",
                    Err(_) => "going on without it",
                };
                (
                    Ledger::default(),
                    Some(format!("is damaged ({why}); {fate}")),
                    false,
                )
            }
        };
        let warning = problem.map(|problem| format!("{} {problem}", self.path().display()));
        Loaded {
            boot: ledger.boots.last().cloned(),
            ledger,
            warning,
            is_partial,
        }
    }

    /// Applies the events under the ledger's lock, and writes it only if it did change.
    pub fn apply(&self, events: &[Event], now: Moment) -> Result<()> {
        let (_lock, path) = (versioned::lock(&self.folder)?, self.path());
        let before = match self.read() {
            Ok(ledger) => ledger,
            Err(Unusable::OutOfReach(why)) => bail!("{} {why}", path.display()),
            Err(Unusable::Damaged(_)) => files::set_aside(&path).map(|()| Ledger::default())?,
        };
        let Some(ledger) = before.changed_by(events, now) else {
            return Ok(());
        };
        let sessions = ledger
            .sessions
            .iter()
            .map(|(key, record)| Entry { key, record });
        let file = File {
            version: VERSION,
            accounts: &ledger.accounts,
            boots: &ledger.boots,
            sessions: Vec::from_iter(sessions),
            unreadable: ledger.unreadable,
            unknown: ledger.unknown,
        };
        files::save(&path, &serde_json::to_vec(&file)?)
    }

    fn read(&self) -> Result<Ledger, Unusable> {
        let file = versioned::read(&self.path(), VERSION)?;
        Ok(file.map(decode).unwrap_or_default())
    }

    fn path(&self) -> PathBuf {
        self.folder.join("ledger.json")
    }
}

impl Ledger {
    /// The ledger after these events, unless it would be stored just as it is.
    pub fn changed_by(&self, events: &[Event], now: Moment) -> Option<Self> {
        let mut ledger = self.clone();
        events.iter().for_each(|event| ledger.apply(event, now));
        ledger.trim();
        Some(ledger).filter(|ledger| ledger != self)
    }
}

type Records = Vec<Box<RawValue>>;

fn decode(file: File<Option<Records>, Option<Records>, Records>) -> Ledger {
    let mut unreadable = file.unreadable;
    let accounts = each(file.accounts.unwrap_or_default(), &mut unreadable);
    let boots = each(file.boots.unwrap_or_default(), &mut unreadable);
    let sessions = if file.version < VERSION {
        let old: Vec<version_1::Record> = each(file.sessions, &mut unreadable);
        old.into_iter()
            .map(|record| record.migrate(&boots))
            .collect()
    } else {
        let entries: Vec<Entry<Key, Record>> = each(file.sessions, &mut unreadable);
        entries
            .into_iter()
            .map(|entry| (entry.key, entry.record))
            .collect()
    };
    Ledger {
        accounts,
        boots,
        sessions,
        unreadable,
        unknown: file.unknown,
    }
}

/// A bad record costs only itself.
fn each<T: DeserializeOwned>(records: Records, unreadable: &mut Vec<Value>) -> Vec<T> {
    let read = |record: Box<RawValue>| {
        let keep = |_: &_| unreadable.extend(serde_json::from_str(record.get()).ok());
        serde_json::from_str(record.get()).inspect_err(keep).ok()
    };
    records.into_iter().filter_map(read).collect()
}
