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

/// Asserts that an object has each of the keys, which are separated by white space.
#[track_caller]
pub fn assert_keys(object: &Value, keys: &str) {
    for key in keys.split_whitespace() {
        assert!(object.get(key).is_some(), "no {key} in {object:#}");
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

    /// The words of the session's `resume_cmd`, with `ID` for its id.
    #[track_caller]
    pub fn command(&self, session: &Session) -> String {
        let words = shlex::split(self.entry(session)["resume_cmd"].as_str().unwrap());
        words.unwrap().join(" ").replace(&session.id, "ID")
    }

    /// Asserts that the session's field, a text or a list of texts, has `phrase` in any letter case.
    #[track_caller]
    pub fn mentions(&self, session: &Session, field: &str, phrase: &str) -> &Self {
        let entry = self.entry(session);
        let text = entry[field].to_string().to_lowercase();
        assert!(
            text.contains(&phrase.to_lowercase()),
            "no {phrase:?} in {field} of {entry:#}"
        );
        self
    }

    #[track_caller]
    pub fn flags(&self, session: &Session) -> &Self {
        let entry = self.entry(session);
        assert!(entry["problems"][0].is_string(), "no problem in {entry:#}");
        self
    }

    /// Asserts a session's `state` in a report.
    #[track_caller]
    pub fn state(&self, session: &Session, state: &str) -> &Self {
        let entry = self.entry(session);
        assert_eq!(entry["state"], state, "{entry:#}");
        let verified = ["ready", "running", "already_running"].contains(&state);
        assert_eq!(entry["verified"], verified, "{entry:#}");
        self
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
