//! How sure pfr is that what it offers was lost, and why. No verdict depends on it.

use crate::cluster::Outcome;
use crate::cluster::losses::Kind;
use crate::model::{Confidence, Level, Mode, Reason, Source, Span, Timing, Verdict};

/// What a verdict of lost rests on, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    Timing,
    Picked,
    LoneHangUp,
    NoExitRecord,
    LoneExit,
    ExitRecords,
    Saved,
    Ledger,
    Markers,
}

/// Of all the losses on offer together, by their strongest evidence.
pub fn score(outcome: &Outcome, timing: &Timing) -> Confidence {
    let verdict = |session: usize| outcome.verdicts[session].reason.verdict();
    let is_offered = |loss| timing.mode.is_some() || outcome.is_unrecovered(loss);
    let losses = outcome
        .losses
        .iter()
        .enumerate()
        .filter(|(position, _)| is_offered(*position));
    let losses: Vec<_> = losses.map(|(_, loss)| loss).collect();
    // Those that are back already still show how large the loss was.
    let mut members: Vec<_> = losses.iter().flat_map(|loss| &loss.members).collect();
    members.retain(|member| matches!(verdict(member.session), Verdict::Lost | Verdict::Running));
    members.sort_by_key(|member| (member.session, std::cmp::Reverse(member.run)));
    members.dedup_by_key(|member| member.session);
    let signs = members.iter().map(|member| member.last_alive);
    let (first, anchor, size) = (signs.clone().min(), signs.max(), members.len());
    let running = members
        .iter()
        .filter(|member| verdict(member.session) == Verdict::Running)
        .count();

    let basis = outcome
        .verdicts
        .iter()
        .filter_map(|judged| basis(&judged.reason))
        .max();
    let kind = losses
        .last()
        .map(|loss| loss.kind)
        .filter(|_| basis <= Some(Basis::Timing));
    let mode = match (timing.mode, kind) {
        (Some(mode), _) | (_, Some(Kind::Pocket(mode) | Kind::Guess(mode))) => mode,
        _ if anchor > Some(outcome.boot) => Mode::Hangup,
        _ => Mode::PreBoot,
    };

    let mut reasons = vec![
        format!("mode={}", <&str>::from(mode)),
        format!("cluster_size={size}"),
    ];
    if running > 0 {
        reasons.push(format!("already_running={running}"));
    }
    let gap = anchor.map_or(Span::MAX, |anchor| outcome.boot - anchor);
    if let Some((first, anchor)) = first.zip(anchor).filter(|_| mode == Mode::PreBoot) {
        reasons.push(format!("anchor_gap_to_boot={:.1}s", gap.as_seconds_f64()));
        reasons.push(format!(
            "pocket_span={:.1}s",
            (anchor - first).as_seconds_f64()
        ));
    }
    let is_guess = matches!(kind, Some(Kind::Guess(_)));
    let (level, grounds) = match (basis, mode) {
        (Some(Basis::Markers), _) => (Level::High, vec!["agent_markers"]),
        (Some(Basis::Ledger), _) => (Level::High, vec!["ledger"]),
        (Some(Basis::Saved), _) => (Level::High, vec!["saved_set"]),
        (Some(Basis::ExitRecords), _) => (Level::High, vec!["simultaneous_exits"]),
        (Some(Basis::LoneExit), _) => (Level::High, vec!["exit_just_before_boot"]),
        (Some(Basis::NoExitRecord), _) => (Level::Medium, vec!["no_exit_record", "markers_swept"]),
        (Some(Basis::LoneHangUp), _) => (Level::Medium, vec!["lone_hangup"]),
        (Some(Basis::Picked), _) => (Level::Medium, vec!["asked_for"]),
        (_, Mode::PreBoot) if size > 0 => before_boot(size, gap.abs() <= timing.window, is_guess),
        (_, Mode::Density) => dense(size, gap.abs() <= timing.pre_boot_lookback, is_guess),
        _ => (Level::Low, Vec::new()),
    };
    reasons.extend(grounds.into_iter().map(String::from));
    Confidence {
        level,
        reasons,
        mode,
        anchor,
    }
}

fn basis(reason: &Reason) -> Option<Basis> {
    Some(match reason {
        Reason::Killed(Source::Agent) => Basis::Markers,
        Reason::Killed(_) | Reason::EndNeverReported => Basis::Ledger,
        Reason::EndedTogether(_) => Basis::ExitRecords,
        Reason::LastBeforeRestart => Basis::LoneExit,
        Reason::NoExitRecord => Basis::NoExitRecord,
        Reason::Saved => Basis::Saved,
        Reason::Picked => Basis::Picked,
        Reason::HungUpLast => Basis::LoneHangUp,
        Reason::WrittenBeforeLoss | Reason::InPocket(_) => Basis::Timing,
        _ => return None,
    })
}

fn before_boot(size: usize, is_near: bool, is_guess: bool) -> (Level, Vec<&'static str>) {
    let doubts = [
        (size < 3, "small_pre_boot_cluster"),
        (!is_near, "anchor_far_from_boot"),
        (is_guess, "beyond_pre_boot_lookback"),
    ];
    let doubts = doubts
        .into_iter()
        .filter_map(|(holds, reason)| holds.then_some(reason));
    match Vec::from_iter(doubts) {
        doubts if doubts.is_empty() => (Level::High, vec!["pre_boot_tight_pocket"]),
        doubts if is_guess => (Level::Low, doubts),
        doubts => (Level::Medium, doubts),
    }
}

fn dense(size: usize, is_near: bool, is_guess: bool) -> (Level, Vec<&'static str>) {
    match (size >= 5, is_near) {
        (true, true) if !is_guess => (Level::Medium, vec!["dense_pocket_near_boot"]),
        (true, false) => (
            Level::Low,
            vec!["dense_pocket_far_from_boot", "density_only_never_high"],
        ),
        _ => (Level::Low, vec!["density_only_never_high"]),
    }
}
