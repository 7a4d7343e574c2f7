//! What a session is to come back with, and whether a flag fits that. It needs no shell.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::flags::{Effect, Given, GivenFlag, Replay};
use crate::agent::{self, Agent, Destination, Reading};
use crate::cli::Settings;
use crate::model::{Account, Key, Launch, Session};
use crate::system::environment::Environment;
use crate::system::files;

#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub key: Key,
    pub account: Account,
    pub directory: PathBuf,
    pub home: PathBuf,
    pub arguments: Vec<String>,
    /// The same with the permission checks on, unless the agent cannot be told so.
    pub checked_arguments: Option<Vec<String>>,
    /// The lost run's. Its flags are those that were seen and those that its files show.
    pub launch: Launch,
    /// As `RecordedLaunch::variables`.
    pub variables: Vec<(String, String)>,
    /// pfr saw the lost run's command line, so a flag that is not in `launch` was not on it.
    pub was_seen: bool,
    pub bypass: bool,
    /// Its permission mode, and its approval policy where that is a setting of its own.
    pub modes: [String; 2],
    pub has_model: bool,
    pub has_effort: bool,
    pub endpoint: String,
    /// As `Agent::is_held`.
    pub is_held: bool,
    /// The arguments hold a prompt, which is sent at once.
    pub has_prompt: bool,
    /// The user takes the risk of what could not be restored.
    pub is_forced: bool,
}

/// What becomes of a flag that an alias adds.
#[derive(Debug, PartialEq)]
pub enum Fit {
    Keep,
    /// The arguments have it already.
    Duplicate,
    Drop(&'static str),
}

impl Wanted {
    pub fn new(session: &Session, settings: &Settings, reading: Option<Reading>) -> Self {
        let (agent, mut session) = (agent::of(session), session.clone());
        let (spec, was_seen) = (agent.spec(), session.launch.is_some());
        let is_forced = settings.opening.force;
        if is_forced {
            spec.end_bypass(&mut session.details);
        }
        let recorded = reading
            .map(|reading| agent.recorded_launch(&session, reading))
            .unwrap_or_default();
        let mut shown = Given::parse(spec.flags, &recorded.flags).flags;
        shown.retain(|flag| match flag.effect {
            // What was seen is exact, but a folder can be added later. The transcript of a run that
            // was never prompted tells of an earlier one, whose grants must not come back.
            Effect::Grants => !session.was_idle,
            _ => !was_seen,
        });
        let mut launch = session.launch.take().unwrap_or_default();
        let mut flags = Given::parse(spec.flags, &launch.flags.concat());
        flags.flags.extend(shown);
        launch.flags = flags.launch().flags;

        let prompt = settings.opening.continue_prompt.as_deref();
        let prompt = prompt.filter(|_| session.details.interrupted);
        let details = session.details.clone();
        let directory = PathBuf::from(&details.cwd);
        let is_gone = |flag: &Vec<String>| missing_file(agent, flag, &directory).is_some();
        launch.flags.retain(|flag| !(is_forced && is_gone(flag)));
        let resume = |session: &Session| agent.resume(session, &launch.flags.concat(), prompt);
        let arguments = resume(&session);
        Self {
            key: session.key(),
            checked_arguments: spec
                .end_bypass(&mut session.details)
                .then(|| resume(&session)),
            has_prompt: prompt
                .is_some_and(|prompt| arguments.iter().any(|word| word.ends_with(prompt))),
            is_held: reading.is_some() && agent.is_held(&session.account, session.id()),
            account: session.account,
            home: settings.home.clone(),
            bypass: details.bypass,
            modes: [details.permission_mode, details.approval],
            has_model: details.restores_settings || !details.model.is_empty(),
            has_effort: details.restores_settings || !details.effort.is_empty(),
            endpoint: Some(recorded.endpoint)
                .filter(|later| !later.is_empty())
                .unwrap_or(details.endpoint),
            variables: recorded.variables,
            directory,
            arguments,
            launch,
            was_seen,
            is_forced,
        }
    }

    /// Why a start with these flags and variables would reach another endpoint than it had.
    pub fn endpoint_conflict(&self, flags: &Given, environment: &Environment) -> Option<String> {
        self.agent().endpoint_conflict(&Destination {
            recorded: &self.endpoint,
            account: &self.account,
            directory: &self.directory,
            flags,
            environment,
        })
    }

    pub fn agent(&self) -> &'static dyn Agent {
        agent::named(&self.key.provider).expect("a session's provider is an agent's own name")
    }

    /// A launcher may have made a file of settings for one run only.
    pub fn missing_file(&self) -> Option<(&str, &str)> {
        let mut flags = self.launch.flags.iter();
        flags.find_map(|it| Some((&*it[0], missing_file(self.agent(), it, &self.directory)?)))
    }

    /// `is_usual` tells that it comes from the agent's own name, which is how the user starts it.
    pub fn fit(&self, flag: &GivenFlag, is_usual: bool) -> Fit {
        let is_recorded = |value: &String| self.modes.contains(value);
        let would_be_stored =
            self.was_seen && self.expanded(flag).replay != Replay::Never && !flag.is_inline();
        match flag.effect {
            _ if self.had(flag) => Fit::Duplicate,
            _ if self.is_held && self.agent().conflicts_with_holder(flag) => {
                Fit::Drop("would shut out the daemon that holds the thread")
            }
            _ if self.is_widened_by(flag) => Fit::Drop("would widen permissions"),
            Effect::Selects => Fit::Drop("would open another conversation"),
            Effect::Mode(_)
                if !self.modes[0].is_empty() && !flag.values.iter().all(is_recorded) =>
            {
                Fit::Drop("would change the mode")
            }
            Effect::Model if self.has_model || !is_usual => Fit::Drop("would change the model"),
            Effect::Effort if self.has_effort || !is_usual => Fit::Drop("would change the effort"),
            Effect::Configures if !is_usual || would_be_stored => {
                Fit::Drop("may not have been used")
            }
            _ => Fit::Keep,
        }
    }

    pub fn is_widened_by(&self, flag: &GivenFlag) -> bool {
        match flag.effect {
            Effect::Bypass => !self.bypass,
            Effect::Grants => !self.had(flag),
            Effect::Mode(_) => {
                !self.bypass
                    && !flag.restricts()
                    && !flag.values.iter().all(|value| self.modes.contains(value))
            }
            _ => false,
        }
    }

    /// A flag from shell text, as the agent gets it. One that only the shell can expand is not stored.
    pub fn expanded(&self, flag: &GivenFlag) -> GivenFlag {
        let mut flag = flag.clone();
        for value in &mut flag.values {
            *value = expand_home(value, &self.home).to_string_lossy().into();
            if value.contains(['$', '`']) {
                flag.replay = Replay::Never;
            }
        }
        flag
    }

    /// As a shell would read it in the session's directory.
    pub fn path(&self, word: &str) -> PathBuf {
        self.directory.join(expand_home(word, &self.home))
    }

    fn had(&self, flag: &GivenFlag) -> bool {
        let own = || self.launch.flags.iter().filter(|own| own[0] == flag.name);
        let has = |value: &String| {
            own()
                .flat_map(|own| &own[1..])
                .any(|own| files::is_same(&self.path(own), &self.path(value)))
        };
        own().next().is_some() && flag.values.iter().all(has)
    }
}

pub fn expand_home(word: &str, home: &Path) -> PathBuf {
    let rest = ["~/", "$HOME/", "${HOME}/"]
        .iter()
        .find_map(|start| word.strip_prefix(start));
    rest.map_or_else(|| word.into(), |rest| home.join(rest))
}

fn missing_file<'a>(agent: &dyn Agent, flag: &'a [String], directory: &Path) -> Option<&'a str> {
    let names_files = Given::parse(agent.spec().flags, flag).flags.first()?.replay == Replay::Files;
    let missing = flag[1..]
        .iter()
        .find(|file| names_files && !directory.join(file.trim_start_matches('@')).exists());
    missing.map(String::as_str)
}
