//! GitHub Copilot CLI. A session is the folder `session-state/<id>/`.

mod events;
mod holders;
mod open_sessions;
mod workspace;

use std::io;
use std::path::Path;

use super::dialogs::{self, Dialog};
use super::flags::Effect::*;
use super::flags::Replay::{Always, Files, Never};
use super::flags::Table;
use super::folders::Layout;
use super::listing::Listing;
use super::{Agent, Glance, Marked, Reading, Scan, Spec};
use crate::model::{Account, Details, Run, Session, SessionId, Stored};
use crate::system::machine::Machine;

pub struct Copilot;

const SPEC: Spec = Spec {
    name: "copilot",
    program: "copilot",
    other_programs: &["/@github/copilot/npm-loader.js"],
    folder: ".copilot",
    transcripts: "session-state",
    markers: Some("session-state"),
    relocation_variable: "COPILOT_HOME",
    parent_variables: &[
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_LOADER_PID",
    ],
    package: "@github/copilot",
    endpoint_variables: &[
        "COPILOT_PROVIDER_BASE_URL",
        "COPILOT_PROVIDER_TYPE",
        "COPILOT_MODEL",
        "COPILOT_OFFLINE",
        "GH_HOST",
    ],
    credentials: &["COPILOT_PROVIDER_API_KEY", "COPILOT_GITHUB_TOKEN"],
    flags: FLAGS,
    dialogs: &[
        dialogs::folder_trust("Do you trust the files in this folder?"),
        // It says so too when some other process now has the pid in a stale lock.
        Dialog::new(
            "already open",
            "Session in use",
            "unless it is open elsewhere, choose \"Resume anyway\"",
        ),
    ],
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Never, "--banner --screen-reader --plain-diff --no-color --mouse? --no-mouse --no-auto-update \
        --log-dir= --log-level= --stream= --name|-n="),
    (Restricts, Always, "--available-tools* --deny-tool* --deny-url* --excluded-tools* --secret-env-vars* \
        --disable-mcp-server= --disable-builtin-mcps --disallow-temp-dir --no-custom-instructions --no-remote \
        --no-remote-export --max-ai-credits="),
    (Mode(&["plan", "interactive"]), Never, "--mode= --plan"),
    (Grants, Always, "--add-dir= --allow-tool* --allow-url*"),
    (Grants, Never, "--autopilot --assisted-approval --trust-folder --enable-all-github-mcp-tools"),
    (Bypass, Never, "--allow-all|--yolo --allow-all-tools --allow-all-paths --allow-all-urls"),
    (Model, Never, "--model= --context="),
    (Effort, Never, "--reasoning-effort="),
    (Configures, Always, "--plugin-dir="),
    (Configures, Files, "--additional-mcp-config="),
    (Configures, Never, "--agent="),
    (Selects, Never, "--resume|-r? --continue --session-id= --connect? --interactive|-i= --prompt|-p= -C= --acp"),
];

/// A session that was never prompted has no events, and cannot be resumed.
const LAYOUT: Layout = Layout {
    depth: 1,
    id: SessionId::uuid,
    file: "events.jsonl",
};

impl Agent for Copilot {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn list(&self, account: &Account) -> Listing {
        LAYOUT.list(&account.root)
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        describe(&stored.path, Reading::Whole)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        Some(Glance::from(&describe(&stored.path, Reading::Ends).ok()?))
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        open_sessions::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        open_sessions::runs(scan)
    }

    /// Copilot itself restores the model, the effort, the mode and "allow all".
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id().to_string()];
        arguments.extend_from_slice(kept);
        if session.moved {
            arguments.extend(["-C".into(), session.details.cwd.clone()]);
        }
        arguments.extend(prompt.map(|prompt| format!("--interactive={prompt}")));
        arguments
    }
}

fn describe(events: &Path, reading: Reading) -> io::Result<Details> {
    let mut details = events::describe(events, reading)?;
    workspace::complete(&mut details, events);
    Ok(details)
}
