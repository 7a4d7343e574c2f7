//! Panes that are made before their commands are known, for terminals that take all at once.

use std::collections::VecDeque;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Tab;
use crate::system::{files, interrupt, text};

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

    /// Has the next pane run the tab's command, after setting its title by the OSC sequence of this number.
    pub fn fill(&mut self, tab: &Tab, sequence: u8, title: &str) -> Result<()> {
        let script = self.free.pop_front().context("no pane is waiting")?;
        let path = script.with_extension("run");
        let (title, command) = (text::shell_word(title), tab.shell_line());
        let steps = format!(
            "/bin/rm -f \"$0.run\"\nprintf '\\033]{sequence};%s\\007' {title}\nexec {command}\n"
        );
        files::replace(&path, steps.as_bytes())?;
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
