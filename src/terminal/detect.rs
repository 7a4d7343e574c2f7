//! Tells which terminal a process runs in, and chooses one when the user names none.

use super::{DRIVERS, Driver, MACOS, ghostty};
use crate::model::Place;
use crate::system::environment::Environment;
use crate::system::process::{Process, Status};

/// No terminal is further than this from what runs in it.
const ANCESTORS: usize = 16;

/// The driver to use when none is named, and why. With none, the commands are printed.
pub fn detect(environment: &Environment) -> (Option<&'static Driver>, String) {
    let no_display = why_no_display(environment);
    let usable = DRIVERS
        .iter()
        .filter(|driver| !driver.graphical || no_display.is_none());
    let around = usable.clone().filter(|it| it.is_around(environment));
    if let Some(around) = nearest(around.collect(), std::process::id()) {
        return (Some(around), "pfr runs in this terminal".into());
    }
    let situation = no_display.unwrap_or("not in a terminal that pfr can drive");
    let installed = usable.filter(|it| (it.is_fallback)(environment));
    // Real tabs; then a multiplexer, to which the user has to attach; then a window for each.
    match installed.min_by_key(|it| (it.has_only_windows, !it.graphical)) {
        Some(installed) => (Some(installed), format!("installed; {situation}")),
        None => (None, format!("{situation}, and tmux is not installed")),
    }
}

/// Where the process with this pid and these variables is.
pub fn place_of(environment: &Environment, pid: u32) -> Place {
    let is_around = |it: &&Driver| it.is_around(environment) || (it.place)(environment).is_some();
    let driver = nearest(DRIVERS.iter().filter(is_around).collect(), pid);
    driver
        .and_then(|it| (it.place)(environment))
        .unwrap_or_default()
}

/// A terminal passes its variables on to those started inside it, so the nearest ancestor decides.
fn nearest(drivers: Vec<&'static Driver>, pid: u32) -> Option<&'static Driver> {
    let driver_of = |ancestor: Status| {
        let argv = Process::of(ancestor.id.pid)?.argv;
        let program = argv[0].split(": ").next()?.rsplit('/').next()?;
        let is_it = |it: &&Driver| !it.process.is_empty() && program.starts_with(it.process);
        drivers.iter().copied().find(is_it)
    };
    let by_ancestor = || {
        let lineage = std::iter::successors(Status::of(pid), |child| Status::of(child.parent));
        lineage.take(ANCESTORS).find_map(driver_of)
    };
    match drivers[..] {
        [first, _, ..] => by_ancestor().or(Some(first)),
        _ => drivers.first().copied(),
    }
}

/// Why no graphical terminal is to be opened.
fn why_no_display(environment: &Environment) -> Option<&'static str> {
    let any_set = |names: &[&str]| names.iter().any(|name| environment.get(name).is_some());
    if any_set(&["SSH_CONNECTION", "SSH_TTY"]) {
        Some("this is an SSH session")
    } else if environment.get("TERM_PROGRAM") == Some("vscode") {
        Some("VS Code lets no program open a tab")
    } else if any_set(&["WSL_DISTRO_NAME"]) && any_set(&["WT_SESSION"]) {
        Some("pfr opens no tab of Windows Terminal")
    } else if ghostty::is_imitated(environment) {
        Some("this terminal is built on Ghostty, and cannot be scripted like it")
    } else if MACOS || any_set(&["DISPLAY", "WAYLAND_DISPLAY"]) {
        None
    } else {
        Some("there is no display")
    }
}
