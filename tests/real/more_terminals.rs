//! zellij, GNOME Terminal, Konsole and a desktop's default terminal, with the stand-in for an agent.

use regex::Regex;

use crate::harness::{Machine, wait_until};
use crate::panes::{start_stand_in, with_stand_in};
use crate::terminals::start_display;

const AWKWARD: &str = "it's \"é\" $HOME %d 日本;";

fn lose_three() -> Machine {
    let m = with_stand_in();
    for project in ["app", "lib", AWKWARD] {
        let tab = m.open_tab(&m.project(project));
        start_stand_in(&m, project, |line| tab.enter(line));
    }
    m.power_cut();
    m
}

fn start_desktop(m: &Machine) {
    start_display(m);
    m.set("DBUS_SESSION_BUS_ADDRESS", "unix:path=/tmp/run/bus");
    m.set("NO_AT_BRIDGE", "1");
    m.spawn(&[
        "dbus-daemon",
        "--session",
        "--address=unix:path=/tmp/run/bus",
    ]);
    wait_until("the bus is up", || {
        m.run(&["test", "-e", "/tmp/run/bus"]).code == Some(0)
    });
}

/// Runs `pfr -y --no-layout` in the terminal that `start` opens.
#[track_caller]
fn assert_recovers_in(m: &Machine, start: &[&str], driver: &str) {
    m.write(
        "recover",
        "pfr -y --no-layout >~/pfr.log 2>&1; echo $? >~/status; sleep 1000",
    );
    m.spawn(&[start, &["sh", &format!("{}/recover", m.home().display())]].concat());
    wait_until("pfr has finished", || !m.read("status").is_empty());
    assert_eq!(m.read("status"), "0\n", "{}", m.read("pfr.log"));
    let report = m.read_json(".local/state/pfr/last-report.json");
    assert_eq!(
        (report["driver"].as_str(), m.processes("^claude").len()),
        (Some(driver), 3)
    );
}

/// The visible top-level windows of a class.
fn windows(m: &Machine, class: &str) -> usize {
    let found = m.run(&["xdotool", "search", "--onlyvisible", "--class", class]);
    found.stdout.lines().count()
}

#[test]
fn gnome_terminal_gets_tabs_in_the_window_that_pfr_runs_in() {
    let m = lose_three();
    start_desktop(&m);
    assert_recovers_in(&m, &["gnome-terminal", "--"], "gnome-terminal");
    assert_eq!(windows(&m, "gnome-terminal"), 1);

    m.run(&["pkill", "-KILL", "--exact", "claude"]).exits(0);
    m.set("GNOME_TERMINAL_SCREEN", "/org/gnome/Terminal/screen/closed");
    m.pfr(&["-y", "--no-layout"]).exits(0);
    assert_eq!(
        (windows(&m, "gnome-terminal"), m.processes("^claude").len()),
        (2, 3)
    );
}

#[test]
fn konsole_gets_one_new_window_and_no_spare_tab() {
    let m = lose_three();
    start_desktop(&m);
    assert_recovers_in(&m, &["konsole", "-e"], "konsole");
    assert_eq!(windows(&m, "konsole"), 2);
    assert!(m.processes("/tmp/pfr-.*/[0-9]+$").is_empty());
}

#[test]
fn any_other_desktop_terminal_gets_a_window_for_each_session() {
    let m = lose_three();
    start_desktop(&m);
    std::os::unix::fs::symlink(
        "/usr/bin/xterm",
        m.home().join("../bin/x-terminal-emulator"),
    )
    .unwrap();
    m.run(&["mount", "--bind", "/dev/null", "/usr/bin/tmux"])
        .exits(0);
    m.set("PFR_STATUS_TAB", "0");
    assert_recovers_in(&m, &["xterm", "-e"], "xdg");
    assert_eq!(windows(&m, "xterm"), 4);
}

fn with_zellij(m: &Machine) {
    m.install("zellij", "agents/zellij/bin/zellij");
    m.write(
        ".config/zellij/config.kdl",
        "show_startup_tips false\nshow_release_notes false\nserialization_interval 1\n",
    );
}

/// Attaches to a session, inside tmux, and returns once it is drawn.
fn attach<'m>(m: &'m Machine, arguments: &str) -> crate::harness::Tab<'m> {
    let tab = m.open_tab(&m.project("app"));
    tab.enter(&format!("zellij {arguments}"));
    tab.wait_for(r"Zellij \(");
    tab
}

#[test]
fn zellij_inside_tmux_is_zellij() {
    let m = lose_three();
    with_zellij(&m);
    let tab = attach(&m, "-s work");
    tab.wait_for(r"\$ ");
    assert_recovers_in(&m, &["zellij", "-s", "work", "run", "--"], "zellij");
    let tabs = m
        .run(&["zellij", "-s", "work", "action", "query-tab-names"])
        .exits(0);
    assert_eq!(
        (tabs.stdout.lines().count(), m.tabs().len()),
        (5, 1),
        "{}",
        tabs.stdout
    );
}

#[test]
fn zellij_gets_its_tabs_and_splits_back_from_a_plain_terminal() {
    let m = with_stand_in();
    with_zellij(&m);
    m.write("work.kdl", r#"layout {
        default_tab_template {
            pane size=1 borderless=true { plugin location="zellij:tab-bar"; }
            children
            pane size=1 borderless=true { plugin location="zellij:status-bar"; }
        }
        tab name="it's \"api\"" focus=true { pane split_direction="vertical" { pane focus=true; pane size="30%" { pane; pane; }; }; }
        tab name="notes" { pane; }
    }"#);
    let tab = attach(&m, "-s shop --new-session-with-layout ~/work.kdl");
    tab.wait_for(r"\$ ");
    start_stand_in(&m, "app", |line| tab.enter(line));
    let shape = |session: &str| {
        let fields =
            Regex::new(r"(?m)^ +(name|pane_x|pane_y|pane_rows|pane_columns|tab_position) .*")
                .unwrap();
        let metadata = m.read(format!(
            ".cache/zellij/0.43.1/session_info/{session}/session-metadata.kdl"
        ));
        let parts = metadata
            .split(" pane {")
            .filter(|part| !part.contains("is_plugin true"));
        let mut parts = Vec::from_iter(parts.map(|part| {
            Vec::from_iter(fields.find_iter(part).map(|it| it.as_str().trim())).join(" ")
        }));
        parts.sort();
        parts
    };
    wait_until("zellij has saved its layout", || {
        !m.read(".cache/zellij/0.43.1/session_info/shop/session-layout.kdl")
            .is_empty()
            && shape("shop").len() == 5
    });
    let before = shape("shop");
    m.pfr(&["save"]).exits(0);
    m.power_cut();

    let said = m.pfr(&["-y"]).exits(0).stderr;
    assert!(
        said.contains("zellij attach shop-pfr") && m.tabs().is_empty(),
        "{said}"
    );
    attach(&m, "attach shop-pfr");
    let is_back = crate::harness::holds_within(std::time::Duration::from_secs(30), || {
        shape("shop-pfr") == before
    });
    assert!(is_back, "{before:#?} {:#?}", shape("shop-pfr"));

    let metadata = m.read(".cache/zellij/0.43.1/session_info/shop-pfr/session-metadata.kdl");
    let mut titles = metadata
        .lines()
        .filter(|it| it.trim().starts_with("title "));
    assert!(titles.all(|it| !it.contains("/tmp/pfr-")), "{metadata}");

    let copy = ".cache/zellij/0.43.1/session_info/shop-pfr/session-layout.kdl";
    wait_until("zellij has a copy", || !m.read(copy).is_empty());
    m.power_cut();
    let kept = m.read(copy);
    let said = m.pfr(&["-y"]).exits(0).stderr;
    assert!(said.contains("zellij attach shop-pfr2"), "{said}");
    assert_eq!(m.read(copy), kept);
}
