//! What the tests and the fake terminals tell each other.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const QUIRKS: &str = "terminal.json";

/// How the terminal differs from a healthy, running, up-to-date one.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Quirks {
    pub fault: Option<Fault>,
    /// The fault strikes the first tab only.
    pub recovers: bool,
    /// No instance is running, so there is none to ask for a tab.
    pub stopped: bool,
    /// Of Ghostty on Linux. A `-dev` version has `+new-tab`, and is the default.
    pub version: Option<String>,
    /// The error of every AppleScript that talks to the terminal.
    pub refusal: Option<String>,
    /// Ghostty's `shell-integration = bash`.
    pub forces_integration: bool,
    /// Ghostty's `macos-titlebar-style = hidden`.
    pub hides_title_bar: bool,
    /// tmux's answer to `#{pane_in_mode}`.
    pub copy_mode: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Fault {
    /// Exits 1 with this message, and opens nothing.
    Fails(String),
    /// Starts the command, then exits 1 with this message.
    FailsAfterOpening(String),
    /// Reports success for a tab with no process in it.
    DeadTab,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct OpenedTab {
    pub title: String,
    pub command: Vec<String>,
    /// `tab`, `window`, `instance` (a terminal of its own), `keystrokes`, `respawn`, or the side of a split.
    pub kind: String,
    /// The session in tmux; in WezTerm, a tab's window or a window's workspace.
    pub session: String,
    pub directory: PathBuf,
    /// 0 when nothing was started.
    pub pid: u32,
}

/// Tabs are numbered from 1. Each has its `json`, its `output` and a socket for `keys`.
pub fn tab_file(folder: &Path, id: &str, extension: &str) -> PathBuf {
    folder.join(format!("tab-{id}.{extension}"))
}

pub fn tab(folder: &Path, id: &str) -> Option<OpenedTab> {
    serde_json::from_slice(&fs::read(tab_file(folder, id, "json")).ok()?).ok()
}

pub fn tabs(folder: &Path) -> Vec<OpenedTab> {
    let ids = (1..).map(|id: u32| id.to_string());
    ids.map_while(|id| tab(folder, &id)).collect()
}

/// What the tab has shown since it was last cleared.
pub fn screen(folder: &Path, id: &str) -> Option<String> {
    let output = fs::read(tab_file(folder, id, "output")).ok()?;
    let output = String::from_utf8_lossy(&output);
    let visible = output.rsplit("\x1b[2J").next()?;
    let lines = visible.split_inclusive('\n');
    let visible = String::from_iter(lines.filter_map(|line| line.rsplit("\r\x1b[K").next()));
    Some(console::strip_ansi_codes(&visible).replace('\r', ""))
}
