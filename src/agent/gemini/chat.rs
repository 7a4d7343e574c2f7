//! Reads a Gemini chat, `chats/session-<time>-<start of id>.jsonl`: a header, then messages and
//! edits. Older versions keep the same in one `.json` document.

use std::io::{self, Read};
use std::path::Path;

use rayon::prelude::*;

use crate::agent::Reading;
use crate::agent::jsonl::{self, Ends, LINE_LIMIT, Lines, Next, Reader, excerpt, fill};
use crate::agent::listing::{self, Listing};
use crate::model::time::DAY;
use crate::model::{Details, Moment, Origin, Problem, SessionId, Stored};
use crate::system::files;

/// How many of the last prompts show which model was in use.
const MODEL_TURNS: usize = 5;
const NOT_TYPED: [&str; 4] = ["/", "?", "<session_context>", "<hook_context>"];

jsonl::record! {
    /// The fields of a header, a message, an edit and a part of a message.
    #[serde(rename_all = "camelCase")]
    struct Record {
        session_id, start_time, last_updated, kind, summary, messages,
        #[serde(rename = "$set")]
        set,
        r#type, timestamp, content, text, tool_calls, model,
    }
}

#[derive(Default)]
struct Seen {
    details: Details,
    any_record: bool,
    prompts: usize,
    oldest_prompt: String,
    models: Vec<String>,
    mid_turn: Option<bool>,
    /// A resume came after the last record with a time.
    ends_in_resume: bool,
}

/// The chats `depth` below `folder`. A name holds only the start of the id, so each is opened;
/// Gemini deletes chats after 30 days, which keeps them few.
pub fn list(folder: &Path, depth: usize) -> Listing {
    let mut listing = listing::list(folder, depth..=depth, |path| {
        let name = listing::file_name(path)?.strip_prefix("session-")?;
        let stem = name.strip_suffix(".jsonl").or(name.strip_suffix(".json"))?;
        SessionId::new(stem.rsplit('-').next()?)
    });
    let times = listing.sessions.iter().map(|chat| chat.written);
    let recent = times.max().map(|newest| newest - DAY * 2);
    listing.sessions.par_iter_mut().for_each(|transcript| {
        if Some(transcript.written) > recent && !is_one_document(transcript) {
            transcript.written = last_active(transcript).unwrap_or(transcript.written);
        }
        let id = header_field(&transcript.path, "sessionId");
        if let Some(id) = id.and_then(|id| SessionId::uuid(&id)) {
            transcript.id = id;
        }
    });
    listing
}

/// The mtime will not do: a starting Gemini appends a summary to an older chat.
fn last_active(chat: &Stored) -> Option<Moment> {
    let mut tail = Seen::default();
    let read = |line: &[u8], _| {
        tail.read_text(line);
        Next::unless(tail.details.last_active.is_some())
    };
    Lines::open(&chat.path).ok()?.backwards(read).ok()?;
    tail.last_active(chat)
}

pub fn started(path: &Path) -> Option<Moment> {
    Moment::parse(&header_field(path, "startTime")?)
}

/// Both formats open with the id, a hash and the times, none of which has a quote in it.
fn header_field(path: &Path, name: &str) -> Option<String> {
    let mut bytes = [0; 512];
    let length = files::open(path).ok()?.0.read(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes[..length]);
    let mut pieces = text.split('"').skip_while(|piece| *piece != name);
    pieces.nth(2).map(String::from)
}

fn is_one_document(chat: &Stored) -> bool {
    chat.path.extension().is_some_and(|end| end == "json")
}

pub fn describe(transcript: &Stored) -> io::Result<Details> {
    let (head, tail) = match is_one_document(transcript) {
        true => ends_of_document(&transcript.path)?,
        false => ends_of_lines(&transcript.path)?,
    };
    let mut details = Details {
        origin: head.origin,
        started_hint: head.started_hint,
        first_prompt: head.preview,
        interrupted: tail.mid_turn == Some(true),
        last_active: tail.last_active(transcript),
        ..tail.details
    };
    fill(&mut details.preview, || details.first_prompt.clone());
    fill(&mut details.title, || details.first_prompt.clone());
    // A resume restores no model. More than one in the last turns means that Gemini was choosing.
    if let [model] = tail.models.as_slice() {
        details.model.clone_from(model);
    }

    if SessionId::uuid(transcript.id.as_str()).is_none() && details.problems.is_empty() {
        let text = "its transcript has lost its first line, without which Gemini ignores it";
        details.problems.push(Problem::blocking(text));
    }
    details.is_blank = details.preview.is_empty() && details.problems.is_empty();
    Ok(details)
}

fn ends_of_lines(path: &Path) -> io::Result<(Details, Seen)> {
    let lines = Lines::open(path)?;
    let Ends { head, mut tail, .. } = lines.ends::<Seen>(Reading::Ends)?;
    // A header and an edit have no `type`, and count too.
    lines.assess(&mut tail.details, head.any_record || tail.any_record)?;
    Ok((head.details, tail))
}

fn ends_of_document(path: &Path) -> io::Result<(Details, Seen)> {
    let (bytes, mut all) = (files::read(path, LINE_LIMIT as u64)?, Seen::default());
    all.read_text(files::without_bom(&bytes).trim_ascii());
    let head = Details {
        preview: all.oldest_prompt.clone(),
        ..all.details.clone()
    };
    if !all.any_record {
        let problem = Problem::blocking("its transcript is damaged");
        all.details.problems.push(problem.fix(jsonl::NEEDS_BACKUP));
    }
    Ok((head, all))
}

impl Reader for Seen {
    type Record<'a> = Record<'a>;

    const SETTINGS: &[&str] = &[];

    fn has_head(&self) -> bool {
        self.prompts > 0
    }

    fn has_tail(&self) -> bool {
        self.prompts >= MODEL_TURNS
    }

    fn read(&mut self, record: Record) {
        let edit: Record = record.set.object().unwrap_or_default();
        let is_untimed = self.details.last_active.is_none() && self.details.title.is_empty();
        self.ends_in_resume |= is_untimed && edit.session_id.is_present();
        self.any_record = true;
        for record in [record, edit] {
            self.read_header(&record);
            self.read_message(&record);
            for message in record.messages.list().iter().rev() {
                self.read_message(message);
            }
        }
    }
}

impl Seen {
    fn last_active(&self, chat: &Stored) -> Option<Moment> {
        let resumed = self.ends_in_resume.then_some(chat.written);
        resumed.or(self.details.last_active)
    }

    fn read_text(&mut self, bytes: &[u8]) {
        if let Some(record) = jsonl::parse(&jsonl::text_of(bytes)) {
            self.read(record);
        }
    }

    fn read_header(&mut self, header: &Record) {
        let details = &mut self.details;
        details.last_active = details.last_active.or(header.last_updated.time());
        fill(&mut details.title, || excerpt(&header.summary.text()));
        fill(&mut details.started_hint, || header.start_time.text());
        if header.kind.word() == "subagent" {
            details.origin = Origin::Subagent;
        }
    }

    fn read_message(&mut self, message: &Record) {
        let details = &mut self.details;
        details.last_active = details.last_active.or(message.timestamp.time());
        let text = || {
            let parts = message.content.list::<Record>();
            let first = parts.first().map_or(message.content, |part| part.text);
            excerpt(&first.text())
        };
        match message.r#type.word() {
            "user" => {
                // A tool's result is a message of the user's too, with no text.
                let text = text();
                if NOT_TYPED.iter().any(|start| text.starts_with(start)) {
                    return;
                }
                self.mid_turn.get_or_insert(true);
                if !text.is_empty() {
                    self.prompts += 1;
                    fill(&mut details.preview, || text.clone());
                    self.oldest_prompt = text;
                }
            }
            "gemini" => {
                self.mid_turn
                    .get_or_insert(message.tool_calls.raw().len() > "[]".len());
                if self.prompts == 0 {
                    fill(&mut details.last_reply, text);
                }
                let model = message.model.setting();
                let is_recent = self.prompts < MODEL_TURNS && self.models.len() < 2;
                if is_recent && !model.is_empty() && !self.models.contains(&model) {
                    self.models.push(model);
                }
            }
            // Such as "Request cancelled."
            "info" | "error" => _ = self.mid_turn.get_or_insert(false),
            _ => {}
        }
    }
}
