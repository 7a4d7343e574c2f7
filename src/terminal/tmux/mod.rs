//! tmux. Its sessions are groups, and its windows are tabs.

mod listing;
mod resurrect;
mod socket;

use anyhow::{Context, Result};

use self::socket::Socket;
use super::program::Program;
use super::{Handle, Key, Options, Position, Tab, Terminal, short_name};
use crate::model::{Check, Group, Place, TabLayout};
use crate::system::environment::Environment;
use crate::system::text;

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
        let mut words = if self.is_own {
            Vec::new()
        } else {
            self.socket.flags()
        };
        words.extend(arguments.iter().map(|it| one_argument(it)));
        // Without -u and a UTF-8 locale, tmux prints `_` for tabs and for all that is not ASCII.
        let mut line = vec!["-u"];
        line.extend(words.iter().map(String::as_str));
        self.program.ask(&line)
    }

    fn show(&self, pane: &str, format: &str) -> Result<String> {
        let answer = self.ask(&["display-message", "-p", "-t", pane, format])?;
        Ok(answer.trim().into())
    }

    /// tmux executes a command of two or more words itself, without a shell.
    fn launch(&self, verb: &[&str], tab: &Tab) -> Result<String> {
        let mut line = [verb, &["--"]].concat();
        line.extend(tab.command.iter().map(String::as_str));
        self.ask(&line)
    }

    fn create(&self, verb: &[&str], name: Option<&str>, tab: &Tab) -> Result<Handle> {
        let name = name.map(|name| without_formats(&text::one_line(name)));
        let mut line = [verb, &["-d", "-P", "-F", NEW_PANE]].concat();
        line.extend(name.iter().flat_map(|name| ["-n", name]));
        let answer = self.launch(&line, tab)?;
        let (id, place) = answer.split_once(' ').context("tmux named no new pane")?;
        Ok(Handle {
            id: id.into(),
            place: text::one_line(place),
        })
    }

    /// A session's id and name, if pfr runs in one. `TMUX` alone does not tell: it outlives its server.
    fn current_session(&self) -> Option<(String, String)> {
        self.program.environment.get("TMUX")?;
        let answer = self.ask(&["display-message", "-p", "#{session_id} #{session_name}"]);
        let (id, name) = answer.as_ref().ok()?.trim().split_once(' ')?;
        Some((id.into(), name.into()))
    }

    fn open_anywhere(&mut self, tab: &Tab) -> Result<Handle> {
        let name = match self.is_flat {
            true => tab.plain_title(),
            false => short_name(tab.title),
        };
        let current = || self.is_flat.then(|| self.current_session())?.map(|it| it.0);
        // A session that is known is asked for again only if a tab could not be opened in it.
        let session = self.of_strays.clone().or_else(|| {
            let mut sessions = current().into_iter().chain([format!("={OWN_SESSION}")]);
            sessions.find(|it| self.ask(&["has-session", "-t", it]).is_ok())
        });
        let opened = match &session {
            Some(session) => self.new_window(session, &[], Some(&name), tab),
            None => self.new_session(OWN_SESSION, ROOMY, Some(&name), tab),
        };
        self.of_strays = session.filter(|_| opened.is_ok());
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
        let short = (!is_recorded).then(|| short_name(tab.title));
        let name = layout.name.as_deref().or(short.as_deref());
        if let Some(beside) = beside {
            let session = self.show(
                beside.known_id().context("its pane has no id")?,
                "#{session_id}",
            )?;
            anyhow::ensure!(!session.is_empty(), "its session has gone");
            return self.new_window(&session, numbers, name, tab);
        }
        let size = Some(layout.size())
            .filter(|size| is_recorded && size.iter().all(|it| (2..=10_000).contains(it)));
        // tmux puts a backslash before these in a session's name, and had done so in this one.
        let plain = group.replace("\\$", "$").replace("\\\\", "\\");
        let Ok(mut first) = self.new_session(&plain, size.unwrap_or(ROOMY), name, tab) else {
            // The user's configuration may have made that session as the server started.
            return self.new_window(&format!("={group}"), numbers, name, tab);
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

    fn new_session(
        &mut self,
        session: &str,
        size: [u16; 2],
        name: Option<&str>,
        tab: &Tab,
    ) -> Result<Handle> {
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
        let first = self.create(&verb, name, tab)?;
        self.made.push(first.group().into());
        Ok(first)
    }

    /// With none of these numbers free, after the last window and not in the first gap, so that tabs stay in order.
    fn new_window(
        &self,
        session: &str,
        numbers: &[u32],
        name: Option<&str>,
        tab: &Tab,
    ) -> Result<Handle> {
        let numbered = |number| {
            self.create(
                &["new-window", "-t", &format!("{session}:{number}")],
                name,
                tab,
            )
            .ok()
        };
        let last = || {
            self.create(
                &["new-window", "-a", "-t", &format!("{session}:{{end}}")],
                name,
                tab,
            )
        };
        numbers.iter().find_map(numbered).map_or_else(last, Ok)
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
                self.create(
                    &["split-window", direction, "-l", &share, "-t", pane],
                    None,
                    tab,
                )
            }
            Position::InPlaceOf(pane) => {
                self.launch(&["respawn-pane", "-k", "-t", &pane.id], tab)?;
                Ok(pane.clone())
            }
        }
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
