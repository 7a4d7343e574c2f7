//! On a long history a full look is costly. Between two of them, the watcher looks only at the
//! sessions that are open, which is enough to record who comes and goes.

use std::collections::HashSet;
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
    open: HashSet<Key>,
    killed: HashSet<Key>,
    pub full_look_due: Instant,
}

impl Shortcut {
    /// After a full look that `took` so long. There is none unless some account is long.
    pub fn after(discovery: &Discovery, took: Duration) -> Option<Self> {
        let long = (discovery.surveys.iter()).filter(|survey| survey.sessions.len() >= LONG);
        let mut shortcut = Self {
            accounts: Vec::from_iter(long.map(|survey| (survey.account.clone(), Vec::new()))),
            open: HashSet::new(),
            killed: HashSet::new(),
            full_look_due: Instant::now() + (took * REST).min(super::FULL_LOOK),
        };
        shortcut.note_how_things_stand(discovery);
        (!shortcut.accounts.is_empty()).then_some(shortcut)
    }

    pub fn note_how_things_stand(&mut self, discovery: &Discovery) {
        (self.open, self.killed) = (open(discovery), killed(discovery));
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
        self.open.difference(&open(discovery)).count() > 1
            || !killed(discovery).is_subset(&self.killed)
    }
}

fn open(discovery: &Discovery) -> HashSet<Key> {
    whose_run(discovery, |_, _, run| run.is_open())
}

fn killed(discovery: &Discovery) -> HashSet<Key> {
    whose_run(discovery, |survey, key, run| match run.how() {
        // A daemon holds a session that was quit, too.
        Some(How::HungUp) => !survey.agent.is_held(&survey.account, &key.id),
        how => how == Some(How::Died),
    })
}

/// The sessions whose marker, or whose latest run in the ledger, passes the test.
fn whose_run(discovery: &Discovery, test: fn(&Survey, &Key, &Run) -> bool) -> HashSet<Key> {
    let mut keys = HashSet::new();
    for survey in &discovery.surveys {
        let marked = (survey.marked.runs.iter()).map(|(id, run)| (survey.key(id), run));
        let recorded = (discovery.ledger.latest_runs())
            .filter(|(key, _)| key.provider == survey.provider())
            .map(|(key, run)| (key.clone(), run));
        let passed = marked
            .chain(recorded)
            .filter(|(key, run)| test(survey, key, run));
        keys.extend(passed.map(|(key, _)| key));
    }
    keys
}
