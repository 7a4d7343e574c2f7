//! The tmux and kitty drivers against the real programs.

use std::os::unix::fs::symlink;

use pfr::system::environment::Environment;
use pfr::terminal::{self, Handle, Key, Options, Terminal};
use serde_json::Value;

use crate::harness::*;

const AWKWARD: &str = "it's \"é\" $HOME #{pid} #(touch ran) 日本;";
const TITLES: [&str; 5] = [
    "app: fix #12;",
    "--help",
    "#(touch ran)",
    "{title} $HOME 日本語",
    "@selection",
];
/// Shows its argument, then the next eight bytes that are typed.
const SHOW_KEYS: &str =
    r#"stty raw -echo; printf '<%s>' "$0"; head -c 8 | od -An -tx1; exec sleep 1000"#;

/// A driver in the test's own process, for a terminal whose socket is in the machine's HOME.
fn connect(m: &Machine, driver: &str, (name, value): (&str, &str)) -> Box<dyn Terminal> {
    let home = m.home().display().to_string();
    let variables = [("PATH", "/usr/bin:/bin"), ("HOME", &home), (name, value)];
    let connect = terminal::named(driver).unwrap().connect;
    let options = Options {
        is_flat: true,
        ..Options::default()
    };
    connect(&Environment::from_iter(variables), &options)
}

/// Opens a tab for each title, from an awkward path, and reads and types into the last.
fn open_read_and_type(m: &Machine, terminal: &mut dyn Terminal) -> Handle {
    let directory = m.project(AWKWARD);
    let shell = directory.join("sh");
    symlink("/bin/sh", &shell).unwrap();
    let command = [shell.to_str().unwrap(), "-c", SHOW_KEYS, AWKWARD].map(String::from);
    let [.., last] = TITLES.map(|title| {
        let tab = terminal::Tab {
            title,
            directory: &directory,
            command: &command,
            position: terminal::Position::Anywhere,
        };
        terminal.open(&tab).unwrap()
    });
    let shows = |text: &str| terminal.screen(&last).unwrap().contains(text);
    wait_until("the argument is on screen", || {
        shows(&format!("<{AWKWARD}>"))
    });
    assert!(terminal.send(&last, &[Key::Down, Key::Up, Key::Enter, Key::Escape]));
    wait_until("the keys arrive", || shows("1b 5b 42 1b 5b 41 0d 1b"));

    let gone = Handle {
        id: last.id.clone() + "99",
        ..Handle::default()
    };
    assert_eq!(terminal.screen(&gone), None);
    assert!(!terminal.send(&gone, &[Key::Enter]));
    last
}

#[test]
fn tmux_takes_titles_and_paths_as_text_and_keys_only_for_the_program() {
    let m = Machine::with(&[]);
    let home = m.home().display().to_string();
    m.set("TMUX_TMPDIR", &home);
    m.tmux(&["new-session", "-d", "-s", "pfr", "-x", "200", "-n", "gap"]);
    m.tmux(&["move-window", "-t", "pfr:3"]);
    let mut tmux = connect(&m, "tmux", ("TMUX_TMPDIR", &home));
    let last = open_read_and_type(&m, &mut *tmux);

    let names = m.tmux(&["list-windows", "-F", "#{window_name}"]);
    assert_eq!(Vec::from_iter(names.lines().skip(1)), TITLES);
    assert_eq!(last.place, "pfr:8");

    m.tmux(&["copy-mode", "-t", &last.id]);
    assert!(!tmux.send(&last, &[Key::Enter]));
    m.tmux(&["copy-mode", "-q", "-t", &last.id]);
    assert!(tmux.send(&last, &[Key::Enter]));
    m.tmux(&["set", "-w", "-t", &last.id, "synchronize-panes", "on"]);
    assert!(!tmux.send(&last, &[Key::Enter]));
}

#[test]
fn tmux_opens_windows_together_up_to_the_first_whose_number_is_taken() {
    let m = Machine::with(&[]);
    let home = m.home();
    m.set("TMUX_TMPDIR", home.to_str().unwrap());
    m.tmux(&["new-session", "-d", "-s", "work", "-n", "mine"]);
    m.tmux(&["move-window", "-t", "work:5"]);
    m.tmux(&["set-hook", "-g", "after-new-window", "display -p 'a hook'"]);
    let beside = Handle {
        id: m.tmux(&["display", "-p", "#{pane_id}"]).trim().into(),
        ..Handle::default()
    };
    let layouts = [2, 3, 5, 7].map(|number| pfr::model::TabLayout {
        number: Some(number),
        name: Some(format!("#{number};")),
        ..Default::default()
    });
    let command = ["sleep", "1000"].map(String::from);
    let tabs = layouts.each_ref().map(|layout| terminal::Tab {
        title: "",
        directory: &home,
        command: &command,
        position: terminal::Position::Tab {
            group: "work",
            layout,
            beside: Some(&beside),
            splits: &[],
            first_spare: 8,
        },
    });
    let mut tmux = connect(&m, "tmux", ("TMUX_TMPDIR", home.to_str().unwrap()));
    let places = tmux.open_together(&tabs).into_iter().map(|it| it.place);
    assert_eq!(Vec::from_iter(places), ["work:2", "work:3"]);
    let names = m.tmux(&["list-windows", "-F", "#{window_name}"]);
    assert_eq!(Vec::from_iter(names.lines()), ["#2;", "#3;", "mine"]);
}

#[test]
fn tmux_goes_on_after_a_hook_that_fails_and_a_pane_that_has_closed() {
    let m = Machine::with(&[]);
    let home = m.home();
    m.set("TMUX_TMPDIR", home.to_str().unwrap());
    m.tmux(&["new-session", "-d", "-s", "work"]);
    m.tmux(&["set-hook", "-g", "after-new-window", "run-shell false"]);
    let mut tmux = connect(&m, "tmux", ("TMUX_TMPDIR", home.to_str().unwrap()));
    let command = ["sleep", "1000"].map(String::from);
    let mut open = |position| {
        let tab = terminal::Tab {
            title: "app",
            directory: &home,
            command: &command,
            position,
        };
        tmux.open(&tab).unwrap()
    };
    let first = open(terminal::Position::Anywhere);
    m.tmux(&["kill-pane", "-t", &first.id]);
    assert_eq!(open(terminal::Position::Anywhere).place, "pfr:0");

    let layout = pfr::model::TabLayout::default();
    let in_work = open(terminal::Position::Tab {
        group: "work",
        layout: &layout,
        beside: Some(&first),
        splits: &[],
        first_spare: 1,
    });
    assert_eq!(in_work.place, "work:1");
    assert_eq!(m.tmux(&["list-windows", "-a"]).lines().count(), 3);
}

#[test]
fn from_a_tmux_hook_agents_replace_idle_shells_and_nothing_else() {
    let m = Machine::with(&[&CLAUDE, &CODEX]);
    let claude = m.start(&CLAUDE, "app", "", "the first conversation");
    let codex = m.start(&CODEX, "lib", "", "the second conversation");
    m.power_cut();

    let busy = [
        "sleep 1000",
        "sleep 1000 &",
        "exec bash -c 'read answer'",
        "while :; do :; done",
    ];
    let mut untouched = Vec::from(busy.map(|line| {
        let tab = m.open_tab(&codex.dir);
        tab.enter(&format!("printf '%s-%s\\n' now busy; {line}"));
        tab.wait_for("now-busy");
        tab
    }));
    let scrolled = m.open_tab(&codex.dir);
    m.tmux(&["copy-mode", "-t", &scrolled.pane]);
    untouched.extend([scrolled, m.open_tab(&m.project("elsewhere"))]);
    let pids = || Vec::from_iter(untouched.iter().map(|tab| tab.show("#{pane_pid}")));
    let before = pids();

    // Like the panes that tmux-resurrect has just made, this one's shell is still starting.
    m.write(
        ".bashrc",
        "[ -e ~/started ] || { touch ~/started; sleep 2; }\nPS1='$ '\n",
    );
    let idle = m.open_tab(&claude.dir);
    m.tmux(&["run-shell", "pfr -y --reuse-panes >~/hook.log 2>&1"]);

    assert_eq!(claude.tab().pane, idle.pane, "{}", m.read("hook.log"));
    assert_eq!(
        codex.tab().show("#{session_name}"),
        idle.show("#{session_name}")
    );
    assert_eq!(pids(), before);
    claude.assert_back();
    codex.assert_back();
}

/// Gives the machine a display, and the user's kitty a configuration.
pub(crate) fn start_display(m: &Machine) {
    m.write(
        ".config/kitty/kitty.conf",
        "remember_window_size no\ninitial_window_width 160c\ninitial_window_height 45c\n",
    );
    m.set("LIBGL_ALWAYS_SOFTWARE", "1");
    m.set("DISPLAY", ":1");
    m.spawn(&["Xvfb", ":1", "-screen", "0", "1600x900x24", "-noreset"]);
    wait_until("X is up", || {
        m.run(&["test", "-e", "/tmp/.X11-unix/X1"]).code == Some(0)
    });
}

/// Starts a kitty with remote control, and returns its socket.
pub(crate) fn start_kitty(m: &Machine) -> String {
    start_display(m);
    let socket = format!("unix:{}/kitty", m.home().display());
    m.spawn(&[
        "kitty",
        "-o",
        "allow_remote_control=socket-only",
        "--listen-on",
        &socket,
    ]);
    wait_until("kitty answers", || {
        m.run(&["kitty", "@", "--to", &socket, "ls"]).code == Some(0)
    });
    socket
}

pub(crate) fn ask_kitty(m: &Machine, socket: &str, words: &[&str]) -> String {
    let answer = m.run(&[&["kitty", "@", "--to", socket], words].concat());
    answer.exits(0).stdout.trim().into()
}

#[test]
fn kitty_takes_titles_and_paths_as_text() {
    let m = Machine::with(&[]);
    let socket = start_kitty(&m);
    open_read_and_type(&m, &mut *connect(&m, "kitty", ("KITTY_LISTEN_ON", &socket)));

    let listing = ask_kitty(&m, &socket, &["ls"]);
    let listing: Value = serde_json::from_str(&listing).unwrap();
    let tabs = listing[0]["tabs"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(tabs[1..].iter().map(|tab| &tab["title"])),
        TITLES
    );
    assert_eq!(
        tabs[0]["is_focused"], true,
        "the user's tab keeps the focus"
    );
}

#[test]
fn a_kitty_without_remote_control_gets_its_sessions_back_in_a_new_kitty() {
    let m = Machine::with(&[&CLAUDE, &CODEX]);
    let sessions = [
        m.start(&CLAUDE, "app", "", "the first conversation"),
        m.start(&CODEX, "lib", "", "the second conversation"),
    ];
    m.power_cut();
    start_display(&m);

    m.run(&[
        "kitty",
        "sh",
        "-c",
        "pfr -y --no-layout >~/pfr.log 2>&1; echo $? >~/status",
    ])
    .exits(0);

    assert_eq!(m.read("status"), "0\n", "{}", m.read("pfr.log"));
    assert!(m.read("pfr.log").contains("pfr runs in this terminal"));
    for session in &sessions {
        assert_eq!(m.reported(session)["state"], "ready");
    }
    // kitty forks a helper with the same command line.
    let mut kitties = m.processes(r"^\S*kitty --listen-on");
    kitties.dedup();
    assert_eq!(kitties.len(), 1);
    assert_eq!(
        m.run(&["find", "/tmp", "-type", "s", "-name", "kitty"])
            .stdout,
        ""
    );
}
