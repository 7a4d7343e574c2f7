//! Asks each agent and the ledger for evidence, and has it judged.

mod examine;
mod ntm;
mod remember;
mod survey;

use std::collections::HashSet;

use rayon::prelude::*;

use self::examine::{Examined, Examiner};
pub use self::remember::{last_seen, note_process, remember, remember_lost};
use self::survey::Survey;
pub use self::survey::accounts_of;
use crate::agent::{self, AGENTS, Agent, accounts};
use crate::cluster::{self, Case, Judgement, Ruling, Scene, shortlist};
use crate::confidence::{Confidence, Mode};
use crate::evidence::{Ending, How, Place, Sign};
use crate::ledger::{Ledger, Store};
use crate::session::{Account, Origin, Session, SessionId, Transcript, Verdict};
use crate::settings::Settings;
use crate::system::Time;
use crate::system::machine::Machine;

/// What to look at besides the sessions that can have been lost.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// Sessions that are about to be opened, wherever their accounts are.
    pub planned: &'a [Session],
    /// Transcripts to read although they are history.
    pub also: Option<&'a (dyn Fn(&Transcript) -> bool + Sync)>,
    /// The watcher was looking a moment ago.
    pub just_watched: bool,
    /// Judge by the agents' files alone.
    pub without_ledger: bool,
    /// Called with a provider as soon as one of its sessions is known to be lost.
    pub on_loss: Option<&'a (dyn Fn(&str) + Sync)>,
}

pub struct Found {
    pub session: Session,
    pub case: Case,
    pub ruling: Ruling,
    /// The flags and variables of this run ask for it.
    pub is_wanted: bool,
    /// Only a command line says that it is running, though its agent keeps markers.
    pub is_unproven: bool,
    is_history: bool,
    size: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Skipped {
    pub ntm: usize,
    pub subagents: usize,
    pub headless: usize,
}

pub struct Discovery {
    pub machine: Machine,
    /// The newest first.
    pub found: Vec<Found>,
    pub mode: Mode,
    pub anchor: Option<Time>,
    pub pocket_anchor: Option<Time>,
    pub confidence: Confidence,
    pub scanned: usize,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
    /// Some transcripts could not be listed, so finding nothing proves nothing.
    pub is_partial: bool,
    /// The ledger as it was read.
    pub ledger: Ledger,
    pub accounts: Vec<Surveyed>,
}

pub struct Surveyed {
    pub agent: &'static dyn Agent,
    pub account: Account,
    /// Its markers were as the last boot left them.
    is_intact: bool,
}

impl Discovery {
    /// The wanted sessions that have a verdict.
    pub fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Found> {
        self.found
            .iter()
            .filter(move |found| found.is_wanted && found.session.verdict == verdict)
    }

    pub fn get(&self, provider: &str, id: &SessionId) -> Option<&Found> {
        self.found
            .iter()
            .find(|found| found.session.provider == provider && found.session.id == *id)
    }
}

/// Discovers, and saves the evidence before anything can sweep it.
pub fn run(settings: &Settings, scope: Scope) -> Discovery {
    let mut discovery = look(settings, scope);
    if let Some(on_loss) = scope.on_loss {
        discovery
            .with(Verdict::Lost)
            .for_each(|found| on_loss(found.session.provider));
    }
    if let Err(error) = remember(settings, &discovery, None) {
        discovery
            .warnings
            .push(format!("the evidence is not saved: {error:#}"));
    }
    discovery
}

/// Discovers, and changes nothing.
pub fn look(settings: &Settings, scope: Scope) -> Discovery {
    let machine = settings.machine();
    let (ledger, warning) = match scope.without_ledger {
        true => (Ledger::default(), None),
        false => Store::new(&settings.state_dir).load(),
    };
    let mut agents = survey_all(settings, scope, &machine, &ledger);
    let writes = agents
        .iter()
        .flatten()
        .flat_map(|survey| &survey.transcripts)
        .map(|transcript| transcript.mtime);
    let since = machine.now - settings.timing.lookback;
    let horizon = shortlist::horizon(writes, machine.boot.time, machine.now).min(since);
    let has_markers = agents
        .iter()
        .flatten()
        .any(|survey| survey.evidence.otherwise.sign != Sign::Unknown);
    let examiner = Examiner {
        settings,
        scope,
        machine: &machine,
        ledger: &ledger,
        horizon,
        has_markers,
    };
    let mut examined: Vec<Examined> = agents
        .par_iter_mut()
        .flat_map_iter(|surveys| examiner.examine(surveys))
        .collect();
    let surveys: Vec<Survey> = agents.into_iter().flatten().collect();
    let asked_for = || {
        surveys
            .iter()
            .filter(|survey| settings.providers.contains(&survey.provider()))
    };

    let could_be_ntm = |one: &&mut Examined| one.case.trace.place != Place::OutsideTmux;
    let mut in_tmux: Vec<_> = examined
        .iter_mut()
        .filter(could_be_ntm)
        .map(|one| &mut one.session)
        .collect();
    ntm::mark(&settings.ntm, &mut in_tmux);

    let mut warnings = Vec::from_iter(warning);
    warnings.extend(asked_for().flat_map(|survey| survey.evidence.warnings.clone()));
    if machine.is_blind() {
        warnings.push(
            "could not read the process table or the boot, as in a sandbox, so running sessions may be listed as lost; nothing is saved".into(),
        );
    }
    for one in examined
        .iter()
        .filter(|one| one.case.trace.process.is_some())
    {
        if let Sign::OutOfSight(why) = &one.case.trace.sign {
            warnings.push(format!("{} {} {why}", one.session.provider, one.session.id));
        }
    }
    let other_writes = other_writes(&surveys, &examined, horizon);
    let scene = Scene {
        boot: &machine.boot,
        boots: &ledger.boots,
        now: machine.now,
        timing: settings.timing,
        other_writes: &other_writes,
        has_markers: surveys
            .iter()
            .any(|survey| survey.evidence.otherwise.sign != Sign::Unknown),
        known_anchor: ledger
            .pocket
            .as_ref()
            .filter(|pocket| pocket.boot == machine.boot.id)
            .map(|pocket| pocket.anchor),
        just_watched: scope.just_watched,
    };
    let (found, judgement, skipped) = judge(examined, settings, &scene);
    let recent = asked_for().map(|survey| {
        survey
            .transcripts
            .partition_point(|transcript| transcript.mtime >= since)
    });
    let older = found.iter().filter(|found| {
        found.is_wanted && found.session.verdict == Verdict::Lost && found.session.mtime < since
    });
    let discovery = Discovery {
        scanned: (recent.sum::<usize>() + older.count())
            .saturating_sub(skipped.subagents + skipped.ntm),
        found,
        mode: judgement.mode,
        anchor: judgement.anchor,
        pocket_anchor: judgement.pocket_anchor,
        confidence: judgement.confidence,
        skipped,
        warnings,
        is_partial: asked_for().any(|survey| survey.is_partial),
        accounts: surveys
            .iter()
            .map(|survey| Surveyed {
                agent: survey.agent,
                account: survey.account.clone(),
                is_intact: survey.is_intact,
            })
            .collect(),
        ledger,
        machine,
    };
    // Freeing a path for every transcript takes as long as judging them.
    rayon::spawn(move || drop(surveys));
    discovery
}

/// Whether a session has come on screen after `time`, by a quick look at markers and processes.
pub fn opened_since(settings: &Settings, session: &Session, time: Time) -> bool {
    let machine = settings.machine();
    let survey = Survey::begin(
        agent::of(session),
        session.account.clone(),
        &machine,
        &Ledger::default(),
    );
    let on_screen = survey::on_screen(&[survey], &machine);
    on_screen
        .get(&session.id)
        .is_some_and(|(trace, _)| trace.opened.unwrap_or(0.0) >= time)
}

/// Every agent, asked for or not: its evidence must be saved, and its loss lends its time.
fn survey_all(
    settings: &Settings,
    scope: Scope,
    machine: &Machine,
    ledger: &Ledger,
) -> Vec<Vec<Survey>> {
    let survey_agent = |&agent: &&'static dyn Agent| {
        let planned = scope
            .planned
            .iter()
            .filter(|session| session.provider == agent.spec().name);
        let planned = planned.map(|session| session.account.clone());
        let accounts = accounts::distinct(
            accounts_of(agent, settings, ledger)
                .into_iter()
                .chain(planned),
        );
        let begin = |account| Survey::begin(agent, account, machine, ledger);
        let mut surveys: Vec<_> = accounts.into_iter().map(begin).collect();
        surveys.par_iter_mut().for_each(Survey::list);
        survey::drop_copies(&mut surveys, ledger);
        if let Some(on_loss) = scope.on_loss
            && surveys
                .iter()
                .any(|survey| shows_loss(survey, settings, ledger))
        {
            on_loss(agent.spec().name);
        }
        surveys
    };
    rayon::join(
        || AGENTS.par_iter().map(survey_agent).collect(),
        || machine.processes(),
    )
    .0
}

fn shows_loss(survey: &Survey, settings: &Settings, ledger: &Ledger) -> bool {
    let provider = survey.provider();
    let mut traces = survey.evidence.traces.iter();
    settings.providers.contains(&provider)
        && traces.any(|(id, trace)| {
            matches!(
                trace.sign,
                Sign::Ended(Ending {
                    how: How::Killed,
                    ..
                })
            ) && trace.origin != Some(Origin::Headless)
                && ledger
                    .get(provider, id)
                    .is_none_or(|record| record.is_pending())
                && survey
                    .transcripts
                    .iter()
                    .any(|transcript| transcript.id == *id)
        })
}

fn other_writes(surveys: &[Survey], examined: &[Examined], horizon: Time) -> Vec<Time> {
    let examined: HashSet<_> = examined.iter().map(|one| &one.session.id).collect();
    let recent = surveys.iter().flat_map(|survey| {
        survey
            .transcripts
            .iter()
            .take_while(|transcript| transcript.mtime >= horizon)
    });
    recent
        .filter(|transcript| !examined.contains(&transcript.id))
        .map(|transcript| transcript.mtime)
        .collect()
}

/// Judges the sessions that were in terminals together, and those that are left out apart from them.
fn judge(
    examined: Vec<Examined>,
    settings: &Settings,
    scene: &Scene,
) -> (Vec<Found>, Judgement, Skipped) {
    let filter = &settings.filter;
    // Timing finds its pocket among the wanted sessions only; all other evidence is shared.
    let has_say = |one: &Examined| {
        let by_timing = settings.mode.is_some() || one.case.trace.sign == Sign::Unknown;
        filter.admits_kind(&one.session) && (settings.wants(&one.session) || !by_timing)
    };
    let examined = examined
        .into_iter()
        .filter(|one| !one.session.details.is_blank);
    let (history, examined): (Vec<_>, Vec<_>) = examined.partition(|one| one.is_history);
    let (heard, apart): (Vec<_>, Vec<_>) = examined.into_iter().partition(has_say);
    let cases = |group: &[Examined]| group.iter().map(|one| one.case.clone()).collect();
    let mut judgement = cluster::judge(cases(&heard), scene, settings.mode);
    let rulings = std::mem::take(&mut judgement.rulings)
        .into_iter()
        .chain(cluster::judge(cases(&apart), scene, None).rulings);

    let mut skipped = Skipped::default();
    let mut found = Vec::new();
    for (one, ruling) in heard
        .into_iter()
        .chain(apart)
        .chain(history)
        .zip(rulings.chain(std::iter::repeat_with(Ruling::closed)))
    {
        let Examined {
            mut session,
            case,
            by_argv,
            is_history,
            size,
        } = one;
        let is_unproven = by_argv && !case.timing_only;
        if settings.providers.contains(&session.provider)
            && !filter.admits_kind(&session)
            && !session.is_running
            && !is_history
        {
            *match session.details.origin {
                Origin::Subagent if !filter.subagents => &mut skipped.subagents,
                Origin::Headless if !filter.headless => &mut skipped.headless,
                _ => &mut skipped.ntm,
            } += 1;
        }
        session.verdict = ruling.verdict;
        session.evidence.clone_from(&ruling.reasons);
        let is_wanted = settings.wants(&session);
        found.push(Found {
            session,
            case,
            ruling,
            is_wanted,
            is_unproven,
            is_history,
            size,
        });
    }
    found.sort_by(|a, b| {
        b.session
            .mtime
            .total_cmp(&a.session.mtime)
            .then_with(|| a.session.id.cmp(&b.session.id))
    });
    (found, judgement, skipped)
}
