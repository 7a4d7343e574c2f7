//! The `[y/N/pick]` question and both pickers, on a real terminal.

use crate::harness::{CLAUDE, Machine, Session, Tab, wait_until};
use crate::panes::{start_stand_in, with_stand_in};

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
fn fzf_opens_the_ticked_rows_that_it_shows_and_no_other() {
    let machine = with_stand_in();
    for project in ["yak", "zebra", "zebu"] {
        let tab = machine.open_tab(&machine.project(project));
        start_stand_in(&machine, project, |line| tab.enter(line));
    }
    machine.power_cut();
    machine.set("FZF_DEFAULT_OPTS", "--tac --height 3");
    let pick = |start: &str, keys: &[&str], count: &str| {
        let tab = type_pfr(&machine, "--pick");
        tab.wait_for(start);
        tab.press(keys);
        tab.wait_for(count);
        tab.press(&["Enter"]);
        tab
    };
    let assert_open = |tab: Tab, count| {
        assert_succeeds(&tab);
        assert_eq!(machine.processes("^claude").len(), count);
    };
    assert_open(pick(r"3/3 \(3\)", &["nowhere"], "0/3"), 0);
    let tab = type_pfr(&machine, "--pick");
    tab.wait_for(r"3/3 \(3\)");
    tab.press(&["yak", "Enter"]);
    assert_open(tab, 1);
    assert_open(pick(r"2/2 \(2\)", &["C-d"], r"2/2 \(0\)"), 1);
    // This fzf cannot tell one ticked row from one that is not.
    let tab = pick(r"2/2 \(0\)", &["zebu"], "1/2");
    tab.wait_for(r"\[y/N\]");
    tab.enter("");
    assert_open(tab, 1);
    assert_open(pick(r"2/2 \(0\)", &["C-a"], r"2/2 \(2\)"), 3);
}

#[test]
fn each_shell_completes_a_name_and_resumes_a_session_in_its_own_pane() {
    let shells = [
        ("bash", "source <(pfr completions bash)"),
        (
            "zsh",
            "autoload compinit; compinit -u; source <(pfr completions zsh)",
        ),
        ("fish", "pfr completions fish | source"),
    ];
    for (shell, load) in shells {
        let machine = with_stand_in();
        machine.write(".zshrc", "");
        machine.set("SHELL", &format!("/usr/bin/{shell}"));
        let tab = machine.open_tab(&machine.project("zebra"));
        start_stand_in(&machine, "zebra", |line| tab.enter(line));
        machine.power_cut();

        let tab = machine.open_tab(&machine.home());
        tab.enter(&format!("{load}; expr 600 + 54"));
        tab.wait_for("654");
        tab.press(&["pfr restore zeb", "Tab"]);
        tab.wait_for("restore zebra");
        tab.enter(" --here; expr 700 + 65");
        tab.wait_for("Claude Code");
        wait_until("it is verified", || {
            machine
                .read(".local/state/pfr/last-report.json")
                .contains("ready")
        });
        machine
            .run(&["pkill", "-USR1", "--exact", "claude"])
            .exits(0);
        tab.wait_for("765");
        assert_eq!((machine.tabs().len(), tab.dir()), (1, machine.home()));
        machine.assert_offers(&[]);
    }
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
