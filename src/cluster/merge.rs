//! Step 1: folds each report into the run that it tells of. The ledger and a discovery both do so
//! here, so that saving what was seen never changes what follows from it.

use crate::model::time::{ONE_ACTION, SAME_MOMENT};
use crate::model::{Choice, End, How, Moment, Run, Source};

/// An older run matters only while the loss that it was part of is on offer.
const RUNS_KEPT: usize = 6;

/// Something learned of one session.
#[derive(Clone, Debug)]
pub enum News {
    Report(Box<Run>),
    /// It was not open at `by`. The watcher adds when it last saw all as it had been.
    Gone {
        by: Moment,
        alive_at: Option<Moment>,
    },
    /// The machine booted at this time, and no run outlasts that.
    Rebooted(Moment),
    /// A hook or a tab saw an agent end. That counts only for a run that is known to have started:
    /// a resume that fails, or is closed at a dialog, ends too.
    Ended {
        how: How,
        at: Moment,
        source: Source,
    },
    Chose(Choice),
    Announced,
}

impl From<Run> for News {
    fn from(report: Run) -> Self {
        Self::Report(Box::new(report))
    }
}

pub fn apply(runs: &mut Vec<Run>, news: &News, now: Moment) {
    let latest = runs.last_mut();
    match (news, latest) {
        (News::Report(report), _) => add(runs, (**report).clone(), now),
        // A hook may have reported a start since this look began.
        (&News::Gone { by, .. }, Some(run)) if is_just_after(run.last_alive, by) => {}
        (&News::Gone { by, alive_at }, Some(run)) if run.is_open() => {
            run.last_alive = run.last_alive.max(alive_at.unwrap_or(run.last_alive));
            close(run, How::Unknown, by);
        }
        (&News::Rebooted(at), Some(run)) if run.is_open() => {
            let was_watched = run.seen_by >= Some(Source::Watcher);
            let how = if was_watched {
                How::OpenAtReboot
            } else {
                How::Unknown
            };
            close(run, how, at.as_limit_of(run.last_alive));
        }
        (&News::Ended { how, at, source }, Some(run)) => {
            // A look may have found it gone a moment before.
            let has_just_gone = run.seen_by.is_some() && (at - run.until()).abs() <= ONE_ACTION;
            if run.is_open() || has_just_gone {
                absorb(run, Run::ended_at(how, at).reported_by(source));
            }
        }
        (&News::Chose(choice), Some(run)) if !run.is_open() => run.choice = Some(choice),
        (News::Announced, Some(run)) => run.announced = true,
        _ => {}
    }
}

fn close(run: &mut Run, how: How, by: Moment) {
    let by = by.max(run.last_alive);
    run.end = End::Over { how, by };
}

/// Later by so little that the two were written at the same time, and not by different clocks.
fn is_just_after(time: Moment, other: Moment) -> bool {
    time > other && time - other <= ONE_ACTION
}

fn add(runs: &mut Vec<Run>, report: Run, now: Moment) {
    // A session that is resumed and then killed still ends in the record of its earlier exit.
    let began_after_it = |run: &Run| {
        report
            .exit_offset
            .zip(run.size)
            .is_some_and(|(exit, size)| exit < size)
    };
    let later = runs.iter().position(began_after_it).unwrap_or(runs.len());
    let (earlier, later_runs) = runs.split_at_mut(later);
    if let Some(Run {
        end: End::Over { how, .. },
        ..
    }) = later_runs.last_mut()
    {
        *how = (*how).max(How::NoExitRecord);
    }
    if let Some(run) = earlier.iter_mut().rfind(|run| tells_of(&report, run, now)) {
        return absorb(run, report);
    }
    let position = match runs.iter().position(|run| precedes(&report, run, now)) {
        Some(position) => position.min(later),
        None if later == runs.len() => later,
        // Its time is that of a later touch, and says nothing.
        None => return,
    };
    if position == runs.len() {
        let by = report.started.unwrap_or(report.last_alive);
        runs.last_mut()
            .filter(|run| run.is_open())
            .into_iter()
            .for_each(|run| close(run, How::Unknown, by));
    }
    runs.insert(position, report);
    runs.drain(..runs.len().saturating_sub(RUNS_KEPT));
}

fn precedes(report: &Run, run: &Run, now: Moment) -> bool {
    let began = run.started.unwrap_or(run.last_alive);
    // One is dated by a clock that has been set back since, so their times cannot be compared.
    let clock_was_set = began > now + ONE_ACTION && report.last_alive <= now;
    !report.is_open() && !clock_was_set && report.last_alive + SAME_MOMENT < began
}

fn tells_of(report: &Run, run: &Run, now: Moment) -> bool {
    if report.exit_offset.is_some() && report.exit_offset == run.exit_offset {
        return true;
    }
    match report.process.zip(run.process).map(|(a, b)| a.pid == b.pid) {
        Some(false) => return false,
        Some(true) if report.how() == Some(How::Died) && run.how() != Some(How::Quit) => {
            return true;
        }
        _ => {}
    }
    let began = run.started.unwrap_or(run.last_alive);
    let began_later = report.started > Some(run.last_alive + SAME_MOMENT);
    if began_later
        || (report.last_alive + SAME_MOMENT < began && !(report.is_open() && run.is_open()))
    {
        return false;
    }
    match run.end {
        End::Open(_) => true,
        End::Over { by, .. } if report.is_open() => is_just_after(by, report.last_alive),
        End::Over { by, .. } => {
            let by = if by > now + ONE_ACTION {
                run.last_alive
            } else {
                by
            };
            // Any program can touch a file, so it takes a new record to show a new run.
            let used = report.last_used.filter(|_| report.is_unexplained());
            used.unwrap_or(report.last_alive) <= by + SAME_MOMENT
        }
    }
}

fn absorb(run: &mut Run, report: Run) {
    match (run.end, report.end) {
        (End::Open(_), End::Open(_)) => (run.last_alive, run.end) = (report.last_alive, report.end),
        (End::Open(_), _) if report.is_unexplained() => {}
        (End::Over { .. }, End::Open(_)) => {}
        (End::Open(_), End::Over { how, by }) => {
            run.last_alive = report.last_alive.max(run.last_alive.min(by));
            (run.end, run.source) = (End::Over { how, by }, report.source);
        }
        (End::Over { how, .. }, End::Over { how: reported, .. }) => {
            let (last_alive, by) = narrowed(run, &report);
            // After a boot, the lock that a hang-up has left looks like any other.
            let is_old_lock = (how, reported, report.process) == (How::HungUp, How::Died, None);
            let reported = if is_old_lock { how } else { reported };
            run.source = if reported > how {
                report.source
            } else {
                run.source
            };
            (run.last_alive, run.end) = (
                last_alive,
                End::Over {
                    how: how.max(reported),
                    by,
                },
            );
        }
    }
    run.started = run.started.into_iter().chain(report.started).min();
    run.seen_by = run.seen_by.max(report.seen_by);
    run.elsewhere = report
        .elsewhere
        .or(run.elsewhere.filter(|_| report.process.is_none()));
    run.was_prompted |= report.was_prompted;
    run.was_asking |= report.was_asking;
    run.size = run.size.or(report.size);
    run.exit_offset = run.exit_offset.or(report.exit_offset);
    run.process = run.process.or(report.process);
    run.tab = run.tab.or(report.tab);
    run.account = run.account.take().or(report.account);
    run.origin = report.origin.or(run.origin);
    run.directory = report.directory.or(run.directory.take());
    run.title = report.title.or(run.title.take());
    run.selector = report.selector.or(run.selector.take());
    run.launch = report.launch.or(run.launch.take());
    run.place = match (report.place, run.place.take()) {
        (Some(reported), Some(known)) => Some(reported.completed_by(known)),
        (reported, known) => reported.or(known),
    };
    // A hook would have seen it resumed.
    run.doubt = report.doubt.filter(|_| run.seen_by != Some(Source::Hook));
}

/// The last sign of life and the latest possible end, by two reports of one ending.
fn narrowed(run: &Run, report: &Run) -> (Moment, Moment) {
    let is_exact = |run: &Run| run.last_alive == run.until() && !run.is_unexplained();
    let span = |run: &Run| (run.last_alive, run.until());
    if is_exact(run) {
        span(run)
    } else if is_exact(report) {
        span(report)
    } else {
        let by = match (run.is_unexplained(), report.is_unexplained()) {
            (false, false) => run.until().min(report.until()),
            (true, false) => report.until(),
            // Nothing had shown that it was over, and it has been written to since.
            (true, true) if run.seen_by.is_none() && report.last_alive > run.until() => {
                report.until()
            }
            (_, true) => run.until(),
        };
        let signs = [run.last_alive, report.last_alive]
            .into_iter()
            .filter(|&sign| sign <= by);
        (signs.max().unwrap_or(by), by)
    }
}

/// How a run ended, once the silence of those who were watching it is taken into account.
pub fn settled(run: &Run) -> Option<How> {
    let was_watched_to_the_end = run.until() - run.last_alive <= ONE_ACTION;
    Some(match (run.how()?, run.seen_by) {
        (How::OpenAtReboot, _) | (How::NoExitRecord, Some(_)) => How::Died,
        (How::Released, Some(Source::Watcher)) if was_watched_to_the_end => How::Quit,
        (How::Unknown, Some(Source::Watcher)) if was_watched_to_the_end => How::Exited,
        (How::Unknown | How::Released, Some(Source::Hook)) => How::Died,
        (How::Unknown | How::Released, Some(Source::Tab)) => How::HungUp,
        (how, _) => how,
    })
}
