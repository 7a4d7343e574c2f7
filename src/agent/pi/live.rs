//! Ties running pis to their sessions. pi keeps no marker, no file open and not even its
//! arguments, so this goes by each process's directory, variables and start.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::sessions::{self, Writer};
use super::{Pi, SPEC, transcript};
use crate::agent::Agent;
use crate::agent::processes::{self, Running};
use crate::model::{Account, Moment, ProcessId, Run, SessionId, Span, Stored};
use crate::system::files;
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
        let status = found.status.filter(|_| uses(account, found))?;
        let resumed = || SessionId::new(found.process.environment().get(RESUMED)?);
        Some(Live {
            process: status.id,
            started: status.started?,
            folder: account.root.join(folder_name(&found.process.directory()?)),
            named: Pi.named_in(&found.given).or_else(resumed),
        })
    };
    let mut all = Vec::from_iter(processes::running(&SPEC, machine).iter().filter_map(live));
    // The latest has the fewest sessions to choose from.
    all.sort_by_key(|live| Reverse(live.started));
    let mut runs = HashMap::new();
    for live in &all {
        let mut sessions = sessions::list(account, &live.folder, Writer::Pi).sessions;
        sessions.retain(|stored| !runs.contains_key(&stored.id) && may_show(live, stored, &all));
        sessions.sort_by_key(|stored| Reverse(stored.written));
        // A session begun with `/new` may be that of any pi in the folder, so it displaces none.
        let beside = all.iter().filter(|other| other.folder == live.folder);
        for last in sessions.into_iter().take(beside.count()) {
            let run = Run {
                process: Some(live.process),
                ..Run::open(Some(live.started), machine.now)
            };
            runs.insert(last.id, run);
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

/// Two accounts may have sessions in the same directory.
fn uses(account: &Account, found: &Running) -> bool {
    let environment = found.process.environment();
    let default = || Some(environment.path("HOME")?.join(SPEC.folder));
    let folder = environment.path(SPEC.relocation_variable).or_else(default);
    folder.is_none_or(|folder| files::is_same(&folder, &account.folder))
}

fn folder_name(directory: &Path) -> String {
    let path = directory.to_string_lossy();
    let name = path.trim_start_matches('/').replace(['/', '\\', ':'], "-");
    format!("--{name}--")
}
