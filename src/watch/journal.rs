//! The watcher's log: each decision with its reason, in at most two small files.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::model::Moment;
use crate::system::files;
use crate::system::text;

const SIZE_LIMIT: u64 = 128 << 10;

pub struct Journal {
    path: PathBuf,
    said: HashSet<String>,
}

impl Journal {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            path: state_dir.join("watch.log"),
            said: HashSet::new(),
        }
    }

    /// To the log and to stderr.
    pub fn note(&self, message: &str) {
        io::stderr().write_all(self.record(message).as_bytes()).ok();
    }

    /// For a state of affairs, which every look would report again.
    pub fn note_once(&mut self, message: &str) {
        if self.said.len() < 1000 && self.said.insert(message.into()) {
            self.note(message);
        }
    }

    /// A log that cannot be written is no reason to stop watching.
    pub fn record(&self, message: &str) -> String {
        let line = format!(
            "{} {}\n",
            Moment::now().local(),
            text::excerpt(message, 1000)
        );
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() > SIZE_LIMIT) {
            fs::rename(&self.path, self.path.with_added_extension("1")).ok();
        }
        if let Ok(mut file) = files::append_to(&self.path) {
            file.write_all(line.as_bytes()).ok();
        }
        line
    }
}
