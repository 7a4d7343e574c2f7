//! Codex CLI.

mod config;
mod holders;
mod lineage;
mod locks;
mod log;
mod logged;
mod names;
mod resume;
mod rollout;
mod runs;

use std::collections::HashMap;
use std::io;

use super::dialogs::{Dialog, Kind};
use super::flags::{Given, GivenFlag};
use super::listing::{self, Listing};
use super::{
    Agent, Baseline, Depth, Glance, Marked, Readiness, Reading, RecordedLaunch, Scan, Spec, history,
};
use crate::model::{Account, Details, Moment, Run, Session, SessionId, Span, Stored};
use crate::system::child::Finished;
use crate::system::machine::Machine;

pub struct Codex;

const SPEC: Spec = Spec {
    name: "codex",
    program: "codex",
    other_programs: &["/codex.js"],
    alias: Some("cod"),
    folder: ".codex",
    transcripts: "sessions",
    markers: Some(locks::FOLDER),
    has_heartbeat: false,
    relocation_variable: "CODEX_HOME",
    parent_variables: &[
        "CODEX_CI",
        "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
    ],
    package: "@openai/codex",
    modes: &["read-only", "workspace-write", rollout::FULL_ACCESS],
    endpoint_variables: &["OPENAI_BASE_URL", "CODEX_OSS_BASE_URL"],
    credentials: &["OPENAI_API_KEY", "CODEX_API_KEY"],
    flags: resume::FLAGS,
    dialogs: DIALOGS,
    login_query: Some(&["login", "status"]),
    // Codex asks the user to trust each new hook, and runs it only at the first prompt.
    hook_settings: None,
};

const TRUST: &str = "say whether you trust the folder";

const DIALOGS: &[Dialog] = &[
    Dialog::new("folder trust", "Trust this folder?", TRUST),
    Dialog::new(
        "folder trust",
        "Do you trust the contents of this directory?",
        TRUST,
    ),
    Dialog::new("update", "Update available", "update or skip"),
    Dialog::new("login", "Sign in with ChatGPT", "log in").of_kind(Kind::Login),
    Dialog::new("hook review", "Hooks need review", "review the hooks"),
    Dialog::new(
        "already open",
        "This conversation is open in another app",
        "close it there and press R",
    ),
    Dialog::new(
        "wrong directory",
        "Working directory · resume",
        "choose the directory",
    ),
    Dialog::new("model migration", "Try new model", "choose the model"),
    Dialog::new(
        "archived",
        "This conversation is archived",
        "unarchive it or cancel",
    ),
];

impl Agent for Codex {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn list(&self, account: &Account) -> Listing {
        listing::list(&account.root, 1..=8, rollout::thread_in_name)
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        self.describe_to(stored, Depth::Full)
    }

    fn describe_to(&self, stored: &Stored, depth: Depth) -> io::Result<Details> {
        rollout::describe(&stored.path, depth)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        rollout::glance(stored)
    }

    fn typed_in(&self, account: &Account) -> HashMap<SessionId, Moment> {
        history::last_typed(account)
    }

    fn annotate(&self, account: &Account, sessions: &mut [&mut Session]) {
        lineage::add_names_and_prompts(account, sessions);
    }

    fn prompt_times(&self, account: &Account, boot: Moment) -> Vec<Moment> {
        history::last_day_of_prompts(account, boot)
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        locks::markers(account, machine, &[])
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        runs::find(scan)
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        resume::resumed_thread(arguments)
    }

    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        resume::arguments(session, kept, prompt)
    }

    fn recorded_launch(&self, session: &Session, _: Reading) -> RecordedLaunch {
        let flags = config::profile_of(session).map(|name| vec!["--profile".into(), name]);
        RecordedLaunch {
            flags: flags.unwrap_or_default(),
            ..RecordedLaunch::default()
        }
    }

    fn conflicts_with_holder(&self, flag: &GivenFlag) -> bool {
        resume::shuts_out_the_daemon(flag)
    }

    fn is_served(&self, account: &Account, machine: &Machine) -> bool {
        holders::daemon(account, machine).is_some()
    }

    fn is_held(&self, account: &Account, id: &SessionId) -> bool {
        locks::is_held(account, id)
    }

    fn report_delay(&self) -> Span {
        logged::LOG_LAG
    }

    fn readiness(&self, session: &Session, launch: &Baseline, _machine: &Machine) -> Readiness {
        locks::readiness(session, launch)
    }

    /// A provider other than OpenAI needs no login, and Codex says "Not logged in" all the same.
    fn is_logged_out(&self, account: &Account, answer: &Finished) -> bool {
        let says_so = |text: &String| text.lines().any(|line| line.trim() == "Not logged in");
        let other_provider = config::any(account, &|key, value| {
            key.ends_with("_provider") && value != "openai"
        });
        !other_provider && (says_so(&answer.stdout) || says_so(&answer.stderr))
    }
}
