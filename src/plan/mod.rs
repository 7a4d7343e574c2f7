//! A plan freezes what a discovery offered. It is also what `--json` prints.

mod load;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

pub use self::load::load;
use crate::confidence::{Level, Mode};
use crate::discover::Discovery;
use crate::session::{Session, Verdict};
use crate::settings::Settings;
use crate::system::{Time, files};
use crate::text;

const SCHEMA_VERSION: u64 = 1;
const ARCHIVED: usize = 20;

#[derive(Serialize)]
pub struct Plan {
    schema_version: u64,
    created_at: String,
    pub boot_time: Time,
    pub boot_time_human: String,
    boot_id: Option<String>,
    pub mode: Mode,
    /// Zero when nothing was lost.
    anchor_mtime: Time,
    pub anchor_mtime_human: String,
    window_seconds: Time,
    pre_boot_lookback: Time,
    lookback_hours: f64,
    pub total_candidates_scanned: usize,
    pub skipped_running: usize,
    pub skipped_ntm: usize,
    pub skipped_subagents: usize,
    pub skipped_headless: usize,
    session_count: usize,
    pub confidence: Level,
    pub confidence_reasons: Vec<String>,
    pub sessions: Vec<Session>,
    pub maybe: Vec<Session>,
    /// Sessions of a loaded plan that are on screen already.
    #[serde(skip)]
    pub running: Vec<Session>,
    /// `auto` found nothing better than a low guess.
    #[serde(skip)]
    pub is_guess: bool,
    /// Some transcripts could not be listed.
    #[serde(skip)]
    pub is_partial: bool,
    /// Running sessions could not be told from lost ones.
    #[serde(skip)]
    pub is_blind: bool,
}

impl Plan {
    pub fn new(discovery: &Discovery, settings: &Settings) -> Self {
        let boot = &discovery.machine.boot;
        let running = || {
            discovery
                .with(Verdict::Running)
                .filter(|found| found.ruling.is_counted)
        };
        let mut sessions: Vec<_> = discovery
            .with(Verdict::Lost)
            .map(|found| found.session.clone())
            .collect();
        if settings.filter.running {
            sessions.extend(running().map(|found| found.session.clone()));
        }
        let mut plan = Self {
            schema_version: SCHEMA_VERSION,
            created_at: text::rfc3339(discovery.machine.now),
            boot_time: boot.time,
            boot_time_human: text::local_time(boot.time),
            boot_id: Some(boot.id.clone()),
            mode: discovery.mode,
            anchor_mtime: discovery.anchor.unwrap_or(0.0),
            anchor_mtime_human: discovery.anchor.map(text::local_time).unwrap_or_default(),
            window_seconds: settings.timing.window,
            pre_boot_lookback: settings.timing.pre_boot_lookback,
            lookback_hours: settings.timing.lookback / 3600.0,
            total_candidates_scanned: discovery.scanned,
            skipped_running: if settings.filter.running {
                0
            } else {
                running().count()
            },
            skipped_ntm: discovery.skipped.ntm,
            skipped_subagents: discovery.skipped.subagents,
            skipped_headless: discovery.skipped.headless,
            session_count: 0,
            confidence: discovery.confidence.level,
            confidence_reasons: discovery.confidence.reasons.clone(),
            sessions: Vec::new(),
            maybe: discovery
                .with(Verdict::Maybe)
                .map(|found| found.session.clone())
                .collect(),
            running: Vec::new(),
            is_guess: settings.mode.is_none()
                && discovery.confidence.level == Level::Low
                && discovery.anchor.is_some(),
            is_partial: discovery.is_partial,
            is_blind: discovery.machine.is_blind(),
        };
        plan.select(sessions, settings.filter.limit);
        plan
    }

    /// Makes these the plan's sessions, the newest first.
    pub fn select(&mut self, mut sessions: Vec<Session>, limit: Option<usize>) {
        sessions.sort_by(|a, b| b.mtime.total_cmp(&a.mtime));
        sessions.truncate(limit.unwrap_or(usize::MAX));
        self.maybe
            .retain(|session| !sessions.iter().any(|other| other.is(session)));
        self.session_count = sessions.len();
        self.sessions = sessions;
    }

    fn json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// Saves it as the last plan and in the archive, unless the last plan is the better one.
    pub fn save_as_last(&self, settings: &Settings) -> Result<Saved> {
        let path = last(settings);
        if self.sessions.is_empty() || self.is_blind {
            return Ok(Saved::No);
        }
        let mut outcome = Saved::Yes;
        match load::read(&path) {
            Ok(last)
                if (self.is_partial || (self.is_guess && last.is_better_than_a_guess()))
                    && last.staleness(&settings.machine()).is_none() =>
            {
                return Ok(Saved::No);
            }
            Err(error) if path.symlink_metadata().is_ok() => {
                files::set_aside(&path)?;
                outcome = Saved::OverDamage(format!("{error:#}"));
            }
            _ => {}
        }
        let json = self.json()?;
        let archive = settings.state_dir.join("plans");
        let copy = archive.join(format!(
            "plan-{}.json",
            self.created_at.replace(':', "-").replace('+', "p")
        ));
        // Side by side, since the wait for the disk is most of a dry run.
        let (saved, archived) = rayon::join(
            || files::save(&path, json.as_bytes()),
            || files::save(&copy, json.as_bytes()),
        );
        files::keep_last(&archive, "plan-", ARCHIVED);
        files::clear_unfinished(&settings.state_dir);
        saved.and(archived).map(|()| outcome)
    }

    /// Returns whether it was written: an empty plan replaces no file.
    pub fn save_copy(&self, path: &Path) -> Result<bool> {
        if self.sessions.is_empty() && path.exists() {
            return Ok(false);
        }
        files::save(path, self.json()?.as_bytes()).map(|()| true)
    }
}

pub enum Saved {
    Yes,
    /// The last plan could not be read, for this reason, and was set aside.
    OverDamage(String),
    No,
}

pub fn last(settings: &Settings) -> PathBuf {
    settings.state_dir.join("last-plan.json")
}
