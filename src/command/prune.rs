//! `pfr prune`: drops the ledger's records that no verdict needs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Context, Exit};
use crate::cluster;
use crate::ledger::{Event, Store};
use crate::model::{How, Key, Reason, Run, Verdict};

pub fn run(context: &Context) -> Result<Exit> {
    let (settings, discovery) = (context.settings, context.discover());
    let is_whole = !discovery.is_partial
        && !discovery.is_blind
        && !discovery.surveys.iter().any(|survey| survey.is_partial());
    ensure!(
        is_whole && settings.roots.is_empty(),
        "nothing was dropped, since not every account was checked"
    );
    let outcome = cluster::judge(&discovery.evidence());

    // A record stays for as long as its session is on offer, or would be by the agent's files alone.
    let is_needed = |&session: &usize| match &outcome.verdicts[session].reason {
        Reason::Quit => !matches!(
            discovery.found[session].reported,
            Some(How::Quit | How::Released)
        ),
        reason => *reason == Reason::Forgotten || reason.verdict() != Verdict::Closed,
    };
    let mut needed: HashSet<_> = (0..discovery.found.len()).filter(is_needed).collect();
    // Exits are a loss only together, so those that are back still vouch for the rest.
    for (position, loss) in outcome.losses.iter().enumerate() {
        let is_open = outcome.is_unrecovered(position);
        needed.extend(
            loss.members
                .iter()
                .filter(|member| is_open && member.how != How::Died)
                .map(|member| member.session),
        );
    }
    let needed: HashSet<_> = needed
        .into_iter()
        .map(|session| discovery.found[session].key())
        .collect();
    // An account that is not there may be on a disk that is not mounted.
    let is_spent = |(key, run): &(&Key, &Run)| {
        !needed.contains(*key)
            && discovery
                .saved
                .as_ref()
                .is_none_or(|set| set.member(key).is_none())
            && !run.is_open()
            && run
                .account
                .as_ref()
                .is_none_or(|folder| Path::new(folder).exists())
    };
    let events: Vec<_> = discovery
        .ledger
        .latest_runs()
        .filter(is_spent)
        .map(|(key, _)| Event::Prune(key.clone()))
        .collect();
    if !context.flags.dry_run && !events.is_empty() {
        Store::new(&settings.state_dir).apply(&events, discovery.machine.now)?;
    }
    let verb = if context.flags.dry_run {
        "would drop"
    } else {
        "dropped"
    };
    context
        .ui
        .say(&format!("{verb} {} record(s)", events.len()));
    Ok(Exit::Done)
}
