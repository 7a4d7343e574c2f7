//! Kimi Code. A session is the folder `sessions/<directory>/session_<uuid>/`, and that name is its id.

mod presence;
mod session;

use std::io;
use std::path::Path;

use super::dialogs;
use super::flags::Effect::*;
use super::flags::Replay::Never;
use super::flags::{Given, Table};
use super::folders::Layout;
use super::listing::Listing;
use super::{Agent, Baseline, Glance, Marked, Readiness, Reading, Scan, Spec};
use crate::model::{Account, Details, Problem, Run, Session, SessionId, Stored};
use crate::system::machine::Machine;

pub struct Kimi;

const SPEC: Spec = Spec {
    name: "kimi",
    program: "kimi",
    other_programs: &["kimi-code"],
    folder: ".kimi-code",
    transcripts: "sessions",
    relocation_variable: "KIMI_CODE_HOME",
    package: "@moonshot-ai/kimi-code",
    flags: FLAGS,
    dialogs: &[dialogs::folder_trust("Trust this project?")],
    ..Spec::BARE
};

/// None is stored, because Kimi overwrites its command line as it starts.
#[rustfmt::skip]
const FLAGS: Table = &[
    (Restricts, Never, "--plan"),
    (Grants, Never, "--yolo|-y --add-dir="),
    (Bypass, Never, "--auto"),
    (Model, Never, "--model|-m="),
    (Configures, Never, "--skills-dir="),
    (Selects, Never, "--session|-S? --continue|-c --agent= --agent-file= --prompt|-p? --stdin --file= --output-format="),
];

const LAYOUT: Layout = Layout {
    depth: 2,
    id: id_named,
    file: "agents/main/wire.jsonl",
};

impl Agent for Kimi {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn is_whole_id(&self, id: &SessionId) -> bool {
        id_named(id.as_str()).is_some()
    }

    fn list(&self, account: &Account) -> Listing {
        LAYOUT.list(&account.root)
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        session::describe(&stored.path, Reading::Whole)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        Some(Glance::from(
            &session::describe(&stored.path, Reading::Ends).ok()?,
        ))
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        presence::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        presence::runs(scan)
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        id_named(arguments.value("--session")?)
    }

    /// Kimi restores the model, the permission mode and plan mode. It takes a prompt only to run headless.
    fn resume(&self, session: &Session, _kept: &[String], _prompt: Option<&str>) -> Vec<String> {
        vec!["--session".into(), session.id().to_string()]
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        super::obstacle_to_move(session)
    }

    fn readiness(&self, session: &Session, launch: &Baseline, machine: &Machine) -> Readiness {
        let marked = presence::of(session.id(), folder(&session.stored.path), machine);
        marked.readiness(session.id(), launch)
    }
}

fn id_named(name: &str) -> Option<SessionId> {
    SessionId::uuid(name.strip_prefix("session_")?)?;
    SessionId::new(name)
}

/// The session's folder.
fn folder(transcript: &Path) -> &Path {
    transcript.ancestors().nth(3).unwrap_or(transcript)
}
