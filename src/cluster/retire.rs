//! Step 3: the reasons for which a run that was part of a loss is only maybe. The first that holds counts.

use super::Evidence;
use super::losses::{Ended, Kind, Loss};
use crate::model::time::{ONE_ACTION, SAME_MOMENT};
use crate::model::{Choice, Reason, Span};

/// People close this many tabs at once.
const A_FEW_TABS: usize = 2;
/// No laptop sleeps for this long with its sessions open, as a rule.
const STALE: Span = Span::days(14);

pub type Rule = fn(&Member) -> bool;

pub const RULES: &[(Reason, Rule)] = &[
    (Reason::Skipped, |member| {
        member.choice() == Some(Choice::Skipped)
    }),
    (Reason::TabClosed, |member| {
        !member.is_picked() && is_closed_tabs(member.loss, member.evidence)
    }),
    (Reason::ExitedAlone, |member| {
        !member.is_picked() && work_followed_lone_hang_up(member)
    }),
    (Reason::NewerLossFollowed, |member| {
        !member.is_picked() && newer_loss_followed(member)
    }),
    (Reason::StaleMarker, |member| {
        !member.is_picked() && is_stale(member)
    }),
    (Reason::WorkWentOn, |member| {
        member
            .evidence
            .timeline
            .day_of_work_followed(member.offered_since())
    }),
];

pub struct Member<'a> {
    pub ended: &'a Ended,
    pub loss: &'a Loss,
    pub losses: &'a [Loss],
    pub evidence: &'a Evidence<'a>,
}

impl Member<'_> {
    fn choice(&self) -> Option<Choice> {
        self.evidence.histories[self.ended.session].runs[self.ended.run].choice
    }

    fn is_picked(&self) -> bool {
        matches!(self.choice(), Some(Choice::Picked(_)))
    }

    pub fn offered_since(&self) -> crate::model::Moment {
        match self.choice() {
            Some(Choice::Picked(at)) => at.max(self.loss.by),
            _ => self.loss.by,
        }
    }
}

/// One or two went while others stayed open. What ended before the horizon is not read, so for
/// older ones that cannot be checked, and is assumed.
fn is_closed_tabs(loss: &Loss, evidence: &Evidence) -> bool {
    let timeline = &evidence.timeline;
    loss.kind == Kind::HangUp
        && loss.size() <= A_FEW_TABS
        && (timeline.day_of_work_followed(loss.by) || loss.is_outlived(timeline))
}

/// Someone who closes their last tab and then works in a new one has not lost it.
fn work_followed_lone_hang_up(Member { loss, evidence, .. }: &Member) -> bool {
    let latest = evidence.timeline.latest_work(evidence.timeline.now);
    loss.kind == Kind::HangUp && loss.size() == 1 && latest > Some(loss.by + SAME_MOMENT)
}

/// A whole window went while others stayed open: after a later loss, that was the user's doing.
fn newer_loss_followed(
    Member {
        loss,
        losses,
        evidence,
        ..
    }: &Member,
) -> bool {
    let is_newer = |other: &Loss| {
        let is_tabs =
            other.kind == Kind::HangUp && (other.size() == 1 || is_closed_tabs(other, evidence));
        other.by > loss.by + ONE_ACTION && !is_tabs
    };
    loss.kind == Kind::HangUp && losses.iter().any(is_newer) && loss.is_outlived(&evidence.timeline)
}

/// An open session would have been touched since, so its marker is from an earlier loss.
fn is_stale(
    Member {
        ended,
        loss,
        evidence,
        ..
    }: &Member,
) -> bool {
    let latest = evidence.timeline.latest_work(loss.by);
    evidence.histories[ended.session].has_heartbeat
        && matches!(loss.kind, Kind::Cut | Kind::Crash)
        && latest > Some(ended.last_alive + STALE)
}
