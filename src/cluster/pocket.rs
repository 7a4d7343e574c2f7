//! Losses by timing alone: sessions that were being written until one moment died in it.

use super::Evidence;
use super::losses::{Ended, Grouping, Kind, Loss};
use crate::model::{Choice, How, Mode, Moment, Span};

/// `--mode pre_boot` allows for a boot time that is read too early.
const BOOT_SLACK: Span = Span::minutes(1);

/// The last pocket before each boot. One that is far from it is only a guess, as is the densest
/// where nothing precedes the boot; pfr guesses only where no marker could have shown a loss.
pub fn before_each_boot(grouping: &mut Grouping, evidence: &Evidence) {
    let Evidence {
        timeline, timing, ..
    } = evidence;
    let is_candidate =
        |ended: &Ended| ended.how == How::Unknown && evidence.histories[ended.session].is_wanted;
    let is_recent = |time: Moment| time >= timeline.now - timing.lookback;
    let may_guess = !evidence.has_markers && grouping.losses.is_empty();
    // One that has joined a loss still shows where the last pocket lies.
    let joined = grouping.losses.iter().flat_map(|loss| &loss.members);
    let mut pool: Vec<_> = grouping
        .free
        .iter()
        .chain(joined)
        .copied()
        .filter(is_candidate)
        .collect();
    for (boot, _) in timeline.past_boots() {
        let writes = pool.iter().map(|ended| ended.last_alive);
        let Some(anchor) = writes.filter(|time| boot.contains(time)).max() else {
            continue;
        };
        let kind = match boot.end - anchor <= timing.pre_boot_lookback {
            true => Kind::Pocket(Mode::PreBoot),
            false if may_guess && boot.end == timeline.boot() && is_recent(anchor) => {
                Kind::Guess(Mode::PreBoot)
            }
            false => continue,
        };
        let pocket = anchor - timing.window..=anchor;
        let members =
            grouping.take(|ended| is_candidate(ended) && pocket.contains(&ended.last_alive));
        grouping
            .losses
            .extend(Loss::of(kind, members).map(|loss| Loss {
                by: boot.end,
                ..loss
            }));
    }
    if may_guess && grouping.losses.is_empty() {
        pool.retain(|ended| is_recent(ended.last_alive));
        let members = densest(pool, timing.window);
        grouping
            .losses
            .extend(Loss::of(Kind::Guess(Mode::Density), members));
    }
}

/// `--mode`: the pocket of last writes is what was lost, whatever else is known.
pub fn by_mode(mode: Mode, evidence: &Evidence) -> Option<Loss> {
    let Evidence {
        timeline, timing, ..
    } = evidence;
    let boot = timeline.boot();
    let near_boot = boot - timing.pre_boot_lookback..=boot + BOOT_SLACK;
    let sessions = evidence
        .histories
        .iter()
        .enumerate()
        .filter(|(_, history)| {
            history.is_wanted
                && history.latest().choice != Some(Choice::Forgotten)
                && history.written >= timeline.now - timing.lookback
                && (mode != Mode::PreBoot || near_boot.contains(&history.written))
        });
    let mut pool: Vec<_> = sessions
        .map(|(session, history)| Ended {
            session,
            run: history.runs.len() - 1,
            how: How::Unknown,
            last_alive: history.written,
            by: history.written,
        })
        .collect();
    if mode == Mode::Recent {
        let newest = pool.iter().map(|ended| ended.last_alive).max()?;
        pool.retain(|ended| newest - ended.last_alive <= timing.window);
    }
    Loss::of(Kind::Pocket(mode), densest(pool, timing.window))
}

/// The longest stretch no wider than the window; of equal ones, the newest.
fn densest(mut pool: Vec<Ended>, window: Span) -> Vec<Ended> {
    pool.sort_by_key(|ended| ended.last_alive);
    let ending_at = |end: usize| {
        pool.partition_point(|ended| pool[end].last_alive - ended.last_alive > window)..end + 1
    };
    let best = (0..pool.len())
        .map(ending_at)
        .max_by_key(ExactSizeIterator::len);
    pool[best.unwrap_or_default()].to_vec()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn no_stretch_is_denser_or_as_dense_and_newer(times in prop::collection::vec(200..2200u32, 1..30)) {
            let (window, times) = (Span::seconds(180), Vec::from_iter(times.iter().map(|&time| Moment::from(f64::from(time)))));
            let write = |&by: &Moment| Ended { session: 0, run: 0, how: How::Unknown, last_alive: by, by };
            let pocket = densest(times.iter().map(write).collect(), window);
            let anchor = pocket.last().unwrap().by;
            prop_assert!(anchor - pocket[0].by <= window);
            for &end in &times {
                let size = times.iter().filter(|time| (end - window..=end).contains(time)).count();
                prop_assert!(size < pocket.len() || (size == pocket.len() && end <= anchor));
            }
        }
    }
}
