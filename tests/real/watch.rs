//! What `pfr setup` and `pfr watch` add: launch flags come back, and a killed agent is revived.

use std::thread;
use std::time::Duration;

use crate::harness::{CLAUDE, Machine, wait_until};

/// More than the ten seconds within which the watcher acts on a death.
const TIME_TO_ACT: Duration = Duration::from_secs(12);

#[test]
fn launch_flags_survive_a_power_cut() {
    let machine = Machine::with(&[&CLAUDE]);
    machine.pfr(&["setup", "-y"]).exits(0);
    let add_dir = format!("--add-dir {}", machine.project("library").display());
    let session = machine.start(&CLAUDE, "app", &add_dir, "work on two folders");

    // The second time round, the flag has to come from pfr's own launch.
    for _ in 0..2 {
        machine.power_cut();
        machine.assert_recovers(&[&session]);
        let running = machine.processes("^claude ");
        assert_eq!(running.len(), 1);
        assert_eq!(running[0].matches(&add_dir).count(), 1, "{running:?}");
    }
}

#[test]
fn a_killed_agent_is_revived_once_and_one_that_was_quit_is_not() {
    let machine = Machine::with(&[&CLAUDE]);
    machine.pfr(&["setup", "-y"]).exits(0);
    machine.spawn(&["pfr", "watch", "--revive"]);
    let quit = machine.start(&CLAUDE, "app", "", "to be quit");
    let killed = machine.start(&CLAUDE, "app", "--effort low", "to be killed");

    quit.quit_to_shell();
    let tab = killed.tab();
    let agent = machine
        .run(&["pgrep", "--parent", &tab.show("#{pane_pid}")])
        .exits(0);
    machine
        .run(&["kill", "-KILL", agent.stdout.trim()])
        .exits(0);
    wait_until("it is revived", || {
        !machine
            .processes(&format!("^claude .*{}", killed.id))
            .is_empty()
    });

    killed.assert_back();
    assert_eq!(killed.tab().pane, tab.pane);
    thread::sleep(TIME_TO_ACT);
    let running = machine.processes("^claude");
    assert_eq!(running.len(), 1, "{running:?}");
    assert!(running[0].contains(&killed.id), "{running:?}");
}
