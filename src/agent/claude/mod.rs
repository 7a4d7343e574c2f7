//! Claude Code.

mod config;
mod directory;
mod endpoint;
mod hook;
mod launch;
mod registry;
mod resume;
mod runs;
mod tail;
mod transcript;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use super::dialogs::{Dialog, Kind};
use super::flags::Given;
use super::listing::{self, Listing};
use super::{
    Agent, Baseline, Depth, Destination, Glance, HookEvent, Marked, Readiness, Reading,
    RecordedLaunch, Scan, Spec, history,
};
use crate::model::{Account, Details, Moment, Problem, Run, Session, SessionId, Stored};
use crate::system::child::Finished;
use crate::system::environment::Environment;
use crate::system::machine::Machine;

pub struct Claude;

const SPEC: Spec = Spec {
    name: "claude",
    program: "claude",
    other_programs: &["claude-code/cli.js", "/claude.exe"],
    alias: Some("cc"),
    folder: ".claude",
    transcripts: "projects",
    markers: Some(registry::FOLDER),
    has_heartbeat: true,
    relocation_variable: "CLAUDE_CONFIG_DIR",
    parent_variables: &[
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_EFFORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
    ],
    package: "@anthropic-ai/claude-code",
    modes: &[
        "plan",
        "default",
        "acceptEdits",
        "auto",
        "bypassPermissions",
    ],
    endpoint_variables: endpoint::VARIABLES,
    credentials: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "AWS_BEARER_TOKEN_BEDROCK",
    ],
    flags: resume::FLAGS,
    dialogs: DIALOGS,
    login_query: Some(&["auth", "status"]),
    hook_settings: Some("settings.json"),
};

const TRUST: &str = "say whether you trust the folder";
const REPAIR: &str = "exit, then run pfr --doctor for the repair";
const CHOOSE: &str = "choose how to resume";
const LOG_IN: &str = "log in";

const DIALOGS: &[Dialog] = &[
    Dialog::new("folder trust", "Trust this folder?", TRUST),
    Dialog::new("folder trust", "Yes, I trust this folder", TRUST),
    Dialog::new(
        "folder trust",
        "Do you trust the files in this folder?",
        TRUST,
    ),
    Dialog::new(
        "bypass warning",
        "WARNING: Claude Code running in Bypass",
        "accept or decline it",
    ),
    Dialog::new("broken config", "Configuration error", REPAIR),
    Dialog::new("broken config", "Settings Error", REPAIR),
    Dialog::new(
        "API key",
        "Detected a custom API key",
        "say whether to use the key",
    ),
    Dialog::new("login", "run /login", LOG_IN).of_kind(Kind::Login),
    Dialog::new("login", "Select login method", LOG_IN).of_kind(Kind::Login),
    Dialog::new("resume question", "Resume this conversation?", CHOOSE).of_kind(Kind::Resume {
        full: "Resume",
        summary: None,
    }),
    Dialog::new("resume question", "Resume from summary", CHOOSE).of_kind(Kind::Resume {
        full: "Resume full session as-is",
        summary: Some("Resume from summary"),
    }),
];

impl Agent for Claude {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn configured_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        // Claude ignores CLAUDE_HOME, but the Python pfr reads it.
        let variables = [SPEC.relocation_variable, "CLAUDE_HOME"];
        variables
            .iter()
            .filter_map(|name| environment.path(name))
            .collect()
    }

    fn list(&self, account: &Account) -> Listing {
        listing::list(&account.root, 2..=2, |path| {
            SessionId::uuid(listing::file_name(path)?.strip_suffix(".jsonl")?)
        })
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        self.describe_to(stored, Depth::Full)
    }

    fn describe_to(&self, stored: &Stored, depth: Depth) -> io::Result<Details> {
        transcript::describe(&stored.path, depth)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        transcript::glance(stored)
    }

    fn typed_in(&self, account: &Account) -> HashMap<SessionId, Moment> {
        history::last_typed(account)
    }

    fn prompt_times(&self, account: &Account, boot: Moment) -> Vec<Moment> {
        history::last_day_of_prompts(account, boot)
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        registry::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        runs::find(scan)
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        let resumed = arguments
            .value("--resume")
            .filter(|_| !arguments.has("--fork-session"));
        SessionId::uuid(arguments.value("--session-id").or(resumed)?)
    }

    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        resume::arguments(session, kept, prompt)
    }

    fn recorded_launch(&self, session: &Session, reading: Reading) -> RecordedLaunch {
        launch::read(&session.stored.path, reading).unwrap_or_default()
    }

    fn endpoint_conflict(&self, destination: &Destination) -> Option<String> {
        endpoint::conflict(destination)
    }

    fn annotate(&self, account: &Account, sessions: &mut [&mut Session]) {
        config::annotate(account, sessions);
    }

    fn preflight(&self, account: &Account, home: &Path) -> Vec<Problem> {
        config::problems(account, home)
    }

    fn readiness(&self, session: &Session, launch: &Baseline, machine: &Machine) -> Readiness {
        registry::readiness(session, launch.time, machine)
    }

    fn is_logged_out(&self, _account: &Account, answer: &Finished) -> bool {
        config::says_logged_out(&answer.stdout)
    }

    fn hook_event(&self, payload: &[u8], environment: &Environment) -> Option<HookEvent> {
        hook::event(payload, environment)
    }
}
