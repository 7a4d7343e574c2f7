//! GitHub Copilot CLI. A session is the folder `session-state/<id>/`.

mod events;
mod open_sessions;
mod workspace;

use std::io;
use std::path::PathBuf;

use super::dialogs::Dialog;
use super::flags::Arity::{Many, None as Switch, One, Optional};
use super::flags::Flag;
use super::listing::{self, Listing};
use super::{Agent, Marked, Scan, Spec};
use crate::model::{Account, Details, Run, Session, SessionId, Stored};
use crate::system::machine::Machine;

pub struct Copilot;

const SPEC: Spec = Spec {
    name: "copilot",
    program: "copilot",
    other_programs: &["/@github/copilot/npm-loader.js"],
    alias: None,
    folder: ".copilot",
    transcripts: "session-state",
    markers: Some("session-state"),
    has_heartbeat: false,
    relocation_variable: "COPILOT_HOME",
    parent_variables: &[
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_LOADER_PID",
    ],
    flags: FLAGS,
    dialogs: &[
        Dialog::new(
            "folder trust",
            "Do you trust the files in this folder?",
            "say whether you trust the folder",
        ),
        // It says so too when some other process now has the pid in a stale lock.
        Dialog::new(
            "already open",
            "Session in use",
            "unless it is open elsewhere, choose \"Resume anyway\"",
        ),
    ],
    login_query: None,
    hook_settings: None,
};

const FLAGS: &[Flag] = &[
    Flag::kept(&["--add-dir"], One),
    Flag::kept(&["--plugin-dir"], One),
    Flag::kept(&["--allow-tool"], Many),
    Flag::kept(&["--allow-url"], Many),
    Flag::kept(&["--available-tools"], Many),
    Flag::kept(&["--deny-tool"], Many),
    Flag::kept(&["--deny-url"], Many),
    Flag::kept(&["--excluded-tools"], Many),
    Flag::kept(&["--secret-env-vars"], Many),
    Flag::kept(&["--disable-mcp-server"], One),
    Flag::kept(&["--disable-builtin-mcps"], Switch),
    Flag::kept(&["--disallow-temp-dir"], Switch),
    Flag::kept(&["--no-custom-instructions"], Switch),
    Flag::kept(&["--no-remote"], Switch),
    Flag::kept(&["--no-remote-export"], Switch),
    Flag::kept(&["--max-ai-credits"], One),
    Flag::kept_files(&["--additional-mcp-config"], One),
    Flag::known(&["--resume", "-r"], Optional),
    Flag::known(&["--session-id"], One),
    Flag::known(&["--interactive", "-i"], One),
    Flag::known(&["--prompt", "-p"], One),
    Flag::known(&["--name", "-n"], One),
    Flag::known(&["--model"], One),
    Flag::known(&["--reasoning-effort"], One),
    Flag::known(&["--mode"], One),
    Flag::known(&["--agent"], One),
    Flag::known(&["-C"], One),
];

impl Agent for Copilot {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// A session that was never prompted has no events, and cannot be resumed.
    fn list(&self, account: &Account) -> Listing {
        listing::list(&account.root, 2..=2, |path| {
            listing::id_of_folder(path, events::FILE)
        })
    }

    fn describe(&self, transcript: &Stored) -> io::Result<Details> {
        let mut details = events::describe(&transcript.path)?;
        workspace::complete(&mut details, transcript);
        Ok(details)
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

fn session_folder(account: &Account, id: &SessionId) -> PathBuf {
    account.root.join(id.as_str())
}
