//! A run: one stretch of a session being open. Agents' files, the hook, the tab and the watcher
//! all report runs, and the ledger stores them in this form.

use std::ops::Not;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Moment, Origin, Place};

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub started: Option<Moment>,
    /// The only field that may show that it was alive at some time.
    pub last_alive: Moment,
    pub end: End,
    /// Who told of `end`.
    pub source: Source,
    /// The most attentive of those that saw it open.
    pub seen_by: Option<Source>,
    pub elsewhere: Option<Elsewhere>,
    /// These three outrank what the transcript says.
    pub origin: Option<Origin>,
    pub directory: Option<String>,
    pub title: Option<String>,
    /// The folder of its account, which matters where accounts share their transcripts.
    pub account: Option<String>,
    /// The agent's relocation variable, to the letter: on macOS another spelling is another login.
    pub selector: Option<String>,
    pub launch: Option<Launch>,
    #[serde(default, deserialize_with = "unless_damaged")]
    pub place: Option<Place>,
    pub process: Option<ProcessId>,
    /// The first process of its tab.
    pub tab: Option<ProcessId>,
    /// The transcript's size at a time when this run had not exited.
    pub size: Option<u64>,
    /// Where in the transcript its exit record is.
    pub exit_offset: Option<u64>,
    pub choice: Option<Choice>,
    /// Its agent says that it took a prompt, whatever the clock has done to the times of its records.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_prompted: bool,
    /// It died at a permission prompt.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_asking: bool,
    /// The user has been notified of its loss.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub announced: bool,
    /// What a later version of pfr stored.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
    /// The time in the transcript's last record, when this was reported.
    #[serde(skip)]
    pub last_used: Option<Moment>,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Open(Proof),
    /// It ended between `last_alive` and `by`. That it was over by then is no sign of life.
    Over {
        how: How,
        by: Moment,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// The agent's own files say so, or its hook, or its tab.
    Reported,
    /// Only a command line names it: the process may be at a dialog, or have moved on.
    Arguments,
    /// Its process lives on, though its terminal has gone.
    NoTerminal,
}

/// From the least specific to the most: of two reports of one run, the later kind here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Unknown,
    /// Its marker is gone, and no sweep can have taken it. So it was not killed.
    Released,
    /// The boot ended before whoever was watching it had reported an ending.
    OpenAtReboot,
    /// Its agent marks every orderly exit, this run has no such mark, and any marker was swept.
    NoExitRecord,
    /// An orderly exit that may be a quit or a hang-up.
    Exited,
    /// Its terminal went away, or a signal told it to stop.
    HungUp,
    /// It had no chance to clean up.
    Died,
    /// The user ended it.
    Quit,
}

/// Those that can see a run open come last, the most attentive at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A ledger of version 1, which did not say who had told it.
    OldLedger,
    /// The agent's markers, transcripts and logs, at any run of pfr.
    Agent,
    Watcher,
    /// The shell of the tab that pfr opened for it.
    Tab,
    Hook,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Elsewhere {
    OtherMachine,
    Container,
    /// On this machine, outside the sandbox that pfr itself runs in.
    OutsideSandbox,
}

/// What the user said of a run. A later run starts with none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Forgotten,
    /// Left unticked in the picker.
    Skipped,
    /// Asked for, at this time.
    Picked(Moment),
}

/// Why an agent's files say no more, or may mislead.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// Its transcript was touched at this time, after its exit, and the markers have been swept.
    TouchedAfterExit(Moment),
    /// It was not open at the last loss, but may have been killed and swept before that.
    EarlierSweep,
    MarkersUnreadable,
    LogIsSilent,
    LogUnreadable(String),
}

/// How a run was started, as far as only a live process can tell.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The flags that come back on resume, each with its values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Vec<String>>,
    /// A flag that limited the agent or chose its endpoint, and whose value is not safe to store.
    pub unsaved_restriction: Option<String>,
    /// None if they could not be seen.
    pub variables: Option<Variables>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// Those on the allow-list that a run had. Of a secret there is only the name.
pub type Variables = std::collections::BTreeMap<String, Option<String>>;

/// Unique within one boot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// Clock ticks since the boot on Linux, epoch seconds on macOS.
    pub start: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boot {
    /// Boots are compared by this, since `time` moves whenever the clock is set.
    pub id: String,
    pub time: Moment,
}

/// All that is known of one session, which is all that its verdict rests on.
#[derive(Clone, Debug)]
pub struct History {
    /// The oldest first, and never empty.
    pub runs: Vec<Run>,
    /// When its transcript was last written to or touched.
    pub written: Moment,
    /// The time in its last record.
    pub last_used: Moment,
    /// Its agent touches an open session's transcript every hour.
    pub has_heartbeat: bool,
    /// The flags of this call ask for it.
    pub is_wanted: bool,
    /// A plain `pfr save` recorded its latest run, and a restart or the end of its terminal has followed.
    pub is_due_back: bool,
}

impl History {
    pub fn latest(&self) -> &Run {
        self.runs.last().expect("a history has a run")
    }
}

impl Run {
    pub fn open(started: Option<Moment>, now: Moment) -> Self {
        Self {
            started: started.or(Some(now)),
            end: End::Open(Proof::Reported),
            seen_by: Some(Source::Agent),
            ..Self::ended_at(How::Unknown, now)
        }
    }

    pub fn ended_at(how: How, at: Moment) -> Self {
        Self::ended_between(how, at, at)
    }

    pub fn ended_between(how: How, last_alive: Moment, by: Moment) -> Self {
        let by = by.max(last_alive);
        Self {
            started: None,
            last_alive,
            end: End::Over { how, by },
            source: Source::Agent,
            seen_by: None,
            elsewhere: None,
            origin: None,
            directory: None,
            title: None,
            account: None,
            selector: None,
            launch: None,
            place: None,
            process: None,
            tab: None,
            size: None,
            exit_offset: None,
            choice: None,
            was_prompted: false,
            was_asking: false,
            announced: false,
            unknown: Map::new(),
            last_used: None,
            doubt: None,
        }
    }

    /// The same run, with another ending.
    pub fn ending(self, how: How, last_alive: Moment, by: Moment) -> Self {
        let end = Self::ended_between(how, last_alive, by).end;
        Self {
            last_alive,
            end,
            seen_by: None,
            ..self
        }
    }

    pub fn reported_by(self, source: Source) -> Self {
        let seen_by = self.is_open().then_some(source);
        Self {
            source,
            seen_by,
            ..self
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.end, End::Open(_))
    }

    pub fn how(&self) -> Option<How> {
        match self.end {
            End::Open(_) => None,
            End::Over { how, .. } => Some(how),
        }
    }

    /// The latest time that concerns it.
    pub fn until(&self) -> Moment {
        match self.end {
            End::Open(_) => self.last_alive,
            End::Over { by, .. } => by,
        }
    }

    /// Whether it rests on no record of an ending, but only on the time of a write.
    pub fn is_unexplained(&self) -> bool {
        self.how().is_some_and(|how| how < How::Exited)
    }
}

/// For a field that is not worth the record that it is in.
pub fn unless_damaged<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(field)?).unwrap_or_default())
}
