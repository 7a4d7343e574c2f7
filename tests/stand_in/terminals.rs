//! Fake terminals that really start the command they are given.

use crate::role::Role;

/// Returns whether the program is a terminal.
pub fn play(_role: &Role) -> bool {
    false
}
