//! Ghostty, iTerm2 and Terminal on macOS. Nothing here runs AppleScript: a script is known by its verbs.

use super::tabs::{Tabs, request};
use super::{ghostty, login, standard_input};
use crate::role::fail;

pub fn play(tabs: &Tabs, args: &[&str]) {
    let script = standard_input();
    let says = |words| script.contains(words);
    match (args, &tabs.quirks.refusal) {
        ([], _) if says("version of application") => println!("1.3.1"),
        ([], _) if says("tty of") => tabs
            .all()
            .iter()
            .for_each(|(id, _)| print!("{id} /dev/ttys{id},")),
        ([], _) if tabs.quirks.stopped => println!("not running"),
        // Its user has bound Cmd-T to something else.
        ([_item, line, _settle], _) if says("System Events") && says("menu item") => {
            let shell = std::env::var("SHELL").unwrap();
            tabs.open(&request("keystrokes", "", &[&shell, "-c", line]));
        }
        // Ghostty lists its terminals even where it cannot add one.
        (_, Some(refusal)) if says("surface configuration") || !refusal.contains("create tab") => {
            fail(refusal)
        }
        ([], _) if says("id of every terminal") => {
            let ids: Vec<_> = tabs.all().into_iter().map(|(id, _)| id).collect();
            println!("{}", [&["users-own".into()], &ids[..]].concat().join(", "));
        }
        ([], _) => println!("allowed"),
        ([kind, line, title], _) if says("new tab in front window") => {
            open_in_ghostty(tabs, kind, line, title)
        }
        ([line, title], _) if says("do script") => {
            let shell = std::env::var("SHELL").unwrap();
            println!(
                "{}",
                tabs.open(&request("window", title, &[&shell, "-c", line]))
            );
        }
        ([device], _) if says("contents of tab") => println!("{}", tabs.screen(device)),
        ([id, title], _) if says("set_tab_title") => tabs.rename(id, title),
        ([id, line], _) if says("input text") => _ = tabs.type_into(id, &format!("\x15{line}\r")),
        ([id, keys @ ..], _) if says("send key") => send_keys(tabs, id, keys),
        ([.., kind, line, title], _) if says("create tab with default profile") => {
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

fn open_in_ghostty(tabs: &Tabs, kind: &str, line: &str, title: &str) {
    let line = ghostty::integrated(tabs, &Vec::from_iter(line.split(' '))).join(" ");
    let line = format!("exec -l {line}");
    let login = std::env::current_exe().unwrap().display().to_string();
    let command = [
        &login,
        login::FLAGS,
        "user",
        "/bin/bash",
        "--noprofile",
        "--norc",
        "-c",
        &line,
    ];
    if tabs.quirks.hides_title_bar {
        tabs.open(&request("window", "", &command));
        fail("Ghostty got an error: Can’t continue new tab. (-1708)");
    }
    println!("{}", tabs.open(&request(kind, title, &command)));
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
