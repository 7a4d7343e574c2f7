//! GitHub Copilot CLI. A session is the folder `session-state/<id>/`.

mod events;
mod open_sessions;
mod workspace;

use std::io;
use std::path::{Path, PathBuf};

use super::dialogs::Dialog;
use super::flags::Arity::{Many, None as Switch, One, Optional};
use super::flags::{Flag, Given};
use super::listing::{self, Listing};
use super::{Agent, Evidence, Inquiry, Spec};
use crate::session::{Account, Details, Session, SessionId, Transcript};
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
        let is_events = |name: &str| SessionId::new(name).filter(|_| name == events::FILE);
        let mut listing = listing::list(&account.root, 2..=2, is_events);
        listing.transcripts.retain_mut(|events| {
            let folder = events.path.parent().and_then(Path::file_name);
            let id = folder.and_then(|name| SessionId::uuid(name.to_str()?));
            id.map(|id| events.id = id).is_some()
        });
        listing
    }

    fn describe(&self, transcript: &Transcript) -> io::Result<Details> {
        let mut details = events::describe(&transcript.path)?;
        workspace::complete(&mut details, transcript);
        Ok(details)
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Evidence {
        open_sessions::evidence(account, machine)
    }

    fn investigate(&self, inquiry: &Inquiry, evidence: &mut Evidence) {
        open_sessions::investigate(inquiry, evidence);
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        let id = arguments.value("--resume");
        SessionId::uuid(id.or(arguments.value("--session-id"))?)
    }

    /// Copilot itself restores the model, the effort, the mode and "allow all".
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id.to_string()];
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
