//! pfr's own record of runs and of the user's choices. It outlasts the markers that the first agent
//! to start deletes. It holds no verdict, and changes only by `Ledger::apply`.

pub mod layouts;
pub mod sets;
mod store;
mod version_1;
mod versioned;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::store::{Loaded, Store};
use crate::cluster::merge::{self, News};
use crate::model::{Boot, Choice, How, Key, Moment, Run};

const BOOTS_KEPT: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    accounts: Vec<KnownAccount>,
    /// The boots in which it was written, the current one last.
    boots: Vec<Boot>,
    /// In the order in which they last changed.
    sessions: IndexMap<Key, Record>,
    /// Records that this version cannot read, and fields that it does not know. Both are kept.
    unreadable: Vec<Value>,
    unknown: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownAccount {
    pub provider: String,
    pub folder: String,
    /// The boot in which its markers were copied here before any had been swept.
    pub saved_in_boot: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    runs: Vec<Run>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// This is the current boot. It comes before any news from that boot.
    Boot(Boot),
    Account {
        provider: &'static str,
        folder: PathBuf,
        markers_saved: bool,
    },
    Session(Key, News),
    Prune(Key),
}

impl Ledger {
    pub fn apply(&mut self, event: &Event, now: Moment) {
        match event {
            Event::Boot(boot) => match self.boots.last_mut().filter(|last| last.id == boot.id) {
                Some(last) if last.time.is_near(boot.time) => {}
                Some(last) => last.time = boot.time,
                None => {
                    for record in self.sessions.values_mut() {
                        merge::apply(&mut record.runs, &News::Rebooted(boot.time), now);
                    }
                    self.boots.retain(|known| known.id != boot.id);
                    self.boots.push(boot.clone());
                    self.boots
                        .drain(..self.boots.len().saturating_sub(BOOTS_KEPT));
                }
            },
            Event::Account {
                provider,
                folder,
                markers_saved,
            } => {
                let position = self.position(provider, folder).unwrap_or_else(|| {
                    self.accounts.push(KnownAccount {
                        provider: (*provider).into(),
                        folder: folder.to_string_lossy().into(),
                        saved_in_boot: None,
                        unknown: Map::new(),
                    });
                    self.accounts.len() - 1
                });
                if *markers_saved {
                    self.accounts[position].saved_in_boot =
                        self.boots.last().map(|boot| boot.id.clone());
                }
            }
            Event::Session(key, news) => {
                let mut runs = self.runs(key).to_vec();
                merge::apply(&mut runs, news, now);
                // These describe a transcript as it is now, and are not stored.
                runs.iter_mut()
                    .for_each(|run| (run.last_used, run.doubt) = (None, None));
                if runs != self.runs(key) {
                    let record = self.sessions.shift_remove(key).unwrap_or_default();
                    self.sessions.insert(key.clone(), Record { runs, ..record });
                }
            }
            Event::Prune(key) if self.runs(key).last().is_some_and(Run::is_open) => {}
            Event::Prune(key) => drop(self.sessions.shift_remove(key)),
        }
    }

    /// The oldest first.
    pub fn runs(&self, key: &Key) -> &[Run] {
        self.sessions.get(key).map_or(&[], |record| &record.runs)
    }

    /// Each session with its latest run.
    pub fn latest_runs(&self) -> impl Iterator<Item = (&Key, &Run)> {
        self.sessions
            .iter()
            .filter_map(|(key, record)| Some((key, record.runs.last()?)))
    }

    pub fn boots(&self) -> &[Boot] {
        &self.boots
    }

    pub fn account_folders(&self, provider: &str) -> impl Iterator<Item = PathBuf> {
        let own = self
            .accounts
            .iter()
            .filter(move |known| known.provider == provider);
        own.map(|known| known.folder.clone().into())
    }

    pub fn has_markers_of(&self, provider: &str, folder: &Path, boot: &Boot) -> bool {
        let saved = self
            .position(provider, folder)
            .map(|at| &self.accounts[at].saved_in_boot);
        saved.is_some_and(|saved| saved.as_ref() == Some(&boot.id))
    }

    fn position(&self, provider: &str, folder: &Path) -> Option<usize> {
        let is_it =
            |known: &KnownAccount| known.provider == provider && Path::new(&known.folder) == folder;
        self.accounts.iter().position(is_it)
    }

    /// Each kind of record has its own room, so that a flood of one kind evicts no other. Within a
    /// kind the one unchanged for longest goes; no time is compared, since the clock may be wrong.
    fn trim(&mut self) {
        // Quits; exits and hang-ups; deaths and open sessions; what the user forgot or skipped.
        let mut room = [200usize, 1000, 1000, 1000];
        self.sessions.reverse();
        self.sessions.retain(|_, record| {
            let kind = match record
                .runs
                .last()
                .map(|run| (merge::settled(run), run.choice))
            {
                Some((_, Some(Choice::Forgotten | Choice::Skipped))) => 3,
                Some((None | Some(How::Died), _) | (_, Some(Choice::Picked(_)))) => 2,
                None | Some((Some(How::Quit | How::Released), _)) => 0,
                Some(_) => 1,
            };
            room[kind]
                .checked_sub(1)
                .map(|left| room[kind] = left)
                .is_some()
        });
        self.sessions.reverse();
    }
}
