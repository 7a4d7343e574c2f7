//! When the machine booted and when the user worked, as far as terminal sessions show.

use std::ops::Range;

use crate::model::time::{DAY, HEARTBEAT, SAME_MOMENT};
use crate::model::{End, History, Moment, Proof, Run, Span};

/// A clock that is behind is so by less. A file dated further ahead is itself what is wrong.
const CLOCK_ERROR: Span = Span::days(2);
/// No agent is older, so a clock that reads earlier has not been set yet.
const FIRST_AGENT: f64 = 1.7e9;

pub struct Timeline<'a> {
    histories: &'a [History],
    pub now: Moment,
    /// The oldest first; the last is the current one.
    boots: Vec<Moment>,
    /// Sorted.
    work: Vec<Moment>,
    /// A day of work has followed all that ended before this.
    pub horizon: Option<Moment>,
}

/// The latest work that has a day of work after it. The outage counts for nothing, so that day lies
/// within this boot or wholly before it. `latest_work` gives the latest at or before a moment.
pub fn horizon(
    boot: Moment,
    now: Moment,
    latest_work: impl Fn(Moment) -> Option<Moment>,
) -> Option<Moment> {
    let day_before = |until| latest_work(latest_work(until)? - DAY);
    let in_this_boot = day_before(now).filter(|&work| work > boot);
    in_this_boot.or_else(|| day_before(boot))
}

impl<'a> Timeline<'a> {
    /// `prompts` are further times of work, which a session's last record no longer shows.
    pub fn new(
        histories: &'a [History],
        prompts: &[Moment],
        boots: &[Moment],
        mut now: Moment,
    ) -> Self {
        let mut boots = boots.to_vec();
        let runs = || histories.iter().flat_map(|history| &history.runs);
        // With the clock behind, the last boot's final writes seem to lie ahead.
        let is_believable = |&time: &Moment| time <= now + CLOCK_ERROR || now < FIRST_AGENT.into();
        let ended = runs()
            .filter(|run| !run.is_open())
            .map(|run| run.last_alive);
        let ahead = ended
            .filter(is_believable)
            .max()
            .filter(|&time| time > now + Span::minutes(1));
        // A small step of the clock, long after the boot, is not that.
        let is_since_boot =
            |(time, boot): &(Moment, &mut Moment)| now - **boot < *time - now + HEARTBEAT;
        if let Some((time, boot)) = ahead.zip(boots.last_mut()).filter(is_since_boot) {
            now = time + SAME_MOMENT;
            *boot = now;
        }
        let current = boots.last().copied().unwrap_or(now);
        boots.retain(|&boot| boot <= current);
        boots.sort();

        // Opening a session is work only if it was then used: a recovery opens many.
        let work = histories.iter().flat_map(|history| {
            let starts = history.runs.iter().filter_map(|run| run.started);
            starts
                .filter(|&start| start < history.last_used)
                .chain([history.last_used])
        });
        let mut work: Vec<_> = work
            .chain(prompts.iter().copied())
            .filter(|&time| time <= now)
            .collect();
        work.sort();
        let mut timeline = Self {
            histories,
            now,
            boots,
            work,
            horizon: None,
        };
        timeline.horizon = horizon(current, now, |until| timeline.latest_work(until));
        timeline
    }

    pub fn boot(&self) -> Moment {
        self.boots.last().copied().unwrap_or(self.now)
    }

    pub fn latest_work(&self, until: Moment) -> Option<Moment> {
        self.work[..self.work.partition_point(|&time| time <= until)]
            .last()
            .copied()
    }

    pub fn day_of_work_followed(&self, time: Moment) -> bool {
        self.horizon > Some(time)
    }

    /// Each earlier boot that is known, up to the start of the next, with its last sign of life.
    pub fn past_boots(&self) -> impl Iterator<Item = (Range<Moment>, Moment)> {
        let starts = [Moment::from(0.0)]
            .into_iter()
            .chain(self.boots.iter().copied());
        starts.zip(&self.boots).filter_map(|(start, &end)| {
            let signs = self
                .runs()
                .filter(|run| !run.is_open())
                .map(|run| run.last_alive);
            Some((
                start..end,
                signs.filter(|sign| (start..end).contains(sign)).max()?,
            ))
        })
    }

    /// Whether some session was on screen from before `first` until after `last`.
    pub fn is_outlived(&self, first: Moment, last: Moment) -> bool {
        self.runs().any(|run| {
            let lived_on = match run.end {
                End::Open(Proof::NoTerminal) => false,
                End::Open(_) => first > self.boot(),
                End::Over { .. } => run.last_alive > last,
            };
            lived_on && run.started.is_some_and(|started| started < first)
        })
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        let runs = self.histories.iter().flat_map(|history| &history.runs);
        runs.filter(|run| run.elsewhere.is_none())
    }
}
