//! Settles the command that resumes a session: the user's own way to start the agent, less what the
//! lost run did not have. A tab does so after its rc files, and a listing to preview that.

mod aliases;
mod refusals;

use super::variables::Changes;
use super::wanted::Wanted;
use crate::agent::flags::{Effect, Given, GivenFlag};
use crate::model::{Launch, Problem};
use crate::open::shell::Answers;
use crate::system::environment::Environment;
use crate::system::text::shell_line_word;

/// What a shell makes of the agent's names.
#[derive(Clone, Copy)]
pub enum Names<'a> {
    Known(&'a Answers),
    /// They may stand for anything.
    Unknown,
    /// For a session that is only listed.
    NotAsked,
    /// The text of `PFR_*_CMD`, which is the user's own word and is not filtered.
    Given(&'a str),
}

pub struct Settled {
    pub changes: Changes,
    /// The user's own text, and pfr's. Never a transcript's.
    assignments: Vec<String>,
    launcher: Launcher,
    flags: Vec<String>,
    arguments: Vec<String>,
    /// Nothing stands between the shell's variables and the agent's.
    pub is_plain: bool,
    /// Something that pfr cannot see through starts it.
    is_wrapped: bool,
    /// It had its permission checks off, and will have them on.
    pub is_narrowed: bool,
    /// What to store as the launch of the new run.
    pub launch: Launch,
    pub notes: Vec<String>,
    pub refusal: Option<Refusal>,
}

enum Launcher {
    /// The program, after any wrapper or runner.
    Words(String),
    /// An alias or function that is called as it is, or `PFR_*_CMD`.
    Call(String),
}

pub struct Refusal {
    pub problem: Problem,
    /// It rests on the variables, which may be others in the tab.
    pub may_pass: bool,
}

struct Settler<'a> {
    wanted: &'a Wanted,
    environment: &'a Environment,
    settled: Settled,
    /// The flags and variables that the agent will get, as far as pfr can tell.
    given: Given,
    effective: Environment,
    /// Nothing has been left out of the definitions.
    is_whole: bool,
}

pub fn settle(wanted: &Wanted, names: Names, environment: &Environment) -> Settled {
    let spec = wanted.agent().spec();
    let changes = Changes::new(wanted, environment);
    let mut settler = Settler {
        wanted,
        environment,
        given: Given::parse(spec.flags, &wanted.arguments),
        effective: changes.applied_to(environment),
        settled: Settled {
            changes,
            assignments: Vec::new(),
            launcher: Launcher::Words(spec.program.into()),
            flags: Vec::new(),
            arguments: wanted.arguments.clone(),
            is_plain: true,
            is_wrapped: false,
            is_narrowed: false,
            launch: wanted.launch.clone(),
            notes: Vec::new(),
            refusal: None,
        },
        is_whole: true,
    };
    match names {
        Names::Known(answers) => settler.read(answers),
        Names::Unknown => {
            settler.settled.launcher = Launcher::Words(direct(spec.program));
            if wanted.bypass {
                settler.pass_over("your shell's aliases cannot be read", true);
            }
        }
        Names::NotAsked => {}
        Names::Given(text) => settler.take_as_given(text),
    }
    settler.yield_to_narrower_mode();
    if !wanted.is_forced {
        settler.check_flags();
    }
    if !wanted.is_forced && matches!(names, Names::Known(_) | Names::Unknown) {
        settler.check_endpoint();
    }
    let (stored, given) = (&mut settler.settled.launch, settler.given.launch());
    (stored.flags, stored.unsaved_restriction) = (given.flags, given.unsaved_restriction);
    settler.settled
}

impl Settler<'_> {
    fn take_as_given(&mut self, launcher: &str) {
        let (wanted, arguments) = (self.wanted, &mut self.settled.arguments);
        let words = shlex::split(launcher).unwrap_or_default();
        let given = Given::parse(wanted.agent().spec().flags, &words);
        for flag in &given.flags {
            // To some agents a flag that is given twice is an error.
            let words = flag.words();
            let at = arguments.windows(words.len()).position(|it| it == words);
            if let Some(at) = at.filter(|_| wanted.launch.flags.contains(&words)) {
                arguments.drain(at..at + words.len());
            }
        }
        self.yield_to_given(&given);
        (self.given.flags).extend(given.flags.iter().map(|flag| wanted.expanded(flag)));
        self.settled.launcher = Launcher::Call(launcher.into());
        self.settled.is_plain = false;
    }

    /// Where the agent would refuse a flag of `PFR_*_CMD` beside one of pfr's, the user's word wins.
    fn yield_to_given(&mut self, given: &Given) {
        let agent = self.wanted.agent();
        let own = Given::parse(agent.spec().flags, &self.settled.arguments);
        for flag in own.flags.iter().rev() {
            let Some(added) = given.flags.iter().find(|it| agent.refuses_both(flag, it)) else {
                continue;
            };
            self.settled.arguments.drain(flag.span.clone());
            self.given.flags.retain(|it| it.words() != flag.words());
            if added.words() != flag.words() {
                let (variable, words) = (agent.spec().launcher_variable(), flag.words().join(" "));
                self.settled
                    .notes
                    .push(format!("{variable} overrides {words}"));
            }
        }
    }

    /// Where no mode is recorded, the one in the arguments is a guess, and would override or clash
    /// with a narrower one that the launcher sets.
    fn yield_to_narrower_mode(&mut self) {
        let rank = |flag: &GivenFlag| match flag.effect {
            Effect::Mode(narrow) => narrow.iter().position(|mode| flag.values == [*mode]),
            _ => None,
        };
        let own = Given::parse(self.wanted.agent().spec().flags, &self.settled.arguments);
        let mut guesses = own.flags.iter().filter(|_| self.wanted.modes[0].is_empty());
        let Some(guess) = guesses.find(|flag| rank(flag).is_some()) else {
            return;
        };
        let is_narrower = |flag: &GivenFlag| {
            flag.name == guess.name && rank(flag).is_some_and(|own| Some(own) < rank(guess))
        };
        if self.given.flags.iter().any(is_narrower) {
            self.settled.arguments.drain(guess.span.clone());
            self.given.flags.retain(|it| it.words() != guess.words());
        }
    }
}

impl Settled {
    /// One line for any of bash, zsh and fish. Without `with_unset`, the caller removes the variables that must go.
    pub fn line(&self, with_unset: bool) -> String {
        let mut words = self.changes.assignments();
        words.extend(self.assignments.iter().cloned());
        let unset = Vec::from_iter(self.changes.unset().filter(|_| with_unset));
        match &self.launcher {
            // `env` cannot call an alias or a function, so these are only emptied.
            Launcher::Call(name) => {
                words.extend(unset.iter().map(|variable| format!("{variable}=")));
                words.push(name.clone());
            }
            Launcher::Words(text) if unset.is_empty() => words.push(text.clone()),
            Launcher::Words(text) => {
                let (unset, text) = (unset.join(" -u "), text.trim_start_matches("command "));
                words.push(format!("env -u {unset} {text}"));
            }
        }
        words.extend(self.flags.iter().cloned());
        words.extend(self.arguments.iter().map(|word| shell_line_word(word)));
        words.join(" ")
    }
}

/// Out of reach of functions and aliases, zsh's global ones included.
fn direct(program: &str) -> String {
    format!("command '{program}'")
}
