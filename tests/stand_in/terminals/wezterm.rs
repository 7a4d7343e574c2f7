//! WezTerm 20240203. The user's own panes are 100 in window 0, and 101 above 102 in window 7 of workspace `work`.

use serde_json::json;

use super::record::OpenedTab;
use super::tabs::{Tabs, request};
use super::{option, split, standard_input, stay_open};
use crate::role::fail;

pub fn play(tabs: &Tabs, args: &[&str]) {
    let is_running = !tabs.quirks.stopped || !tabs.all().is_empty();
    match args {
        ["--version"] => println!("wezterm 20240203-110809-5046fc22"),
        ["start", "--", command @ ..] => {
            tabs.open(&request("instance", "", command));
            stay_open()
        }
        ["cli", "--no-auto-start", rest @ ..] if is_running => cli(tabs, rest),
        ["cli", "--no-auto-start", ..] => fail("failed to connect to the socket"),
        _ => fail("this would have gone to an invisible mux server"),
    }
}

fn cli(tabs: &Tabs, args: &[&str]) {
    let (options, words) = split(args, "--");
    let pane = option(options, "--pane-id").unwrap_or_default();
    match args[0] {
        "list" => {
            let users = [(0, 100), (7, 101), (7, 102)].into_iter();
            let opened = tabs.all().into_iter().filter(|(_, tab)| tab.pid != 0);
            let opened = opened.map(|(id, _)| (0, id.parse().unwrap()));
            let panes = users.filter(|_| !tabs.quirks.stopped).chain(opened);
            let panes = panes.map(|(window, pane)| {
                let workspace = if window == 7 { "work" } else { "default" };
                let (top, rows) = if pane == 102 { (30, 10) } else { (0, 29) };
                json!({"window_id": window, "tab_id": if window == 7 { 101 } else { pane }, "pane_id": pane, "workspace": workspace,
                    "top_row": top, "size": {"rows": rows, "cols": 80}, "cwd": "file://host/srv/my%20logs"})
            });
            println!("{}", json!(panes.collect::<Vec<_>>()));
        }
        "spawn" => {
            let tab = match option(options, "--window-id") {
                Some(window) => OpenedTab {
                    session: window.into(),
                    ..request("tab", "", words)
                },
                None if options.contains(&"--new-window") => OpenedTab {
                    session: option(options, "--workspace").unwrap_or("default").into(),
                    ..request("window", "", words)
                },
                None if !pane.is_empty() => request("tab", "", words),
                None => fail("no window to spawn into"),
            };
            println!("{}", tabs.open(&tab));
        }
        "split-pane" => {
            let kind = format!("{} {}", options[2], option(options, "--percent").unwrap());
            println!("{}", tabs.open(&request(&kind, "", words)));
        }
        "set-tab-title" => tabs.rename(pane, words[0]),
        "get-text" => print!("{}", tabs.screen(pane)),
        "send-text" => {
            let typed = match options.contains(&"--no-paste") {
                true => standard_input(),
                false => format!("\x1b[200~{}\x1b[201~", standard_input()),
            };
            if !tabs.type_into(pane, &typed) {
                fail("no such pane");
            }
        }
        _ => fail("unrecognized subcommand"),
    }
}
