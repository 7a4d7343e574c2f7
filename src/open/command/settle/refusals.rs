//! The reasons not to start a command that has been settled.

use std::io::Read;

use memchr::memmem;

use super::{Refusal, Settler};
use crate::model::Problem;
use crate::system::environment::Environment;
use crate::system::files;

impl Settler<'_> {
    pub(super) fn check_flags(&mut self) {
        let wanted = self.wanted;
        let inline = self.given.flags.iter().filter(|flag| flag.is_inline());
        let is_lacking = |name: &&String| inline.clone().all(|flag| flag.name != **name);
        let unsaved = wanted.launch.unsaved_restriction.as_ref();
        if let Some(flag) = unsaved.filter(is_lacking) {
            let what = format!("it ran with an inline {flag}, which pfr does not store");
            let fix = "add that to the command and run it by hand; or";
            self.refuse(what, fix, false);
        }
        if let Some((flag, file)) = wanted.missing_file() {
            let what = format!("its {flag} file {file} is gone");
            self.refuse(what, "put that back; or", false);
        }
    }

    pub(super) fn check_endpoint(&mut self) {
        let (wanted, spec) = (self.wanted, self.wanted.agent().spec());
        // What a wrapper sets shows only in the process, which is checked before the user can type.
        if !wanted.has_prompt && (self.settled.is_wrapped || self.is_program_a_router()) {
            return;
        }
        let variable = spec.launcher_variable();
        let fix = format!("name the way to start it in {variable}; or");
        if let Some(conflict) = self.conflict(&self.effective) {
            self.refuse(conflict, &fix, true);
        }
        let is_rerouted = self.settled.changes.sets_any(spec.endpoint_variables);
        for (name, value) in wanted.launch.variables.iter().flatten() {
            // Of a secret only the name was stored.
            if value.is_some() || self.effective.get(name).is_some() {
                continue;
            }
            let lack = format!("{name}, which is not set now");
            match is_rerouted || spec.endpoint_variables.contains(&name.as_str()) {
                // The agent would offer that endpoint whichever login it has.
                true => self.refuse(
                    format!("it ran against another endpoint with {lack}"),
                    &fix,
                    true,
                ),
                false => self.settled.notes.push(format!("it had {lack}")),
            }
        }
    }

    /// The agent's name on `PATH` may be a script that sets the endpoint.
    fn is_program_a_router(&self) -> bool {
        let (spec, mut start) = (self.wanted.agent().spec(), Vec::new());
        let path = self.environment.find(spec.program).unwrap_or_default();
        let read =
            files::open(&path).and_then(|(file, _)| file.take(16 << 10).read_to_end(&mut start));
        let is_named = |name: &&str| memmem::find(&start, name.as_bytes()).is_some();
        read.is_ok() && start.starts_with(b"#!") && spec.endpoint_variables.iter().any(is_named)
    }

    pub(super) fn conflict(&self, environment: &Environment) -> Option<String> {
        self.wanted.endpoint_conflict(&self.given, environment)
    }

    /// The first refusal stands. `fix` is followed by the command that overrides it.
    pub(super) fn refuse(&mut self, what: String, fix: &str, may_pass: bool) {
        let fix = format!("{fix} pfr restore {} --force", self.wanted.key.id);
        let (problem, first) = (Problem::blocking(what).fix(fix), &mut self.settled.refusal);
        first.get_or_insert(Refusal { problem, may_pass });
    }
}
