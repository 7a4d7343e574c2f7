//! pi. A session is `sessions/<directory>/<time>_<id>.jsonl`. No file shows how it ended.

mod live;
pub mod sessions;
pub mod transcript;

use std::io;

use super::dialogs;
use super::flags::Effect::*;
use super::flags::Replay::Never;
use super::flags::{Given, Table};
use super::listing::Listing;
use super::{Agent, Glance, Marked, Reading, RecordedLaunch, Spec};
use crate::model::{Account, Details, Problem, Session, SessionId, Stored};
use crate::system::machine::Machine;
use sessions::Writer;

pub struct Pi;

const SPEC: Spec = Spec {
    name: "pi",
    program: "pi",
    folder: ".pi/agent",
    transcripts: "sessions",
    relocation_variable: "PI_CODING_AGENT_DIR",
    parent_variables: &[
        "PI_CODING_AGENT",
        "PI_SESSION_ID",
        "PI_SESSION_FILE",
        live::RESUMED,
    ],
    package: "@earendil-works/pi-coding-agent",
    flags: FLAGS,
    dialogs: &[dialogs::folder_trust("Trust project folder?")],
    ..Spec::BARE
};

/// None is stored, because pi overwrites its command line as it starts. `-n` is left out, or
/// `-nt` and its like would be read as names.
#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Never, "--verbose --offline --tui-mode= --theme= --use-theme= --no-themes --models= --name="),
    (Restricts, Never, "--no-tools|-nt --no-builtin-tools|-nbt --exclude-tools|-xt= --no-extensions|-ne --no-mcp \
        --no-skills|-ns --no-prompt-templates|-np --no-context-files|-nc --no-approve|-na"),
    (Grants, Never, "--approve|-a --tools|-t="),
    (Model, Never, "--model= --provider="),
    (Effort, Never, "--thinking="),
    (Configures, Never, "--extension|-e= --skill= --prompt-template= --system-prompt= --append-system-prompt= --api-key="),
    (Selects, Never, "--session= --session-id= --fork= --resume|-r --continue|-c --no-session --session-dir= --agent-dir= \
        --print|-p --mode= --export="),
];

impl Agent for Pi {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    /// A user may choose any id, and pi takes the start of a UUID for a search term.
    fn is_whole_id(&self, id: &SessionId) -> bool {
        let is_of_uuid = |c: char| c.is_ascii_hexdigit() || c == '-';
        SessionId::uuid(id.as_str()).is_some() || !id.as_str().chars().all(is_of_uuid)
    }

    fn list(&self, account: &Account) -> Listing {
        sessions::list(account, &account.root, Writer::Pi)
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
        Marked {
            runs: live::runs(account, machine),
            ..Marked::default()
        }
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        sessions::named(arguments.value("--session")?)
    }

    /// By id, since the path of a missing file opens a blank session. pi restores the model, the
    /// thinking level and the choice of tools.
    fn resume(&self, session: &Session, _kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--session".into(), session.id().to_string()];
        arguments.extend(sessions::prompting(&session.details, prompt));
        arguments
    }

    fn recorded_launch(&self, session: &Session, _: Reading) -> RecordedLaunch {
        RecordedLaunch {
            variables: vec![(live::RESUMED.into(), session.id().to_string())],
            ..RecordedLaunch::default()
        }
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        super::obstacle_to_move(session)
    }
}
