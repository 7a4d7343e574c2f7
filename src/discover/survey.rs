//! What one account holds: its markers, and a listing of its sessions.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use crate::agent::{Agent, Marked, Markers, accounts};
use crate::cli::Settings;
use crate::ledger::Ledger;
use crate::model::{Account, Key, SessionId, Stored};
use crate::system::machine::Machine;

pub struct Survey {
    pub agent: &'static dyn Agent,
    pub account: Arc<Account>,
    pub marked: Marked,
    /// One for each session that belongs to this account, the newest first.
    pub sessions: Vec<Stored>,
    /// `sessions` are only a chosen few.
    pub is_confined: bool,
    unreadable: Vec<(PathBuf, io::Error)>,
    has_dead_link: bool,
}

pub fn accounts_of(agent: &dyn Agent, settings: &Settings, ledger: &Ledger) -> Vec<Account> {
    let name = agent.spec().name;
    let roots = settings
        .roots
        .iter()
        .filter(|(provider, _)| *provider == name);
    let named =
        accounts::distinct(roots.map(|(_, root)| accounts::with_root(agent, root, &settings.home)));
    if !named.is_empty() {
        return named;
    }
    accounts::find(
        agent,
        &settings.environment,
        &settings.home,
        ledger.account_folders(name),
    )
}

impl Survey {
    /// Reads the markers, and nothing else yet.
    pub fn new(
        agent: &'static dyn Agent,
        account: Account,
        machine: &Machine,
        ledger: &Ledger,
    ) -> Self {
        let mut marked = agent.markers(&account, machine);
        if marked.state == Markers::Swept
            && ledger.has_markers_of(agent.spec().name, &account.folder, &machine.boot)
        {
            marked.state = Markers::SavedThisBoot;
        }
        Self {
            agent,
            account: Arc::new(account),
            marked,
            sessions: Vec::new(),
            is_confined: false,
            unreadable: Vec::new(),
            has_dead_link: false,
        }
    }

    pub fn list(&mut self) {
        if self.is_confined {
            return;
        }
        let listing = self.agent.list(&self.account);
        (self.sessions, self.unreadable) = (listing.sessions, listing.unreadable);
        let is_dead_link =
            |(_, error): &mut (_, io::Error)| error.kind() == io::ErrorKind::NotFound;
        self.has_dead_link = self.unreadable.extract_if(.., is_dead_link).count() > 0;
        // Before sorting, which scatters the ids over memory.
        let has_copies = HashSet::from_iter(self.sessions.iter().map(|stored| &stored.id)).len()
            < self.sessions.len();
        self.sessions.par_sort_unstable_by(|a, b| {
            (b.written, b.path.as_os_str()).cmp(&(a.written, a.path.as_os_str()))
        });
        if has_copies {
            // Of one session's files, the newest is the one in use.
            let mut seen = HashSet::default();
            self.sessions
                .retain(|stored| seen.insert(stored.id.clone()));
        }
    }

    /// Instead of a listing: one session, as it is now.
    pub fn add(&mut self, stored: &Stored) {
        self.sessions.push(self.agent.refresh(stored));
        self.sessions.sort_by_key(|stored| Reverse(stored.written));
    }

    pub fn provider(&self) -> &'static str {
        self.agent.spec().name
    }

    pub fn key(&self, id: &SessionId) -> Key {
        Key::new(self.provider(), id)
    }

    pub fn is_asked_for(&self, settings: &Settings) -> bool {
        settings.providers.contains(&self.provider())
    }

    pub fn is_partial(&self) -> bool {
        !self.unreadable.is_empty()
    }

    /// An empty folder, or a link to nothing, is how a disk looks that is not mounted.
    pub fn may_lack_a_disk(&self) -> bool {
        !self.is_confined && (self.has_dead_link || self.sessions.is_empty())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let unreadable = self.unreadable.iter().take(3);
        let unreadable =
            unreadable.map(|(path, error)| format!("could not check {}: {error}", path.display()));
        self.marked.warnings.iter().cloned().chain(unreadable)
    }
}
