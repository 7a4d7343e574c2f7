//! The states that a session can end up in, and `last-report.json`.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::model::{Moment, Session, SessionId};
use crate::system::files;
use crate::system::text;

/// In the order of the final table: what needs the user comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    /// It started with more access than it had, or somewhere else.
    Stopped,
    Exited,
    NotStarted,
    Skipped,
    /// Alive, but its agent has no sign of readiness.
    Running,
    Ready,
    AlreadyRunning,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Stopped => "stopped",
            Self::Exited => "exited",
            Self::NotStarted => "not started",
            Self::Skipped => "skipped",
            Self::Running => "running",
            Self::Ready => "ready",
            Self::AlreadyRunning => "already running",
        }
    }

    pub fn is_good(self) -> bool {
        self >= Self::Running
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub state: State,
    pub detail: String,
}

impl Finding {
    pub fn new(state: State, detail: impl Into<String>) -> Self {
        Self {
            state,
            detail: detail.into(),
        }
    }
}

#[derive(Serialize)]
pub struct Entry {
    pub provider: &'static str,
    pub session_id: SessionId,
    pub cwd: String,
    pub title: String,
    #[serde(skip)]
    pub label: String,
    /// Where its tab is, if the terminal says.
    pub tab: String,
    pub open_ok: bool,
    pub verified: bool,
    pub state: State,
    pub detail: String,
    /// What the user should know of a session that is back.
    pub attention: String,
    /// Its folder, unless that is the agent's usual one.
    pub other_account: String,
}

impl Entry {
    pub fn new(session: &Session, finding: &Finding) -> Self {
        Self {
            provider: session.provider,
            session_id: session.id().clone(),
            cwd: session.details.cwd.clone(),
            title: session.name().into(),
            label: session.label().into(),
            tab: String::new(),
            open_ok: false,
            verified: finding.state.is_good(),
            state: finding.state,
            detail: text::one_line(&finding.detail),
            attention: String::new(),
            other_account: String::new(),
        }
    }
}

/// A pane that came back as a shell, and what had run in it.
#[derive(Clone, Serialize)]
pub struct Neighbour {
    pub tab: String,
    pub cwd: String,
    pub program: String,
}

#[derive(Serialize)]
pub struct Report {
    schema_version: u32,
    created_at: String,
    driver: &'static str,
    open_mode: &'static str,
    pub requested: usize,
    pub open_ok: usize,
    open_fail: usize,
    pub verified: usize,
    unverified: Vec<SessionId>,
    pub sessions: Vec<Entry>,
    pub neighbours: Vec<Neighbour>,
}

impl Report {
    pub fn new(
        driver: &'static str,
        windows: bool,
        sessions: Vec<Entry>,
        neighbours: Vec<Neighbour>,
    ) -> Self {
        let count = |test: fn(&Entry) -> bool| sessions.iter().filter(|entry| test(entry)).count();
        let unverified = sessions.iter().filter(|entry| !entry.verified);
        Self {
            schema_version: 1,
            created_at: Moment::now().rfc3339(),
            driver,
            open_mode: if windows { "window" } else { "tab" },
            requested: sessions.len(),
            open_ok: count(|entry| entry.open_ok),
            open_fail: count(|entry| {
                !entry.open_ok && entry.state < State::Running && entry.state != State::Waiting
            }),
            verified: count(|entry| entry.verified),
            unverified: unverified.map(|entry| entry.session_id.clone()).collect(),
            sessions,
            neighbours,
        }
    }

    pub fn is_success(&self) -> bool {
        self.sessions.iter().all(|entry| entry.state.is_good())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::save(
            path,
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )
    }
}
