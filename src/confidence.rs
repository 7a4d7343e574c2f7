//! How sure pfr is that what it offers was lost, and why.

use serde::{Deserialize, Serialize};

use crate::system::Time;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    PreBoot,
    /// A loss that no boot followed.
    Hangup,
    Density,
    Recent,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::PreBoot => "pre_boot",
            Self::Hangup => "hangup",
            Self::Density => "density",
            Self::Recent => "recent",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Low,
    Medium,
    High,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

/// What a verdict of lost rests on, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Timing,
    NoExitRecord,
    ExitRecords,
    Ledger,
    Markers,
}

/// Sessions that died together, by their last signs of life.
#[derive(Clone, Debug)]
pub struct Pocket {
    pub mode: Mode,
    pub size: usize,
    pub running: usize,
    pub anchor: Time,
    pub span: Time,
    /// It lies too long before the boot to be put down to it.
    pub beyond_lookback: bool,
    /// Nothing at all was written before the boot.
    pub is_guess: bool,
}

impl Pocket {
    pub fn of(mode: Mode, times: impl IntoIterator<Item = Time>, running: usize) -> Self {
        let times: Vec<_> = times.into_iter().collect();
        let anchor = times.iter().copied().fold(0.0, Time::max);
        Self {
            mode,
            size: times.len(),
            running,
            anchor,
            span: anchor - times.iter().copied().fold(anchor, Time::min),
            beyond_lookback: false,
            is_guess: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Confidence {
    pub level: Level,
    pub reasons: Vec<String>,
}

pub fn score(
    pocket: &Pocket,
    basis: Basis,
    boot: Time,
    window: Time,
    pre_boot_lookback: Time,
) -> Confidence {
    let mut reasons = vec![
        format!("mode={}", pocket.mode.name()),
        format!("cluster_size={}", pocket.size),
    ];
    if pocket.running > 0 {
        reasons.push(format!("already_running={}", pocket.running));
    }
    let gap = boot - pocket.anchor;
    if pocket.mode == Mode::PreBoot && pocket.size > 0 {
        reasons.push(format!("anchor_gap_to_boot={gap:.1}s"));
        reasons.push(format!("pocket_span={:.1}s", pocket.span));
    }
    let (level, grounds) = match (basis, pocket.mode) {
        (Basis::Markers, _) => (Level::High, vec!["agent_markers"]),
        (Basis::Ledger, _) => (Level::High, vec!["ledger"]),
        (Basis::ExitRecords, _) => (Level::High, vec!["simultaneous_exits"]),
        (Basis::NoExitRecord, _) => (Level::Medium, vec!["no_exit_record", "markers_swept"]),
        (Basis::Timing, Mode::PreBoot) if pocket.size > 0 => {
            before_boot(pocket, gap.abs() <= window)
        }
        (Basis::Timing, Mode::Density) => dense(pocket, gap.abs() <= pre_boot_lookback),
        (Basis::Timing, _) => (Level::Low, Vec::new()),
    };
    reasons.extend(grounds.into_iter().map(String::from));
    Confidence { level, reasons }
}

fn before_boot(pocket: &Pocket, is_near: bool) -> (Level, Vec<&'static str>) {
    let doubts = [
        (pocket.size < 3, "small_pre_boot_cluster"),
        (!is_near, "anchor_far_from_boot"),
        (pocket.beyond_lookback, "beyond_pre_boot_lookback"),
    ];
    let doubts: Vec<_> = doubts
        .into_iter()
        .filter_map(|(holds, reason)| holds.then_some(reason))
        .collect();
    match doubts[..] {
        [] => (Level::High, vec!["pre_boot_tight_pocket"]),
        _ if pocket.beyond_lookback => (Level::Low, doubts),
        _ => (Level::Medium, doubts),
    }
}

fn dense(pocket: &Pocket, is_near: bool) -> (Level, Vec<&'static str>) {
    match (pocket.size >= 5, is_near) {
        (true, true) if !pocket.is_guess => (Level::Medium, vec!["dense_pocket_near_boot"]),
        (true, false) => (
            Level::Low,
            vec!["dense_pocket_far_from_boot", "density_only_never_high"],
        ),
        _ => (Level::Low, vec!["density_only_never_high"]),
    }
}
