//! `pfr list`.

mod printer;

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use self::printer::Printer;
use super::{Context, Exit};
use crate::agent::Depth;
use crate::cluster::{self, Outcome};
use crate::discover::Discovery;
use crate::model::{Offer, Session, TMUX, Verdict};
use crate::open::layout::record::{self, Clue};
use crate::system::text;
use crate::ui;

pub fn run(context: &Context, all: bool) -> Result<Exit> {
    // Freeing a long history takes longer than showing its first page.
    let discovery = ManuallyDrop::new(context.discover());
    let outcome = cluster::judge(&discovery.evidence());
    let depth = if context.flags.json {
        Depth::Full
    } else {
        Depth::Row
    };
    let mut pages = all.then(|| discovery.pages(&outcome, depth));
    let mut first = match &mut pages {
        Some(pages) => pages.next().unwrap_or_default(),
        None => current(&discovery, &outcome),
    };
    let limit = context.settings.filter.limit.unwrap_or(usize::MAX);
    first.truncate(limit);
    let mut room = limit - first.len();
    let is_whole = room == 0 || pages.as_ref().is_none_or(|pages| pages.len() == 0);
    find_their_windows(&mut first, &discovery, &outcome);
    let rest = std::iter::from_fn(|| {
        let mut page = pages.as_mut().filter(|_| room > 0)?.next()?;
        page.truncate(room);
        room -= page.len();
        Some(page)
    });
    let launchers = &context.launchers;
    if context.flags.json {
        // Only a lost session's command is worth waiting for the shell.
        let lost = first.iter().filter(|it| it.verdict() == Verdict::Lost);
        launchers.ask_about(lost.map(|session| session.provider));
        let first = launchers.preview(first);
        context.warn_of_a_silent_shell();
        return super::print_json(&first, rest.flat_map(|page| launchers.preview(page)));
    }

    let mut printer = Printer::new(context, is_whole);
    let offers = |mut page: Vec<Session>| {
        let closed = page.split_off(page.partition_point(|it| it.verdict() != Verdict::Closed));
        (
            launchers.preview(page),
            Vec::from_iter(closed.into_iter().map(Offer::unexamined)),
        )
    };
    let mut pages = [first].into_iter().chain(rest).map(offers);
    pages
        .try_for_each(|(current, closed)| printer.print(&current, &closed))
        .ok();
    if printer.is_empty() {
        context.ui.say(match all {
            true => "No session was found.",
            false => "No session is running or lost; pfr list --all shows the closed ones.",
        });
    }
    Ok(Exit::Done)
}

fn current(discovery: &Discovery, outcome: &Outcome) -> Vec<Session> {
    let mut sessions = discovery.judged(outcome, |_, judged| {
        judged.reason.verdict() != Verdict::Closed
    });
    sessions.retain(|session| discovery.wants(session));
    sessions.sort_by_key(Session::verdict);
    sessions
}

/// Only tmux is asked: it is quick, and only there does a window have a name to go by.
fn find_their_windows(sessions: &mut [Session], discovery: &Discovery, outcome: &Outcome) {
    let mut open = record::on_screen(discovery, outcome);
    open.retain(|one| !matches!(&one.clue, Clue::Place(place) if place.terminal != TMUX));
    let groups = Vec::from_iter(
        record::look(&open, discovery.settings)
            .into_iter()
            .map(Arc::new),
    );
    for session in sessions.iter_mut().filter(|session| session.is_running()) {
        session.around = groups
            .iter()
            .find(|group| group.find(&session.key()).is_some())
            .cloned();
    }
}

/// For a shell to complete: each word, a tab and what it stands for. None needs quoting.
pub fn words(context: &Context) -> Result<Exit> {
    let discovery = context.discover();
    let outcome = cluster::judge(&discovery.evidence());
    let mut words = BTreeMap::new();
    for session in discovery.judged(&outcome, |_, judged| {
        judged.reason.verdict() <= Verdict::Maybe
    }) {
        let folder = Path::new(&session.details.cwd)
            .file_name()
            .unwrap_or_default();
        let title = text::excerpt(session.label(), 60);
        words.insert(folder.to_string_lossy().into_owned(), "folder".to_owned());
        words.insert(session.details.branch.clone(), "branch".into());
        words.insert(session.id().to_string(), title);
    }
    let is_plain = |word: &str| {
        word.starts_with(char::is_alphanumeric)
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "._-/".contains(c))
    };
    for (word, meaning) in words.iter().filter(|(word, _)| is_plain(word)) {
        ui::print(&format!("{word}\t{meaning}\n"));
    }
    Ok(Exit::Done)
}
