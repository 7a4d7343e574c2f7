//! Writes `logs_2.sqlite` as one run of the Codex daemon does.

use std::path::PathBuf;

use rusqlite::{Connection, params};

use super::*;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS logs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, ts INTEGER NOT NULL, ts_nanos INTEGER NOT NULL,
        level TEXT NOT NULL, target TEXT NOT NULL, feedback_log_body TEXT, module_path TEXT,
        file TEXT, line INTEGER, thread_id TEXT, process_uuid TEXT,
        estimated_bytes INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX IF NOT EXISTS idx_logs_ts ON logs(ts DESC, ts_nanos DESC, id DESC);
    CREATE INDEX IF NOT EXISTS idx_logs_thread_id ON logs(thread_id);
    CREATE INDEX IF NOT EXISTS idx_logs_thread_id_ts
        ON logs(thread_id, ts DESC, ts_nanos DESC, id DESC);
    CREATE INDEX IF NOT EXISTS idx_logs_process_uuid_threadless_ts
        ON logs(process_uuid, ts DESC, ts_nanos DESC, id DESC) WHERE thread_id IS NULL;";

/// While this value lives, its rows are in the WAL, as beside a running daemon.
pub struct CodexLog {
    pub path: PathBuf,
    pub database: Connection,
    process: String,
    /// A thread's place here is the number of its TUI's connection.
    threads: Vec<String>,
}

impl TestEnv {
    /// The log of a daemon that is no longer alive.
    pub fn codex_log(&self) -> CodexLog {
        self.codex_log_of(super::claude::dead_pid())
    }

    pub fn codex_log_of(&self, daemon_pid: u32) -> CodexLog {
        let path = self.home.join(".codex/logs_2.sqlite");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let database = Connection::open(&path).unwrap();
        database.execute_batch(SCHEMA).unwrap();
        CodexLog {
            path,
            database,
            process: format!("pid:{daemon_pid}:{}", uuid::Uuid::new_v4()),
            threads: Vec::new(),
        }
    }
}

impl CodexLog {
    /// A TUI started the thread, and it ran its turn.
    pub fn loaded(&mut self, thread: &Session) -> &mut Self {
        let connection = self.threads.len();
        self.threads.push(thread.id.clone());
        let body = format!(
            "app_server.request{{otel.name=\"thread/start\" rpc.method=\"thread/start\" \
             rpc.transport=\"unix_socket\" app_server.connection_id={connection} \
             app_server.client_name=\"codex-tui\"}}:shell_snapshot{{thread_id={}}}: \
             Shell snapshot successfully created: snapshot.sh",
            thread.id
        );
        let target = "INFO codex_core::shell_snapshot";
        self.row(thread.started, target, Some(thread), &body);
        let target = "DEBUG codex_core::session::turn";
        self.row(mtime(&thread.path), target, Some(thread), "turn ended")
    }

    /// The user quit the thread's TUI.
    pub fn quit(&mut self, thread: &Session, at: f64) -> &mut Self {
        let connection = self.threads.iter().position(|id| *id == thread.id).unwrap();
        let body = format!(
            "app-server request: thread/unsubscribe connection_id=ConnectionId({connection}) request_id=Integer(8)"
        );
        self.row(at, "TRACE codex_app_server::message_processor", None, &body)
    }

    /// Some TUI was killed.
    pub fn reset(&mut self, at: f64) -> &mut Self {
        let target = "WARN codex_app_server_transport::transport::websocket";
        let body = "websocket receive error: WebSocket protocol error: Connection reset without closing handshake";
        self.row(at, target, None, body)
    }

    /// The daemon unloaded the thread, which it does a minute after its TUI has gone.
    pub fn shut_down(&mut self, thread: &Session, at: f64) -> &mut Self {
        let body = format!(
            "session_loop{{thread_id={}}}:submission_dispatch{{codex.op=\"shutdown\"}}: Shutting down Codex instance",
            thread.id
        );
        self.row(
            at,
            "INFO codex_core::session::handlers",
            Some(thread),
            &body,
        )
    }

    fn row(&mut self, at: f64, source: &str, thread: Option<&Session>, body: &str) -> &mut Self {
        let (level, target) = source.split_once(' ').unwrap();
        let (seconds, nanos) = (at as i64, (at.fract() * 1e9) as i64);
        let thread = thread.map(|thread| &thread.id);
        let insert = "INSERT INTO logs (ts, ts_nanos, level, target, feedback_log_body, thread_id, process_uuid)
            VALUES (?, ?, ?, ?, ?, ?, ?)";
        let values = params![seconds, nanos, level, target, body, thread, self.process];
        self.database.execute(insert, values).unwrap();
        self
    }
}
