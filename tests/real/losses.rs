//! After each kind of loss, pfr brings back what was open, as it was, and nothing else.

use std::time::Duration;
use std::{fs, thread};

use rusqlite::{Connection, OpenFlags};

use crate::harness::{CLAUDE, CODEX, Machine, Session, wait_until};

/// A day's work. Returns the sessions that are still open; the rest must not come back.
fn work(machine: &Machine) -> Vec<Session<'_>> {
    machine
        .start(&CLAUDE, "done", "", "claude that was quit")
        .quit();
    for headless in [
        "claude -p 'headless claude'",
        "codex exec --skip-git-repo-check 'headless codex'",
    ] {
        machine
            .run(&["sh", "-c", &format!("cd projects/done && {headless}")])
            .exits(0);
    }
    machine.launch(&CLAUDE, "app", "");

    let tab = machine
        .start(&CLAUDE, "it's here", "", "before the clear")
        .tab();
    tab.say("/clear");
    wait_until("the screen is cleared", || {
        !tab.shows("before the clear") && tab.shows(CLAUDE.ready)
    });
    let cleared = machine.converse(&CLAUDE, &tab, "after the clear");

    let long_context = "--model 'claude-sonnet-4-6[1m]' --effort low";
    let pinned = machine.start(&CLAUDE, "app", long_context, "claude with a long context");
    assert_eq!(
        pinned.settings,
        r#"model "claude-sonnet-4-6", 1M context true, effort "low""#
    );
    pinned.age(50);
    let busy = machine.start(&CLAUDE, "app", "", "claude in mid-turn");
    busy.stall();

    let overnight = machine.start(&CODEX, "app", "-m gpt-oss:20b", "codex left overnight");
    overnight.age(14 * 60);
    let recent = machine.start(&CODEX, "api", "", "codex in use");
    vec![cleared, pinned, busy, overnight, recent]
}

/// Only its missing lock shows this quit, so it cannot be told from a kill once locks are swept.
fn quit_with_no_daemon(machine: &Machine) {
    machine
        .start(&CODEX, "done", "--no-daemon", "codex that was quit")
        .quit();
}

fn quit_under_the_daemon(machine: &Machine) -> Session<'_> {
    let session = machine.start(&CODEX, "done", "", "codex that was quit");
    // Codex's log has whole seconds, and no user leaves in the second in which they came.
    thread::sleep(Duration::from_secs(3));
    session.quit();
    session
}

/// The daemon shuts a thread down a minute after its terminal has gone, and logs in batches.
fn wait_until_shut_down(machine: &Machine, session: &Session) {
    let path = machine.home().join(".codex/logs_2.sqlite");
    let log = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let query =
        "SELECT 1 FROM logs WHERE thread_id = ? AND feedback_log_body LIKE '%Shutting down%'";
    wait_until("Codex logs the shutdown", || {
        log.query_row(query, [&session.id], |_| Ok(())).is_ok()
    });
}

fn assert_recovers_once(machine: &Machine, open: &[Session]) {
    machine.assert_recovers(&Vec::from_iter(open));
    let tabs = machine.tabs().len();
    machine.pfr(&["-y"]).exits(0);
    machine.pfr(&["--last-plan", "-y"]).exits(0);
    assert_eq!(machine.tabs().len(), tabs, "a second run opened a tab");
}

#[test]
fn power_cut() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    quit_with_no_daemon(&machine);
    let mut open = work(&machine);
    let own_process = "-c model_reasoning_effort=high";
    let embedded = machine.start(&CODEX, "api", own_process, "codex with no daemon");
    assert_eq!(embedded.settings, r#"model "default-model", effort "high""#);
    embedded.stall();
    open.push(embedded);
    machine.power_cut();

    let found = machine.assert_offers(&Vec::from_iter(&open));
    assert_eq!(found["confidence"], "high");
    assert_recovers_once(&machine, &open);
}

#[test]
fn power_cut_and_the_user_starts_the_agents_first() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let quit = quit_under_the_daemon(&machine);
    let open = work(&machine);
    wait_until_shut_down(&machine, &quit);
    machine.power_cut();

    // Any start of Claude deletes these, except in a container, where these tests often run.
    for marker in fs::read_dir(machine.home().join(".claude/sessions")).unwrap() {
        fs::remove_file(marker.unwrap().path()).unwrap();
    }
    machine.launch(&CLAUDE, "app", "");
    machine.launch(&CODEX, "app", "");
    for session in &open {
        let lock = format!(".codex/thread-writer-locks/{}.lock", session.id);
        wait_until("Codex sweeps", || !machine.home().join(&lock).exists());
    }
    assert_recovers_once(&machine, &open);
}

#[test]
fn power_cuts_that_lose_what_the_disk_had_not_written() {
    let machine = Machine::with_disk(&[&CLAUDE, &CODEX]);
    let open = [
        machine.start(&CLAUDE, "app", "", "claude left overnight"),
        machine.start(&CLAUDE, "app", "", "claude in mid-turn"),
        machine.start(&CODEX, "api", "--no-daemon", "codex in mid-turn"),
    ];
    open[0].age(14 * 60);
    machine.run(&["sync", "--file-system", "."]).exits(0);
    open[1..].iter().for_each(Session::stall);
    machine.power_cut();
    machine.assert_offers(&Vec::from_iter(&open));

    // Only a ledger that was synced can outlast a second cut at once, and a sweep.
    machine.write("unsynced", "lost");
    machine.power_cut();
    assert_eq!(machine.read("unsynced"), "");
    for marker in fs::read_dir(machine.home().join(".claude/sessions")).unwrap() {
        fs::remove_file(marker.unwrap().path()).unwrap();
    }
    assert_recovers_once(&machine, &open);
}

#[test]
fn a_conversation_that_claude_moved_to_a_new_id_comes_back_whole() {
    let machine = Machine::with(&[&CLAUDE]);
    let frozen = machine.start(&CLAUDE, "app", "", "before the arrow");
    let tab = frozen.tab();
    tab.press(&["Left"]);
    wait_until("it has moved", || {
        machine.read(&frozen.transcript).contains("continued-in")
    });
    wait_until("it is shown again", || {
        tab.press(&["Enter"]);
        thread::sleep(Duration::from_secs(1));
        tab.shows(&frozen.on_screen())
    });
    let moved = machine.converse(&CLAUDE, &tab, "after the arrow");
    assert_ne!(moved.id, frozen.id);
    machine.assert_offers(&[]);
    machine.power_cut();
    assert_recovers_once(&machine, &[moved]);
}

#[test]
fn forked_and_rewound_codex_threads_show_the_prompts_of_their_histories() {
    let machine = Machine::with(&[&CODEX]);
    let base = machine.start(&CODEX, "app", "--no-daemon", "forked from here");
    base.quit();
    machine.launch(&CODEX, "app", &format!("fork --no-daemon {}", base.id));
    let rewound = machine.start(&CODEX, "api", "--no-daemon", "kept by the rewind");
    let tab = rewound.tab();
    machine.converse(&CODEX, &tab, "dropped by the rewind");
    for key in ["Escape", "Escape", "Enter"] {
        thread::sleep(Duration::from_secs(1));
        tab.press(&[key]);
    }
    wait_until("it is rewound", || {
        fs::read_dir(rewound.transcript.parent().unwrap())
            .unwrap()
            .count()
            == 4
    });
    machine.power_cut();

    let found: serde_json::Value = serde_json::from_str(&machine.pfr(&["--json"]).stdout).unwrap();
    let sessions = found["sessions"].as_array().unwrap().iter();
    let mut shown = Vec::from_iter(
        sessions.map(|it| ["preview", "title"].map(|key| it[key].as_str().unwrap())),
    );
    shown.sort();
    assert_eq!(
        shown,
        [
            ["forked from here", "A test session"],
            ["kept by the rewind", "A test session"]
        ]
    );
}

#[test]
fn restart() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    quit_with_no_daemon(&machine);
    let open = work(&machine);
    machine.restart();
    assert_recovers_once(&machine, &open);
}

#[test]
fn dead_terminal_noticed_at_once() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    quit_with_no_daemon(&machine);
    let open = work(&machine);
    machine.kill_terminal();
    assert_recovers_once(&machine, &open);
}

#[test]
fn dead_terminal_noticed_after_codex_has_unloaded_its_threads() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    quit_under_the_daemon(&machine);
    let open = work(&machine);
    machine.kill_terminal();
    for session in open.iter().filter(|session| session.agent.name == "codex") {
        wait_until_shut_down(&machine, session);
    }
    assert_recovers_once(&machine, &open);
}

#[test]
fn second_power_cut_during_the_recovery() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let open = [
        machine.start(&CLAUDE, "app", "--effort low", "first claude"),
        machine.start(&CLAUDE, "api", "", "second claude"),
        machine.start(&CODEX, "app", "", "first codex"),
        machine.start(&CODEX, "api", "", "second codex"),
    ];
    machine.power_cut();

    // One of each agent gets through, and sweeps the markers of the two that are held up.
    let shell = machine.read(".bashrc");
    let hold_up = r#"case $PWD in */api) sleep 600 ;; esac"#;
    machine.write(".bashrc", &format!("{shell}{hold_up}\n"));
    machine.pfr(&["restore", &open[0].id, &open[2].id]).exits(0);
    machine.spawn(&["pfr", "-y"]);
    wait_until("a launch is under way", || {
        !machine.processes("^sleep 600").is_empty()
    });
    machine.power_cut();

    machine.write(".bashrc", &shell);
    assert_recovers_once(&machine, &open);
}

#[test]
fn a_recovered_session_that_is_quit_stays_closed() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let quit = machine.start(&CLAUDE, "app", "", "to be quit");
    let kept = machine.start(&CLAUDE, "app", "", "to be kept");
    machine.power_cut();
    machine.assert_recovers(&[&quit, &kept]);

    quit.quit();
    machine.assert_offers(&[]);
    machine.power_cut();
    machine.assert_offers(&[&kept]);
}

#[test]
fn sessions_quit_one_by_one_before_a_restart_are_no_loss() {
    let machine = Machine::with(&[&CLAUDE]);
    let prompts = ["morning work", "noon work", "evening work"];
    for session in prompts.map(|prompt| machine.start(&CLAUDE, "app", "", prompt)) {
        session.quit();
    }
    machine.restart();

    machine.assert_offers(&[]);
    machine.pfr(&["-y"]).exits(0);
    assert!(machine.tabs().is_empty());
}

#[test]
fn a_pfr_that_can_see_no_other_process_warns_and_saves_nothing() {
    let machine = Machine::with(&[&CLAUDE]);
    machine.start(&CLAUDE, "app", "", "running out of sight");
    let sandboxed = ["unshare", "--pid", "--fork", "--mount-proc", "pfr", "-n"];
    assert!(
        machine
            .run(&sandboxed)
            .exits(0)
            .stderr
            .contains("nothing is saved")
    );
    assert!(!machine.home().join(".local/state/pfr").exists());
    machine.assert_offers(&[]);
}
