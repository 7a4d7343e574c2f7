//! kitty, through its remote-control socket. Where it has none, pfr starts a kitty that does.

mod listing;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::program::Program;
use super::{Handle, Key, Options, Position, Tab, Terminal, key_bytes};
use crate::model::{Check, Group, Place, TabLayout};
use crate::system::environment::Environment;
use crate::system::files;

struct Kitty {
    program: Program,
    windows: bool,
    socket: Option<String>,
    /// Holds the socket of a kitty that pfr started, so remote control ends with this run.
    private_folder: Option<TempDir>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Kitty {
        program: Program::new("kitty", environment),
        windows: options.windows,
        socket: Some(options.server.clone()).filter(|socket| !socket.is_empty()),
        private_folder: None,
    })
}

/// kitty sets no `TERM_PROGRAM`, and so keeps that of a terminal it was started from.
pub fn is_around(environment: &Environment) -> bool {
    let no_other = environment.get("TERM_PROGRAM").is_none();
    environment.get("TERM") == Some("xterm-kitty")
        || no_other && environment.get("KITTY_WINDOW_ID").is_some()
}

pub fn place(environment: &Environment) -> Option<Place> {
    Some(Place {
        terminal: is_around(environment).then(|| "kitty".into())?,
        server: environment.get("KITTY_LISTEN_ON")?.into(),
        pane: environment.get("KITTY_WINDOW_ID")?.into(),
        ..Place::default()
    })
}

impl Kitty {
    fn remote(&self, socket: &str, arguments: &[&str]) -> Result<String> {
        self.program.ask(&remote_line(socket, arguments))
    }

    fn users_socket(&self) -> Option<String> {
        let socket = self.program.environment.get("KITTY_LISTEN_ON")?;
        self.remote(socket, &["ls"]).ok().map(|_| socket.into())
    }

    fn type_into(&self, tab: &Handle, text: &str) -> bool {
        // `send-text` succeeds even when no window matches; `get-text` does not.
        let (Some(socket), Some(_)) = (&self.socket, self.screen(tab)) else {
            return false;
        };
        let window = format!("--match=id:{}", tab.id);
        let line = remote_line(socket, &["send-text", &window, "--stdin"]);
        self.program.feed(&line, text)
    }

    fn start_with(&mut self, tab: &Tab) -> Result<Handle> {
        let folder = files::private_temporary_folder(&self.program.environment)?;
        let socket = format!("unix:{}/kitty", folder.path().display());
        let title = tab.plain_title();
        let window_title = format!("--title={title}");
        let mut line = vec!["--listen-on", &socket];
        line.extend(["-o", "allow_remote_control=socket-only"]);
        line.extend(["-o", "startup_session=none"]);
        line.extend(self.windows.then_some(window_title.as_str()));
        line.extend(tab.command.iter().map(String::as_str));
        let id = self.program.start(&line, || self.first_window(&socket))?;
        let in_tab = format!("--match=window_id:{id}");
        // The tab is open, with or without its title.
        let _ = self.remote(&socket, &["set-tab-title", &in_tab, "--", &title]);
        (self.socket, self.private_folder) = (Some(socket), Some(folder));
        Ok(Handle::with_id(&id))
    }

    fn first_window(&self, socket: &str) -> Option<String> {
        let groups = listing::parse(&self.remote(socket, &["ls"]).ok()?);
        Some(groups.first()?.panes().next()?.id.clone())
    }
}

impl Terminal for Kitty {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        self.socket = self.socket.take().or_else(|| self.users_socket());
        let Some(socket) = &self.socket else {
            return self.start_with(tab);
        };
        let title = tab.plain_title();
        let tab_title = format!("--tab-title={title}");
        let window_title = format!("--os-window-title={title}");
        let in_tab_of = |pane: &Handle| Some(format!("--match=window_id:{}", pane.known_id()?));
        let matching;
        let mut line = vec!["launch", "--keep-focus"];
        match tab.position {
            Position::Anywhere if !self.windows => line.extend([&tab_title, "--type=tab"]),
            Position::Anywhere | Position::Tab { beside: None, .. } => {
                line.extend([&tab_title, "--type=os-window"]);
                line.extend(self.windows.then_some(window_title.as_str()));
            }
            Position::Tab {
                beside: Some(pane), ..
            } => {
                matching = in_tab_of(pane).context("its window has no id")?;
                line.extend([&tab_title, "--type=tab", &matching]);
            }
            Position::Split(pane, split) => {
                matching = in_tab_of(pane).context("its window has no id")?;
                // kitty splits the tab's active window, and only in this layout, which may be disabled.
                self.remote(socket, &["goto-layout", &matching, "splits"])
                    .ok();
                let window = format!("--match=id:{}", pane.id);
                self.remote(socket, &["focus-window", &window])?;
                let location = match split.is_below {
                    true => "--location=hsplit",
                    false => "--location=vsplit",
                };
                line.extend([matching.as_str(), location]);
            }
            Position::InPlaceOf(pane) => {
                let is_typed = self.type_into(pane, &tab.typed_line());
                return is_typed
                    .then(|| pane.clone())
                    .context("its window has gone");
            }
        }
        line.push("--");
        line.extend(tab.command.iter().map(String::as_str));
        Ok(Handle::with_id(&self.remote(socket, &line)?))
    }

    fn groups(&self) -> Vec<Group> {
        let socket = self.socket.as_deref();
        let socket = socket.or(self.program.environment.get("KITTY_LISTEN_ON"));
        let listed = socket.and_then(|socket| self.remote(socket, &["ls"]).ok());
        listing::parse(&listed.unwrap_or_default())
    }

    fn arrange(&self, active: &Handle, layout: &TabLayout) {
        let is_other =
            layout.panes.len() > 1 && !["", "splits"].contains(&layout.arrangement.as_str());
        if let Some(socket) = self.socket.as_ref().filter(|_| is_other) {
            let in_tab = format!("--match=window_id:{}", active.id);
            self.remote(socket, &["goto-layout", &in_tab, "--", &layout.arrangement])
                .ok();
        }
    }

    fn screen(&self, tab: &Handle) -> Option<String> {
        let window = format!("--match=id:{}", tab.known_id()?);
        self.remote(self.socket.as_ref()?, &["get-text", &window])
            .ok()
    }

    fn send(&self, tab: &Handle, keys: &[Key]) -> bool {
        self.type_into(tab, &key_bytes(keys))
    }

    fn checks(&self) -> Vec<Check> {
        let program = self.program.check("kitty", "--version");
        if !program.fix.is_empty() {
            return vec![program];
        }
        let socket = match self.users_socket() {
            Some(socket) => Check::ok("kitty_socket", socket),
            None => Check::ok(
                "kitty_socket",
                "none, so sessions open in a new kitty; `allow_remote_control socket-only` and `listen_on` in kitty.conf give tabs in this one",
            ),
        };
        vec![program, socket]
    }
}

fn remote_line<'a>(socket: &'a str, arguments: &[&'a str]) -> Vec<&'a str> {
    [&["@", "--to", socket], arguments].concat()
}
