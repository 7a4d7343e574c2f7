//! Tells a restart or a dead terminal from quits and closed tabs: they leave the same records,
//! but a loss takes its sessions in one moment.

use super::{Case, Ruling, Scene};
use crate::confidence::Basis;
use crate::evidence::{Ending, How, Memory, Sign, Standing};
use crate::session::Verdict;
use crate::system::Time;

/// One signal makes one agent's sessions exit within this of each other.
pub const SAME_MOMENT: Time = 1.0;
/// Different agents note the moment at different points of their exit.
const ACROSS_AGENTS: Time = 3.0;
/// People close this many tabs at once.
const A_FEW_TABS: usize = 2;
/// A session that ignores a restart's signal is killed within this, and did not outlive the others.
const SHUTDOWN: Time = 120.0;

struct Group {
    members: Vec<usize>,
    /// The moment lies between these.
    at: Time,
    by: Time,
    /// Some member is known not to have been quit.
    is_hangup: bool,
}

impl Group {
    fn of(index: usize, ending: Ending) -> Self {
        let is_hangup = ending.how == How::HungUp;
        Self {
            members: vec![index],
            at: ending.at,
            by: ending.by,
            is_hangup,
        }
    }

    fn add(&mut self, index: usize, ending: Ending) {
        self.members.push(index);
        self.is_hangup |= ending.how == How::HungUp;
    }

    fn is_loss(&self) -> bool {
        self.is_hangup || self.members.len() > 1
    }
}

pub fn judge(cases: &[Case], rulings: &mut [Ruling], scene: &Scene) {
    for mut group in groups(cases, rulings).into_iter().filter(Group::is_loss) {
        add_stragglers(&mut group, cases, rulings);
        let group = &group;
        let outlived = (0..cases.len()).any(|other| {
            !group.members.contains(&other)
                && outlives(&cases[other], &rulings[other], group, scene)
        });
        let size = group.members.len();
        for &member in &group.members {
            let ruling = &mut rulings[member];
            if ruling.standing != Standing::Undecided {
                continue;
            }
            match size {
                ..=A_FEW_TABS if outlived => ruling.decide(
                    Verdict::Maybe,
                    "its tab was closed while others stayed open",
                ),
                1 => ruling.lose(
                    Basis::ExitRecords,
                    "was hung up on, and no session outlived it",
                ),
                _ => ruling.lose(
                    Basis::ExitRecords,
                    format!("one of {size} that ended in the same moment"),
                ),
            }
            if outlived && ruling.verdict == Verdict::Lost {
                ruling.standing = Standing::Outlived;
            }
        }
    }
    let lost = rulings
        .iter()
        .filter(|ruling| ruling.verdict == Verdict::Lost);
    let newest_loss = lost
        .filter_map(Ruling::ending)
        .filter(|ending| is_exact(ending) || ending.how != How::HungUp);
    let newest_loss = newest_loss
        .map(|ending| ending.by)
        .filter(|&by| by <= scene.now)
        .fold(0.0, Time::max);
    for ruling in rulings
        .iter_mut()
        .filter(|ruling| ruling.standing == Standing::Outlived)
    {
        if ruling
            .ending()
            .is_some_and(|ending| ending.by + 10.0 * ACROSS_AGENTS < newest_loss)
        {
            ruling.pass_over("its window was closed before the latest loss");
        }
    }
}

/// A session that was being written in the moment of a loss went with it, exit record or not.
fn add_stragglers(group: &mut Group, cases: &[Case], rulings: &mut [Ruling]) {
    let is_dated = group.members.len() > 1 && group.by - group.at <= 10.0 * SAME_MOMENT;
    let moment = group.at - SAME_MOMENT..=group.by + SAME_MOMENT;
    for (index, (case, ruling)) in cases.iter().zip(rulings).enumerate().filter(|_| is_dated) {
        let is_unexplained = matches!(case.trace.sign, Sign::Unfinished { .. })
            && ruling.standing == Standing::Undecided
            && ruling
                .ending()
                .is_none_or(|ending| ending.how == How::Vanished);
        if is_unexplained && moment.contains(&case.mtime) {
            let ending = Ending::exactly(How::Exited, case.mtime);
            ruling.sign = Sign::Ended(ending);
            group.add(index, ending);
        }
    }
}

pub fn is_exact(ending: &Ending) -> bool {
    ending.by - ending.at <= ACROSS_AGENTS
}

fn groups(cases: &[Case], rulings: &[Ruling]) -> Vec<Group> {
    let is_orderly = |ending: &Ending| matches!(ending.how, How::Exited | How::HungUp);
    let orderly =
        |(index, ruling): (usize, &Ruling)| Some((index, ruling.ending().filter(is_orderly)?));
    let endings = rulings.iter().enumerate().filter_map(orderly);
    let (mut exact, vague): (Vec<_>, Vec<_>) = endings.partition(|(_, ending)| is_exact(ending));
    exact.sort_by(|a, b| a.1.at.total_cmp(&b.1.at));

    let mut groups: Vec<Group> = Vec::new();
    for (index, ending) in exact {
        let reach = |group: &Group| {
            let has_other_agent = group
                .members
                .iter()
                .any(|&member| cases[member].provider != cases[index].provider);
            group.by
                + if has_other_agent {
                    ACROSS_AGENTS
                } else {
                    SAME_MOMENT
                }
        };
        match groups.last_mut().filter(|group| ending.at <= reach(group)) {
            Some(group) => {
                group.add(index, ending);
                group.by = group.by.max(ending.by);
            }
            None => groups.push(Group::of(index, ending)),
        }
    }

    // A hang-up whose moment is unknown borrows that of the latest loss that it could be part of.
    let mut untimed: Option<Group> = None;
    for (index, ending) in vague {
        let fits = |group: &&mut Group| {
            group.is_loss()
                && group.by + ACROSS_AGENTS >= ending.at
                && group.at - ACROSS_AGENTS <= ending.by
        };
        match (groups.iter_mut().rfind(fits), &mut untimed) {
            (Some(group), _) => group.add(index, ending),
            (None, Some(group)) => {
                group.add(index, ending);
                (group.at, group.by) = (group.at.max(ending.at), group.by.max(ending.by));
            }
            (None, None) => untimed = Some(Group::of(index, ending)),
        }
    }
    groups.extend(untimed);
    groups
}

/// Whether a session was open from before a group's end until after it.
fn outlives(case: &Case, ruling: &Ruling, group: &Group, scene: &Scene) -> bool {
    let was_open_after = match ruling.sign {
        Sign::Open => group.at > scene.boot.time,
        Sign::Ended(ending) if ending.how == How::Forgotten => false,
        Sign::Ended(ending) if ending.at > group.by + ACROSS_AGENTS => true,
        // A start of its agent in any boot between would have swept its marker.
        Sign::Ended(ending) if ending.how == How::Killed && ending.by == scene.boot.time => {
            let had_marker = matches!(
                case.trace.sign,
                Sign::Ended(Ending {
                    how: How::Killed,
                    ..
                })
            ) || matches!(case.memory, Some(Memory::Ended { .. }));
            had_marker && ending.by - group.by > SHUTDOWN
        }
        _ => false,
    };
    was_open_after && case.trace.opened.is_some_and(|opened| opened < group.at)
}
