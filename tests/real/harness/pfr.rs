//! Runs pfr as a user does, with no test flag, and reads what it found and did.

use serde_json::Value;

use super::{Machine, Output, Session, wait_until};

impl Machine {
    pub fn pfr(&self, arguments: &[&str]) -> Output {
        let output = self.run(&[&["pfr"], arguments].concat());
        println!(
            "$ pfr {}\n{}{}",
            arguments.join(" "),
            output.stderr,
            output.stdout
        );
        output
    }

    /// Checks that pfr offers exactly these sessions, and returns its `--json`.
    #[track_caller]
    pub fn assert_offers(&self, expected: &[&Session]) -> Value {
        let output = self.pfr(&["--json", "--no-save-plan"]).exits(0);
        let found: Value = serde_json::from_str(&output.stdout).unwrap();
        let sessions = found["sessions"].as_array().unwrap().iter();
        let mut offered: Vec<_> = sessions
            .map(|s| s["session_id"].as_str().unwrap())
            .collect();
        let mut lost: Vec<_> = expected.iter().map(|session| &session.id).collect();
        offered.sort();
        lost.sort();
        assert_eq!(offered, lost, "offered, and really lost");
        found
    }

    /// Runs `pfr -y`, and checks that it brings exactly these sessions back, ready for use.
    #[track_caller]
    pub fn assert_recovers(&self, sessions: &[&Session]) {
        self.assert_offers(sessions);
        self.pfr(&["-y"]).exits(0);
        for session in sessions {
            assert_eq!(self.reported(session)["state"], "ready");
            session.assert_back();
        }
    }

    /// Waits until the ledger has the session as open under the watcher's eyes, without running pfr.
    #[track_caller]
    pub fn wait_until_watched(&self, session: &Session) {
        wait_until("the watcher has seen it", || {
            let ledger = self.read(".local/state/pfr/ledger.json");
            let ledger: Value = serde_json::from_str(&ledger).unwrap_or_default();
            let mut records = ledger["sessions"].as_array().into_iter().flatten();
            let record = records.find(|record| record["id"] == session.id);
            let run = record.and_then(|record| record["runs"].as_array()?.last());
            run.is_some_and(|run| run["seen_by"] == "watcher" && run["end"]["open"].is_string())
        });
    }

    /// The session's entry in the report of pfr's last opening.
    #[track_caller]
    pub fn reported(&self, session: &Session) -> Value {
        let report = self.read_json(".local/state/pfr/last-report.json");
        let mut entries = report["sessions"].as_array().unwrap().iter();
        let entry = entries.find(|entry| entry["session_id"] == session.id);
        entry.expect("the session is in the report").clone()
    }
}
