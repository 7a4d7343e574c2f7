//! Nothing waits for the user's shell that can do without it.

use crate::support::*;

/// No shell gets further than this until the test says so. Each notes that it has come.
const GATE: &str = "echo >> ~/shells; until [ -e ~/gate ]; do sleep 0.05; done\n";

fn wait_for_shells(env: &TestEnv, count: usize) {
    let come = || std::fs::read(env.home.join("shells")).map_or(0, |lines| lines.len());
    wait_until("the shells have started", || come() >= count);
}

fn wait_until_closed(env: &TestEnv, tab: usize) {
    let pid = env.tabs()[tab].pid;
    wait_until("the tab has closed", || {
        pfr::system::process::Status::of(pid).is_none()
    });
}

#[test]
fn the_list_comes_first_and_what_the_shell_tells_follows() {
    for line in ["pfr -n", "pfr restore --last -n"] {
        let env = TestEnv::with_tmux();
        env.claude("app").turn("Fix the parser").killed();
        env.uninstall("claude");
        env.write(".bashrc", GATE);
        let tab = env.in_tab(line);
        assert!(!tab.shows("Fix the parser").screen().contains("installed"));
        if line == "pfr -n" {
            env.pfr("forget 1 -n").success().says("Fix the parser");
        }
        env.write("gate", "");
        tab.shows("claude is not installed").exits(0);
    }
}

#[test]
fn the_picker_comes_first_too() {
    let env = TestEnv::with_tmux();
    let lost = env.claude("app").turn("Fix the parser").killed();
    env.write(".bashrc", format!("{GATE}alias claude='claude --verbose'"));
    let tab = env.in_tab(&format!("PATH={} pfr --pick", quoted(&env.bin)));
    tab.shows("Fix the parser");
    env.write("gate", "");
    tab.press(&["Enter"]).exits(0);
    env.plan().mentions(&lost, "resume_cmd", "claude");
    assert_eq!(env.launch(&lost).args[0], "--verbose");
}

#[test]
fn all_shells_start_together_with_the_one_that_is_asked() {
    for line in ["-y", "restore --last"] {
        let env = TestEnv::with_tmux();
        env.lost::<6>();
        env.write(".bashrc", GATE);
        let mut run = Process::start(&mut env.command(line));
        wait_for_shells(&env, 7);
        env.write("gate", "");
        assert!(run.wait().success());
        env.report().has("verified", 6);
    }
}

#[test]
fn a_shell_that_is_stuck_holds_up_no_other_session_and_goes_on_by_itself() {
    let mut env = TestEnv::with_tmux();
    env.set("PFR_VERIFY_TIMEOUT", "3");
    let [stuck, other] = env.lost();
    env.write(".bashrc", format!("case $PWD in */job-0) {GATE};; esac"));
    env.pfr("-y").exits(1).says("stuck in shell start-up");
    env.write("gate", "");
    for session in [stuck, other] {
        wait_until("it has started", || env.launches(&session).len() == 1);
    }
}

#[test]
fn a_tab_whose_agent_gets_no_turn_closes() {
    for signal in [Signal::INT, Signal::KILL] {
        let env = TestEnv::with_tmux();
        let lost = env.lost::<2>();
        env.write(".bashrc", GATE);
        let run = Process::start(&mut env.command("-y"));
        wait_for_shells(&env, 3);
        run.end(signal);
        env.write("gate", "");
        (0..2).for_each(|tab| wait_until_closed(&env, tab));
        assert!(lost.iter().all(|it| env.launches(it).is_empty()));
        env.pfr("-y").success();
        lost.iter().for_each(|session| drop(env.launch(session)));
    }
}

#[test]
fn of_an_account_that_needs_a_login_only_the_first_tab_stays() {
    let env = TestEnv::with_tmux();
    let lost = env.lost::<3>();
    write(&lost[0].account.join(protocol::LOGIN), "out");
    env.write(".bashrc", GATE);
    let mut run = Process::start(&mut env.command("-y"));
    wait_for_shells(&env, 4);
    env.write("gate", "");
    assert!(!run.wait().success());
    let unstarted = Vec::from_iter((0..3).filter(|&at| env.launches(&lost[at]).is_empty()));
    assert_eq!(unstarted.len(), 2);
    (unstarted.iter()).for_each(|&tab| wait_until_closed(&env, tab));
}

#[test]
fn a_passphrase_is_asked_for_in_one_tab_only() {
    let env = TestEnv::with_tmux();
    env.lost::<3>();
    let rc = "[ ! -t 0 ] || [ -e ~/unlocked ] || { read -p 'ssh-add? '; touch ~/unlocked; }";
    env.write(".bashrc", rc);
    let mut run = Process::start(&mut env.command("-y"));
    wait_until("there is a tab", || !env.tabs().is_empty());
    env.tab(0).shows("ssh-add?").press(&["Enter"]);
    assert!(run.wait().success());
}

#[test]
fn a_tab_that_is_interrupted_while_it_waits_is_opened_anew_by_the_next_run() {
    let env = TestEnv::with_tmux();
    let [first, second] = env.lost();
    env.script(&first.id, Script::held_until(&env.home.join("gate")));
    let mut run = Process::start(&mut env.command("-y"));
    wait_until("there are two tabs", || env.tabs().len() == 2);
    env.tab(1).shows("as soon as").press(&["\x03"]).shows("^C");
    env.write("gate", "");
    assert!(!run.wait().success());
    env.report().mentions(&second, "detail", "interrupted");
    env.pfr("--last-plan -y").success();
    env.launch(&second);
}

#[test]
fn nothing_is_opened_if_the_plan_cannot_be_saved_where_it_is_to_go() {
    let env = TestEnv::with_tmux();
    env.lost::<2>();
    env.pfr("-y --save-plan /dev/null/plan.json").exits(1);
    assert!(env.tabs().is_empty());
}

#[test]
fn no_alias_stays_on_disk_if_pfr_has_gone_when_the_shell_is_up() {
    let env = TestEnv::with_tmux();
    env.lost::<1>();
    let rc = "alias other='echo dummy-secret'; PS1='at \\W> '; PFR_TAB_PROGRAM=/gone";
    env.write(".bashrc", rc);
    let _run = Process::start(&mut env.command("-y"));
    wait_until("the tab is open", || !env.tabs().is_empty());
    env.tab(0).shows("at job-0>");
    assert!(!env.has_stored("dummy-secret"));
}

#[test]
fn the_signal_of_a_child_that_ends_does_not_end_the_picker() {
    let env = TestEnv::with_tmux();
    let lost = env.claude("app").turn("Fix the parser").killed();
    env.write(".bashrc", GATE);
    let pick = "/bin/sh -c 'echo $$ >~/pid; exec pfr --pick'";
    let tab = env.in_tab(&format!("PATH={} {pick}", quoted(&env.bin)));
    tab.shows("1 of 1");
    wait_for_shells(&env, 1);
    let pid = read(&env.home.join("pid")).trim().parse().unwrap();
    send(pid, Signal::CHILD);
    env.write("gate", "");
    tab.press(&["Enter"]).exits(0);
    env.launch(&lost);
}
