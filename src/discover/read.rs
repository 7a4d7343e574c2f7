//! Reads in full the sessions that are to be shown or opened.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::Discovery;
use crate::agent::Agent;
use crate::cluster::{Judged, Outcome};
use crate::model::time::SAME_MOMENT;
use crate::model::{
    Account, Details, History, How, Key, Moment, Origin, Problem, Reason, Session, Stored, Verdict,
    is_directory_name,
};

/// Which session a history is of.
#[derive(Clone)]
pub struct Found {
    pub agent: &'static dyn Agent,
    pub account: Arc<Account>,
    pub stored: Stored,
    pub origin: Origin,
    /// How it ended by its agent's files alone.
    pub reported: Option<How>,
}

impl Found {
    pub fn key(&self) -> Key {
        Key::new(self.agent.spec().name, &self.stored.id)
    }

    /// A session of which no run is known, as its transcript alone has it.
    pub fn read_unjudged(
        agent: &'static dyn Agent,
        account: Arc<Account>,
        stored: Stored,
    ) -> Session {
        let found = Self {
            agent,
            account,
            stored,
            origin: Origin::Terminal,
            reported: None,
        };
        found.read(None, Reason::EndedEarlier, None)
    }

    /// As its transcript and its latest run have it.
    fn read(&self, history: Option<&History>, reason: Reason, lost_at: Option<Moment>) -> Session {
        let mut details = self
            .agent
            .describe(&self.stored)
            .unwrap_or_else(|error| Details {
                problems: vec![match error.kind() {
                    std::io::ErrorKind::NotFound => Problem::blocking("its transcript is gone"),
                    _ => Problem::warning(format!("its transcript could not be read: {error}")),
                }],
                ..Details::default()
            });
        let run = history.map(History::latest);
        let started = run
            .filter(|run| !run.was_prompted)
            .and_then(|run| run.started);
        let was_idle = details
            .last_active
            .is_some_and(|used| Some(used + SAME_MOMENT) < started);
        if let Some(run) = run {
            // A hook reports the directory at the start, and a session can move after that.
            details.cwd = run
                .directory
                .clone()
                .filter(|_| !details.relocated)
                .unwrap_or(details.cwd);
            details.title = run.title.clone().unwrap_or(details.title);
            details.origin = self.origin;
            details.interrupted &= !run.is_open() && !was_idle;
            details.was_asking = details.interrupted && run.was_asking;
            // What was safe inside a container is not safe here.
            if run.elsewhere.is_some() && !self.agent.spec().end_bypass(&mut details) {
                details.problems.push(Problem::blocking(
                    "it ran elsewhere with its permission checks off, and would here too",
                ));
            }
        }
        if !is_directory_name(&details.cwd) {
            details.cwd.clear();
        }
        Session {
            provider: self.agent.spec().name,
            account: (*self.account).clone(),
            stored: self.stored.clone(),
            details,
            reason,
            loss: None,
            lost_at,
            launch: run.and_then(|run| run.launch.clone()),
            selector: run.and_then(|run| run.selector.clone()),
            was_idle,
            opened_at: run.and_then(|run| run.started),
            tab: run.and_then(|run| run.tab),
            around: None,
            place: run.and_then(|run| run.place.clone()),
            moved: false,
        }
    }
}

impl Discovery<'_> {
    /// The judged sessions that pass the test, the newest first.
    pub fn judged(
        &self,
        outcome: &Outcome,
        test: impl Fn(&Stored, &Judged) -> bool + Sync,
    ) -> Vec<Session> {
        let all = self
            .found
            .par_iter()
            .zip(&self.histories)
            .zip(&outcome.verdicts);
        let chosen = all.filter(|((found, _), judged)| test(&found.stored, judged));
        let read = |((found, history), judged): ((&Found, &History), &Judged)| {
            let is_dated = !matches!(
                judged.reason,
                Reason::InPocket(_) | Reason::WrittenBeforeLoss
            );
            let lost_at = judged
                .loss
                .filter(|_| is_dated)
                .map(|loss| outcome.losses[loss].moment);
            let mut session = found.read(Some(history), judged.reason.clone(), lost_at);
            let saved_at = self.saved.as_ref().map(|set| set.saved_at);
            session.loss = outcome.loss_of(judged, history.latest(), saved_at);
            if let (Reason::Saved, Some(set)) = (&judged.reason, &self.saved) {
                session.around = set.around(&session.key());
            }
            session
        };
        self.annotated(chosen.map(read).collect())
    }

    pub fn lost(&self, outcome: &Outcome) -> Vec<Session> {
        self.judged(outcome, |_, judged| {
            judged.reason.verdict() == Verdict::Lost
        })
    }

    /// The sessions that had no part in the verdicts and pass the test, the newest first.
    pub fn others(&self, test: impl Fn(&Stored) -> bool + Sync) -> Vec<Session> {
        let left_out = self
            .left_out
            .par_iter()
            .filter(|(found, _)| test(&found.stored));
        let mut sessions: Vec<_> = left_out
            .map(|(found, history)| {
                let reason = if history.latest().is_open() {
                    Reason::Running
                } else {
                    Reason::EndedEarlier
                };
                found.read(Some(history), reason, None)
            })
            .collect();
        let recent = self
            .found
            .iter()
            .chain(self.left_out.iter().map(|(found, _)| found));
        let recent: HashSet<_> = recent
            .map(|found| (found.agent.spec().name, &found.stored.id))
            .collect();
        for survey in &self.surveys {
            let older = survey.sessions.par_iter().filter(|stored| {
                test(stored) && !recent.contains(&(survey.provider(), &stored.id))
            });
            sessions.par_extend(older.map(|stored| {
                let agent = survey.agent;
                let mut session =
                    Found::read_unjudged(agent, survey.account.clone(), stored.clone());
                if self.swarm.as_ref().is_some_and(|swarm| {
                    swarm.runs(agent.spec(), &session.stored, &session.details)
                }) {
                    session.details.origin = Origin::Swarm;
                }
                session
            }));
        }
        self.annotated(sessions)
    }

    /// Both `judged` and `others`, for sessions that are asked for by name.
    pub fn named(&self, outcome: &Outcome, test: impl Fn(&Stored) -> bool + Sync) -> Vec<Session> {
        let mut sessions = self.judged(outcome, |stored, _| test(stored));
        sessions.extend(self.others(test));
        sessions
    }

    /// Whether the flags of this call ask for it.
    pub fn wants(&self, session: &Session) -> bool {
        self.settings.filter.admits(session.details.origin)
            && self
                .settings
                .wants_place(session.provider, Path::new(&session.details.cwd))
    }

    fn annotated(&self, mut sessions: Vec<Session>) -> Vec<Session> {
        sessions.retain(|session| !session.details.is_blank);
        for survey in &self.surveys {
            let is_its = |session: &&mut Session| {
                session.provider == survey.provider()
                    && session.account.folder == survey.account.folder
            };
            let mut own: Vec<_> = sessions.iter_mut().filter(is_its).collect();
            if !own.is_empty() {
                survey.agent.annotate(&survey.account, &mut own);
            }
        }
        sessions.sort_by(|a, b| {
            b.stored
                .written
                .cmp(&a.stored.written)
                .then_with(|| a.id().cmp(b.id()))
        });
        sessions
    }
}
