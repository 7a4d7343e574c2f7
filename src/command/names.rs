//! Finds the sessions that the user names by id, id prefix, or words of a title or folder.

use std::path::Path;

use anyhow::{Result, bail};

use super::recover::Recovery;
use crate::discover::{self, Discovery, Scope};
use crate::session::{Session, SessionId, Transcript, Verdict};
use crate::text;

/// Shorter text is only ever a word.
const LEAST_PREFIX: usize = 4;
const MATCHES_SHOWN: usize = 12;

pub fn resolve(recovery: &Recovery, names: &[String]) -> Result<Vec<Session>> {
    let names: Vec<_> = names
        .iter()
        .map(|name| name.trim().to_lowercase())
        .collect();
    if names.iter().any(String::is_empty) {
        bail!("an empty name names no session; see pfr list");
    }
    let is_named =
        |transcript: &Transcript| names.iter().any(|name| has_prefix(&transcript.id, name));
    let recent = recovery.discover_without_shell(Scope {
        also: Some(&is_named),
        ..Scope::default()
    });
    let mut groups = matches(&recent, &names, recovery);
    // Only a name that fits nothing on offer is worth reading the whole history for.
    let is_settled = |(name, found): &(String, Vec<Session>)| {
        found.first().is_some_and(|session| {
            session.verdict != Verdict::Closed || has_prefix(&session.id, name)
        })
    };
    if !groups.iter().all(is_settled) {
        let all = discover::look(
            recovery.settings,
            Scope {
                also: Some(&|_| true),
                ..Scope::default()
            },
        );
        groups = matches(&all, &names, recovery);
    }

    let mut sessions: Vec<Session> = Vec::new();
    for (name, mut found) in groups {
        if found.len() > 1 {
            for session in found.iter().take(MATCHES_SHOWN) {
                let folder =
                    text::short_path(Path::new(&session.details.cwd), &recovery.settings.home);
                recovery.ui.say(&format!(
                    "{}  {}  {}  {folder}",
                    session.id,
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
        if !sessions.iter().any(|other| other.is(&session)) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// Loose words describe one session if they can; else each names its own.
fn matches(
    discovery: &Discovery,
    names: &[String],
    recovery: &Recovery,
) -> Vec<(String, Vec<Session>)> {
    let group = |name: &String| (name.clone(), best(discovery, name, &recovery.settings.home));
    let is_id = |name: &&String| {
        discovery
            .found
            .iter()
            .any(|found| has_prefix(&found.session.id, name))
    };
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
fn best(discovery: &Discovery, name: &str, home: &Path) -> Vec<Session> {
    let has_words = |session: &Session| {
        let folder = text::short_path(Path::new(&session.details.cwd), home);
        let haystack = format!("{} {folder}", session.name()).to_lowercase();
        name.split_whitespace().all(|word| haystack.contains(word))
    };
    let fits = discovery.found.iter().filter(|found| {
        has_prefix(&found.session.id, name) || (found.is_wanted && has_words(&found.session))
    });
    let fits: Vec<_> = fits.map(|found| &found.session).collect();
    let rank = |session: &Session| session.verdict.max(Verdict::Maybe);
    let first = fits.iter().map(|session| rank(session)).min();
    fits.into_iter()
        .filter(|session| Some(rank(session)) == first)
        .cloned()
        .collect()
}

fn has_prefix(id: &SessionId, name: &str) -> bool {
    name.len() >= LEAST_PREFIX && id.as_str().starts_with(name)
}
