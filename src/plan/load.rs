//! Reads a saved plan, ours or the Python pfr's, and brings it up to date without widening it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::{Plan, SCHEMA_VERSION};
use crate::agent::{self, accounts};
use crate::confidence::{Level, Mode};
use crate::discover::{self, Discovery, Scope};
use crate::session::{
    Details, Problem, Session, SessionId, Transcript, Verdict, is_directory_name, is_setting,
};
use crate::settings::Settings;
use crate::system::machine::Machine;
use crate::system::{DAY, Time, files};
use crate::text;

const SIZE_LIMIT: u64 = 16 << 20;
/// A plan without a boot id is matched by the boot's time, which wobbles.
const BOOT_SLACK: Time = 5.0;
const FUTURE_SLACK: Time = 300.0;

#[derive(Deserialize)]
pub(super) struct Wire {
    created_at: String,
    boot_time: Option<Time>,
    boot_id: Option<String>,
    mode: Mode,
    anchor_mtime: Option<Time>,
    window_seconds: Time,
    pre_boot_lookback: Time,
    total_candidates_scanned: usize,
    skipped_running: usize,
    confidence: Level,
    confidence_reasons: Vec<String>,
    sessions: Vec<WireSession>,
    #[serde(default)]
    maybe: Vec<WireSession>,
}

/// `resume_cmd` is not read: the command is always rebuilt.
#[derive(Deserialize)]
struct WireSession {
    provider: String,
    session_id: SessionId,
    cwd: String,
    mtime: Time,
    path: PathBuf,
    title: String,
    preview: String,
    is_subagent: bool,
    #[serde(default)]
    is_ntm: bool,
    #[serde(default)]
    model: String,
    #[serde(default)]
    effort: String,
    #[serde(default)]
    interrupted: bool,
    #[serde(default)]
    restores_settings: bool,
    #[serde(default)]
    evidence: Vec<String>,
    #[serde(default)]
    problems: Vec<String>,
    #[serde(default)]
    account_selector: PathBuf,
}

/// Also returns the discovery that it was checked against.
pub fn load(path: &Path, settings: &Settings, force: bool) -> Result<(Plan, Discovery)> {
    let shown = path.display();
    let wire = read(path).map_err(|error| match path.symlink_metadata() {
        Err(missing) if missing.kind() == ErrorKind::NotFound => {
            anyhow!("there is no plan at {shown}; make one with pfr --dry-run")
        }
        _ => {
            anyhow!("the plan {shown} cannot be used: {error:#}; make a new one with pfr --dry-run")
        }
    })?;
    if let Some(why) = wire.staleness(&settings.machine()).filter(|_| !force) {
        bail!(
            "the plan {shown} is stale: {why}; make a new one with pfr --dry-run, or use it anyway with --force-stale-plan"
        );
    }
    let created = text::parse_time(&wire.created_at).unwrap_or_default();
    let rebuild = |planned: &[WireSession], verdict| -> Vec<Session> {
        let sessions = planned
            .iter()
            .filter_map(|planned| planned.rebuild(settings, verdict));
        sessions
            .filter(|session| settings.wants_place(session))
            .collect()
    };
    let (mut sessions, mut maybe) = (
        rebuild(&wire.sessions, Verdict::Lost),
        rebuild(&wire.maybe, Verdict::Maybe),
    );
    let mut discovery = discover::run(
        settings,
        Scope {
            planned: &sessions,
            ..Scope::default()
        },
    );

    let before = sessions.len();
    for group in [&mut sessions, &mut maybe] {
        group.retain_mut(|session| update(session, &discovery, created));
    }
    if sessions.len() < before {
        let count = before - sessions.len();
        discovery.warnings.push(format!(
            "left out {count} session(s) quit or forgotten since the plan was made"
        ));
    }
    let is_shown = |session: &mut Session| session.is_running && !settings.filter.running;
    let running: Vec<_> = sessions.extract_if(.., is_shown).collect();
    maybe.retain(|session| !session.is_running);
    let boot_time = wire.boot_time.unwrap_or_default();
    let anchor = wire.anchor_mtime.filter(|&time| time > 0.0);
    let mut plan = Plan {
        created_at: wire.created_at,
        boot_time,
        boot_time_human: text::local_time(boot_time),
        boot_id: wire.boot_id,
        mode: wire.mode,
        anchor_mtime: anchor.unwrap_or_default(),
        anchor_mtime_human: anchor.map(text::local_time).unwrap_or_default(),
        window_seconds: wire.window_seconds,
        pre_boot_lookback: wire.pre_boot_lookback,
        total_candidates_scanned: wire.total_candidates_scanned,
        skipped_running: wire.skipped_running + running.len(),
        skipped_ntm: 0,
        skipped_subagents: 0,
        skipped_headless: 0,
        confidence: wire.confidence,
        confidence_reasons: wire.confidence_reasons,
        maybe,
        running,
        is_guess: false,
        is_partial: false,
        ..Plan::new(&discovery, settings)
    };
    plan.select(sessions, settings.filter.limit);
    Ok((plan, discovery))
}

/// Returns whether the session is still wanted.
fn update(session: &mut Session, discovery: &Discovery, planned_at: Time) -> bool {
    if let Some(record) = discovery.ledger.of(session) {
        session.launch = record.launch.clone();
    }
    let Some(found) = discovery.get(session.provider, &session.id) else {
        return true;
    };
    // A transcript moves when its session enters a worktree, or is compressed.
    if !session.path.exists() {
        let now = found.session.clone();
        session.details = Details {
            cwd: std::mem::take(&mut session.details.cwd),
            ..now.details
        };
        (session.path, session.account) = (now.path, now.account);
    }
    session.is_running = found.session.is_running;
    session.launch = found.session.launch.clone();
    !found
        .ruling
        .ending()
        .is_some_and(|ending| ending.is_deliberate() && ending.at >= planned_at.floor())
}

pub(super) fn read(path: &Path) -> Result<Wire> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: u64,
    }
    let bytes = files::read(path, SIZE_LIMIT)?;
    ensure!(
        bytes.iter().any(|&byte| byte > b' '),
        "it is empty or zeroed"
    );
    ensure!(
        !matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]),
        "it is saved as UTF-16, not UTF-8"
    );
    let bytes = files::without_bom(&bytes);
    let Versioned { schema_version } =
        serde_json::from_slice(bytes).context("it is not a valid plan")?;
    ensure!(
        schema_version <= SCHEMA_VERSION,
        "its schema_version {schema_version} is from a newer version of pfr"
    );
    ensure!(
        schema_version == SCHEMA_VERSION,
        "its schema_version is not {SCHEMA_VERSION}"
    );
    let wire: Wire =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes))?;
    ensure!(
        text::parse_time(&wire.created_at).is_some(),
        "created_at is not an RFC 3339 time with a zone"
    );
    ensure!(wire.window_seconds >= 0.0, "window_seconds is negative");
    ensure!(
        wire.pre_boot_lookback >= 0.0,
        "pre_boot_lookback is negative"
    );
    for (name, sessions) in [("sessions", &wire.sessions), ("maybe", &wire.maybe)] {
        for (index, session) in sessions.iter().enumerate() {
            session
                .validate()
                .map_err(|error| anyhow!("{name}[{index}].{error}"))?;
        }
    }
    Ok(wire)
}

impl Wire {
    pub fn staleness(&self, machine: &Machine) -> Option<String> {
        let age = machine.now - text::parse_time(&self.created_at)?;
        let same_boot = match &self.boot_id {
            Some(id) => *id == machine.boot.id,
            None => self
                .boot_time
                .is_none_or(|time| (time - machine.boot.time).abs() <= BOOT_SLACK),
        };
        if !same_boot {
            Some("it was made in another boot".into())
        } else if age > DAY {
            Some(format!("it is {} old", text::duration(age)))
        } else {
            (-age > FUTURE_SLACK)
                .then(|| format!("it is dated {} in the future", text::duration(-age)))
        }
    }

    pub fn is_better_than_a_guess(&self) -> bool {
        self.confidence > Level::Low && !self.sessions.is_empty()
    }
}

impl WireSession {
    fn validate(&self) -> Result<()> {
        ensure!(
            agent::named(&self.provider).is_some(),
            "provider {:?} is not one that pfr knows",
            self.provider
        );
        // A damaged transcript can have lost most of its id, and must not cost the whole plan.
        ensure!(
            self.has_whole_id() || !self.problems.is_empty(),
            "session_id is not a UUID"
        );
        let cwd = &self.cwd;
        ensure!(
            cwd.is_empty() || is_directory_name(cwd),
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

    /// An agent takes anything else for a search term, or for a place in a list.
    fn has_whole_id(&self) -> bool {
        SessionId::uuid(self.session_id.as_str()).is_some()
    }

    /// Settings come from the transcript, which has what the Python pfr's plans leave out.
    fn rebuild(&self, settings: &Settings, verdict: Verdict) -> Option<Session> {
        let agent = agent::named(&self.provider)?;
        let transcript = Transcript {
            id: self.session_id.clone(),
            path: self.path.clone(),
            mtime: self.mtime,
            size: 0,
        };
        let mut details = agent.describe(&transcript).unwrap_or_else(|error| Details {
            interrupted: self.interrupted,
            restores_settings: self.restores_settings,
            problems: vec![Problem::unreadable(&error)],
            ..Details::default()
        });
        details.cwd.clone_from(&self.cwd);
        details.title = text::one_line(&self.title);
        for (slot, planned) in [
            (&mut details.preview, &self.preview),
            (&mut details.model, &self.model),
            (&mut details.effort, &self.effort),
        ] {
            agent::jsonl::fill(slot, || text::one_line(planned));
        }
        if !self.has_whole_id() {
            details
                .problems
                .push(Problem::blocking("its id is incomplete"));
        }
        let mut account = accounts::holding(agent, &self.path, &settings.home);
        accounts::respell(agent, &mut account, [self.account_selector.clone()]);
        Some(Session {
            is_subagent: self.is_subagent,
            is_ntm: self.is_ntm,
            verdict,
            evidence: self
                .evidence
                .iter()
                .map(|reason| text::one_line(reason))
                .collect(),
            ..Session::new(agent.spec().name, &account, &transcript, details)
        })
    }
}
