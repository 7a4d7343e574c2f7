//! A plan freezes what a discovery offered. It is also what `--json` prints.

mod saved;
mod wire;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::saved::SavedPlan;
pub use self::wire::{File, Listing};
use crate::cli::Settings;
use crate::cluster::{Judged, Outcome};
use crate::discover::Discovery;
use crate::model::time::DAY;
use crate::model::{Confidence, Level, Offer, Origin, Reason, Session, Summary, Verdict};
use crate::open::command::Launchers;
use crate::system::files;

const ARCHIVED: usize = 20;

pub struct Plan {
    pub summary: Summary,
    /// The newest first.
    pub sessions: Vec<Offer>,
    pub maybe: Vec<Offer>,
    /// Sessions of a saved plan that are on screen already.
    pub running: Vec<Offer>,
    /// `auto` found nothing better than a low guess.
    pub is_guess: bool,
    /// Running sessions could not be told from lost ones.
    is_blind: bool,
}

pub enum Saved {
    Yes,
    /// The last plan could not be read, for this reason, and was set aside.
    OverDamage(String),
    /// The last plan rests on better evidence.
    KeptTheLast,
    NotWorthIt,
}

impl Plan {
    /// A draft, which has not waited for the login shell.
    pub fn new(
        discovery: &Discovery,
        outcome: &Outcome,
        confidence: Confidence,
        launchers: &Launchers,
    ) -> Self {
        let (settings, machine) = (discovery.settings, &discovery.machine);
        // With `--mode`, only the running sessions of the pocket count.
        let is_counted = |judged: &Judged| {
            judged.reason.verdict() == Verdict::Running
                && (settings.timing.mode.is_none() || judged.loss.is_some())
        };
        let mut shown = discovery.judged(outcome, |_, judged| {
            judged.reason.verdict() <= Verdict::Maybe
                || (settings.filter.force_reopen && is_counted(judged))
        });
        let unwanted = shown.extract_if(.., |session| !discovery.wants(session));
        let filtered_out = unwanted.filter(|it| it.verdict() == Verdict::Lost).count();
        let (maybe, sessions): (Vec<_>, Vec<_>) = shown
            .into_iter()
            .partition(|session| session.verdict() == Verdict::Maybe);

        let running = discovery
            .histories
            .iter()
            .zip(&outcome.verdicts)
            .filter(|(history, judged)| history.is_wanted && is_counted(judged));
        let left_out = |origin| {
            let asked_for = discovery
                .left_out
                .iter()
                .filter(|(found, _)| settings.providers.contains(&found.agent.spec().name));
            asked_for
                .filter(|(found, history)| {
                    found.origin == origin
                        && !settings.filter.admits(origin)
                        && !history.latest().is_open()
                })
                .count()
        };
        let since = machine.now - settings.timing.lookback;
        let surveys = discovery
            .surveys
            .iter()
            .filter(|survey| survey.is_asked_for(settings));
        let recent: usize = surveys
            .map(|survey| {
                survey
                    .sessions
                    .partition_point(|stored| stored.written >= since)
            })
            .sum();
        let older = sessions
            .iter()
            .filter(|session| session.stored.written < since)
            .count();
        let is_guess = settings.timing.mode.is_none()
            && confidence.level == Level::Low
            && confidence.anchor.is_some();
        let summary = Summary {
            created: machine.now,
            boot: machine.boot.clone(),
            timing: settings.timing,
            confidence,
            scanned: (recent + older)
                .saturating_sub(left_out(Origin::Subagent) + left_out(Origin::Swarm)),
            skipped_running: if settings.filter.force_reopen {
                0
            } else {
                running.count()
            },
            skipped_ntm: left_out(Origin::Swarm),
            skipped_subagents: left_out(Origin::Subagent),
            skipped_headless: left_out(Origin::Headless),
            filtered_out,
            is_partial: discovery.is_partial,
        };
        Self {
            is_guess,
            ..Self::of(summary, sessions, maybe, discovery, launchers)
        }
    }

    fn of(
        summary: Summary,
        mut sessions: Vec<Session>,
        maybe: Vec<Session>,
        discovery: &Discovery,
        launchers: &Launchers,
    ) -> Self {
        sessions.sort_by_key(|session| Reverse(session.stored.written));
        sessions.truncate(discovery.settings.filter.limit.unwrap_or(usize::MAX));
        launchers.ask_about(sessions.iter().map(|session| session.provider));
        Self {
            summary,
            sessions: launchers.draft(sessions),
            maybe: launchers.draft(maybe),
            running: Vec::new(),
            is_guess: false,
            is_blind: discovery.is_blind,
        }
    }

    /// The draft with its commands, and the problems that the login shell shows.
    pub fn complete(self, launchers: &Launchers) -> Self {
        Self {
            sessions: launchers.offer(self.sessions),
            maybe: launchers.preview(self.maybe),
            running: launchers.preview(self.running),
            ..self
        }
    }

    /// What `-y` opens, or finds open.
    pub fn everything(&self) -> Vec<Offer> {
        [&self.sessions[..], &self.running].concat()
    }

    /// The maybe sessions that the user may well have come for.
    pub fn in_doubt(&self) -> Vec<&Offer> {
        let is_recent = |offer: &&Offer| {
            let ended = offer.loss.map_or(offer.last_active(), |loss| loss.by);
            offer.reason == Reason::Skipped || self.summary.created - ended < DAY
        };
        self.maybe.iter().filter(is_recent).collect()
    }

    /// Makes the user's choice the plan, so that opening it again retries that and nothing else.
    pub fn narrow_to(&mut self, mut chosen: Vec<Offer>) {
        chosen.sort_by_key(|offer| Reverse(offer.stored.written));
        self.maybe
            .retain(|offer| !chosen.iter().any(|other| other.key() == offer.key()));
        (self.sessions, self.is_guess) = (chosen, false);
    }

    fn json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&File::from(self))? + "\n")
    }

    /// Saves it as the last plan and in the archive, unless the last plan is the better one.
    pub fn save_as_last(&self, settings: &Settings) -> Result<Saved> {
        let path = last(settings);
        if self.sessions.is_empty() || self.is_blind {
            return Ok(Saved::NotWorthIt);
        }
        let is_better = |last: &File| {
            let is_no_guess = last.confidence > Level::Low && !last.sessions.is_empty();
            (self.summary.is_partial || (self.is_guess && is_no_guess))
                && last.staleness(&settings.machine()).is_none()
        };
        let outcome = match File::read(&path) {
            Ok(last) if is_better(&last) => return Ok(Saved::KeptTheLast),
            Err(error) if path.symlink_metadata().is_ok() => {
                files::set_aside(&path)?;
                Saved::OverDamage(format!("{error:#}"))
            }
            _ => Saved::Yes,
        };
        let json = self.json()?;
        let archive = settings.state_dir.join("plans");
        let copy = archive.join(format!(
            "plan-{}.json",
            self.summary
                .created
                .rfc3339()
                .replace(':', "-")
                .replace('+', "p")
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
        files::save_through(path, self.json()?.as_bytes()).map(|()| true)
    }
}

pub fn last(settings: &Settings) -> PathBuf {
    settings.state_dir.join("last-plan.json")
}
