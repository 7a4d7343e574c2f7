//! `pfr list`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use console::{Term, style};

use super::{Context, Exit, last_list};
use crate::cluster::{self, Outcome};
use crate::discover::Discovery;
use crate::model::{Session, TMUX, Verdict};
use crate::open::layout::record::{self, Clue};
use crate::system::text;
use crate::ui::{self, brief};

pub fn run(context: &Context, all: bool) -> Result<Exit> {
    let discovery = context.discover();
    let outcome = cluster::judge(&discovery.evidence());
    let mut sessions = discovery.judged(&outcome, |_, judged| {
        all || judged.reason.verdict() != Verdict::Closed
    });
    if all {
        sessions.extend(discovery.others(|_| true));
    }
    sessions.retain(|session| discovery.wants(session));
    sessions.sort_by_key(|session| (session.verdict(), std::cmp::Reverse(session.stored.written)));
    sessions.truncate(context.settings.filter.limit.unwrap_or(usize::MAX));
    find_their_windows(&mut sessions, &discovery, &outcome);
    // Only JSON shows the commands, and only a lost session's is worth waiting for the shell.
    let lost = sessions
        .iter()
        .filter(|session| context.flags.json && session.verdict() == Verdict::Lost);
    lost.for_each(|session| context.launchers.ask_about(session.provider));
    let offers = context.launchers.preview(sessions);
    context.warn_of_a_silent_shell();
    if context.flags.json {
        return super::print_json(&offers);
    }
    if offers.is_empty() {
        context.ui.say(match all {
            true => "No session was found.",
            false => "No session is running or lost; pfr list --all shows the closed ones.",
        });
        return Ok(Exit::Done);
    }
    let (layout, mut rows) = (context.layout(&Term::stdout()), Vec::from_iter(&offers));
    if context.ui.is_brief {
        rows = brief::order(rows);
        ui::print(&layout.brief(&rows, ui::height()));
    } else {
        let mut first = 1;
        for group in rows.chunk_by(|a, b| a.verdict() == b.verdict()) {
            let heading = format!("{} ({})", <&str>::from(group[0].verdict()), group.len());
            let entries = layout.entries(group, first, |offer| offer.id().as_str());
            ui::print(&format!(
                "{}\n{entries}\n",
                style(heading).bold().underlined()
            ));
            first += group.len();
        }
    }
    last_list::save(&rows, context.settings);
    Ok(Exit::Done)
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
