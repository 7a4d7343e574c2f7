//! Agents: where each keeps its sessions, what its markers say, and how it is resumed.

pub mod accounts;
mod claude;
mod codex;
mod copilot;
mod cursor;
pub mod dialogs;
pub mod flags;
mod gemini;
pub mod jsonl;
pub mod listing;
pub mod login;
pub mod processes;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::evidence::{How, Trace};
use crate::session::{Account, Details, Problem, Session, SessionId, Transcript};
use crate::system::Time;
use crate::system::child::Finished;
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use dialogs::Dialog;
use flags::{Flag, Given};

pub const AGENTS: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &cursor::Cursor,
    &copilot::Copilot,
    &gemini::Gemini,
];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    AGENTS
        .iter()
        .copied()
        .find(|agent| agent.spec().name == name)
}

pub fn of(session: &Session) -> &'static dyn Agent {
    named(session.provider).expect("a session's provider is an agent's own name")
}

/// What sets an agent apart in names alone.
pub struct Spec {
    /// The value of `--providers` and of `provider`.
    pub name: &'static str,
    /// The command that starts it.
    pub program: &'static str,
    /// Ends of paths by which it also shows in the process table.
    pub other_programs: &'static [&'static str],
    /// The shell alias that people give it.
    pub alias: Option<&'static str>,
    /// Its default account folder, in the home folder.
    pub folder: &'static str,
    /// Where in an account folder the transcripts are.
    pub transcripts: &'static str,
    /// Where in an account folder an entry comes and goes with each open session.
    pub markers: Option<&'static str>,
    pub relocation_variable: &'static str,
    /// Variables by which it marks its child processes.
    pub parent_variables: &'static [&'static str],
    /// Every flag that takes a value or that matters to a resume.
    pub flags: &'static [Flag],
    pub dialogs: &'static [Dialog],
    /// Arguments that make it say whether it is logged in, and change nothing.
    pub login_query: Option<&'static [&'static str]>,
    /// The account's JSON file in which `pfr setup` installs hooks.
    pub hook_settings: Option<&'static str>,
}

/// What one account's markers and logs say.
#[derive(Default)]
pub struct Evidence {
    pub traces: HashMap<SessionId, Trace>,
    /// Holds for every session that has no trace of its own.
    pub otherwise: Trace,
    /// No marker of a session last written before this time has been swept unseen.
    pub complete_before: Time,
    /// Markers that could not be read, each as a sentence.
    pub warnings: Vec<String>,
}

/// What an agent may draw on to complete its evidence.
pub struct Inquiry<'a> {
    pub account: &'a Account,
    pub machine: &'a Machine,
    /// All that belong to this account, the newest first.
    pub transcripts: &'a [&'a Transcript],
    /// Those that will be judged in any case. Any other that gets a trace is judged too.
    pub shortlist: &'a [&'a Transcript],
    /// Endings before this time are history.
    pub horizon: Time,
    /// The size that a transcript had when the ledger last knew its session not to have exited.
    pub size_while_open: &'a (dyn Fn(&SessionId) -> Option<u64> + Sync),
}

/// How things stood just before a launch.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Baseline {
    pub time: Time,
    pub was_held: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready,
    /// It says itself that it is waiting for an answer, and for what.
    Asking(String),
    /// It says itself that a dialog is open, at which Escape is harmless.
    AtResumeQuestion,
    NotYet,
    /// This agent, or this version of it, gives no sign.
    Untold,
}

/// A session's start or end, as an agent reports it to its hook.
pub struct HookEvent {
    pub id: SessionId,
    pub ending: Option<How>,
    pub cwd: String,
    pub transcript: PathBuf,
    pub pid: Option<u32>,
}

pub trait Agent: Sync {
    fn spec(&self) -> &'static Spec;

    /// The account folders that the environment names; the default and its siblings are added.
    fn configured_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        Vec::from_iter(environment.path(self.spec().relocation_variable))
    }

    /// The value of the relocation variable that selects an account folder.
    fn selector(&self, folder: &Path) -> PathBuf {
        folder.to_owned()
    }

    /// Every transcript under `account.root`, without opening any. An id may come more than once.
    fn list(&self, account: &Account) -> listing::Listing;

    /// Reads no more of the transcript than it must.
    fn describe(&self, transcript: &Transcript) -> io::Result<Details>;

    /// Adds what the account keeps outside its transcripts.
    fn annotate(&self, _account: &Account, _sessions: &mut [&mut Session]) {}

    /// What the markers and live processes say. Cheap: it lists and opens no transcript.
    fn markers(&self, account: &Account, machine: &Machine) -> Evidence;

    /// Completes `markers` from exit records and logs.
    fn investigate(&self, _inquiry: &Inquiry, _evidence: &mut Evidence) {}

    /// The session that a command line names: the weakest sign that it is running.
    fn named_in(&self, arguments: &Given) -> Option<SessionId>;

    /// The arguments that resume a session as it was. `kept` are its saved launch flags.
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String>;

    /// Why an alias that adds these arguments would not bring the session back as it was.
    fn objection(&self, _session: &Session, added: &Given) -> Option<String> {
        Some(format!("adds {}", added.flags.first()?.name))
    }

    /// What would keep sessions of this account from starting.
    fn preflight(&self, _account: &Account, _home: &Path) -> Vec<Problem> {
        Vec::new()
    }

    /// What would keep this session from coming back, beyond a missing directory.
    fn obstacle(&self, _session: &Session) -> Option<Problem> {
        None
    }

    /// Whether something other than a terminal has the session loaded.
    fn is_held(&self, _session: &Session) -> bool {
        false
    }

    fn readiness(&self, _session: &Session, _launch: &Baseline, _machine: &Machine) -> Readiness {
        Readiness::Untold
    }

    /// Whether the answer to `login_query` says clearly that the account needs a login.
    fn is_logged_out(&self, _account: &Account, _answer: &Finished) -> bool {
        false
    }

    fn hook_event(&self, _payload: &[u8], _environment: &Environment) -> Option<HookEvent> {
        None
    }
}
