//! Fake terminals. Each reads its arguments as the real one does, and really starts the command.

mod ghostty;
mod kitty;
mod login;
mod osascript;
#[allow(dead_code)]
mod pty;
mod record;
mod tabs;
mod tmux;
mod wezterm;

use crate::role::Role;

/// Returns whether the program is a terminal.
pub fn play(role: &Role) -> bool {
    let args: Vec<_> = role.args.iter().map(String::as_str).collect();
    let tabs = tabs::Tabs::new(&role.folder);
    match role.program.as_str() {
        "tmux" => tmux::play(&tabs, &args),
        "ghostty" => ghostty::play(&tabs, &args),
        "kitty" => kitty::play(&tabs, &args),
        "wezterm" => wezterm::play(&tabs, &args),
        "osascript" if args.first() == Some(&"-") => osascript::play(&tabs, &args[1..]),
        _ if args.first() == Some(&login::FLAGS) => login::play(&args[2..]),
        tabs::HOST => tabs.host(args[0]),
        _ => return false,
    }
    true
}

/// The value of `--name=value` or `--name value`.
fn option<'a>(args: &[&'a str], name: &str) -> Option<&'a str> {
    args.iter()
        .enumerate()
        .find_map(|(index, arg)| match arg.strip_prefix(name)? {
            "" => args.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        })
}

/// The arguments before `separator`, and those after it.
fn split<'a, 'b>(args: &'b [&'a str], separator: &str) -> (&'b [&'a str], &'b [&'a str]) {
    match args.iter().position(|arg| *arg == separator) {
        Some(index) => (&args[..index], &args[index + 1..]),
        None => (args, &[]),
    }
}

fn standard_input() -> String {
    std::io::read_to_string(std::io::stdin()).unwrap()
}

/// A graphical terminal's own process lives as long as its window.
fn stay_open() -> ! {
    loop {
        std::thread::park();
    }
}
