//! Sessions come back where they were, in real tmux and kitty.

use serde_json::Value;

use crate::harness::{CLAUDE, CODEX, Machine, Tab, wait_until};
use crate::panes::{start_stand_in, with_stand_in};
use crate::terminals::{ask_kitty, start_kitty};

const PLACES: &str = "#{session_name} #{window_index} #{?automatic-rename,,#{window_name}} \
    #{window_active}#{pane_active} #{pane_left},#{pane_top} #{pane_width}x#{pane_height} #{pane_current_path}";
const AWKWARD: &str = "it's #(touch ran) \\ 日本;";

/// A shell in `~/projects/PROJECT`, made by a tmux command.
fn pane<'m>(m: &'m Machine, command: &[&str], project: &str) -> Tab<'m> {
    let folder = m.project(project).display().to_string();
    m.tab(&m.tmux(&[command, &["-d", "-P", "-F", "#{pane_id}", "-c", &folder]].concat()))
}

fn wait_until_recorded(m: &Machine, texts: &[&str]) {
    wait_until("the watcher has the layout", || {
        let recorded = m.read(".local/state/pfr/layouts.json");
        texts.iter().all(|text| recorded.contains(text))
    });
}

#[test]
fn with_the_watcher_a_restart_costs_no_window_split_or_flag() {
    let m = Machine::with(&[&CLAUDE, &CODEX]);
    m.pfr(&["setup", "-y"]).exits(0);
    m.spawn(&["pfr", "watch"]);
    let left = pane(&m, &["new-session", "-s", "shop", "-n", "api"], "app");
    let right = pane(
        &m,
        &["split-window", "-h", "-l", "90", "-t", &left.pane],
        "app",
    );
    let log = pane(
        &m,
        &["split-window", "-v", "-l", "7", "-t", &right.pane],
        "logs",
    );
    pane(&m, &["new-window", "-t", "shop:4", "-n", "notes"], "notes");
    let night = pane(&m, &["new-session", "-s", "infra"], "app");
    log.enter("tail -f /dev/null");
    let tabs = [
        (&CLAUDE, &left, ""),
        (&CODEX, &night, "--search"),
        (&CODEX, &right, ""),
    ];
    let sessions = tabs.map(|(agent, tab, flags)| {
        tab.enter(&format!("{} {flags}", agent.name));
        tab.wait_for(agent.ready);
        // Long enough for the watcher to see it with no prompt.
        std::thread::sleep(std::time::Duration::from_secs(4));
        m.converse(agent, tab, &format!("work in {}", tab.pane))
    });
    wait_until_recorded(&m, &sessions.each_ref().map(|it| it.id.as_str()));
    let before = m.tmux(&["list-panes", "-a", "-F", PLACES]);
    let place = |tab: &Tab| tab.show("#{session_name} #{window_index} #{pane_index}");
    let places = [&left, &night, &right].map(place);
    m.restart();

    m.assert_recovers(&sessions.each_ref());
    assert_eq!(m.tmux(&["list-panes", "-a", "-F", PLACES]), before);
    assert_eq!(sessions.each_ref().map(|it| place(&it.tab())), places);
    assert_eq!(m.processes("/bin/codex .*--search").len(), 1);
    let report = m.read_json(".local/state/pfr/last-report.json");
    assert_eq!(report["neighbours"][0]["program"], "tail");
    assert!(m.processes("^tail").is_empty());
}

#[test]
fn with_no_set_up_claudes_markers_give_sessions_and_shared_windows() {
    let m = Machine::with(&[&CLAUDE]);
    let first = pane(&m, &["new-session", "-s", "shop"], "app");
    let second = pane(&m, &["split-window", "-h", "-t", &first.pane], "lib");
    let third = pane(&m, &["new-session", "-s", "notes"], "app");
    let sessions = [first, second, third].map(|tab| {
        tab.enter("claude");
        tab.wait_for(CLAUDE.ready);
        m.converse(&CLAUDE, &tab, &format!("work in {}", tab.pane))
    });
    m.power_cut();
    m.assert_recovers(&sessions.each_ref());
    let places = sessions.map(|it| {
        it.tab()
            .show("#{session_name}:#{window_index}.#{pane_index}")
    });
    assert_eq!(places, ["shop:0.0", "shop:0.1", "notes:0.0"]);
    assert_eq!(m.tabs().len(), 3);
}

#[test]
fn a_saved_set_returns_to_another_socket_under_awkward_names_and_in_parts() {
    let m = with_stand_in();
    let tmux = |words: &[&str]| m.tmux(&[&["-L", "work"], words].concat());
    let name = AWKWARD.replace('#', "##").replace(';', "\\;");
    let folder = m.project("app").display().to_string();
    tmux(&["new-session", "-d", "-s", &name, "-n", &name, "-c", &folder]);
    tmux(&["move-window", "-t", ":3"]);
    tmux(&["split-window", "-d", "-h", "-l", "33", "-c", &folder]);
    tmux(&[
        "split-window",
        "-d",
        "-v",
        "-f",
        "-b",
        "-l",
        "9",
        "-c",
        &folder,
    ]);
    let ids = ["%0", "%1"].map(|pane| {
        start_stand_in(&m, "app", |line| {
            drop(tmux(&["send-keys", "-t", pane, line, "Enter"]))
        })
    });
    let before = tmux(&["list-panes", "-a", "-F", PLACES]);
    tmux(&["resize-pane", "-Z", "-t", "%0"]);
    m.pfr(&["save"]).exits(0);
    m.restart();

    let said = m.pfr(&["restore", &ids[0]]).exits(0).stderr;
    assert!(said.contains("tmux -L work attach -t"), "{said}");
    m.pfr(&["restore", "--saved"]).exits(0);
    tmux(&["select-pane", "-t", ":3.1"]);
    assert_eq!(tmux(&["list-panes", "-a", "-F", PLACES]), before);
    let programs = tmux(&["list-panes", "-a", "-F", "#{pane_current_command}"]);
    assert_eq!(programs, "bash\nclaude\nclaude");
    assert!(m.tabs().is_empty() && !m.home().join("ran").exists());
}

#[test]
fn a_closed_window_returns_and_a_layout_too_big_for_the_screen_costs_no_session() {
    let m = with_stand_in();
    pane(&m, &["new-session", "-s", "shop", "-n", "stays"], "notes");
    let first = pane(&m, &["new-window", "-t", "shop:5", "-n", "goes"], "app");
    let others = [(); 3].map(|()| pane(&m, &["split-window", "-v", "-t", &first.pane], "app"));
    for tab in others.iter().chain([&first]) {
        start_stand_in(&m, "app", |line| tab.enter(line));
    }
    m.pfr(&["save"]).exits(0);
    let before = m.tmux(&["list-panes", "-a", "-F", PLACES]);
    let close_and_restore = || {
        m.tmux(&["kill-window", "-t", "shop:5"]);
        wait_until("they are gone", || m.processes("^claude").is_empty());
        m.pfr(&["restore", "--saved"]).exits(0);
        assert_eq!(m.processes("^claude").len(), 4);
    };
    close_and_restore();
    m.tmux(&["select-window", "-t", "shop:0"]);
    assert_eq!(m.tmux(&["list-panes", "-a", "-F", PLACES]), before);
    m.tmux(&["set", "-t", "shop", "default-size", "80x4"]);
    close_and_restore();
}

#[test]
fn a_grid_keeps_its_cells_in_a_session_that_the_configuration_makes_and_after_a_second_crash() {
    let m = with_stand_in();
    m.write(
        ".tmux.conf",
        "set -g default-size 160x50\nnew-session -d -s main\n",
    );
    m.tmux(&["start-server"]);
    let first = pane(&m, &["new-window", "-t", "main:1", "-n", "grid"], "one");
    start_stand_in(&m, "one", |line| first.enter(line));
    for project in ["four", "three", "two"] {
        pane(&m, &["split-window", "-t", &first.pane], project);
    }
    m.tmux(&["select-layout", "-t", "main:1", "tiled"]);
    m.tmux(&["select-window", "-t", "main:1"]);
    let places = || m.tmux(&["list-panes", "-t", "main:1", "-F", PLACES]);
    let before = places();
    m.pfr(&["save"]).exits(0);
    m.kill_terminal();
    m.pfr(&["-y"]).exits(0);
    assert_eq!(places(), before);

    let count = m.tabs().len();
    let agent = m.run(&["pgrep", "--exact", "claude"]).exits(0).stdout;
    m.run(&["kill", "-KILL", agent.trim()]).exits(0);
    wait_until("its shell is at a prompt", || {
        let is_back = |tab: &Tab| tab.shows(r"Killed\s+\$\s*$");
        m.tabs().iter().any(is_back)
    });
    m.pfr(&["-y"]).exits(0);
    assert_eq!((m.tabs().len(), m.processes("^claude").len()), (count, 1));
}

#[test]
fn neighbours_are_left_alone_and_a_renamed_session_is_not_made_again() {
    let m = with_stand_in();
    let agent = pane(&m, &["new-session", "-s", "shop"], "app");
    let neighbour = pane(&m, &["new-window"], "app");
    let asking = pane(&m, &["new-window"], "app");
    asking.enter("read -p \"$((6 * 7))? \"");
    asking.wait_for(r"42\?");
    start_stand_in(&m, "app", |line| agent.enter(line));
    m.pfr(&["save"]).exits(0);
    m.tmux(&["set", "-g", "renumber-windows", "on"]);
    m.tmux(&["rename-session", "store"]);
    let close_and_restore = |flags: &[&str], tab: &Tab| {
        let pid = tab.show("#{pane_pid}");
        let panes = m.tabs();
        let agent = panes.iter().find(|it| it.program() == "claude").unwrap();
        m.tmux(&["kill-window", "-t", &agent.pane]);
        wait_until("it is gone", || m.processes("^claude").is_empty());
        m.pfr(&[&["restore", "--saved"], flags].concat()).exits(0);
        assert_eq!(tab.show("#{pane_pid}"), pid);
        assert_eq!(m.tmux(&["list-sessions", "-F", "#{session_name}"]), "store");
    };
    close_and_restore(&[], &neighbour);
    assert_eq!(m.tabs().len(), 3);
    m.tmux(&["kill-window", "-t", &neighbour.pane]);
    close_and_restore(&["--reuse-panes"], &asking);
}

#[test]
fn kitty_gets_its_windows_tabs_and_splits_back() {
    let m = with_stand_in();
    let socket = start_kitty(&m);
    let kitty = |words: &[&str]| ask_kitty(&m, &socket, words);
    let cwd = format!("--cwd={}", m.project("app").display());
    let first = kitty(&["launch", "--type=os-window", &cwd]);
    let beside = format!("--match=window_id:{first}");
    kitty(&["goto-layout", &beside, "splits"]);
    let second = kitty(&["launch", &beside, "--location=vsplit", &cwd]);
    kitty(&["launch", &beside, "--location=hsplit", &cwd]);
    let third = kitty(&["launch", &beside, "--type=tab", "--tab-title=named", &cwd]);
    for id in [first, second, third] {
        let window = format!("--match=id:{id}");
        start_stand_in(&m, "app", |line| {
            drop(kitty(&["send-text", &window, &format!("{line}\\r")]))
        });
    }
    // Of the last window: each tab's splits without their ids, and which panes have an agent.
    let shape = || {
        let listing: Value = serde_json::from_str(&kitty(&["ls"])).unwrap();
        let ids = regex::Regex::new(r#""(one|two)":\d+"#).unwrap();
        let tab = |tab: &Value| {
            let has_agent =
                |pane: &Value| pane["foreground_processes"].to_string().contains("claude");
            let panes = Vec::from_iter(tab["windows"].as_array().unwrap().iter().map(has_agent));
            let splits = tab["layout_state"]["pairs"].to_string();
            (ids.replace_all(&splits, "pane").into_owned(), panes)
        };
        let windows = listing.as_array().unwrap();
        let tabs = windows.last().unwrap()["tabs"].as_array().unwrap();
        (
            windows.len(),
            Vec::from_iter(tabs.iter().map(tab)),
            tabs[1]["title"].clone(),
        )
    };
    let before = shape();
    m.pfr(&["save"]).exits(0);
    m.power_cut();

    std::fs::remove_file(m.home().join("kitty")).ok();
    m.set("KITTY_LISTEN_ON", &start_kitty(&m));
    m.pfr(&["-y", "--driver", "kitty"]).exits(0);
    assert_eq!(shape(), before);
}
