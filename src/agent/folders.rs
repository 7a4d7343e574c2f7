//! Lists sessions that are each a folder, at the cost of one `stat` each: a walk would open them all.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::listing::Listing;
use crate::model::{SessionId, Stored};

/// Where an agent's session folders are.
pub struct Layout {
    /// Below the root; 1 is directly in it.
    pub depth: usize,
    /// The id in a folder's name.
    pub id: fn(&str) -> Option<SessionId>,
    /// The file within that stands for the session. A folder without it is no session.
    pub file: &'static str,
}

impl Layout {
    pub fn list(&self, root: &Path) -> Listing {
        let mut listing = Listing::default();
        let folders = self.folders(root, &mut listing.unreadable);
        let stored = |(id, folder): (SessionId, PathBuf)| {
            let path = folder.join(self.file);
            match fs::metadata(&path).and_then(|file| Ok((file.modified()?, file))) {
                Ok((written, file)) => file.is_file().then_some(Ok(Stored {
                    id,
                    path,
                    written: written.into(),
                    size: file.len(),
                })),
                Err(error) => (!is_absent(&error)).then_some(Err((path, error))),
            }
        };
        for found in (folders.into_par_iter().filter_map(stored)).collect::<Vec<_>>() {
            match found {
                Ok(stored) => listing.sessions.push(stored),
                Err(failure) => listing.unreadable.push(failure),
            }
        }
        listing
    }

    /// Adds to `unreadable` what exists and cannot be searched.
    pub fn folders(
        &self,
        root: &Path,
        unreadable: &mut Vec<(PathBuf, io::Error)>,
    ) -> Vec<(SessionId, PathBuf)> {
        let mut entries = |folder: PathBuf| match fs::read_dir(&folder) {
            Ok(entries) => Vec::from_iter(entries.flatten().map(|entry| entry.path())),
            Err(error) => {
                if !is_absent(&error) || (folder == root && (root.exists() || is_cut_off(root))) {
                    unreadable.push((folder, error));
                }
                Vec::new()
            }
        };
        let mut level = vec![root.to_owned()];
        for _ in 0..self.depth {
            level = level.into_iter().flat_map(&mut entries).collect();
        }
        let named = |folder: PathBuf| Some(((self.id)(folder.file_name()?.to_str()?)?, folder));
        level.into_iter().filter_map(named).collect()
    }
}

/// A link to a disk that is not mounted must not pass for an account with no sessions.
pub fn is_cut_off(path: &Path) -> bool {
    path.ancestors().any(|it| it.is_symlink() && !it.exists())
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
