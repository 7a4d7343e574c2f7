//! Gives each session the command that would resume it, and what would keep that from working.

mod definition;
pub(super) mod settle;
mod variables;
pub(super) mod wanted;
mod words;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};

use rayon::prelude::*;

use self::settle::{Names, Settled};
use self::wanted::Wanted;
use super::fresh;
use super::shell::{Answers, Shell};
use crate::agent::{self, AGENTS, Agent, Reading, Spec, accounts};
use crate::cli::Settings;
use crate::model::{Offer, Problem, Reason, Session, Severity, Verdict};
use crate::system::environment::Environment;
use crate::system::{repository, secrets, text};

/// Asks the login shell at most once, and only when told to.
pub struct Launchers<'a> {
    settings: &'a Settings,
    pub shell: Shell,
    fresh: OnceLock<Environment>,
    /// The agents that any session can be of, if that is known before the shell is asked.
    agents: OnceLock<Vec<&'static dyn Agent>>,
    started: Once,
    answers: Arc<OnceLock<Result<Answers, String>>>,
}

impl<'a> Launchers<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            shell: Shell::of(&settings.environment, &settings.home),
            fresh: OnceLock::new(),
            agents: OnceLock::new(),
            started: Once::new(),
            answers: Arc::default(),
        }
    }

    /// For a terminal or a shell that pfr starts.
    pub fn fresh_environment(&self) -> &Environment {
        self.fresh.get_or_init(|| fresh::environment(self.settings))
    }

    /// No session will be of another agent, so the shell need not be asked about any.
    pub fn limit_to(&self, agents: Vec<&'static dyn Agent>) {
        self.agents.get_or_init(|| agents);
    }

    /// Starts asking in the background, unless the launcher of each of these is given.
    pub fn ask_about<'p>(&self, providers: impl IntoIterator<Item = &'p str>) {
        let mut providers = providers.into_iter();
        if !self.shell.can_be_asked() || providers.all(|it| self.given(it).is_some()) {
            return;
        }
        self.started.call_once(|| {
            let environment = self.fresh_environment();
            let names = names_to_ask(self.agents.get_or_init(|| AGENTS.into()), environment);
            let await_answers = self.shell.ask(environment, &names);
            let answers = Arc::clone(&self.answers);
            let asking = std::thread::Builder::new().spawn(move || {
                answers.get_or_init(|| await_answers().map_err(|error| format!("{error:#}")));
            });
            if let Err(error) = asking {
                self.answers.get_or_init(|| Err(error.to_string()));
            }
        });
    }

    pub fn is_asking(&self) -> bool {
        self.started.is_completed() && self.answers.get().is_none()
    }

    /// Waits for the shell, if it was asked.
    fn answers(&self) -> Option<Result<&Answers, &String>> {
        self.started
            .is_completed()
            .then(|| self.answers.wait().as_ref())
    }

    /// Why the shell, having been asked, gave no answer.
    pub fn failure(&self) -> Option<String> {
        Some(format!(
            "the login shell gave no answer: {}",
            self.answers()?.err()?
        ))
    }

    /// A tab's variables, as far as they are known beforehand.
    fn environment(&self) -> Environment {
        let mut environment = self.fresh_environment().clone();
        let own_path = environment.get("PATH").unwrap_or_default().to_owned();
        for (name, value) in self
            .answers()
            .and_then(Result::ok)
            .into_iter()
            .flat_map(Answers::variables)
        {
            environment.set(
                name,
                if name == "PATH" {
                    format!("{value}:{own_path}")
                } else {
                    value.into()
                },
            );
        }
        environment
    }

    /// The agent's program file, as the shell or else pfr finds it.
    pub fn program(&self, spec: &Spec) -> Option<PathBuf> {
        self.environment()
            .find(spec.program)
            .or_else(|| self.settings.environment.find(spec.program))
    }

    /// What starts this agent for a session with no demands of its own; `None` if nothing does.
    pub fn usual(&self, spec: &Spec) -> Option<String> {
        let answers = self.answers().and_then(Result::ok);
        let mut names = spec.alias.into_iter().chain([spec.program]);
        let alias = names.find(|name| {
            answers.is_some_and(|answers| !definition::of(answers, name, spec).is_empty())
        });
        let file = || self.program(spec).map(|path| path.display().to_string());
        self.given(spec.name)
            .or(alias)
            .map(secrets::masked)
            .or_else(file)
    }

    /// All that can be told of these sessions at once: no command, and no problem that needs the shell.
    pub fn draft(&self, sessions: Vec<Session>) -> Vec<Offer> {
        let draft = |session: Session| Offer {
            command: String::new(),
            is_bypass: session.details.bypass && Wanted::new(&session, self.settings, None).bypass,
            problems: own_problems(&session, &self.settings.home),
            session,
        };
        sessions.into_par_iter().map(draft).collect()
    }

    /// Gives each session its command and its problems, having asked the login shell.
    pub fn offer(&self, sessions: impl IntoIterator<Item = impl Into<Session>>) -> Vec<Offer> {
        let sessions = Vec::from_iter(sessions.into_iter().map(Into::into));
        self.ask_about(sessions.iter().map(|session: &Session| session.provider));
        self.offers(sessions, Some(Reading::Ends))
    }

    /// The same for sessions that are only to be listed: the shell's answer is used if there is one.
    pub fn preview(&self, sessions: impl IntoIterator<Item = impl Into<Session>>) -> Vec<Offer> {
        self.offers(sessions.into_iter().map(Into::into).collect(), None)
    }

    /// The command in full, for the user to run; or why there is none.
    pub fn printable(&self, session: &Session) -> Result<String, Problem> {
        let wanted = Wanted::new(session, self.settings, Some(Reading::Whole));
        let settled = self.settle(&wanted, &self.environment());
        let line = settled.line(true);
        settled
            .refusal
            .map_or(Ok(line), |refusal| Err(refusal.problem))
    }

    fn offers(&self, mut sessions: Vec<Session>, reading: Option<Reading>) -> Vec<Offer> {
        if sessions.is_empty() {
            return Vec::new();
        }
        // Read before the wait for the shell.
        let wanted = |session| Wanted::new(session, self.settings, reading);
        let wanted: Vec<_> = sessions.par_iter().map(wanted).collect();
        let (home, environment) = (&self.settings.home, self.environment());
        let mut shared: HashMap<PathBuf, Vec<Problem>> = HashMap::new();
        for session in &mut sessions {
            self.respell_account(session, &environment);
            shared
                .entry(session.account.folder.clone())
                .or_insert_with(|| {
                    let (agent, spec) = (agent::of(session), agent::of(session).spec());
                    let is_known =
                        matches!(self.answers(), Some(Ok(_))) || !self.shell.can_be_asked();
                    let missing = (is_known && self.usual(spec).is_none()).then(|| {
                        Problem::new(
                            Severity::Shared,
                            format!("{} is not installed", spec.program),
                        )
                        .fix(format!("install it, or set {}", spec.launcher_variable()))
                    });
                    missing
                        .into_iter()
                        .chain(agent.preflight(&session.account, home))
                        .collect()
                });
        }
        let offer = |(session, mut wanted): (Session, Wanted)| {
            wanted.account = session.account.clone();
            let settled = self.settle(&wanted, &environment);
            let mut problems = own_problems(&session, home);
            if reading.is_some() || session.verdict() == Verdict::Lost {
                problems.extend(other_branch(&session));
            }
            if self.settings.opening.continue_prompt.is_some()
                && session.details.interrupted
                && !wanted.has_prompt
            {
                problems.push(
                    Problem::warning(format!("{} takes no prompt on resume", session.provider))
                        .fix("tell it yourself to go on"),
                );
            }
            problems.extend(settled.notes.iter().map(Problem::warning));
            // Only the tab loads it.
            let has_envrc = || {
                wanted
                    .directory
                    .ancestors()
                    .any(|folder| folder.join(".envrc").exists())
            };
            let command = secrets::masked(&settled.line(true));
            problems.extend(
                settled
                    .refusal
                    .filter(|refusal| !(refusal.may_pass && has_envrc()))
                    .map(
                        |refusal| match refusal.may_pass || self.failure().is_some() {
                            true => Problem {
                                what: format!(
                                    "its tab checks this again, and may skip it: {}",
                                    refusal.problem.what
                                ),
                                severity: Severity::Warning,
                                ..refusal.problem
                            },
                            false => refusal.problem,
                        },
                    ),
            );
            problems.extend(shared[&session.account.folder].clone());
            Offer {
                command,
                problems,
                is_bypass: wanted.bypass && !settled.is_narrowed,
                session,
            }
        };
        sessions.into_par_iter().zip(wanted).map(offer).collect()
    }

    fn settle(&self, wanted: &Wanted, environment: &Environment) -> Settled {
        let names = match (self.given(&wanted.key.provider), self.answers()) {
            (Some(text), _) => Names::Given(text),
            (_, Some(Ok(answers))) => Names::Known(answers),
            (_, None) if self.shell.can_be_asked() => Names::NotAsked,
            _ => Names::Unknown,
        };
        settle::settle(wanted, names, environment)
    }

    /// As its process had it; else as the login shell, pfr's caller, or an alias or function has it.
    fn respell_account(&self, session: &mut Session, in_shell: &Environment) {
        let agent = agent::of(session);
        let variable = agent.spec().relocation_variable;
        let in_aliases = self
            .answers()
            .and_then(Result::ok)
            .map(|answers| answers.assigned_values(variable));
        let guesses = (in_shell.get(variable).into_iter())
            .chain(self.settings.environment.get(variable))
            .chain(in_aliases.iter().flatten().map(String::as_str))
            // Only a process can show that the default account was selected by its name.
            .filter(|_| session.account.selector.is_some());
        let values = session.selector.as_deref().into_iter().chain(guesses);
        let values: Vec<_> = values
            .map(|value| wanted::expand_home(value, &self.settings.home))
            .collect();
        accounts::respell(agent, &mut session.account, values);
    }

    pub(super) fn given(&self, provider: &str) -> Option<&'a str> {
        let given = self
            .settings
            .launchers
            .iter()
            .find(|(name, _)| *name == provider);
        given.map(|(_, text)| text.as_str())
    }
}

fn names_to_ask(agents: &[&dyn Agent], environment: &Environment) -> Vec<&'static str> {
    let mut names = vec!["PATH"];
    for spec in agents.iter().map(|agent| agent.spec()) {
        names.extend(
            [spec.program, spec.relocation_variable]
                .into_iter()
                .chain(spec.alias)
                .chain(agent::variables::watched(spec)),
        );
    }
    let home = environment.path("HOME").unwrap_or_default();
    let mut known = agents
        .iter()
        .flat_map(|&agent| accounts::find(agent, environment, &home, std::iter::empty()));
    names.extend(
        known
            .any(|account| account.selector.is_some())
            .then_some("--accounts"),
    );
    names.sort_unstable();
    names.dedup();
    names
}

fn own_problems(session: &Session, home: &Path) -> Vec<Problem> {
    let own = session.details.problems.iter().cloned();
    own.chain(obstacle(session, home)).collect()
}

fn obstacle(session: &Session, home: &Path) -> Option<Problem> {
    let cwd = Path::new(&session.details.cwd);
    let elsewhere = format!(
        "to resume it elsewhere: pfr restore {} --in DIR",
        session.id()
    );
    let (what, fix) = match session.reason {
        _ if !cwd.is_absolute() => ("its directory is not known".into(), elsewhere),
        _ if !cwd.is_dir() => (
            format!("its directory {} is missing", text::short_path(cwd, home)),
            elsewhere,
        ),
        Reason::NoTerminal { pid } => (
            format!("it still runs without a terminal, as pid {pid}"),
            format!("end that first: kill {pid}"),
        ),
        _ if home
            .join(&session.account.folder)
            .to_str()
            .and(home.to_str())
            .is_none() =>
        {
            ("its path is not UTF-8".into(), "resume it by hand".into())
        }
        _ => return agent::of(session).obstacle(session),
    };
    Some(Problem::blocking(what).fix(fix))
}

fn other_branch(session: &Session) -> Option<Problem> {
    let before = Some(&session.details.branch).filter(|branch| !branch.is_empty())?;
    let now = repository::branch(Path::new(&session.details.cwd)).filter(|now| now != before)?;
    let what = format!("its checkout is now on {}", text::one_line(&now));
    Some(Problem::warning(what))
}

#[cfg(test)]
#[path = "../../../tests/aliases/mod.rs"]
mod tests;
