//! Lists transcripts at the cost of one `stat` each, several folders at a time.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::AtFlags;
use walkdir::{DirEntry, WalkDir};

use super::{Marked, Markers};
use crate::model::{Moment, SessionId, Stored};
use crate::system::files;

#[derive(Default)]
pub struct Listing {
    pub sessions: Vec<Stored>,
    /// What exists and could not be read; and as `NotFound`, links that lead nowhere.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// The files `depths` below `root` (1 is directly in it) in whose path `identify` finds an id.
pub fn list(
    root: &Path,
    depths: RangeInclusive<usize>,
    identify: impl Fn(&Path) -> Option<SessionId> + Sync,
) -> Listing {
    // The folders at this depth are walked side by side: Claude's projects, or Codex's months.
    let split = if *depths.end() > 3 { 2 } else { 1 };
    let (mut listing, mut folders) = (Listing::default(), Vec::new());
    let top = WalkDir::new(root).max_depth(split).follow_links(true);
    listing.walk(top, &mut |entry| {
        folders.extend(
            (entry.depth() == split && entry.file_type().is_dir()).then(|| entry.path().to_owned()),
        );
        identify(entry.path()).filter(|_| depths.contains(&entry.depth()))
    });
    let below = |folder: PathBuf| {
        // To follow links, walkdir opens every folder twice. Most have none.
        let walk = |follows_links| {
            let (mut part, mut has_link) = (Listing::default(), false);
            let walk = WalkDir::new(&folder)
                .min_depth(1)
                .follow_links(follows_links);
            part.walk(walk.max_depth(depths.end() - split), &mut |entry| {
                has_link |= entry.file_type().is_symlink();
                identify(entry.path()).filter(|_| depths.contains(&(split + entry.depth())))
            });
            part.sessions.shrink_to_fit();
            (!has_link).then_some(part)
        };
        walk(false).or_else(|| walk(true)).unwrap_or_default()
    };
    folders.retain(|_| *depths.end() > split);
    let parts: Vec<_> = folders.into_par_iter().map(below).collect();
    (listing.sessions).reserve_exact(parts.iter().map(|part| part.sessions.len()).sum());
    for mut part in parts {
        listing.sessions.append(&mut part.sessions);
        listing.unreadable.append(&mut part.unreadable);
    }
    // A link to a disk that is not mounted must not pass for an account with no sessions.
    let dangling = root
        .ancestors()
        .find(|path| path.is_symlink() && !path.exists());
    listing
        .unreadable
        .extend(dangling.map(|link| (link.into(), io::Error::other("it is a link to nothing"))));
    if root.is_file() {
        listing
            .unreadable
            .push((root.into(), ErrorKind::NotADirectory.into()));
    }
    listing
}

impl Listing {
    fn walk(&mut self, walk: WalkDir, identify: &mut dyn FnMut(&DirEntry) -> Option<SessionId>) {
        let mut folder = LastFolder::default();
        for entry in walk {
            let (path, error) = match entry {
                Ok(entry) => {
                    let Some(id) = identify(&entry).filter(|_| entry.file_type().is_file()) else {
                        continue;
                    };
                    match status(&entry, &mut folder) {
                        Ok((written, size)) => {
                            self.sessions.push(Stored {
                                id,
                                // A copy has no spare capacity, which adds up on a long history.
                                path: entry.path().into(),
                                written,
                                size,
                            });
                            continue;
                        }
                        Err(error) => (entry.into_path(), Some(error)),
                    }
                }
                Err(error) => (
                    error.path().unwrap_or(Path::new("")).to_owned(),
                    error.into_io_error(),
                ),
            };
            let error = match path.is_symlink() && !path.exists() {
                true => Some(ErrorKind::NotFound.into()),
                false => error.filter(|it| it.kind() != ErrorKind::NotFound),
            };
            self.unreadable.extend(error.map(|error| (path, error)));
        }
    }
}

/// The folder of the last file, how many of its files have been asked about, and itself once it is open.
type LastFolder = (OsString, usize, Option<File>);

/// A file's mtime and size. Asking its open folder spares the kernel a walk of the whole path,
/// which pays from the third file on.
fn status(entry: &DirEntry, last: &mut LastFolder) -> io::Result<(Moment, u64)> {
    let (parent, name) = split_off_name(entry.path());
    if last.0 != parent {
        parent.clone_into(&mut last.0);
        (last.1, last.2) = (0, None);
    }
    last.1 += 1;
    if last.1 == 3 {
        last.2 = Some(File::open(parent)?);
    }
    let status = match &last.2 {
        Some(folder) => rustix::fs::statat(folder, name, AtFlags::empty())?,
        None => rustix::fs::stat(entry.path())?,
    };
    let written = status.st_mtime as f64 + (status.st_mtime_nsec / 1000) as f64 / 1e6;
    Ok((written.into(), status.st_size.cast_unsigned()))
}

pub fn file_name(path: &Path) -> Option<&str> {
    split_off_name(path).1.to_str()
}

/// `Path`'s own methods take a tenth of a listing's time.
fn split_off_name(path: &Path) -> (&OsStr, &OsStr) {
    let bytes = path.as_os_str().as_bytes();
    let (folder, name) = bytes.split_at(memchr::memrchr(b'/', bytes).map_or(0, |at| at + 1));
    (OsStr::from_bytes(folder), OsStr::from_bytes(name))
}

/// The UUID that names the folder of a file called `name`.
pub fn id_of_folder(file: &Path, name: &str) -> Option<SessionId> {
    SessionId::uuid(file_name(file.parent().filter(|_| file.ends_with(name))?)?)
}

/// The entries of a folder of markers, with no run read from them yet.
pub fn markers(folder: &Path, boot: Moment) -> (Marked, Vec<PathBuf>) {
    let mut marked = Marked::default();
    match fs::read_dir(folder) {
        Ok(entries) => {
            let paths = entries.flatten().map(|entry| entry.path()).collect();
            let is_intact = files::modified(folder).is_some_and(|changed| changed < boot);
            marked.state = if is_intact {
                Markers::Intact
            } else {
                Markers::Swept
            };
            return (marked, paths);
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => {
            marked.state = Markers::Unreadable;
            marked
                .warnings
                .push(format!("could not check {}: {error}", folder.display()));
        }
    }
    (marked, Vec::new())
}
