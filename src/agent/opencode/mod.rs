//! OpenCode, versions 1 and 2, and Kilo, a fork of version 1. A session is a row of one database.

mod live;
mod log;
mod messages;
mod rows;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::flags::Effect::*;
use super::flags::Replay::{Always, Never};
use super::flags::{Given, Table};
use super::listing::Listing;
use super::{Agent, Marked, Spec, database};
use crate::model::{Account, Details, Problem, Session, SessionId, Stored};
use crate::system::environment::Environment;
use crate::system::machine::Machine;

/// Its folder and its database are named after it.
pub struct OpenCode(&'static Spec);

pub const OPENCODE: OpenCode = OpenCode(&SPEC);
pub const KILO: OpenCode = OpenCode(&Spec {
    name: "kilo",
    program: "kilo",
    other_programs: &["/.kilo", "kilocode"],
    folder: ".local/share/kilo",
    parent_variables: &["KILO", "KILO_PID", "KILO_RUN_ID", "KILO_PROCESS_ROLE"],
    package: "@kilocode/cli",
    endpoint_variables: &[
        "KILO_CONFIG",
        "KILO_CONFIG_DIR",
        "KILO_DB",
        "KILO_PERMISSION",
    ],
    credentials: &["KILO_API_KEY", "KILO_CONFIG_CONTENT"],
    ..SPEC
});

const SPEC: Spec = Spec {
    name: "opencode",
    program: "opencode",
    other_programs: &["/opencode.exe", "/.opencode", "opencode2"],
    folder: ".local/share/opencode",
    transcripts: "",
    relocation_variable: "XDG_DATA_HOME",
    parent_variables: &["OPENCODE", "OPENCODE_PID", "OPENCODE_SESSION_ID"],
    package: "opencode-ai",
    // Its settings name both its providers and its permissions. Inline, they can hold a key.
    endpoint_variables: &[
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_DB",
        "OPENCODE_PERMISSION",
    ],
    credentials: &["OPENCODE_API_KEY", "OPENCODE_CONFIG_CONTENT"],
    flags: FLAGS,
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Always, "--mini --standalone"),
    (Harmless, Never, "--print-logs --log-level= --no-replay --replay-limit="),
    (Restricts, Always, "--pure"),
    (Mode(&["plan"]), Always, "--agent="),
    (Grants, Never, "--port= --hostname= --mdns --mdns-domain= --cors*"),
    (Bypass, Never, "--auto|--yolo|--dangerously-skip-permissions"),
    (Model, Never, "--model|-m="),
    (Selects, Never, "--session|-s= --continue|-c --fork --cloud-fork --worktree= --prompt= --server="),
];

/// The subcommands that show no session. Any other first word is a directory, or a kind of interface.
const COMMANDS: &str = "acp agent api auth cloud completion config console daemon db debug export github help \
    import mcp models pair plug plugin profile providers reload remote roll-call run serve service session \
    stats uninstall update upgrade web worktree";

/// Enough to be worth opening the database for, so that a long history is read side by side.
const SESSIONS_PER_CONNECTION: usize = 256;

impl OpenCode {
    fn database(&self, account: &Account) -> PathBuf {
        account.root.join(format!("{}.db", self.0.name))
    }
}

impl Agent for OpenCode {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn configured_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        let data = environment.path(self.0.relocation_variable);
        Vec::from_iter(data.map(|data| data.join(self.0.name)))
    }

    fn selector(&self, folder: &Path) -> PathBuf {
        folder.parent().unwrap_or(folder).to_owned()
    }

    fn shares_relocation_variable(&self) -> bool {
        true
    }

    fn is_whole_id(&self, id: &SessionId) -> bool {
        id.as_str().starts_with("ses")
    }

    fn list(&self, account: &Account) -> Listing {
        let path = self.database(account);
        let rows = rows::current(&path);
        let fault = rows.fault.clone().map(io::Error::other);
        Listing {
            sessions: Vec::from_iter(rows.by_id.iter().map(|(id, row)| row.stored(id, &path))),
            unreadable: Vec::from_iter(fault.map(|error| (path, error))),
        }
    }

    fn refresh(&self, stored: &Stored) -> Stored {
        let rows = rows::current(&stored.path);
        let row = rows.by_id.get(&stored.id);
        row.map_or_else(
            || stored.clone(),
            |row| row.stored(&stored.id, &stored.path),
        )
    }

    /// With no row it is not opened, which matters: version 2 would make a blank session of that id.
    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        let rows = rows::last_read(&stored.path);
        let row = rows.by_id.get(&stored.id).ok_or(ErrorKind::NotFound)?;
        Ok(row.details())
    }

    fn annotate(&self, account: &Account, sessions: &mut [&mut Session]) {
        let path = self.database(account);
        let rows = rows::last_read(&path);
        sessions
            .par_chunks_mut(SESSIONS_PER_CONNECTION)
            .for_each(|sessions| {
                let Ok(connection) = database::open(&path) else {
                    return;
                };
                for session in sessions {
                    if let Some(row) = rows.by_id.get(session.id()) {
                        messages::add(&connection, row.version, session);
                    }
                }
            });
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        Marked {
            runs: live::runs(self, account, machine),
            ..Marked::default()
        }
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        let is_shown = is_interface(arguments) && !arguments.has("--fork");
        SessionId::new(arguments.value("--session").filter(|_| is_shown)?)
    }

    /// It restores the model and the agent, such as `plan`, itself. No prompt is passed: version 2
    /// takes up an interrupted turn unasked.
    fn resume(&self, session: &Session, kept: &[String], _prompt: Option<&str>) -> Vec<String> {
        [&["--session".into(), session.id().to_string()], kept].concat()
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        let name = self.0.name;
        if !session.account.folder.ends_with(name) {
            let problem = Problem::blocking(format!("{name} reads only a folder named {name}"));
            return Some(problem.fix("move this one into a folder of its own, under that name"));
        }
        super::obstacle_to_move(session)
    }
}

fn is_interface(arguments: &Given) -> bool {
    let first = arguments.words.first();
    first.is_none_or(|word| !COMMANDS.split_whitespace().any(|command| command == word))
}
