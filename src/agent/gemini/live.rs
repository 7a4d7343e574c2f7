//! Ties running Geminis to their chats. Gemini keeps no marker and no file open, so this goes by
//! each process's directory, arguments and start.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::typed::Log;
use super::{Gemini, chat};
use crate::agent::Agent;
use crate::agent::processes::{self, Running};
use crate::model::{Account, Moment, Run, SessionId, Stored};
use crate::system::machine::Machine;

pub fn runs(account: &Account, machine: &Machine) -> HashMap<SessionId, Run> {
    let mut running = processes::in_account(&Gemini, account, machine);
    // Those that name a chat choose first, and the others in the order of their start.
    running.sort_by_key(|found| {
        let start = found.status.map(|status| status.id.start);
        (Gemini.named_in(&found.given).is_none(), start)
    });
    let (mut runs, mut chats_in) = (HashMap::new(), HashMap::new());
    for found in running {
        let Some((status, started)) = found.status.and_then(|it| Some((it, it.started?))) else {
            continue;
        };
        let Some(directory) = found.process.directory() else {
            continue;
        };
        let chats = chats_in
            .entry(directory)
            .or_insert_with_key(|it| chats_of(account, it));
        chats.retain(|chat| !runs.contains_key(&chat.id));
        if let Some(id) = shown(&found, started, chats) {
            runs.insert(id, processes::open_run(status.id, Some(started), machine));
        }
    }
    runs
}

fn chats_of(account: &Account, directory: &Path) -> Vec<Stored> {
    let projects = fs::read_dir(&account.root).into_iter().flatten().flatten();
    let is_it =
        |project: &PathBuf| super::project_root(project).is_some_and(|root| *root == *directory);
    let project = projects.map(|project| project.path()).find(is_it);
    project.map_or(Vec::new(), |it| chat::list(&it.join("chats"), 1).sessions)
}

/// The chat that it began with or, if it has left that, the one that was active last.
fn shown(found: &Running, since: Moment, chats: &[Stored]) -> Option<SessionId> {
    let recent = chats.iter().filter(|chat| chat.written >= since);
    let first = match Gemini.named_in(&found.given) {
        Some(id) => chats.iter().find(|chat| chat.id == id),
        None if found.given.has("--resume") => None,
        None => {
            let dated = (recent.clone()).filter_map(|it| Some((chat::started(&it.path)?, it)));
            let created = dated.filter(|(start, _)| *start >= since);
            // It creates its chat as it starts, so with none it is not yet showing anything.
            Some(created.min_by_key(|(start, _)| *start)?.1)
        }
    };
    if let Some(first) = first
        && !Log::beside(&first.path).has_moved_on(&first.id, since)
    {
        return Some(first.id.clone());
    }
    let last = recent.max_by_key(|chat| chat.written)?;
    Some(last.id.clone())
}
