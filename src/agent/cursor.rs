//! Cursor CLI. A chat is the folder `chats/<MD5 of its directory>/<id>/`.
//!
//! The editor's conversations are kept elsewhere, and their ids mean nothing to the CLI.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use rayon::prelude::*;

use super::flags::Effect::*;
use super::flags::Replay::{Always, Never};
use super::folders::Layout;
use super::jsonl::{self, excerpt};
use super::listing::{self, Listing};
use super::{Agent, Marked, Scan, Spec};
use crate::model::{Account, Details, How, Moment, Problem, Run, Session, SessionId, Stored};
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::{self, Process};

pub struct Cursor;

const SPEC: Spec = Spec {
    name: "cursor",
    program: "cursor-agent",
    other_programs: &["/.local/bin/agent"],
    folder: ".cursor",
    transcripts: "chats",
    relocation_variable: "CURSOR_CONFIG_DIR",
    parent_variables: &["CURSOR_AGENT"],
    package: "cursor-agent",
    endpoint_variables: &["CURSOR_API_ENDPOINT"],
    credentials: &["CURSOR_API_KEY"],
    flags: &[
        (Mode(&["plan", "ask"]), Always, "--mode="),
        (Mode(&["enabled"]), Always, "--sandbox="),
        (Grants, Never, "--approve-mcps --trust"),
        (Bypass, Never, "--force|-f|--yolo"),
        (Model, Always, "--model="),
        (Configures, Never, "--api-key="),
        (
            Selects,
            Never,
            "--resume? --continue --workspace= --print|-p",
        ),
    ],
    ..Spec::BARE
};

/// SQLite, which is never opened here: that could change its log, and it holds a key.
const STORE: &str = "store.db";
/// It exists while the chat is open, and a clean close folds it into the store.
const LOG: &str = "store.db-wal";
const SIZE_LIMIT: u64 = 1 << 20;

/// A subagent's chat has no `meta.json`.
const LAYOUT: Layout = Layout {
    depth: 2,
    id: SessionId::uuid,
    file: "meta.json",
};

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Meta { cwd, title, has_conversation, created_at_ms }
}

impl Agent for Cursor {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn configured_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        let in_config = environment.path("XDG_CONFIG_HOME");
        let in_config = in_config.map(|folder| folder.join("cursor"));
        let named = environment.path(SPEC.relocation_variable);
        named.into_iter().chain(in_config).collect()
    }

    fn list(&self, account: &Account) -> Listing {
        let mut listing = LAYOUT.list(&account.root);
        listing.sessions.par_iter_mut().for_each(|chat| {
            let times = [STORE, LOG].map(|name| files::modified(&chat.path.with_file_name(name)));
            chat.written = times.into_iter().flatten().fold(chat.written, Moment::max);
        });
        listing
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        let text = files::read_text(&stored.path, SIZE_LIMIT)?;
        let meta: Meta = jsonl::parse(text.trim()).unwrap_or_default();
        let prompts = stored.path.with_file_name("prompt_history.json");
        let prompts: Vec<String> = files::read_json(&prompts, SIZE_LIMIT).unwrap_or_default();
        let started = meta.created_at_ms.epoch_milliseconds();
        Ok(Details {
            cwd: meta.cwd.text(),
            title: excerpt(&meta.title.text()),
            preview: excerpt(prompts.last().map_or("", String::as_str)),
            started_hint: started.map(Moment::rfc3339).unwrap_or_default(),
            is_blank: meta.has_conversation.raw() == "false",
            ..Details::default()
        })
    }

    /// The store that a process has open outranks its arguments, which `/clear` leaves behind.
    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        let mut marked = Marked::default();
        let root = fs::canonicalize(&account.root).unwrap_or_else(|_| account.root.clone());
        for (pid, files) in process::open_files(machine.processes().iter().filter(is_cursor)) {
            let own = files.iter().filter(|file| file.starts_with(&root));
            for id in own.filter_map(|file| listing::id_of_folder(file, STORE)) {
                let process = machine.status(pid).map(|status| status.id);
                let run = Run {
                    process,
                    ..Run::open(None, machine.now)
                };
                marked.runs.insert(id, run);
            }
        }
        marked
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        scan.each(|chat| {
            let is_open = scan.marked.runs.contains_key(&chat.id);
            let has_log = !is_open && chat.path.with_file_name(LOG).exists();
            has_log.then(|| Run::ended_at(How::NoExitRecord, chat.written))
        })
    }

    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id().to_string()];
        arguments.extend_from_slice(kept);
        if let Some(prompt) = prompt {
            arguments.extend(["--".into(), prompt.into()]);
        }
        arguments
    }

    /// Where it finds no store, Cursor opens a blank chat under the same id and says nothing.
    fn obstacle(&self, session: &Session) -> Option<Problem> {
        let store = session.stored.path.with_file_name(STORE);
        if !files::open(&store).is_ok_and(|(_, size)| size > 0) {
            let text = "its store.db is missing or empty, so Cursor would open a blank chat";
            return Some(Problem::blocking(text));
        }
        let directory = fs::canonicalize(&session.details.cwd).ok()?;
        let filed_under = session.stored.path.ancestors().nth(2)?;
        let text = "it was not started in this directory, so Cursor would open a blank chat";
        let fix = format!("name the right one: pfr restore {} --in DIR", session.id());
        (!filed_under.ends_with(hash(&directory))).then(|| Problem::blocking(text).fix(fix))
    }
}

/// Its launcher runs `node` on a script in a folder of that name, under one name or another.
fn is_cursor(process: &&Process) -> bool {
    let mut start = process.argv.iter().take(3);
    start.any(|word| word.contains(SPEC.program)) && !process.is_foreign()
}

fn hash(directory: &Path) -> String {
    let digest = Md5::digest(directory.as_os_str().as_encoded_bytes());
    format!("{digest:x}")
}
