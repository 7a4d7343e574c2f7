//! oh-my-pi, a fork of pi that keeps pi's transcripts and adds signs of how a session ended.

mod runs;

use std::io;

use super::dialogs::Dialog;
use super::flags::Effect::*;
use super::flags::Replay::{Always, Files, Never};
use super::flags::{Given, Table};
use super::listing::Listing;
use super::pi::sessions::{self, Writer};
use super::pi::transcript;
use super::{Agent, Glance, Marked, Reading, Scan, Spec};
use crate::model::{Account, Details, Problem, Run, Session, SessionId, Stored};
use crate::system::machine::Machine;

pub struct OhMyPi;

const SPEC: Spec = Spec {
    name: "omp",
    program: "omp",
    other_programs: &["/@oh-my-pi/pi-coding-agent/dist/cli.js"],
    folder: ".omp/agent",
    transcripts: "sessions",
    markers: Some(runs::TERMINALS),
    relocation_variable: "PI_CODING_AGENT_DIR",
    parent_variables: &["OMPCODE"],
    package: "@oh-my-pi/pi-coding-agent",
    flags: FLAGS,
    dialogs: &[Dialog::new("set-up", "Setup step", "finish or skip it")],
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Always, "--allow-home --hide-thinking --no-title --no-pty"),
    (Harmless, Never, "--models="),
    (Restricts, Always, "--tools= --no-tools --no-lsp --no-extensions --no-skills --skills= --no-rules --max-time="),
    (Mode(&["always-ask", "write"]), Always, "--approval-mode="),
    (Grants, Always, "--add-dir="),
    (Bypass, Never, "--auto-approve|--yolo --plan-yolo"),
    (Model, Never, "--model= --provider="),
    (Effort, Never, "--thinking="),
    (Configures, Always, "--smol= --slow= --plan= --service-tier="),
    (Configures, Files, "--config= --hook= --extension|-e="),
    (Configures, Never, "--api-key= --system-prompt= --append-system-prompt= --prewalk-into= --plan-yolo-into="),
    (Selects, Never, "--resume|-r? --continue|-c --no-session --session-dir= --profile= --cwd= --print|-p --mode= \
        --export= --alias= --from-claude --from-codex"),
];

impl Agent for OhMyPi {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn list(&self, account: &Account) -> Listing {
        sessions::list(account, &account.root, Writer::OhMyPi)
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        transcript::describe(&stored.path, Reading::Whole)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        Some(Glance::from(
            &transcript::describe(&stored.path, Reading::Ends).ok()?,
        ))
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        runs::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        scan.each(|stored| runs::latest(stored, scan))
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        sessions::named(arguments.value("--resume")?)
    }

    /// It restores the model. No file records the approval mode, and its default approves everything.
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id().to_string()];
        if !Given::parse(FLAGS, kept).has("--approval-mode") {
            arguments.extend(["--approval-mode".into(), "always-ask".into()]);
        }
        arguments.extend_from_slice(kept);
        arguments.extend(sessions::prompting(&session.details, prompt));
        arguments
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        super::obstacle_to_move(session)
    }
}
