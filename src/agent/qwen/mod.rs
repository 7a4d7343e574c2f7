//! Qwen Code. A session is `projects/<directory>/chats/<id>.jsonl`.

mod chat;
mod runs;

use std::io;
use std::path::Path;

use super::dialogs;
use super::flags::Effect::*;
use super::flags::Replay::{Always, Files, Never};
use super::flags::{Given, GivenFlag, Table};
use super::listing::{self, Listing};
use super::{Agent, Baseline, Glance, Marked, Readiness, Reading, Scan, Spec};
use crate::model::{Account, Details, Problem, Run, Session, SessionId, Stored};
use crate::system::files;
use crate::system::machine::Machine;

pub struct Qwen;

const SPEC: Spec = Spec {
    name: "qwen",
    program: "qwen",
    other_programs: &["/@qwen-code/qwen-code/cli.js"],
    folder: ".qwen",
    transcripts: "projects",
    markers: Some(runs::MARKERS),
    relocation_variable: "QWEN_HOME",
    parent_variables: &[
        "QWEN_CODE",
        "QWEN_CODE_AGENT_ID",
        "QWEN_CODE_CLI",
        "QWEN_CODE_MESSAGING_SOCKET",
        "QWEN_CODE_MESSAGING_TOKEN",
        "QWEN_CODE_NO_RELAUNCH",
        "QWEN_CODE_PROJECT_DIR",
        "QWEN_CODE_PROMPT_ID",
        "QWEN_CODE_SESSION_ID",
    ],
    package: "@qwen-code/qwen-code",
    modes: &["plan", "default"],
    endpoint_variables: &["OPENAI_BASE_URL", "OPENAI_MODEL"],
    credentials: &["OPENAI_API_KEY", "DASHSCOPE_API_KEY"],
    flags: FLAGS,
    dialogs: &[dialogs::login("Connect a Provider")],
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Harmless, Always, "--screen-reader"),
    (Harmless, Never, "--debug|-d --output-style= --openai-logging --openai-logging-dir="),
    (Restricts, Always, "--sandbox|-s --safe-mode --bare --exclude-tools* --core-tools* --extensions|-e* \
        --allowed-mcp-server-names* --disabled-slash-commands* --max-session-turns= --max-subagent-depth="),
    (Mode(&["plan", "default"]), Always, "--approval-mode="),
    (Grants, Always, "--include-directories|--add-dir*"),
    (Grants, Never, "--allowed-tools* --no-sandbox --insecure"),
    (Bypass, Never, "--yolo|-y"),
    (Model, Always, "--model|-m="),
    (Configures, Always, "--auth-type= --openai-base-url= --sandbox-image="),
    (Configures, Files, "--mcp-config="),
    (Configures, Never, "--openai-api-key= --proxy= --system-prompt= --append-system-prompt= --fallback-model*"),
    (Selects, Never, "--resume|-r? --continue|-c --session-id= --fork-session --prompt|-p= --prompt-interactive|-i= \
        --worktree? --acp --channel= --input-format= --output-format|-o="),
];

impl Agent for Qwen {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn list(&self, account: &Account) -> Listing {
        listing::list(&account.root, 3..=3, |path| {
            let id = SessionId::uuid(listing::file_name(path)?.strip_suffix(".jsonl")?);
            id.filter(|_| path.parent().is_some_and(|it| it.ends_with("chats")))
        })
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        chat::describe(&stored.path, Reading::Whole)
    }

    fn glance(&self, stored: &Stored) -> Option<Glance> {
        Some(Glance::from(
            &chat::describe(&stored.path, Reading::Ends).ok()?,
        ))
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        runs::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        runs::all(scan)
    }

    /// A resume restores neither the model nor the approval mode, and Qwen refuses a flag given twice.
    fn resume(&self, session: &Session, kept: &[String], prompt: Option<&str>) -> Vec<String> {
        let (details, kept) = (&session.details, Given::parse(FLAGS, kept));
        let mut arguments = vec!["--resume".into(), session.id().to_string()];
        let answered = Some(details.model.as_str()).filter(|model| !model.is_empty());
        if let Some(model) = answered.or(kept.value("--model")) {
            arguments.extend(["--model".into(), model.into()]);
        }
        // Only a mode set by a typed command is recorded, and Qwen's own default approves actions unasked.
        let mode = match kept.value("--approval-mode") {
            _ if details.permission_mode == "plan" => "plan",
            Some(seen) => seen,
            None if is_set_to_plan(session) => "plan",
            None => "default",
        };
        arguments.extend(["--approval-mode".into(), mode.into()]);
        let others = (kept.flags.iter()).filter(|flag| !matches!(flag.effect, Model | Mode(_)));
        arguments.extend(others.flat_map(|flag| flag.words()));
        arguments.extend(prompt.map(|prompt| format!("--prompt-interactive={prompt}")));
        arguments
    }

    fn refuses_both(&self, own: &GivenFlag, added: &GivenFlag) -> bool {
        matches!(
            (own.effect, added.effect),
            (Mode(_), Mode(_) | Bypass) | (Model, Model)
        )
    }

    fn obstacle(&self, session: &Session) -> Option<Problem> {
        super::obstacle_to_move(session)
    }

    fn readiness(&self, session: &Session, launch: &Baseline, machine: &Machine) -> Readiness {
        runs::readiness(session, launch, machine)
    }
}

/// The flag outranks the settings, which may be narrower. They can hold comments.
fn is_set_to_plan(session: &Session) -> bool {
    let mode = |folder: &Path| {
        let text = files::read_text(&folder.join("settings.json"), 1 << 20).ok()?;
        let settings = jsonc_parser::parse_to_value(&text, &Default::default()).ok()??;
        let jsonc_parser::JsonValue::Object(settings) = settings else {
            return None;
        };
        Some(settings.get_object("tools")?.get_string("approvalMode")? == "plan")
    };
    let project = Path::new(&session.details.cwd).join(SPEC.folder);
    [&project, &session.account.folder]
        .iter()
        .any(|folder| mode(folder) == Some(true))
}
