//! Which sessions are read. It is a way to read less: all that it leaves out would be closed. It
//! depends on terminal sessions alone, and not on the command.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::Survey;
use super::gather::Gatherer;
use crate::cluster::{REMEMBERED, timeline};
use crate::model::time::{HEARTBEAT, bursts};
use crate::model::{Moment, Run, SessionId, Stored};

pub struct Window {
    /// All that was written since is read. With none, everything is.
    pub since: Option<Moment>,
    /// Back to here, so is what the ledger has, and what was written in the same moment as another.
    remembered_since: Option<Moment>,
}

pub fn of(gatherer: &Gatherer, surveys: &[Survey]) -> Window {
    #[cfg(test)]
    if let super::Observer::Thorough = gatherer.observer {
        return Window::EVERYTHING;
    }
    let seen = RefCell::new(HashMap::new());
    // A session was last used before it was last written, so this is never later than the truth.
    let latest_work = |until: Moment| {
        let after = |survey: &Survey| {
            survey
                .sessions
                .partition_point(|stored| stored.written > until)
        };
        let mut next: Vec<_> = surveys.iter().map(after).collect();
        loop {
            let heads =
                (0..surveys.len()).filter_map(|at| Some((at, surveys[at].sessions.get(next[at])?)));
            let (at, stored) = heads.max_by_key(|(_, stored)| stored.written)?;
            let work = || gatherer.work_in(&surveys[at], stored);
            if let Some(work) = *seen.borrow_mut().entry((at, next[at])).or_insert_with(work) {
                return Some(work.min(stored.written));
            }
            next[at] += 1;
        }
    };
    let machine = gatherer.machine;
    let since = timeline::horizon(machine.boot.time, machine.now, latest_work)
        .map(|horizon| horizon - HEARTBEAT);
    Window {
        since,
        remembered_since: since.min(latest_work(machine.now).map(|latest| latest - REMEMBERED)),
    }
}

impl Window {
    pub const EVERYTHING: Self = Self {
        since: None,
        remembered_since: None,
    };

    /// `open` are the sessions on screen.
    pub fn choose<'a>(
        &self,
        gatherer: &Gatherer,
        survey: &'a Survey,
        open: &HashMap<SessionId, Run>,
    ) -> Vec<&'a Stored> {
        let timing = gatherer.settings.timing;
        let goes_by_timing = timing.mode.is_some() || !survey.marked.state.exist();
        let since = self.since.map(|since| {
            if goes_by_timing {
                since.min(gatherer.machine.now - timing.lookback)
            } else {
                since
            }
        });
        let back_to = |time| {
            survey
                .sessions
                .partition_point(|stored| Some(stored.written) >= time)
        };
        let (recent, older) = survey.sessions.split_at(back_to(since));

        let remembered = gatherer.ledger.latest_runs().filter(|(key, run)| {
            key.provider == survey.provider() && Some(run.until()) >= self.remembered_since
        });
        let mut named: HashSet<_, foldhash::fast::RandomState> =
            remembered.map(|(key, _)| &key.id).collect();
        named.extend(survey.marked.runs.keys().chain(open.keys()));
        let together = bursts(
            &survey.sessions[..back_to(self.remembered_since)],
            |stored| stored.written,
        );
        named.extend(
            together
                .filter(|burst| burst.len() > 1)
                .flatten()
                .map(|stored| &stored.id),
        );
        let missing = named.len() - recent.iter().filter(|it| named.contains(&it.id)).count();
        let older = older.iter().filter(|it| named.contains(&it.id));
        recent.iter().chain(older.take(missing)).collect()
    }
}
