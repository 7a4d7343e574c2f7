//! What a command printed and how it ended.

use std::fmt;
use std::process::Command;

use pfr::system::child::Finished;

use super::*;

/// Shown with its temporary paths normalised, for snapshots and failed assertions.
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    call: String,
    root: String,
}

impl Output {
    #[track_caller]
    pub fn new(env: &TestEnv, command: &Command, finished: Finished) -> Self {
        let args: Vec<_> = command.get_args().map(|a| a.to_string_lossy()).collect();
        let name = Path::new(command.get_program()).file_name().unwrap();
        let output = Self {
            stdout: finished.stdout,
            stderr: finished.stderr,
            code: finished.status.code(),
            call: format!("{} {}", name.display(), args.join(" ")),
            root: env.root.display().to_string(),
        };
        output.lacks("panicked at")
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code}:\n{self}");
        self
    }

    /// Asserts that either stream has `phrase`, in any letter case and spacing.
    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        assert!(self.has(phrase), "expected {phrase:?}:\n{self}");
        self
    }

    #[track_caller]
    pub fn lacks(self, phrase: &str) -> Self {
        assert!(!self.has(phrase), "did not expect {phrase:?}:\n{self}");
        self
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert!(self.stdout.is_empty() && self.stderr.is_empty(), "{self}");
        self
    }

    pub fn has(&self, phrase: &str) -> bool {
        let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let printed = plain(&format!("{} {}", self.stdout, self.stderr));
        let phrase = plain(phrase).to_lowercase();
        printed.to_lowercase().contains(&phrase)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let status = self.code.map_or("killed".into(), |code| code.to_string());
        let all = format!(
            "$ {}\n--- stdout\n{}--- stderr\n{}--- exit {status}",
            self.call, self.stdout, self.stderr
        );
        f.write_str(&all.replace(&self.root, "$ROOT"))
    }
}
