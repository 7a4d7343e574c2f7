//! Claude Code's own configuration, which a power cut can zero, and its login.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::model::{Account, Moment, Problem, Session, Severity, Verdict, is_setting};
use crate::system::files;
use crate::system::text::shell_word;

const SIZE_LIMIT: u64 = 64 << 20;

pub fn problems(account: &Account, home: &Path) -> Vec<Problem> {
    let beside = if account.selector.is_some() {
        &account.folder
    } else {
        home
    };
    let quoted = |path: &Path| shell_word(&path.to_string_lossy());
    let files = [
        beside.join(".claude.json"),
        account.folder.join("settings.json"),
    ];
    let problem = |path: &PathBuf| {
        let damage = damage(path)?;
        let repair = match newest_good_backup(path, account) {
            Some(backup) => format!("restore it: cp -f {} {}", quoted(&backup), quoted(path)),
            None => format!(
                "there is no good backup; set it aside: mv {0} {0}.broken",
                quoted(path)
            ),
        };
        let what = format!(
            "{} is {damage}, so Claude will stop at an error",
            path.display()
        );
        Some(Problem::new(Severity::Shared, what).fix(repair))
    };
    files.iter().filter_map(problem).collect()
}

/// Adds what the account's settings mean for these sessions.
pub fn annotate(account: &Account, sessions: &mut [&mut Session]) {
    let settings: Value =
        files::read_json(&account.folder.join("settings.json"), SIZE_LIMIT).unwrap_or_default();
    let days = settings["cleanupPeriodDays"].as_u64().unwrap_or(30);
    for session in sessions {
        let details = &mut session.details;
        if details.model == super::transcript::PICKED_MODEL {
            details.model = settings["model"]
                .as_str()
                .filter(|name| is_setting(name))
                .unwrap_or(&details.model)
                .into();
        }
        let age = (Moment::now() - session.stored.written).num_days();
        if session.reason.verdict() <= Verdict::Maybe && age.unsigned_abs() + 1 >= days {
            let what = format!(
                "Claude deletes transcripts after {days} days, soon after the next prompt in any session"
            );
            details
                .problems
                .push(Problem::warning(what).fix("open this one first"));
        }
    }
}

/// Looks only at the two ends, where a crash shows: the file can run to many megabytes.
fn damage(path: &Path) -> Option<&'static str> {
    use std::os::unix::fs::FileExt;
    let (file, size) = match files::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Err(_) => return Some("unreadable"),
        Ok(opened) => opened,
    };
    let mut ends = vec![0; 2 * size.min(4096) as usize];
    let (start, end) = ends.split_at_mut(size.min(4096) as usize);
    file.read_exact_at(start, 0).ok()?;
    file.read_exact_at(end, size - end.len() as u64).ok()?;
    let is_state = path.ends_with(".claude.json");
    match ends.trim_ascii().last() {
        _ if ends.contains(&0) => Some("zeroed"),
        None if is_state => Some("empty"),
        Some(last) if is_state && *last != b'}' => Some("cut short"),
        _ => None,
    }
}

/// Backups are `backups/<name>.backup.<milliseconds>`, and in older versions `<name>.backup`.
fn newest_good_backup(path: &Path, account: &Account) -> Option<PathBuf> {
    let prefix = format!("{}.backup", path.file_name()?.display());
    let folders = [account.folder.join("backups"), path.parent()?.to_owned()];
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut backups: Vec<(u64, PathBuf)> = entries
        .filter_map(|entry| {
            let name = entry.file_name();
            let stamp = name
                .to_str()?
                .strip_prefix(&prefix)?
                .trim_start_matches('.');
            Some((stamp.parse().unwrap_or(0), entry.path()))
        })
        .collect();
    backups.sort();
    let is_good = |path: &PathBuf| files::read_json::<IgnoredAny>(path, SIZE_LIMIT).is_ok();
    backups
        .into_iter()
        .rev()
        .map(|(_, path)| path)
        .find(is_good)
}

pub fn says_logged_out(auth_status: &str) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Status {
        logged_in: bool,
    }
    let json = auth_status
        .find('{')
        .map_or("", |start| &auth_status[start..]);
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<Status>();
    matches!(values.next(), Some(Ok(Status { logged_in: false })))
}
