//! Reads a Claude Code transcript, `projects/<encoded cwd>/<id>.jsonl`.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::directory;
use crate::agent::jsonl::{self, Field, Lines, Next, excerpt, fill};
use crate::agent::{Depth, Glance};
use crate::model::{Details, Moment, Origin, SessionId, Stored, is_setting};

/// The first prompt, and the model attachment that follows it, lie within this.
const HEAD: u64 = 256 << 10;
/// How far back titles are looked for once all else is known. Claude repeats them at the end.
const TAIL: u64 = 192 << 10;
/// Lines of metadata are shorter than this.
const SHORT_LINE: usize = 4096;

/// A transcript in which nothing was said is smaller than this: the first prompt adds 100 KB.
const BLANK_SIZE: u64 = 64 << 10;

const BOILERPLATE: [&str; 15] = [
    "Another Claude session sent a message:",
    "# AGENTS.md",
    "<INSTRUCTIONS",
    "<environment_context",
    "<system-reminder",
    "<local-command",
    "<command-",
    "<bash-",
    "<ide_",
    "<task-notification",
    "<teammate-message",
    "<user-prompt-submit-hook",
    "Caveat:",
    INTERRUPTION,
    "This session is being continued from a previous conversation",
];
/// One chosen from the list is recorded by its title only, and saved as the account's default.
pub const PICKED_MODEL: &str = "default";
const INTERRUPTION: &str = "[Request interrupted";

static METADATA: LazyLock<[Finder; 7]> = LazyLock::new(|| {
    [
        "-title\"",
        "\"summary\"",
        "\"permission-mode\"",
        "\"relocated\"",
        "\"modelId\"",
        "-route\"",
        "\"last-prompt\"",
    ]
    .map(Finder::new)
});
static USER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"user\""));
static ASSISTANT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"assistant\""));
static TOOL_RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"tool_result\""));

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Record {
        r#type, subtype, timestamp, cwd, relocated_cwd, git_branch, entrypoint, session_kind,
        team_name, continued_in_session_id, is_sidechain, is_meta, is_compact_summary, message,
        attachment, requested_model, effort, permission_mode, custom_title, ai_title, summary,
        last_prompt, provider,
    }

    struct Message { content, model, stop_reason }
}

jsonl::record! {
    struct Block { r#type, text }

    #[serde(rename_all = "camelCase")]
    struct Attachment { identity, model_id }
}

/// What a `user` record holds.
enum Said {
    Prompt(String),
    Command(String),
    ToolResult,
    /// The output of a command that never reached the model.
    LocalOutput(String),
    Interruption,
    Boilerplate,
}

/// The first value met of each thing, in whichever direction the file is read.
#[derive(Default)]
struct Seen {
    depth: Depth,
    any_record: bool,
    main_line: bool,
    side_line: bool,
    time: String,
    cwd: String,
    relocated: String,
    branch: String,
    origin: Option<Origin>,
    in_team: Option<bool>,
    successor: Option<SessionId>,
    custom_title: String,
    ai_title: String,
    summary: String,
    prompt: String,
    noted_prompt: String,
    command: String,
    answered: bool,
    reply: String,
    requested_model: String,
    attached_model: String,
    answering_model: String,
    effort: String,
    permission_mode: String,
    route: String,
    /// Going backwards: what the next command will turn out to have printed.
    output: String,
    /// By `/model` and `/effort` since the last answer.
    chosen_model: String,
    chosen_effort: String,
    mid_turn: Option<bool>,
}

pub fn describe(path: &Path, depth: Depth) -> io::Result<Details> {
    let (lines, is_row) = (Lines::open(path)?, depth == Depth::Row);
    let [mut head, mut tail] = [(); 2].map(|()| Seen {
        depth,
        ..Seen::default()
    });
    let (mut lines_after_prompt, mut head_end) = (0, 0);
    lines.forwards(|line, offset| {
        head.read(line);
        head_end = offset;
        lines_after_prompt += usize::from(!head.prompt.is_empty());
        Next::unless(lines_after_prompt > if is_row { 0 } else { 3 } || offset > HEAD)
    })?;
    lines.backwards(|line, offset| {
        if is_row && offset <= head_end && !head.prompt.is_empty() && !tail.time.is_empty() {
            return Next::Stop;
        }
        if tail.wants(line) {
            tail.read(line);
        }
        // Without `requestedModel`, only the newest attachment tells the context size.
        let exact_model = !tail.requested_model.is_empty() || !tail.attached_model.is_empty();
        let has_model =
            exact_model || (head.attached_model.is_empty() && !tail.answering_model.is_empty());
        let has_title = !tail.custom_title.is_empty() || lines.size - offset > TAIL;
        Next::unless(!tail.prompt.is_empty() && (has_model || is_row) && has_title)
    })?;

    let either = |field: fn(&Seen) -> &String| first_of([field(&tail), field(&head)]);
    // The first mode says nothing of the last, if not all between them was read.
    let permission_mode = match head.permission_mode.as_str() {
        first if tail.permission_mode.is_empty() && (first == "plan" || lines.size <= HEAD) => {
            first.into()
        }
        _ => tail.permission_mode.clone(),
    };
    let preview = first_of([
        &tail.prompt,
        &tail.noted_prompt,
        &head.prompt,
        &either(|seen| &seen.command),
    ]);
    let titles = [
        &either(|seen| &seen.custom_title),
        &either(|seen| &seen.ai_title),
        &either(|seen| &seen.summary),
    ];
    let mut details = Details {
        cwd: directory::of(path, [&tail.relocated, &head.cwd, &tail.cwd]),
        relocated: !tail.relocated.is_empty(),
        title: first_of([&first_of(titles), &head.prompt, &preview]),
        is_blank: preview.is_empty()
            && !tail.answered
            && !head.answered
            && lines.size <= jsonl::REACH,
        preview,
        branch: Some(either(|seen| &seen.branch))
            .filter(|name| name != "HEAD")
            .unwrap_or_default(),
        model: first_of([
            &tail.chosen_model,
            &model(&tail, &either(|seen| &seen.attached_model)),
        ]),
        effort: first_of([&tail.chosen_effort, &tail.effort]),
        // The versions that record which model was asked for also restore it.
        restores_settings: !tail.requested_model.is_empty() && tail.chosen_model.is_empty(),
        endpoint: super::endpoint::recorded(&either(|seen| &seen.route), &tail.answering_model),
        bypass: permission_mode == "bypassPermissions",
        permission_mode,
        interrupted: tail.mid_turn == Some(true),
        last_active: Moment::parse(&tail.time),
        origin: match tail.origin.or(head.origin) {
            _ if head.side_line && !head.main_line && !tail.main_line => Origin::Subagent,
            // A lead joins its team later on; a teammate is in it from its first message.
            _ if head.in_team == Some(true) => Origin::Subagent,
            origin => origin.unwrap_or_default(),
        },
        successor: tail.successor,
        first_prompt: head.prompt,
        last_reply: tail.reply,
        started_hint: head.time,
        ..Details::default()
    };
    lines.assess(&mut details, head.any_record || tail.any_record)?;
    Ok(details)
}

/// The last record with a time tells all, unless it is an unusual one.
pub fn glance(stored: &Stored) -> Option<Glance> {
    let lines = Lines::open(&stored.path)
        .ok()
        .filter(|lines| lines.size > BLANK_SIZE)?;
    lines.last(|line| {
        let record: Record = jsonl::parse(line)?;
        if record.continued_in_session_id.is_present() {
            return Some(None);
        }
        let last_active = Some(record.timestamp.time()?);
        let is_usual = record.entrypoint.is_present()
            && !record.team_name.is_present()
            && !record.is_sidechain.is_true();
        let origin = origin(record.entrypoint.word(), record.session_kind.word());
        Some(is_usual.then(|| Glance {
            origin,
            last_active,
            ..Glance::default()
        }))
    })?
}

/// A terminal session is `cli`, and is not a background job.
pub fn origin(entrypoint: &str, kind: &str) -> Origin {
    match (entrypoint, kind) {
        ("" | "cli", "" | "interactive") => Origin::Terminal,
        _ => Origin::Headless,
    }
}

impl Seen {
    /// Spares the parser the bulk of a transcript.
    fn wants(&self, line: &[u8]) -> bool {
        let has = |needle: &Finder| needle.find(line).is_some();
        let needs_answer = match self.depth {
            Depth::Row => !self.answered,
            Depth::Full => {
                self.answering_model.is_empty() || (self.reply.is_empty() && self.prompt.is_empty())
            }
        };
        self.time.is_empty()
            || (line.len() < SHORT_LINE && (self.mid_turn.is_none() || METADATA.iter().any(has)))
            || (self.prompt.is_empty()
                && has(&USER)
                && (self.mid_turn.is_none() || !has(&TOOL_RESULT)))
            || (needs_answer && has(&ASSISTANT))
    }

    fn read(&mut self, line: &[u8]) {
        let line = jsonl::text_of(line);
        let Some(record) = jsonl::parse::<Record>(&line) else {
            return;
        };
        self.any_record = true;
        if record.timestamp.time().is_some() {
            fill(&mut self.time, || record.timestamp.text());
        }
        fill(&mut self.cwd, || record.cwd.text());
        if record.is_sidechain.is_true() {
            self.side_line = true;
            return;
        }
        fill(&mut self.branch, || excerpt(&record.git_branch.text()));
        fill(&mut self.permission_mode, || {
            record.permission_mode.setting()
        });
        if self.origin.is_none()
            && (record.entrypoint.is_present() || record.session_kind.is_present())
        {
            self.origin = Some(origin(record.entrypoint.word(), record.session_kind.word()));
        }
        match record.r#type.word() {
            "continued-in" if !self.main_line => {
                self.successor = SessionId::uuid(record.continued_in_session_id.word());
            }
            "user" => self.read_user(&record),
            "assistant" => self.read_assistant(&record),
            "custom-title" => fill(&mut self.custom_title, || {
                excerpt(&record.custom_title.text())
            }),
            "ai-title" => fill(&mut self.ai_title, || excerpt(&record.ai_title.text())),
            "summary" => fill(&mut self.summary, || excerpt(&record.summary.text())),
            "api-request-route" => fill(&mut self.route, || record.provider.setting()),
            "relocated" => fill(&mut self.relocated, || record.relocated_cwd.text()),
            "last-prompt" => {
                if let Said::Prompt(text) = classify(&record.last_prompt.text()) {
                    fill(&mut self.noted_prompt, || text);
                }
            }
            "attachment" => {
                let outer: Attachment = record.attachment.object().unwrap_or_default();
                let model = outer.identity.object().unwrap_or(outer).model_id;
                fill(&mut self.attached_model, || model.setting());
            }
            "system" if matches!(record.subtype.word(), "turn_duration" | "local_command") => {
                self.mid_turn.get_or_insert(false);
            }
            _ => {}
        }
    }

    fn read_user(&mut self, record: &Record) {
        self.main_line = true;
        self.in_team.get_or_insert(record.team_name.is_present());
        if record.is_meta.is_true() || record.is_compact_summary.is_true() {
            return;
        }
        let message: Message = record.message.object().unwrap_or_default();
        let blocks: Vec<Block> = message.content.list();
        let said = if blocks
            .iter()
            .any(|block| block.r#type.word() == "tool_result")
        {
            Said::ToolResult
        } else {
            let texts = blocks
                .iter()
                .map(|block| block.text)
                .chain([message.content]);
            let mut parts = texts.map(|text| classify(&text.text()));
            parts
                .find(|said| !matches!(said, Said::Boilerplate))
                .unwrap_or(Said::Boilerplate)
        };
        let awaits_answer = match said {
            Said::Prompt(text) => {
                fill(&mut self.prompt, || text);
                true
            }
            Said::Command(text) => {
                // A cleared conversation starts with its `/clear`, which is nothing to resume.
                let is_clear = text == "/clear";
                if !self.answered {
                    self.read_choice(&text);
                }
                fill(&mut self.command, || {
                    if is_clear { String::new() } else { text }
                });
                !is_clear
            }
            Said::ToolResult => true,
            Said::LocalOutput(text) => {
                self.output = text;
                false
            }
            Said::Interruption => false,
            Said::Boilerplate => return,
        };
        self.mid_turn.get_or_insert(awaits_answer);
    }

    fn read_choice(&mut self, command: &str) {
        let output = std::mem::take(&mut self.output);
        let setting = |text: &str| {
            text.split([' ', ':'])
                .next()
                .filter(|word| is_setting(word))
                .map(String::from)
        };
        if let Some((_, rest)) = output.split_once("Set effort level to ") {
            fill(&mut self.chosen_effort, || {
                setting(rest).unwrap_or_default()
            });
        } else if output.contains("Set model to ") {
            let named = command
                .strip_prefix("/model ")
                .filter(|name| is_setting(name));
            fill(&mut self.chosen_model, || {
                named.unwrap_or(PICKED_MODEL).into()
            });
        }
    }

    fn read_assistant(&mut self, record: &Record) {
        (self.main_line, self.answered) = (true, true);
        if self.depth == Depth::Row {
            self.mid_turn.get_or_insert(false);
            return;
        }
        let message: Message = record.message.object().unwrap_or_default();
        let blocks: Vec<Block> = message.content.list();
        let is_working = |block: &Block| matches!(block.r#type.word(), "tool_use" | "thinking");
        self.mid_turn
            .get_or_insert(match message.stop_reason.word() {
                "" => blocks.last().is_some_and(is_working),
                reason => reason == "tool_use",
            });
        // `<synthetic>` marks errors and fillers, and is not a setting.
        let model = message.model.setting();
        if model.is_empty() && message.model.is_present() {
            return;
        }
        if self.prompt.is_empty() {
            let texts = blocks
                .iter()
                .map(|block| block.text)
                .chain([message.content]);
            fill(&mut self.reply, || {
                excerpt(&texts.map(Field::text).collect::<Vec<_>>().join(" "))
            });
        }
        if self.answering_model.is_empty() {
            self.answering_model = model;
            self.requested_model = record.requested_model.setting();
            self.effort = record.effort.setting();
        }
    }
}

fn classify(text: &str) -> Said {
    let text = text.trim_start();
    let tagged = |tag: &str| {
        let (_, rest) = text.split_once(&format!("<{tag}>"))?;
        Some(rest.split_once(&format!("</{tag}>"))?.0)
    };
    if text.starts_with("<command-")
        && let Some(name) = tagged("command-name")
    {
        let arguments = tagged("command-args").unwrap_or_default();
        Said::Command(excerpt(&format!(
            "/{} {arguments}",
            name.trim_start_matches('/')
        )))
    } else if text.starts_with(INTERRUPTION) {
        Said::Interruption
    } else if text.starts_with("<local-command-std") || text.starts_with("<bash-std") {
        Said::LocalOutput(excerpt(text))
    } else if text.is_empty() || BOILERPLATE.iter().any(|start| text.starts_with(start)) {
        Said::Boilerplate
    } else {
        Said::Prompt(excerpt(text))
    }
}

/// The API's answer never has the `[1m]` that selects the large context.
fn model(tail: &Seen, attached: &str) -> String {
    let family = attached.split('[').next().unwrap_or_default();
    let answering = &tail.answering_model;
    let is_current =
        !tail.attached_model.is_empty() || answering.is_empty() || answering.contains(family);
    first_of([
        tail.requested_model.as_str(),
        if is_current { attached } else { "" },
        answering,
    ])
}

fn first_of<T: AsRef<str>, const N: usize>(texts: [T; N]) -> String {
    let mut texts = texts.iter().map(AsRef::as_ref);
    texts
        .find(|text| !text.is_empty())
        .unwrap_or_default()
        .to_owned()
}
