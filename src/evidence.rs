//! What the agents' files and the ledger can say about how a session stands, in terms common to all agents.

use serde::{Deserialize, Serialize};

use crate::session::Origin;
use crate::system::Time;
use crate::system::process::ProcessId;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sign {
    /// On screen now.
    Open,
    Ended(Ending),
    /// The agent marks every orderly exit, and this session has no such mark and no marker.
    /// Where markers were `swept`, it was probably killed; where not, it was killed long ago.
    Unfinished {
        swept: bool,
    },
    /// Intact markers show that it is not open and was not killed.
    Released,
    /// It may be running where pfr cannot see, for the reason given.
    OutOfSight(String),
    /// Only the timing of its writes is known.
    #[default]
    Unknown,
}

impl Sign {
    pub fn ending(&self) -> Option<Ending> {
        match self {
            Self::Ended(ending) => Some(*ending),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// The user ended it.
    Quit,
    /// The user told pfr to stop offering it.
    Forgotten,
    /// An orderly exit that may be a quit or a hang-up.
    Exited,
    /// Its terminal went away, or it was told to stop by a signal.
    HungUp,
    /// It had no chance to clean up.
    Killed,
    /// It never recorded an exit, and any marker has been swept.
    Vanished,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub how: How,
    /// The earliest moment at which it can have ended: its last sign of life.
    pub at: Time,
    /// The latest.
    pub by: Time,
}

impl Ending {
    pub fn exactly(how: How, at: Time) -> Self {
        Self { how, at, by: at }
    }

    pub fn between(how: How, at: Time, by: Time) -> Self {
        let by = by.max(at);
        Self { how, at, by }
    }

    pub fn is_deliberate(&self) -> bool {
        matches!(self.how, How::Quit | How::Forgotten)
    }
}

/// All that an agent's own markers and logs say of one session.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub sign: Sign,
    /// When its latest run began.
    pub opened: Option<Time>,
    /// The latest time it is known to have been on screen. Later than an ending in the ledger,
    /// it shows that the session has been reopened since.
    pub on_screen: Option<Time>,
    /// Had it been lost after this time, its marker would still be there.
    pub last_sweep: Option<Time>,
    /// An open session touches its transcript at least this often while the machine is awake.
    pub heartbeat: Option<Time>,
    pub process: Option<ProcessId>,
    /// These three outrank what the transcript says.
    pub cwd: Option<String>,
    pub origin: Option<Origin>,
    pub title: Option<String>,
    pub place: Place,
    /// Why there is no better sign.
    pub doubt: Option<String>,
}

impl From<Sign> for Trace {
    fn from(sign: Sign) -> Self {
        Self {
            sign,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Place {
    #[default]
    Unknown,
    OutsideTmux,
    /// As `session:@window.%pane`, or only `%pane`.
    Pane(String),
}

/// How a session stood when pfr last knew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Memory {
    Open {
        since: Time,
        boot: String,
        /// Who will record its ending, so that the lack of one means a loss.
        witness: Option<Witness>,
    },
    Ended {
        #[serde(flatten)]
        ending: Ending,
        standing: Standing,
    },
}

impl Memory {
    /// Whether both tell of the same run's start, or of the same ending.
    pub fn is_same_event(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Open { since, .. }, Self::Open { since: other, .. }) => since == other,
            (Self::Ended { ending, .. }, Self::Ended { ending: other, .. }) => {
                ending.by == other.by
            }
            _ => false,
        }
    }

    /// Whether it holds a decision that the agent's files would undo.
    pub fn overrules_markers(&self) -> bool {
        matches!(self, Self::Ended { ending, standing } if ending.how == How::Forgotten || *standing == Standing::PassedOver)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    Hook,
    Watcher,
    /// The shell of the tab that pfr opened for it.
    Tab,
}

/// What was decided about an ending, kept because the sessions it was judged beside will be reopened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Undecided,
    Lost,
    /// Lost in a hang-up that other sessions outlived.
    Outlived,
    /// The user saw it in the picker and left it.
    PassedOver,
}
