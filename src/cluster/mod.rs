//! Histories in, losses and verdicts out. Reads no file and no clock, and stores nothing.
//!
//! `merge` has made one run of each set of reports. `losses` groups the runs that ended, `retire`
//! says which of them no longer count, and `reason` below gives each session its verdict.

pub mod losses;
pub mod merge;
mod pocket;
pub mod retire;
pub mod timeline;

use std::cmp::Reverse;

use self::losses::{Grouping, Kind, Loss};
use self::retire::Member;
use self::timeline::Timeline;
use crate::model::time::HEARTBEAT;
use crate::model::{
    self, Cause, Choice, Doubt, End, History, How, Moment, Proof, Reason, Run, Span, Timing,
    Verdict,
};

/// A loss that no longer counts stays maybe until the latest work is this much later.
pub const REMEMBERED: Span = Span::days(30);
/// Of the sessions that ended on their own, so many of the latest are maybe.
const LATEST: usize = 16;

/// All that verdicts rest on. It holds terminal sessions only, unless the user asked for others.
pub struct Evidence<'a> {
    pub histories: &'a [History],
    pub timeline: Timeline<'a>,
    pub timing: Timing,
    /// Some agent's markers would show a loss.
    pub has_markers: bool,
}

pub struct Outcome {
    pub losses: Vec<Loss>,
    /// One for each history, in order.
    pub verdicts: Vec<Judged>,
    /// The current boot, moved to after the last writes if the clock is behind.
    pub boot: Moment,
}

impl Outcome {
    /// What happened to a lost or maybe session. A saved one goes by the time of its set.
    pub fn loss_of(
        &self,
        judged: &Judged,
        run: &Run,
        saved_at: Option<Moment>,
    ) -> Option<model::Loss> {
        let alone = |cause, at| {
            Some(model::Loss {
                cause,
                at,
                by: at,
                size: 1,
            })
        };
        match (&judged.reason, judged.loss, run.choice) {
            (reason, ..) if reason.verdict() > Verdict::Maybe => None,
            (Reason::Elsewhere(_) | Reason::NoTerminal { .. }, ..) => None,
            (Reason::Saved, ..) => alone(Cause::Saved, saved_at?),
            (_, Some(loss), _) => Some(self.losses[loss].as_told(&self.losses)),
            (Reason::Picked, _, Some(Choice::Picked(at))) => alone(Cause::AskedFor, at),
            (Reason::ExitedAlone, ..) => alone(Cause::TerminalClosed, run.last_alive),
            _ => alone(Cause::Unknown, run.last_alive),
        }
    }

    /// Whether any session of the loss at this position is still lost.
    pub fn is_unrecovered(&self, loss: usize) -> bool {
        self.verdicts
            .iter()
            .any(|judged| judged.loss == Some(loss) && judged.reason.verdict() == Verdict::Lost)
    }
}

#[derive(Clone, Debug)]
pub struct Judged {
    pub reason: Reason,
    /// The position of the loss that its latest run is part of.
    pub loss: Option<usize>,
}

pub fn judge(evidence: &Evidence) -> Outcome {
    judge_by(losses::RULES, retire::RULES, evidence)
}

pub fn judge_by(
    grouping_rules: &[(&str, losses::Rule)],
    retiring_rules: &[(Reason, retire::Rule)],
    evidence: &Evidence,
) -> Outcome {
    let histories = evidence.histories;
    let mut grouping = Grouping::new(histories);
    grouping_rules
        .iter()
        .for_each(|(_, rule)| rule(&mut grouping, evidence));
    let mut losses = grouping.losses;

    let mut memberships = vec![None; histories.len()];
    for (position, loss) in losses.iter().enumerate() {
        for ended in &loss.members {
            if ended.run + 1 == histories[ended.session].runs.len() {
                memberships[ended.session] = Some((position, ended));
            }
        }
    }
    let judge_one = |(history, membership): (&History, Option<(usize, _)>)| {
        let member = membership.map(|(position, ended)| Member {
            ended,
            loss: &losses[position],
            losses: &losses,
            evidence,
        });
        let retired = member
            .as_ref()
            .and_then(|member| retiring_rules.iter().find(|(_, holds)| holds(member)));
        Judged {
            reason: reason(
                history,
                member.as_ref(),
                retired.map(|(reason, _)| reason),
                &evidence.timeline,
            ),
            loss: membership.map(|(position, _)| position),
        }
    };
    let mut verdicts: Vec<_> = histories.iter().zip(memberships).map(judge_one).collect();
    close_all_but_the_latest(&mut verdicts, histories);
    if let Some(mode) = evidence.timing.mode {
        losses = Vec::from_iter(pocket::by_mode(mode, evidence));
        go_by_timing_alone(&mut verdicts, losses.first(), Reason::InPocket(mode));
    }
    Outcome {
        losses,
        verdicts,
        boot: evidence.timeline.boot(),
    }
}

/// Step 4. `retired` is why its loss no longer counts for it.
fn reason(
    history: &History,
    member: Option<&Member>,
    retired: Option<&Reason>,
    timeline: &Timeline,
) -> Reason {
    let run = history.latest();
    let unless_past = |time, reason| match timeline.day_of_work_followed(time) {
        true => Reason::EndedEarlier,
        false => reason,
    };
    let unless_long_past = |time: Moment, reason| {
        let is_long_past = timeline.latest_work(timeline.now) > Some(time + REMEMBERED);
        if is_long_past {
            unless_past(time, reason)
        } else {
            reason
        }
    };
    let how = match (run.end, merge::settled(run)) {
        (End::Open(Proof::NoTerminal), _) => {
            return Reason::NoTerminal {
                pid: run.process.map_or(0, |process| process.pid),
            };
        }
        (_, None) => return Reason::Running,
        (_, Some(how)) => how,
    };
    match (how, run.choice, &run.doubt, run.elsewhere, member, retired) {
        (_, Some(Choice::Forgotten), ..) => Reason::Forgotten,
        (.., Some(member), None) => lost(history, how, member.loss),
        (_, None | Some(Choice::Picked(_)), ..)
            if history.is_due_back && !timeline.day_of_work_followed(run.until()) =>
        {
            Reason::Saved
        }
        (.., Some(member), Some(reason @ (Reason::TabClosed | Reason::ExitedAlone))) => {
            unless_past(member.loss.by, reason.clone())
        }
        (.., Some(member), Some(reason)) => {
            unless_long_past(member.offered_since(), reason.clone())
        }
        (_, Some(Choice::Picked(at)), _, None, ..) if !timeline.day_of_work_followed(at) => {
            Reason::Picked
        }
        (_, _, Some(doubt @ Doubt::TouchedAfterExit(at)), ..) => {
            unless_past(*at, Reason::Doubt(doubt.clone()))
        }
        (How::Quit, ..) => Reason::Quit,
        (_, _, _, Some(place), ..) => unless_long_past(run.until(), Reason::Elsewhere(place)),
        (_, Some(Choice::Skipped), ..) => unless_long_past(run.until(), Reason::Skipped),
        (How::Released, _, None, ..) => Reason::LeftNoMarker,
        (How::NoExitRecord, ..) => unless_past(run.last_alive + HEARTBEAT, Reason::MarkerGone),
        (How::Unknown, ..) if run.seen_by.is_some() => {
            unless_past(run.until(), Reason::WasSeenOpen)
        }
        (How::Unknown | How::Released, _, Some(doubt), ..) => {
            unless_past(run.last_alive, Reason::Doubt(doubt.clone()))
        }
        (How::Unknown, ..) => unless_past(run.last_alive, Reason::NoEvidence),
        _ => unless_past(run.last_alive, Reason::ExitedAlone),
    }
}

fn lost(history: &History, how: How, loss: &Loss) -> Reason {
    let run = history.latest();
    match (how, loss.kind) {
        (_, Kind::Pocket(mode) | Kind::Guess(mode)) => Reason::InPocket(mode),
        (How::Unknown, _) => Reason::WrittenBeforeLoss,
        (How::Died, _) if run.how() == Some(How::Died) => Reason::Killed(run.source),
        (How::Died, _) => Reason::EndNeverReported,
        (How::NoExitRecord, Kind::Cut) => Reason::NoExitRecord,
        _ if loss.size() > 1 => Reason::EndedTogether(loss.size()),
        (_, Kind::Shutdown) => Reason::LastBeforeRestart,
        _ => Reason::HungUpLast,
    }
}

fn close_all_but_the_latest(verdicts: &mut [Judged], histories: &[History]) {
    let ended_alone = |(judged, _): &(&mut Judged, _)| {
        matches!(
            judged.reason,
            Reason::TabClosed | Reason::ExitedAlone | Reason::NoEvidence | Reason::Doubt(_)
        )
    };
    let mut alone: Vec<_> = verdicts
        .iter_mut()
        .zip(histories)
        .filter(ended_alone)
        .collect();
    alone.sort_by_key(|(_, history)| Reverse(history.latest().last_alive));
    for (judged, _) in alone.into_iter().skip(LATEST) {
        judged.reason = Reason::EndedEarlier;
    }
}

/// What else would be lost is only maybe.
fn go_by_timing_alone(verdicts: &mut [Judged], pocket: Option<&Loss>, reason: Reason) {
    let members = pocket.map_or(&[][..], |pocket| &pocket.members);
    for (session, judged) in verdicts.iter_mut().enumerate() {
        judged.loss = members
            .iter()
            .any(|member| member.session == session)
            .then_some(0);
        match (judged.reason.verdict(), judged.loss, &judged.reason) {
            (Verdict::Running, ..) | (.., Reason::Elsewhere(_) | Reason::NoTerminal { .. }) => {}
            (_, Some(_), _) => judged.reason = reason.clone(),
            (Verdict::Lost, ..) => judged.reason = Reason::OutsidePocket,
            _ => {}
        }
    }
}
