//! Agents: where each keeps its sessions, what its markers say, and how it is resumed.

pub mod accounts;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod database;
pub mod dialogs;
pub mod flags;
mod folders;
mod gemini;
mod history;
pub mod jsonl;
mod kimi;
pub mod listing;
pub mod login;
mod omp;
mod opencode;
mod pi;
mod pid_marker;
pub mod processes;
mod qwen;
pub mod variables;
mod vibe;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::model::{
    Account, Details, How, Moment, Origin, Problem, Run, Session, SessionId, Span, Stored,
};
use crate::system::child::Finished;
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use dialogs::Dialog;
use flags::{Given, GivenFlag};

pub const AGENTS: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &cursor::Cursor,
    &copilot::Copilot,
    &gemini::Gemini,
    &opencode::OPENCODE,
    &opencode::KILO,
    &qwen::Qwen,
    &pi::Pi,
    &omp::OhMyPi,
    &kimi::Kimi,
    &vibe::Vibe,
    #[cfg(test)]
    &crate::days::rows::Rows,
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

/// The obstacle of an agent that cannot resume a session in another directory.
fn obstacle_to_move(session: &Session) -> Option<Problem> {
    let own = session
        .moved
        .then(|| of(session).describe(&session.stored).ok())??
        .cwd;
    let text = format!(
        "{} resumes a session only in the directory it was started in",
        session.provider
    );
    (!own.is_empty() && own != session.details.cwd)
        .then(|| Problem::blocking(text).fix("create that directory again"))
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
    /// Its default account folder, from the home folder.
    pub folder: &'static str,
    /// Where in an account folder the transcripts are; empty if they lie directly in it.
    pub transcripts: &'static str,
    /// Where in an account folder an entry comes and goes with each open session.
    pub markers: Option<&'static str>,
    /// It touches an open session's transcript every hour.
    pub has_heartbeat: bool,
    pub relocation_variable: &'static str,
    /// Variables by which it marks its child processes.
    pub parent_variables: &'static [&'static str],
    /// What a runner such as `npx` calls it.
    pub package: &'static str,
    /// The permission modes that pfr can set, the narrowest first. The second asks before it acts.
    pub modes: &'static [&'static str],
    /// Variables that say where its conversations go.
    pub endpoint_variables: &'static [&'static str],
    pub credentials: &'static [&'static str],
    /// Every flag that takes a value or that matters to a resume.
    pub flags: flags::Table,
    pub dialogs: &'static [Dialog],
    /// Arguments that make it say whether it is logged in, and change nothing.
    pub login_query: Option<&'static [&'static str]>,
    /// The account's JSON file in which `pfr setup` installs hooks.
    pub hook_settings: Option<&'static str>,
}

impl Spec {
    /// An agent's table names only what the agent has, and takes the rest from here.
    pub const BARE: Self = Self {
        name: "",
        program: "",
        other_programs: &[],
        alias: None,
        folder: "",
        transcripts: "",
        markers: None,
        has_heartbeat: false,
        relocation_variable: "",
        parent_variables: &[],
        package: "",
        modes: &[],
        endpoint_variables: &[],
        credentials: &[],
        flags: &[],
        dialogs: &[],
        login_query: None,
        hook_settings: None,
    };

    /// The variable that replaces its launcher.
    pub fn launcher_variable(&self) -> String {
        format!("PFR_{}_CMD", self.name.to_uppercase())
    }

    /// Sets a mode that is narrower than the recorded one. Returns whether it is.
    pub fn narrow(&self, details: &mut Details, mode: &str) -> bool {
        let rank = |mode: &str| self.modes.iter().position(|own| *own == mode);
        let is_narrower =
            rank(mode).is_some_and(|new| new < rank(&details.permission_mode).unwrap_or(1));
        if is_narrower {
            (details.permission_mode, details.bypass, details.is_narrowed) =
                (mode.into(), false, true);
        }
        is_narrower
    }

    /// Returns whether its permission checks are now on.
    pub fn end_bypass(&self, details: &mut Details) -> bool {
        !details.bypass
            || self
                .modes
                .get(1)
                .is_some_and(|mode| self.narrow(details, mode))
    }
}

/// What one account's markers say.
#[derive(Default)]
pub struct Marked {
    pub runs: HashMap<SessionId, Run>,
    pub state: Markers,
    /// Markers that could not be read, each as a sentence.
    pub warnings: Vec<String>,
}

/// What the lack of a marker shows. The first agent to start sweeps the stale ones away.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Markers {
    /// This agent, or this version of it, keeps none.
    #[default]
    None,
    Unreadable,
    /// None has come or gone since the boot.
    Intact,
    /// pfr copied them into its ledger while they were intact.
    SavedThisBoot,
    Swept,
}

impl Markers {
    pub fn exist(self) -> bool {
        !matches!(self, Self::None | Self::Unreadable)
    }

    /// Whether a session that was last written then can have lost its marker unseen.
    pub fn may_have_lost(self, written: Moment, boot: Moment) -> bool {
        self == Self::Swept || (self == Self::SavedThisBoot && written >= boot)
    }
}

/// What an agent is asked to find the runs of.
pub struct Scan<'a> {
    pub account: &'a Account,
    pub machine: &'a Machine,
    pub marked: &'a Marked,
    /// All of the account's sessions, the newest first.
    pub all: &'a [Stored],
    /// Those to report on.
    pub wanted: &'a [&'a Stored],
    /// Any other that a log shows to have been open after this time may be reported on too.
    pub since: Option<Moment>,
}

impl Scan<'_> {
    /// For an agent that knows at most one run of each wanted session.
    fn each(&self, run: impl Fn(&Stored) -> Option<Run>) -> Vec<(SessionId, Run)> {
        let named = |stored: &&Stored| Some((stored.id.clone(), run(stored)?));
        self.wanted.iter().filter_map(named).collect()
    }
}

/// The little that must be known of every recent session.
#[derive(Clone, Default)]
pub struct Glance {
    pub origin: Origin,
    pub last_active: Option<Moment>,
    pub is_blank: bool,
    pub successor: Option<SessionId>,
}

impl From<&Details> for Glance {
    fn from(details: &Details) -> Self {
        Self {
            origin: details.origin,
            last_active: details.last_active,
            is_blank: details.is_blank,
            successor: details.successor.clone(),
        }
    }
}

/// How much must be known of a session.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Depth {
    /// Enough to list it or find it by name: no settings, first prompt or reply.
    Row,
    #[default]
    Full,
}

/// How much of a transcript is read for what it shows of the launch.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// Enough for a preview.
    Ends,
    Whole,
}

/// What an agent's files show of a launch, and a plain resume would lose.
#[derive(Default)]
pub struct RecordedLaunch {
    pub flags: Vec<String>,
    /// Later than `Details::endpoint`, if it is not empty.
    pub endpoint: String,
    /// Settings for which the agent has no flag.
    pub variables: Vec<(String, String)>,
}

/// Where a conversation went, and all that decides where it would go now.
pub struct Destination<'a> {
    /// As `Details::endpoint`.
    pub recorded: &'a str,
    pub account: &'a Account,
    pub directory: &'a Path,
    pub flags: &'a Given,
    pub environment: &'a Environment,
}

/// How things stood just before a launch.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Baseline {
    pub time: Moment,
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

    /// Whether its relocation variable is one that other programs go by too, and so is never removed.
    fn shares_relocation_variable(&self) -> bool {
        false
    }

    /// Whether it would take this for one session's id, and not for a search term or a number in a list.
    fn is_whole_id(&self, id: &SessionId) -> bool {
        SessionId::uuid(id.as_str()).is_some()
    }

    /// Every session under `account.root`, as cheaply as can be. An id may come more than once.
    fn list(&self, account: &Account) -> listing::Listing;

    /// The session as a listing would give it now.
    fn refresh(&self, stored: &Stored) -> Stored {
        let metadata = std::fs::metadata(&stored.path).ok();
        let now =
            metadata.and_then(|metadata| Some((metadata.modified().ok()?.into(), metadata.len())));
        let (written, size) = now.unwrap_or((stored.written, stored.size));
        Stored {
            written,
            size,
            ..stored.clone()
        }
    }

    /// Reads no more of the transcript than it must.
    fn describe(&self, stored: &Stored) -> io::Result<Details>;

    /// As `describe`, but it may leave out all that `Depth::Row` does not need.
    fn describe_to(&self, stored: &Stored, _depth: Depth) -> io::Result<Details> {
        self.describe(stored)
    }

    /// A short cut to part of what `describe` gives, where there is one.
    fn glance(&self, _stored: &Stored) -> Option<Glance> {
        None
    }

    /// Adds what the account keeps outside its transcripts.
    fn annotate(&self, _account: &Account, _sessions: &mut [&mut Session]) {}

    /// When each session was last typed into under this account. Asked where accounts share their sessions.
    fn typed_in(&self, _account: &Account) -> HashMap<SessionId, Moment> {
        HashMap::new()
    }

    /// When the user typed prompts, for the last day of work in this boot or else before it.
    fn prompt_times(&self, _account: &Account, _boot: Moment) -> Vec<Moment> {
        Vec::new()
    }

    /// What the markers and live processes say. Cheap: it lists and opens no transcript.
    fn markers(&self, _account: &Account, _machine: &Machine) -> Marked {
        Marked::default()
    }

    /// Runs by exit records and logs, the oldest first. A session that gets none has its marker's,
    /// or else one of which only the last write is known.
    fn runs(&self, _scan: &Scan) -> Vec<(SessionId, Run)> {
        Vec::new()
    }

    /// The session that a command line names: the weakest sign that it is running.
    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        let named = arguments
            .value("--resume")
            .or(arguments.value("--session-id"))?;
        SessionId::try_from(named.to_owned()).ok()
    }

    /// The arguments that resume a session as it was. `kept` are its saved launch flags.
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String>;

    fn recorded_launch(&self, _session: &Session, _reading: Reading) -> RecordedLaunch {
        RecordedLaunch::default()
    }

    /// How the conversation would now go to another provider.
    fn endpoint_conflict(&self, _destination: &Destination) -> Option<String> {
        None
    }

    /// Whether this flag keeps a session that `is_held` from being shown.
    fn conflicts_with_holder(&self, _flag: &GivenFlag) -> bool {
        false
    }

    /// Whether it refuses to start with both flags: the first from `resume`, the second from a launcher.
    fn refuses_both(&self, _own: &GivenFlag, _added: &GivenFlag) -> bool {
        false
    }

    /// What would keep sessions of this account from starting.
    fn preflight(&self, _account: &Account, _home: &Path) -> Vec<Problem> {
        Vec::new()
    }

    /// What would keep this session from coming back, beyond a missing directory.
    fn obstacle(&self, _session: &Session) -> Option<Problem> {
        None
    }

    /// Whether the server that the account's sessions share is up, so that none of them will start it.
    fn is_served(&self, _account: &Account, _machine: &Machine) -> bool {
        false
    }

    /// Whether something other than a terminal has the session loaded.
    fn is_held(&self, _account: &Account, _id: &SessionId) -> bool {
        false
    }

    /// How long its files may take to show that a held session was quit.
    fn report_delay(&self) -> Span {
        Span::zero()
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
