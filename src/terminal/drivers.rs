//! The table of terminals.

use super::{
    Options, Terminal, ghostty, gnome_terminal, iterm2, kitty, konsole, terminal_app, tmux,
    wezterm, xdg, zellij,
};
use crate::model::{Place, TMUX};
use crate::system::MACOS;
use crate::system::environment::Environment;

type Connect = fn(&Environment, &Options) -> Box<dyn Terminal>;

pub struct Driver {
    /// The value of `--driver`.
    pub name: &'static str,
    /// Starts nothing: the first `open` does.
    pub connect: Connect,
    /// Where a process with these variables is, if it is in this terminal.
    pub(super) place: fn(&Environment) -> Option<Place>,
    /// How the name of its process begins.
    pub(super) process: &'static str,
    /// Whether it draws on this machine's display. Else it is a multiplexer, and of use over SSH too.
    pub graphical: bool,
    pub has_only_windows: bool,
    /// Whether pfr may be running inside it, going by the variables.
    is_around: fn(&Environment) -> bool,
    /// Whether it is installed and may be chosen from within another terminal.
    pub(super) is_fallback: fn(&Environment) -> bool,
}

impl Driver {
    pub(super) const fn new(name: &'static str, process: &'static str, connect: Connect) -> Self {
        Self {
            name,
            connect,
            process,
            place: |_| None,
            graphical: true,
            has_only_windows: false,
            is_around: |_| false,
            is_fallback: |_| false,
        }
    }

    pub fn is_around(&self, environment: &Environment) -> bool {
        (self.is_around)(environment)
    }
}

/// Where no ancestor decides between two that pfr seems to run in, the earlier counts.
pub const DRIVERS: &[Driver] = &[
    Driver {
        place: tmux::place,
        graphical: false,
        is_around: |environment| environment.get("TMUX").is_some(),
        is_fallback: |environment| environment.find("tmux").is_some(),
        ..Driver::new(TMUX, "tmux", tmux::connect)
    },
    Driver {
        place: zellij::place,
        graphical: false,
        is_around: |environment| environment.get("ZELLIJ").is_some(),
        ..Driver::new("zellij", "zellij", zellij::connect)
    },
    Driver {
        place: kitty::place,
        is_around: kitty::is_around,
        ..Driver::new("kitty", "kitty", kitty::connect)
    },
    Driver {
        place: wezterm::place,
        is_around: wezterm::is_around,
        ..Driver::new("wezterm", "wezterm", wezterm::connect)
    },
    Driver {
        place: iterm2::place,
        is_around: iterm2::is_around,
        ..Driver::new("iterm2", "iTerm", iterm2::connect)
    },
    Driver {
        is_around: |environment| !MACOS && ghostty::is_around(environment),
        is_fallback: |environment| !MACOS && environment.find("ghostty").is_some(),
        ..Driver::new(
            "ghostty",
            "ghostty",
            if MACOS {
                ghostty::macos::connect_with_keystrokes
            } else {
                ghostty::linux::connect
            },
        )
    },
    Driver {
        is_around: |environment| MACOS && ghostty::is_around(environment),
        is_fallback: |environment| MACOS && ghostty::macos::is_installed(environment),
        ..Driver::new("ui", "ghostty", ghostty::macos::connect_with_keystrokes)
    },
    Driver::new("api", "", ghostty::macos::connect),
    Driver {
        is_around: |environment| environment.get(gnome_terminal::SCREEN).is_some(),
        ..Driver::new("gnome-terminal", "gnome-terminal", gnome_terminal::connect)
    },
    Driver {
        is_around: |environment| environment.get("KONSOLE_DBUS_SERVICE").is_some(),
        ..Driver::new("konsole", "konsole", konsole::connect)
    },
    Driver {
        has_only_windows: true,
        is_around: |environment| environment.get("TERM_PROGRAM") == Some("Apple_Terminal"),
        is_fallback: |environment| MACOS && environment.find("osascript").is_some(),
        ..Driver::new("terminal-app", "Terminal", terminal_app::connect)
    },
    Driver {
        has_only_windows: true,
        is_fallback: |environment| xdg::installed(environment).is_some(),
        ..Driver::new("xdg", "", xdg::connect)
    },
];

pub fn named(name: &str) -> Option<&'static Driver> {
    DRIVERS
        .iter()
        .find(|driver| driver.name.eq_ignore_ascii_case(name))
}

/// Its groups have names, and can be made again from within any other terminal.
pub fn multiplexer(name: &str) -> Option<&'static Driver> {
    named(name).filter(|driver| !driver.graphical)
}
