//! Gemini CLI. A project is the folder `tmp/<slug>/`, with its chats and a log of what was typed.

mod chat;
mod live;
mod typed;

use std::io;
use std::path::{Path, PathBuf};

use super::dialogs;
use super::flags::Effect::*;
use super::flags::Replay::{Always, Never};
use super::flags::Table;
use super::listing::Listing;
use super::{Agent, Marked, Scan, Spec};
use crate::model::{Account, Details, Problem, Run, Session, SessionId, Severity, Stored};
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::text::shell_word;

pub struct Gemini;

const SPEC: Spec = Spec {
    name: "gemini",
    program: "gemini",
    other_programs: &["/bundle/gemini.js", "/gemini-cli/dist/index.js"],
    folder: ".gemini",
    transcripts: "tmp",
    relocation_variable: "GEMINI_CLI_HOME",
    parent_variables: &[
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "GEMINI_CLI_NO_RELAUNCH",
    ],
    package: "@google/gemini-cli",
    endpoint_variables: &[
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ],
    credentials: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    flags: FLAGS,
    dialogs: &[
        dialogs::folder_trust("Do you trust the files in this folder?"),
        dialogs::login("How would you like to authenticate"),
        dialogs::login("Enter Gemini API Key"),
    ],
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Always, "--screen-reader"),
    (Harmless, Never, "--debug|-d"),
    (Restricts, Always, "--sandbox|-s --extensions|-e= --allowed-mcp-server-names="),
    (Mode(&["plan", "default"]), Always, "--approval-mode="),
    (Grants, Always, "--include-directories="),
    (Grants, Never, "--allowed-tools= --skip-trust --no-sandbox"),
    (Bypass, Never, "--yolo|-y"),
    (Model, Always, "--model|-m="),
    (Configures, Always, "--policy= --admin-policy="),
    (Selects, Never, "--resume|-r? --session-id= --session-file= --prompt|-p= --prompt-interactive|-i= --worktree|-w? --acp"),
];

impl Agent for Gemini {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// The variable stands in for the home folder, not for `.gemini`.
    fn configured_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        let home = environment.path(SPEC.relocation_variable);
        Vec::from_iter(home.map(|home| home.join(SPEC.folder)))
    }

    fn selector(&self, folder: &Path) -> PathBuf {
        folder.parent().unwrap_or(folder).to_owned()
    }

    fn list(&self, account: &Account) -> Listing {
        let mut listing = chat::list(&account.root, 3);
        (listing.unreadable).extend(typed::oversized(&listing.sessions));
        listing
    }

    fn describe(&self, transcript: &Stored) -> io::Result<Details> {
        let mut details = chat::describe(transcript)?;
        details.cwd = project_root(project(&transcript.path)).unwrap_or_default();
        details.origin = typed::Log::beside(&transcript.path).origin(&transcript.id, &details);
        Ok(details)
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        Marked {
            runs: live::runs(account, machine),
            ..Marked::default()
        }
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        typed::quits(scan)
    }

    /// No prompt is passed: Gemini sends it before it has loaded the chat, into a new one.
    fn resume(&self, session: &Session, kept: &[String], _prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id().to_string()];
        if !kept.iter().any(|word| word == "--model") && !session.details.model.is_empty() {
            arguments.extend(["--model".into(), session.details.model.clone()]);
        }
        arguments.extend_from_slice(kept);
        arguments
    }

    fn preflight(&self, account: &Account, _home: &Path) -> Vec<Problem> {
        let problem = |name: &&str| {
            let path = account.folder.join(name);
            files::read(&path, 1 << 20).ok()?.contains(&0).then(|| {
                let path = shell_word(&path.to_string_lossy());
                let what = format!("{path} is zeroed, so Gemini will not start");
                Problem::new(Severity::Shared, what)
                    .fix(format!("set it aside: mv {path} {path}.broken"))
            })
        };
        let names = ["settings.json", "trustedFolders.json"];
        names.iter().filter_map(problem).collect()
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        if !session.account.folder.ends_with(SPEC.folder) {
            let problem = Problem::blocking("Gemini reads only a folder named .gemini");
            return Some(problem.fix("move this one into a folder of its own, under that name"));
        }
        super::obstacle_to_move(session)
    }
}

/// The project folder of a chat, `<project>/chats/<file>`.
fn project(chat: &Path) -> &Path {
    chat.ancestors().nth(2).unwrap_or(chat)
}

fn project_root(project: &Path) -> Option<String> {
    let bytes = files::read(&project.join(".project_root"), 16 << 10).ok()?;
    let text = str::from_utf8(files::without_bom(&bytes)).ok()?;
    let path = text.trim_end_matches(['\r', '\n']);
    (path.starts_with('/') && !path.contains('\0')).then(|| path.to_owned())
}
