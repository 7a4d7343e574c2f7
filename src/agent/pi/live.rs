//! Ties running pis to their sessions. pi keeps no marker, no file open and not even its
//! arguments, so this goes by each process's directory, variables and start.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::sessions::{self, Writer};
use super::{Pi, transcript};
use crate::agent::Agent;
use crate::agent::processes::{self, Running};
use crate::model::{Account, Moment, ProcessId, Run, SessionId, Span, Stored};
use crate::system::machine::Machine;

/// pfr names here the session that it resumes, since opening one changes no file.
pub const RESUMED: &str = "PFR_PI_SESSION";
/// A new pi dates its session's header within this of its own start.
const START_UP: Span = Span::seconds(20);

struct Live {
    process: ProcessId,
    started: Moment,
    folder: PathBuf,
    named: Option<SessionId>,
}

pub fn runs(account: &Account, machine: &Machine) -> HashMap<SessionId, Run> {
    let live = |found: &Running| {
        let status = found.status?;
        let resumed = || SessionId::new(found.process.environment().get(RESUMED)?);
        Some(Live {
            process: status.id,
            started: status.started?,
            folder: account.root.join(folder_name(&found.process.directory()?)),
            named: Pi.named_in(&found.given).or_else(resumed),
        })
    };
    let mut all = Vec::from_iter(
        processes::in_account(&Pi, account, machine)
            .iter()
            .filter_map(live),
    );
    // The youngest chooses first, since it has the fewest sessions to choose from.
    all.sort_by_key(|live| Reverse(live.started));
    let mut runs = HashMap::new();
    let mut listed = HashMap::new();
    for live in &all {
        let list = || sessions::list(account, &live.folder, Writer::Pi).sessions;
        let there = listed.entry(&live.folder).or_insert_with(list).iter();
        let is_free = |stored: &&Stored| !runs.contains_key(&stored.id);
        let mut own = Vec::from_iter(there.filter(is_free).filter(|it| may_show(live, it, &all)));
        own.sort_by_key(|stored| Reverse(stored.written));
        // A session begun with `/new` may be that of any pi in the folder, so it displaces none.
        let beside = all.iter().filter(|other| other.folder == live.folder);
        for stored in own.into_iter().take(beside.count()) {
            let run = processes::open_run(live.process, Some(live.started), machine);
            runs.insert(stored.id.clone(), run);
        }
    }
    runs
}

/// The session that it began with, or one written since that no other process began with.
fn may_show(live: &Live, stored: &Stored, all: &[Live]) -> bool {
    let resumed_it = |live: &Live| live.named.as_ref() == Some(&stored.id);
    if resumed_it(live) || stored.written < live.started {
        return resumed_it(live);
    }
    let created = transcript::created(&stored.path);
    let created_it = |other: &&Live| {
        let start_up = Some(other.started)..Some(other.started + START_UP);
        other.folder == live.folder && other.named.is_none() && start_up.contains(&created)
    };
    let creator = all.iter().find(created_it);
    !all.iter().any(resumed_it) && creator.is_none_or(|it| it.process == live.process)
}

fn folder_name(directory: &Path) -> String {
    let path = directory.to_string_lossy();
    let name = path.trim_start_matches('/').replace(['/', '\\', ':'], "-");
    format!("--{name}--")
}
