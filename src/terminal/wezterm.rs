//! WezTerm, through `wezterm cli`.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::program::Program;
use super::{Handle, Key, Options, Position, Split, Tab, Terminal, key_bytes};
use crate::model::{self, Area, Check, Group, LivePane, Place, TabLayout};
use crate::system::environment::Environment;

const SOCKET: &str = "WEZTERM_UNIX_SOCKET";

struct WezTerm {
    program: Program,
    windows: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pane {
    window_id: u64,
    tab_id: u64,
    pane_id: u64,
    workspace: String,
    tab_title: String,
    title: String,
    /// A `file://` URL.
    cwd: String,
    tty_name: Option<String>,
    left_col: u16,
    top_row: u16,
    size: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Size {
    cols: u16,
    rows: u16,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    let mut environment = environment.clone();
    if !options.server.is_empty() {
        environment.set(SOCKET, &options.server);
    }
    Box::new(WezTerm {
        program: Program::new("wezterm", &environment),
        windows: options.windows,
    })
}

pub fn is_around(environment: &Environment) -> bool {
    environment.get("TERM_PROGRAM") == Some("WezTerm")
}

pub fn place(environment: &Environment) -> Option<Place> {
    Some(Place {
        terminal: is_around(environment).then(|| "wezterm".into())?,
        server: environment.get(SOCKET)?.into(),
        pane: environment.get("WEZTERM_PANE")?.into(),
        ..Place::default()
    })
}

impl From<&Pane> for model::Pane {
    fn from(pane: &Pane) -> Self {
        let path = pane
            .cwd
            .strip_prefix("file://")
            .and_then(|rest| Some(&rest[rest.find('/')?..]));
        Self {
            id: pane.pane_id.to_string(),
            directory: percent_decode_str(path.unwrap_or_default())
                .decode_utf8_lossy()
                .into(),
            area: Area {
                start: [pane.left_col, pane.top_row],
                size: [pane.size.cols, pane.size.rows],
            },
            live: LivePane {
                tty: pane.tty_name.clone().unwrap_or_default(),
                title: pane.title.clone(),
                ..LivePane::default()
            },
            ..Self::default()
        }
    }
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

    fn type_into(&self, tab: &Handle, text: &str) -> bool {
        tab.known_id().is_some_and(|pane| {
            let line = cli_line(&["send-text", "--pane-id", pane, "--no-paste"]);
            self.program.feed(&line, text)
        })
    }

    fn start_with(&mut self, command: &[&str]) -> Result<Handle> {
        // If these are set, they name a WezTerm that has died.
        let environment = self.program.environment.clone();
        self.program.environment = environment.without([SOCKET, "WEZTERM_PANE"]);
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
        let id = |pane: &Handle| {
            let id = pane.known_id().context("its pane has no id");
            id.map(|id| format!("--pane-id={id}"))
        };
        let create = |verb: &[&str]| {
            let id = self.cli(&[verb, &["--"], &command].concat());
            id.map(|id| Handle::with_id(&id))
        };
        let handle = match (tab.position, self.own_pane()) {
            (_, None) => self.start_with(&command)?,
            (Position::InPlaceOf(pane), _) => {
                let is_typed = self.type_into(pane, &tab.typed_line());
                return is_typed.then(|| pane.clone()).context("its pane has gone");
            }
            (Position::Split(pane, Split { is_below, percent }), _) => {
                let side = if is_below { "--bottom" } else { "--right" };
                let share = format!("--percent={percent}");
                return create(&["split-pane", &id(pane)?, side, &share]);
            }
            (
                Position::Tab {
                    beside: Some(pane), ..
                },
                _,
            ) => create(&["spawn", &id(pane)?])?,
            (Position::Anywhere, Some(own)) if !self.windows => {
                create(&["spawn", &format!("--window-id={}", own.window_id)])?
            }
            // A new window goes to the default workspace, which need not be the one on screen.
            (_, Some(own)) => {
                let workspace = format!("--workspace={}", own.workspace);
                create(&["spawn", "--new-window", &workspace])?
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
        self.type_into(tab, &key_bytes(keys))
    }

    fn groups(&self) -> Vec<Group> {
        let tab = |(number, panes): (u32, &[Pane])| TabLayout {
            id: panes[0].tab_id.to_string(),
            number: Some(number),
            name: Some(panes[0].tab_title.clone()).filter(|name| !name.is_empty()),
            panes: panes.iter().map(model::Pane::from).collect(),
            ..TabLayout::default()
        };
        let group = |panes: &[Pane]| Group {
            name: panes[0].window_id.to_string(),
            tabs: (0..)
                .zip(panes.chunk_by(|a, b| a.tab_id == b.tab_id))
                .map(tab)
                .collect(),
            ..Group::default()
        };
        let panes = self.panes();
        panes
            .chunk_by(|a, b| a.window_id == b.window_id)
            .map(group)
            .collect()
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check("wezterm", "--version")]
    }
}

/// With no window on screen, `cli` would otherwise start an invisible server and use that.
fn cli_line<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["cli", "--no-auto-start"], arguments].concat()
}
