//! pfr's own record of sessions: it outlasts the markers that the first agent to start deletes.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::evidence::{How, Memory, Standing};
use crate::session::{Launch, Session, SessionId};
use crate::system::machine::Boot;
use crate::system::process::ProcessId;
use crate::system::{DAY, Time, files, now};

const VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 16 << 20;
/// Records of sessions that are neither open nor lost go once they are this old or this many.
const SETTLED_AGE: Time = 30.0 * DAY;
const SETTLED_COUNT: usize = 200;
/// No outage is this long, so a session that nobody has asked for by then is not missed.
const UNSETTLED_AGE: Time = 365.0 * DAY;
const BOOTS_KEPT: usize = 8;
const RECORD_LIMIT: usize = 2000;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    #[serde(default)]
    pub accounts: Vec<KnownAccount>,
    /// The latest boots in which it was written, the oldest first.
    #[serde(default)]
    pub boots: Vec<Boot>,
    /// The last pocket before a boot, from before reopening moved its mtimes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pocket: Option<KnownPocket>,
    pub sessions: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownAccount {
    pub provider: String,
    pub folder: String,
    /// The boot in which its markers were copied here before any had been swept.
    pub saved_in_boot: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownPocket {
    pub boot: String,
    pub anchor: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub provider: String,
    pub id: SessionId,
    #[serde(flatten)]
    pub memory: Memory,
    /// The folder of the account that it ran under, which matters where accounts share transcripts.
    #[serde(default)]
    pub account: String,
    /// Where its process ran; empty when only the transcript tells.
    #[serde(default)]
    pub cwd: String,
    /// The transcript's size at a time when the session had not exited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(flatten)]
    pub launch: Launch,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<ProcessId>,
    /// The first process of its tab.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tab: Option<ProcessId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_tmux: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub notified: bool,
}

impl Record {
    /// Whether it is open, or lost and still on offer.
    pub fn is_pending(&self) -> bool {
        match self.memory {
            Memory::Open { .. } => true,
            Memory::Ended { standing, .. } => {
                matches!(standing, Standing::Lost | Standing::Outlived)
            }
        }
    }

    pub fn time(&self) -> Time {
        match self.memory {
            Memory::Open { since, .. } => since,
            Memory::Ended { ending, .. } => ending.by,
        }
    }
}

impl Ledger {
    pub fn get(&self, provider: &str, id: &SessionId) -> Option<&Record> {
        Some(&self.sessions[self.position(provider, id).ok()?])
    }

    pub fn of(&self, session: &Session) -> Option<&Record> {
        self.get(session.provider, &session.id)
    }

    /// Gives a session a new memory, and keeps the rest of its record.
    pub fn remember(&mut self, provider: &str, id: &SessionId, memory: Memory) -> &mut Record {
        let position = self.position(provider, id).unwrap_or_else(|gap| {
            let record = Record {
                provider: provider.into(),
                id: id.clone(),
                memory: memory.clone(),
                account: String::new(),
                cwd: String::new(),
                size: None,
                launch: Launch::default(),
                process: None,
                tab: None,
                outside_tmux: false,
                notified: false,
            };
            self.sessions.insert(gap, record);
            gap
        });
        let record = &mut self.sessions[position];
        record.notified &= record.memory.is_same_event(&memory);
        record.memory = memory;
        record
    }

    pub fn note_boot(&mut self, boot: &Boot) {
        if !self.boots.iter().any(|known| known.id == boot.id) {
            self.boots
                .drain(..self.boots.len().saturating_sub(BOOTS_KEPT - 1));
            self.boots.push(boot.clone());
        }
    }

    pub fn remove(&mut self, session: &Session) {
        if let Ok(position) = self.position(session.provider, &session.id) {
            self.sessions.remove(position);
        }
    }

    pub fn account(&mut self, provider: &str, folder: &Path) -> &mut KnownAccount {
        let is_it =
            |known: &KnownAccount| known.provider == provider && Path::new(&known.folder) == folder;
        let position = self.accounts.iter().position(is_it).unwrap_or_else(|| {
            self.accounts.push(KnownAccount {
                provider: provider.into(),
                folder: folder.to_string_lossy().into(),
                saved_in_boot: None,
            });
            self.accounts.len() - 1
        });
        &mut self.accounts[position]
    }

    fn position(&self, provider: &str, id: &SessionId) -> Result<usize, usize> {
        self.sessions
            .binary_search_by(|record| (record.provider.as_str(), &record.id).cmp(&(provider, id)))
    }

    fn sort(&mut self) {
        self.sessions
            .sort_by(|a, b| (&a.provider, &a.id).cmp(&(&b.provider, &b.id)));
    }

    fn trim(&mut self) {
        // By the newest record and not by the clock, which may have jumped.
        let newest = self
            .sessions
            .iter()
            .map(Record::time)
            .fold(0.0, Time::max)
            .min(now());
        self.sessions.sort_by(|a, b| b.time().total_cmp(&a.time()));
        let this_boot = self.boots.last().map(|boot| boot.id.clone());
        let mut settled = 0;
        self.sessions.retain(|record| {
            let age = newest - record.time();
            match &record.memory {
                Memory::Open { boot, .. } if Some(boot) == this_boot.as_ref() => true,
                // A marker that is never swept would bring a forgotten session back.
                Memory::Ended { ending, .. } if ending.how == How::Forgotten => true,
                memory if record.is_pending() || memory.overrules_markers() => age < UNSETTLED_AGE,
                _ => {
                    settled += 1;
                    settled <= SETTLED_COUNT && age < SETTLED_AGE
                }
            }
        });
        self.sessions.truncate(RECORD_LIMIT);
        self.sort();
    }
}

/// The ledger's file.
pub struct Store {
    folder: PathBuf,
}

enum Unusable {
    Damaged(String),
    /// It may be whole, so it must be left as it is.
    Foreign(String),
}

impl Store {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            folder: state_dir.into(),
        }
    }

    /// An unusable ledger reads as an empty one, with a warning.
    pub fn load(&self) -> (Ledger, Option<String>) {
        let path = self.path();
        let warning = match self.read() {
            Ok(ledger) => return (ledger, None),
            Err(Unusable::Foreign(why)) => format!("{} {why}; going on without it", path.display()),
            Err(Unusable::Damaged(why)) => {
                let fate = match self.update(|_| ()) {
                    Ok(()) => "it was set aside as ledger.json.damaged",
                    Err(_) => "going on without it",
                };
                format!("{} is damaged ({why}); {fate}", path.display())
            }
        };
        (Ledger::default(), Some(warning))
    }

    /// Changes the ledger under its lock, and writes it only if it did change.
    pub fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let _lock = self.lock()?;
        let path = self.path();
        let before = match self.read() {
            Ok(ledger) => ledger,
            Err(Unusable::Foreign(why)) => bail!("{} {why}", path.display()),
            Err(Unusable::Damaged(_)) => {
                files::set_aside(&path)?;
                Ledger::default()
            }
        };
        let mut ledger = before.clone();
        let result = change(&mut ledger);
        if ledger != before {
            ledger.version = VERSION;
            ledger.trim();
            files::save(&path, &serde_json::to_vec(&ledger)?)?;
        }
        Ok(result)
    }

    fn read(&self) -> Result<Ledger, Unusable> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let bytes = match files::read(&self.path(), SIZE_LIMIT) {
            Ok(bytes) => bytes,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(Ledger::default()),
                    ErrorKind::PermissionDenied => {
                        Err(Unusable::Foreign(format!("cannot be read: {error}")))
                    }
                    _ => Err(Unusable::Damaged(error.to_string())),
                };
            }
        };
        let bytes = files::without_bom(&bytes);
        match serde_json::from_slice::<Ledger>(bytes) {
            Ok(mut ledger) if ledger.version <= VERSION => {
                ledger.sort();
                Ok(ledger)
            }
            parsed => Err(match serde_json::from_slice(bytes) {
                Ok(Versioned { version }) if version > VERSION.into() => {
                    Unusable::Foreign(format!("is from a newer version of pfr (format {version})"))
                }
                _ => Unusable::Damaged(
                    parsed
                        .err()
                        .map(|error| error.to_string())
                        .unwrap_or_default(),
                ),
            }),
        }
    }

    fn lock(&self) -> Result<File> {
        let file = files::append_to(&self.folder.join("ledger.lock"))?;
        ensure!(
            files::lock_within(&file, LOCK_PATIENCE),
            "could not lock the ledger"
        );
        Ok(file)
    }

    fn path(&self) -> PathBuf {
        self.folder.join("ledger.json")
    }
}
