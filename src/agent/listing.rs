//! Lists transcripts at the cost of one `stat` each, several folders at a time.

use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::session::{SessionId, Transcript};
use crate::system::files;

#[derive(Default)]
pub struct Listing {
    pub transcripts: Vec<Transcript>,
    /// Folders that exist and could not be read.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// The files `depths` below `root` (1 is directly in it) in whose name `identify` finds an id.
pub fn list(
    root: &Path,
    depths: RangeInclusive<usize>,
    identify: impl Fn(&str) -> Option<SessionId> + Sync,
) -> Listing {
    let mut listing = Listing::default();
    let mut folders = vec![root.to_owned()];
    for depth in 1..=*depths.end() {
        let identify = |name: &str| identify(name).filter(|_| depths.contains(&depth));
        let descend = depth < *depths.end();
        let read = |folder: PathBuf| (read_folder(&folder, &identify, descend), folder);
        let level: Vec<(_, PathBuf)> = folders.into_par_iter().map(read).collect();
        folders = Vec::new();
        let found = level.iter().flat_map(|(contents, _)| contents);
        listing
            .transcripts
            .reserve(found.map(|(transcripts, _)| transcripts.len()).sum());
        for (contents, folder) in level {
            match contents {
                Ok((transcripts, subfolders)) => {
                    listing.transcripts.extend(transcripts);
                    folders.extend(subfolders);
                }
                Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => {}
                Err(error) => listing.unreadable.push((folder, error)),
            }
        }
    }
    listing
}

fn read_folder(
    folder: &Path,
    identify: &impl Fn(&str) -> Option<SessionId>,
    descend: bool,
) -> io::Result<(Vec<Transcript>, Vec<PathBuf>)> {
    let (mut transcripts, mut subfolders) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        if let Some(id) = name.to_str().and_then(identify) {
            // Sized at once: `join` would allocate twice for each of thousands.
            let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
            path.extend([folder, name.as_ref()]);
            transcripts.extend(transcript(id, path, &entry));
        } else if descend && is_folder(&entry) {
            subfolders.push(entry.path());
        }
    }
    Ok((transcripts, subfolders))
}

fn transcript(id: SessionId, path: PathBuf, entry: &DirEntry) -> Option<Transcript> {
    let mut metadata = entry.metadata().ok()?;
    if metadata.is_symlink() {
        metadata = fs::metadata(&path).ok()?;
    }
    metadata.is_file().then(|| Transcript {
        id,
        path,
        mtime: files::mtime(&metadata),
        size: metadata.len(),
    })
}

fn is_folder(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
}

/// The entries of a marker folder, and the time before which none can have been swept.
/// `None` when the agent keeps no such folder.
pub fn markers(folder: &Path, boot_time: f64) -> io::Result<Option<(Vec<PathBuf>, f64)>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries?,
    };
    let paths = entries.flatten().map(|entry| entry.path()).collect();
    let intact = files::modified(folder).is_some_and(|changed| changed < boot_time);
    Ok(Some((paths, if intact { f64::INFINITY } else { 0.0 })))
}
