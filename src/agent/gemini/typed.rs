//! A Gemini project's `logs.json`: all that was typed at its prompts, commands included.
//!
//! It is the only sign of an ending. Ctrl-C, a signal and a kill all leave the same files.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, Utc};
use rayon::prelude::*;
use serde::Deserialize;

use super::chat;
use crate::agent::Scan;
use crate::agent::jsonl::excerpt;
use crate::model::time::SAME_MOMENT;
use crate::model::{Details, Doubt, How, Moment, Origin, Run, SessionId, Stored};
use crate::system::files;

const SIZE_LIMIT: u64 = 256 << 20;
const LEAVING: [&str; 4] = ["/quit", "/exit", "/clear", "/new"];
/// These offer a list of other chats, which the user may also cancel.
const BROWSING: [&str; 2] = ["/resume", "/chat"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// The chat that the process began with, even after it has moved on to another.
    session_id: String,
    message: String,
    timestamp: DateTime<Utc>,
}

impl Entry {
    fn time(&self) -> Moment {
        self.timestamp.into()
    }

    fn is_any(&self, commands: &[&str]) -> bool {
        let first_word = self.message.split_whitespace().next();
        first_word.is_some_and(|word| commands.contains(&word))
    }
}

pub struct Log(io::Result<Vec<Entry>>);

impl Log {
    /// All the chats of a project share one log, so it is parsed again only when it has changed.
    pub fn beside(chat: &Path) -> Arc<Self> {
        type Parsed = BTreeMap<PathBuf, (Option<Moment>, Arc<Log>)>;
        static PARSED: Mutex<Parsed> = Mutex::new(BTreeMap::new());
        let path = super::project(chat).join("logs.json");
        let changed = files::modified(&path);
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        if parsed.get(&path).is_none_or(|(known, _)| *known != changed) {
            parsed.insert(
                path.clone(),
                (changed, Arc::new(Self(files::read_json(&path, SIZE_LIMIT)))),
            );
        }
        Arc::clone(&parsed[&path].1)
    }

    fn entries(&self) -> &[Entry] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Whether the process that began with this chat may have gone on to another.
    pub fn has_moved_on(&self, id: &SessionId, since: Moment) -> bool {
        let mut own = (self.entries().iter()).filter(|entry| entry.session_id == id.as_str());
        own.any(|entry| entry.time() > since && (entry.is_any(&LEAVING) || entry.is_any(&BROWSING)))
    }

    /// `gemini -p` logs nothing. But Gemini starts a damaged log anew, so a young one proves nothing.
    pub fn origin(&self, id: &SessionId, details: &Details) -> Origin {
        let is_older = |entry: &Entry| Some(entry.time()) < Moment::parse(&details.started_hint);
        let would_be_here = match &self.0 {
            Ok(entries) => entries.iter().any(is_older),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        let is_missing = would_be_here && self.typed_in(id, details).next().is_none();
        match details.origin {
            Origin::Terminal if is_missing && !details.preview.is_empty() => Origin::Headless,
            origin => origin,
        }
    }

    /// The entries of the processes that have shown a chat.
    fn typed_in(&self, id: &SessionId, details: &Details) -> impl Iterator<Item = &Entry> {
        let started = Moment::parse(&details.started_hint);
        let began_it = |entry: &&Entry| {
            let just_after = entry.time()..entry.time() + SAME_MOMENT * 2;
            started.is_some_and(|started| just_after.contains(&started))
                && entry.is_any(&["/clear", "/new"])
        };
        let prompted_it = |entry: &&Entry| {
            started.is_some()
                && (started..=details.last_active).contains(&Some(entry.time()))
                && excerpt(&entry.message) == details.preview
        };
        // Another chat may have had the same prompt: only a process that browsed can have come here.
        let browsed = |entry: &&Entry| {
            let same = |other: &&Entry| other.session_id == entry.session_id;
            (self.entries().iter().filter(same)).any(|other| other.is_any(&BROWSING))
        };
        let entries = self.entries().iter();
        let others = [
            entries.clone().rfind(began_it),
            entries.clone().rfind(prompted_it).filter(browsed),
        ];
        entries.filter(move |entry| {
            let mut others = others.iter().flatten();
            entry.session_id == id.as_str()
                || others.any(|other| other.session_id == entry.session_id)
        })
    }
}

/// The chats that the user left with a command after their last activity.
pub fn quits(scan: &Scan) -> Vec<(SessionId, Run)> {
    let quit = |stored: &&Stored| {
        let (details, log) = (chat::describe(stored).ok()?, Log::beside(&stored.path));
        let active = details.last_active.unwrap_or(stored.written);
        let run = match &log.0 {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Run {
                doubt: Some(Doubt::LogUnreadable(error.to_string())),
                ..Run::ended_between(
                    How::Unknown,
                    stored.written,
                    scan.machine.gone_by(stored.written),
                )
            },
            _ => {
                let mut typed = log.typed_in(&stored.id, &details);
                Run::ended_at(
                    How::Quit,
                    typed
                        .find(|entry| entry.time() >= active && entry.is_any(&LEAVING))?
                        .time(),
                )
            }
        };
        Some((stored.id.clone(), run))
    };
    let closed = scan
        .wanted
        .par_iter()
        .filter(|stored| !scan.marked.runs.contains_key(&stored.id));
    closed.filter_map(quit).collect()
}
