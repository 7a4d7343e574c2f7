//! Measures what pacing costs: pfr against a bare loop that starts the same agents all at once.

use std::thread::sleep;
use std::time::{Duration, Instant};

use regex::RegexSet;

use crate::harness::{CLAUDE, CODEX, Machine, PATIENCE, Session, wait_until};

const ROUNDS: usize = 9;

const BARE_LOOP: &str = r#"tmux new-session -d
while read -r line; do tmux new-window -d bash -lic "$line"; done <commands"#;

/// One tmux call for all screens, so that looking takes little from the agents.
const ALL_SCREENS: &str =
    r#"tmux $(tmux list-panes -a -F 'capture-pane -pJ -t #{pane_id} ; display -p @@@ ; ')"#;

#[test]
#[ignore = "a measurement: tests/real/run.sh pace --ignored --nocapture"]
fn nine_agents() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let start = |n: usize| machine.start([&CLAUDE, &CODEX][n % 2], "app", "", &format!("job {n}"));
    let sessions: Vec<_> = (0..9).map(start).collect();
    machine.power_cut();
    machine.write("commands", &machine.pfr(&["--print"]).exits(0).stdout);

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let bare = seconds_until_ready(&machine, &sessions, BARE_LOOP);
        let paced = seconds_until_ready(&machine, &sessions, "pfr -y");
        println!("bare loop {bare:.2} s, pfr {paced:.2} s");
        rounds.push(paced / bare);
    }
    rounds.sort_by(f64::total_cmp);
    println!("median ratio {:.2}", rounds[ROUNDS / 2]);
}

fn seconds_until_ready(machine: &Machine, sessions: &[Session], script: &str) -> f64 {
    let ready = RegexSet::new(sessions.iter().map(Session::on_screen)).unwrap();
    // Or pfr would bring back the windows of its last round too, as shells.
    std::fs::remove_dir_all(machine.home().join(".local/state/pfr")).ok();
    let started = Instant::now();
    machine.spawn(&["sh", "-c", &format!("{script}\ntouch finished")]);
    let are_all_ready = || {
        let screens = machine.run(&["sh", "-c", ALL_SCREENS]).stdout;
        let showing = screens.split("@@@").filter(|screen| ready.is_match(screen));
        showing.count() == sessions.len()
    };
    // No look until the time is near, and then often: each takes a little from the agents.
    sleep(Duration::from_secs(1));
    while !are_all_ready() {
        assert!(started.elapsed() < PATIENCE, "not all are ready");
        sleep(Duration::from_millis(60));
    }
    let seconds = started.elapsed().as_secs_f64();
    wait_until("it has finished", || {
        std::fs::remove_file(machine.home().join("finished")).is_ok()
    });
    machine.power_cut();
    seconds
}
