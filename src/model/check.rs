//! One line of `pfr --doctor`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warn,
    Fail,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub detail: String,
    /// What to do about it; empty when the check passed.
    pub fix: String,
    /// It is of something optional that is not in use, and is not worth a person's reading.
    #[serde(skip)]
    pub is_unused: bool,
}

impl Check {
    pub fn ok(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Health::Ok,
            detail: detail.into(),
            fix: String::new(),
            is_unused: false,
        }
    }

    pub fn unused(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            is_unused: true,
            ..Self::ok(name, detail)
        }
    }

    pub fn warn(
        name: impl Into<String>,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Health::Warn,
            fix: fix.into(),
            ..Self::ok(name, detail)
        }
    }

    pub fn fail(
        name: impl Into<String>,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Health::Fail,
            ..Self::warn(name, detail, fix)
        }
    }
}
