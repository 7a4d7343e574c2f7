//! Ghostty, which has a command line on Linux and an AppleScript dictionary on macOS.

pub mod linux;
pub mod macos;

use crate::system::environment::Environment;

pub fn is_around(environment: &Environment) -> bool {
    environment.get("TERM_PROGRAM") == Some("ghostty") && !is_imitated(environment)
}

/// cmux and muxy call themselves Ghostty, and a script meant for them would reach the real one.
pub fn is_imitated(environment: &Environment) -> bool {
    let application = environment.get("__CFBundleIdentifier").unwrap_or_default();
    ["com.cmuxterm.", "com.muxy."]
        .iter()
        .any(|start| application.starts_with(start))
        || environment.get("CMUX_WORKSPACE_ID").is_some()
}

/// With `shell-integration = bash` or `nushell`, Ghostty puts arguments of its own into any command
/// that has no `-c`. `env` comes first because macOS starts the command as a login shell, and `sh`
/// would then read the user's profile.
fn protected(command: &[String]) -> Vec<String> {
    let wrapper = ["/usr/bin/env", "/bin/sh", "-c", r#"exec "$0" "$@""#];
    [&wrapper.map(String::from), command].concat()
}
