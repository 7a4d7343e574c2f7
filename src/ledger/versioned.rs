//! Reading and locking the files of the state folder that carry a version.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::system::{files, text};

const SIZE_LIMIT: u64 = 16 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub enum Unusable {
    Damaged(String),
    /// It may be whole, so it must be left as it is.
    OutOfReach(String),
}

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path, newest_known: u64) -> Result<Option<T>, Unusable> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let bytes = match files::read(path, SIZE_LIMIT) {
        Ok(bytes) => bytes,
        Err(error) => {
            return match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
                ErrorKind::InvalidInput | ErrorKind::FileTooLarge => {
                    Err(Unusable::Damaged(error.to_string()))
                }
                // Such as a disk that is busy, or too many open files.
                _ => Err(Unusable::OutOfReach(format!("cannot be read: {error}"))),
            };
        }
    };
    let damaged = |error: anyhow::Error| Unusable::Damaged(error.to_string());
    let json = text::from_utf8(&bytes).map_err(damaged)?;
    let Versioned { version } = text::from_json(json).map_err(damaged)?;
    if version > newest_known {
        let why = format!("is from a newer version of pfr (format {version})");
        return Err(Unusable::OutOfReach(why));
    }
    text::from_json(json).map_err(damaged)
}

/// Held from reading a file until it is written again.
pub fn lock(state_dir: &Path) -> Result<File> {
    let lock = files::append_to(&state_dir.join("ledger.lock"))?;
    ensure!(
        files::lock_within(&lock, LOCK_PATIENCE),
        "could not lock the ledger"
    );
    Ok(lock)
}
