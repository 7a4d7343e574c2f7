//! A scratch machine on which real agents run against a mock API, crash and are brought back.

mod api;
mod boot;
mod chat;
mod claude;
mod codex;
mod disk;
mod machine;
mod pfr;
mod session;
mod tab;

use std::thread;
use std::time::{Duration, Instant};

pub use api::{Answer, Api, REPLY, Request, STALL, Turn};
pub use chat::chat_completions;
pub use claude::{CLAUDE, RUN};
pub use codex::CODEX;
pub use machine::{Machine, Output};
pub use session::{Agent, Session};
pub use tab::Tab;

/// Far more than anything takes on a busy machine; only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(150);

/// Polls until `look` finds something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let mut found = None;
    wait_until(what, || {
        found = look();
        found.is_some()
    });
    found.unwrap()
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(
        holds_within(PATIENCE, holds),
        "gave up waiting until {what}"
    );
}

/// Whether the condition came to hold before the time was up.
pub fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > limit {
            return false;
        }
        thread::sleep(Duration::from_millis(200));
    }
    true
}
