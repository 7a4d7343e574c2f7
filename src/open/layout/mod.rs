//! Puts sessions back where they were: in their terminals, groups, tabs and panes.

pub mod record;
mod reuse;
mod splits;
mod tabs;
mod together;
mod wish;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use self::reuse::IdlePane;
use self::splits::Step;
use self::wish::Wish;
use super::attempt::{Attempt, Ticket};
use super::command::Launchers;
use super::tabs::{Label, Tabs};
use crate::cli::Settings;
use crate::model::{Key, Session, TMUX, TabLayout};
use crate::terminal::idle::{self, Activity, Shells};
use crate::terminal::{self, Driver, Handle, Options, Position};
use crate::verify::report::Neighbour;

pub struct Layout<'a> {
    settings: &'a Settings,
    shell: String,
    pub terminals: Vec<Tabs<'a>>,
    /// The tabs that are not complete yet, in the order of opening.
    queue: VecDeque<PlannedTab>,
    /// A pane of each group that is open, by its terminal and name.
    groups: HashMap<(usize, String), Handle>,
    /// The panes that came back as shells, where something else had run.
    pub neighbours: Vec<Neighbour>,
}

struct PlannedTab {
    terminal: usize,
    group: Option<String>,
    layout: TabLayout,
    /// In place of a new tab.
    idle: Option<IdlePane>,
    steps: Vec<Step>,
    /// One for each step that has been taken.
    opened: Vec<Option<Handle>>,
}

pub struct OpenTab {
    pub attempt: Attempt,
    pub handle: Handle,
    /// The position of its terminal.
    pub terminal: usize,
    pub opened: Instant,
}

impl PlannedTab {
    /// Its panes are worth having even with nothing but a shell in them.
    fn is_part_of_a_layout(&self) -> bool {
        self.layout.number.is_some() || self.steps.len() > 1
    }
}

impl<'a> Layout<'a> {
    /// Opens nothing yet. `usual` takes the sessions that have no terminal of their own.
    pub fn plan(
        sessions: &[&Session],
        usual: &'static Driver,
        settings: &'a Settings,
        launchers: &Launchers,
        attempts: &Path,
    ) -> Self {
        let mut layout = Self {
            settings,
            shell: launchers.shell.path.clone(),
            terminals: Vec::new(),
            queue: VecDeque::new(),
            groups: HashMap::new(),
            neighbours: Vec::new(),
        };
        let mut wishes: Vec<Vec<Wish>> = Vec::new();
        for wish in wish::of(sessions, usual, settings) {
            // Only tmux can be started again under its old name.
            let server = if wish.driver.name == TMUX {
                wish.place.server.clone()
            } else {
                String::new()
            };
            let options = Options {
                server,
                ..settings.opening.terminal.clone()
            };
            let terminal = (wish.driver.connect)(launchers.fresh_environment(), &options);
            let is_same = |tabs: &Tabs| {
                tabs.driver.name == wish.driver.name && tabs.terminal.server() == terminal.server()
            };
            let at = layout
                .terminals
                .iter()
                .position(is_same)
                .unwrap_or_else(|| {
                    layout.terminals.push(Tabs::new(
                        settings,
                        wish.driver,
                        terminal,
                        attempts.into(),
                    ));
                    wishes.push(Vec::new());
                    wishes.len() - 1
                });
            wishes[at].push(wish);
        }
        for (terminal, wishes) in wishes.iter_mut().enumerate() {
            layout.plan_in(terminal, wishes);
            layout.terminals[terminal]
                .terminal
                .expect_tabs(wishes.len());
        }
        layout
    }

    fn plan_in(&mut self, terminal: usize, wishes: &mut [Wish]) {
        let (tabs, options) = (&self.terminals[terminal], &self.settings.opening.terminal);
        let (mut live, idle) = reuse::find(wishes, tabs.terminal.as_ref(), self.settings);
        let mut add = |group, layout: TabLayout, idle| {
            let steps = splits::steps(layout.panes.clone());
            let opened = Vec::new();
            self.queue.push_back(PlannedTab {
                terminal,
                group,
                layout,
                idle,
                steps,
                opened,
            });
        };
        let is_flat = options.is_flat || (options.windows && tabs.driver.graphical);
        let mut others = Vec::new();
        for (wish, idle) in wishes.iter().zip(idle) {
            if idle.is_none() && !is_flat {
                others.push(wish);
                continue;
            }
            let group = idle
                .as_ref()
                .map(|idle| idle.group.clone())
                .filter(|name| !name.is_empty());
            add(
                group,
                TabLayout {
                    panes: vec![tabs::pane_of(wish)],
                    ..TabLayout::default()
                },
                idle,
            );
        }
        for group in &live {
            let first = group
                .tabs
                .first()
                .and_then(|tab| Some(Handle::of(group, tab, tab.panes.first()?)));
            self.groups
                .extend(first.map(|pane| ((terminal, group.name.clone()), pane)));
        }
        // The tab that the user has just opened to run pfr in is none that was lost.
        let own = terminal::place_of(&self.settings.environment, std::process::id()).pane;
        for tab in live.iter_mut().flat_map(|group| &mut group.tabs) {
            if matches!(&tab.panes[..], [only] if only.id == own) {
                tab.number = None;
            }
        }
        for (group, layout) in tabs::plan(&others, &live, &self.settings.home) {
            add(group, layout, None);
        }
    }

    /// The order in which `open` is to be called.
    pub fn order(&self) -> Vec<Key> {
        let steps = self.queue.iter().flat_map(|tab| &tab.steps);
        steps.filter_map(|(pane, _)| pane.session.clone()).collect()
    }

    /// The terminal of the first session that has no place of its own.
    pub fn terminal_of_strays(&self) -> Option<usize> {
        let stray = self
            .queue
            .iter()
            .find(|tab| tab.group.is_none() && tab.idle.is_none());
        stray.map(|tab| tab.terminal)
    }

    /// Opens the panes of the next sessions: the first, and any that can be had with it.
    /// Each is given by its title and its ticket.
    pub fn open(&mut self, mut wanted: Vec<(&str, Ticket)>) -> Result<Vec<OpenTab>> {
        let terminal = self
            .queue
            .front()
            .context("no tab was planned for it")?
            .terminal;
        for (tab, (_, ticket)) in self.queue.iter().zip(&mut wanted) {
            ticket.closes_if_unused = tab.idle.is_none() && !tab.is_part_of_a_layout();
        }
        let mut opened = self.open_together(&wanted);
        if let Some((title, ticket)) = wanted.first().filter(|_| opened.is_empty()) {
            opened.push(self.open_one(title, ticket)?);
        }
        let tab = |(attempt, handle)| OpenTab {
            attempt,
            handle,
            terminal,
            opened: Instant::now(),
        };
        Ok(opened.into_iter().map(tab).collect())
    }

    fn open_one(&mut self, title: &str, ticket: &Ticket) -> Result<(Attempt, Handle)> {
        let directory = Path::new(&ticket.directory);
        let mut opened = None;
        self.step(|tabs, positions| {
            let label = Label {
                title,
                directory,
                positions,
            };
            let (_, handle) = opened.insert(tabs.open(&label, ticket)).as_ref().ok()?;
            Some(handle.clone())
        });
        opened.context("no pane was planned for it")?
    }

    /// Gives each pane a shell, up to the next whose session is still to be opened.
    pub fn open_shells(&mut self, is_queued: impl Fn(&Key) -> bool) {
        while let Some(tab) = self.queue.front() {
            let Some((pane, _)) = tab.steps.get(tab.opened.len()) else {
                self.queue.pop_front();
                continue;
            };
            if pane.session.as_ref().is_some_and(&is_queued) {
                return;
            }
            let (pane, shell) = (pane.clone(), self.shell.clone());
            let is_wanted = tab.is_part_of_a_layout();
            let directory = Path::new(&pane.directory);
            let title = directory.file_name().unwrap_or_default().to_string_lossy();
            let handle = self.step(|tabs, positions| {
                let label = Label {
                    title: &title,
                    directory,
                    positions,
                };
                is_wanted.then(|| tabs.open_shell(&label, &shell))?
            });
            let was_busy = pane.session.is_none()
                && !pane.program.is_empty()
                && !idle::is_shell(&pane.program);
            self.neighbours
                .extend(handle.filter(|_| was_busy).map(|handle| Neighbour {
                    tab: handle.place,
                    cwd: pane.directory.clone(),
                    program: pane.program.clone(),
                }));
        }
    }

    /// Has `open` make the next pane, at the first of some positions that works.
    fn step(
        &mut self,
        open: impl FnOnce(&mut Tabs, &[Position]) -> Option<Handle>,
    ) -> Option<Handle> {
        let group = &self.queue.front()?.group;
        let numbers = self
            .queue
            .iter()
            .filter(|it| it.group == *group)
            .filter_map(|it| it.layout.number);
        let first_spare = numbers.max().unwrap_or(0).saturating_add(1);
        let tab = self.queue.front_mut()?;
        let (tabs, (_, split)) = (
            &mut self.terminals[tab.terminal],
            tab.steps.get(tab.opened.len())?,
        );
        // The user may have begun to work there while the sessions before it came up.
        let is_still_idle = |idle: &&IdlePane| {
            let shell = Shells::look(&self.settings.environment).in_pane(&idle.pane.live);
            matches!(shell, Some((_, Activity::Idle)))
        };
        let mut positions = Vec::from_iter(
            tab.idle
                .iter()
                .filter(is_still_idle)
                .map(|idle| Position::InPlaceOf(&idle.handle)),
        );
        positions.extend(
            split.and_then(|(of, split)| Some(Position::Split(tab.opened[of].as_ref()?, split))),
        );
        let splits = Vec::from_iter(tab.steps.iter().filter_map(|step| step.1));
        let spare = TabLayout::default();
        positions.extend(tab.group.as_ref().map(|group| Position::Tab {
            group,
            layout: if split.is_none() { &tab.layout } else { &spare },
            first_spare,
            splits: if split.is_none() { &splits } else { &[] },
            beside: self.groups.get(&(tab.terminal, group.clone())),
        }));
        positions.push(Position::Anywhere);
        let handle = open(tabs, &positions);
        if let Some((group, handle)) = tab.group.clone().zip(handle.clone()) {
            self.groups.entry((tab.terminal, group)).or_insert(handle);
        }
        tab.opened.push(handle.clone());
        let active = tab
            .steps
            .iter()
            .position(|(pane, _)| pane.is_active)
            .unwrap_or(0);
        if tab.opened.len() == tab.steps.len()
            && let Some(active) = tab.opened[active].as_ref().filter(|it| !it.id.is_empty())
        {
            tabs.terminal.arrange(active, &tab.layout);
        }
        handle
    }
}
