//! Asks terminals for the layout around open sessions.

use std::collections::BTreeSet;

use anyhow::Result;

use super::reuse::has_title_of;
use crate::cli::Settings;
use crate::cluster::Outcome;
use crate::discover::Discovery;
use crate::ledger::layouts;
use crate::model::{
    Details, Group, Key, LivePane, Moment, Pane, Place, ProcessId, Reason, Run, TMUX,
};
use crate::system::files;
use crate::terminal::{self, Options, idle};

pub struct OnScreen {
    pub key: Key,
    pub opened_at: Option<Moment>,
    pub process: Option<ProcessId>,
    pub clue: Clue,
}

/// What its pane is found by.
pub enum Clue {
    Place(Place),
    /// No process could be tied to it, as with a thread on Codex's daemon.
    Title(Box<Details>),
}

/// With those that have no transcript yet, since a first prompt sets off no look.
pub fn on_screen(discovery: &Discovery, outcome: &Outcome) -> Vec<OnScreen> {
    let of = |key: &Key, run: &Run, clue| OnScreen {
        key: key.clone(),
        opened_at: run.started,
        process: run.process,
        clue,
    };
    let runs = discovery
        .ledger
        .latest_runs()
        .filter(|(_, run)| run.is_open());
    let placed = runs.filter_map(|(key, run)| Some(of(key, run, Clue::Place(run.place.clone()?))));
    let mut open: Vec<_> = placed.collect();
    // Of two in one pane, the other is a subagent or is blank.
    open.sort_by_cached_key(|one| {
        !discovery
            .found
            .iter()
            .any(|found| found.stored.id == one.key.id)
    });
    let others = discovery.judged(outcome, |stored, judged| {
        judged.reason == Reason::Running && open.iter().all(|one| one.key.id != stored.id)
    });
    open.extend(others.into_iter().filter_map(|session| {
        let key = session.key();
        let clue = session
            .place
            .map_or(Clue::Title(session.details.into()), Clue::Place);
        Some(of(&key, discovery.history(&key)?.latest(), clue))
    }));
    open
}

/// The groups that hold these sessions.
pub fn look(open: &[OnScreen], settings: &Settings) -> Vec<Group> {
    let machine = settings.machine();
    let connect = |name: &str, server: &str| {
        let options = Options {
            server: server.into(),
            ..Options::default()
        };
        Some((terminal::named(name)?.connect)(
            &settings.environment,
            &options,
        ))
    };
    let servers = BTreeSet::from_iter(open.iter().filter_map(|one| match &one.clue {
        Clue::Place(place) => {
            (!place.server.is_empty()).then(|| (place.terminal.as_str(), place.server.clone()))
        }
        Clue::Title(_) => Some((TMUX, connect(TMUX, "")?.server())),
    }));
    let mut groups = Vec::new();
    for (name, server) in servers {
        let listed = connect(name, &server).map(|terminal| terminal.groups());
        groups.extend(listed.into_iter().flatten().map(|group| Group {
            terminal: name.into(),
            server: server.clone(),
            seen: Some(machine.now),
            ..group
        }));
    }
    for one in open {
        let is_its = |server: &str, pane: &Pane| match &one.clue {
            // An editor that was started in a pane passes that pane's variables on to its own terminals.
            Clue::Place(place) => {
                let runs_in = |(process, first): (ProcessId, u32)| {
                    machine.lineage(process.pid).any(|it| it.id.pid == first)
                };
                place.server == server
                    && place.pane == pane.id
                    && one.process.zip(pane.live.pid).is_none_or(runs_in)
            }
            Clue::Title(details) => {
                !idle::is_shell(&pane.program)
                    && has_title_of(pane, details)
                    && files::is_same(pane.directory.as_ref(), details.cwd.as_ref())
            }
        };
        let mut panes = groups.iter_mut().flat_map(|Group { server, tabs, .. }| {
            tabs.iter_mut()
                .flat_map(|tab| &mut tab.panes)
                .filter(|pane| pane.session.is_none() && is_its(server, pane))
        });
        if let Some(pane) = panes.next() {
            pane.session = Some(one.key.clone());
        }
    }
    groups.retain(|group| group.panes().any(|pane| pane.session.is_some()));
    let tabs = groups.iter_mut().flat_map(|group| &mut group.tabs);
    tabs.flat_map(|tab| &mut tab.panes)
        .for_each(|pane| pane.live = LivePane::default());
    groups
}

pub fn save(open: &[OnScreen], groups: &[Group], settings: &Settings) -> Result<()> {
    let starts = open.iter().filter_map(|one| one.opened_at);
    let since = starts.filter(|&start| start <= Moment::now()).max();
    layouts::update(&settings.state_dir, groups, since)
}
