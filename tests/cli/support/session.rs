//! A session that a builder has written, and what pfr says about it.

use std::collections::BTreeSet;
use std::ops::Index;
use std::path::PathBuf;

use super::*;

#[derive(Clone)]
pub struct Session {
    pub agent: &'static str,
    pub id: String,
    /// The transcript.
    pub path: PathBuf,
    pub cwd: PathBuf,
    /// The agent's folder, such as `~/.claude`.
    pub account: PathBuf,
    /// The marker or lock that the session has while it is open.
    pub marker: PathBuf,
    pub started: f64,
}

impl Session {
    /// Rewrites the transcript and keeps its mtime.
    pub fn edit(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let at = mtime(&self.path);
        let mut bytes = fs::read(&self.path).unwrap();
        change(&mut bytes);
        write(&self.path, bytes);
        set_mtime(&self.path, at);
    }

    /// Removes the marker, as an agent started at `at` does.
    pub fn sweep(&self, at: f64) {
        let remove = || fs::remove_file(&self.marker).unwrap();
        change_folder(self.marker.parent().unwrap(), at, remove);
    }
}

/// The discovery as `--json` prints it, a plan or a report.
pub struct Listing(pub Value);

impl TestEnv {
    /// Runs `pfr FLAGS --json`.
    #[track_caller]
    pub fn discover(&self, flags: &str) -> Listing {
        Listing(self.pfr(&format!("{flags} --json")).success().json())
    }

    #[track_caller]
    pub fn plan(&self) -> Listing {
        Listing(read_json(&self.state("last-plan.json")))
    }

    #[track_caller]
    pub fn report(&self) -> Listing {
        Listing(read_json(&self.state("last-report.json")))
    }
}

impl Listing {
    /// Asserts that `sessions` holds exactly these, in any order.
    #[track_caller]
    pub fn offers<'a>(&self, expected: impl IntoIterator<Item = &'a Session>) -> &Self {
        self.holds("sessions", expected)
    }

    #[track_caller]
    pub fn maybe<'a>(&self, expected: impl IntoIterator<Item = &'a Session>) -> &Self {
        self.holds("maybe", expected)
    }

    #[track_caller]
    pub fn has(&self, key: &str, expected: impl Into<Value>) -> &Self {
        assert_eq!(self[key], expected.into(), "{key} in {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn ids(&self, list: &str) -> Vec<&str> {
        let entries = self[list].as_array().expect(list).iter();
        entries.map(|s| s["session_id"].as_str().unwrap()).collect()
    }

    /// The session's entry, in `sessions` or in `maybe`.
    #[track_caller]
    pub fn entry(&self, session: &Session) -> &Value {
        let lists = ["sessions", "maybe"].map(|list| self[list].as_array());
        let mut entries = lists.into_iter().flatten().flatten();
        match entries.find(|entry| entry["session_id"] == session.id) {
            Some(entry) => entry,
            None => panic!("{} is not in {:#}", session.path.display(), self.0),
        }
    }

    #[track_caller]
    fn holds<'a>(&self, list: &str, expected: impl IntoIterator<Item = &'a Session>) -> &Self {
        let expected: BTreeSet<_> = expected.into_iter().map(|s| s.id.as_str()).collect();
        let mut found = self.ids(list);
        found.sort_unstable();
        assert_eq!(found, Vec::from_iter(expected), "{list} in {:#}", self.0);
        self
    }
}

impl Index<&str> for Listing {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.0[key]
    }
}
