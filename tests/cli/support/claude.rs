//! Builds a Claude Code transcript, and the marker and history that go with its ending.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use super::protocol::{append, claude_exit_record, claude_marker};
use super::*;

/// A pid that no process has: Linux stops at 2^22, macOS far lower.
pub fn dead_pid() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1 << 22);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[must_use]
#[derive(Clone)]
pub struct Claude {
    id: String,
    home: PathBuf,
    account: PathBuf,
    cwd: PathBuf,
    at: f64,
    idle: f64,
    records: Vec<Value>,
    /// Fields of every message record.
    envelope: Value,
    marker: Value,
}

impl TestEnv {
    /// A session in `~/projects/PROJECT`, last written 30 s before the boot.
    /// Given no records, it has one finished turn.
    pub fn claude(&self, project: impl AsRef<Path>) -> Claude {
        Claude {
            id: uuid::Uuid::new_v4().to_string(),
            home: self.home.clone(),
            account: self.home.join(".claude"),
            cwd: self.project(project),
            at: self.boot - 30.0,
            idle: 0.0,
            records: Vec::new(),
            envelope: json!({"entrypoint": "cli", "version": "2.1.358", "gitBranch": "main"}),
            marker: json!({"status": "idle"}),
        }
    }
}

impl Claude {
    pub fn id(mut self, id: &str) -> Self {
        self.id = id.into();
        self
    }

    /// A folder below the home folder, in place of `.claude`.
    pub fn account(mut self, folder: &str) -> Self {
        self.account = self.home.join(folder);
        self
    }

    /// The transcript's mtime, and the moment of its ending.
    pub fn at(mut self, at: f64) -> Self {
        self.at = at;
        self
    }

    /// How long before the mtime the last message was written.
    pub fn idle(mut self, seconds: f64) -> Self {
        self.idle = seconds;
        self
    }

    /// Fields for every message record, such as `entrypoint`.
    pub fn envelope(mut self, fields: Value) -> Self {
        self.envelope = merged(self.envelope, &fields);
        self
    }

    pub fn marker(mut self, fields: Value) -> Self {
        self.marker = merged(self.marker, &fields);
        self
    }

    /// Message records get their `cwd`, `timestamp` and the like unless they bring them.
    pub fn record(mut self, record: Value) -> Self {
        self.records.push(record);
        self
    }

    pub fn title(self, title: &str) -> Self {
        self.record(json!({"type": "ai-title", "aiTitle": title}))
    }

    pub fn permission_mode(self, mode: &str) -> Self {
        self.record(json!({"type": "permission-mode", "permissionMode": mode}))
    }

    /// A user record, with a string or a list of blocks.
    pub fn prompt(self, content: impl Into<Value>) -> Self {
        let message = json!({"role": "user", "content": content.into()});
        self.record(json!({"type": "user", "message": message}))
    }

    /// An assistant record: `fields` go on the record, `message` into its message.
    pub fn answer_with(self, fields: Value, message: Value) -> Self {
        let usual = json!({
            "role": "assistant",
            "model": "claude-opus-5-6",
            "content": [{"type": "text", "text": "Done."}],
            "stop_reason": "end_turn",
        });
        let record = json!({"type": "assistant", "message": merged(usual, &message)});
        self.record(merged(record, &fields))
    }

    pub fn turn(self, prompt: &str) -> Self {
        self.prompt(prompt).answer_with(json!({}), json!({}))
    }

    /// The transcript alone, as versions without markers leave it.
    pub fn written(&self) -> Session {
        if self.records.is_empty() {
            return self.clone().turn("tidy the parser").written();
        }
        let units = self.cwd.to_str().unwrap().encode_utf16();
        let letters = units.map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric));
        let folder: String = letters.map(|l| l.unwrap_or(b'-') as char).collect();
        let path = format!("projects/{folder}/{}.jsonl", self.id);
        let session = Session {
            agent: "claude",
            id: self.id.clone(),
            path: self.account.join(path),
            cwd: self.cwd.clone(),
            account: self.account.clone(),
            marker: self.account.join(format!("sessions/{}.json", dead_pid())),
            started: self.at - self.idle - MINUTE,
        };
        let lines = self.records.iter().map(|record| self.line(record));
        write(&session.path, lines.collect::<String>());
        set_mtime(&session.path, self.at);
        session
    }

    /// Killed outright: the marker stays.
    pub fn killed(&self) -> Session {
        let session = self.written();
        let pid = session.marker.file_stem().unwrap().to_str().unwrap();
        let marker = claude_marker(pid.parse().unwrap(), &self.id, &self.cwd, session.started);
        let updated = self.at - self.idle;
        let ms = (updated * 1e3) as u64;
        let marker = merged(marker, &json!({"updatedAt": ms, "statusUpdatedAt": ms}));
        change_folder(session.marker.parent().unwrap(), session.started, || {
            write(&session.marker, merged(marker, &self.marker).to_string());
            set_mtime(&session.marker, updated);
        });
        session
    }

    /// Ended by a signal, Ctrl-C or `/clear`: an exit record, and no marker.
    pub fn signalled(&self) -> Session {
        let session = self.killed();
        let exit = claude_exit_record(&self.id, session.started, self.at);
        session.edit(|bytes| bytes.extend(format!("{exit}\n").bytes()));
        session.sweep(self.at);
        session
    }

    /// Ended by a typed `/exit`, which the history shows.
    pub fn quit(&self) -> Session {
        self.left_by("/exit")
    }

    /// Left by a typed command such as `/clear`.
    pub fn left_by(&self, command: &str) -> Session {
        let ms = (self.at * 1e3) as u64 - 40;
        let typed = json!({"display": command, "pastedContents": {}, "timestamp": ms, "project": self.cwd, "sessionId": self.id});
        let history = self.account.join("history.jsonl");
        append(&history, &typed);
        set_mtime(&history, self.at);
        self.signalled()
    }

    fn line(&self, record: &Value) -> String {
        let mut full = json!({"sessionId": self.id});
        let kind = record["type"].as_str().unwrap_or_default();
        if ["user", "assistant", "attachment", "system"].contains(&kind) {
            let written = timestamp(self.at - self.idle);
            let uuid = uuid::Uuid::new_v4().to_string();
            let place = json!({"cwd": self.cwd, "timestamp": written, "uuid": uuid, "isSidechain": false, "userType": "external"});
            full = merged(merged(full, &place), &self.envelope);
        }
        let mut full = merged(full, record);
        full.as_object_mut().unwrap().retain(|_, v| !v.is_null());
        format!("{full}\n")
    }
}
