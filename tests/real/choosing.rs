//! The `[y/N/pick]` question and both pickers, on a real terminal.

use crate::harness::{CLAUDE, Machine, Session, Tab, wait_until};

const QUESTION: &str = r"\[y/N/pick\]";
const TICK: char = '✔';

/// Two lost sessions, in the order in which pfr lists them.
fn lose_two(machine: &Machine) -> [Session<'_>; 2] {
    let older = machine.start(&CLAUDE, "zebra", "", "older work");
    let newer = machine.start(&CLAUDE, "yak", "", "newer work");
    machine.power_cut();
    [newer, older]
}

fn type_pfr<'m>(machine: &'m Machine, arguments: &str) -> Tab<'m> {
    let tab = machine.open_tab(&machine.home());
    tab.enter(&format!("pfr {arguments}; echo status=$?"));
    tab
}

#[track_caller]
fn assert_succeeds(tab: &Tab) {
    tab.wait_for(r"status=\d");
    assert!(tab.shows("status=0"));
}

/// What was left unticked is not offered again, but can still be restored by name.
#[track_caller]
fn assert_only_opened(machine: &Machine, picked: &Session, left: &Session) {
    picked.assert_back();
    assert_eq!(machine.processes("^claude ").len(), 1);
    let found = machine.assert_offers(&[]);
    assert_eq!(found["maybe"][0]["session_id"], left.id);
}

#[test]
fn the_question_opens_nothing_by_default_and_everything_on_yes() {
    let machine = Machine::with(&[&CLAUDE]);
    let lost = lose_two(&machine);

    let tab = type_pfr(&machine, "");
    tab.wait_for(QUESTION);
    tab.enter("");
    assert_succeeds(&tab);
    assert_eq!(machine.tabs().len(), 1);

    let tab = type_pfr(&machine, "");
    tab.wait_for(QUESTION);
    tab.enter("y");
    assert_succeeds(&tab);
    lost.iter().for_each(Session::assert_back);
}

#[test]
fn picking_with_fzf() {
    let machine = Machine::with(&[&CLAUDE]);
    let [newer, older] = lose_two(&machine);

    let tab = type_pfr(&machine, "--pick");
    tab.wait_for(r"2/2 \(2\)");
    tab.press(&["Escape"]);
    tab.wait_for(r"status=\d");
    machine.assert_offers(&[&newer, &older]);

    let tab = type_pfr(&machine, "--pick");
    tab.wait_for(r"2/2 \(2\)");
    tab.press(&["Tab"]);
    tab.wait_for(r"2/2 \(1\)");
    tab.press(&["Enter"]);
    assert_succeeds(&tab);
    assert_only_opened(&machine, &older, &newer);
}

#[test]
fn picking_without_fzf() {
    let machine = Machine::with(&[&CLAUDE]);
    let [newer, older] = lose_two(&machine);
    // Only this machine's mounts change.
    machine
        .run(&["mount", "--bind", "/dev/null", "/usr/bin/fzf"])
        .exits(0);

    let tab = type_pfr(&machine, "");
    tab.wait_for(QUESTION);
    tab.enter("pick");
    let ticked = |count| {
        wait_until("the ticks show", || {
            tab.screen().matches(TICK).count() == count
        })
    };
    ticked(2);
    tab.press(&["Space"]);
    ticked(1);
    tab.press(&["Enter"]);
    assert_succeeds(&tab);
    assert_only_opened(&machine, &older, &newer);
}
