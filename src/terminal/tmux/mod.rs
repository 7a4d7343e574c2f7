//! tmux. Its sessions are groups, and its windows are tabs.

mod listing;
mod resurrect;
mod socket;

use std::process::Command;

use anyhow::{Context, Result};

use self::socket::Socket;
use super::program::{ANSWER_LIMIT, Program};
use super::{Handle, Key, Options, Position, Tab, Terminal, short_name};
use crate::model::{Check, Group, Place, TabLayout};
use crate::system::environment::Environment;
use crate::system::{child, text};

const OWN_SESSION: &str = "pfr";
const NEW_PANE: &str = "#{pane_id} #{session_name}:#{window_index}";
/// At the detached default of 80 by 24 an agent's dialogs do not fit.
const ROOMY: [u16; 2] = [200, 50];

struct Tmux {
    program: Program,
    socket: Socket,
    /// The server is that of `TMUX`, or the default where that is not set.
    is_own: bool,
    is_flat: bool,
    /// The sessions that this run has made.
    made: Vec<String>,
    /// The session that took the last tab with no place of its own.
    of_strays: Option<String>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    let socket = Socket::new(&options.server, environment);
    let is_own = socket == Socket::new("", environment);
    let of_another_server = ["TMUX", "TMUX_PANE"].into_iter().filter(|_| !is_own);
    Box::new(Tmux {
        program: Program::new("tmux", &environment.clone().without(of_another_server)),
        socket,
        is_own,
        is_flat: options.is_flat,
        made: Vec::new(),
        of_strays: None,
    })
}

pub fn place(environment: &Environment) -> Option<Place> {
    Some(Place {
        server: socket::of_own_server(environment)
            .unwrap_or_default()
            .into(),
        ..Place::in_tmux(environment.get("TMUX_PANE")?)
    })
}

impl Tmux {
    fn ask(&self, arguments: &[&str]) -> Result<String> {
        child::output(&mut self.command(&[arguments.to_vec()])?, ANSWER_LIMIT)
    }

    /// tmux stops at the first of these that fails.
    fn command(&self, commands: &[Vec<impl AsRef<str>>]) -> Result<Command> {
        let mut tmux = self.program.command()?;
        // Without -u and a UTF-8 locale, tmux prints `_` for tabs and for all that is not ASCII.
        tmux.arg("-u");
        if !self.is_own {
            tmux.args(self.socket.flags());
        }
        for (position, words) in commands.iter().enumerate() {
            tmux.args((position > 0).then_some(";"));
            tmux.args(words.iter().map(|it| one_argument(it.as_ref())));
        }
        Ok(tmux)
    }

    fn show(&self, pane: &str, format: &str) -> Result<String> {
        let answer = self.ask(&["display-message", "-p", "-t", pane, format])?;
        Ok(answer.trim().into())
    }

    fn create(&self, verb: &[impl AsRef<str>], tab: &Tab) -> Result<Handle> {
        Ok(self.create_all(&[self.creation(verb, tab)])?.remove(0))
    }

    /// At least one pane. They count by what tmux prints, since the user's hooks run after each,
    /// and may be slow or fail.
    fn create_all(&self, creations: &[Vec<String>]) -> Result<Vec<Handle>> {
        let limit = ANSWER_LIMIT * creations.len().try_into()?;
        let said = child::run(&mut self.command(creations)?, "", limit)?;
        let panes = Vec::from_iter(said.stdout.lines().filter_map(new_pane));
        let (status, why) = (said.status, text::one_line(&said.stderr));
        anyhow::ensure!(!panes.is_empty(), "tmux failed ({status}): {why}");
        Ok(panes)
    }

    /// tmux executes a command of two or more words itself, without a shell.
    fn creation(&self, verb: &[impl AsRef<str>], tab: &Tab) -> Vec<String> {
        let name = self.window_name(tab);
        let name = name.map(|name| without_formats(&text::one_line(&name)));
        let mut line = Vec::from_iter(verb.iter().map(AsRef::as_ref));
        line.extend(["-d", "-P", "-F", NEW_PANE]);
        line.extend(name.iter().flat_map(|name| ["-n", name]));
        line.push("--");
        let own = line.into_iter().map(String::from);
        own.chain(tab.command.iter().cloned()).collect()
    }

    /// A window that was recorded without a name is left for tmux to name.
    fn window_name(&self, tab: &Tab) -> Option<String> {
        match tab.position {
            Position::Anywhere if self.is_flat => Some(tab.plain_title()),
            Position::Anywhere => Some(short_name(tab.title)),
            Position::Tab { layout, .. } => (layout.name.clone())
                .or_else(|| layout.number.is_none().then(|| short_name(tab.title))),
            Position::Split(..) | Position::InPlaceOf(_) => None,
        }
    }

    fn session_of(&self, pane: &Handle) -> Option<String> {
        let session = self.show(pane.known_id()?, "#{session_id}").ok();
        session.filter(|id| !id.is_empty())
    }

    /// A session's id and name, if pfr runs in one. `TMUX` alone does not tell: it outlives its server.
    fn current_session(&self) -> Option<(String, String)> {
        self.program.environment.get("TMUX")?;
        let answer = self.ask(&["display-message", "-p", "#{session_id} #{session_name}"]);
        let (id, name) = answer.as_ref().ok()?.trim().split_once(' ')?;
        Some((id.into(), name.into()))
    }

    fn open_anywhere(&mut self, tab: &Tab) -> Result<Handle> {
        // Its last window may have closed since, or it may have been renamed.
        let known = self.of_strays.as_ref();
        if let Some(Ok(opened)) = known.map(|session| self.new_window(session, &[], tab)) {
            return Ok(opened);
        }
        let current = self.is_flat.then(|| self.current_session()).flatten();
        let mut sessions = (current.map(|it| it.0).into_iter()).chain([format!("={OWN_SESSION}")]);
        let session = sessions.find(|it| self.ask(&["has-session", "-t", it]).is_ok());
        let opened = match &session {
            Some(session) => self.new_window(session, &[], tab),
            None => self.new_session(OWN_SESSION, ROOMY, tab),
        };
        let session = session.unwrap_or(format!("={OWN_SESSION}"));
        self.of_strays = opened.is_ok().then_some(session);
        opened
    }

    fn open_as(
        &mut self,
        group: &str,
        layout: &TabLayout,
        numbers: &[u32],
        beside: Option<&Handle>,
        tab: &Tab,
    ) -> Result<Handle> {
        let is_recorded = layout.number.is_some();
        // Where that pane has closed, the session is found by its name, or made again.
        if let Some(session) = beside.and_then(|pane| self.session_of(pane)) {
            return self.new_window(&session, numbers, tab);
        }
        let size = Some(layout.size())
            .filter(|size| is_recorded && size.iter().all(|it| (2..=10_000).contains(it)));
        // tmux puts a backslash before these in a session's name, and had done so in this one.
        let plain = group.replace("\\$", "$").replace("\\\\", "\\");
        let Ok(mut first) = self.new_session(&plain, size.unwrap_or(ROOMY), tab) else {
            // The user's configuration may have made that session as the server started.
            return self.new_window(&format!("={group}"), numbers, tab);
        };
        let (session, number) = first.place.rsplit_once(':').unwrap_or_default();
        if let Some(own) = layout.number.filter(|own| own.to_string() != number)
            && let Ok(id) = self.show(&first.id, "#{session_id}")
            && self
                .ask(&["move-window", "-s", &first.id, "-t", &format!("{id}:{own}")])
                .is_ok()
        {
            first.place = format!("{session}:{own}");
        }
        Ok(first)
    }

    fn new_session(&mut self, session: &str, size: [u16; 2], tab: &Tab) -> Result<Handle> {
        self.socket.prepare();
        let [width, height] = size.map(|it| it.to_string());
        let session = without_formats(&text::escaped(session));
        let folder = without_formats(&tab.directory.to_string_lossy());
        let verb = [
            "new-session",
            "-s",
            &session,
            "-x",
            &width,
            "-y",
            &height,
            "-c",
            &folder,
        ];
        let first = self.create(&verb, tab)?;
        self.made.push(first.group().into());
        Ok(first)
    }

    /// With the first of these numbers that is free, or else after the last window.
    fn new_window(&self, session: &str, numbers: &[u32], tab: &Tab) -> Result<Handle> {
        let create = |number| self.create(&new_window_verb(session, number), tab);
        let numbered = numbers.iter().find_map(|&it| create(Some(it)).ok());
        numbered.map_or_else(|| create(None), Ok)
    }
}

impl Terminal for Tmux {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        match tab.position {
            Position::Anywhere => self.open_anywhere(tab),
            Position::Tab {
                group,
                layout,
                beside,
                first_spare,
                ..
            } => {
                // A tab whose number is taken must not take the next one's.
                let spare = (first_spare..=u32::MAX).take(9);
                let numbers = layout
                    .number
                    .map(|own| Vec::from_iter([own].into_iter().chain(spare)));
                self.open_as(group, layout, &numbers.unwrap_or_default(), beside, tab)
            }
            Position::Split(pane, split) => {
                let (pane, share) = (
                    pane.known_id().context("its pane has no id")?,
                    format!("{}%", split.percent),
                );
                let direction = if split.is_below { "-v" } else { "-h" };
                self.create(&["split-window", direction, "-l", &share, "-t", pane], tab)
            }
            Position::InPlaceOf(pane) => {
                let mut line = vec!["respawn-pane", "-k", "-t", &pane.id, "--"];
                line.extend(tab.command.iter().map(String::as_str));
                self.ask(&line)?;
                Ok(pane.clone())
            }
        }
    }

    fn open_together(&mut self, tabs: &[Tab]) -> Vec<Handle> {
        let session = match tabs.first().map(|tab| tab.position) {
            Some(Position::Anywhere) => self.of_strays.clone(),
            Some(Position::Tab { beside, .. }) => beside.and_then(|it| self.session_of(it)),
            _ => None,
        };
        let Some(session) = session else {
            return Vec::new();
        };
        let creation = |tab: &Tab| {
            let number = match tab.position {
                Position::Tab { layout, .. } => layout.number,
                _ => None,
            };
            self.creation(&new_window_verb(&session, number), tab)
        };
        let creations = Vec::from_iter(tabs.iter().map(creation));
        self.create_all(&creations).unwrap_or_default()
    }

    fn opens_at_once(&self) -> bool {
        true
    }

    fn server(&self) -> String {
        self.socket.path()
    }

    fn groups(&self) -> Vec<Group> {
        let listed = self.ask(&["list-panes", "-a", "-F", listing::FORMAT]);
        listing::parse(&listed.unwrap_or_default())
    }

    fn restore_titles(&self, groups: &mut [Group]) {
        let folder = self
            .ask(&["show-options", "-gqv", "@resurrect-dir"])
            .unwrap_or_default();
        resurrect::restore_titles(groups, folder.trim(), &self.program.environment);
    }

    /// What fails here costs only the exact sizes, or the focus.
    fn arrange(&self, active: &Handle, layout: &TabLayout) {
        let pane = active.id.as_str();
        if layout.panes.len() > 1 && !layout.arrangement.is_empty() {
            // On a screen of another size tmux would take the same from each pane, however narrow.
            let [width, height] = layout.size();
            let screen = self.show(
                pane,
                "#{?session_attached,#{window_width}x#{window_height},}",
            );
            if screen.is_ok_and(|size| size.is_empty() || size == format!("{width}x{height}")) {
                self.ask(&["select-layout", "-t", pane, "--", &layout.arrangement])
                    .ok();
            }
            self.ask(&["select-pane", "-t", pane]).ok();
        }
        if layout.is_active && self.made.iter().any(|made| made == active.group()) {
            self.ask(&["select-window", "-t", pane]).ok();
        }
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
        let state = self.show(pane, diverted);
        let mut line = vec!["send-keys", "-t", pane];
        line.extend(keys.iter().map(|key| match key {
            Key::Up => "Up",
            Key::Down => "Down",
            Key::Enter => "Enter",
            Key::Escape => "Escape",
        }));
        state.is_ok_and(|state| state == "00") && self.ask(&line).is_ok()
    }

    fn lead_to(&self, tab: &Handle) -> Option<String> {
        let (pane, session) = (tab.known_id()?, tab.group());
        // Someone who is attached keeps their view.
        if self
            .show(pane, "#{session_attached}")
            .is_ok_and(|count| count == "0")
        {
            self.ask(&["select-window", "-t", pane]).ok();
            self.ask(&["select-pane", "-t", pane]).ok();
        }
        // The server that pfr seemed to run in may be one that it has just started.
        let verb = match self.current_session() {
            Some((_, current)) if self.made.contains(&current) => None,
            Some((_, current)) if current == session => return None,
            current => current.map(|_| vec!["switch-client".into()]),
        };
        let verb = verb.unwrap_or([self.socket.flags(), vec!["attach".into()]].concat());
        let target = ["-t".into(), session.into()];
        Some(format!(
            "tmux {}",
            text::shell_command(&[&verb[..], &target].concat())
        ))
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check("tmux", "-V")]
    }
}

/// With no number, after the last window and not in the first gap, so that tabs stay in order.
fn new_window_verb(session: &str, number: Option<u32>) -> Vec<String> {
    let (flags, window) = match number {
        Some(number) => (&["-t"][..], number.to_string()),
        None => (&["-a", "-t"][..], "{end}".into()),
    };
    let verb = ["new-window"].iter().chain(flags).map(|&word| word.into());
    verb.chain([format!("{session}:{window}")]).collect()
}

/// From what `NEW_PANE` prints. The user's hooks may print other lines.
fn new_pane(line: &str) -> Option<Handle> {
    let (id, place) = line.split_once(' ').filter(|_| line.starts_with('%'))?;
    Some(Handle {
        id: id.into(),
        place: text::one_line(place),
    })
}

/// A final `;` would end the tmux command, even after `--`.
fn one_argument(argument: &str) -> String {
    match argument.strip_suffix(';') {
        Some(start) => format!("{start}\\;"),
        None => argument.into(),
    }
}

/// tmux runs `#(…)` in a name or a folder. `##` is a plain `#`, except before `[`, a style.
fn without_formats(title: &str) -> String {
    title.replace("#[", "# [").replace('#', "##")
}
