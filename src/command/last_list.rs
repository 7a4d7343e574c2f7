//! The rows of the last numbered list, so that a number can name a session.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cli::Settings;
use crate::model::{Key, Offer, SessionId};
use crate::system::files;

const SIZE_LIMIT: u64 = 256 << 20;

/// The boot's id on the first line, then an agent and an id on each.
pub struct LastList(String);

impl LastList {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.machine().boot.id + "\n")
    }

    /// Empty if there has been none in this boot.
    pub fn load(settings: &Settings) -> Self {
        let empty = Self::new(settings);
        let text = files::read(&path(settings), SIZE_LIMIT).map(String::from_utf8);
        match text {
            Ok(Ok(text)) if text.starts_with(&empty.0) => Self(text),
            _ => empty,
        }
    }

    pub fn extend(&mut self, offers: &[&Offer]) {
        for offer in offers {
            writeln!(self.0, "{} {}", offer.provider, offer.id()).ok();
        }
    }

    /// If it cannot be written, numbers must not go on naming the rows of the list before.
    pub fn save(&self, settings: &Settings) {
        if files::replace(&path(settings), self.0.as_bytes()).is_err() {
            std::fs::remove_file(path(settings)).ok();
        }
    }

    pub fn count(&self) -> usize {
        self.0.lines().count() - 1
    }

    pub fn row(&self, number: usize) -> Result<Key> {
        let key = |line: &str| {
            let (provider, id) = line.split_once(' ')?;
            Some(Key::new(provider, &SessionId::new(id)?))
        };
        let row = self.0.lines().nth(number).filter(|_| number > 0);
        row.and_then(key).with_context(|| {
            format!("the last list has no row {number}; pfr list numbers the sessions")
        })
    }
}

fn path(settings: &Settings) -> PathBuf {
    settings.state_dir.join("last-list")
}
