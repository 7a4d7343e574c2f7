//! kitty 0.26.5. A plain file stands for its socket.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::tabs::{Tabs, request};
use super::{option, split, standard_input, stay_open};
use crate::role::fail;

pub fn play(tabs: &Tabs, args: &[&str]) {
    match args {
        ["--version"] => println!("kitty 0.26.5 created by Kovid Goyal"),
        ["@", "--to", socket, rest @ ..] if path_of(socket).exists() => remote(tabs, rest),
        ["@", ..] => fail("Remote control is disabled"),
        _ => {
            let program = args.iter().position(|arg| arg.starts_with('/'));
            let (options, command) = args.split_at(program.unwrap());
            tabs.open(&request("instance", "", command));
            if options.contains(&"allow_remote_control=socket-only") {
                fs::write(path_of(option(options, "--listen-on").unwrap()), "").unwrap();
            }
            stay_open()
        }
    }
}

fn path_of(socket: &str) -> &Path {
    Path::new(socket.strip_prefix("unix:").unwrap())
}

fn remote(tabs: &Tabs, args: &[&str]) {
    let (options, words) = split(args, "--");
    let window = option(options, "--match").and_then(|it| it.split(':').nth(1));
    match args[0] {
        "ls" => {
            let all = tabs.all().into_iter();
            let all = all.map(|(id, _)| json!({"windows": [{"id": id.parse::<u32>().unwrap()}]}));
            println!("{}", json!([{"tabs": all.collect::<Vec<_>>()}]));
        }
        "launch" => {
            let kind = match option(options, "--type") {
                Some("tab") => "tab",
                Some("os-window") => "window",
                _ => "split",
            };
            let title = option(options, "--tab-title").unwrap_or_default();
            println!("{}", tabs.open(&request(kind, title, words)));
        }
        "set-tab-title" => tabs.rename(window.unwrap(), &words.join(" ")),
        "get-text" => print!("{}", tabs.screen(window.unwrap())),
        // It succeeds whether or not a window matches.
        "send-text" => _ = tabs.type_into(window.unwrap(), &standard_input()),
        _ => fail("unknown command"),
    }
}
