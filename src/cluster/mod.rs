//! Evidence in, verdicts out. Reads no file and no clock.

#[cfg(test)]
mod days;
mod hangups;
pub mod pocket;
mod recall;
pub mod shortlist;

use crate::confidence::{self, Basis, Confidence, Mode, Pocket};
use crate::evidence::{Ending, How, Memory, Sign, Standing, Trace, Witness};
use crate::session::Verdict;
use crate::system::machine::Boot;
use crate::system::{DAY, Time};
use crate::text;

/// A marker this much older than the others was left by an earlier loss.
const EARLIER_LOSS: Time = 14.0 * DAY;

/// All that is known of one session.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub provider: &'static str,
    pub trace: Trace,
    pub memory: Option<Memory>,
    pub mtime: Time,
    /// The time in its last record.
    pub last_active: Time,
    pub interrupted: bool,
    /// Its agent keeps no usable markers.
    pub timing_only: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub window: Time,
    pub pre_boot_lookback: Time,
    pub lookback: Time,
}

/// All that is known of the machine.
pub struct Scene<'a> {
    pub boot: &'a Boot,
    /// The boots that the ledger knows of, the oldest first.
    pub boots: &'a [Boot],
    pub now: Time,
    pub timing: Timing,
    /// When the transcripts that have no case were last written.
    pub other_writes: &'a [Time],
    /// Some agent's markers would show a loss.
    pub has_markers: bool,
    /// The anchor of this boot's pocket before any of its sessions was reopened.
    pub known_anchor: Option<Time>,
    /// The watcher saw every session that the ledger has as open a moment ago.
    pub just_watched: bool,
}

#[derive(Clone, Debug)]
pub struct Ruling {
    pub verdict: Verdict,
    /// Why, in a few words; then the evidence in full.
    pub reasons: Vec<String>,
    /// The sign once the ledger has been heard.
    pub sign: Sign,
    pub standing: Standing,
    /// If it is running, it is among those that a discovery counts.
    pub is_counted: bool,
    basis: Basis,
}

pub struct Judgement {
    /// One for each case, in order.
    pub rulings: Vec<Ruling>,
    pub mode: Mode,
    /// The last sign of life before the loss.
    pub anchor: Option<Time>,
    /// The anchor of the last pocket before the boot, if timing had to decide anything.
    pub pocket_anchor: Option<Time>,
    pub confidence: Confidence,
}

impl Ruling {
    /// For a session that nothing points to.
    pub fn closed() -> Self {
        Self {
            verdict: Verdict::Closed,
            reasons: vec!["ended earlier".into()],
            sign: Sign::Unknown,
            standing: Standing::Undecided,
            is_counted: true,
            basis: Basis::Timing,
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.sign.ending()
    }

    /// What the ledger is to hold from now on. `witness` is who will see an open session end.
    pub fn memory(
        &self,
        case: &Case,
        boot: &Boot,
        now: Time,
        witness: Option<Witness>,
    ) -> Option<Memory> {
        match (&self.sign, case.memory.clone()) {
            (
                Sign::Open,
                Some(Memory::Open {
                    since,
                    boot: id,
                    witness: earlier,
                }),
            ) if id == boot.id && case.trace.opened.is_none_or(|opened| opened < since + 2.0) => {
                Some(Memory::Open {
                    since,
                    boot: id,
                    witness: earlier.or(witness),
                })
            }
            (Sign::Open, _) => Some(Memory::Open {
                since: now,
                boot: boot.id.clone(),
                witness,
            }),
            // An exit record stays where it is, and says as much next time.
            (Sign::Ended(ending), None)
                if matches!(ending.how, How::Quit | How::Exited)
                    && self.standing == Standing::Undecided =>
            {
                None
            }
            (Sign::Ended(ending), _) => Some(Memory::Ended {
                ending: *ending,
                standing: self.standing,
            }),
            (Sign::OutOfSight(_), known) | (Sign::Unknown, known @ Some(Memory::Open { .. }))
                if self.verdict != Verdict::Closed =>
            {
                known
            }
            // It has been used since the ledger last heard of it, and there is nothing to add.
            _ => None,
        }
    }

    fn decide(&mut self, verdict: Verdict, reason: impl Into<String>) {
        self.verdict = verdict;
        self.reasons = vec![reason.into()];
    }

    fn lose(&mut self, basis: Basis, evidence: impl Into<String>) {
        self.decide(Verdict::Lost, evidence);
        self.basis = basis;
        if self.standing == Standing::Undecided {
            self.standing = Standing::Lost;
        }
    }

    fn pass_over(&mut self, reason: &str) {
        self.decide(Verdict::Maybe, reason);
        self.standing = Standing::PassedOver;
    }
}

/// With a `mode`, timing alone decides what is lost, and what else would be is only maybe.
pub fn judge(mut cases: Vec<Case>, scene: &Scene, mode: Option<Mode>) -> Judgement {
    let as_found: Vec<_> = cases.iter().map(|case| case.mtime).collect();
    shortlist::undo_bulk_touches(&mut cases);
    let cut = last_write_before_boot(&cases, scene);
    let mut rulings: Vec<_> = cases
        .iter()
        .map(|case| recall::rule(case, scene, cut))
        .collect();
    hangups::judge(&cases, &mut rulings, scene);
    set_aside_earlier_losses(&cases, &mut rulings, scene);
    let cut = loss_moments(&rulings, scene, cut)
        .filter(|&time| time < scene.boot.time)
        .fold(cut, Time::max);
    let moments: Vec<_> = loss_moments(&rulings, scene, cut).collect();
    let pocket = pocket::judge(&cases, &mut rulings, scene, &moments);
    set_aside_abandoned_losses(&cases, &mut rulings, scene);
    explain(&cases, &mut rulings, scene, cut);

    let pocket_anchor = pocket
        .as_ref()
        .filter(|pocket| pocket.mode == Mode::PreBoot)
        .map(|pocket| pocket.anchor);
    let (loss, basis) = match mode {
        Some(mode) => (
            pocket::impose(mode, &cases, &as_found, &mut rulings, scene),
            Basis::Timing,
        ),
        None => summarise(&cases, &rulings, scene, pocket),
    };
    Judgement {
        mode: loss.mode,
        anchor: (loss.size > 0).then_some(loss.anchor),
        pocket_anchor,
        confidence: confidence::score(
            &loss,
            basis,
            scene.boot.time,
            scene.timing.window,
            scene.timing.pre_boot_lookback,
        ),
        rulings,
    }
}

fn last_write_before_boot(cases: &[Case], scene: &Scene) -> Time {
    let ends = cases
        .iter()
        .filter_map(|case| Some(case.trace.sign.ending()?.at));
    let writes = cases
        .iter()
        .map(|case| case.mtime)
        .chain(scene.other_writes.iter().copied());
    let before_boot = writes.chain(ends).filter(|&time| time < scene.boot.time);
    before_boot.fold(scene.known_anchor.unwrap_or(0.0), Time::max)
}

/// When each lost session died, as near as can be told. No file records the moment of a power cut.
fn loss_moments(rulings: &[Ruling], scene: &Scene, cut: Time) -> impl Iterator<Item = Time> {
    let lost = rulings
        .iter()
        .filter(|ruling| ruling.verdict == Verdict::Lost);
    // A hang-up that nothing dates has no time to lend.
    let is_dated = |ending: &Ending| ending.how != How::HungUp || hangups::is_exact(ending);
    lost.filter_map(Ruling::ending)
        .filter(is_dated)
        .map(move |ending| moment(ending, scene, cut))
}

fn moment(ending: Ending, scene: &Scene, cut: Time) -> Time {
    let at_the_cut = (ending.by - scene.boot.time).abs() < 60.0 && ending.at < scene.boot.time;
    match ending.how {
        How::Killed | How::Vanished if at_the_cut => cut.max(ending.at),
        How::HungUp => ending.by,
        _ => ending.at,
    }
}

fn set_aside_earlier_losses(cases: &[Case], rulings: &mut [Ruling], scene: &Scene) {
    let killed_at = |ruling: &Ruling| {
        ruling
            .ending()
            .filter(|ending| ending.how == How::Killed)
            .map(|ending| ending.at)
    };
    let newest = rulings
        .iter()
        .filter_map(killed_at)
        .filter(|&at| at <= scene.now)
        .fold(0.0, Time::max);
    for (case, ruling) in cases.iter().zip(rulings) {
        let is_old = killed_at(ruling).is_some_and(|at| at < newest - EARLIER_LOSS);
        if is_old && case.trace.heartbeat.is_some() && case.memory.is_none() {
            ruling.pass_over("its marker is from an earlier loss");
        }
    }
}

/// A day of work in other sessions shows that the user does not miss this one. A day away does not.
fn set_aside_abandoned_losses(cases: &[Case], rulings: &mut [Ruling], scene: &Scene) {
    let others = || {
        cases
            .iter()
            .zip(&*rulings)
            .filter(|(_, ruling)| ruling.verdict != Verdict::Lost)
            .map(|(case, _)| case)
    };
    let latest = others()
        .map(|case| case.last_active)
        .filter(|&time| time <= scene.now)
        .fold(0.0, Time::max);
    let starts = others().filter_map(|case| case.trace.opened);
    let work: Vec<_> = others()
        .map(|case| case.last_active)
        .chain(starts)
        .collect();
    for (case, ruling) in cases
        .iter()
        .zip(rulings)
        .filter(|(_, ruling)| ruling.verdict == Verdict::Lost)
    {
        let lost_by = match ruling.ending() {
            Some(ending) if case.trace.heartbeat.is_some() => {
                ending.by.min(ending.at + EARLIER_LOSS)
            }
            Some(ending) => ending.by,
            None => case.mtime,
        };
        let mut work = work.iter().chain(scene.other_writes);
        if latest - lost_by >= DAY && work.any(|&time| time > lost_by && latest - time >= DAY) {
            ruling.pass_over("was lost, but work went on without it for a day");
        }
    }
}

/// Puts first what a person wants to know of a lost session: how it was left.
fn explain(cases: &[Case], rulings: &mut [Ruling], scene: &Scene, cut: Time) {
    for (case, ruling) in cases
        .iter()
        .zip(rulings)
        .filter(|(_, ruling)| ruling.verdict == Verdict::Lost)
    {
        let summary = match ruling
            .ending()
            .map(|ending| moment(ending, scene, cut) - case.last_active)
        {
            _ if case.interrupted => "cut off in mid-turn".into(),
            Some(idle) if idle >= 90.0 => format!("was open; idle for {}", text::duration(idle)),
            Some(_) => "was open and in use".into(),
            None => continue,
        };
        ruling.reasons.insert(0, summary);
    }
}

fn summarise(
    cases: &[Case],
    rulings: &[Ruling],
    scene: &Scene,
    pocket: Option<Pocket>,
) -> (Pocket, Basis) {
    let lost = || {
        cases
            .iter()
            .zip(rulings)
            .filter(|(_, ruling)| ruling.verdict == Verdict::Lost)
    };
    let strongest = lost().map(|(_, ruling)| ruling.basis).max();
    if let (None | Some(Basis::Timing), Some(pocket)) = (strongest, pocket) {
        return (pocket, Basis::Timing);
    }
    let times = lost().map(|(case, ruling)| ruling.ending().map_or(case.mtime, |ending| ending.at));
    let mut loss = Pocket::of(Mode::PreBoot, times, 0);
    if loss.anchor > scene.boot.time {
        loss.mode = Mode::Hangup;
    }
    if loss.size > 0 {
        loss.running = rulings
            .iter()
            .filter(|ruling| ruling.verdict == Verdict::Running)
            .count();
    }
    (loss, strongest.unwrap_or(Basis::Timing))
}
