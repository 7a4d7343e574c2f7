//! Ghostty on Linux, in each version that treats its command differently.

use super::tabs::{Tabs, request};
use super::{option, split, stay_open};
use crate::role::fail;

pub fn play(tabs: &Tabs, args: &[&str]) {
    let version = tabs.quirks.version.as_deref().unwrap_or("1.3.2-dev");
    let mut actions = vec!["+version", "+help"];
    actions.extend((version >= "1.2").then_some("+new-window"));
    actions.extend(version.ends_with("-dev").then_some("+new-tab"));
    let (options, command) = split(args, "-e");
    let command = &integrated(tabs, command);
    let title = option(options, "--title").unwrap_or_default();
    match args[0] {
        "--version" => println!("Ghostty {version}\n\nVersion\n  - version: {version}"),
        "+help" => println!("Available actions:\n\n  {}", actions.join("\n  ")),
        action if action.starts_with('+') => {
            if !actions.contains(&action) || tabs.quirks.stopped {
                fail("unknown action, or no Ghostty on the session bus");
            }
            let mut command = command.to_vec();
            if version.starts_with("1.2") {
                command = vec!["/bin/sh"];
            } else if version == "1.3.0" && option(options, "--working-directory").is_none() {
                command.push("--working-directory=.");
            }
            tabs.open(&request(&action["+new-".len()..], title, &command));
        }
        _ => {
            let joined = ["/bin/sh", "-c", &command.join(" ")];
            let command = if version < "1.2" {
                &joined[..]
            } else {
                command
            };
            tabs.open(&request("instance", title, command));
            stay_open()
        }
    }
}

/// A forced integration takes any command for bash, unless it sees a `-c`.
pub fn integrated<'a>(tabs: &Tabs, command: &[&'a str]) -> Vec<&'a str> {
    let mut command = command.to_vec();
    if tabs.quirks.forces_integration && !command.is_empty() && !command.contains(&"-c") {
        command.insert(1, "--posix");
    }
    command
}
