//! Decides which tabs to make in one terminal, and what goes into each pane.

use std::path::Path;
use std::sync::Arc;

use super::super::STATUS_TAB;
use super::wish::{Wish, number_in};
use crate::model::{Group, Moment, Pane, TMUX, TabLayout};
use crate::system::process::Status;
use crate::system::repository;
use crate::terminal::multiplexer;

/// Each with its group, in the order of opening. A pane's `session` is one of `wishes`; any other
/// pane is a shell.
pub fn plan(wishes: &[&Wish], live: &[Group], home: &Path) -> Vec<(Option<String>, TabLayout)> {
    let (mut left, mut tabs) = (wishes.to_vec(), Vec::new());
    recorded_tabs(&mut left, live, &mut tabs);
    // What a marker or a variable tells: the group, and which sessions shared a tab.
    while let Some(&first) = left.first() {
        let mut panes: Vec<Pane> = Vec::new();
        left.retain(|wish| {
            let is_beside = !wish.place.tab.is_empty()
                && (&wish.place.group, &wish.place.tab, wish.session.lost_at)
                    == (&first.place.group, &first.place.tab, first.session.lost_at)
                && panes.iter().all(|pane| pane.id != wish.place.pane);
            let joins = panes.is_empty() || is_beside;
            panes.extend(joins.then(|| pane_of(wish)));
            !joins
        });
        let group = Some(first.place.group.clone()).filter(|group| !group.is_empty());
        let id = first.place.tab.clone();
        tabs.push((
            group.or_else(|| of_its_project(first, live, home)),
            TabLayout {
                id,
                panes,
                ..TabLayout::default()
            },
        ));
    }
    tabs.sort_by_key(|(group, tab)| {
        let id = number_in(&tab.id).filter(|_| group.is_some());
        (
            group.is_none(),
            group.clone(),
            tab.number.is_none(),
            tab.number,
            id.is_none(),
            id,
        )
    });
    tabs
}

pub fn pane_of(wish: &Wish) -> Pane {
    Pane {
        id: wish.place.pane.clone(),
        directory: wish.session.details.cwd.clone(),
        session: Some(wish.session.key()),
        ..Pane::default()
    }
}

/// A tab that is closed pane by pane leaves several records, of which the fullest counts.
fn recorded_tabs(
    left: &mut Vec<&Wish>,
    live: &[Group],
    tabs: &mut Vec<(Option<String>, TabLayout)>,
) {
    let mut used: Vec<&Group> = Vec::new();
    loop {
        let records = left.iter().filter_map(|wish| {
            let group = wish.around.as_deref()?;
            Some((group, group.find(&wish.session.key())?.0))
        });
        let held = |group, tab: &TabLayout| {
            tab.panes
                .iter()
                .filter(|pane| owner(left, group, tab, pane).is_some())
                .count()
        };
        let missing = records.filter(|(group, tab)| !exists(group, tab, live));
        let Some((group, tab)) = missing.max_by_key(|(group, tab)| (held(group, tab), group.seen))
        else {
            break;
        };
        let mut filled = tab.clone();
        for pane in &mut filled.panes {
            pane.session = owner(left, group, tab, pane).map(|at| left.remove(at).session.key());
        }
        tabs.push((Some(group.name.clone()), filled));
        used.push(group);
    }
    // A multiplexer's session that is gone comes back whole, with the windows that held none of these.
    used.sort_by_key(|group| std::cmp::Reverse(group.tabs.len()));
    for (at, group) in used.iter().enumerate() {
        let is_fullest = used[..at].iter().all(|other| other.name != group.name);
        if multiplexer(&group.terminal).is_none()
            || !is_fullest
            || live.iter().any(|other| survivors(group, other.panes()) > 0)
        {
            continue;
        }
        for mut tab in group.tabs.iter().cloned() {
            let name = Some(group.name.clone());
            tab.panes.iter_mut().for_each(|pane| pane.session = None);
            let is_spare = tab.name.as_deref() == Some(STATUS_TAB) || exists(group, &tab, live);
            if !is_spare
                && !tabs
                    .iter()
                    .any(|other| other.0 == name && other.1.id == tab.id)
            {
                tabs.push((name, tab));
            }
        }
    }
}

fn owner(wishes: &[&Wish], group: &Group, tab: &TabLayout, pane: &Pane) -> Option<usize> {
    let is_there = |wish: &&Wish| {
        let place = &wish.place;
        wish.around.is_some()
            && (&place.group, &place.tab, &place.pane) == (&group.name, &tab.id, &pane.id)
    };
    wishes.iter().position(is_there)
}

/// It is still open, or has been made again.
fn exists(group: &Group, tab: &TabLayout, live: &[Group]) -> bool {
    let is_it = |other: &TabLayout| {
        let has_folder = |pane: &Pane| other.panes.iter().any(|it| it.directory == pane.directory);
        (other.id == tab.id && survivors(group, other.panes.iter()) > 0)
            || (is_copy(tab, other) && tab.panes.iter().any(has_folder))
    };
    let same = live.iter().filter(|other| other.name == group.name);
    same.flat_map(|other| &other.tabs).any(is_it)
}

pub fn is_copy(tab: &TabLayout, other: &TabLayout) -> bool {
    (tab.number, &tab.name, tab.panes.len()) == (other.number, &other.name, other.panes.len())
}

/// Where most of its recorded group is still open, that is its group, whatever the name is now.
pub fn follow_renaming(wish: &mut Wish, live: &[Group]) {
    let Some(around) = wish
        .around
        .as_mut()
        .filter(|it| live.iter().all(|other| other.name != it.name))
    else {
        return;
    };
    let counts = live
        .iter()
        .map(|other| (survivors(around, other.panes()), &other.name));
    if let Some((1.., name)) = counts.max() {
        Arc::make_mut(around).name.clone_from(name);
        wish.place.group.clone_from(name);
    }
}

/// How many of these panes are the record's own. A new server gives old ids to other panes.
fn survivors<'a>(record: &Group, panes: impl Iterator<Item = &'a Pane>) -> usize {
    let recorded = panes.filter(|pane| record.panes().any(|it| it.id == pane.id));
    recorded
        .filter(|pane| {
            pane.live
                .pid
                .is_some_and(|pid| has_outlasted(pid, record.seen))
        })
        .count()
}

pub fn has_outlasted(pid: u32, time: Option<Moment>) -> bool {
    Status::of(pid)
        .zip(time)
        .is_some_and(|(process, time)| process.started_before(time))
}

/// The tmux session that has most panes in its project.
fn of_its_project(wish: &Wish, live: &[Group], home: &Path) -> Option<String> {
    let is_its =
        |pane: &&Pane| repository::project(Path::new(&pane.directory), home) == wish.project;
    let groups = live.iter().rev().filter(|group| group.terminal == TMUX);
    let counts = groups.map(|group| (group.panes().filter(is_its).count(), &group.name));
    let (_, name) = counts
        .filter(|(count, _)| *count > 0)
        .max_by_key(|(count, _)| *count)?;
    Some(name.clone())
}
