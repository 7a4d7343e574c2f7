//! Ghostty and iTerm2 on macOS. Nothing here runs AppleScript: a script is known by its verbs.

use super::standard_input;
use super::tabs::{Tabs, request};
use crate::role::fail;

pub fn play(tabs: &Tabs, args: &[&str]) {
    let script = standard_input();
    let says = |words| script.contains(words);
    match (args, &tabs.quirks.refusal) {
        ([], _) if says("version of application") => println!("1.3.1"),
        ([], _) if tabs.quirks.stopped => println!("not running"),
        ([_shortcut, line, _settle], _) if says("System Events") => {
            let shell = std::env::var("SHELL").unwrap();
            tabs.open(&request("keystrokes", "", &[&shell, "-c", line]));
        }
        (_, Some(refusal)) => fail(refusal),
        ([], _) => println!("allowed"),
        ([kind, line, title], _) if says("new tab in front window") => {
            let line = format!("exec -l {line}");
            let command = ["/bin/bash", "--noprofile", "--norc", "-c", &line];
            println!("{}", tabs.open(&request(kind, title, &command)));
        }
        ([id, keys @ ..], _) if says("send key") => send_keys(tabs, id, keys),
        ([kind, line, title], _) if says("create tab with default profile") => {
            if line.contains(['$', '\\', '"', '\'']) {
                fail("iTerm2 would have rewritten this command");
            }
            let command: Vec<_> = line.split_whitespace().collect();
            println!("{}", tabs.open(&request(kind, title, &command)));
        }
        ([id, typed], _) if says("write text") => {
            if !typed.is_empty() {
                tabs.type_into(id, typed);
            }
            println!("{}", tabs.screen(id));
        }
        _ => fail("syntax error: Expected end of line but found identifier. (-2741)"),
    }
}

fn send_keys(tabs: &Tabs, id: &str, keys: &[&str]) {
    for key in keys {
        let bytes = match *key {
            "arrowUp" => "\x1b[A",
            "arrowDown" => "\x1b[B",
            "enter" => "\r",
            "escape" => "\x1b",
            _ => fail("Ghostty got an error: Unknown key name. (-1700)"),
        };
        if !tabs.type_into(id, bytes) {
            fail("Ghostty got an error: Terminal surface model is not available. (-10000)");
        }
    }
}
