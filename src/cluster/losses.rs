//! Step 2: groups the runs that ended into losses. Each rule takes its runs from those still free.
//!
//! Earlier runs of a session take part too, so reopening some of a loss leaves that loss as it was.

use std::collections::HashSet;

use super::timeline::Timeline;
use super::{Evidence, merge, pocket};
use crate::model::time::{HEARTBEAT, ONE_ACTION, SAME_MOMENT};
use crate::model::{self, Cause, History, How, Mode, Moment, Span};

/// A lone exit this soon before a boot was the restart's doing.
const RESTART: Span = Span::minutes(5);
/// A shutdown waits this long for a program to stop.
const SLOW_STOP: Span = Span::minutes(2);

pub type Rule = fn(&mut Grouping, &Evidence);

pub const RULES: &[(&str, Rule)] = &[
    ("cuts", cuts),
    ("crashes", crashes),
    ("shutdowns", shutdowns),
    ("simultaneous exits", simultaneous_exits),
    ("undated hang-ups", undated_hang_ups),
    ("writes at a loss", writes_at_a_loss),
    ("pockets", pocket::before_each_boot),
];

/// A run that is over.
#[derive(Clone, Copy, Debug)]
pub struct Ended {
    /// Positions among the histories, and among that session's runs.
    pub session: usize,
    pub run: usize,
    pub how: How,
    pub last_alive: Moment,
    pub by: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Killed when a boot ended.
    Cut,
    /// Killed while the machine stayed up.
    Crash,
    /// Exits that ended a boot.
    Shutdown,
    /// Exits or hang-ups while the machine stayed up.
    HangUp,
    /// Writes that stopped together, where nothing else is known.
    Pocket(Mode),
    /// The same, too far from a boot to be put down to it.
    Guess(Mode),
}

#[derive(Clone, Debug)]
pub struct Loss {
    pub kind: Kind,
    /// The first and the last of its members' signs of life; for a cut, `moment` is the boot's last.
    pub began: Moment,
    pub moment: Moment,
    /// It was over by then.
    pub by: Moment,
    pub members: Vec<Ended>,
}

pub struct Grouping {
    /// Sorted by their last signs of life.
    pub free: Vec<Ended>,
    pub losses: Vec<Loss>,
}

impl Ended {
    fn is_orderly(&self) -> bool {
        matches!(self.how, How::Exited | How::HungUp)
    }

    fn is_dated_exit(&self) -> bool {
        self.is_orderly() && self.by - self.last_alive <= ONE_ACTION
    }
}

impl Loss {
    pub fn of(kind: Kind, members: Vec<Ended>) -> Option<Self> {
        let signs = members.iter().map(|member| member.last_alive);
        Some(Self {
            kind,
            began: signs.clone().min()?,
            moment: signs.max()?,
            by: members.iter().map(|member| member.by).max()?,
            members,
        })
    }

    /// Not counting those that only the time of a write ties to it.
    pub fn size(&self) -> usize {
        self.members
            .iter()
            .filter(|member| member.how != How::Unknown)
            .count()
    }

    pub fn is_outlived(&self, timeline: &Timeline) -> bool {
        let margin = if self.size() > 1 {
            SLOW_STOP
        } else {
            SAME_MOMENT
        };
        timeline.is_outlived(self.began, self.by + margin)
    }

    /// A shutdown or a dying terminal kills the agents that are slow to exit.
    fn killed(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Kind::Shutdown, Kind::Cut) => {
                (self.began..=self.by + ONE_ACTION).contains(&other.moment)
            }
            (Kind::HangUp, Kind::Crash) => self.by.is_near(other.by),
            _ => false,
        }
    }

    /// To the user, exits and the deaths that came with them are one loss, named for its larger part.
    pub fn as_told(&self, all: &[Self]) -> model::Loss {
        let whole = all.iter().find(|it| it.killed(self)).unwrap_or(self);
        let killed = all.iter().filter(|it| whole.killed(it));
        let parts = Vec::from_iter(killed.chain([whole]));
        let members = parts.iter().flat_map(|part| &part.members);
        let sessions = HashSet::<_>::from_iter(members.map(|member| member.session));
        let loss = parts.iter().max_by_key(|part| part.members.len());
        let loss = loss.unwrap_or(&whole);
        let cause = match loss.kind {
            Kind::Cut => Cause::PowerCut,
            Kind::Crash => Cause::Crash,
            Kind::Shutdown => Cause::Restart,
            Kind::HangUp => Cause::TerminalClosed,
            Kind::Pocket(_) | Kind::Guess(_) => Cause::Timing,
        };
        model::Loss {
            cause,
            at: loss.moment,
            by: loss.by,
            size: sessions.len(),
        }
    }
}

impl Grouping {
    pub fn new(histories: &[History]) -> Self {
        let mut free = Vec::new();
        for (session, history) in histories.iter().enumerate() {
            let here = history
                .runs
                .iter()
                .enumerate()
                .filter(|(_, run)| run.elsewhere.is_none());
            free.extend(here.filter_map(|(position, run)| {
                Some(Ended {
                    session,
                    run: position,
                    how: merge::settled(run).filter(|&how| how != How::Quit)?,
                    last_alive: run.last_alive,
                    by: run.until(),
                })
            }));
        }
        free.sort_by_key(|ended| ended.last_alive);
        Self {
            free,
            losses: Vec::new(),
        }
    }

    pub fn take(&mut self, belongs: impl Fn(&Ended) -> bool) -> Vec<Ended> {
        self.free.extract_if(.., |ended| belongs(ended)).collect()
    }
}

/// No file records the moment of a power cut. It took whatever died in that boot, unless it had
/// been seen dead before; and, with the markers swept, whatever was touched in its last hour.
fn cuts(grouping: &mut Grouping, evidence: &Evidence) {
    for (boot, last_sign) in evidence.timeline.past_boots() {
        let members = grouping.take(|ended| {
            boot.contains(&ended.last_alive)
                && match ended.how {
                    How::Died => ended.by + SAME_MOMENT >= last_sign,
                    How::NoExitRecord => last_sign - ended.last_alive <= HEARTBEAT,
                    _ => false,
                }
        });
        let (moment, by) = (last_sign, boot.end);
        grouping
            .losses
            .extend(Loss::of(Kind::Cut, members).map(|loss| Loss { moment, by, ..loss }));
    }
}

/// Any other death is a loss too. Those that were found together are one.
fn crashes(grouping: &mut Grouping, _: &Evidence) {
    let mut died = grouping.take(|ended| ended.how == How::Died);
    died.sort_by_key(|ended| ended.by);
    let together = died.chunk_by(|a, b| a.by.is_near(b.by));
    grouping
        .losses
        .extend(together.filter_map(|members| Loss::of(Kind::Crash, members.into())));
}

/// Exits a few seconds apart, after which nothing more happened in that boot, are a slow shutdown
/// or windows closed in turn. One alone may be a Ctrl-D, so there the boot must have followed soon.
fn shutdowns(grouping: &mut Grouping, evidence: &Evidence) {
    for (boot, last_sign) in evidence.timeline.past_boots() {
        let is_exit = |ended: &Ended| ended.is_dated_exit() && boot.contains(&ended.last_alive);
        let exits: Vec<_> = grouping.free.iter().copied().filter(is_exit).collect();
        let mut stages = chains(&exits, ONE_ACTION).rev();
        let mut members = stages.next().unwrap_or_default().to_vec();
        // The desktop's terminals go first, and a tmux server or a daemon after them.
        while let Some(stage) = stages.next().filter(|stage| {
            stage.len() > 1 && members[0].last_alive - stage[stage.len() - 1].by <= SLOW_STOP
        }) {
            members.splice(..0, stage.iter().copied());
        }
        let Some(loss) = Loss::of(Kind::Shutdown, members) else {
            continue;
        };
        let is_credible = loss.size() > 1 || boot.end - loss.by <= RESTART;
        if is_credible && last_sign <= loss.by + ONE_ACTION {
            grouping.take(|ended| is_exit(ended) && ended.last_alive >= loss.began);
            grouping.losses.push(loss);
        }
    }
}

/// A terminal that dies signals all its agents at once, and people quit them one at a time. So
/// exits in the same moment are a loss, and one alone only if it is known to have been hung up on.
fn simultaneous_exits(grouping: &mut Grouping, _: &Evidence) {
    let exits = grouping.take(Ended::is_dated_exit);
    let is_loss = |members: &&[Ended]| members.len() > 1 || members[0].how == How::HungUp;
    let losses = chains(&exits, SAME_MOMENT).filter(is_loss);
    grouping
        .losses
        .extend(losses.filter_map(|members| Loss::of(Kind::HangUp, members.into())));
}

/// Codex leaves only its lock when its tab goes, which does not say when. Such a run went with the
/// latest loss that it can have been part of, or else with the others of its kind.
fn undated_hang_ups(grouping: &mut Grouping, evidence: &Evidence) {
    for ended in grouping.take(|ended| ended.how == How::HungUp) {
        let fits = |loss: &&mut Loss| {
            // A crash that others outlived says nothing of the terminal.
            let is_alone = loss.kind == Kind::Crash && loss.is_outlived(&evidence.timeline);
            !is_alone
                && ended.last_alive <= loss.by + SAME_MOMENT
                && loss.moment <= ended.by + SAME_MOMENT
        };
        match grouping.losses.iter_mut().filter(fits).max_by_key(|loss| {
            (
                !loss.is_outlived(&evidence.timeline),
                loss.members[0].is_dated_exit(),
                loss.by,
            )
        }) {
            Some(loss) => loss.members.push(ended),
            None => grouping.losses.extend(Loss::of(Kind::HangUp, vec![ended])),
        }
    }
}

/// A run with no evidence joins a loss whose moment it fits: a busy agent can miss its exit record,
/// and some agents never write one.
fn writes_at_a_loss(grouping: &mut Grouping, evidence: &Evidence) {
    let mut losses = std::mem::take(&mut grouping.losses);
    for loss in &mut losses {
        let is_dated = loss.kind != Kind::HangUp || loss.members[0].is_dated_exit();
        let were_signalled = loss.members[0].is_orderly() && loss.size() > 1;
        let joining = grouping.take(|ended| {
            let reach = match ended.how {
                How::Unknown if ended.by >= loss.moment => evidence.timing.window,
                How::Released | How::NoExitRecord if were_signalled => {
                    loss.moment - loss.began + SAME_MOMENT
                }
                _ => return false,
            };
            is_dated
                && (loss.moment - reach..=loss.moment + SAME_MOMENT).contains(&ended.last_alive)
        });
        loss.members.extend(joining);
    }
    grouping.losses = losses;
}

fn chains(exits: &[Ended], gap: Span) -> impl DoubleEndedIterator<Item = &[Ended]> {
    exits.chunk_by(move |a, b| b.last_alive <= a.by + gap)
}
