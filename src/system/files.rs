//! Reading files that may be anything after a crash, and writing files that survive one.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

use super::environment::Environment;
use crate::model::{Moment, Span};

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// The start of the name of a file that is still being written.
pub const UNFINISHED: &str = ".pfr-new-";

/// Opens a regular file. A FIFO in its place is refused instead of waited for.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    let file = without_blocking().read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "not a regular file",
        ));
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

/// As text, whatever its bytes are.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(without_bom(&read(path, limit)?)).into_owned())
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

pub fn modified(path: &Path) -> Option<Moment> {
    Some(fs::metadata(path).ok()?.modified().ok()?.into())
}

/// A shell leaves `~` alone in quotes, and in `--flag=~/x`.
pub fn with_home(path: &Path, home: &Path) -> PathBuf {
    let rest = path.strip_prefix("~");
    rest.map_or(path.into(), |rest| home.join(rest))
}

/// Whether two paths name one file, through a link or on a disk that ignores letter case.
pub fn is_same(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    a == b || identity(a).is_some_and(|known| Some(known) == identity(b))
}

/// Creates missing folders as private ones; the mode of an existing folder is left alone.
pub fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("could not create {}", path.display()))
}

/// It is deleted when it is dropped.
pub fn private_temporary_folder(environment: &Environment) -> Result<TempDir> {
    let base = temporary_base(environment.path("TMPDIR"));
    let created = tempfile::Builder::new()
        .prefix("pfr-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&base);
    created.with_context(|| format!("could not create a folder in {}", base.display()))
}

/// A `TMPDIR` that a tmux server or a service has kept may be gone after a restart.
pub fn temporary_base(named: Option<PathBuf>) -> PathBuf {
    named
        .filter(|folder| folder.is_dir())
        .unwrap_or("/tmp".into())
}

/// For a path that the user has named: a link is followed, and a pipe or device is written to.
pub fn save_through(path: &Path, bytes: &[u8]) -> Result<()> {
    match fs::metadata(path) {
        Ok(target) if target.is_file() => save(&path.canonicalize()?, bytes),
        Err(_) if !path.is_symlink() => save(path, bytes),
        _ => {
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(path);
            file.and_then(|mut file| file.write_all(bytes))
                .with_context(|| format!("could not write {}", path.display()))
        }
    }
}

/// Replaces a private file so that a power cut at any moment leaves the old or the new one.
pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    save_with_mode(path, bytes, 0o600)
}

pub fn save_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    put_in_place(path, bytes, mode, File::sync_all)
}

/// Replaces a private file in one step, without waiting for the disk.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    put_in_place(path, bytes, 0o600, |_| Ok(()))
}

fn put_in_place(
    path: &Path,
    bytes: &[u8],
    mode: u32,
    sync: fn(&File) -> io::Result<()>,
) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    create_private_folder(folder)?;
    let put = || -> io::Result<()> {
        let new = unfinished(folder, bytes)?;
        new.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        sync(new.as_file())?;
        new.persist(&path)?;
        sync(&File::open(folder)?)
    };
    put().with_context(|| format!("could not write {}", path.display()))
}

fn unfinished(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut new = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .tempfile_in(folder)?;
    new.as_file_mut().write_all(bytes)?;
    Ok(new)
}

/// Creates the folder, and proves that there is room in it.
pub fn check_writable(folder: &Path) -> Result<()> {
    create_private_folder(folder)?;
    let written = unfinished(folder, &[b' '; 16 << 10]);
    written
        .map(drop)
        .with_context(|| format!("could not write in {}", folder.display()))
}

/// A private file to add lines to, or to take a lock on.
pub fn append_to(path: &Path) -> Result<File> {
    let mut options = without_blocking();
    options.read(true).append(true).create(true).mode(0o600);
    options.open(path).or_else(|_| {
        create_private_folder(path.parent().unwrap_or(path))?;
        let opened = options.open(path);
        opened.with_context(|| format!("could not open {}", path.display()))
    })
}

/// Adds to a private file, without waiting for the disk.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = append_to(path)?.write_all(bytes);
    written.with_context(|| format!("could not write {}", path.display()))
}

/// Takes an exclusive lock, unless another process keeps it for all of `patience`.
pub fn lock_within(file: &File, patience: Duration) -> bool {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(2))
            }
            outcome => return outcome.is_ok(),
        }
    }
}

/// Renames a damaged file to `<name>.damaged`, in place of the last one.
pub fn set_aside(path: &Path) -> Result<()> {
    fs::rename(path, path.with_added_extension("damaged"))
        .with_context(|| format!("could not set {} aside", path.display()))
}

/// Deletes all but the newest `count` of a folder's files that start with `prefix`.
pub fn keep_last(folder: &Path, prefix: &str, count: usize) {
    for (_, path) in newest_first(folder, prefix).iter().skip(count) {
        fs::remove_file(path).ok();
    }
    clear_unfinished(folder);
}

/// Deletes what a killed writer left behind.
pub fn clear_unfinished(folder: &Path) {
    for (_, path) in newest_first(folder, UNFINISHED)
        .iter()
        .filter(|(time, _)| *time < Some(Moment::now() - Span::minutes(1)))
    {
        fs::remove_file(path).ok();
    }
}

fn newest_first(folder: &Path, prefix: &str) -> Vec<(Option<Moment>, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path());
    let mut files: Vec<_> = paths.map(|path| (modified(&path), path)).collect();
    files.sort_by(|a, b| b.cmp(a));
    files
}
