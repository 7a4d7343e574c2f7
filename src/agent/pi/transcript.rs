//! Reads the sessions of pi and of oh-my-pi, which puts a line with the title before pi's header.

use std::io;
use std::path::Path;

use crate::agent::jsonl::{self, Field, Lines, Next, excerpt, fill};
use crate::agent::listing::{self, Listing};
use crate::model::{Account, Details, Moment, Problem, Session, SessionId};

/// The header and the first prompt lie within this many lines.
const HEAD_LINES: usize = 32;
const NEWEST_VERSION: f64 = 3.0;
const TITLE_LINE: &[u8] = br#"{"type":"title""#;

#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Pi,
    OhMyPi,
}

jsonl::record! {
    /// The fields of every kind of entry.
    #[serde(rename_all = "camelCase")]
    struct Entry {
        r#type, timestamp, version, cwd, title, name, provider, model, model_id, role, thinking_level,
        message,
    }

    /// The fields of a message and of its parts.
    #[serde(rename_all = "camelCase")]
    struct Message { role, content, text, provider, model, stop_reason }
}

/// The first value met of each thing, in whichever direction the file is read.
#[derive(Default)]
struct Seen {
    details: Details,
    any_entry: bool,
    version: Option<f64>,
    mid_turn: Option<bool>,
}

/// The sessions in or just below `folder`. Subagents' lie in a folder named after their parent.
pub fn list(account: &Account, folder: &Path, writer: Writer) -> Listing {
    let deepest = if folder == account.root { 2 } else { 1 };
    let mut listing = listing::list(folder, 1..=deepest, id_of);
    // One variable moves both programs' folders, so in a folder that it names they are mixed.
    if account.selector.is_some() {
        let is_own = |path: &Path| {
            let start = Lines::open(path).and_then(|lines| lines.start(TITLE_LINE.len() as u64));
            start.is_ok_and(|start| start == TITLE_LINE) == (writer == Writer::OhMyPi)
        };
        listing.sessions.retain(|stored| is_own(&stored.path));
    }
    listing
}

pub fn id_of(path: &Path) -> Option<SessionId> {
    let stem = listing::file_name(path)?.strip_suffix(".jsonl")?;
    SessionId::new(stem.split_once('_')?.1)
}

/// A command line names a session by its id or by its path.
pub fn named(word: &str) -> Option<SessionId> {
    id_of(Path::new(word)).or_else(|| SessionId::new(word))
}

/// Where the session's model is not available, another is chosen unasked. So a prompt that is sent
/// at once names the model.
pub fn prompting(details: &Details, prompt: Option<&str>) -> Vec<String> {
    let Some(prompt) = prompt.filter(|_| !details.model.is_empty()) else {
        return Vec::new();
    };
    let mut words = vec!["--model", &details.model];
    if !details.effort.is_empty() {
        words.extend(["--thinking", &details.effort]);
    }
    words.extend(["--", prompt]);
    words.into_iter().map(String::from).collect()
}

pub fn obstacle_to_move(session: &Session) -> Option<Problem> {
    let own = || describe(&session.stored.path).ok();
    let has_moved = session.moved && own().is_some_and(|own| own.cwd != session.details.cwd);
    let problem = Problem::blocking("it resumes only in the directory it was started in");
    has_moved.then(|| problem.fix("create that directory again"))
}

pub fn describe(path: &Path) -> io::Result<Details> {
    let lines = Lines::open(path)?;
    let (mut head, mut tail, mut count) = (Seen::default(), Seen::default(), 0);
    lines.forwards(|line, _| {
        head.read(line);
        count += 1;
        Next::unless(count >= HEAD_LINES || !head.details.preview.is_empty())
    })?;
    // A name and a thinking level are recorded only when they change.
    let is_setting = |line: &[u8]| {
        [&b"session_info"[..], b"thinking_level_change"]
            .iter()
            .any(|kind| memchr::memmem::find(&line[..line.len().min(64)], kind).is_some())
    };
    lines.backwards(|line, _| {
        if tail.details.preview.is_empty() || tail.details.model.is_empty() || is_setting(line) {
            tail.read(line);
        }
        Next::Line
    })?;

    let first = head.details;
    let mut details = Details {
        cwd: first.cwd,
        started_hint: first.started_hint,
        first_prompt: first.preview,
        interrupted: tail.mid_turn == Some(true),
        restores_settings: true,
        ..tail.details
    };
    fill(&mut details.title, || first.title);
    fill(&mut details.title, || details.first_prompt.clone());
    let any_entry = head.any_entry || tail.any_entry;
    match head.version {
        Some(version) if version > NEWEST_VERSION => details.problems.push(Problem::warning(
            "its transcript has a newer format than pfr knows",
        )),
        None if any_entry => details.problems.push(
            Problem::blocking("its transcript has lost its header, without which it is ignored")
                .fix("only a backup can bring it back"),
        ),
        _ => details.is_blank = details.preview.is_empty() && tail.mid_turn.is_none(),
    }
    lines.assess(&mut details, any_entry)?;
    Ok(details)
}

/// The time in a transcript's header, if that is its first line.
pub fn created(path: &Path) -> Option<Moment> {
    let mut head = Seen::default();
    let first = |line: &[u8], _| {
        head.read(line);
        Next::Stop
    };
    Lines::open(path).ok()?.forwards(first).ok()?;
    head.details.last_active
}

impl Seen {
    fn read(&mut self, line: &[u8]) {
        let line = jsonl::text_of(line);
        let Some(entry) = jsonl::parse::<Entry>(&line).filter(|it| it.r#type.is_present()) else {
            return;
        };
        self.any_entry = true;
        let details = &mut self.details;
        details.last_active = details.last_active.or(entry.timestamp.time());
        match entry.r#type.word() {
            "session" => {
                self.version = entry.version.number().or(Some(1.0));
                (details.cwd, details.started_hint) = (entry.cwd.text(), entry.timestamp.text());
            }
            "title" => fill(&mut details.title, || excerpt(&entry.title.text())),
            "session_info" => fill(&mut details.title, || excerpt(&entry.name.text())),
            "thinking_level_change" => fill(&mut details.effort, || entry.thinking_level.setting()),
            // oh-my-pi has models for other roles too.
            "model_change" if matches!(entry.role.word(), "" | "default") => {
                fill(&mut details.model, || entry.model.setting());
                fill(&mut details.model, || model(entry.provider, entry.model_id));
            }
            "message" => self.read_message(&entry.message.object().unwrap_or_default()),
            _ => {}
        }
    }

    fn read_message(&mut self, message: &Message) {
        let details = &mut self.details;
        let said = || {
            let parts = message.content.list::<Message>();
            let first = parts.iter().find(|part| part.text.is_present());
            excerpt(&first.map_or(message.content, |part| part.text).text())
        };
        match message.role.word() {
            "user" => {
                self.mid_turn.get_or_insert(true);
                fill(&mut details.preview, said);
            }
            "assistant" => {
                let calls_tool = message.stop_reason.word() == "toolUse";
                self.mid_turn.get_or_insert(calls_tool);
                fill(&mut details.model, || {
                    model(message.provider, message.model)
                });
                if details.preview.is_empty() {
                    fill(&mut details.last_reply, said);
                }
            }
            _ => {}
        }
    }
}

/// As `--model` takes it; empty unless both are known.
fn model(provider: Field, id: Field) -> String {
    let names = [provider.setting(), id.setting()];
    match names.contains(&String::new()) {
        true => String::new(),
        false => names.join("/"),
    }
}
