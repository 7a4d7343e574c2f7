//! WezTerm, through `wezterm cli`.

use anyhow::Result;
use serde::Deserialize;

use super::program::Program;
use super::{Handle, Key, Options, Tab, Terminal, key_bytes};
use crate::model::Check;
use crate::system::environment::Environment;

struct WezTerm {
    program: Program,
    windows: bool,
}

#[derive(Deserialize)]
struct Pane {
    window_id: u64,
    pane_id: u64,
    workspace: String,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(WezTerm {
        program: Program::new("wezterm", environment),
        windows: options.windows,
    })
}

impl WezTerm {
    fn cli(&self, arguments: &[&str]) -> Result<String> {
        self.program.ask(&cli_line(arguments))
    }

    fn panes(&self) -> Vec<Pane> {
        let listing = self.cli(&["list", "--format", "json"]).unwrap_or_default();
        serde_json::from_str(&listing).unwrap_or_default()
    }

    /// The pane that pfr runs in, or else the first. None when WezTerm is not running.
    fn own_pane(&self) -> Option<Pane> {
        let own = self.program.environment.get("WEZTERM_PANE");
        let own = own.and_then(|id| id.parse().ok());
        let panes = self.panes().into_iter();
        panes.min_by_key(|pane| Some(pane.pane_id) != own)
    }

    fn start_with(&mut self, command: &[&str]) -> Result<Handle> {
        // If these are set, they name a WezTerm that has died.
        let environment = self.program.environment.clone();
        self.program.environment = environment.without(["WEZTERM_UNIX_SOCKET", "WEZTERM_PANE"]);
        let line = [&["start", "--"], command].concat();
        self.program.start(&line, || match &self.panes()[..] {
            [] => None,
            [only] => Some(Handle::with_id(&only.pane_id.to_string())),
            // A guess could send keys to a pane of the user's.
            _ => Some(Handle::default()),
        })
    }
}

impl Terminal for WezTerm {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        let command: Vec<_> = tab.command.iter().map(String::as_str).collect();
        let handle = match self.own_pane() {
            None => self.start_with(&command)?,
            Some(own) => {
                let window = format!("--window-id={}", own.window_id);
                // A new window goes to the default workspace, which need not be the one on screen.
                let workspace = format!("--workspace={}", own.workspace);
                let spawn: &[&str] = match self.windows {
                    true => &["spawn", "--new-window", &workspace, "--"],
                    false => &["spawn", &window, "--"],
                };
                Handle::with_id(&self.cli(&[spawn, &command].concat())?)
            }
        };
        if let Some(pane) = handle.known_id() {
            // Releases before April 2023 cannot set titles; the tab is open all the same.
            let _ = self.cli(&["set-tab-title", "--pane-id", pane, "--", &tab.plain_title()]);
        }
        Ok(handle)
    }

    fn screen(&self, tab: &Handle) -> Option<String> {
        self.cli(&["get-text", "--pane-id", tab.known_id()?]).ok()
    }

    fn send(&self, tab: &Handle, keys: &[Key]) -> bool {
        tab.known_id().is_some_and(|pane| {
            let line = cli_line(&["send-text", "--pane-id", pane, "--no-paste"]);
            self.program.feed(&line, &key_bytes(keys))
        })
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check("wezterm", "--version")]
    }
}

/// With no window on screen, `cli` would otherwise start an invisible server and use that.
fn cli_line<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["cli", "--no-auto-start"], arguments].concat()
}
