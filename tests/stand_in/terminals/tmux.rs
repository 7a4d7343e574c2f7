//! tmux 3.3a, with one pane to a window. Inside it, the current session is `work`. A session's id is its name.

use std::process::Command;

use rustix::process::{Pid, Signal};

use super::record::OpenedTab;
use super::tabs::{Tabs, request};
use super::{option, split};
use crate::role::fail;

const CURRENT_SESSION: &str = "work";

pub fn play(tabs: &Tabs, args: &[&str]) {
    for command in args.split(|arg| *arg == ";") {
        obey(tabs, command);
    }
}

fn obey(tabs: &Tabs, args: &[&str]) {
    let args: Vec<_> = args.iter().map(|arg| without_separator(arg)).collect();
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let (args, command) = split(args.strip_prefix(&["-u"]).unwrap_or(&args), "--");
    let args = if ["-L", "-S"].contains(&args[0]) {
        &args[2..]
    } else {
        args
    };
    let target = option(args, "-t").unwrap_or_default();
    let pane = target.trim_start_matches('%');
    let format = option(args, "-F").unwrap_or_default();
    let is_inside = std::env::var_os("TMUX").is_some() && !tabs.quirks.stopped;
    let session = match target.split(':').next().unwrap() {
        "$work" if is_inside => Some(CURRENT_SESSION),
        name => name
            .strip_prefix(['=', '$'])
            .filter(|name| tabs.all().iter().any(|(_, tab)| tab.session == *name)),
    };
    let open_in = |session: Option<&str>| {
        let title = expand(tabs, "", option(args, "-n").unwrap_or_default());
        let id = tabs.open(&OpenedTab {
            session: session.unwrap_or_else(|| fail("can't find session")).into(),
            ..request("tab", &title, command)
        });
        println!("{}", expand(tabs, &id, format));
    };
    match args[0] {
        "-V" => println!("tmux 3.3a"),
        "has-session" if session.is_some() => {}
        "new-session" => open_in(Some(&expand(tabs, "", option(args, "-s").unwrap()))),
        "new-window" => open_in(session),
        "display-message" if is_inside || !tabs.all().is_empty() => {
            println!("{}", expand(tabs, pane, args[args.len() - 1]));
        }
        "list-panes" => {
            for (id, _) in tabs.all() {
                println!("{}", expand(tabs, &id, format));
            }
        }
        "respawn-pane" if args.contains(&"-k") => respawn(tabs, pane, command),
        "select-window" | "select-pane" | "show-options" => {}
        "capture-pane" => print!("{}", tabs.screen(pane)),
        "send-keys" if tabs.quirks.copy_mode => {}
        "send-keys" if tabs.type_into(pane, &key_bytes(&args[3..])) => {}
        _ => fail("no server running, or no such target or command"),
    }
}

fn without_separator(arg: &str) -> String {
    match arg.strip_suffix("\\;") {
        Some(start) => format!("{start};"),
        None if arg.ends_with(';') => fail("unknown command: what followed the semicolon"),
        None => arg.into(),
    }
}

fn key_bytes(names: &[&str]) -> String {
    let bytes = names.iter().map(|name| match *name {
        "Up" => "\x1b[A",
        "Down" => "\x1b[B",
        "Enter" => "\r",
        "Escape" => "\x1b",
        text => text,
    });
    bytes.collect()
}

fn respawn(tabs: &Tabs, pane: &str, command: &[&str]) {
    let old = tabs.get(pane).unwrap_or_else(|| fail("can't find pane"));
    let pid = Pid::from_raw(old.pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, Signal::KILL).unwrap();
    let new = OpenedTab {
        session: old.session,
        directory: old.directory,
        ..request("respawn", &old.title, command)
    };
    tabs.start(pane, &new);
}

/// tmux's formats: `##`, `#{variable}`, and `#(command)`, which it runs.
fn expand(tabs: &Tabs, id: &str, format: &str) -> String {
    let Some((before, rest)) = format.split_once('#') else {
        return format.into();
    };
    let enclosed = |open, close| rest.strip_prefix(open)?.split_once(close);
    let (value, rest) = if let Some((name, rest)) = enclosed('{', '}') {
        (variable(tabs, id, name), rest)
    } else if let Some((command, rest)) = enclosed('(', ')') {
        Command::new("sh").args(["-c", command]).status().unwrap();
        (String::new(), rest)
    } else {
        ("#".into(), rest.strip_prefix('#').unwrap_or(rest))
    };
    format!("{before}{value}{}", expand(tabs, id, rest))
}

fn variable(tabs: &Tabs, id: &str, name: &str) -> String {
    match (name, tabs.get(id)) {
        ("session_id", _) => format!("${}", variable(tabs, id, "session_name")),
        // With no target: the session that pfr runs in, or else the newest.
        ("session_name", None) if !tabs.quirks.stopped => CURRENT_SESSION.into(),
        ("session_name", None) => tabs.all().pop().unwrap().1.session,
        ("session_name", Some(tab)) => tab.session,
        ("window_id", Some(_)) => format!("@{id}"),
        ("window_index", Some(_)) => id.into(),
        ("pane_id", Some(_)) => format!("%{id}"),
        ("pane_pid", Some(tab)) => tab.pid.to_string(),
        ("pane_current_path", Some(tab)) => tab.directory.display().to_string(),
        ("pane_in_mode", Some(_)) => u8::from(tabs.quirks.copy_mode).to_string(),
        ("pane_index" | "pane_dead" | "pane_synchronized", Some(_)) => "0".into(),
        _ => String::new(),
    }
}
