//! Verdicts from timing alone: sessions that were being written until one moment died in it.

use super::{Case, Ruling, Scene};
use crate::confidence::{self, Basis, Level, Mode, Pocket};
use crate::evidence::{How, Sign};
use crate::session::Verdict;
use crate::system::Time;

/// `--mode pre_boot` allows for a boot time that is read too early.
const BOOT_SLACK: Time = 60.0;

/// Rules on the sessions that have no better evidence. `losses` are the moments that others lend.
pub(super) fn judge(
    cases: &[Case],
    rulings: &mut [Ruling],
    scene: &Scene,
    losses: &[Time],
) -> Option<Pocket> {
    let window = scene.timing.window;
    let in_pool = |&index: &usize| {
        let (case, sign) = (&cases[index], &rulings[index].sign);
        case.mtime >= scene.now - scene.timing.lookback
            && (*sign == Sign::Unknown || (*sign == Sign::Open && case.timing_only))
    };
    let pool: Vec<_> = (0..cases.len())
        .filter(in_pool)
        .map(|index| (cases[index].mtime, index))
        .collect();
    for &(mtime, index) in &pool {
        let just_before = |&loss: &Time| {
            (loss - window..=loss + 2.0).contains(&mtime)
                && cases[index]
                    .trace
                    .last_sweep
                    .is_none_or(|sweep| sweep > loss)
        };
        if rulings[index].sign == Sign::Unknown && losses.iter().any(just_before) {
            rulings[index].lose(
                Basis::Timing,
                "last written just before the others were lost",
            );
        }
    }

    let before_boot: Vec<_> = pool
        .iter()
        .copied()
        .filter(|(mtime, _)| *mtime <= scene.boot.time)
        .collect();
    let newest = before_boot
        .iter()
        .map(|(mtime, _)| *mtime)
        .chain(scene.known_anchor)
        .reduce(Time::max);
    let (mode, members) = match newest {
        Some(anchor) => (Mode::PreBoot, within(before_boot, anchor, window)),
        None => (Mode::Density, densest(pool, window)),
    };
    let mut pocket = measure(mode, &members, rulings)?;
    pocket.beyond_lookback =
        mode == Mode::PreBoot && scene.boot.time - pocket.anchor > scene.timing.pre_boot_lookback;
    let level = confidence::score(
        &pocket,
        Basis::Timing,
        scene.boot.time,
        window,
        scene.timing.pre_boot_lookback,
    )
    .level;
    if (mode == Mode::Density || level == Level::Low) && (scene.has_markers || !losses.is_empty()) {
        return None;
    }
    pocket.is_guess = mode == Mode::Density;
    claim(mode, &members, rulings);
    Some(pocket)
}

/// `--mode`: the pocket is what is lost, whatever else is known. `mtimes` are as they were found.
pub(super) fn impose(
    mode: Mode,
    cases: &[Case],
    mtimes: &[Time],
    rulings: &mut [Ruling],
    scene: &Scene,
) -> Pocket {
    let (boot, timing) = (scene.boot.time, scene.timing);
    let is_forgotten = |index: usize| {
        rulings[index]
            .ending()
            .is_some_and(|ending| ending.how == How::Forgotten)
    };
    let all = (0..cases.len()).map(|index| (mtimes[index], index));
    let mut pool: Vec<_> = all
        .filter(|&(mtime, index)| mtime >= scene.now - timing.lookback && !is_forgotten(index))
        .collect();
    let members = if mode == Mode::Recent {
        let newest = pool.iter().map(|(mtime, _)| *mtime).fold(0.0, Time::max);
        within(pool, newest, timing.window)
    } else {
        let near_boot = boot - timing.pre_boot_lookback..=boot + BOOT_SLACK;
        pool.retain(|(mtime, _)| mode == Mode::Density || near_boot.contains(mtime));
        densest(pool, timing.window)
    };
    for (index, ruling) in rulings.iter_mut().enumerate() {
        ruling.is_counted = members.iter().any(|(_, member)| *member == index);
        if ruling.verdict == Verdict::Lost {
            ruling.verdict = Verdict::Maybe;
        }
    }
    claim(mode, &members, rulings);
    measure(mode, &members, rulings).unwrap_or_else(|| Pocket::of(mode, [], 0))
}

/// A time of last write, and whose it is.
type Write = (Time, usize);

fn claim(mode: Mode, members: &[Write], rulings: &mut [Ruling]) {
    for &(_, index) in members {
        if rulings[index].verdict != Verdict::Running {
            let reason = match mode {
                Mode::PreBoot => "last written shortly before the boot",
                _ => "last written at about the same time as the others",
            };
            rulings[index].decide(Verdict::Lost, reason);
        }
    }
}

fn measure(mode: Mode, members: &[Write], rulings: &[Ruling]) -> Option<Pocket> {
    let running = members
        .iter()
        .filter(|(_, index)| rulings[*index].verdict == Verdict::Running)
        .count();
    (!members.is_empty()).then(|| Pocket::of(mode, members.iter().map(|(time, _)| *time), running))
}

fn within(mut writes: Vec<Write>, anchor: Time, window: Time) -> Vec<Write> {
    writes.retain(|(time, _)| anchor - time <= window);
    writes
}

/// The longest run no wider than the window; of equal ones, the newest.
fn densest(mut writes: Vec<Write>, window: Time) -> Vec<Write> {
    writes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ending_at =
        |end: usize| writes.partition_point(|(time, _)| writes[end].0 - time > window)..end + 1;
    let best = (0..writes.len())
        .map(ending_at)
        .max_by_key(ExactSizeIterator::len);
    writes[best.unwrap_or_default()].to_vec()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn no_run_is_denser_or_as_dense_and_newer(times in prop::collection::vec(0..2000u32, 1..30)) {
            let writes: Vec<Write> = times.iter().map(|&time| (time.into(), 0)).collect();
            let pocket = densest(writes.clone(), 180.0);
            let anchor = pocket.last().unwrap().0;
            prop_assert!(anchor - pocket[0].0 <= 180.0);
            for (end, _) in &writes {
                let size = writes.iter().filter(|(time, _)| (end - 180.0..=*end).contains(time)).count();
                prop_assert!(size < pocket.len() || (size == pocket.len() && *end <= anchor));
            }
        }
    }
}
