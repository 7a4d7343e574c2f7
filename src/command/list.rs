//! `pfr list`.

use anyhow::Result;
use console::{Term, style};

use super::{Context, Exit};
use crate::model::Verdict;
use crate::{cluster, ui};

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
    }
    let layout = context.layout(&Term::stdout());
    for group in offers.chunk_by(|a, b| a.verdict() == b.verdict()) {
        let heading = style(format!(
            "{} ({})",
            <&str>::from(group[0].verdict()),
            group.len()
        ))
        .bold()
        .underlined();
        ui::print(&format!(
            "{heading}\n{}\n",
            layout.entries(&Vec::from_iter(group), |offer| offer.id().as_str())
        ));
    }
    Ok(Exit::Done)
}
