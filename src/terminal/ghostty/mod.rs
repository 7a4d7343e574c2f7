//! Ghostty, which has a command line on Linux and an AppleScript dictionary on macOS.

pub mod linux;
pub mod macos;

use crate::system::environment::Environment;

pub fn is_around(environment: &Environment) -> bool {
    environment.get("TERM_PROGRAM") == Some("ghostty")
}

/// With `shell-integration = bash` or `nushell`, Ghostty puts arguments of its own into any command
/// that has no `-c`. `env` comes first because macOS starts the command as a login shell, and `sh`
/// would then read the user's profile.
fn protected(command: &[String]) -> Vec<String> {
    let wrapper = ["/usr/bin/env", "/bin/sh", "-c", r#"exec "$0" "$@""#];
    [&wrapper.map(String::from), command].concat()
}
