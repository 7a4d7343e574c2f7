//! What one agent's accounts hold: every transcript, and the evidence on those that can matter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::path::PathBuf;

use foldhash::{HashSet, HashSetExt};
use rayon::prelude::*;

use crate::agent::{Agent, Evidence, Inquiry, accounts, processes};
use crate::cluster::shortlist::{self, LATEST};
use crate::evidence::{Ending, How, Memory, Sign, Standing, Trace};
use crate::ledger::Ledger;
use crate::session::{Account, SessionId, Transcript};
use crate::settings::Settings;
use crate::system::machine::Machine;
use crate::system::{DAY, Time};

/// How much longer than other endings a session that was passed over stays maybe.
const PASSED_OVER_SPAN: Time = 28.0 * DAY;

pub struct Survey {
    pub agent: &'static dyn Agent,
    pub account: Account,
    /// One for each session that belongs to this account, the newest first.
    pub transcripts: Vec<Transcript>,
    pub evidence: Evidence,
    /// Its markers are as the last boot left them.
    pub is_intact: bool,
    /// Some of its transcripts could not be listed.
    pub is_partial: bool,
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
    let known = ledger
        .accounts
        .iter()
        .filter(|known| known.provider == name);
    accounts::find(
        agent,
        &settings.environment,
        &settings.home,
        known.map(|known| PathBuf::from(&known.folder)),
    )
}

impl Survey {
    /// Reads the markers, and nothing else yet.
    pub fn begin(
        agent: &'static dyn Agent,
        account: Account,
        machine: &Machine,
        ledger: &Ledger,
    ) -> Self {
        let mut evidence = agent.markers(&account, machine);
        let is_intact = evidence.complete_before == Time::INFINITY;
        let was_saved = ledger.accounts.iter().any(|known| {
            account.folder.to_str() == Some(&known.folder)
                && known.saved_in_boot.as_ref() == Some(&machine.boot.id)
        });
        if was_saved {
            evidence.complete_before = evidence.complete_before.max(machine.boot.time);
        }
        Self {
            agent,
            account,
            transcripts: Vec::new(),
            evidence,
            is_intact,
            is_partial: false,
        }
    }

    pub fn list(&mut self) {
        let listing = self.agent.list(&self.account);
        self.is_partial = !listing.unreadable.is_empty();
        let unreadable = listing.unreadable.iter().take(3);
        let warnings = unreadable
            .map(|(folder, error)| format!("could not check {}: {error}", folder.display()));
        self.evidence.warnings.extend(warnings);
        self.transcripts = listing.transcripts;
        self.transcripts.sort_unstable_by(|a, b| {
            b.mtime
                .total_cmp(&a.mtime)
                .then_with(|| b.path.cmp(&a.path))
        });
        // Of one session's files, the newest is the one in use.
        let mut seen = HashSet::with_capacity(self.transcripts.len());
        let is_first: Vec<_> = self
            .transcripts
            .iter()
            .map(|transcript| seen.insert(&transcript.id))
            .collect();
        let mut is_first = is_first.into_iter();
        self.transcripts.retain(|_| is_first.next() == Some(true));
    }

    pub fn provider(&self) -> &'static str {
        self.agent.spec().name
    }

    pub fn trace(&self, id: &SessionId) -> &Trace {
        self.evidence
            .traces
            .get(id)
            .unwrap_or(&self.evidence.otherwise)
    }

    /// Has the agent look into the sessions that can matter, and returns their positions.
    pub fn investigate(
        &mut self,
        machine: &Machine,
        ledger: &Ledger,
        horizon: Time,
        also: &(dyn Fn(&Transcript) -> bool + Sync),
    ) -> Vec<usize> {
        let provider = self.provider();
        let remembered = |transcript: &Transcript| {
            ledger
                .get(provider, &transcript.id)
                .is_some_and(|record| match record.memory {
                    Memory::Open { .. } => true,
                    Memory::Ended {
                        ending,
                        standing: Standing::PassedOver,
                    } => ending.by >= horizon - PASSED_OVER_SPAN,
                    Memory::Ended { ending, .. } => {
                        !ending.is_deliberate() && (record.is_pending() || ending.by >= horizon)
                    }
                })
        };
        let mut chosen: Vec<bool> = (self.transcripts.par_iter())
            .map(|transcript| {
                also(transcript)
                    || remembered(transcript)
                    || self.evidence.traces.contains_key(&transcript.id)
            })
            .collect();
        let recent = self
            .transcripts
            .iter()
            .map(|transcript| transcript.mtime)
            .take_while(|&time| time >= horizon);
        choose_by_time(&recent.zip(0..).collect::<Vec<_>>(), &mut chosen);

        let transcripts: Vec<_> = self.transcripts.iter().collect();
        let shortlist: Vec<_> = transcripts
            .iter()
            .zip(&chosen)
            .filter(|(_, chosen)| **chosen)
            .map(|(transcript, _)| *transcript)
            .collect();
        let inquiry = Inquiry {
            account: &self.account,
            machine,
            transcripts: &transcripts,
            shortlist: &shortlist,
            horizon,
            size_while_open: &|id| ledger.get(provider, id)?.size,
        };
        self.agent.investigate(&inquiry, &mut self.evidence);

        // An agent's log can time an exit that no mtime shows.
        let mut exits = Vec::new();
        for (position, transcript) in self.transcripts.iter().enumerate() {
            match self
                .evidence
                .traces
                .get(&transcript.id)
                .map(|trace| &trace.sign)
            {
                Some(Sign::Ended(Ending {
                    how: How::Exited,
                    at,
                    ..
                })) => exits.push((*at, position)),
                Some(Sign::Ended(Ending { how: How::Quit, .. })) | None => {}
                Some(_) => chosen[position] = true,
            }
        }
        exits.sort_by(|a, b| b.0.total_cmp(&a.0));
        choose_by_time(&exits, &mut chosen);
        (0..chosen.len())
            .filter(|&position| chosen[position])
            .collect()
    }
}

/// Chooses the latest few, and all that share their moment with another.
fn choose_by_time(newest_first: &[(Time, usize)], chosen: &mut [bool]) {
    let bursts = shortlist::bursts(newest_first, |(time, _)| *time);
    let together = bursts
        .filter(|burst| shortlist::could_be_a_loss(burst.len()))
        .flatten();
    for (_, position) in newest_first.iter().take(LATEST).chain(together) {
        chosen[*position] = true;
    }
}

/// Leaves each session to the account that has most of it, so that a backup copy adds nothing.
pub fn drop_copies(surveys: &mut [Survey], ledger: &Ledger) {
    if surveys.len() < 2 {
        return;
    }
    let roots: Vec<_> = surveys
        .iter()
        .map(|survey| survey.account.root.canonicalize().ok())
        .collect();
    let mut owners: HashMap<SessionId, (usize, _)> = HashMap::new();
    for (index, survey) in surveys.iter().enumerate() {
        // A copy has copied markers too. Only among accounts that share one folder do they tell.
        let is_shared = roots.iter().filter(|root| **root == roots[index]).count() > 1;
        for transcript in &survey.transcripts {
            let record = ledger.get(survey.provider(), &transcript.id);
            let claim = (
                // Where a session has several files, the later has the greater name.
                transcript.path.file_prefix().map(OsStr::to_owned),
                transcript.size,
                is_shared && survey.evidence.traces.contains_key(&transcript.id),
                record
                    .is_some_and(|record| survey.account.folder.to_str() == Some(&record.account)),
            );
            match owners.entry(transcript.id.clone()) {
                Entry::Occupied(owner) if matches!(owner.get(), (_, known) if *known >= claim) => {}
                entry => drop(entry.insert_entry((index, claim))),
            }
        }
    }
    for (index, survey) in surveys.iter_mut().enumerate() {
        survey
            .transcripts
            .retain(|transcript| owners[&transcript.id].0 == index);
    }
}

/// The sessions of an agent that are on screen by a marker in any of its accounts, or by argv.
pub fn on_screen(surveys: &[Survey], machine: &Machine) -> HashMap<SessionId, (Trace, Strength)> {
    let traces = surveys.iter().flat_map(|survey| &survey.evidence.traces);
    let open = traces.filter(|(_, trace)| trace.sign == Sign::Open);
    let mut found: HashMap<_, _> = open
        .map(|(id, trace)| (id.clone(), (trace.clone(), Strength::Marker)))
        .collect();
    let Some(agent) = surveys.first().map(|survey| survey.agent) else {
        return found;
    };
    // After a switch of conversation, argv still names the one that was left.
    let claimed: Vec<_> = found
        .values()
        .filter_map(|(trace, _)| trace.process)
        .collect();
    for running in processes::running(agent.spec(), machine) {
        let process = running.status.map(|status| status.id);
        if let Some(id) = agent
            .named_in(&running.given)
            .filter(|_| !process.is_some_and(|id| claimed.contains(&id)))
        {
            let opened = running.status.and_then(|status| status.started);
            let trace = Trace {
                process,
                opened,
                ..Sign::Open.into()
            };
            found.entry(id).or_insert((trace, Strength::Argv));
        }
    }
    found
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    Marker,
    /// The process may be parked at a dialog, or have moved on.
    Argv,
}
