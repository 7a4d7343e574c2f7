//! Agents and the ledger in, each recent session's history out. What is seen is saved at once,
//! before any agent can sweep it away.

mod gather;
pub mod live;
mod ntm;
mod owners;
mod read;
mod survey;
mod window;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use self::gather::{Gatherer, Recent};
pub use self::read::Found;
pub use self::survey::{Survey, accounts_of};
use crate::agent::{self, AGENTS, Agent, Markers, accounts};
use crate::cli::Settings;
use crate::cluster::Evidence;
use crate::cluster::merge::News;
use crate::cluster::timeline::Timeline;
use crate::ledger::sets::{self, Set};
use crate::ledger::{Event, Ledger, Loaded, Store};
use crate::model::time::DAY;
use crate::model::{
    Account, Elsewhere, End, Folder, History, How, Key, Moment, Origin, Proof, Run, Session,
    Source, Stored,
};
use crate::system::machine::Machine;

/// Who is looking.
#[derive(Clone, Copy, Default)]
pub enum Observer {
    #[default]
    Command,
    /// It last saw every open session alive at this time, unless it has only just started.
    Watcher(Option<Moment>),
    /// Reads every session, however old.
    #[cfg(test)]
    Thorough,
}

/// A discovery that has read the ledger and the markers, which is quick.
pub struct Begun<'a> {
    settings: &'a Settings,
    machine: Machine,
    loaded: Loaded,
    surveys: Vec<Survey>,
}

pub struct Discovery<'a> {
    pub settings: &'a Settings,
    pub machine: Machine,
    /// With all that this discovery has added.
    pub ledger: Ledger,
    /// That of a plain `pfr save`.
    pub saved: Option<Set>,
    pub surveys: Vec<Survey>,
    /// What is to be judged; and in the same order, which session each is.
    pub histories: Vec<History>,
    pub found: Vec<Found>,
    /// The recent sessions that are blank, or of a kind that was not asked for.
    pub left_out: Vec<(Found, History)>,
    pub warnings: Vec<String>,
    /// Something could not be read, so finding nothing proves nothing.
    pub is_partial: bool,
    /// Running sessions could not be told from dead ones, so nothing was saved.
    pub is_blind: bool,
    /// What the ledger is to learn, if it is to be written.
    news: Option<Vec<Event>>,
    swarm: Option<ntm::Swarm>,
    prompts: Vec<Moment>,
}

/// Looks at every agent, asked for or not: its evidence must be saved, and its loss lends its time.
/// `also` are accounts to look at besides the usual ones.
pub fn begin<'a>(settings: &'a Settings, machine: Machine, also: &[(&str, Account)]) -> Begun<'a> {
    let mut loaded = Store::new(&settings.state_dir).load();
    loaded
        .ledger
        .apply(&Event::Boot(machine.boot.clone()), machine.now);
    let survey = |&agent: &&'static dyn Agent| {
        let also = also
            .iter()
            .filter(|(provider, _)| *provider == agent.spec().name);
        let usual = accounts_of(agent, settings, &loaded.ledger).into_iter();
        let accounts = accounts::distinct(usual.chain(also.map(|(_, account)| account.clone())));
        let survey = |account| Survey::new(agent, account, &machine, &loaded.ledger);
        Vec::from_iter(accounts.into_iter().map(survey))
    };
    let surveys = AGENTS.par_iter().flat_map_iter(survey).collect();
    Begun {
        settings,
        machine,
        loaded,
        surveys,
    }
}

impl<'a> Begun<'a> {
    /// Those that have an account.
    pub fn agents(&self) -> Vec<&'static dyn Agent> {
        let of_one = self.surveys.chunk_by(|a, b| a.provider() == b.provider());
        of_one.map(|surveys| surveys[0].agent).collect()
    }

    /// The agents of which a session has probably been lost, going by the markers alone.
    pub fn likely_lost(&self) -> impl Iterator<Item = &'static str> {
        let shows_loss = |survey: &&Survey| {
            survey.is_asked_for(self.settings)
                && survey.marked.runs.iter().any(|(id, run)| {
                    let known = self.loaded.ledger.runs(&survey.key(id)).last();
                    run.how() == Some(How::Died)
                        && run.elsewhere.is_none()
                        && run.origin != Some(Origin::Headless)
                        && known.is_none_or(|run| run.choice.is_none())
                })
        };
        self.surveys.iter().filter(shows_loss).map(Survey::provider)
    }

    /// Looks at these sessions of the account, and lists no others.
    pub fn confine(&mut self, account: &Account, sessions: &[Stored]) {
        for survey in self.surveys.iter_mut().filter(|it| *it.account == *account) {
            survey.is_confined = true;
            sessions.iter().for_each(|stored| survey.add(stored));
        }
    }

    pub fn finish(self, observer: Observer) -> Discovery<'a> {
        let mut discovery = self.look(observer);
        let unsaved = discovery.save_evidence().err();
        (discovery.warnings).extend(unsaved.map(|error| format!("{error:#}")));
        discovery
    }

    /// For a caller that has work to do during `save_evidence`, which waits for the disk.
    pub fn look(self, observer: Observer) -> Discovery<'a> {
        let Self {
            settings,
            machine,
            loaded,
            mut surveys,
        } = self;
        let ((), swarm) = rayon::join(
            || surveys.par_iter_mut().for_each(Survey::list),
            || (machine.processes(), ntm::Swarm::load(&settings.ntm)).1,
        );
        owners::leave_each_session_to_one_account(&mut surveys, &loaded.ledger);
        let (saved, unread_set) = match sets::load(&settings.state_dir, sets::DEFAULT) {
            Ok(set) => (set, None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let gatherer = Gatherer {
            saved: saved.as_ref(),
            settings,
            machine: &machine,
            ledger: &loaded.ledger,
            swarm: swarm.as_ref(),
            observer,
        };
        let prompts = |survey: &Survey| {
            survey
                .agent
                .prompt_times(&survey.account, machine.boot.time)
        };
        let ((recent, events), prompts) = rayon::join(
            || gatherer.gather(&surveys, &window::of(&gatherer, &surveys)),
            || surveys.iter().flat_map(prompts).collect(),
        );

        let asked_for = || {
            surveys
                .iter()
                .filter(|survey| survey.is_asked_for(settings))
        };
        let mut warnings = Vec::from_iter(loaded.warning.into_iter().chain(unread_set));
        warnings.extend(asked_for().flat_map(Survey::warnings));
        let absent = absent_accounts(settings, &loaded.ledger, &surveys, &recent);
        let is_partial =
            loaded.is_partial || !absent.is_empty() || asked_for().any(Survey::is_partial);
        warnings.extend(absent);
        let mut runs = surveys
            .iter()
            .flat_map(|survey| survey.marked.runs.values());
        let is_blind =
            machine.is_blind() || runs.any(|run| run.elsewhere == Some(Elsewhere::OutsideSandbox));
        if is_blind {
            warnings.push("could not read the process table or the boot, as in a sandbox, so running sessions may be listed as lost; nothing is saved".into());
        }
        for Recent { found, history, .. } in &recent {
            if let Run {
                end: End::Open(Proof::NoTerminal),
                process: Some(process),
                ..
            } = history.latest()
            {
                warnings.push(format!(
                    "{} has lost its terminal; end it with kill {}",
                    found.key(),
                    process.pid
                ));
            }
        }

        let events = [account_events(&surveys, &recent), events].concat();
        let changed = loaded.ledger.changed_by(&events, machine.now);
        let is_new_boot = loaded.boot.is_some_and(|boot| {
            boot.id != machine.boot.id || !boot.time.is_near(machine.boot.time)
        });
        // Most runs have nothing new to say, and then need neither the lock nor a state folder.
        let news = (!is_blind && (changed.is_some() || is_new_boot)).then_some(events);
        let (judged, left_out): (Vec<_>, Vec<_>) = recent.into_iter().partition(|one| one.counts);
        let (found, histories) = judged
            .into_iter()
            .map(|one| (one.found, one.history))
            .unzip();
        Discovery {
            news,
            prompts,
            saved,
            settings,
            ledger: changed.unwrap_or(loaded.ledger),
            histories,
            found,
            left_out: left_out
                .into_iter()
                .map(|one| (one.found, one.history))
                .collect(),
            machine,
            surveys,
            warnings,
            is_partial,
            is_blind,
            swarm,
        }
    }
}

impl Discovery<'_> {
    pub fn evidence(&self) -> Evidence<'_> {
        let boots: Vec<_> = self.ledger.boots().iter().map(|boot| boot.time).collect();
        Evidence {
            histories: &self.histories,
            timeline: Timeline::new(&self.histories, &self.prompts, &boots, self.machine.now),
            timing: self.settings.timing,
            has_markers: self
                .surveys
                .iter()
                .any(|survey| survey.marked.state.exist()),
        }
    }

    pub fn history(&self, key: &Key) -> Option<&History> {
        let judged = self.found.iter().zip(&self.histories);
        let mut all = judged.chain(
            self.left_out
                .iter()
                .map(|(found, history)| (found, history)),
        );
        all.find(|(found, _)| found.stored.id == key.id && found.agent.spec().name == key.provider)
            .map(|(_, history)| history)
    }

    /// Records the same news, such as a choice, of each of these sessions' latest runs.
    pub fn record<'s>(
        &self,
        sessions: impl IntoIterator<Item = &'s Session>,
        news: &News,
    ) -> Result<()> {
        let events = sessions.into_iter().flat_map(|session| {
            let run = self
                .ledger
                .runs(&session.key())
                .is_empty()
                .then(|| Run::ended_at(How::Released, session.stored.written));
            let run = run.map(|unread| {
                self.history(&session.key())
                    .map_or(unread, |history| history.latest().clone())
            });
            run.map(News::from)
                .into_iter()
                .chain([news.clone()])
                .map(|news| Event::Session(session.key(), news))
        });
        self.save(&Vec::from_iter(events))
    }

    pub fn save_evidence(&self) -> Result<()> {
        let saved = self.news.as_ref().map_or(Ok(()), |news| self.save(news));
        saved.context("the evidence is not saved")
    }

    fn save(&self, events: &[Event]) -> Result<()> {
        let events = [&[Event::Boot(self.machine.boot.clone())], events].concat();
        Store::new(&self.settings.state_dir).apply(&events, self.machine.now)
    }
}

/// The latest run of each of these sessions, by a fresh look at them alone. Nothing is saved.
pub fn recheck(settings: &Settings, sessions: &[&Session]) -> Vec<Run> {
    let (machine, mut ledger) = (
        settings.machine(),
        Store::new(&settings.state_dir).load().ledger,
    );
    ledger.apply(&Event::Boot(machine.boot.clone()), machine.now);
    let mut surveys: Vec<Survey> = Vec::new();
    for session in sessions {
        let is_its = |survey: &Survey| {
            survey.provider() == session.provider && survey.account.folder == session.account.folder
        };
        let position = surveys.iter().position(is_its).unwrap_or_else(|| {
            surveys.push(Survey::new(
                agent::of(session),
                session.account.clone(),
                &machine,
                &ledger,
            ));
            surveys.len() - 1
        });
        surveys[position].add(&session.stored);
    }
    let gatherer = Gatherer {
        settings,
        machine: &machine,
        ledger: &ledger,
        saved: None,
        swarm: None,
        observer: Observer::Command,
    };
    let (recent, _) = gatherer.gather(&surveys, &window::Window::EVERYTHING);
    let latest = |session: &&Session| {
        let own = recent.iter().find(|one| one.found.key() == session.key());
        own.map_or(Run::ended_at(How::Unknown, session.stored.written), |one| {
            one.history.latest().clone()
        })
    };
    sessions.iter().map(latest).collect()
}

/// An account is remembered once it has a session in the ledger, or markers that were saved whole.
fn account_events(surveys: &[Survey], recent: &[Recent]) -> Vec<Event> {
    let in_use: HashSet<_> = recent
        .iter()
        .filter(|one| one.is_stored)
        .map(|one| &one.found.account.folder)
        .collect();
    let event = |survey: &Survey| {
        let markers_saved =
            survey.marked.state == Markers::Intact && !survey.is_partial() && !survey.is_confined;
        let folder = &survey.account.folder;
        (survey.account.kind == Folder::Agents && (markers_saved || in_use.contains(folder))).then(
            || Event::Account {
                provider: survey.provider(),
                folder: folder.clone(),
                markers_saved,
            },
        )
    };
    surveys.iter().filter_map(event).collect()
}

/// A warning for each account that has gone, whole or in part, with a session that may still be missed.
fn absent_accounts(
    settings: &Settings,
    ledger: &Ledger,
    surveys: &[Survey],
    recent: &[Recent],
) -> Vec<String> {
    let latest_work = recent
        .iter()
        .filter(|one| one.counts)
        .map(|one| one.history.last_used)
        .max();
    let is_pending = |(key, run): &(&Key, &Run)| {
        settings.providers.contains(&key.provider.as_str())
            && (run.how().is_none_or(|how| how != How::Quit) && run.choice.is_none())
            && latest_work < Some(run.until() + DAY)
    };
    let warning = |(key, run): (&Key, &Run)| {
        // A path that is not UTF-8 was not stored as it is.
        let folder =
            (run.account.as_deref()).filter(|it| !it.contains(char::REPLACEMENT_CHARACTER))?;
        let had_transcript = run.size.or(run.exit_offset).is_some();
        let lacks_it = |survey: &Survey| {
            survey.account.folder == Path::new(folder)
                && survey.may_lack_a_disk()
                && !recent.iter().any(|one| one.found.stored.id == key.id)
                && !survey.sessions.iter().any(|stored| stored.id == key.id)
        };
        let what = match std::fs::symlink_metadata(folder) {
            Err(_) => "it is gone",
            Ok(_) if had_transcript && surveys.iter().any(lacks_it) => "sessions are gone from it",
            Ok(_) => return None,
        };
        Some(format!(
            "could not check {folder}: {what}; if its disk is not mounted, mount it"
        ))
    };
    let warnings = ledger.latest_runs().filter(is_pending).filter_map(warning);
    Vec::from_iter(BTreeSet::from_iter(warnings))
}

impl Observer {
    fn source(self) -> Source {
        match self {
            Self::Watcher(_) => Source::Watcher,
            _ => Source::Agent,
        }
    }
}
