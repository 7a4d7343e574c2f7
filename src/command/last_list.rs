//! The rows of the last numbered list, so that a number can name a session.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cli::Settings;
use crate::model::{Key, Offer, SessionId};
use crate::system::files;
use crate::ui;

const SIZE_LIMIT: u64 = 256 << 20;

/// The boot's id on the first line, then an agent and an id on each.
pub struct LastList(String);

/// Writes a list down as it is printed, since the user may not wait for its end.
pub struct Recorder<'a> {
    settings: &'a Settings,
    /// Once it has been begun, unless that failed.
    file: Option<Result<File>>,
}

impl<'a> Recorder<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            file: None,
        }
    }

    pub fn add(&mut self, rows: &[&Offer]) {
        if rows.is_empty() {
            return;
        }
        let lines = ui::lines(rows.iter().map(|row| row.key().to_string()));
        if let Some(file) = &mut self.file {
            file.as_mut()
                .map(|file| file.write_all(lines.as_bytes()))
                .ok();
            return;
        }
        let (path, text) = (path(self.settings), first_line(self.settings) + &lines);
        // Numbers must not go on naming the rows of the list before.
        let begun =
            files::replace(&path, text.as_bytes()).inspect_err(|_| drop(fs::remove_file(&path)));
        self.file = Some(begun.and_then(|()| files::append_to(&path)));
    }
}

impl LastList {
    /// Empty if there has been none in this boot.
    pub fn load(settings: &Settings) -> Self {
        let first = first_line(settings);
        match files::read(&path(settings), SIZE_LIMIT).map(String::from_utf8) {
            Ok(Ok(text)) if text.starts_with(&first) => Self(text),
            _ => Self(first),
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

fn first_line(settings: &Settings) -> String {
    settings.machine().boot.id + "\n"
}

fn path(settings: &Settings) -> PathBuf {
    settings.state_dir.join("last-list")
}
