//! One attempt to open a tab: a folder through which pfr and the processes in that tab talk.
//!
//! pfr leaves a ticket. The tab takes it by renaming it and pfr voids it by deleting it, so
//! exactly one of the two happens. The tab then keeps a receipt of how far it has got. Its shell
//! starts at once, and its agent only when pfr gives it its turn.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::command::wanted::Wanted;
use super::shell::Shell;
use crate::agent::Baseline;
use crate::model::{Boot, Key, Launch, Moment, Place, ProcessId};
use crate::system::machine::Machine;
use crate::system::{files, process};

const VERSION: u32 = 5;
const SIZE_LIMIT: u64 = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub boot: Boot,
    /// The pfr that is waiting to hear how it goes, if one is.
    pub supervisor: Option<ProcessId>,
    pub shell: Shell,
    pub directory: String,
    /// The whole command of a helper tab, or a session's `PFR_*_CMD`. That may hold a key, so it
    /// is in a file of its own, which the tab deletes.
    #[serde(skip)]
    pub launcher: String,
    /// Of a helper tab.
    pub title: String,
    /// The folder in which pfr found the program.
    pub program_folder: Option<PathBuf>,
    /// Absent for a helper tab.
    pub session: Option<Key>,
    /// The tab closes if its agent is never started.
    pub closes_if_unused: bool,
}

/// What the tab is to start, or why it is to start nothing.
pub type Turn = Result<Subject, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub wanted: Wanted,
    pub state_dir: PathBuf,
    pub baseline: Baseline,
    /// Whether to ask the agent if the account is logged in.
    pub asks_login: bool,
    /// No `PFR_*_CMD` has taken the command out of pfr's hands.
    pub is_filtered: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The tab's shell.
    pub tab: Option<ProcessId>,
    pub place: Place,
    /// How often the agent has been started in it.
    pub runs: u32,
    pub stage: Stage,
    /// Where the command differs from the user's own.
    pub notes: Vec<String>,
    /// Its permission checks were off, and are on now.
    pub is_narrowed: bool,
    pub launch: Option<Launch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Refused(String),
    /// The session would not have come back as it was.
    Declined(String),
    /// The shell is reading its start-up files.
    Entered,
    /// This process waits in the tab, where the user can interrupt it.
    AwaitingTurn(Option<ProcessId>),
    Started(Moment),
    Exited {
        status: i32,
        after: Duration,
    },
}

/// What pfr made of the attempt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Start the agent again, after this run of it.
    Again(u32),
    Verified,
    Unverified,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    body: T,
}

#[derive(Clone)]
pub struct Attempt {
    pub folder: PathBuf,
}

impl Attempt {
    pub fn issue(attempts: &Path, ticket: &Ticket) -> Result<Self> {
        let attempt = Self {
            folder: attempts.join(uuid::Uuid::new_v4().simple().to_string()),
        };
        if !ticket.launcher.is_empty() {
            attempt.write("launcher", &ticket.launcher)?;
        }
        attempt.write("ticket", ticket)?;
        Ok(attempt)
    }

    /// The attempts whose tabs are still open. Those of a run with another state folder are known
    /// by their tabs' command lines. The rest of `attempts` are deleted.
    pub fn surviving(attempts: &Path, machine: &Machine) -> Vec<(Self, Ticket, Receipt)> {
        let own = fs::read_dir(attempts)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let words = machine.processes().iter().flat_map(|process| &process.argv);
        let words = words.filter(|word| word.contains("/attempts/"));
        let words = words.flat_map(|word| {
            shlex::split(word)
                .unwrap_or_default()
                .into_iter()
                .chain([word.clone()])
        });
        let is_ours = |folder: &PathBuf| {
            let owner = fs::symlink_metadata(folder).map(|metadata| metadata.uid());
            folder
                .parent()
                .is_some_and(|parent| parent.ends_with("attempts"))
                && owner.ok() == Some(rustix::process::geteuid().as_raw())
        };
        let named: BTreeSet<_> = words.map(PathBuf::from).filter(is_ours).collect();
        let survivor = |folder: PathBuf| {
            let attempt = Self { folder };
            let is_alive = |(ticket, receipt): &(Ticket, Receipt)| {
                ticket.boot.id == machine.boot.id
                    && receipt.tab.is_some_and(|tab| machine.is_alive(tab))
            };
            let alive = attempt.taken().zip(attempt.receipt()).filter(is_alive);
            if alive.is_none() && !named.contains(&attempt.folder) {
                fs::remove_dir_all(&attempt.folder).ok();
            }
            alive.map(|(ticket, receipt)| (attempt, ticket, receipt))
        };
        let all: BTreeSet<_> = own.chain(named.iter().cloned()).collect();
        all.into_iter().filter_map(survivor).collect()
    }

    pub fn take(&self) -> Result<Ticket> {
        fs::rename(self.file("ticket"), self.file("taken"))
            .context("this tab's ticket has been used or withdrawn")?;
        let launcher = match self.file("launcher").exists() {
            true => self.read("launcher"),
            false => Some(String::new()),
        };
        let read = self.taken().zip(launcher);
        fs::remove_file(self.file("launcher")).ok();
        let (ticket, launcher) = read.context("this tab's ticket cannot be read")?;
        Ok(Ticket { launcher, ..ticket })
    }

    /// Empties the private file into which the tab's shell writes what it has to tell, and gives
    /// what it held. An alias may hold a key.
    pub fn take_what_the_shell_said(&self) -> Result<String> {
        let path = self.folder.join("said");
        let said = files::read_text(&path, SIZE_LIMIT).unwrap_or_default();
        files::append_to(&path)?.set_len(0)?;
        Ok(said)
    }

    /// Returns whether it was in time, so that no tab can now start from this attempt.
    pub fn void(&self) -> bool {
        let is_in_time = fs::remove_file(self.file("ticket")).is_ok();
        if is_in_time {
            fs::remove_file(self.file("launcher")).ok();
        }
        is_in_time
    }

    pub fn taken(&self) -> Option<Ticket> {
        self.read("taken")
    }

    pub fn receipt(&self) -> Option<Receipt> {
        self.read("receipt")
    }

    pub fn leave_receipt(&self, receipt: &Receipt) -> Result<()> {
        self.write("receipt", receipt)
    }

    pub fn give_turn(&self, turn: &Turn) -> Result<()> {
        self.write("turn", turn)
    }

    pub fn turn(&self) -> Option<Turn> {
        self.read("turn")
    }

    pub fn subject(&self) -> Option<Subject> {
        self.turn()?.ok()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.read("outcome")
    }

    /// A tab that is not told goes on by itself once pfr has gone.
    pub fn conclude(&self, outcome: Outcome) {
        self.write("outcome", &outcome).ok();
    }

    pub fn is_logged_out(&self) -> Option<bool> {
        self.read("logged-out")
    }

    pub fn report_login(&self, is_logged_out: bool) -> Result<()> {
        self.write("logged-out", &is_logged_out)
    }

    /// The last line that is whole.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = files::read(&self.file(name), SIZE_LIMIT).ok()?;
        let mut lines = bytes.rsplit(|&byte| byte == b'\n');
        let line: Versioned<T> = lines.find_map(|line| serde_json::from_slice(line).ok())?;
        (line.version == VERSION).then_some(line.body)
    }

    /// As one more line, which costs far less than a new file. Not synced: no tab outlasts a power cut.
    fn write(&self, name: &str, body: &impl Serialize) -> Result<()> {
        let version = VERSION;
        let line = serde_json::to_string(&Versioned { version, body })?;
        files::append(&self.file(name), format!("\n{line}").as_bytes())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("json")
    }
}

impl Receipt {
    /// Its shell is still reading its start-up files.
    pub fn is_starting_up(&self) -> bool {
        self.stage == Stage::Entered && self.tab.is_none_or(process::is_alive)
    }

    pub fn has_stopped_waiting(&self) -> bool {
        matches!(self.stage, Stage::AwaitingTurn(Some(waiter)) if !process::is_alive(waiter))
    }

    pub fn running_for(&self) -> Duration {
        match self.stage {
            Stage::Started(time) => (Moment::now() - time).to_std().unwrap_or_default(),
            _ => Duration::ZERO,
        }
    }
}
