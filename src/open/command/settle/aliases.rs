//! Takes from the user's aliases and functions what fits the lost run.

use std::path::Path;

use super::{Launcher, Settler, direct};
use crate::agent::flags::Effect;
use crate::agent::variables::watched;
use crate::open::command::definition::{self, Definition, Expansion, Intricate};
use crate::open::command::wanted::Fit;
use crate::open::command::words::Word;
use crate::open::shell::Answers;
use crate::system::text::shell_line_word;

impl Settler<'_> {
    pub(super) fn read(&mut self, answers: &Answers) {
        let spec = self.wanted.agent().spec();
        let (program, mut called, mut expansions) = (spec.program, None, Vec::new());
        for name in [program].into_iter().chain(spec.alias) {
            for definition in definition::of(answers, name, spec) {
                match definition {
                    Definition::Expanded(expansion) => expansions.push((name, expansion)),
                    Definition::Intricate(it) if self.may_call(name, &it, answers) => {
                        called = Some(name)
                    }
                    Definition::Intricate(_) => {}
                }
            }
        }
        for (name, expansion) in expansions.iter_mut().filter(|_| called.is_some()) {
            if let Some(wrapper) = std::mem::take(&mut expansion.wrapper).first() {
                expansion.is_callable = false;
                let why =
                    format!("{wrapper} is left out of {name}: it cannot call your own {program}");
                self.pass_over(&why, true);
            }
        }
        for (name, expansion) in &expansions {
            self.filter_flags(name, expansion);
            self.filter_variables(name, expansion);
        }
        self.settled.launcher = self.launcher(answers, called, &expansions);
    }

    /// `called` is an intricate definition that is to be called as it is.
    fn launcher(
        &mut self,
        answers: &Answers,
        called: Option<&str>,
        expansions: &[(&str, Expansion)],
    ) -> Launcher {
        let own_name = self.wanted.agent().spec().program;
        let is_shadowed = answers.defines(own_name);
        // The short name's wrapper goes outside the other, unless they are the same.
        let mut wrappers = Vec::from_iter(expansions.iter().rev().map(|(_, it)| &it.wrapper[..]));
        wrappers.dedup_by(|a, b| a.first() == b.first());
        let mut words = wrappers.concat();
        let program = expansions.iter().find_map(|(_, it)| it.program.clone());
        let settled = &mut self.settled;
        settled.is_wrapped = !words.is_empty() || program.is_some() || called.is_some();
        settled.is_plain = !settled.is_wrapped && settled.assignments.is_empty();

        let name_for_all = match expansions {
            [(name, _)] if *name == own_name || !is_shadowed => Some(*name),
            [.., (name, expansion)] if expansion.calls_own_name => Some(*name),
            _ => None,
        };
        let is_unchanged = self.is_whole && settled.changes.unset().next().is_none();
        match (name_for_all.filter(|_| is_unchanged), called) {
            // By its name, which hides any key in it.
            (Some(name), _) => {
                (settled.assignments, settled.flags) = (Vec::new(), Vec::new());
                Launcher::Call(name.into())
            }
            // Quoted, it is the function and not the alias in front of that.
            (_, Some(name))
                if answers.function(name).is_some() && answers.alias(name).is_some() =>
            {
                Launcher::Call(format!("'{name}'"))
            }
            (_, Some(name)) => Launcher::Call(name.into()),
            _ if is_shadowed && !settled.is_wrapped => Launcher::Words(direct(own_name)),
            _ => {
                let quote = if is_shadowed { "'" } else { "" };
                words.push(program.unwrap_or(format!("{quote}{own_name}{quote}")));
                Launcher::Words(words.join(" "))
            }
        }
    }

    fn filter_flags(&mut self, name: &str, expansion: &Expansion) {
        let (wanted, is_usual) = (self.wanted, name == self.wanted.agent().spec().program);
        self.is_whole &= expansion.is_callable;
        for (flag, text) in &expansion.flags {
            if self.settled.is_narrowed && matches!(flag.effect, Effect::Bypass | Effect::Mode(_)) {
                continue;
            }
            let expanded = wanted.expanded(flag);
            let is_there = (self.given.flags.iter()).any(|it| it.words() == expanded.words());
            match wanted.fit(flag, is_usual) {
                Fit::Keep if !is_there => {
                    self.given.flags.push(expanded);
                    self.settled.flags.push(text.clone());
                }
                Fit::Keep | Fit::Duplicate => self.is_whole = false,
                Fit::Drop(why) => self.leave_out(name, &flag.name, why),
            }
        }
    }

    /// Whether the run can have used the endpoint that these variables select.
    fn is_route_wanted(&mut self, name: &str, variables: &[(&str, &str)]) -> bool {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        let routes = |(variable, _): &(&str, _)| spec.endpoint_variables.contains(variable);
        if wanted.launch.variables.is_some() || !variables.iter().any(routes) {
            return true;
        }
        let (is_usual, mut with) = (name == spec.program, self.effective.clone());
        variables
            .iter()
            .for_each(|(name, value)| with.set(name, value));
        match (self.conflict(&with), self.conflict(&self.effective)) {
            (None, None) if !is_usual && wanted.endpoint.is_empty() && !wanted.is_forced => {
                let what = format!(
                    "{name} sets another endpoint, and nothing shows whether it was started so"
                );
                let fix = format!("if it was, set {}={name}; if not", spec.launcher_variable());
                self.refuse(what, &fix, false);
                false
            }
            (with, without) => with.is_none() && (is_usual || without.is_some()),
        }
    }

    fn filter_variables(&mut self, name: &str, expansion: &Expansion) {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        let variables = Vec::from_iter(expansion.assignments.iter().filter_map(Word::assignment));
        let is_route_wanted = self.is_route_wanted(name, &variables);
        for (word, (variable, value)) in expansion.assignments.iter().zip(variables) {
            // The run's variables, if they tell of this one.
            let seen = wanted.launch.variables.as_ref().filter(|seen| {
                seen.contains_key(variable) || watched(spec).any(|own| own == variable)
            });
            let selector = wanted.account.selector.as_deref().map(Path::as_os_str);
            let is_other_account = variable == spec.relocation_variable
                && selector != Some(wanted.path(value).as_os_str());
            let routes =
                spec.endpoint_variables.contains(&variable) || spec.credentials.contains(&variable);
            match seen.map(|seen| seen.get(variable)) {
                _ if variable == "HOME" || is_other_account => {
                    self.leave_out(name, variable, "would switch account")
                }
                Some(None) => self.leave_out(name, variable, "was not set"),
                // The run's own value comes back.
                Some(Some(Some(had))) if had != value => self.is_whole = false,
                None if routes && !is_route_wanted => {
                    self.leave_out(name, variable, "would change the provider")
                }
                _ => {
                    self.effective.set(variable, value);
                    self.settled.assignments.push(word.raw.clone());
                }
            }
        }
    }

    /// Takes all its flags if it may be called as it is, and else only its restrictions.
    fn may_call(&mut self, name: &str, intricate: &Intricate, answers: &Answers) -> bool {
        let (wanted, program) = (self.wanted, self.wanted.agent().spec().program);
        let calls_own_name = (name != program && answers.defines(program))
            .then(|| format!("may call your own {program}"));
        let flags = intricate.flags.iter();
        let Some(objection) = self
            .objection(intricate, name == program)
            .or(calls_own_name)
        else {
            self.given.flags.extend(flags.map(|it| wanted.expanded(it)));
            return true;
        };
        let why = format!("{name} is passed over: it {objection}");
        self.pass_over(&why, intricate.may_wrap);
        self.is_whole = false;
        for flag in flags.filter(|it| it.restricts() && wanted.fit(it, false) == Fit::Keep) {
            let words = flag.words().into_iter().map(|word| shell_line_word(&word));
            self.settled.flags.extend(words);
            self.given.flags.push(flag.clone());
        }
        false
    }

    /// Why it cannot be called as it is.
    fn objection(&self, intricate: &Intricate, is_usual: bool) -> Option<String> {
        let spec = self.wanted.agent().spec();
        let harm = intricate.flags.iter().find_map(|flag| {
            // An unknown flag in it may well be another program's.
            let is_the_agents = flag.effect != Effect::Configures || flag.is_known;
            let matters = self.wanted.is_widened_by(flag) || (!is_usual && is_the_agents);
            match self.wanted.fit(flag, is_usual) {
                Fit::Drop(why) if matters => Some(format!("{why} ({})", flag.name)),
                _ => None,
            }
        });
        let may_route = spec.endpoint_variables.iter().filter(|_| !is_usual);
        let sets = may_route
            .chain([&spec.relocation_variable])
            .find(|name| intricate.text.contains(**name));
        harm.or(sets.map(|name| format!("may change {name}")))
            .or((!intricate.is_callable)
                .then(|| "changes directory, or drops its arguments".into()))
    }

    /// What is passed over may be the sandbox that made bypass mode safe.
    pub(super) fn pass_over(&mut self, why: &str, may_wrap: bool) {
        let variable = self.wanted.agent().spec().launcher_variable();
        match &self.wanted.checked_arguments {
            _ if !(self.wanted.bypass && may_wrap) => self.settled.notes.push(why.into()),
            Some(arguments) => {
                self.settled.arguments.clone_from(arguments);
                self.settled.is_narrowed = true;
                self.settled.notes.push(format!("{why}, so it comes back with its permission checks on; {variable} names the way to start it"));
            }
            None if self.wanted.is_forced => {}
            None => {
                let what = format!("{why}, and its permission checks are off");
                self.refuse(what, &format!("set {variable}; or"), false);
            }
        }
    }

    fn leave_out(&mut self, name: &str, what: &str, why: &str) {
        self.is_whole = false;
        self.settled
            .notes
            .push(format!("{what} is left out of {name}: it {why}"));
    }
}
