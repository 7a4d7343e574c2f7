//! The reasons not to start a command that has been settled.

use std::io::Read;

use super::{Refusal, Settler};
use crate::model::Problem;
use crate::system::environment::Environment;
use crate::system::files;

impl Settler<'_> {
    pub(super) fn check_flags(&mut self) {
        let wanted = self.wanted;
        let is_given = |name: &&String| {
            self.given
                .flags
                .iter()
                .any(|flag| flag.name == **name && flag.is_inline())
        };
        if let Some(flag) = wanted
            .launch
            .unsaved_restriction
            .as_ref()
            .filter(|name| !is_given(name))
        {
            self.refuse(
                format!("it ran with an inline {flag}, which pfr does not store"),
                "add that to the command and run it by hand; or",
                false,
            );
        }
        if let Some((flag, file)) = wanted.missing_file() {
            self.refuse(
                format!("its {flag} file {file} is gone"),
                "put that back; or",
                false,
            );
        }
    }

    pub(super) fn check_endpoint(&mut self) {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        // What a wrapper sets shows only in the process, which is checked before the user can type.
        if !wanted.has_prompt && (self.settled.is_wrapped || self.is_program_a_router()) {
            return;
        }
        let fix = format!(
            "name the way to start it in {}; or",
            spec.launcher_variable()
        );
        if let Some(conflict) = self.conflict(&self.effective) {
            self.refuse(conflict, &fix, true);
        }
        let missing = wanted
            .launch
            .variables
            .iter()
            .flatten()
            .filter(|(name, value)| value.is_none() && self.effective.get(name).is_none());
        for (name, _) in Vec::from_iter(missing) {
            match self.settled.changes.sets_any(spec.endpoint_variables)
                || spec.endpoint_variables.contains(&name.as_str())
            {
                // The agent would offer that endpoint whichever login it has.
                true => self.refuse(
                    format!("it ran against another endpoint with {name}, which is not set now"),
                    &fix,
                    true,
                ),
                false => self
                    .settled
                    .notes
                    .push(format!("it had {name}, which is not set now")),
            }
        }
    }

    /// The agent's name on `PATH` may be a script that sets the endpoint.
    fn is_program_a_router(&self) -> bool {
        let (spec, mut start) = (self.wanted.agent().spec(), Vec::new());
        let file = self
            .environment
            .find(spec.program)
            .and_then(|path| files::open(&path).ok());
        file.map(|(file, _)| file.take(16 << 10).read_to_end(&mut start));
        let text = String::from_utf8_lossy(&start);
        text.starts_with("#!")
            && spec
                .endpoint_variables
                .iter()
                .any(|name| text.contains(name))
    }

    pub(super) fn conflict(&self, environment: &Environment) -> Option<String> {
        self.wanted.endpoint_conflict(&self.given, environment)
    }

    pub(super) fn refuse(&mut self, what: String, fix: &str, may_pass: bool) {
        let problem = Problem::blocking(what)
            .fix(format!("{fix} pfr restore {} --force", self.wanted.key.id));
        self.settled
            .refusal
            .get_or_insert(Refusal { problem, may_pass });
    }
}
