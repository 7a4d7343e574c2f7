//! Which transcripts can matter, going by their times alone, and which times cannot be trusted.

use super::Case;
use super::hangups::SAME_MOMENT;
use crate::evidence::{Ending, How, Sign};
use crate::system::{DAY, Time};

/// Sessions that ended on their own are looked at only if they are among the latest so many.
pub const LATEST: usize = 16;
/// Nobody has more sessions open than this, so more writes in one moment are some tool's.
const MOST_SESSIONS: usize = 500;
/// Fewer transcripts that share an mtime are not taken for a tool's work.
const LEAST_BULK: usize = 5;
/// How much work an ending stays of interest for, when no marker or record keeps it so.
pub const SPAN: Time = 2.0 * DAY;

/// The time before which endings are history. Time without work, as in an outage, does not count.
pub fn horizon(writes: impl Iterator<Item = Time>, boot: Time, now: Time) -> Time {
    let (mut before_boot, mut first_after, mut newest) = (None::<Time>, Time::INFINITY, 0.0);
    // A file from the future must not hide the rest; when all are, the clock is what is wrong.
    for time in writes.map(|time| time.min(now.max(boot))) {
        newest = time.max(newest);
        if time < boot {
            before_boot = Some(before_boot.map_or(time, |known| known.max(time)));
        } else {
            first_after = first_after.min(time);
        }
    }
    let last_loss = before_boot.filter(|_| newest - first_after < SPAN);
    last_loss.unwrap_or(newest.min(now)) - SPAN
}

/// Of things sorted by time, the runs that follow each other within a moment.
pub fn bursts<T>(sorted: &[T], time: impl Fn(&T) -> Time) -> impl Iterator<Item = &[T]> {
    sorted.chunk_by(move |a, b| (time(a) - time(b)).abs() <= SAME_MOMENT)
}

pub fn could_be_a_loss(burst_size: usize) -> bool {
    (2..=MOST_SESSIONS).contains(&burst_size)
}

pub fn is_a_tools_work(burst_size: usize) -> bool {
    burst_size > MOST_SESSIONS
}

/// Where most transcripts of a burst say themselves that nothing happened then, a tool touched
/// them all, and each goes by the time in its last record.
pub(super) fn undo_bulk_touches(cases: &mut [Case]) {
    let mut order: Vec<_> = (0..cases.len())
        .map(|index| (cases[index].mtime, index))
        .collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    for burst in bursts(&order, |(time, _)| *time).filter(|burst| burst.len() >= LEAST_BULK) {
        let untouched_by_agent = |case: &Case| match case.trace.sign {
            Sign::Ended(ending) => ending.by < case.mtime - 60.0,
            Sign::Open => false,
            _ => case.last_active < case.mtime - SPAN,
        };
        if 2 * burst
            .iter()
            .filter(|(_, index)| untouched_by_agent(&cases[*index]))
            .count()
            <= burst.len()
        {
            continue;
        }
        for &(mtime, index) in burst {
            let case = &mut cases[index];
            case.mtime = mtime.min(case.last_active);
            if let Sign::Ended(ending) = case.trace.sign {
                case.trace.doubt = None;
                if ending.how == How::Exited && ending.at == mtime {
                    case.trace.sign = Sign::Ended(Ending::exactly(How::Exited, case.mtime));
                }
            }
        }
    }
}
