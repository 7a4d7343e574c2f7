//! Ghostty, which has a command line on Linux and an AppleScript dictionary on macOS.

pub mod linux;
pub mod macos;

use crate::system::environment::Environment;

pub fn is_around(environment: &Environment) -> bool {
    environment.get("TERM_PROGRAM") == Some("ghostty")
}
