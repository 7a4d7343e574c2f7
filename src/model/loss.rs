//! What pfr concludes: a verdict with its reason for each session, and how sure it is of them all.

use serde::{Deserialize, Serialize};

use super::{Boot, Doubt, Elsewhere, Moment, Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Lost,
    Maybe,
    Running,
    Closed,
}

/// What happened to a session and to those that went with it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub cause: Cause,
    /// The last sign of life.
    pub at: Moment,
    /// It was over by then.
    pub by: Moment,
    /// With the sessions that are back already.
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    PowerCut,
    Crash,
    Restart,
    TerminalClosed,
    /// Only the times of the last writes speak for it.
    Timing,
    Saved,
    AskedFor,
    Unknown,
}

/// Why a session has its verdict. `ui::reason` words each.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Running,

    /// By whose word.
    Killed(Source),
    /// A hook, a tab or the watcher would have reported an ending.
    EndNeverReported,
    /// With this many in all.
    EndedTogether(usize),
    LastBeforeRestart,
    HungUpLast,
    NoExitRecord,
    WrittenBeforeLoss,
    InPocket(Mode),
    Picked,
    /// By `pfr save`.
    Saved,
    /// A saved plan has it, with this verdict and evidence.
    Planned(Verdict, Vec<String>),

    Skipped,
    StaleMarker,
    WorkWentOn,
    NewerLossFollowed,
    TabClosed,
    ExitedAlone,
    MarkerGone,
    WasSeenOpen,
    NoEvidence,
    Doubt(Doubt),
    Elsewhere(Elsewhere),
    NoTerminal {
        pid: u32,
    },
    OutsidePocket,

    Quit,
    Forgotten,
    LeftNoMarker,
    EndedEarlier,
}

impl Reason {
    pub fn verdict(&self) -> Verdict {
        use Reason::*;
        match self {
            Running => Verdict::Running,
            Killed(_) | EndNeverReported | EndedTogether(_) | LastBeforeRestart | HungUpLast
            | NoExitRecord | WrittenBeforeLoss | InPocket(_) | Picked | Saved => Verdict::Lost,
            Skipped
            | StaleMarker
            | WorkWentOn
            | NewerLossFollowed
            | TabClosed
            | ExitedAlone
            | MarkerGone
            | WasSeenOpen
            | NoEvidence
            | Doubt(_)
            | Elsewhere(_)
            | NoTerminal { .. }
            | OutsidePocket => Verdict::Maybe,
            Quit | Forgotten | LeftNoMarker | EndedEarlier => Verdict::Closed,
            Planned(verdict, _) => *verdict,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    PreBoot,
    /// A loss that no boot followed.
    Hangup,
    Density,
    Recent,
}

/// The settings for sessions of which only the time of the last write is known.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// Set when timing is to decide for every session.
    pub mode: Option<Mode>,
    pub window: Span,
    pub pre_boot_lookback: Span,
    pub lookback: Span,
}

#[derive(
    Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Low,
    Medium,
    High,
}

/// How sure pfr is that what it offers was lost.
#[derive(Clone, Debug, PartialEq)]
pub struct Confidence {
    pub level: Level,
    /// In the Python pfr's terms, which scripts read.
    pub reasons: Vec<String>,
    pub mode: Mode,
    /// The last sign of life, if anything was lost.
    pub anchor: Option<Moment>,
}

/// All that a plan says besides its sessions.
#[derive(Clone, Debug)]
pub struct Summary {
    pub created: Moment,
    pub boot: Boot,
    pub timing: Timing,
    pub confidence: Confidence,
    pub scanned: usize,
    pub skipped_running: usize,
    pub skipped_ntm: usize,
    pub skipped_subagents: usize,
    pub skipped_headless: usize,
    /// Lost sessions that the flags of this call leave out.
    pub filtered_out: usize,
    /// Something could not be read, so finding nothing proves nothing.
    pub is_partial: bool,
}
