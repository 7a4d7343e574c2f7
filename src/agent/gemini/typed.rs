//! A Gemini project's `logs.json`: all that was typed at its prompts, commands included.
//!
//! It is the only sign of an ending. Ctrl-C, a signal and a kill all leave the same files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::chat;
use crate::agent::Scan;
use crate::agent::jsonl::{self, excerpt};
use crate::model::time::SAME_MOMENT;
use crate::model::{Details, Doubt, How, Moment, Origin, Run, SessionId, Stored};
use crate::system::files;

const FILE: &str = "logs.json";
const SIZE_LIMIT: u64 = 256 << 20;

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Record { session_id, message, timestamp }
}

#[derive(Clone, Copy, PartialEq)]
enum Command {
    Quit,
    /// It leaves the chat for a new one.
    Clear,
    /// It offers a list of other chats, which the user may also cancel.
    Browse,
}

struct Entry {
    time: Moment,
    /// A process goes by the id of the chat that it began with, even after it has moved on.
    process: String,
    text: String,
}

impl Entry {
    fn command(&self) -> Option<Command> {
        match self.text.split_whitespace().next()? {
            "/quit" | "/exit" => Some(Command::Quit),
            "/clear" | "/new" => Some(Command::Clear),
            "/resume" | "/chat" => Some(Command::Browse),
            _ => None,
        }
    }
}

/// Indexed, since each of the project's chats asks about it.
#[derive(Default)]
pub struct Log {
    /// The oldest first.
    entries: Vec<Entry>,
    /// Those of each process that has an entry.
    commands: HashMap<String, Vec<(Moment, Command)>>,
    error: Option<ErrorKind>,
}

impl Log {
    /// It is parsed again only when it has changed.
    pub fn beside(chat: &Path) -> Arc<Self> {
        type Parsed = BTreeMap<PathBuf, (Option<Moment>, Arc<Log>)>;
        static PARSED: Mutex<Parsed> = Mutex::new(BTreeMap::new());
        let path = super::project(chat).join(FILE);
        let changed = files::modified(&path);
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        if parsed.get(&path).is_none_or(|(known, _)| *known != changed) {
            let mut log = Self::default();
            log.error = log.read(&path).err().map(|error| error.kind());
            parsed.insert(path.clone(), (changed, Arc::new(log)));
        }
        Arc::clone(&parsed[&path].1)
    }

    fn read(&mut self, path: &Path) -> io::Result<()> {
        let bytes = files::read(path, SIZE_LIMIT)?;
        let text = jsonl::text_of(files::without_bom(&bytes));
        let entry = |record: Record| {
            Some(Entry {
                time: record.timestamp.time()?,
                process: record.session_id.word().into(),
                text: record.message.text(),
            })
        };
        let records: Vec<Record> = serde_json::from_str(&text)?;
        self.entries = records.into_iter().filter_map(entry).collect();
        self.entries.sort_by_key(|entry| entry.time);
        for entries in self.entries.chunk_by(|a, b| a.process == b.process) {
            let commands = entries
                .iter()
                .filter_map(|it| Some((it.time, it.command()?)));
            let process = entries[0].process.clone();
            self.commands.entry(process).or_default().extend(commands);
        }
        Ok(())
    }

    fn during(&self, times: RangeInclusive<Moment>) -> &[Entry] {
        let since = &self.entries[self.entries.partition_point(|it| it.time < *times.start())..];
        &since[..since.partition_point(|it| it.time <= *times.end())]
    }

    fn commands_of(&self, process: &str) -> impl Iterator<Item = &(Moment, Command)> + use<'_> {
        self.commands.get(process).into_iter().flatten()
    }

    /// Whether the process that began with this chat may have gone on to another.
    pub fn has_moved_on(&self, id: &SessionId, since: Moment) -> bool {
        self.commands_of(id.as_str()).any(|(time, _)| *time > since)
    }

    /// `gemini -p` logs nothing. But Gemini starts a damaged log anew, so a young one proves nothing.
    pub fn origin(&self, id: &SessionId, details: &Details) -> Origin {
        let started = Moment::parse(&details.started_hint);
        let would_be_here = self.error == Some(ErrorKind::NotFound)
            || (self.entries.first()).is_some_and(|oldest| Some(oldest.time) < started);
        let is_missing = || would_be_here && self.processes_in(id, details).next().is_none();
        match details.origin {
            Origin::Terminal if !details.preview.is_empty() && is_missing() => Origin::Headless,
            origin => origin,
        }
    }

    /// The processes that have shown a chat: by beginning with it, by `/clear`, or by browsing.
    fn processes_in(&self, id: &SessionId, details: &Details) -> impl Iterator<Item = &str> {
        let started = Moment::parse(&details.started_hint);
        let cleared = started.and_then(|started| {
            let mut before = self.during(started - SAME_MOMENT * 2..=started).iter();
            before.rfind(|entry| entry.command() == Some(Command::Clear))
        });
        let prompted = started.zip(details.last_active).and_then(|(from, to)| {
            let mut meanwhile = self.during(from..=to).iter();
            meanwhile.rfind(|entry| excerpt(&entry.text) == details.preview)
        });
        // Another chat may have had the same prompt: only a process that browsed can have come here.
        let browsed = prompted.filter(|entry| {
            (self.commands_of(&entry.process)).any(|(_, command)| *command == Command::Browse)
        });
        let own = self.commands.get_key_value(id.as_str()).map(|(id, _)| id);
        let others = cleared.into_iter().chain(browsed).map(|it| &it.process);
        own.into_iter().chain(others).map(String::as_str)
    }

    /// When the user left a chat with a command, after its last activity.
    fn left(&self, chat: &Stored) -> Option<Moment> {
        let details = chat::describe(chat).ok()?;
        let active = details.last_active.unwrap_or(chat.written);
        let commands = (self.processes_in(&chat.id, &details)).flat_map(|it| self.commands_of(it));
        let leaving = commands.filter(|(time, it)| *time >= active && *it != Command::Browse);
        leaving.map(|(time, _)| *time).min()
    }
}

/// The logs of these chats' projects that are too large to be read.
pub fn oversized(chats: &[Stored]) -> Vec<(PathBuf, io::Error)> {
    let projects: HashSet<_> = chats.iter().map(|it| super::project(&it.path)).collect();
    let logs = projects.into_iter().map(|project| project.join(FILE));
    let error = || {
        io::Error::other(format!(
            "it is over {} MiB, so quits in it are missed",
            SIZE_LIMIT >> 20
        ))
    };
    logs.filter(|log| log.metadata().is_ok_and(|it| it.len() > SIZE_LIMIT))
        .map(|log| (log, error()))
        .collect()
}

pub fn quits(scan: &Scan) -> Vec<(SessionId, Run)> {
    let run = |chat: &&Stored| {
        let log = Log::beside(&chat.path);
        let run = match log.error {
            Some(error @ ErrorKind::FileTooLarge) => Run {
                doubt: Some(Doubt::LogUnreadable(error.to_string())),
                ..Run::ended_between(
                    How::Unknown,
                    chat.written,
                    scan.machine.gone_by(chat.written),
                )
            },
            _ => Run::ended_at(How::Quit, log.left(chat)?),
        };
        Some((chat.id.clone(), run))
    };
    let is_closed = |chat: &&&Stored| !scan.marked.runs.contains_key(&chat.id);
    let closed = scan.wanted.par_iter().filter(is_closed);
    closed.filter_map(run).collect()
}
