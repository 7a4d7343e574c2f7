//! Chooses a terminal when the user names none.

use super::{DRIVERS, Driver, MACOS};
use crate::system::environment::Environment;

/// The driver to use when none is named, and why. With none, the commands are printed.
pub fn detect(environment: &Environment) -> (Option<&'static Driver>, String) {
    let no_display = why_no_display(environment);
    let usable = DRIVERS
        .iter()
        .filter(|driver| !driver.graphical || no_display.is_none());
    if let Some(around) = usable.clone().find(|it| (it.is_around)(environment)) {
        return (Some(around), "pfr runs in this terminal".into());
    }
    let situation = no_display.unwrap_or("not in a terminal that pfr can drive");
    // Backwards: a multiplexer is the last resort, since the user has to attach to it.
    match usable.rev().find(|it| (it.is_fallback)(environment)) {
        Some(installed) => (Some(installed), format!("installed; {situation}")),
        None => (None, format!("{situation}, and tmux is not installed")),
    }
}

fn why_no_display(environment: &Environment) -> Option<&'static str> {
    let any_set = |names: &[&str]| names.iter().any(|name| environment.get(name).is_some());
    if any_set(&["SSH_CONNECTION", "SSH_TTY"]) {
        Some("this is an SSH session")
    } else if MACOS || any_set(&["DISPLAY", "WAYLAND_DISPLAY"]) {
        None
    } else {
        Some("there is no display")
    }
}
