//! Reads the records of a version 1 ledger, which held one state and one conclusion for each session.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cluster::merge::{self, News};
use crate::model::{
    Boot, Choice, How, Key, Launch, Moment, Place, ProcessId, Run, SessionId, Source,
};

#[derive(Deserialize)]
pub struct Record {
    provider: String,
    id: SessionId,
    #[serde(default)]
    account: String,
    #[serde(default)]
    cwd: String,
    size: Option<u64>,
    flags: Option<Vec<Vec<String>>>,
    unsaved_restriction: Option<String>,
    selector: Option<String>,
    pane: Option<String>,
    process: Option<ProcessId>,
    tab: Option<ProcessId>,
    #[serde(default)]
    outside_tmux: bool,
    #[serde(default)]
    notified: bool,
    #[serde(flatten)]
    state: State,
}

#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum State {
    Open {
        since: Moment,
        boot: String,
        witness: Option<Source>,
        #[serde(flatten)]
        unknown: Map<String, Value>,
    },
    Ended {
        how: Ending,
        at: Moment,
        by: Moment,
        standing: Standing,
        #[serde(flatten)]
        unknown: Map<String, Value>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Quit,
    Forgotten,
    Exited,
    HungUp,
    Killed,
    Vanished,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Undecided,
    Lost,
    Outlived,
    PassedOver,
}

impl Record {
    pub(super) fn migrate(self, boots: &[Boot]) -> (Key, super::Record) {
        let (run, unknown) = self.state.run(boots);
        let was_seen = self.flags.is_some() || self.unsaved_restriction.is_some();
        let launch = Launch {
            flags: self.flags.unwrap_or_default(),
            unsaved_restriction: self.unsaved_restriction,
            ..Launch::default()
        };
        let run = Run {
            directory: Some(self.cwd).filter(|cwd| !cwd.is_empty()),
            account: Some(self.account).filter(|account| !account.is_empty()),
            selector: self.selector,
            launch: was_seen.then_some(launch),
            place: self
                .pane
                .map(|pane| Place::in_tmux(&pane))
                .or(self.outside_tmux.then(Place::default)),
            // Version 1 kept the process of an earlier run when a later one ended unseen.
            process: self.process.filter(|_| run.is_open()),
            tab: self.tab,
            size: self.size,
            announced: self.notified,
            ..run
        };
        let runs = vec![run];
        (
            Key::new(&self.provider, &self.id),
            super::Record { runs, unknown },
        )
    }
}

impl State {
    fn run(self, boots: &[Boot]) -> (Run, Map<String, Value>) {
        match self {
            Self::Open {
                since,
                boot,
                witness,
                unknown,
            } => {
                let mut runs =
                    vec![Run::open(None, since).reported_by(witness.unwrap_or(Source::Agent))];
                if let Some(next) = boots.iter().skip_while(|known| known.id != boot).nth(1) {
                    merge::apply(&mut runs, &News::Rebooted(next.time), since);
                }
                (runs.remove(0), unknown)
            }
            Self::Ended {
                how,
                at,
                by,
                standing,
                unknown,
            } => {
                let choice = match (how, standing) {
                    (Ending::Forgotten, _) => Some(Choice::Forgotten),
                    (_, Standing::PassedOver) => Some(Choice::Skipped),
                    _ => None,
                };
                let how = match (how, standing) {
                    (Ending::Quit, _) => How::Quit,
                    (Ending::Forgotten, _) => How::Released,
                    // The sessions that it was lost with may have been reopened, and their endings
                    // overwritten. So it must be a loss by itself.
                    (Ending::Killed, _) | (_, Standing::Lost) => How::Died,
                    (Ending::Vanished, _) => How::NoExitRecord,
                    (Ending::Exited, _) => How::Exited,
                    (Ending::HungUp, _) => How::HungUp,
                };
                let run = Run::ended_between(how, at, by).reported_by(Source::OldLedger);
                (Run { choice, ..run }, unknown)
            }
        }
    }
}
