//! Reading files that may be anything after a crash, and writing files that survive one.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use serde::de::DeserializeOwned;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// The start of the name of a file that is still being written.
pub const UNFINISHED: &str = ".pfr-new-";

/// Opens a regular file. A FIFO in its place is refused instead of waited for.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    let file = without_blocking().read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((file, metadata.len()))
}

pub fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    options
}

/// A whole regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open(path)?;
    if size > limit {
        let message = format!("larger than the limit of {} KiB", limit >> 10);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_json<T: DeserializeOwned>(path: &Path, limit: u64) -> io::Result<T> {
    let bytes = read(path, limit)?;
    Ok(serde_json::from_slice(without_bom(&bytes))?)
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Seconds since the epoch.
pub fn mtime(metadata: &Metadata) -> f64 {
    metadata.mtime() as f64 + metadata.mtime_nsec() as f64 / 1e9
}

pub fn modified(path: &Path) -> Option<f64> {
    fs::metadata(path).ok().as_ref().map(mtime)
}

/// Creates missing folders as private ones; the mode of an existing folder is left alone.
pub fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("could not create {}", path.display()))
}

/// Replaces a private file so that a power cut at any moment leaves the old or the new one.
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    save_with_mode(path, bytes, 0o600)
}

pub fn save_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    create_private_folder(folder)?;
    let replace = || -> io::Result<()> {
        let mut new = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .tempfile_in(folder)?;
        new.as_file_mut().write_all(bytes)?;
        new.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        new.as_file().sync_all()?;
        new.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    replace().with_context(|| format!("could not write {}", path.display()))
}
