//! Finds the sessions that the user names by id, id prefix, or words of a title or folder.

use std::path::Path;

use anyhow::{Result, bail};

use super::Context;
use crate::cluster;
use crate::discover::Discovery;
use crate::model::{Session, SessionId, Verdict};
use crate::system::text;

/// Shorter text is only ever a word.
const LEAST_PREFIX: usize = 4;
const MATCHES_SHOWN: usize = 12;

pub fn resolve(context: &Context, discovery: &Discovery, names: &[String]) -> Result<Vec<Session>> {
    let names: Vec<_> = names
        .iter()
        .map(|name| name.trim().to_lowercase())
        .collect();
    if names.iter().any(String::is_empty) {
        bail!("an empty name names no session; see pfr list");
    }
    let outcome = cluster::judge(&discovery.evidence());
    let is_named = |id: &SessionId| names.iter().any(|name| has_prefix(id, name));
    let mut known = discovery.judged(&outcome, |stored, judged| {
        judged.reason.verdict() != Verdict::Closed || is_named(&stored.id)
    });
    known.extend(discovery.others(|stored| is_named(&stored.id)));
    let mut groups = matches(&known, &names, discovery);
    // Only a name that fits nothing on offer is worth reading the whole history for.
    let is_settled = |(name, found): &(String, Vec<Session>)| {
        found.first().is_some_and(|session| {
            session.verdict() != Verdict::Closed || has_prefix(session.id(), name)
        })
    };
    if !groups.iter().all(is_settled) {
        groups = matches(&discovery.named(&outcome, |_| true), &names, discovery);
    }

    let mut sessions: Vec<Session> = Vec::new();
    for (name, mut found) in groups {
        if found.len() > 1 {
            for session in found.iter().take(MATCHES_SHOWN) {
                let folder =
                    text::short_path(Path::new(&session.details.cwd), &context.settings.home);
                context.ui.say(&format!(
                    "{}  {}  {}  {folder}",
                    session.id(),
                    session.provider,
                    text::excerpt(session.name(), 50)
                ));
            }
            bail!(
                "{name:?} is ambiguous: it matches {} sessions; name one by its id",
                found.len()
            );
        }
        let Some(session) = found.pop() else {
            bail!("no session matches {name:?}; see pfr list --all");
        };
        if !sessions.iter().any(|other| other.key() == session.key()) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// Loose words describe one session if they can; else each names its own.
fn matches(
    known: &[Session],
    names: &[String],
    discovery: &Discovery,
) -> Vec<(String, Vec<Session>)> {
    let group = |name: &String| (name.clone(), best(known, name, discovery));
    let is_id = |name: &&String| known.iter().any(|session| has_prefix(session.id(), name));
    let (ids, words): (Vec<_>, Vec<_>) = names.iter().partition(is_id);
    let phrase = words
        .iter()
        .map(|word| word.as_str())
        .collect::<Vec<_>>()
        .join(" ");
    match Some(group(&phrase)).filter(|(_, found)| words.len() > 1 && !found.is_empty()) {
        Some(together) => ids.into_iter().map(group).chain([together]).collect(),
        None => names.iter().map(group).collect(),
    }
}

/// A session on offer hides running ones of the same name, and those hide closed ones.
fn best(known: &[Session], name: &str, discovery: &Discovery) -> Vec<Session> {
    let home = &discovery.settings.home;
    let has_words = |session: &Session| {
        let folder = text::short_path(Path::new(&session.details.cwd), home);
        let haystack = format!("{} {folder}", session.name()).to_lowercase();
        name.split_whitespace().all(|word| haystack.contains(word))
    };
    let is_fit = |session: &&Session| {
        has_prefix(session.id(), name) || (discovery.wants(session) && has_words(session))
    };
    let fits: Vec<_> = known.iter().filter(is_fit).collect();
    let rank = |session: &Session| session.verdict().max(Verdict::Maybe);
    let first = fits.iter().map(|session| rank(session)).min();
    fits.into_iter()
        .filter(|session| Some(rank(session)) == first)
        .cloned()
        .collect()
}

fn has_prefix(id: &SessionId, name: &str) -> bool {
    name.len() >= LEAST_PREFIX
        && id
            .as_str()
            .get(..name.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(name))
}
