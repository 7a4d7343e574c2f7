//! The folder for tickets and logs, and the lock that lets only one run open sessions at a time.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::Settings;
use crate::system::files;
use crate::ui::Ui;

pub struct Workspace {
    pub folder: PathBuf,
    _locks: Vec<File>,
}

impl Workspace {
    /// In the state folder; or, since a full disk must not stop a recovery, in a temporary one.
    /// The `accounts` folders are locked too, against a run that has another state folder.
    pub fn lock(
        settings: &Settings,
        accounts: impl Iterator<Item = PathBuf>,
        ui: &Ui,
    ) -> Result<Self> {
        let (folder, lock) = match usable(&settings.state_dir) {
            Ok(lock) => (settings.state_dir.clone(), lock),
            Err(error) => {
                let folder = temporary(settings)?;
                ui.warn(&format!(
                    "{error:#}; working in {} instead",
                    folder.display()
                ));
                let lock = usable(&folder)?;
                (folder, lock)
            }
        };
        // In one order, and each once, so that no run waits for itself or for one that waits for it.
        let accounts: BTreeSet<_> = accounts
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();
        let locks: Vec<_> = [lock]
            .into_iter()
            .chain(accounts.iter().flat_map(File::open))
            .collect();
        // Some network disks cannot lock a folder.
        for lock in locks
            .iter()
            .filter(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
        {
            ui.say("waiting for another pfr to finish opening sessions");
            lock.lock().context("could not lock the state folder")?;
        }
        Ok(Self {
            folder,
            _locks: locks,
        })
    }

    pub fn attempts(&self) -> PathBuf {
        self.folder.join("attempts")
    }
}

fn usable(folder: &Path) -> Result<File> {
    files::check_writable(folder)?;
    files::create_private_folder(&folder.join("attempts"))?;
    files::append_to(&folder.join("open.lock"))
}

/// The same for every run of this user, so that the lock still excludes.
fn temporary(settings: &Settings) -> Result<PathBuf> {
    let environment = &settings.environment;
    let base = environment
        .path("XDG_RUNTIME_DIR")
        .or(environment.path("TMPDIR"))
        .unwrap_or("/tmp".into());
    let user = rustix::process::geteuid().as_raw();
    let folder = base.join(format!("pfr-{user}"));
    files::create_private_folder(&folder)?;
    let metadata = fs::symlink_metadata(&folder)?;
    ensure!(
        metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0,
        "{} is not private",
        folder.display()
    );
    Ok(folder)
}
