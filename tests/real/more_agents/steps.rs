//! Steps that the tests of several agents share.

use std::thread;
use std::time::{Duration, Instant};

use crate::harness::*;

/// An exit within ten seconds of a boot's last sign of life passes for the work of a restart.
pub fn outlast(quit: Instant) {
    thread::sleep(Duration::from_secs(12).saturating_sub(quit.elapsed()));
}

/// Starts the watcher, and waits until it has seen the session open.
pub fn watch(m: &Machine, session: &Session) {
    m.spawn(&["pfr", "watch"]);
    m.wait_until_watched(session);
}

/// Runs `pfr -y`, and checks that the next request carries the earlier conversation to `mock-b`.
#[track_caller]
pub fn assert_carries_on(m: &Machine, session: &Session, state: &str) {
    m.assert_offers(&[session]);
    m.pfr(&["-y"]).exits(0);
    assert_eq!(m.reported(session)["state"], state);
    let tab = session.tab();
    m.assert_offers(&[]);
    assert_eq!(tab.dir(), session.dir);

    let probe = format!("still there {}", uuid::Uuid::new_v4().simple());
    tab.say(&probe);
    tab.wait_for(&format!("(?s){probe}.*{REPLY}"));
    let turn = m.api.turns(&probe).remove(0);
    assert!(turn.prompt.contains(&session.prompt), "{turn:?}");
    assert_eq!(turn.settings, r#"model "mock-b""#);
}
