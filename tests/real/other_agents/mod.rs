//! Copilot and Gemini, alone and beside Claude Code and Codex.

mod copilot;
mod gemini;

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::*;
use crate::terminals::start_kitty;
use copilot::COPILOT;
use gemini::GEMINI;

const FLEET: [(&Agent, &str, &str); 4] = [
    (&CLAUDE, "", "ready"),
    (&CODEX, "", "ready"),
    (&COPILOT, "--model other --reasoning-effort low", "running"),
    (&GEMINI, "--model gemini-2.5-flash", "running"),
];

#[track_caller]
fn assert_running(m: &Machine, sessions: &[&Session]) {
    let listing = m.pfr(&["list", "--json"]).exits(0).stdout;
    let listing: Value = serde_json::from_str(&listing).unwrap();
    let all = listing["sessions"].as_array().unwrap().iter();
    let running = all.filter(|session| session["verdict"] == "running");
    let mut running = Vec::from_iter(running.map(|it| it["session_id"].as_str().unwrap()));
    let mut expected = Vec::from_iter(sessions.iter().map(|session| &session.id));
    running.sort();
    expected.sort();
    assert_eq!(running, expected);
}

/// Copilot asks whether to "resume anyway" if any process has the pid in a session's stale lock.
/// Each boot here counts from 1, which would make that likely.
fn take_pids_from(m: &Machine, first: u32) {
    let write = format!("echo {first} > /proc/sys/kernel/ns_last_pid");
    m.run(&["sh", "-c", &write]).exits(0);
}

#[test]
fn a_mixed_fleet_comes_back_in_tmux_and_then_in_kitty() {
    let m = Machine::with(&FLEET.map(|(agent, ..)| agent));
    take_pids_from(&m, 20_000);
    for agent in [&COPILOT, &GEMINI] {
        m.start(agent, "it's mixed", "", "a finished job").quit();
    }
    let job = |agent: &Agent| format!("a job for {}", agent.name);
    let sessions = FLEET.map(|(agent, flags, _)| m.start(agent, "it's mixed", flags, &job(agent)));
    let fleet = sessions.each_ref();

    assert_running(&m, &fleet);
    let recover = |driver| {
        m.assert_offers(&fleet);
        m.pfr(&["-y", "--driver", driver]).exits(0);
        for (session, (.., state)) in fleet.iter().zip(FLEET) {
            assert_eq!(m.reported(session)["state"], state);
        }
    };

    m.power_cut();
    take_pids_from(&m, 10_000);
    recover("tmux");
    m.assert_offers(&[]);
    for session in fleet {
        session.assert_back();
    }

    m.power_cut();
    let socket = start_kitty(&m);
    m.set("KITTY_LISTEN_ON", &socket);
    recover("kitty");
    let screen = |tab| {
        let remote = ["kitty", "@", "--to", &socket, "get-text", "--extent=all"];
        m.run(&[&remote[..], &["--match", &format!("id:{tab}")]].concat())
    };
    for session in fleet {
        let shows = |tab: &usize| {
            let text = screen(*tab).stdout;
            text.contains(&session.prompt) && text.contains(REPLY)
        };
        let what = format!("one tab of kitty shows {:?}", session.prompt);
        // The first two tabs are kitty's own shell and pfr's log.
        wait_until(&what, || (1..=fleet.len() + 2).filter(shows).count() == 1);
    }
    assert_running(&m, &fleet);
}

#[test]
fn copilot_survives_a_restart_and_a_cut_before_its_next_prompt() {
    let m = Machine::with(&[&COPILOT]);
    let planning = m.start(&COPILOT, "app", "--plan", "plan a job");
    let busy = m.start(&COPILOT, "app", "--yolo", "do a job");
    busy.stall();
    m.run(&["copilot", "-p", "a headless job"]).exits(0);

    m.restart();
    let found = m.assert_offers(&[&planning, &busy]);
    for entry in found["sessions"].as_array().unwrap() {
        let is_busy = entry["session_id"] == busy.id;
        assert_eq!([&entry["bypass"], &entry["interrupted"]], [is_busy; 2]);
    }
    m.pfr(&["-y", "--continue-interrupted=carry on"]).exits(0);
    planning.tab().wait_for("Plan · Manual Approval");
    busy.tab().wait_for(&format!("(?s)carry on.*{REPLY}"));
    assert_eq!(m.api.turns("carry on").len(), 1);
    busy.quit();

    m.power_cut();
    m.assert_offers(&[&planning]);
    m.launch(&COPILOT, "app", &format!("--resume={}", &planning.id[..8]));
    assert_running(&m, &[&planning]);
    planning.quit_to_shell();
    m.assert_offers(&[]);
}

#[test]
fn gemini_is_followed_through_a_clear_and_both_are_seen_at_a_dialog() {
    let m = Machine::with(&[&COPILOT, &GEMINI]);
    take_pids_from(&m, 20_000);
    let copilot = m.start(&COPILOT, "app", "", "a job for copilot");
    let tab = m.start(&GEMINI, "app", "", "a cleared job").tab();
    tab.say("/clear");
    tab.wait_for("(?s)> /clear.*Gemini CLI v.*Type your message");
    let gemini = m.converse(&GEMINI, &tab, "the next job");
    m.run(&["gemini", "--skip-trust", "-p", "a headless job"])
        .exits(0);
    assert_running(&m, &[&copilot, &gemini]);

    m.power_cut();
    m.write(".copilot/config.json", "{}");
    m.write(".gemini/trustedFolders.json", "{}");
    m.assert_offers(&[&copilot, &gemini]);
    m.pfr(&["-y"]).exits(1);
    for session in [&copilot, &gemini] {
        let entry = m.reported(session);
        assert_eq!(entry["state"], "waiting");
        assert!(entry["detail"].to_string().contains("folder trust"));
    }
}

#[test]
fn the_watcher_sees_idle_sessions_and_their_flags_and_a_quit_with_no_command() {
    let m = Machine::with(&[&COPILOT, &GEMINI]);
    take_pids_from(&m, 20_000);
    // Gemini has never run here, so the watcher starts with none of its chats to look at.
    m.spawn(&["pfr", "watch"]);
    let left = m.start(&GEMINI, "app", "", "a job that is left");
    m.wait_until_watched(&left);
    let gemini = m.start(&GEMINI, "app", "--approval-mode plan", "a job for gemini");
    m.wait_until_watched(&gemini);
    let tab = left.tab();
    wait_until("it has exited", || {
        tab.press(&["C-c"]);
        tab.program() == "bash"
    });
    let exited = Instant::now();
    let tab = m.launch(&COPILOT, "app", "--deny-tool shell");
    // An exit in the last ten seconds of a boot's work is taken for the start of a shutdown.
    thread::sleep(Duration::from_secs(14).saturating_sub(exited.elapsed()));
    let copilot = m.converse(&COPILOT, &tab, "a job for copilot");
    m.wait_until_watched(&copilot);

    m.power_cut();
    take_pids_from(&m, 10_000);
    gemini.age(24 * 60);
    let found = m.assert_offers(&[&copilot, &gemini]);
    assert!(found["sessions"].to_string().contains("idle for 24 h"));
    m.pfr(&["-y"]).exits(0);
    for (session, flag) in [
        (&copilot, "--deny-tool shell"),
        (&gemini, "--approval-mode plan"),
    ] {
        session.tab();
        assert!(!m.processes(&format!("{}.*{flag}", session.id)).is_empty());
    }
}
