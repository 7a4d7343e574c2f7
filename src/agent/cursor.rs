//! Cursor CLI. A chat is the folder `chats/<MD5 of its directory>/<id>/`.
//!
//! The editor's conversations are kept elsewhere, and their ids mean nothing to the CLI.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use serde::Deserialize;

use super::flags::Arity::{One, Optional};
use super::flags::{Flag, Given};
use super::jsonl::{self, Field, excerpt};
use super::listing::{self, Listing};
use super::{Agent, Evidence, Inquiry, Spec};
use crate::evidence::{Sign, Trace};
use crate::session::{Account, Details, Problem, Session, SessionId, Transcript};
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use crate::system::process::{self, Process, Status};
use crate::system::{HOUR, files};

pub struct Cursor;

const SPEC: Spec = Spec {
    name: "cursor",
    program: "cursor-agent",
    other_programs: &["/.local/bin/agent"],
    alias: None,
    folder: ".cursor",
    transcripts: "chats",
    markers: None,
    relocation_variable: "CURSOR_CONFIG_DIR",
    parent_variables: &["CURSOR_AGENT"],
    flags: &[
        Flag::kept(&["--model"], One),
        Flag::kept(&["--mode"], One),
        Flag::kept(&["--sandbox"], One),
        Flag::known(&["--resume"], Optional),
        Flag::known(&["--workspace"], One),
        Flag::known(&["--api-key"], One),
    ],
    dialogs: &[],
    login_query: None,
    hook_settings: None,
};

/// A subagent's chat has none.
const META: &str = "meta.json";
/// SQLite, which is never opened here: that could change its log, and it holds a key.
const STORE: &str = "store.db";
/// It exists while the chat is open, and a clean close folds it into the store.
const LOG: &str = "store.db-wal";
const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    cwd: Field<'a>,
    title: Field<'a>,
    has_conversation: Field<'a>,
    created_at_ms: Field<'a>,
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
        let is_meta = |name: &str| SessionId::new(name).filter(|_| name == META);
        let mut listing = listing::list(&account.root, 3..=3, is_meta);
        (listing.transcripts).retain_mut(|chat| id_of(&chat.path).map(|id| chat.id = id).is_some());
        for chat in &mut listing.transcripts {
            let times = [STORE, LOG].map(|name| files::modified(&chat.path.with_file_name(name)));
            chat.mtime = times.into_iter().flatten().fold(chat.mtime, f64::max);
        }
        listing
    }

    fn describe(&self, transcript: &Transcript) -> io::Result<Details> {
        let bytes = files::read(&transcript.path, SIZE_LIMIT)?;
        let text = String::from_utf8_lossy(files::without_bom(&bytes));
        let meta: Meta = jsonl::parse(text.trim()).unwrap_or_default();
        let prompts = transcript.path.with_file_name("prompt_history.json");
        let prompts: Vec<String> = files::read_json(&prompts, SIZE_LIMIT).unwrap_or_default();
        let started = meta.created_at_ms.number();
        let started = started.and_then(|time| chrono::DateTime::from_timestamp_millis(time as i64));
        Ok(Details {
            cwd: meta.cwd.text(),
            title: excerpt(&meta.title.text()),
            preview: excerpt(prompts.last().map_or("", String::as_str)),
            started_hint: started.map(|time| time.to_rfc3339()).unwrap_or_default(),
            is_blank: meta.has_conversation.raw() == "false",
            ..Details::default()
        })
    }

    /// The store that a process has open outranks its arguments, which `/clear` leaves behind.
    fn markers(&self, account: &Account, machine: &Machine) -> Evidence {
        let mut evidence = Evidence::default();
        let root = fs::canonicalize(&account.root).unwrap_or_else(|_| account.root.clone());
        for (pid, files) in process::open_files(machine.processes().iter().filter(is_cursor)) {
            let stores =
                (files.iter()).filter(|file| file.ends_with(STORE) && file.starts_with(&root));
            for id in stores.filter_map(|store| id_of(store)) {
                let trace = Trace {
                    on_screen: Some(machine.now),
                    process: Status::of(pid).map(|status| status.id),
                    ..Sign::Open.into()
                };
                evidence.traces.insert(id, trace);
            }
        }
        evidence
    }

    fn investigate(&self, inquiry: &Inquiry, evidence: &mut Evidence) {
        for chat in inquiry.shortlist {
            if chat.path.with_file_name(LOG).exists() {
                let unfinished = Trace {
                    // It has none; this makes a chat lost if it was in use in the hour before a cut.
                    heartbeat: Some(HOUR),
                    ..Sign::Unfinished { swept: true }.into()
                };
                evidence.traces.entry(chat.id.clone()).or_insert(unfinished);
            }
        }
    }

    fn named_in(&self, arguments: &Given) -> Option<SessionId> {
        SessionId::uuid(arguments.value("--resume")?)
    }

    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let mut arguments = vec!["--resume".into(), session.id.to_string()];
        arguments.extend_from_slice(kept);
        if let Some(prompt) = prompt {
            arguments.extend(["--".into(), prompt.into()]);
        }
        arguments
    }

    /// Where it finds no store, Cursor opens a blank chat under the same id and says nothing.
    fn obstacle(&self, session: &Session) -> Option<Problem> {
        let store = session.path.with_file_name(STORE);
        if !files::open(&store).is_ok_and(|(_, size)| size > 0) {
            let text = "its store.db is missing or empty, so Cursor would open a blank chat";
            return Some(Problem::blocking(text));
        }
        let directory = fs::canonicalize(&session.details.cwd).ok()?;
        let filed_under = session.path.ancestors().nth(2)?;
        (!filed_under.ends_with(hash(&directory))).then(|| {
            Problem::blocking(format!(
                "it was not started in this directory, so Cursor would open a blank chat; \
                 name the right one: pfr restore {} --in DIR",
                session.id
            ))
        })
    }
}

/// Its launcher runs `node` on a script in a folder of that name, under one name or another.
fn is_cursor(process: &&Process) -> bool {
    let mut start = process.argv.iter().take(3);
    start.any(|word| word.contains(SPEC.program)) && !process.is_foreign()
}

fn id_of(file: &Path) -> Option<SessionId> {
    SessionId::uuid(file.parent()?.file_name()?.to_str()?)
}

fn hash(directory: &Path) -> String {
    let digest = Md5::digest(directory.as_os_str().as_encoded_bytes());
    format!("{digest:x}")
}
