//! tmux: a window for each tab, in the current session or else in one named `pfr`.

mod idle_pane;

use anyhow::{Context, Result};

use super::program::Program;
use super::{Handle, Key, Options, Tab, Terminal};
use crate::model::Check;
use crate::system::environment::Environment;
use crate::system::text;

const OWN_SESSION: &str = "pfr";
const NEW_WINDOW: &str = "#{pane_id} #{session_name}:#{window_index}";

struct Tmux {
    program: Program,
    reuse_panes: bool,
    /// The id of the session that pfr runs in. `TMUX` alone does not tell: it outlives its server.
    current_session: Option<String>,
    opened: Vec<Handle>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    Box::new(Tmux {
        program: Program::new("tmux", environment),
        reuse_panes: options.reuse_panes,
        current_session: None,
        opened: Vec::new(),
    })
}

impl Tmux {
    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let arguments: Vec<_> = arguments.iter().map(|it| one_argument(it)).collect();
        // Without -u and a UTF-8 locale, tmux prints `_` for tabs and for all that is not ASCII.
        let mut line = vec!["-u"];
        line.extend(arguments.iter().map(String::as_str));
        self.program.ask(&line)
    }

    /// tmux executes a command of two or more words itself, without a shell.
    fn launch(&self, verb: &[&str], tab: &Tab) -> Result<String> {
        let mut line = [verb, &["--"]].concat();
        line.extend(tab.command.iter().map(String::as_str));
        self.ask(&line)
    }

    fn find_current_session(&self) -> Option<String> {
        self.program.environment.get("TMUX")?;
        let id = self.ask(&["display-message", "-p", "#{session_id}"]).ok()?;
        Some(id.trim().to_owned()).filter(|id| !id.is_empty())
    }

    fn new_window(&self, tab: &Tab) -> Result<Handle> {
        let own = format!("={OWN_SESSION}");
        let mut sessions = self.current_session.iter().chain([&own]);
        let session = sessions.find(|it| self.ask(&["has-session", "-t", it]).is_ok());
        // After the last window, not in the first gap, so that the tabs stay in order.
        let end = session.map(|session| format!("{session}:{{end}}"));
        let mut verb = match &end {
            Some(end) => vec!["new-window", "-a", "-t", end],
            // At the detached default of 80x24 an agent's dialogs do not fit.
            None => vec!["new-session", "-s", OWN_SESSION, "-x", "200", "-y", "50"],
        };
        let name = without_formats(&tab.plain_title());
        verb.extend(["-d", "-n", &name, "-P", "-F", NEW_WINDOW]);
        let answer = self.launch(&verb, tab)?;
        let (id, place) = answer.split_once(' ').context("tmux named no new pane")?;
        Ok(Handle {
            id: id.into(),
            place: text::one_line(place),
        })
    }
}

impl Terminal for Tmux {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        if self.opened.is_empty() {
            self.current_session = self.find_current_session();
        }
        let idle = self.reuse_panes.then(|| idle_pane::find(self, tab));
        let Some(pane) = idle.flatten() else {
            let window = self.new_window(tab)?;
            self.opened.push(window.clone());
            return Ok(window);
        };
        self.opened.push(pane.clone());
        self.launch(&["respawn-pane", "-k", "-t", &pane.id], tab)?;
        Ok(pane)
    }

    fn screen(&self, tab: &Handle) -> Option<String> {
        let pane = tab.known_id()?;
        self.ask(&["capture-pane", "-p", "-J", "-t", pane]).ok()
    }

    fn send(&self, tab: &Handle, keys: &[Key]) -> bool {
        let Some(pane) = tab.known_id() else {
            return false;
        };
        // Copy mode would swallow the keys, and synchronize-panes would give them to other panes.
        let diverted = "#{pane_in_mode}#{pane_synchronized}";
        let state = self.ask(&["display-message", "-p", "-t", pane, diverted]);
        let mut line = vec!["send-keys", "-t", pane];
        line.extend(keys.iter().map(|key| match key {
            Key::Up => "Up",
            Key::Down => "Down",
            Key::Enter => "Enter",
            Key::Escape => "Escape",
        }));
        state.is_ok_and(|state| state.trim() == "00") && self.ask(&line).is_ok()
    }

    fn attach_command(&self) -> Option<String> {
        if self.current_session.is_some() {
            return None;
        }
        let (session, _) = self.opened.first()?.place.split_once(':')?;
        // A `TMUX` left by a dead server still chose the socket of the new one.
        let server = self.program.environment.get("TMUX");
        let socket = server.and_then(|server| server.split(',').next());
        let socket = socket.map(|path| format!(" -S {}", text::shell_word(path)));
        let (socket, session) = (socket.unwrap_or_default(), text::shell_word(session));
        Some(format!("tmux{socket} attach -t {session}"))
    }

    fn checks(&self) -> Vec<Check> {
        let mut checks = vec![self.program.check("tmux", "-V")];
        if self.reuse_panes && self.program.environment.find("ps").is_none() {
            let detail = "ps is not in PATH, so no pane is known to be idle and none is reused";
            checks.push(Check::warn("ps", detail, "install procps"));
        }
        checks
    }
}

/// A final `;` would end the tmux command, even after `--`.
fn one_argument(argument: &str) -> String {
    match argument.strip_suffix(';') {
        Some(start) => format!("{start}\\;"),
        None => argument.into(),
    }
}

/// tmux runs `#(…)` in a window's name. `##` is a plain `#`, except before `[`, a style.
fn without_formats(title: &str) -> String {
    title.replace("#[", "# [").replace('#', "##")
}
