//! Builds a Codex rollout, and the lock that goes with its ending.

use std::path::PathBuf;

use super::protocol::append;
use super::*;

#[must_use]
#[derive(Clone)]
pub struct Codex {
    id: Option<String>,
    home: PathBuf,
    account: PathBuf,
    cwd: PathBuf,
    at: f64,
    old_format: bool,
    name: Option<String>,
    meta: Value,
    settings: Value,
    records: Vec<(&'static str, Value)>,
}

impl TestEnv {
    /// A thread in `~/projects/PROJECT`, last written 30 s before the boot.
    /// Given no records, it has one finished turn.
    pub fn codex(&self, project: impl AsRef<Path>) -> Codex {
        let cwd = self.project(project);
        Codex {
            id: None,
            home: self.home.clone(),
            account: self.home.join(".codex"),
            at: self.boot - 30.0,
            old_format: false,
            name: None,
            meta: json!({"cwd": cwd, "originator": "codex-tui", "source": "vscode", "thread_source": "user",
                "cli_version": "0.177.4", "model_provider": "openai", "git": {"branch": "main"}}),
            settings: json!({"cwd": cwd, "model": "gpt-6-sol", "approval_policy": "on-request",
                "sandbox_policy": {"type": "workspace-write"}}),
            records: Vec::new(),
            cwd,
        }
    }
}

impl Codex {
    pub fn id(mut self, id: &str) -> Self {
        self.id = Some(id.into());
        self
    }

    /// A folder below the home folder, in place of `.codex`.
    pub fn account(mut self, folder: &str) -> Self {
        self.account = self.home.join(folder);
        self
    }

    /// The last activity, which is also the rollout's mtime.
    pub fn at(mut self, at: f64) -> Self {
        self.at = at;
        self
    }

    /// As 0.118 writes: prompts are `user_message` events, and no settings are applied.
    pub fn old_format(mut self) -> Self {
        self.old_format = true;
        self.meta(json!({"originator": "codex_cli_rs", "source": "cli", "cli_version": "0.118.0"}))
    }

    /// Its name in `session_index.jsonl`.
    pub fn title(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Fields of `session_meta`.
    pub fn meta(mut self, fields: Value) -> Self {
        self.meta = merged(self.meta, &fields);
        self
    }

    /// Fields of the `turn_context` of the turns that follow.
    pub fn settings(mut self, fields: Value) -> Self {
        self.settings = merged(self.settings, &fields);
        self
    }

    pub fn record(mut self, kind: &'static str, payload: Value) -> Self {
        self.records.push((kind, payload));
        self
    }

    pub fn event(self, kind: &str, fields: Value) -> Self {
        self.record("event_msg", merged(json!({"type": kind}), &fields))
    }

    /// A user-role item, which is a real prompt only if `kind` is `user.text`.
    pub fn user_item(self, kind: &str, text: &str) -> Self {
        let content = json!([{"type": "input_text", "text": text}]);
        let mut item = json!({"type": "message", "role": "user", "content": content});
        if !self.old_format {
            item["internal_chat_message_metadata_passthrough"] =
                json!({"content_item_kinds": [kind]});
        }
        self.record("response_item", item)
    }

    pub fn settings_applied(self) -> Self {
        let effort = json!({"reasoning_effort": self.settings["effort"]});
        let settings = json!({"thread_settings": merged(self.settings.clone(), &effort)});
        self.event("thread_settings_applied", settings)
    }

    /// A turn that has not ended.
    pub fn prompt(self, text: &str) -> Self {
        let context = self.settings.clone();
        let boilerplate = "<environment_context>\n  <shell>bash</shell>\n</environment_context>";
        let begun = self
            .event("task_started", json!({}))
            .user_item("environments.environment_context", boilerplate)
            .record("turn_context", context);
        if begun.old_format {
            let typed = begun.user_item("user.text", text);
            return typed.event("user_message", json!({"message": text}));
        }
        let item = json!({"type": "UserMessage", "content": [{"type": "text", "text": text}]});
        let typed = begun.settings_applied().user_item("user.text", text);
        typed.event("item_completed", json!({"item": item}))
    }

    pub fn turn(self, prompt: &str) -> Self {
        let content = json!([{"type": "output_text", "text": "Done."}]);
        let answer = json!({"type": "message", "role": "assistant", "content": content});
        let answered = self.prompt(prompt).record("response_item", answer);
        answered.event("task_complete", json!({"last_agent_message": "Done."}))
    }

    /// The rollout alone, as versions without locks leave it.
    pub fn written(&self) -> Session {
        if self.records.is_empty() {
            return self.clone().turn("tidy the lexer").written();
        }
        let started = self.at - MINUTE;
        let id = self.id.clone().unwrap_or_else(|| thread_id(started));
        let stem = utc(started).format("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
        let path = self.account.join(format!("sessions/{stem}-{id}.jsonl"));
        let meta = json!({"id": id, "session_id": id, "timestamp": timestamp(started)});
        let meta = ("session_meta", merged(meta, &self.meta));
        let records = [&meta].into_iter().chain(&self.records).enumerate();
        let lines = records.map(|(ordinal, (kind, payload))| {
            let at = timestamp(self.at);
            let mut payload = payload.clone();
            // Codex writes its instructions after the short fields.
            let payload = match payload
                .as_object_mut()
                .and_then(|it| it.remove("base_instructions"))
            {
                Some(text) => {
                    let fields = payload.to_string();
                    format!(
                        r#"{},"base_instructions":{text}}}"#,
                        &fields[..fields.len() - 1]
                    )
                }
                None => payload.to_string(),
            };
            format!(
                r#"{{"timestamp":"{at}","ordinal":{ordinal},"type":"{kind}","payload":{payload}}}"#
            ) + "\n"
        });
        write(&path, lines.collect::<String>());
        set_mtime(&path, self.at);
        if let Some(name) = &self.name {
            let entry = json!({"id": id, "thread_name": name, "updated_at": timestamp(self.at)});
            append(&self.account.join("session_index.jsonl"), &entry);
        }
        Session {
            agent: "codex",
            marker: self.account.join(format!("thread-writer-locks/{id}.lock")),
            cwd: self.cwd.clone(),
            account: self.account.clone(),
            id,
            path,
            started,
        }
    }

    /// Killed outright: the lock stays, unheld.
    pub fn killed(&self) -> Session {
        let session = self.written();
        let locks = session.marker.parent().unwrap();
        let attached = self.account.join("tui-thread-reference-capabilities");
        let files = [
            locks.join(".coordination.lock"),
            session.marker.clone(),
            attached.join(&session.id),
        ];
        change_folder(locks, session.started, || {
            for file in files {
                write(&file, "");
                set_mtime(&file, session.started);
            }
        });
        session
    }

    /// Unloaded: the lock is gone, and the rollout shows nothing of it.
    pub fn quit(&self) -> Session {
        let session = self.killed();
        session.sweep(self.at);
        session
    }
}

/// Codex's ids are version 7 UUIDs, which begin with their time.
fn thread_id(at: f64) -> String {
    let random = uuid::Uuid::new_v4().into_bytes()[..10].try_into().unwrap();
    let id = uuid::Builder::from_unix_timestamp_millis((at * 1e3) as u64, &random);
    id.into_uuid().to_string()
}
