//! Where a session would like to be: which terminal, and all that is known of its place there.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cli::{DriverChoice, Settings};
use crate::ledger::layouts;
use crate::model::time::SAME_MOMENT;
use crate::model::{Group, Place, Session};
use crate::system::repository;
use crate::terminal::{self, Driver};

/// No real group has more, so the record is damaged.
const MOST_PANES: usize = 500;

#[derive(Clone)]
pub struct Wish<'a> {
    pub session: &'a Session,
    pub driver: &'static Driver,
    /// Empty, but for what is known of it in this driver's terminal.
    pub place: Place,
    pub around: Option<Arc<Group>>,
    pub project: PathBuf,
}

/// In the order of their old tabs and panes; those without any by project, the last used first.
pub fn of<'a>(
    sessions: &[&'a Session],
    usual: &'static Driver,
    settings: &Settings,
) -> Vec<Wish<'a>> {
    let options = &settings.opening.terminal;
    let recorded = Vec::from_iter(layouts::load(&settings.state_dir).into_iter().map(Arc::new));
    // The watcher's driver is only that which set-up had found.
    let is_free = matches!(settings.opening.driver, DriverChoice::Detect) || options.unattended;
    let is_installed = |driver: &&Driver| settings.environment.find(driver.name).is_some();
    let wish = |&session: &&'a Session| {
        let around = session
            .around
            .clone()
            .or_else(|| around(session, &recorded));
        let around = around.filter(|group| group.panes().count() <= MOST_PANES);
        let place = around.as_ref().and_then(|group| place_in(group, session));
        let place = place.or(session.place.clone()).unwrap_or_default();
        let driver = terminal::multiplexer(&place.terminal)
            .filter(|_| is_free && !options.is_flat)
            .filter(is_installed)
            .unwrap_or(usual);
        let is_there = place.terminal == driver.name;
        Wish {
            session,
            driver,
            place: if is_there { place } else { Place::default() },
            around: around.filter(|_| is_there),
            project: repository::project(Path::new(&session.details.cwd), &settings.home),
        }
    };
    let mut wishes: Vec<_> = sessions.iter().map(wish).collect();
    if !options.is_flat {
        join_their_projects(&mut wishes, is_free);
        wishes.sort_by_key(|wish| (Reverse(wish.session.last_active()), wish.session.id()));
        let projects = Vec::from_iter(wishes.iter().map(|wish| wish.project.clone()));
        wishes.sort_by_cached_key(|wish| {
            let ids = [&wish.place.tab, &wish.place.pane].map(|id| number_in(id));
            let is_in_hub = super::super::is_in_hub(wish.session, settings);
            let project = projects.iter().position(|it| *it == wish.project);
            (
                ids[0].is_none(),
                ids.map(|id| id.filter(|_| ids[0].is_some())),
                !is_in_hub,
                project,
            )
        });
    }
    wishes
}

/// Only the newest record counts, and only if it is of the run that was lost.
fn around(session: &Session, recorded: &[Arc<Group>]) -> Option<Arc<Group>> {
    let key = session.key();
    let newest = recorded.iter().find(|group| group.find(&key).is_some())?;
    (newest.seen? + SAME_MOMENT >= session.opened_at?).then(|| newest.clone())
}

fn place_in(group: &Group, session: &Session) -> Option<Place> {
    let (tab, position) = group.find(&session.key())?;
    Some(Place {
        terminal: group.terminal.clone(),
        server: group.server.clone(),
        group: group.name.clone(),
        tab: tab.id.clone(),
        pane: tab.panes[position].id.clone(),
    })
}

/// A session with no group goes to the one that has most of its project's sessions.
fn join_their_projects(wishes: &mut [Wish], may_change_terminal: bool) {
    let placed = Vec::from_iter(
        wishes
            .iter()
            .filter(|it| !it.place.group.is_empty())
            .cloned(),
    );
    for wish in wishes.iter_mut().filter(|it| it.place.group.is_empty()) {
        let is_anywhere = may_change_terminal && wish.session.place.is_none();
        let mates = placed.iter().filter(|mate| {
            mate.project == wish.project && (is_anywhere || mate.driver.name == wish.driver.name)
        });
        let beside = |mate: &Wish| {
            mates
                .clone()
                .filter(|it| it.place.group == mate.place.group)
                .count()
        };
        if let Some(mate) = mates
            .clone()
            .min_by_key(|mate| (Reverse(beside(mate)), &mate.place.group))
        {
            wish.driver = mate.driver;
            wish.place.group.clone_from(&mate.place.group);
            if wish.place.server.is_empty() {
                wish.place.server.clone_from(&mate.place.server);
            }
        }
    }
}

/// Terminals count their ids up, so these give the order in which things were made.
pub fn number_in(id: &str) -> Option<u64> {
    id.trim_start_matches(['@', '%']).parse().ok()
}
