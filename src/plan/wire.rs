//! A plan as it is written: schema 1, which the Python pfr's plans have too.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize, Serializer};

use super::Plan;
use crate::agent;
use crate::model::time::{DAY, seconds};
use crate::model::{
    Boot, Confidence, Level, Loss, Mode, Moment, Offer, Origin, SessionId, Span, Summary, Timing,
    Verdict, is_directory_name, is_setting, unless_damaged,
};
use crate::system::machine::Machine;
use crate::system::{files, text};
use crate::ui::reason;

const SCHEMA_VERSION: u64 = 1;
const SIZE_LIMIT: u64 = 16 << 20;
/// A plan without a boot id is matched by the boot's time, which wobbles.
const BOOT_SLACK: Span = Span::seconds(5);
const FUTURE_SLACK: Span = Span::minutes(5);

/// The fields that are not read back are there for people and scripts.
#[derive(Serialize, Deserialize)]
pub struct File {
    schema_version: u64,
    created_at: String,
    boot_time: Option<Moment>,
    #[serde(skip_deserializing)]
    boot_time_human: String,
    boot_id: Option<String>,
    mode: Mode,
    /// Zero when nothing was lost.
    anchor_mtime: Option<f64>,
    #[serde(skip_deserializing)]
    anchor_mtime_human: String,
    window_seconds: f64,
    pre_boot_lookback: f64,
    #[serde(skip_deserializing)]
    lookback_hours: f64,
    total_candidates_scanned: usize,
    /// Narrow, so that adding to it cannot overflow.
    skipped_running: u32,
    #[serde(skip_deserializing)]
    skipped_ntm: usize,
    #[serde(skip_deserializing)]
    skipped_subagents: usize,
    #[serde(skip_deserializing)]
    skipped_headless: usize,
    #[serde(skip_deserializing)]
    session_count: usize,
    pub confidence: Level,
    confidence_reasons: Vec<String>,
    #[serde(default, deserialize_with = "unless_damaged")]
    pub losses: Vec<NumberedLoss>,
    pub sessions: Vec<Entry>,
    #[serde(default)]
    pub maybe: Vec<Entry>,
}

/// What `list` and `restore` print.
#[derive(Serialize)]
pub struct Listing<'a> {
    losses: Vec<NumberedLoss>,
    #[serde(serialize_with = "as_they_come")]
    sessions: RefCell<Box<dyn Iterator<Item = Entry> + 'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct NumberedLoss {
    pub id: usize,
    #[serde(flatten)]
    pub loss: Loss,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub provider: String,
    pub session_id: SessionId,
    pub mtime: Moment,
    pub path: String,
    pub cwd: String,
    pub title: String,
    pub preview: String,
    #[serde(default)]
    pub model: String,
    #[serde(default)]
    pub effort: String,
    #[serde(default)]
    pub interrupted: bool,
    #[serde(default)]
    pub restores_settings: bool,
    #[serde(default)]
    problems: Vec<String>,
    pub is_subagent: bool,
    #[serde(default)]
    pub is_ntm: bool,
    #[serde(default)]
    pub evidence: Vec<String>,
    #[serde(default)]
    pub account: PathBuf,
    #[serde(default)]
    pub account_selector: String,
    /// These two are absent from the Python pfr's plans.
    pub permission_mode: Option<String>,
    pub bypass: Option<bool>,
    #[serde(default, deserialize_with = "unless_damaged")]
    pub loss: Option<usize>,
    /// It is never run.
    pub resume_cmd: Option<String>,
    #[serde(flatten, skip_deserializing)]
    shown: Shown,
}

/// For people and scripts to read.
#[derive(Default, Serialize)]
struct Shown {
    branch: String,
    started_hint: String,
    last_active: Option<Moment>,
    place: String,
    is_running: bool,
    verdict: &'static str,
}

/// The latest first. A session that ended on its own, and may have been quit, is no loss.
fn losses<'a>(offers: impl Iterator<Item = &'a Offer>) -> Vec<NumberedLoss> {
    let lost = offers.filter(|offer| offer.verdict() == Verdict::Lost);
    let mut losses: Vec<_> = lost.filter_map(|offer| offer.loss).collect();
    losses.sort_by_key(|loss| std::cmp::Reverse((loss.by, loss.cause, loss.at)));
    losses.dedup();
    (1..)
        .zip(losses)
        .map(|(id, loss)| NumberedLoss { id, loss })
        .collect()
}

fn entries(offers: &[Offer], losses: &[NumberedLoss]) -> Vec<Entry> {
    offers
        .iter()
        .map(|offer| Entry::new(offer, losses))
        .collect()
}

impl<'a> Listing<'a> {
    /// The `closed` sessions are read while it is written.
    pub fn new(offers: &[Offer], closed: impl Iterator<Item = Offer> + 'a) -> Self {
        let losses = losses(offers.iter());
        let closed = closed.map(|offer| Entry::new(&offer, &[]));
        let sessions = entries(offers, &losses).into_iter().chain(closed);
        Self {
            losses,
            sessions: RefCell::new(Box::new(sessions)),
        }
    }
}

fn as_they_come<S: Serializer>(
    entries: &RefCell<impl Iterator<Item = Entry>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(&mut *entries.borrow_mut())
}

impl Entry {
    fn new(offer: &Offer, losses: &[NumberedLoss]) -> Self {
        let (details, selector) = (offer.details.clone(), offer.account.selector.as_deref());
        let loss = losses.iter().find(|it| Some(it.loss) == offer.loss);
        // A name that `validate` refuses would cost the whole plan.
        let setting = |name: String| {
            if is_setting(&name) {
                name
            } else {
                String::new()
            }
        };
        let lossy = |path: &Path| path.to_string_lossy().into_owned();
        Self {
            provider: offer.provider.into(),
            session_id: offer.id().clone(),
            mtime: offer.stored.written,
            path: lossy(&offer.stored.path),
            cwd: details.cwd,
            title: details.title,
            preview: details.preview,
            model: setting(details.model),
            effort: setting(details.effort),
            interrupted: details.interrupted,
            restores_settings: details.restores_settings,
            problems: offer.problems.iter().map(ToString::to_string).collect(),
            is_subagent: details.origin == Origin::Subagent,
            is_ntm: details.origin == Origin::Swarm,
            evidence: reason::evidence(offer),
            account: lossy(&offer.account.folder).into(),
            account_selector: selector.map(lossy).unwrap_or_default(),
            permission_mode: Some(details.permission_mode),
            bypass: Some(details.bypass),
            loss: loss.map(|it| it.id),
            resume_cmd: Some(offer.command.clone()),
            shown: Shown {
                branch: details.branch,
                started_hint: details.started_hint,
                last_active: details.last_active,
                place: reason::place(offer).unwrap_or_default(),
                is_running: offer.is_running(),
                verdict: offer.verdict().into(),
            },
        }
    }

    fn validate(&self) -> Result<()> {
        let agent = agent::named(&self.provider)
            .with_context(|| format!("provider {:?} is not one that pfr knows", self.provider))?;
        // A damaged transcript can have lost most of its id, and must not cost the whole plan.
        ensure!(
            agent.is_whole_id(&self.session_id) || !self.problems.is_empty(),
            "session_id is not an id of {}",
            self.provider
        );
        ensure!(
            self.cwd.is_empty() || is_directory_name(&self.cwd),
            "cwd is not an absolute path"
        );
        for (name, value) in [("model", &self.model), ("effort", &self.effort)] {
            ensure!(
                value.is_empty() || is_setting(value),
                "{name} {value:?} is not a valid name"
            );
        }
        Ok(())
    }
}

impl From<&Plan> for File {
    fn from(plan: &Plan) -> Self {
        let (summary, sessions) = (&plan.summary, &plan.sessions);
        let (boot, timing, confidence) = (&summary.boot, &summary.timing, &summary.confidence);
        let losses = losses(sessions.iter());
        Self {
            schema_version: SCHEMA_VERSION,
            created_at: summary.created.rfc3339(),
            boot_time: Some(boot.time),
            boot_time_human: boot.time.local(),
            boot_id: Some(boot.id.clone()).filter(|id| !id.is_empty()),
            mode: confidence.mode,
            anchor_mtime: Some(confidence.anchor.map_or(0.0, f64::from)),
            anchor_mtime_human: confidence.anchor.map(Moment::local).unwrap_or_default(),
            window_seconds: timing.window.as_seconds_f64(),
            pre_boot_lookback: timing.pre_boot_lookback.as_seconds_f64(),
            lookback_hours: timing.lookback.as_seconds_f64() / 3600.0,
            total_candidates_scanned: summary.scanned,
            skipped_running: summary.skipped_running.try_into().unwrap_or(u32::MAX),
            skipped_ntm: summary.skipped_ntm,
            skipped_subagents: summary.skipped_subagents,
            skipped_headless: summary.skipped_headless,
            session_count: sessions.len(),
            confidence: confidence.level,
            confidence_reasons: confidence.reasons.clone(),
            sessions: entries(sessions, &losses),
            maybe: entries(&plan.maybe, &losses),
            losses,
        }
    }
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            schema_version: u64,
        }
        let bytes = files::read(path, SIZE_LIMIT)?;
        let json = text::from_utf8(&bytes)?;
        let Versioned { schema_version } = text::from_json(json)?;
        ensure!(
            schema_version <= SCHEMA_VERSION,
            "its schema_version {schema_version} is from a newer version of pfr"
        );
        ensure!(
            schema_version == SCHEMA_VERSION,
            "its schema_version is not {SCHEMA_VERSION}"
        );
        let file: Self = text::from_json(json)?;
        ensure!(
            Moment::parse(&file.created_at).is_some(),
            "created_at is not an RFC 3339 time with a zone"
        );
        ensure!(file.window_seconds >= 0.0, "window_seconds is negative");
        ensure!(
            file.pre_boot_lookback >= 0.0,
            "pre_boot_lookback is negative"
        );
        for (name, entries) in [("sessions", &file.sessions), ("maybe", &file.maybe)] {
            for (index, entry) in entries.iter().enumerate() {
                entry
                    .validate()
                    .map_err(|error| anyhow!("{name}[{index}].{error}"))?;
            }
        }
        Ok(file)
    }

    pub fn staleness(&self, machine: &Machine) -> Option<String> {
        let age = machine.now - Moment::parse(&self.created_at)?;
        let is_same_boot = match &self.boot_id {
            Some(id) => *id == machine.boot.id,
            None => self
                .boot_time
                .is_none_or(|time| (time - machine.boot.time).abs() <= BOOT_SLACK),
        };
        if !is_same_boot {
            Some("it was made in another boot".into())
        } else if age > DAY {
            Some(format!("it is {} old", text::duration(age)))
        } else {
            (-age > FUTURE_SLACK)
                .then(|| format!("it is dated {} in the future", text::duration(-age)))
        }
    }

    /// `timing` gives what a plan does not keep.
    pub fn summary(&self, timing: Timing, now: Moment) -> Summary {
        Summary {
            created: Moment::parse(&self.created_at).unwrap_or(now),
            boot: Boot {
                id: self.boot_id.clone().unwrap_or_default(),
                time: self.boot_time.unwrap_or(0.0.into()),
            },
            timing: Timing {
                window: seconds(self.window_seconds),
                pre_boot_lookback: seconds(self.pre_boot_lookback),
                ..timing
            },
            confidence: Confidence {
                level: self.confidence,
                reasons: self.confidence_reasons.clone(),
                mode: self.mode,
                anchor: self
                    .anchor_mtime
                    .filter(|&time| time > 0.0)
                    .map(Moment::from),
            },
            scanned: self.total_candidates_scanned,
            skipped_running: self.skipped_running as usize,
            skipped_ntm: 0,
            skipped_subagents: 0,
            skipped_headless: 0,
            filtered_out: 0,
            is_partial: false,
        }
    }
}
