//! Panes that are made before their commands are known, for terminals that take all at once.

use std::collections::VecDeque;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::system::{files, interrupt};

const PATIENCE: Duration = Duration::from_secs(30);

/// Those that are still waiting when this is dropped close.
pub struct WaitingPanes {
    folder: TempDir,
    free: VecDeque<PathBuf>,
}

impl WaitingPanes {
    pub fn new(count: usize) -> Result<Self> {
        // Not TMPDIR: Konsole splits a command at every space, and expands what it can.
        let folder = tempfile::Builder::new()
            .prefix("pfr-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")
            .context("could not create a folder in /tmp")?;
        let free: VecDeque<_> = (0..count)
            .map(|at| folder.path().join(at.to_string()))
            .collect();
        let script = format!("pfr={}\n{}", std::process::id(), include_str!("waiting.sh"));
        for path in &free {
            files::replace(path, script.as_bytes())?;
        }
        Ok(Self { folder, free })
    }

    /// For `/bin/sh` to run, one in each pane.
    pub fn scripts(&self) -> Vec<String> {
        self.free
            .iter()
            .map(|path| path.display().to_string())
            .collect()
    }

    /// Saves the terminal's description of the panes, and returns its path.
    pub fn describe(&self, name: &str, text: &str) -> Result<String> {
        let path = self.folder.path().join(name);
        files::replace(&path, text.as_bytes()).map(|()| path.display().to_string())
    }

    pub fn is_full(&self) -> bool {
        self.free.is_empty()
    }

    /// Has the next pane run this shell text.
    pub fn fill(&mut self, text: &str) -> Result<()> {
        let script = self.free.pop_front().context("no pane is waiting")?;
        let path = script.with_extension("run");
        files::replace(&path, format!("/bin/rm -f \"$0.run\"\n{text}\n").as_bytes())?;
        let start = Instant::now();
        while path.exists() && start.elapsed() < PATIENCE && !interrupt::is_requested() {
            std::thread::sleep(Duration::from_millis(5));
        }
        ensure!(
            std::fs::remove_file(path).is_err(),
            "the terminal made no pane"
        );
        Ok(())
    }
}
