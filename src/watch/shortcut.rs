//! On a long history a full look is costly. Between two of them, the watcher looks only at the
//! sessions that are open, which is enough to record who comes and goes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::discover::{Begun, Discovery, Survey};
use crate::model::{Account, How, Key, Run, Stored};

/// An account with fewer sessions is listed at every look.
const LONG: usize = 2000;
/// The pause after a full look, as a multiple of its length.
const REST: u32 = 300;

pub struct Shortcut {
    /// The long accounts, each with those of its open sessions that a full look has listed.
    accounts: Vec<(Arc<Account>, Vec<Stored>)>,
    was_open: Vec<Key>,
    pub full_look_due: Instant,
}

impl Shortcut {
    /// After a full look that `took` so long. There is none unless some account is long.
    pub fn after(discovery: &Discovery, took: Duration) -> Option<Self> {
        let long = (discovery.surveys.iter()).filter(|survey| survey.sessions.len() >= LONG);
        let mut shortcut = Self {
            accounts: Vec::from_iter(long.map(|survey| (survey.account.clone(), Vec::new()))),
            was_open: Vec::new(),
            full_look_due: Instant::now() + (took * REST).min(super::FULL_LOOK),
        };
        shortcut.note_who_is_open(discovery);
        (!shortcut.accounts.is_empty()).then_some(shortcut)
    }

    pub fn note_who_is_open(&mut self, discovery: &Discovery) {
        let open = (discovery.ledger.latest_runs()).filter(|(_, run)| run.is_open());
        self.was_open = open.map(|(key, _)| key.clone()).collect();
        for (account, stored) in &mut self.accounts {
            let recent = discovery.found.iter().zip(&discovery.histories);
            let open = recent
                .filter(|(found, history)| found.account == *account && history.latest().is_open());
            *stored = open.map(|(found, _)| found.stored.clone()).collect();
        }
    }

    pub fn apply(&self, begun: &mut Begun) {
        for (account, sessions) in &self.accounts {
            begun.confine(account, sessions);
        }
    }

    /// Whether several sessions have gone at once, or one that did not leave in good order.
    pub fn may_miss_a_loss(&self, discovery: &Discovery) -> bool {
        let latest = |key| discovery.ledger.runs(key).last();
        let gone = (self.was_open.iter()).filter(|key| !latest(key).is_some_and(Run::is_open));
        let was_killed = |key: &Key| {
            let is_so_in = |survey: &Survey| {
                let mut runs = (survey.marked.runs.get(&key.id).into_iter())
                    .chain(discovery.ledger.runs(key).last());
                runs.any(|run| match run.how() {
                    // A daemon holds a session that was quit, too.
                    Some(How::HungUp) => !survey.agent.is_held(&survey.account, &key.id),
                    how => how == Some(How::Died),
                })
            };
            let mut surveys = discovery.surveys.iter();
            surveys.any(|survey| survey.provider() == key.provider && is_so_in(survey))
        };
        gone.clone().count() > 1 || gone.clone().any(was_killed)
    }
}
