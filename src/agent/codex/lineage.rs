//! A thread's name, and the prompt of one that was forked or rewound and not prompted since.

use std::path::Path;

use uuid::Uuid;

use super::{names, rollout};
use crate::agent::listing;
use crate::model::{Account, Moment, Session, SessionId};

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
    let names = names::of(account, &lines.concat());
    for (session, line) in sessions.iter_mut().zip(&lines) {
        if let Some(name) = line.iter().find_map(|id| names.get(id)) {
            session.details.title.clone_from(name);
        }
    }
}

/// A base is named by the last id in its file's name, which is the thread's own until a rewind.
fn find(account: &Account, base: &SessionId, other_than: &Path) -> Option<std::path::PathBuf> {
    let ending = format!("{base}.jsonl");
    let is_it = |path: &Path| {
        path != other_than && listing::file_name(path).is_some_and(|name| name.contains(&ending))
    };
    // Most lie in the folder of the day in their id, which spares a walk of the whole history.
    let stamp = Uuid::try_parse(base.as_str()).ok()?.get_timestamp();
    let day = stamp.map(|stamp| Moment::from(stamp.to_unix().0 as f64).in_local_zone());
    let day = day.map(|day| account.root.join(day.format("%Y/%m/%d").to_string()));
    let everywhere = [
        account.root.clone(),
        account.folder.join("archived_sessions"),
    ];
    let mut found = day.into_iter().chain(everywhere).flat_map(|root| {
        listing::list(&root, 1..=8, |path| is_it(path).then(|| base.clone())).sessions
    });
    Some(found.next()?.path)
}
