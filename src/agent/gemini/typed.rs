//! A Gemini project's `logs.json`: all that was typed at its prompts, commands included.
//!
//! It is the only sign of an ending. Ctrl-C, a signal and a kill all leave the same files.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::chat;
use crate::agent::jsonl::excerpt;
use crate::agent::{Evidence, Inquiry};
use crate::evidence::{Ending, How, Sign, Trace};
use crate::session::{Details, Origin, SessionId};
use crate::system::{Time, files};
use crate::text::parse_time;

const SIZE_LIMIT: u64 = 16 << 20;
const LEAVING: [&str; 4] = ["/quit", "/exit", "/clear", "/new"];
/// These offer a list of other chats, which the user may also cancel.
const BROWSING: [&str; 2] = ["/resume", "/chat"];
/// The longest that `/clear` takes to start the next chat.
const CLEARING: Time = 5.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// The chat that the process began with, even after it has moved on to another.
    session_id: String,
    message: String,
    timestamp: DateTime<Utc>,
}

impl Entry {
    fn time(&self) -> Time {
        self.timestamp.timestamp_millis() as Time / 1e3
    }

    fn is_any(&self, commands: &[&str]) -> bool {
        let first_word = self.message.split_whitespace().next();
        first_word.is_some_and(|word| commands.contains(&word))
    }
}

pub struct Log(io::Result<Vec<Entry>>);

impl Log {
    pub fn beside(chat: &Path) -> Self {
        let path = super::project(chat).join("logs.json");
        Self(files::read_json(&path, SIZE_LIMIT))
    }

    fn entries(&self) -> &[Entry] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Whether the process that began with this chat may have gone on to another.
    pub fn has_moved_on(&self, id: &SessionId, since: Time) -> bool {
        let mut own = (self.entries().iter()).filter(|entry| entry.session_id == id.as_str());
        own.any(|entry| entry.time() > since && (entry.is_any(&LEAVING) || entry.is_any(&BROWSING)))
    }

    /// `gemini -p` logs nothing. But Gemini starts a damaged log anew, so a young one proves nothing.
    pub fn origin(&self, id: &SessionId, details: &Details) -> Origin {
        let is_older = |entry: &Entry| Some(entry.time()) < parse_time(&details.started_hint);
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
        let started = parse_time(&details.started_hint).unwrap_or(Time::INFINITY);
        let began_it = |entry: &&Entry| {
            entry.is_any(&["/clear", "/new"]) && (0.0..CLEARING).contains(&(started - entry.time()))
        };
        let prompted_it = |entry: &&Entry| {
            (started..=details.last_active.unwrap_or(started)).contains(&entry.time())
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

/// Marks the chats that the user left with a command after their last activity.
pub fn add_quits(inquiry: &Inquiry, evidence: &mut Evidence) {
    let mut logs = HashMap::new();
    for transcript in inquiry.shortlist {
        if evidence.traces.contains_key(&transcript.id) {
            continue;
        }
        let Ok(details) = chat::describe(transcript) else {
            continue;
        };
        let log = logs
            .entry(super::project(&transcript.path))
            .or_insert_with(|| Log::beside(&transcript.path));
        let active = details.last_active.unwrap_or(transcript.mtime);
        let mut typed = log.typed_in(&transcript.id, &details);
        let quit = typed.find(|entry| entry.time() >= active && entry.is_any(&LEAVING));
        let trace = Trace {
            sign: quit.map_or(Sign::Unknown, |entry| {
                Sign::Ended(Ending::exactly(How::Quit, entry.time()))
            }),
            on_screen: details.last_active,
            ..Trace::default()
        };
        evidence.traces.insert(transcript.id.clone(), trace);
    }
}
