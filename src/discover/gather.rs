//! Puts each session's reports together with its runs in the ledger.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::ntm::Swarm;
use super::window::Window;
use super::{Found, Observer, Survey, live};
use crate::agent::{Glance, Markers, Scan};
use crate::cli::Settings;
use crate::cluster::merge::{self, News};
use crate::ledger::sets::Set;
use crate::ledger::{Event, Ledger};
use crate::model::time::{DAY, ONE_ACTION, SAME_MOMENT, bursts};
use crate::model::{
    Doubt, Elsewhere, End, History, How, Moment, Origin, Proof, Run, SessionId, Stored, TMUX,
};
use crate::system::machine::Machine;

/// Fewer sessions that share an mtime are not taken for a tool's work.
const LEAST_BULK: usize = 5;

pub struct Gatherer<'a> {
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub ledger: &'a Ledger,
    /// That of a plain `pfr save`.
    pub saved: Option<&'a Set>,
    pub swarm: Option<&'a Swarm>,
    pub observer: Observer,
}

pub struct Recent {
    pub found: Found,
    pub history: History,
    /// It has a part in the verdicts.
    pub counts: bool,
    pub is_stored: bool,
}

/// A session with what its agent says of it.
struct Reported<'a> {
    survey: &'a Survey,
    stored: &'a Stored,
    glance: Glance,
    is_in_scope: bool,
    runs: Vec<Run>,
}

impl Gatherer<'_> {
    /// Also gives what the ledger is to learn.
    pub fn gather(&self, surveys: &[Survey], window: &Window) -> (Vec<Recent>, Vec<Event>) {
        let agents: Vec<_> = surveys
            .chunk_by(|a, b| a.provider() == b.provider())
            .collect();
        let of_agent = |surveys: &&[Survey]| {
            let open = live::open_runs(
                surveys[0].agent,
                surveys.iter().map(|survey| &survey.marked),
                self.machine,
            );
            let mut reported: Vec<_> = surveys
                .iter()
                .flat_map(|survey| self.report(survey, window, &open))
                .collect();
            self.follow_successors(&mut reported);
            undo_bulk_touches(&mut reported);
            let mut events = Vec::new();
            let recent: Vec<_> = reported
                .into_iter()
                .map(|one| self.merge(one, &mut events))
                .collect();
            events.extend(self.of_unlisted(&surveys[0], &recent, open));
            (recent, events)
        };
        let (recent, events): (Vec<_>, Vec<_>) = agents.par_iter().map(of_agent).unzip();
        (recent.into_iter().flatten().collect(), events.concat())
    }

    /// When it was last used, if it has a part in the verdicts.
    pub fn work_in(&self, survey: &Survey, stored: &Stored) -> Option<Moment> {
        let (glance, _) = self.glance(survey, stored);
        self.counts(&glance)
            .then(|| glance.last_active.unwrap_or(stored.written))
    }

    fn counts(&self, glance: &Glance) -> bool {
        self.settings.filter.admits(glance.origin) && !glance.is_blank && glance.successor.is_none()
    }

    /// Also tells whether it is among the agents and places that were asked for.
    fn glance(&self, survey: &Survey, stored: &Stored) -> (Glance, bool) {
        let known = self.ledger.runs(&survey.key(&stored.id)).last();
        let place = survey
            .marked
            .runs
            .get(&stored.id)
            .or(known)
            .and_then(|run| run.place.as_ref());
        let swarm = self
            .swarm
            .filter(|_| place.is_none_or(|place| place.terminal == TMUX));
        let needs_details = swarm.is_some() || self.settings.filter.projects_only;
        if let Some(glance) = (!needs_details)
            .then(|| survey.agent.glance(stored))
            .flatten()
        {
            return (glance, survey.is_asked_for(self.settings));
        }
        let mut details = survey.agent.describe(stored).unwrap_or_default();
        if swarm.is_some_and(|swarm| swarm.runs(survey.agent.spec(), stored, &details)) {
            details.origin = Origin::Swarm;
        }
        (
            (&details).into(),
            self.settings
                .wants_place(survey.provider(), Path::new(&details.cwd)),
        )
    }

    fn report<'s>(
        &self,
        survey: &'s Survey,
        window: &Window,
        open: &HashMap<SessionId, Run>,
    ) -> Vec<Reported<'s>> {
        let mut wanted = window.choose(self, survey, open);
        let scan = Scan {
            account: &survey.account,
            machine: self.machine,
            marked: &survey.marked,
            all: &survey.sessions,
            wanted: &wanted,
            since: window.since,
        };
        let mut runs: foldhash::HashMap<_, Vec<_>> = Default::default();
        for (id, run) in survey.agent.runs(&scan) {
            runs.entry(id).or_default().push(run);
        }
        let listed: HashSet<_> = wanted.iter().map(|stored| &stored.id).collect();
        if runs.keys().any(|id| !listed.contains(id)) {
            wanted.extend(
                survey
                    .sessions
                    .iter()
                    .filter(|stored| runs.contains_key(&stored.id) && !listed.contains(&stored.id)),
            );
        }
        let one = |&stored: &&'s Stored| {
            let marker = survey.marked.runs.get(&stored.id);
            let mut runs = runs
                .get(&stored.id)
                .cloned()
                .unwrap_or_else(|| Vec::from_iter(marker.cloned()));
            if runs.is_empty() {
                let doubt = (survey.marked.state == Markers::Unreadable)
                    .then_some(Doubt::MarkersUnreadable);
                runs.push(Run {
                    doubt,
                    ..Run::ended_between(
                        How::Unknown,
                        stored.written,
                        self.machine.gone_by(stored.written),
                    )
                });
            }
            // The agent has had its say on its own marker: its log can show that a held session was left.
            if !marker.is_some_and(Run::is_open) && !runs.iter().any(Run::is_open) {
                runs.extend(
                    open.get(&stored.id)
                        .cloned()
                        .or_else(|| self.still_running(survey, stored, &runs, open)),
                );
            }
            // Most recent sessions were left by a typed command, which tells enough.
            let quit = runs
                .last()
                .filter(|run| run.how() == Some(How::Quit) && run.origin == Some(Origin::Terminal));
            let (glance, is_in_scope) = match quit
                .filter(|_| self.swarm.is_none() && !self.settings.filter.projects_only)
            {
                Some(run) => (
                    Glance {
                        last_active: Some(run.last_alive),
                        ..Glance::default()
                    },
                    survey.is_asked_for(self.settings),
                ),
                None => self.glance(survey, stored),
            };
            Reported {
                survey,
                stored,
                glance,
                is_in_scope,
                runs,
            }
        };
        wanted.par_iter().map(one).collect()
    }

    /// The process that a hook reported is alive, and nothing says that it has left the session.
    fn still_running(
        &self,
        survey: &Survey,
        stored: &Stored,
        reported: &[Run],
        open: &HashMap<SessionId, Run>,
    ) -> Option<Run> {
        let known = self
            .ledger
            .runs(&survey.key(&stored.id))
            .last()
            .filter(|run| run.is_open())?;
        let is_free = |process| {
            self.machine.is_alive(process) && !open.values().any(|run| run.process == Some(process))
        };
        (reported.iter().all(Run::is_unexplained) && known.process.is_some_and(is_free)).then(
            || Run {
                process: known.process,
                ..Run::open(known.started, self.machine.now)
            },
        )
    }

    /// A conversation that goes on under a new id runs in a background job, but is still shown in
    /// the terminal of the old id. So until it is opened by its new id, the old one's runs are its own.
    fn follow_successors(&self, reported: &mut [Reported]) {
        let is_predecessor = |one: &Reported| {
            one.glance.successor.is_some() && one.glance.origin == Origin::Terminal
        };
        for first in Vec::from_iter((0..reported.len()).filter(|&at| is_predecessor(&reported[at])))
        {
            let next = |&at: &usize| {
                reported.iter().position(|other| {
                    Some(&other.stored.id) == reported[at].glance.successor.as_ref()
                })
            };
            let Some(last) = std::iter::successors(Some(first), next)
                .take(reported.len())
                .skip(1)
                .last()
            else {
                continue;
            };
            let inherit = |run: &Run| Run {
                origin: Some(Origin::Terminal),
                size: None,
                exit_offset: None,
                directory: None,
                ..run.clone()
            };
            let inherited: Vec<_> = reported[first].runs.iter().map(inherit).collect();
            let heir = &mut reported[last];
            if heir.glance.origin == Origin::Headless {
                let was_reopened = self.ledger.runs(&heir.survey.key(&heir.stored.id)).len() > 1;
                heir.runs.retain(|run| {
                    run.origin
                        .map_or(was_reopened, |origin| origin == Origin::Terminal)
                });
                heir.runs.splice(..0, inherited);
                heir.glance.origin = Origin::Terminal;
            }
        }
    }

    fn merge(
        &self,
        Reported {
            survey,
            stored,
            mut glance,
            is_in_scope,
            runs: reports,
        }: Reported,
        events: &mut Vec<Event>,
    ) -> Recent {
        let (key, now) = (survey.key(&stored.id), self.machine.now);
        let last_used = glance.last_active.unwrap_or(stored.written);
        let reports: Vec<_> = reports
            .into_iter()
            .map(|run| self.complete(run, survey, stored, &glance))
            .collect();
        let reported = reports.last().and_then(Run::how);
        let gone = (!reports.iter().any(Run::is_open)).then(|| self.gone());
        let news: Vec<_> = gone
            .into_iter()
            .chain(reports.into_iter().map(News::from))
            .collect();
        let known = self.ledger.runs(&key);
        let mut runs = known.to_vec();
        news.iter()
            .for_each(|news| merge::apply(&mut runs, news, now));
        let history = History {
            is_due_back: self
                .saved
                .is_some_and(|set| set.awaits(&key, &runs, self.machine)),
            runs,
            written: stored.written,
            last_used,
            has_heartbeat: survey.agent.spec().has_heartbeat,
            is_wanted: is_in_scope,
        };
        if matches!(glance.origin, Origin::Terminal | Origin::Headless) {
            glance.origin = history.latest().origin.unwrap_or(glance.origin);
        }

        // A quit stays in the agent's own files, and is of use here only to end a known run.
        let is_stored = !known.is_empty()
            || (glance.origin == Origin::Terminal
                && !matches!(reported, Some(How::Quit | How::Released)));
        // Where the agent keeps markers, a process that has none is at a dialog, and is not back yet.
        let is_unproven = |news: &News| matches!(news, News::Report(run) if run.end == End::Open(Proof::Arguments) && survey.marked.state.exist());
        let news = news
            .into_iter()
            .filter(|news| is_stored && !is_unproven(news));
        events.extend(news.map(|news| Event::Session(key.clone(), news)));
        Recent {
            found: Found {
                agent: survey.agent,
                account: survey.account.clone(),
                stored: stored.clone(),
                origin: glance.origin,
                reported,
            },
            history,
            counts: self.counts(&glance),
            is_stored,
        }
    }

    /// Adds to an agent's report what is found in the same way for every agent.
    fn complete(&self, mut run: Run, survey: &Survey, stored: &Stored, glance: &Glance) -> Run {
        let Machine { boot, now, .. } = self.machine;
        run.account = Some(survey.account.folder.to_string_lossy().into());
        run.size = matches!(run.how(), None | Some(How::Died)).then_some(stored.size);
        run.last_used = glance.last_active;
        // An exit record that was not yet there when a run began cannot be older than that run.
        let disproves = |known: &Run| {
            known
                .size
                .zip(run.exit_offset)
                .is_some_and(|(size, exit)| size <= exit)
                && known.started > Some(run.until() + SAME_MOMENT)
        };
        if let Some(how) = run.how()
            && self
                .ledger
                .runs(&survey.key(&stored.id))
                .iter()
                .any(disproves)
        {
            (run.started, run.doubt) = (None, None);
            run = run.ending(how, stored.written, stored.written);
        }
        // The clock has started behind, so the time of the boot is no limit to anything.
        if let Some(how) = run
            .how()
            .filter(|_| stored.written > *now + ONE_ACTION && run.until() == boot.time)
        {
            run = run.ending(how, stored.written, boot.time.as_limit_of(stored.written));
        }
        match (run.end, glance.last_active) {
            (End::Open(_), _) => {
                let status = run
                    .process
                    .and_then(|process| self.machine.status(process.pid));
                if run.origin.unwrap_or(glance.origin) == Origin::Terminal
                    && status.is_some_and(|status| status.has_lost_its_terminal())
                {
                    run.end = End::Open(Proof::NoTerminal);
                }
                run = live::with_launch(run, survey.agent, self.machine, self.settings)
                    .reported_by(self.observer.source());
            }
            // Opened before this machine booted and used since: its files are synced from another.
            (End::Over { how: How::Died, .. }, Some(used))
                if run.process.is_none()
                    && run.started.is_some_and(|started| started < boot.time)
                    && (boot.time..=*now).contains(&used) =>
            {
                run.elsewhere = Some(Elsewhere::OtherMachine)
            }
            (End::Over { by, .. }, Some(used)) if (run.last_alive..=by).contains(&used) => {
                run.last_alive = used
            }
            _ => {}
        }
        run
    }

    /// A session has no transcript before its first prompt, and may have lost it since.
    fn of_unlisted(
        &self,
        survey: &Survey,
        recent: &[Recent],
        open: HashMap<SessionId, Run>,
    ) -> Vec<Event> {
        let listed: HashSet<_> = recent.iter().map(|one| &one.found.stored.id).collect();
        let has_gone = |(key, run): &(&crate::model::Key, &Run)| {
            key.provider == survey.provider()
                && run.is_open()
                && !listed.contains(&key.id)
                && !open.contains_key(&key.id)
                && !run
                    .process
                    .is_some_and(|process| self.machine.is_alive(process))
        };
        let mut events: Vec<_> = self
            .ledger
            .latest_runs()
            .filter(has_gone)
            .map(|(key, _)| Event::Session(key.clone(), self.gone()))
            .collect();
        let is_in_terminal = |run: &Run| match run.origin {
            Some(origin) => origin == Origin::Terminal,
            None => run.process.is_some() && run.end == End::Open(Proof::Reported),
        };
        for (id, run) in open
            .into_iter()
            .filter(|(id, run)| !listed.contains(id) && is_in_terminal(run))
        {
            let run = live::with_launch(run, survey.agent, self.machine, self.settings)
                .reported_by(self.observer.source());
            events.push(Event::Session(survey.key(&id), run.into()));
        }
        events
    }

    fn gone(&self) -> News {
        let alive_at = match self.observer {
            Observer::Watcher(alive_at) => alive_at,
            _ => None,
        };
        News::Gone {
            by: self.machine.now,
            alive_at,
        }
    }
}

/// Where most transcripts of a burst say themselves that nothing happened then, a tool touched them
/// all, and each goes by the time in its last record.
fn undo_bulk_touches(reported: &mut [Reported]) {
    reported.sort_by_key(|one| one.stored.written);
    let was_idle = |one: &Reported| match one.runs.last() {
        Some(run) if run.is_unexplained() => one
            .glance
            .last_active
            .is_some_and(|used| used < one.stored.written - DAY * 2),
        Some(run) => {
            !run.is_open() && run.exit_offset.is_some() && run.until() < one.stored.written
        }
        None => false,
    };
    let mut touched = HashSet::new();
    let terminal: Vec<_> = reported
        .iter()
        .filter(|one| one.glance.origin == Origin::Terminal)
        .collect();
    for burst in
        bursts(&terminal, |one| one.stored.written).filter(|burst| burst.len() >= LEAST_BULK)
    {
        if 2 * burst.iter().filter(|one| was_idle(one)).count() > burst.len() {
            touched.extend(burst.iter().map(|one| &one.stored.id));
        }
    }
    for one in reported
        .iter_mut()
        .filter(|one| touched.contains(&one.stored.id))
    {
        let (written, used) = (
            one.stored.written,
            one.glance.last_active.unwrap_or(one.stored.written),
        );
        for run in one.runs.iter_mut() {
            run.doubt
                .take_if(|doubt| matches!(doubt, Doubt::TouchedAfterExit(_)));
            if let Some(how) = run
                .how()
                .filter(|&how| how <= How::Exited && run.last_alive == written)
            {
                *run = run
                    .clone()
                    .ending(how, used.min(written), used.min(written));
            }
        }
    }
}
