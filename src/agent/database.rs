//! Opens an agent's SQLite database so that reading changes nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use crate::system::files;

pub fn open(path: &Path) -> Result<Connection> {
    files::open(path).context("it is missing or unreadable")?;
    let side_files = ["wal", "shm", "journal"].map(|end| side_file(path, end));
    ensure!(
        side_files
            .iter()
            .all(|path| path.is_file() || !path.exists()),
        "its side files are not files"
    );
    // Even a reader creates the side files of a WAL database that has none.
    let at_rest = !side_files.iter().any(|path| path.exists()) && is_wal(path);
    let escaped = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let uri = format!(
        "file:{escaped}?{}",
        if at_rest { "immutable=1" } else { "mode=ro" }
    );
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri, flags)?;
    connection.busy_timeout(Duration::from_millis(500))?;
    Ok(connection)
}

/// A file that SQLite keeps beside a database, such as its `wal`.
pub fn side_file(database: &Path, end: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(format!("-{end}"));
    path.into()
}

/// Byte 18 of the header is 2 in WAL mode.
fn is_wal(path: &Path) -> bool {
    use std::os::unix::fs::FileExt;
    let mut version = [0];
    let read = files::open(path).and_then(|(file, _)| file.read_exact_at(&mut version, 18));
    read.is_ok() && version == [2]
}
