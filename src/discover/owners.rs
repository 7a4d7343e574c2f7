//! Decides whose a session is, where several accounts have it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;

use super::Survey;
use crate::ledger::Ledger;
use crate::system::files;

/// Of copies, the one with the most of it counts, so that a backup adds nothing. Where accounts
/// share one folder of sessions, it belongs to the one that it was last used under.
pub fn leave_each_session_to_one_account(surveys: &mut [Survey], ledger: &Ledger) {
    let of_one_agent = surveys.chunk_by_mut(|a, b| a.provider() == b.provider());
    for surveys in of_one_agent.filter(|surveys| surveys.len() > 1) {
        let mut owners = HashMap::new();
        for (position, survey) in surveys.iter().enumerate() {
            let sharers = surveys
                .iter()
                .filter(|other| files::is_same(&other.account.root, &survey.account.root));
            // A copy has copied markers and history too, so these tell only among those that share.
            let typed = (sharers.count() > 1).then(|| survey.agent.typed_in(&survey.account));
            for stored in &survey.sessions {
                let recorded = ledger.runs(&survey.key(&stored.id)).last();
                let recorded =
                    recorded.filter(|run| run.account.as_deref() == survey.account.folder.to_str());
                let marked = survey.marked.runs.get(&stored.id);
                let used = typed.as_ref().and_then(|typed| {
                    let runs = marked.into_iter().chain(recorded).map(|run| run.last_alive);
                    runs.chain(typed.get(&stored.id).copied()).max()
                });
                let claim = (
                    marked.is_some_and(|run| run.is_open()),
                    // Where a session has several files, the later has the greater name.
                    stored.path.file_prefix().map(OsStr::to_owned),
                    stored.size,
                    used,
                    recorded.is_some(),
                );
                match owners.entry(stored.id.clone()) {
                    Entry::Occupied(owner) if matches!(owner.get(), (_, known) if *known >= claim) =>
                        {}
                    entry => drop(entry.insert_entry((position, claim))),
                }
            }
        }
        for (position, survey) in surveys.iter_mut().enumerate() {
            survey
                .sessions
                .retain(|stored| owners[&stored.id].0 == position);
        }
    }
}
