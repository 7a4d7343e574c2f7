//! zellij. With nobody attached it splits no pane, so each tab is made whole, from a layout file.

mod layout;
mod listing;

use anyhow::{Context, Result, bail};

use super::program::Program;
use super::waiting::WaitingPanes;
use super::{Handle, Options, Position, Split, Tab, Terminal};
use crate::model::{Check, Group, Place};
use crate::system::environment::Environment;
use crate::system::text;

const OWN_SESSION: &str = "pfr";
const SESSION: &str = "ZELLIJ_SESSION_NAME";
const PANE: &str = "ZELLIJ_PANE_ID";

struct Zellij {
    program: Program,
    current: Option<String>,
    /// The only session to list, if that is not empty.
    only: String,
    /// The latest tab's session, and its panes.
    latest: Option<(String, WaitingPanes)>,
}

pub fn connect(environment: &Environment, options: &Options) -> Box<dyn Terminal> {
    let outside = environment.clone().without(["ZELLIJ", SESSION, PANE]);
    Box::new(Zellij {
        program: Program::new("zellij", &outside),
        current: environment.get(SESSION).map(String::from),
        only: options.server.clone(),
        latest: None,
    })
}

/// Each session is a server of its own, and counts its panes from 0.
pub fn place(environment: &Environment) -> Option<Place> {
    let session = environment.get(SESSION)?;
    Some(Place {
        terminal: "zellij".into(),
        server: session.into(),
        group: session.into(),
        pane: format!("{session}/{}", environment.get(PANE)?),
        ..Place::default()
    })
}

/// `shop`, `shop-pfr`, `shop-pfr2` and so on, which does not grow with each recovery.
fn names_for(session: &str) -> impl Iterator<Item = String> {
    let stem = match session.trim_end_matches(|c: char| c.is_ascii_digit()) {
        stem if stem.ends_with(OWN_SESSION) => stem.to_owned(),
        _ => format!("{session}-{OWN_SESSION}"),
    };
    let first = [session.to_owned(), stem.clone()];
    first
        .into_iter()
        .chain((2..).map(move |number: u32| format!("{stem}{number}")))
}

impl Zellij {
    /// Each name, and whether that session runs.
    fn sessions(&self) -> Vec<(String, bool)> {
        let listed = self.program.ask(&["list-sessions", "--no-formatting"]);
        let session = |line: &str| {
            let (name, state) = line.rsplit_once(" [Created ")?;
            Some((name.to_owned(), !state.contains("EXITED")))
        };
        listed
            .unwrap_or_default()
            .lines()
            .filter_map(session)
            .collect()
    }

    fn new_tab(&mut self, wanted: &[&str], name: &str, splits: &[(usize, Split)]) -> Result<()> {
        let sessions = self.sessions();
        let state = |name: &str| sessions.iter().find(|it| it.0 == name).map(|it| it.1);
        let running = wanted.iter().find(|name| state(name) == Some(true));
        let name_wanted = running.or(wanted.last()).context("it has no session")?;
        // Under the name of one that has exited, zellij would bring back its own copy of every tab.
        let session = names_for(name_wanted)
            .find(|name| state(name) != Some(false))
            .context("it has no free name")?;
        let panes = WaitingPanes::new(splits.len() + 1)?;
        let layout = layout::of_tab(name, splits, &panes.scripts());
        let file = panes.describe("layout.kdl", &layout)?;
        let in_it = format!("--session={session}");
        self.program.ask(&match state(&session) {
            Some(true) => vec![&in_it, "action", "new-tab", "--layout", &file],
            _ => vec![
                "--layout",
                &file,
                "attach",
                "--create-background",
                "--",
                &session,
            ],
        })?;
        self.latest = Some((session, panes));
        Ok(())
    }
}

impl Terminal for Zellij {
    fn open(&mut self, tab: &Tab) -> Result<Handle> {
        match tab.position {
            Position::Anywhere => {
                let current = self.current.clone();
                let wanted = Vec::from_iter(current.as_deref().into_iter().chain([OWN_SESSION]));
                self.new_tab(&wanted, &super::short_name(tab.title), &[])?;
            }
            Position::Tab {
                group,
                layout,
                splits,
                ..
            } => {
                let name = layout.name.clone().unwrap_or(super::short_name(tab.title));
                self.new_tab(&[group], &name, splits)?;
            }
            // The pane was made with its tab, and is waiting.
            Position::Split(..) => {}
            Position::InPlaceOf(_) => bail!("zellij types only into the pane that has the focus"),
        }
        let (session, panes) = self.latest.as_mut().context("it has no tab")?;
        // Else the frame shows the script's path. Unlike a name in the layout, the agent can replace this.
        panes.fill(tab, 2, &text::excerpt(tab.title, super::TITLE_LENGTH))?;
        Ok(Handle {
            id: session.clone(),
            place: text::one_line(session),
        })
    }

    fn groups(&self) -> Vec<Group> {
        let running = || self.sessions().into_iter().filter(|(_, runs)| *runs);
        let names = match self.only.is_empty() {
            true => running().map(|(name, _)| name).collect(),
            false => vec![self.only.clone()],
        };
        listing::groups(&names, &self.program.environment)
    }

    fn lead_to(&self, tab: &Handle) -> Option<String> {
        let session = tab
            .known_id()
            .filter(|&id| self.current.as_deref() != Some(id))?;
        Some(format!("zellij attach {}", text::shell_word(session)))
    }

    fn checks(&self) -> Vec<Check> {
        vec![self.program.check("zellij", "--version")]
    }
}
