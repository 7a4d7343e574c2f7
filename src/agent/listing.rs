//! Lists transcripts at the cost of one `stat` each, several folders at a time.

use std::fs;
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::{Marked, Markers};
use crate::model::{Moment, SessionId, Stored};
use crate::system::files;

#[derive(Default)]
pub struct Listing {
    pub sessions: Vec<Stored>,
    /// What exists and could not be read.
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
    listing.walk(WalkDir::new(root).max_depth(split), |entry| {
        folders.extend(
            (entry.depth() == split && entry.file_type().is_dir()).then(|| entry.path().to_owned()),
        );
        identify(entry.path()).filter(|_| depths.contains(&entry.depth()))
    });
    let below = |folder: PathBuf| {
        let mut part = Listing::default();
        let walk = WalkDir::new(folder)
            .min_depth(1)
            .max_depth(depths.end() - split);
        part.walk(walk, |entry| {
            identify(entry.path()).filter(|_| depths.contains(&(split + entry.depth())))
        });
        part
    };
    folders.retain(|_| *depths.end() > split);
    for mut part in folders.into_par_iter().map(below).collect::<Vec<_>>() {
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
    fn walk(&mut self, walk: WalkDir, mut identify: impl FnMut(&DirEntry) -> Option<SessionId>) {
        for entry in walk.follow_links(true) {
            let stored = entry.and_then(|entry| {
                let Some(id) = identify(&entry).filter(|_| entry.file_type().is_file()) else {
                    return Ok(None);
                };
                let metadata = entry.metadata()?;
                Ok(metadata.modified().ok().map(|written| Stored {
                    id,
                    path: entry.into_path(),
                    written: written.into(),
                    size: metadata.len(),
                }))
            });
            match stored {
                Ok(stored) => self.sessions.extend(stored),
                Err(error) => {
                    let path = error.path().unwrap_or(Path::new("")).to_owned();
                    // Nothing is behind a link that loops or leads nowhere.
                    let is_dead_link = path.is_symlink() && !path.exists();
                    let error = error
                        .into_io_error()
                        .filter(|it| it.kind() != ErrorKind::NotFound && !is_dead_link);
                    self.unreadable.extend(error.map(|error| (path, error)));
                }
            }
        }
    }
}

pub fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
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
