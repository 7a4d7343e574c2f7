//! Takes from the user's aliases and functions what fits the lost run.

use super::{Launcher, Settler, direct};
use crate::agent::flags::Effect;
use crate::open::command::definition::{self, Definition, Expansion, Intricate};
use crate::open::command::wanted::Fit;
use crate::open::command::words::Word;
use crate::open::shell::Answers;
use crate::system::text::shell_line_word;

impl Settler<'_> {
    pub(super) fn read(&mut self, answers: &Answers) {
        let spec = self.wanted.agent().spec();
        let define = |name: &'static str| {
            definition::of(answers, name, spec)
                .into_iter()
                .map(move |definition| (name, definition))
        };
        let mut called = None;
        let mut expansions = Vec::new();
        for (name, definition) in [spec.program]
            .into_iter()
            .chain(spec.alias)
            .flat_map(define)
        {
            match definition {
                Definition::Expanded(expansion) => expansions.push((name, expansion)),
                Definition::Intricate(intricate) => {
                    let calls_own_name = (name != spec.program && answers.defines(spec.program))
                        .then(|| format!("may call your own {}", spec.program));
                    let Some(objection) = self
                        .objection(&intricate, name == spec.program)
                        .or(calls_own_name)
                    else {
                        self.given.flags.extend(
                            intricate
                                .flags
                                .iter()
                                .map(|flag| self.wanted.expanded(flag)),
                        );
                        called = Some(name);
                        continue;
                    };
                    self.pass_over(
                        &format!("{name} is passed over: it {objection}"),
                        intricate.may_wrap,
                    );
                    self.keep_restrictions(intricate);
                }
            }
        }
        for (name, expansion) in expansions
            .iter_mut()
            .filter(|(_, it)| called.is_some() && !it.wrapper.is_empty())
        {
            let wrapper = std::mem::take(&mut expansion.wrapper).remove(0);
            expansion.is_callable = false;
            self.pass_over(
                &format!(
                    "{wrapper} is left out of {name}: it cannot call your own {}",
                    spec.program
                ),
                true,
            );
        }
        expansions
            .iter()
            .for_each(|(name, expansion)| self.filter(name, expansion));

        // The short name's wrapper goes outside the other, unless they are the same.
        let mut words: Vec<_> = expansions
            .iter()
            .rev()
            .map(|(_, expansion)| &expansion.wrapper)
            .collect();
        words.dedup_by(|a, b| a.first() == b.first());
        let mut words: Vec<_> = words.into_iter().flatten().cloned().collect();
        let program = expansions
            .iter()
            .find_map(|(_, expansion)| expansion.program.clone());
        let name = match &expansions[..] {
            [(name, _)] if *name == spec.program || !answers.defines(spec.program) => Some(*name),
            [.., (name, expansion)] if expansion.calls_own_name => Some(*name),
            _ => None,
        };
        let is_plain = words.is_empty() && program.is_none() && self.settled.assignments.is_empty();
        self.settled.is_plain = is_plain && called.is_none();
        self.settled.is_wrapped = !words.is_empty() || program.is_some() || called.is_some();
        self.settled.launcher = match (
            called,
            name.filter(|_| self.is_whole && self.settled.changes.unset().next().is_none()),
        ) {
            // By its name, which hides any key in it.
            (_, Some(name)) => {
                (self.settled.assignments, self.settled.flags) = (Vec::new(), Vec::new());
                Launcher::Call(name.into())
            }
            // Quoted, it is the function and not the alias in front of that.
            (Some(name), None)
                if answers.function(name).is_some() && answers.alias(name).is_some() =>
            {
                Launcher::Call(format!("'{name}'"))
            }
            (Some(name), None) => Launcher::Call(name.into()),
            _ if words.is_empty() && program.is_none() && answers.defines(spec.program) => {
                Launcher::Words(direct(spec.program))
            }
            _ => {
                let quoted = if answers.defines(spec.program) {
                    format!("'{}'", spec.program)
                } else {
                    spec.program.into()
                };
                words.push(program.unwrap_or(quoted));
                Launcher::Words(words.join(" "))
            }
        };
    }

    fn filter(&mut self, name: &str, expansion: &Expansion) {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        let is_usual = name == spec.program;
        self.is_whole &= expansion.is_callable;
        for (flag, text) in &expansion.flags {
            if self.settled.is_narrowed && matches!(flag.effect, Effect::Bypass | Effect::Mode(_)) {
                continue;
            }
            let is_there = self
                .given
                .flags
                .iter()
                .any(|other| other.words() == wanted.expanded(flag).words());
            match wanted.fit(flag, is_usual) {
                Fit::Keep if !is_there => {
                    self.given.flags.push(wanted.expanded(flag));
                    self.settled.flags.push(text.clone());
                }
                Fit::Keep | Fit::Duplicate => self.is_whole = false,
                Fit::Drop(why) => self.leave_out(name, &flag.name, why),
            }
        }
        self.filter_variables(name, expansion);
    }

    fn filter_variables(&mut self, name: &str, expansion: &Expansion) {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        let is_usual = name == spec.program;
        let routes = |word: &&Word| {
            word.assignment()
                .is_some_and(|(name, _)| spec.endpoint_variables.contains(&name))
        };
        let is_in_doubt = wanted.launch.variables.is_none()
            && expansion.assignments.iter().any(|word| routes(&word));
        let is_route_wanted = !is_in_doubt || {
            let mut with = self.effective.clone();
            expansion
                .assignments
                .iter()
                .filter_map(Word::assignment)
                .for_each(|(name, value)| with.set(name, value));
            match (self.conflict(&with), self.conflict(&self.effective)) {
                (None, None) if !is_usual && wanted.endpoint.is_empty() && !wanted.is_forced => {
                    let what = format!(
                        "{name} sets another endpoint, and nothing shows whether it was started so"
                    );
                    self.refuse(
                        what,
                        &format!("if it was, set {}={name}; if not", spec.launcher_variable()),
                        false,
                    );
                    false
                }
                (with, without) => with.is_none() && (is_usual || without.is_some()),
            }
        };
        for word in &expansion.assignments {
            let Some((variable, value)) = word.assignment() else {
                continue;
            };
            let seen = wanted.launch.variables.as_ref().filter(|seen| {
                seen.contains_key(variable)
                    || crate::agent::variables::watched(spec).any(|own| own == variable)
            });
            let is_its_account = || {
                Some(wanted.path(value).as_os_str())
                    == wanted.account.selector.as_ref().map(|it| it.as_os_str())
            };
            let why = match seen.map(|seen| seen.get(variable)) {
                _ if variable == "HOME"
                    || (variable == spec.relocation_variable && !is_its_account()) =>
                {
                    Some("would switch account")
                }
                Some(None) => Some("was not set"),
                Some(Some(Some(had))) if had != value => {
                    self.is_whole = false;
                    continue;
                }
                None if !is_route_wanted
                    && (routes(&word) || spec.credentials.contains(&variable)) =>
                {
                    Some("would change the provider")
                }
                _ => None,
            };
            match why {
                Some(why) => self.leave_out(name, variable, why),
                None => {
                    self.effective.set(variable, value);
                    self.settled.assignments.push(word.raw.clone());
                }
            }
        }
    }

    fn keep_restrictions(&mut self, intricate: Intricate) {
        self.is_whole = false;
        for flag in intricate.flags.into_iter().filter(|flag| flag.restricts()) {
            if self.wanted.fit(&flag, false) == Fit::Keep {
                self.settled
                    .flags
                    .extend(flag.words().iter().map(|word| shell_line_word(word)));
                self.given.flags.push(flag);
            }
        }
    }

    /// Why it cannot be called as it is.
    fn objection(&self, intricate: &Intricate, is_usual: bool) -> Option<String> {
        let spec = self.wanted.agent().spec();
        let harm = intricate
            .flags
            .iter()
            .find_map(|flag| match self.wanted.fit(flag, is_usual) {
                // An unknown flag in it may well be another program's.
                Fit::Drop(why)
                    if self.wanted.is_widened_by(flag)
                        || (!is_usual && (flag.effect != Effect::Configures || flag.is_known)) =>
                {
                    Some(format!("{why} ({})", flag.name))
                }
                _ => None,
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
        match (
            self.wanted.bypass && may_wrap,
            &self.wanted.checked_arguments,
        ) {
            (false, _) => self.settled.notes.push(why.into()),
            (true, Some(arguments)) => {
                self.settled.arguments.clone_from(arguments);
                self.settled.is_narrowed = true;
                self.settled.notes.push(format!("{why}, so it comes back with its permission checks on; {variable} names the way to start it"));
            }
            (true, None) if self.wanted.is_forced => {}
            (true, None) => self.refuse(
                format!("{why}, and its permission checks are off"),
                &format!("set {variable}; or"),
                false,
            ),
        }
    }

    fn leave_out(&mut self, name: &str, what: &str, why: &str) {
        self.is_whole = false;
        self.settled
            .notes
            .push(format!("{what} is left out of {name}: it {why}"));
    }
}
