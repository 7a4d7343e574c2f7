//! Changes an agent's settings file on disk, and remembers how to change it back.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::hooks::{self, Before};
use super::{Change, Site};
use crate::model::Check;
use crate::system::{files, text};

const SIZE_LIMIT: u64 = 16 << 20;
const RECORD_VERSION: u32 = 1;

/// `setup.json`: the files that have pfr's hooks.
#[derive(Default, Deserialize, Serialize)]
struct Record {
    schema_version: u32,
    files: BTreeMap<PathBuf, Before>,
}

impl Record {
    /// Without the record, removal still works, but drops a `hooks` key that was there and empty.
    fn load(site: &Site) -> Self {
        let record = files::read_json::<Self>(&Self::path(site), SIZE_LIMIT).ok();
        let record = record.filter(|record| record.schema_version == RECORD_VERSION);
        record.unwrap_or_default()
    }

    fn set(site: &Site, file: &Path, before: Option<Before>) -> Result<()> {
        let mut record = Self::load(site);
        record.schema_version = RECORD_VERSION;
        record.files.remove(file);
        record.files.extend(before.map(|it| (file.into(), it)));
        files::save(&Self::path(site), &serde_json::to_vec(&record)?)
    }

    fn path(site: &Site) -> PathBuf {
        site.state_dir.join("setup.json")
    }
}

struct Settings {
    /// Where the links lead: writing there keeps them.
    target: PathBuf,
    /// Absent when there is no file.
    mode: Option<u32>,
    bom: &'static [u8],
    text: String,
}

impl Settings {
    fn read(path: &Path) -> Result<Self> {
        if fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Self {
                target: path.into(),
                mode: None,
                bom: b"",
                text: String::new(),
            });
        }
        let target = fs::canonicalize(path).context("its path or link leads nowhere")?;
        let bytes = files::read(&target, SIZE_LIMIT).context("it cannot be read")?;
        let text = text::from_utf8(&bytes)?;
        Ok(Self {
            mode: Some(fs::metadata(&target)?.permissions().mode() & 0o7777),
            target,
            bom: &files::BOM[..bytes.len() - text.len()],
            text: text.into(),
        })
    }

    fn write(&self, text: &str) -> Result<()> {
        let bytes = [self.bom, text.as_bytes()].concat();
        // A new file in its place would part it from its other names.
        if fs::metadata(&self.target).is_ok_and(|metadata| metadata.nlink() > 1) {
            return Ok(fs::write(&self.target, bytes)?);
        }
        files::save_with_mode(&self.target, &bytes, self.mode.unwrap_or(0o600))
    }
}

/// The accounts' files, and those that an earlier set-up edited.
pub fn all_files(site: &Site) -> Vec<PathBuf> {
    let mut paths: Vec<_> = Record::load(site).files.into_keys().collect();
    paths.extend(site.hook_files.iter().map(|file| file.path.clone()));
    paths.sort();
    paths.dedup();
    paths
}

pub fn addition<'a>(site: &'a Site, file: &'a super::HookFile) -> Result<Option<Change<'a>>> {
    let path = &file.path;
    let command = hooks::command(&site.command_line(&file.arguments)?);
    let text = Settings::read(path)?.text;
    if hooks::add(&text, &command, &mut Before::default())? == text {
        return Ok(None);
    }
    let verb = if hooks::commands(&text)?.is_empty() {
        "Add"
    } else {
        "Update"
    };
    Ok(Some(Change {
        title: format!("{verb} {}", subject(site, path)),
        detail: command.clone(),
        apply: Box::new(move || add(site, path, &command)),
    }))
}

pub fn removal<'a>(site: &'a Site, path: &'a Path) -> Result<Option<Change<'a>>> {
    let commands = hooks::commands(&Settings::read(path)?.text)?;
    Ok(commands.into_iter().next().map(|command| Change {
        title: format!("Remove {}", subject(site, path)),
        detail: command,
        apply: Box::new(|| remove(site, path)),
    }))
}

fn subject(site: &Site, path: &Path) -> String {
    let events = hooks::EVENTS.join(" and ");
    format!("pfr's {events} hooks in {}", site.shown(path))
}

// Both edits read the file afresh: the agent may have saved it while the question was on screen.

fn add(site: &Site, path: &Path, command: &str) -> Result<()> {
    let settings = Settings::read(path)?;
    let mut before = Before::default();
    if hooks::commands(&settings.text)?.is_empty() {
        before.no_file = settings.mode.is_none();
    } else {
        before = Record::load(site).files.remove(path).unwrap_or_default();
    }
    let text = hooks::add(&settings.text, command, &mut before)?;
    Record::set(site, path, Some(before))?;
    settings.write(&text)
}

fn remove(site: &Site, path: &Path) -> Result<()> {
    let settings = Settings::read(path)?;
    let before = Record::load(site).files.remove(path).unwrap_or_default();
    let text = hooks::remove(&settings.text, &before)?;
    if before.no_file && text.is_empty() && !path.is_symlink() {
        fs::remove_file(path)?;
    } else {
        settings.write(&text)?;
    }
    Record::set(site, path, None)
}

pub fn check(site: &Site, path: &Path) -> Check {
    let shown = site.shown(path);
    let warn = |detail: String, fix| Check::warn("hook", detail, fix);
    let commands = match Settings::read(path).and_then(|it| hooks::commands(&it.text)) {
        Ok(commands) => commands,
        Err(error) => {
            let cause = text::one_line(&format!("{error:#}"));
            return warn(format!("{shown}: {cause}"), "mend that file");
        }
    };
    if commands.is_empty() {
        return Check::unused("hook", format!("not in {shown} (optional)"));
    }
    if commands.len() < hooks::EVENTS.len() {
        return warn(format!("only partly in {shown}"), "pfr setup");
    }
    let mut programs = commands.iter().flat_map(|it| shlex::Shlex::new(it).next());
    let gone = programs.find(|program| site.environment.find(program).is_none());
    match gone.map(|program| site.shown(program.as_ref())) {
        Some(gone) => warn(format!("{shown} runs {gone}, which is gone"), "pfr setup"),
        None => Check::ok("hook", format!("in {shown}")),
    }
}
