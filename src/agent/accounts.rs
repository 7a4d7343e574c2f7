//! Finds an agent's accounts.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Agent;
use super::listing::file_name;
use crate::model::{Account, Folder, Moment};
use crate::system::environment::Environment;
use crate::system::files;

/// The accounts that exist, the most certainly used first: of two equal copies the first counts.
pub fn find(
    agent: &dyn Agent,
    environment: &Environment,
    home: &Path,
    remembered: impl Iterator<Item = PathBuf>,
) -> Vec<Account> {
    let mut folders = agent.configured_folders(environment);
    folders.push(home.join(agent.spec().folder));
    folders.extend(remembered);
    folders.retain(|folder| folder.symlink_metadata().is_ok());
    // Such a variable names the folder above, so it can select no sibling.
    if !agent.shares_relocation_variable() {
        folders.extend(siblings(agent, home));
    }
    distinct(folders.iter().map(|folder| in_folder(agent, folder, home)))
}

pub fn in_folder(agent: &dyn Agent, folder: &Path, home: &Path) -> Account {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let is_default = folder == home.join(agent.spec().folder);
    Account {
        kind: Folder::Agents,
        root: folder.join(agent.spec().transcripts),
        selector: (!is_default).then(|| agent.selector(&folder)),
        folder,
    }
}

/// The account of a folder of transcripts.
pub fn with_root(agent: &dyn Agent, root: &Path, home: &Path) -> Account {
    let transcripts = Path::new(agent.spec().transcripts);
    match root.ancestors().nth(transcripts.components().count()) {
        Some(folder) if root.ends_with(transcripts) => in_folder(agent, folder, home),
        _ => Account {
            folder: root.into(),
            kind: Folder::Transcripts,
            root: root.into(),
            selector: None,
        },
    }
}

/// The account that a transcript's path shows, where nothing has recorded it.
pub fn holding(agent: &dyn Agent, transcript: &Path, home: &Path) -> Account {
    let mut folders = transcript.ancestors().skip(1);
    let is_root = |folder: &&Path| folder.ends_with(agent.spec().transcripts);
    // A project's own folder may have that name too, and then lies directly in the root.
    let is_outer_root = |folder: &&Path| is_root(folder) && !agent.spec().transcripts.is_empty();
    let root = folders
        .find(is_root)
        .map(|found| found.parent().filter(is_outer_root).unwrap_or(found));
    // An agent pointed at a folder that is gone would set up a new account there.
    match root.filter(|root| root.parent().is_some_and(Path::is_dir)) {
        Some(root) => with_root(agent, root, home),
        None => in_folder(agent, &home.join(agent.spec().folder), home),
    }
}

/// The account that a plan or a set names, if that still holds the transcript.
pub fn recorded(agent: &dyn Agent, folder: &Path, transcript: &Path, home: &Path) -> Account {
    let named = in_folder(agent, folder, home);
    match folder.is_dir() && transcript.starts_with(&named.root) {
        true => named,
        false => holding(agent, transcript, home),
    }
}

/// Selects the account by the first of these values that names it. On macOS, Claude files its login
/// under a hash of the variable's text, so `~/.claude-work/` and `~/.claude-work` are two logins.
pub fn respell(
    agent: &dyn Agent,
    account: &mut Account,
    values: impl IntoIterator<Item = PathBuf>,
) {
    let own = agent.selector(&account.folder);
    let names_it = |value: &PathBuf| value.is_absolute() && files::is_same(value, &own);
    if let Some(value) = values.into_iter().find(names_it) {
        account.selector = Some(value);
    }
}

/// Whether a process with these variables may be working in this account. macOS can hide them.
pub fn is_selected_by(agent: &dyn Agent, account: &Account, environment: &Environment) -> bool {
    let default = || Some(environment.path("HOME")?.join(agent.spec().folder));
    let folder = agent.configured_folders(environment).into_iter().next();
    (folder.or_else(default)).is_none_or(|folder| files::is_same(&folder, &account.folder))
}

/// Drops accounts that are another's folder under a second name.
pub fn distinct(accounts: impl Iterator<Item = Account>) -> Vec<Account> {
    let mut distinct: Vec<Account> = Vec::new();
    for account in accounts {
        if !(distinct.iter()).any(|seen| files::is_same(&seen.folder, &account.folder)) {
            distinct.push(account);
        }
    }
    distinct
}

/// Folders such as `~/.claude-work`, the shortest name first, so that a copy follows its source.
/// One that is named as a backup is no account: its sessions are copies, or were deleted on purpose.
fn siblings(agent: &dyn Agent, home: &Path) -> Vec<PathBuf> {
    const BACKUPS: [&str; 6] = ["bak", "backup", "bkp", "copy", "old", "orig"];
    let spec = agent.spec();
    let default = home.join(spec.folder);
    let own = file_name(&default);
    let is_sibling = |folder: &&PathBuf| {
        let rest = file_name(folder)
            .zip(own)
            .and_then(|(name, own)| name.strip_prefix(own));
        let is_backup = |rest: &str| {
            rest.to_lowercase()
                .split(|c: char| !c.is_alphabetic())
                .any(|word| BACKUPS.contains(&word))
        };
        rest.is_some_and(|rest| !is_backup(rest)) && folder.join(spec.transcripts).is_dir()
    };
    let entries = default.parent().map(entries).unwrap_or_default();
    let mut folders = Vec::from_iter(entries.iter().filter(is_sibling).cloned());
    folders.sort_by_key(|folder| (folder.as_os_str().len(), folder.clone()));
    folders
}

/// Every agent asks this of the home folder, one just after another, so one reading serves them all.
fn entries(folder: &Path) -> Arc<[PathBuf]> {
    type Reading = (PathBuf, Option<Moment>, Instant, Arc<[PathBuf]>);
    static READINGS: Mutex<Vec<Reading>> = Mutex::new(Vec::new());
    let mut readings = READINGS.lock().unwrap_or_else(PoisonError::into_inner);
    readings.retain(|(_, _, read, _)| read.elapsed() < Duration::from_secs(1));
    let changed = files::modified(folder);
    let is_current = |reading: &&Reading| reading.0 == folder && reading.1 == changed;
    if let Some((.., paths)) = readings.iter().find(is_current) {
        return Arc::clone(paths);
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = Arc::from_iter(entries.map(|entry| entry.path()));
    readings.push((folder.into(), changed, Instant::now(), Arc::clone(&paths)));
    paths
}
