//! The rows of the last numbered list, so that a number can name a session.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cli::Settings;
use crate::model::{Key, Offer};
use crate::system::files;

#[derive(Default, Serialize, Deserialize)]
pub struct LastList {
    boot: String,
    pub rows: Vec<Key>,
}

/// If it cannot be written, numbers must not go on naming the rows of the list before.
pub fn save(offers: &[&Offer], settings: &Settings) {
    let list = LastList {
        boot: settings.machine().boot.id,
        rows: offers.iter().map(|offer| offer.key()).collect(),
    };
    let bytes = serde_json::to_vec(&list).unwrap_or_default();
    if files::replace(&path(settings), &bytes).is_err() {
        std::fs::remove_file(path(settings)).ok();
    }
}

/// Empty if there has been none in this boot.
pub fn load(settings: &Settings) -> LastList {
    let list = files::read_json::<LastList>(&path(settings), 64 << 20).ok();
    list.filter(|list| list.boot == settings.machine().boot.id)
        .unwrap_or_default()
}

impl LastList {
    pub fn row(&self, number: usize) -> Result<&Key> {
        let row = number.checked_sub(1).and_then(|index| self.rows.get(index));
        row.with_context(|| {
            format!("the last list has no row {number}; pfr list numbers the sessions")
        })
    }
}

fn path(settings: &Settings) -> PathBuf {
    settings.state_dir.join("last-list.json")
}
