//! Brings a saved plan, ours or the Python pfr's, up to date without widening it.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::Plan;
use super::wire::{Entry, File};
use crate::agent::{self, Agent, accounts, jsonl};
use crate::cli::Settings;
use crate::cluster::Outcome;
use crate::discover::{Discovery, Found};
use crate::model::{Account, Choice, How, Origin, Problem, Reason, Session, Span, Stored, Verdict};
use crate::open::command::Launchers;
use crate::system::text;

pub struct SavedPlan(File);

impl SavedPlan {
    pub fn read(path: &Path, settings: &Settings, accept_stale: bool) -> Result<Self> {
        let shown = path.display();
        let file = File::read(path).map_err(|error| match path.symlink_metadata() {
            Err(missing) if missing.kind() == ErrorKind::NotFound => {
                anyhow!(
                    "there is no plan at {shown}; pfr --dry-run saves one if any session is lost"
                )
            }
            _ => anyhow!(
                "the plan {shown} cannot be used: {error:#}; make a new one with pfr --dry-run"
            ),
        })?;
        if let Some(why) = file
            .staleness(&settings.machine())
            .filter(|_| !accept_stale)
        {
            bail!(
                "the plan {shown} is stale: {why}; make a new one with pfr --dry-run, or use it anyway with --force-stale-plan"
            );
        }
        Ok(Self(file))
    }

    /// Those of its sessions, which a discovery must look at too.
    pub fn accounts(&self, settings: &Settings) -> Vec<(&str, Account)> {
        let of = |entry: &Entry| Some(account(entry, agent::named(&entry.provider)?, settings));
        self.0
            .sessions
            .iter()
            .filter_map(|entry| Some((entry.provider.as_str(), of(entry)?)))
            .collect()
    }

    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.0.sessions.iter().map(|entry| entry.provider.as_str())
    }

    /// Also gives the number of sessions that were quit or forgotten since it was made.
    pub fn update(
        &self,
        discovery: &Discovery,
        outcome: &Outcome,
        launchers: &Launchers,
    ) -> (Plan, usize) {
        let (file, settings) = (&self.0, discovery.settings);
        let mut summary = file.summary(settings.timing, discovery.machine.now);
        let is_planned = |stored: &Stored| {
            file.sessions
                .iter()
                .chain(&file.maybe)
                .any(|entry| entry.session_id == stored.id)
        };
        let current = discovery.named(outcome, is_planned);
        let rebuild = |entries: &[Entry], verdict| -> Vec<Session> {
            let wanted = entries
                .iter()
                .filter(|entry| settings.wants_place(&entry.provider, Path::new(&entry.cwd)));
            wanted
                .filter_map(|entry| {
                    let planned = file.losses.iter().find(|it| Some(it.id) == entry.loss);
                    let session = session(entry, verdict, &current, settings)?;
                    Some(Session {
                        loss: planned.map(|it| it.loss).or(session.loss),
                        ..session
                    })
                })
                .collect()
        };
        let is_settled = |session: &mut Session| {
            let run = discovery
                .history(&session.key())
                .map(|history| history.latest());
            // Codex logs a quit in whole seconds.
            let was_quit = run.is_some_and(|run| {
                run.how() == Some(How::Quit) && run.last_alive > summary.created - Span::seconds(1)
            });
            was_quit || run.is_some_and(|run| run.choice == Some(Choice::Forgotten))
        };
        let (mut sessions, mut maybe) = (
            rebuild(&file.sessions, Verdict::Lost),
            rebuild(&file.maybe, Verdict::Maybe),
        );
        summary.filtered_out = file.sessions.len() - sessions.len();
        let settled = sessions.extract_if(.., is_settled).count();
        maybe.retain_mut(|session| !is_settled(session) && !session.is_running());
        let running = Vec::from_iter(sessions.extract_if(.., |session| {
            session.is_running() && !settings.filter.force_reopen
        }));
        summary.skipped_running += running.len();
        let plan = Plan {
            running: launchers.draft(running),
            ..Plan::of(summary, sessions, maybe, discovery, launchers)
        };
        (plan, settled)
    }

    /// Warns where the user has added a flag to a command, which is never run.
    pub fn note_unused_flags(&self, plan: &mut Plan) {
        for (offer, entry) in plan.sessions.iter_mut().flat_map(|offer| {
            let entry = self
                .0
                .sessions
                .iter()
                .find(|entry| entry.session_id == *offer.id() && entry.is_comparable(offer))?;
            Some((offer, entry))
        }) {
            let planned = entry
                .resume_cmd
                .iter()
                .flat_map(|command| command.split(' '));
            let is_lacking = |word: &&str| word.starts_with("--") && !offer.command.contains(word);
            if let Some(flag) = planned.into_iter().find(is_lacking) {
                let what = format!(
                    "{} in the plan's resume_cmd is not used",
                    text::excerpt(flag, 60)
                );
                offer
                    .problems
                    .push(Problem::warning(what).fix("the command is always built afresh"));
            }
        }
    }
}

fn account(entry: &Entry, agent: &dyn Agent, settings: &Settings) -> Account {
    accounts::recorded(
        agent,
        &entry.account,
        Path::new(&entry.path),
        &settings.home,
    )
}

/// Settings come from the transcript, which has what the Python pfr's plans leave out.
fn session(
    entry: &Entry,
    verdict: Verdict,
    current: &[Session],
    settings: &Settings,
) -> Option<Session> {
    let agent = agent::named(&entry.provider)?;
    let found = current
        .iter()
        .find(|session| session.provider == entry.provider && *session.id() == entry.session_id);
    let mut session = found.cloned().unwrap_or_else(|| {
        let stored = Stored {
            id: entry.session_id.clone(),
            path: entry.path.clone().into(),
            written: entry.mtime,
            size: 0,
        };
        let account = account(entry, agent, settings).into();
        let mut session = Found::read_unjudged(agent, account, stored);
        session.details.interrupted |= entry.interrupted;
        session.details.restores_settings |= entry.restores_settings;
        session
    });
    if !matches!(session.reason, Reason::Running | Reason::NoTerminal { .. }) {
        session.reason = Reason::Planned(
            verdict,
            entry
                .evidence
                .iter()
                .map(|line| text::one_line(line))
                .collect(),
        );
    }
    let selector = Some(entry.account_selector.clone()).filter(|text| !text.is_empty());
    session.selector = session.selector.or(selector);
    obey_edits(entry, agent, &mut session);
    let details = &mut session.details;
    (details.cwd, details.title) = (entry.cwd.clone(), text::one_line(&entry.title));
    for (slot, planned) in [
        (&mut details.preview, &entry.preview),
        (&mut details.model, &entry.model),
        (&mut details.effort, &entry.effort),
    ] {
        jsonl::fill(slot, || text::one_line(planned));
    }
    details.origin = match (entry.is_subagent, entry.is_ntm) {
        (true, _) => Origin::Subagent,
        (_, true) => Origin::Swarm,
        _ => details.origin,
    };
    details.problems.extend(
        (!agent.is_whole_id(&entry.session_id)).then(|| Problem::blocking("its id is incomplete")),
    );
    Some(session)
}

/// A plan can narrow a session and change its model and effort, but never widen it.
fn obey_edits(entry: &Entry, agent: &dyn Agent, session: &mut Session) {
    let (spec, is_comparable) = (agent.spec(), entry.is_comparable(session));
    let details = &mut session.details;
    let mut ignored = Vec::new();
    let mode = entry.permission_mode.as_deref().unwrap_or_default();
    if !mode.is_empty()
        && mode != details.permission_mode
        && !spec.narrow(details, mode)
        && is_comparable
    {
        ignored.push("permission_mode");
    }
    match entry.bypass {
        Some(false) if !spec.end_bypass(details) => details.problems.push(Problem::blocking(
            "its plan has bypass off, and its agent would turn that on again",
        )),
        Some(true) if is_comparable && !details.bypass && !details.is_narrowed => {
            ignored.push("bypass")
        }
        _ => {}
    }
    for (own, planned) in [
        (&mut details.model, &entry.model),
        (&mut details.effort, &entry.effort),
    ] {
        if is_comparable && !planned.is_empty() && own != planned {
            own.clone_from(planned);
            details.restores_settings = false;
        }
    }
    let problem = |name| {
        Problem::warning(format!("the plan's {name} is not obeyed"))
            .fix("a plan can only narrow a session")
    };
    details.problems.extend(ignored.into_iter().map(problem));
}

impl Entry {
    /// Whether any difference from the transcript is an edit.
    fn is_comparable(&self, session: &Session) -> bool {
        self.permission_mode.is_some() && self.mtime.is_near(session.stored.written)
    }
}
