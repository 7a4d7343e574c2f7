//! What is wrong with a session, and what to do about it.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub what: String,
    pub fix: Option<String>,
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Warning,
    /// A warning about the account or the agent, which other sessions have too.
    Shared,
    /// The session is listed but not opened.
    Blocking,
}

impl Problem {
    pub fn new(severity: Severity, what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            fix: None,
            severity,
        }
    }

    pub fn warning(what: impl Into<String>) -> Self {
        Self::new(Severity::Warning, what)
    }

    pub fn blocking(what: impl Into<String>) -> Self {
        Self::new(Severity::Blocking, what)
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        let fix = Some(fix.into());
        Self { fix, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.what)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}
