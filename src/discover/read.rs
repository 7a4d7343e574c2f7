//! Reads in full the sessions that are to be shown or opened.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::ntm::Swarm;
use super::{Discovery, Survey};
use crate::agent::{Agent, Depth};
use crate::cluster::{Judged, Outcome};
use crate::model::time::SAME_MOMENT;
use crate::model::{
    Account, Details, History, How, Key, Origin, Problem, Reason, Session, Stored, Verdict,
    is_directory_name,
};

/// Closed sessions: few at first, to show the newest at once, and never so many as to fill the memory.
const FIRST_PAGE: usize = 250;
const PAGE: usize = 1000;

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
        Self::unjudged(agent, account, stored).read(None, Reason::EndedEarlier, Depth::Full)
    }

    fn unjudged(agent: &'static dyn Agent, account: Arc<Account>, stored: Stored) -> Self {
        Self {
            agent,
            account,
            stored,
            origin: Origin::Terminal,
            reported: None,
        }
    }

    /// The session, from its transcript and its latest run.
    fn read(&self, history: Option<&History>, reason: Reason, depth: Depth) -> Session {
        let mut details = self
            .agent
            .describe_to(&self.stored, depth)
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
            lost_at: None,
            launch: run.and_then(|run| run.launch.clone()),
            selector: run.and_then(|run| run.selector.clone()),
            was_idle,
            opened_at: run.and_then(|run| run.started),
            around: None,
            place: run.and_then(|run| run.place.clone()),
            moved: false,
        }
    }
}

/// A session that has not been read yet.
#[derive(Clone, Copy)]
enum Unread<'a> {
    Judged(&'a Found, &'a History, &'a Judged),
    /// Recent, but with no part in the verdicts.
    LeftOut(&'a (Found, History)),
    Older(&'a Survey, &'a Stored),
}

impl Unread<'_> {
    fn stored(&self) -> &Stored {
        match *self {
            Self::Judged(found, ..) | Self::LeftOut((found, _)) => &found.stored,
            Self::Older(_, stored) => stored,
        }
    }

    fn reason(&self) -> &Reason {
        match self {
            Self::Judged(.., judged) => &judged.reason,
            Self::LeftOut((_, history)) if history.latest().is_open() => &Reason::Running,
            _ => &Reason::EndedEarlier,
        }
    }
}

impl Discovery<'_> {
    /// The judged sessions that pass the test, the newest first.
    pub fn judged(
        &self,
        outcome: &Outcome,
        test: impl Fn(&Stored, &Judged) -> bool,
    ) -> Vec<Session> {
        let passes =
            |it: &Unread| matches!(it, Unread::Judged(_, _, judged) if test(it.stored(), judged));
        self.read(
            &Vec::from_iter(self.recent(outcome).filter(passes)),
            outcome,
            Depth::Full,
        )
    }

    pub fn lost(&self, outcome: &Outcome) -> Vec<Session> {
        self.judged(outcome, |_, judged| {
            judged.reason.verdict() == Verdict::Lost
        })
    }

    /// Of all sessions, however old, those that pass the test; the newest first.
    pub fn named(&self, outcome: &Outcome, test: impl Fn(&Stored) -> bool) -> Vec<Session> {
        self.read(&self.all(outcome, test), outcome, Depth::Full)
    }

    /// Every session that the flags ask for, by verdict and then the newest first. A page is read
    /// only when it is asked for, and the first has all that are not closed. The closed are read to `depth`.
    pub fn pages<'s>(
        &'s self,
        outcome: &'s Outcome,
        depth: Depth,
    ) -> impl ExactSizeIterator<Item = Vec<Session>> + 's {
        let mut all = self.all(outcome, |_| true);
        all.par_sort_unstable_by_key(|it| (it.reason().verdict(), Reverse(it.stored().written)));
        let first = all.partition_point(|it| it.reason().verdict() != Verdict::Closed) + FIRST_PAGE;
        let count = all.len().saturating_sub(first).div_ceil(PAGE) + 1;
        let end_of = move |page: usize| first + page * PAGE;
        (0..count).map(move |page| {
            let start = page.checked_sub(1).map_or(0, end_of);
            let mut sessions = self.read(&all[start..end_of(page).min(all.len())], outcome, depth);
            sessions.retain(|session| self.wants(session));
            sessions.sort_by_key(Session::verdict);
            sessions
        })
    }

    fn recent<'s>(&'s self, outcome: &'s Outcome) -> impl Iterator<Item = Unread<'s>> {
        let judged = (self.found.iter().zip(&self.histories)).zip(&outcome.verdicts);
        judged
            .map(|((found, history), judged)| Unread::Judged(found, history, judged))
            .chain(self.left_out.iter().map(Unread::LeftOut))
    }

    fn all<'s>(&'s self, outcome: &'s Outcome, test: impl Fn(&Stored) -> bool) -> Vec<Unread<'s>> {
        let found = (self.found.iter()).chain(self.left_out.iter().map(|(found, _)| found));
        let recent =
            HashSet::from_iter(found.map(|found| (found.agent.spec().name, &found.stored.id)));
        let mut all = Vec::from_iter(self.recent(outcome).filter(|it| test(it.stored())));
        // Untouched capacity costs nothing, and growing would.
        all.reserve(self.surveys.iter().map(|it| it.sessions.len()).sum());
        for survey in &self.surveys {
            let is_older = |stored: &&Stored| !recent.contains(&(survey.provider(), &stored.id));
            let older = survey
                .sessions
                .iter()
                .filter(|it| test(it))
                .filter(is_older);
            all.extend(older.map(|stored| Unread::Older(survey, stored)));
        }
        all
    }

    fn read(&self, unread: &[Unread], outcome: &Outcome, of_closed: Depth) -> Vec<Session> {
        let read = |unread: &Unread| {
            let reason = unread.reason().clone();
            // A swarm's sessions are known by their first prompts.
            let can_skim = reason.verdict() == Verdict::Closed && self.swarm.is_none();
            let depth = if can_skim { of_closed } else { Depth::Full };
            match *unread {
                Unread::Judged(found, history, judged) => {
                    let session = found.read(Some(history), reason, depth);
                    self.with_its_loss(session, history, judged, outcome)
                }
                Unread::LeftOut((found, history)) => found.read(Some(history), reason, depth),
                Unread::Older(Survey { agent, account, .. }, stored) => {
                    let found = Found::unjudged(*agent, account.clone(), stored.clone());
                    let mut session = found.read(None, reason, depth);
                    let is_in = |swarm: &Swarm| swarm.runs(agent.spec(), stored, &session.details);
                    if self.swarm.as_ref().is_some_and(is_in) {
                        session.details.origin = Origin::Swarm;
                    }
                    session
                }
            }
        };
        self.annotated(unread.par_iter().map(read).collect())
    }

    fn with_its_loss(
        &self,
        mut session: Session,
        history: &History,
        judged: &Judged,
        outcome: &Outcome,
    ) -> Session {
        let is_dated = !matches!(
            judged.reason,
            Reason::InPocket(_) | Reason::WrittenBeforeLoss
        );
        let loss = judged.loss.filter(|_| is_dated);
        session.lost_at = loss.map(|loss| outcome.losses[loss].moment);
        let saved_at = self.saved.as_ref().map(|set| set.saved_at);
        session.loss = outcome.loss_of(judged, history.latest(), saved_at);
        if let (Reason::Saved, Some(set)) = (&judged.reason, &self.saved) {
            session.around = set.around(&session.key());
        }
        session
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
