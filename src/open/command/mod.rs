//! Chooses the command that resumes a session, and finds what would keep it from working.

mod alias;
pub mod shell;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};

use self::alias::Alias;
use self::shell::{Answers, Shell};
use crate::agent::flags::Given;
use crate::agent::{self, AGENTS, Agent, Spec, accounts};
use crate::cli::Settings;
use crate::model::{Account, Folder, Offer, Problem, Reason, Session, Severity};
use crate::system::environment::Environment;
use crate::system::text::{self, shell_word};

/// A resume command: shell text that no transcript had a hand in, and arguments that no shell parses.
#[derive(Default)]
pub struct Resume {
    pub launcher: String,
    pub arguments: Vec<String>,
    /// Nothing stands between the shell's environment and the agent's.
    pub is_plain: bool,
    passed_over: Option<String>,
    is_missing: bool,
}

impl Resume {
    pub fn text(&self) -> String {
        let words = self
            .arguments
            .iter()
            .map(|word| text::shell_line_word(word));
        [self.launcher.clone()]
            .into_iter()
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Asks the login shell at most once, and only when told to.
pub struct Launchers<'a> {
    settings: &'a Settings,
    pub shell: Shell,
    started: Once,
    answers: Arc<OnceLock<Result<Answers, String>>>,
}

impl<'a> Launchers<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let shell = Shell::of(&settings.environment, &settings.home);
        Self {
            settings,
            shell,
            started: Once::new(),
            answers: Arc::default(),
        }
    }

    /// Starts asking in the background, unless this provider's launcher is given.
    pub fn ask_about(&self, provider: &str) {
        if self.given(provider).is_some() || !self.shell.can_be_asked() {
            return;
        }
        self.started.call_once(|| {
            let (shell, environment) = (self.shell.clone(), self.settings.environment.clone());
            let answers = Arc::clone(&self.answers);
            std::thread::spawn(move || answers.get_or_init(|| ask(&shell, &environment)).is_ok());
        });
    }

    /// Waits for the shell, if it was asked.
    fn answers(&self) -> Option<Result<&Answers, &String>> {
        self.started
            .is_completed()
            .then(|| self.answers.wait().as_ref())
    }

    /// Why the shell, having been asked, gave no answer.
    pub fn failure(&self) -> Option<String> {
        let error = self.answers()?.err()?;
        Some(format!("the login shell gave no answer: {error}"))
    }

    /// The agent's program file, as the shell or else pfr finds it.
    pub fn program(&self, spec: &Spec) -> Option<PathBuf> {
        let in_shell = self
            .answers()
            .and_then(|answers| answers.ok()?.get("file", spec.program));
        in_shell
            .map(PathBuf::from)
            .or_else(|| self.settings.environment.find(spec.program))
    }

    /// What starts this agent for a session with no demands of its own; `None` if nothing does.
    pub fn usual(&self, spec: &Spec) -> Option<String> {
        let answers = self.answers().and_then(Result::ok);
        let mut names = spec.alias.into_iter().chain([spec.program]);
        let alias = names.find(|name| {
            answers.is_some_and(|answers| alias::resolve(answers, name, spec.program).is_some())
        });
        let file = || self.program(spec).map(|path| path.display().to_string());
        let opaque = || {
            answers
                .filter(|answers| alias::is_defined(answers, spec.program))
                .map(|_| spec.program.into())
        };
        self.given(spec.name)
            .or(alias)
            .map(String::from)
            .or_else(file)
            .or_else(opaque)
    }

    /// Gives each session its command and its problems, having asked the login shell.
    pub fn offer(&self, sessions: Vec<Session>) -> Vec<Offer> {
        sessions
            .iter()
            .for_each(|session| self.ask_about(session.provider));
        self.preview(sessions)
    }

    /// The same for sessions that are only to be listed: the shell's answer is used if there is one.
    pub fn preview(&self, sessions: Vec<Session>) -> Vec<Offer> {
        let mut of_account: HashMap<PathBuf, Vec<Problem>> = HashMap::new();
        let home = &self.settings.home;
        let offer = |mut session: Session| {
            self.respell_account(&mut session);
            let (agent, resume) = (agent::of(&session), self.resume(&session));
            let mut problems = session.details.problems.clone();
            problems.extend(missing_directory(&session, home).or_else(|| agent.obstacle(&session)));
            if let Reason::NoTerminal { pid } = session.reason {
                let problem =
                    Problem::blocking(format!("it still runs without a terminal, as pid {pid}"));
                problems.push(problem.fix(format!("end that first: kill {pid}")));
            }
            problems.extend(session.launch.unsaved_restriction.as_ref().map(|flag| {
                Problem::blocking(format!(
                    "it was restricted by an inline {flag}, which pfr does not store"
                ))
                .fix("add that to the command and run it by hand")
            }));
            if resume.is_missing {
                let spec = agent.spec();
                let problem = Problem::new(
                    Severity::Shared,
                    format!("{} is not installed", spec.program),
                );
                problems
                    .push(problem.fix(format!("install it, or set {}", spec.launcher_variable())));
            }
            problems.extend(resume.passed_over.clone().map(Problem::warning));
            let shared = of_account.entry(session.account.folder.clone());
            problems.extend(
                shared
                    .or_insert_with(|| agent.preflight(&session.account, home))
                    .clone(),
            );
            Offer {
                command: resume.text(),
                problems,
                session,
            }
        };
        sessions.into_iter().map(offer).collect()
    }

    /// As its process had it; else as the login shell, pfr's caller, or an alias or function has it.
    fn respell_account(&self, session: &mut Session) {
        let agent = agent::of(session);
        let variable = agent.spec().relocation_variable;
        let answers = self.answers().and_then(Result::ok);
        let in_aliases = answers.map(|answers| alias::values_of(answers, variable));
        let in_shell = answers.and_then(|answers| answers.get("variable", variable));
        let guesses = (in_shell.into_iter())
            .chain(self.settings.environment.get(variable))
            .chain(in_aliases.iter().flatten().map(String::as_str))
            // Only a process can show that the default account was selected by its name.
            .filter(|_| session.account.selector.is_some());
        let values = session
            .launch
            .selector
            .as_deref()
            .into_iter()
            .chain(guesses);
        let values: Vec<_> = values.map(|value| self.expand(value)).collect();
        accounts::respell(agent, &mut session.account, values);
    }

    pub fn resume(&self, session: &Session) -> Resume {
        let agent = agent::of(session);
        let spec = agent.spec();
        let answers = self.answers().and_then(Result::ok);
        let (selection, allows_alias) = self.account_selection(spec, &session.account, answers);
        let mut resume = Resume {
            is_plain: true,
            ..Resume::default()
        };
        let mut added = Given::default();
        let name = if let Some(given) = self.given(spec.name) {
            added = Given::parse(spec.flags, &shlex::split(given).unwrap_or_default());
            resume.is_plain = false;
            given.to_owned()
        } else if let Some(answers) = answers.filter(|_| allows_alias) {
            self.choose(agent, session, answers, &mut resume, &mut added)
        } else if allows_alias && self.started.is_completed() {
            // The shell gave no answer, so the bare name may be any alias.
            format!("command {}", spec.program)
        } else {
            spec.program.to_owned()
        };
        resume.is_missing =
            (answers.is_some() || !self.shell.can_be_asked()) && self.usual(spec).is_none();
        resume.launcher = selection + &name;

        let is_doubled =
            |flag: &&Vec<String>| added.flags.iter().any(|other| other.words() == **flag);
        let kept: Vec<_> = session
            .launch
            .flags
            .iter()
            .filter(|flag| !is_doubled(flag))
            .flatten()
            .cloned()
            .collect();
        let prompt = self
            .settings
            .opening
            .continue_prompt
            .as_deref()
            .filter(|_| session.details.interrupted);
        resume.arguments = agent.resume(session, &kept, prompt);
        if prompt.is_some_and(|prompt| !resume.arguments.iter().any(|word| word.ends_with(prompt)))
        {
            resume.passed_over = Some(format!(
                "{} takes no prompt on resume; tell it yourself to go on",
                spec.program
            ));
        }
        resume
    }

    /// The first of the agent's names that would bring the session back as it was.
    fn choose(
        &self,
        agent: &dyn Agent,
        session: &Session,
        answers: &Answers,
        resume: &mut Resume,
        added: &mut Given,
    ) -> String {
        let spec = agent.spec();
        let mut path = None;
        for name in spec.alias.into_iter().chain([spec.program]) {
            let Some(alias) = alias::resolve(answers, name, spec.program) else {
                if name == spec.program
                    && alias::is_defined(answers, name)
                    && self.program(spec).is_some()
                {
                    resume.passed_over.get_or_insert(format!(
                        "your own {name} is passed over: pfr cannot tell what it adds"
                    ));
                }
                continue;
            };
            let given = Given::parse(spec.flags, &alias.arguments);
            let objection = self
                .switches_account(&alias, spec, &session.account)
                .or_else(|| {
                    let opens_another = !given.words.is_empty();
                    opens_another
                        .then(|| format!("adds {}", given.words[0]))
                        .or_else(|| agent.objection(session, &given))
                });
            let Some(objection) = objection else {
                resume.is_plain = alias.assignments.is_empty()
                    && !alias.does_more
                    && alias.program == spec.program;
                *added = given;
                return name.to_owned();
            };
            resume
                .passed_over
                .get_or_insert(format!("{name} is passed over: it {objection}"));
            path = path.or(Some(alias.program).filter(|program| program != spec.program));
        }
        match path {
            Some(path) => shell_word(&self.expand(&path).to_string_lossy()),
            None if alias::is_defined(answers, spec.program) && self.program(spec).is_some() => {
                format!("command {}", spec.program)
            }
            None => spec.program.to_owned(),
        }
    }

    fn switches_account(&self, alias: &Alias, spec: &Spec, account: &Account) -> Option<String> {
        let mut assignments = alias
            .assignments
            .iter()
            .filter_map(|text| text.split_once('='));
        let (name, _) = assignments.find(|(name, value)| {
            *name == "HOME"
                || (*name == spec.relocation_variable
                    && Some(self.expand(value).as_os_str())
                        != account.selector.as_ref().map(|it| it.as_os_str()))
        })?;
        Some(format!("would switch account ({name})"))
    }

    /// Text to put before the launcher, and whether an alias still works after it.
    fn account_selection(
        &self,
        spec: &Spec,
        account: &Account,
        answers: Option<&Answers>,
    ) -> (String, bool) {
        let variable = spec.relocation_variable;
        if let Some(selector) = &account.selector {
            return (
                format!("{variable}={} ", shell_word(&selector.to_string_lossy())),
                true,
            );
        }
        // Setting the variable to the default folder is not the same as leaving it unset.
        let in_shell = answers.and_then(|answers| answers.get("variable", variable));
        let default = agent::named(spec.name).map(|agent| agent.selector(&account.folder));
        let points_away = |value: &str| {
            account.kind == Folder::Agents && Some(Path::new(value)) != default.as_deref()
        };
        match in_shell
            .or(self.settings.environment.get(variable))
            .is_some_and(points_away)
        {
            true => (format!("env -u {variable} "), false),
            false => (String::new(), true),
        }
    }

    fn expand(&self, path: &str) -> PathBuf {
        let rest = ["~/", "$HOME/", "${HOME}/"]
            .iter()
            .find_map(|home| path.strip_prefix(home));
        rest.map_or_else(|| path.into(), |rest| self.settings.home.join(rest))
    }

    fn given(&self, provider: &str) -> Option<&'a str> {
        let given = self
            .settings
            .launchers
            .iter()
            .find(|(name, _)| *name == provider);
        given.map(|(_, text)| text.as_str())
    }
}

fn ask(shell: &Shell, environment: &Environment) -> Result<Answers, String> {
    let specs = AGENTS.iter().map(|agent| agent.spec());
    let names = specs.flat_map(|spec| {
        [
            Some(spec.program),
            spec.alias,
            Some(spec.relocation_variable),
        ]
    });
    shell
        .ask(environment, &names.flatten().collect::<Vec<_>>())
        .map_err(|error| format!("{error:#}"))
}

fn missing_directory(session: &Session, home: &Path) -> Option<Problem> {
    let cwd = Path::new(&session.details.cwd);
    let state = match cwd.is_absolute() {
        true if cwd.is_dir() => return None,
        true => format!("{} is missing", text::short_path(cwd, home)),
        false => "is not known".into(),
    };
    let fix = format!(
        "to resume it elsewhere: pfr restore {} --in DIR",
        session.id()
    );
    Some(Problem::blocking(format!("its directory {state}")).fix(fix))
}
