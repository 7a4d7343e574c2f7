//! The tabs of the machine's tmux server: the user's keyboard and screen.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use regex::Regex;

use super::{Machine, wait_until};

#[derive(Clone)]
pub struct Tab<'m> {
    machine: &'m Machine,
    pub pane: String,
}

impl Machine {
    pub fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.run(&[&["tmux", "-u"], arguments].concat());
        output.exits(0).stdout.trim_end_matches('\n').into()
    }

    /// Every pane, whoever opened it.
    pub fn tabs(&self) -> Vec<Tab<'_>> {
        let panes = self.run(&["tmux", "list-panes", "-a", "-F", "#{pane_id}"]);
        panes.stdout.lines().map(|pane| self.tab(pane)).collect()
    }

    /// Opens a login shell in `dir`.
    pub fn open_tab(&self, dir: &Path) -> Tab<'_> {
        let verb = if self.tabs().is_empty() {
            "new-session"
        } else {
            "new-window"
        };
        let dir = dir.to_str().unwrap().replace('#', "##");
        self.tab(&self.tmux(&[verb, "-d", "-P", "-F", "#{pane_id}", "-c", &dir]))
    }

    pub fn tab(&self, pane: &str) -> Tab<'_> {
        Tab {
            machine: self,
            pane: pane.into(),
        }
    }
}

impl Tab<'_> {
    /// What the tab shows and has scrolled past; nothing once it has closed.
    pub fn screen(&self) -> String {
        let capture = ["tmux", "-u", "capture-pane", "-pJ", "-S-", "-t", &self.pane];
        self.machine.run(&capture).stdout
    }

    pub fn shows(&self, pattern: &str) -> bool {
        Regex::new(pattern).unwrap().is_match(&self.screen())
    }

    #[track_caller]
    pub fn wait_for(&self, pattern: &str) {
        let what = format!("tab {} shows {pattern:?}", self.pane);
        wait_until(&what, || self.shows(pattern));
    }

    /// The directory of the program in the foreground.
    pub fn dir(&self) -> PathBuf {
        self.show("#{pane_current_path}").into()
    }

    /// The name of the program in the foreground.
    pub fn program(&self) -> String {
        self.show("#{pane_current_command}")
    }

    /// Expands a tmux format.
    pub fn show(&self, format: &str) -> String {
        let display = ["display-message", "-p", "-t", &self.pane, format];
        self.machine.tmux(&display)
    }

    /// Presses keys, named as tmux names them.
    pub fn press(&self, keys: &[&str]) {
        let send = ["send-keys", "-t", &self.pane];
        self.machine.tmux(&[&send, keys].concat());
    }

    /// Types a line to a shell, or to anything else that reads lines.
    pub fn enter(&self, line: &str) {
        self.press(&["-l", "--", line]);
        self.press(&["Enter"]);
    }

    /// Submits a line to an agent, which takes an Enter that comes with text for part of a paste.
    pub fn say(&self, line: &str) {
        let copies = || self.screen().matches(line).count();
        let before = copies();
        self.machine.tmux(&["set-buffer", "--", line]);
        self.machine
            .tmux(&["paste-buffer", "-dp", "-t", &self.pane]);
        wait_until(&format!("{line:?} is typed"), || copies() > before);
        thread::sleep(Duration::from_millis(300));
        self.press(&["Enter"]);
    }
}
