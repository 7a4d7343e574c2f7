//! A thread's name, and the prompt of one that was forked or rewound and not prompted since.

use std::collections::HashMap;
use std::path::Path;

use super::rollout;
use crate::agent::jsonl::{self, Lines, Next, excerpt};
use crate::agent::listing;
use crate::model::{Account, Session, SessionId};

/// A fork of a fork is followed this far.
const GENERATIONS: usize = 8;

pub fn add_names_and_prompts(account: &Account, sessions: &mut [&mut Session]) {
    // Each session's own thread, then those that it descends from.
    let mut lines: Vec<_> = sessions
        .iter()
        .map(|session| vec![session.id().clone()])
        .collect();
    for (session, line) in sessions.iter_mut().zip(&mut lines) {
        let mut path = session.stored.path.clone();
        while session.details.preview.is_empty() && line.len() < GENERATIONS {
            let Some((base, earlier)) = rollout::base(&path)
                .and_then(|base| Some((base.clone(), find(account, &base.id, &path)?)))
            else {
                break;
            };
            let exchange = rollout::last_exchange(&earlier, &base).unwrap_or_default();
            (session.details.preview, session.details.last_reply) =
                (exchange.preview, exchange.last_reply);
            line.extend(rollout::thread_in_name(&earlier));
            path = earlier;
        }
    }
    let names = names(account, lines.iter().flatten());
    for (session, line) in sessions.iter_mut().zip(&lines) {
        if let Some(name) = line.iter().find_map(|id| names[id].clone()) {
            session.details.title = name;
        }
    }
}

/// A base is named by the last id in its file's name, which is the thread's own until a rewind.
fn find(account: &Account, base: &SessionId, other_than: &Path) -> Option<std::path::PathBuf> {
    let ending = format!("{base}.jsonl");
    let is_it = |path: &Path| {
        path != other_than && listing::file_name(path).is_some_and(|name| name.contains(&ending))
    };
    let roots = [
        account.root.clone(),
        account.folder.join("archived_sessions"),
    ];
    let mut found = roots.iter().flat_map(|root| {
        listing::list(root, 1..=8, |path| is_it(path).then(|| base.clone())).sessions
    });
    Some(found.next()?.path)
}

/// In `session_index.jsonl` the last line for a thread holds its name.
fn names<'a>(
    account: &Account,
    threads: impl Iterator<Item = &'a SessionId>,
) -> HashMap<SessionId, Option<String>> {
    jsonl::record! {
        struct Line { id, thread_name }
    }
    let mut names: HashMap<_, _> = threads.map(|id| (id.clone(), None)).collect();
    let mut missing = names.len();
    let read = |line: &[u8], _| {
        let line = jsonl::text_of(line);
        let Line { id, thread_name } = jsonl::parse(&line).unwrap_or_default();
        if let Some(slot @ None) = SessionId::uuid(id.word()).and_then(|id| names.get_mut(&id)) {
            *slot = Some(excerpt(&thread_name.text()));
            missing -= 1;
        }
        Next::unless(missing == 0)
    };
    // Names are a nicety: without them the folder's name stands.
    let _ = Lines::open(&account.folder.join("session_index.jsonl"))
        .and_then(|lines| lines.backwards(read));
    names
}
