//! Reads a Codex rollout, `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::agent::jsonl::{self, Field, Lines, Next, excerpt, fill};
use crate::agent::{Depth, Glance, listing};
use crate::model::{Details, Moment, Origin, SessionId, Stored};

pub const FULL_ACCESS: &str = "danger-full-access";
/// `session_meta` and the first prompt lie within this many lines.
const HEAD_LINES: usize = 64;
/// How far back from a turn's context its `thread_settings_applied` can be.
const SETTINGS_REACH: u64 = 64 << 10;

/// A rollout in which nothing was said is little more than its first line, of 22 KB.
const BLANK_SIZE: u64 = 32 << 10;

const BOILERPLATE: [&str; 11] = [
    "# AGENTS.md",
    "<INSTRUCTIONS",
    "<user_instructions",
    "<environment_context",
    "<turn_aborted",
    "<user_shell_command",
    "<subagent_notification",
    "<skill",
    "<system-reminder",
    "<image",
    "</image",
];

/// What a line must hold to be worth parsing. In a JSON string, the quotes would be escaped.
type Marks = LazyLock<Vec<Finder<'static>>>;
static PROMPT: Marks = LazyLock::new(|| marks(&["\"user", "\"UserMessage\""]));
static REPLY: Marks = LazyLock::new(|| marks(&["\"assistant\""]));
static CONTEXT: Marks = LazyLock::new(|| marks(&["\"turn_context\""]));
static SETTINGS: Marks = LazyLock::new(|| marks(&["\"thread_settings_applied\""]));
static TURN_START: Marks = LazyLock::new(|| marks(&["\"task_started\""]));
static TURN_END: Marks = LazyLock::new(|| marks(&["\"task_complete\"", "\"turn_aborted\""]));

jsonl::record! {
    struct Record { timestamp, ordinal, r#type, payload: Payload }

    /// The fields of every kind of payload, and of the objects inside them.
    struct Payload {
        r#type, timestamp, cwd, originator, source, thread_source, agent_nickname, history_base,
        thread_id, end_ordinal_exclusive, turn_attribution, turn_trigger, git, branch, model,
        effort, reasoning_effort, sandbox_policy,
        approval_policy, model_provider, model_provider_id, permission_profile, mode, thread_settings, item,
        role, content, message, text,
    }
}

/// The first value met of each thing, in whichever direction the file is read.
#[derive(Default)]
struct Seen {
    depth: Depth,
    details: Details,
    any_record: bool,
    has_meta: bool,
    has_source: bool,
    has_settings: bool,
    has_context: bool,
    has_history: bool,
    ran_embedded: bool,
    /// It was begun by `codex exec`.
    is_exec: bool,
    /// `exec` or `user`; empty in older versions.
    turn_trigger: Option<String>,
    base: Option<Base>,
    /// Records from this ordinal on are not part of the conversation in hand.
    end: Option<f64>,
    nickname: String,
    mid_turn: Option<bool>,
}

/// The conversation that a fork or a rewind goes on from.
#[derive(Clone)]
pub struct Base {
    pub id: SessionId,
    end: Option<f64>,
}

/// After a rewind the name ends `<thread>_<rollout>`. The name survives a torn first line.
pub fn thread_in_name(path: &Path) -> Option<SessionId> {
    let name = listing::file_name(path)?.strip_prefix("rollout-")?;
    let stem = name
        .strip_suffix(".zst")
        .unwrap_or(name)
        .strip_suffix(".jsonl")?;
    let thread = &stem[..memchr::memchr(b'_', stem.as_bytes()).unwrap_or(stem.len())];
    SessionId::uuid(thread.get(thread.len().checked_sub(36)?..)?)
}

pub fn describe(path: &Path, depth: Depth) -> io::Result<Details> {
    let lines = Lines::open(path)?;
    let head = head(&lines, |seen| {
        seen.has_meta && (depth == Depth::Row || !seen.details.preview.is_empty())
    })?;
    // Only its latest turn tells whether a thread of `codex exec` has been carried on by hand.
    let depth = if head.is_exec { Depth::Full } else { depth };
    let mut tail = Seen {
        depth,
        ..Seen::default()
    };
    let mut complete_at = None;
    lines.backwards(|line, offset| {
        if tail.wants_at_end(line) {
            tail.read(line);
        }
        let has_all = match depth {
            Depth::Row => !tail.details.cwd.is_empty(),
            Depth::Full => tail.has_context,
        };
        if has_all && !tail.details.preview.is_empty() {
            complete_at.get_or_insert(offset);
        }
        let is_settled = depth == Depth::Row
            || (tail.details.restores_settings
                && tail.mid_turn.is_some()
                && (tail.turn_trigger.is_some() || !head.is_exec));
        Next::unless(complete_at.is_some_and(|at| is_settled || at - offset > SETTINGS_REACH))
    })?;

    let first = head.details;
    let mut details = Details {
        branch: first.branch,
        origin: match (first.origin, tail.turn_trigger.as_deref()) {
            (Origin::Headless, Some("user")) if head.is_exec => Origin::Terminal,
            (origin, _) => origin,
        },
        started_hint: first.started_hint,
        interrupted: tail.mid_turn == Some(true),
        restores_settings: tail.details.restores_settings || first.restores_settings,
        bypass: tail.details.permission_mode == FULL_ACCESS,
        ..tail.details
    };
    fill(&mut details.cwd, || first.cwd);
    fill(&mut details.endpoint, || first.endpoint);
    fill(&mut details.preview, || first.preview.clone());
    details.first_prompt = first.preview;
    details.is_blank = details.preview.is_empty() && !head.has_history && !tail.has_history;
    let folder = Path::new(&details.cwd).file_name().unwrap_or_default();
    details.title = excerpt(&format!("{} {}", head.nickname, folder.display()));
    lines.assess(&mut details, head.any_record || tail.any_record)?;
    Ok(details)
}

/// Enough for any thread that `codex exec` did not begin.
pub fn glance(stored: &Stored) -> Option<Glance> {
    let lines = Lines::open(&stored.path)
        .ok()
        .filter(|lines| lines.size > BLANK_SIZE)?;
    let head = meta(&lines).filter(|head| head.has_meta && !head.is_exec)?;
    let last_active = lines.last(|line| {
        // Codex writes the time first, so a long line need not be parsed.
        let first = line
            .strip_prefix("{\"timestamp\":\"")
            .and_then(|rest| Moment::parse(rest.split('"').next()?));
        first.or_else(|| jsonl::parse::<Record>(line)?.timestamp.time())
    });
    Some(Glance {
        origin: head.details.origin,
        last_active,
        ..Glance::default()
    })
}

pub fn base(path: &Path) -> Option<Base> {
    head(&Lines::open(path).ok()?, |seen| seen.has_meta)
        .ok()?
        .base
}

/// The last prompt and reply in the part of the rollout at `path` that `base` takes.
pub fn last_exchange(path: &Path, base: &Base) -> io::Result<Details> {
    let mut tail = Seen {
        end: base.end,
        ..Seen::default()
    };
    Lines::open(path)?.backwards(|line, _| {
        if tail.wants_at_end(line) {
            tail.read(line);
        }
        Next::unless(!tail.details.preview.is_empty())
    })?;
    Ok(tail.details)
}

/// Whether the thread was created by a TUI that ran without the daemon.
pub fn began_embedded(path: &Path) -> bool {
    let seen = Lines::open(path).ok().and_then(|lines| meta(&lines));
    seen.is_some_and(|seen| seen.ran_embedded)
}

/// Who began the thread. Codex writes that before its instructions, which are most of the line.
fn meta(lines: &Lines) -> Option<Seen> {
    let (start, mut seen) = (lines.start(2048).ok()?, Seen::default());
    if let Some(end) = memchr::memmem::find(&start, b",\"base_instructions\":") {
        seen.read(&[&start[..end], b"}}"].concat());
    }
    let quickly = Some(seen).filter(|seen| seen.has_source);
    quickly.or_else(|| head(lines, |seen| seen.has_meta).ok())
}

fn head(lines: &Lines, is_enough: impl Fn(&Seen) -> bool) -> io::Result<Seen> {
    let (mut seen, mut count) = (Seen::default(), 0);
    lines.forwards(|line, _| {
        if seen.wants_at_start(line) {
            seen.read(line);
        }
        count += 1;
        Next::unless(count >= HEAD_LINES || is_enough(&seen))
    })?;
    Ok(seen)
}

impl Seen {
    /// Spares the parser the lines that can add nothing to what the start of a rollout tells.
    fn wants_at_start(&self, line: &[u8]) -> bool {
        !self.has_meta || has_any(line, &PROMPT) || has_any(line, &SETTINGS)
    }

    fn wants_at_end(&self, line: &[u8]) -> bool {
        let (details, has) = (&self.details, |marks| has_any(line, marks));
        let (lacks_prompt, is_full) = (details.preview.is_empty(), self.depth == Depth::Full);
        details.last_active.is_none()
            || ((is_full || details.cwd.is_empty()) && (has(&CONTEXT) || has(&SETTINGS)))
            || (lacks_prompt && has(&PROMPT))
            || (lacks_prompt && (is_full || !self.has_history) && has(&REPLY))
            || (is_full && self.turn_trigger.is_none() && has(&TURN_START))
            || (is_full && self.mid_turn.is_none() && has(&TURN_END))
    }

    fn read(&mut self, line: &[u8]) {
        let line = jsonl::text_of(line);
        let Some(Record {
            timestamp,
            ordinal,
            r#type,
            payload,
        }) = jsonl::parse(&line)
        else {
            return;
        };
        self.any_record = true;
        if ordinal
            .number()
            .zip(self.end)
            .is_some_and(|(ordinal, end)| ordinal >= end)
        {
            return;
        }
        self.details.last_active = self.details.last_active.or(timestamp.time());
        match (r#type.word(), payload.r#type.word()) {
            ("session_meta", _) if !self.has_meta => self.read_meta(&payload, timestamp),
            ("turn_context", _) => {
                (self.has_context, self.has_history) = (true, true);
                self.read_settings(&payload);
            }
            ("event_msg", "thread_settings_applied") => {
                self.details.restores_settings = true;
                self.read_settings(&payload.thread_settings.object().unwrap_or_default());
            }
            ("event_msg", kind @ ("task_started" | "task_complete" | "turn_aborted")) => {
                self.has_history = true;
                self.mid_turn.get_or_insert(kind == "task_started");
                if kind == "task_started" {
                    let attribution: Payload =
                        payload.turn_attribution.object().unwrap_or_default();
                    let trigger = attribution.turn_trigger.word();
                    self.turn_trigger.get_or_insert(trigger.into());
                }
            }
            ("event_msg", "user_message") => self.read_prompt([payload.message]),
            ("event_msg", "item_completed") => {
                let item: Payload = payload.item.object().unwrap_or_default();
                if item.r#type.word() == "UserMessage" {
                    self.read_prompt(texts(item.content));
                }
            }
            ("response_item", "message") if payload.role.word() == "user" => {
                self.read_prompt(texts(payload.content))
            }
            ("response_item", "message")
                if payload.role.word() == "assistant" && self.details.preview.is_empty() =>
            {
                self.has_history = true;
                let reply =
                    || excerpt(&texts(payload.content).map(Field::text).collect::<String>());
                fill(&mut self.details.last_reply, reply);
            }
            _ => {}
        }
    }

    fn read_meta(&mut self, meta: &Payload, timestamp: Field) {
        self.has_meta = true;
        let details = &mut self.details;
        fill(&mut details.cwd, || meta.cwd.text());
        fill(&mut details.endpoint, || meta.model_provider.setting());
        let started = [meta.timestamp, timestamp]
            .into_iter()
            .find(|field| field.time().is_some());
        details.started_hint = started.unwrap_or_default().text();
        details.branch = excerpt(
            &meta
                .git
                .object::<Payload>()
                .unwrap_or_default()
                .branch
                .text(),
        );
        // A TUI on the daemon calls its source `vscode`, as the editor and the desktop app do.
        let (originator, source) = (meta.originator.word(), meta.source.word());
        let is_tui = originator == "codex-tui"
            || (matches!(source, "" | "cli") && originator != "codex_exec");
        details.origin =
            if meta.thread_source.word() == "subagent" || meta.source.raw().contains("subagent") {
                Origin::Subagent
            } else if is_tui && source != "exec" {
                Origin::Terminal
            } else {
                Origin::Headless
            };
        // A fork or a rewind starts with nothing but a pointer to the conversation so far.
        self.has_history |= meta.history_base.is_present();
        details.restores_settings |= meta.history_base.is_present();
        let base: Payload = meta.history_base.object().unwrap_or_default();
        let end = base.end_ordinal_exclusive.number();
        self.base = SessionId::uuid(base.thread_id.word()).map(|id| Base { id, end });
        self.has_source = meta.source.is_present();
        self.ran_embedded = source == "cli";
        self.is_exec = source == "exec" || originator == "codex_exec";
        self.nickname = meta.agent_nickname.text();
    }

    fn read_settings(&mut self, settings: &Payload) {
        let details = &mut self.details;
        fill(&mut details.cwd, || settings.cwd.text());
        fill(&mut details.endpoint, || {
            settings.model_provider_id.setting()
        });
        fill(&mut details.approval, || settings.approval_policy.setting());
        if !self.has_settings {
            details.model = settings.model.setting();
            details.effort = settings.effort.setting();
            fill(&mut details.effort, || settings.reasoning_effort.setting());
            self.has_settings = !details.model.is_empty();
        }
        let policy: Payload = settings.sandbox_policy.object().unwrap_or_default();
        let profile: Payload = settings.permission_profile.object().unwrap_or_default();
        for field in [policy.r#type, policy.mode, settings.sandbox_policy] {
            fill(&mut details.permission_mode, || field.setting());
        }
        match profile.r#type.word() {
            "disabled" => fill(&mut details.permission_mode, || FULL_ACCESS.into()),
            // The newest settings are sandboxed, so an older turn's full access no longer holds.
            "managed" if details.permission_mode.is_empty() => {
                let writes = settings.permission_profile.raw().contains("\"write\"");
                details.permission_mode = if writes {
                    "workspace-write"
                } else {
                    "read-only"
                }
                .into();
            }
            _ => {}
        }
    }

    fn read_prompt<'a>(&mut self, parts: impl IntoIterator<Item = Field<'a>>) {
        let is_typed = |text: &String| {
            !BOILERPLATE
                .iter()
                .any(|it| text.trim_start().starts_with(it))
        };
        for typed in parts.into_iter().map(Field::text).filter(is_typed) {
            fill(&mut self.details.preview, || excerpt(&typed));
        }
    }
}

fn marks(words: &[&'static str]) -> Vec<Finder<'static>> {
    words.iter().map(|&word| Finder::new(word)).collect()
}

fn has_any(line: &[u8], marks: &Marks) -> bool {
    marks.iter().any(|mark| mark.find(line).is_some())
}

fn texts(content: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let parts = content.list::<Payload>().into_iter();
    parts.map(|part| part.text).chain([content])
}
