//! What pfr remembers between runs.

use crate::support::*;

/// Sessions that nothing but their markers gives away.
fn long_idle(env: &TestEnv) -> [Session; 3] {
    let long_ago = env.boot - 4.0 * DAY;
    [
        env.claude("app").killed(),
        env.claude("app").at(long_ago).killed(),
        env.codex("app").at(long_ago).killed(),
    ]
}

#[test]
fn every_run_saves_the_markers_before_an_agent_sweeps_them() {
    for call in [
        "-n",
        "--json --no-save-plan",
        "list",
        "--notify",
        "--doctor",
        "-n --providers codex",
    ] {
        let env = TestEnv::new();
        let lost = long_idle(&env);
        env.pfr(call);
        lost.iter().for_each(|session| session.sweep(now()));
        println!("after pfr {call}");
        env.discover("").offers(&lost).has("confidence", "high");
    }
}

#[test]
fn restoring_one_session_does_not_lose_the_others_to_its_sweep() {
    let env = TestEnv::with_tmux();
    let [first, rest @ ..] = long_idle(&env);
    env.pfr(&format!("restore {}", first.id)).success();
    assert!(!rest[0].marker.exists());
    env.discover("").offers(&rest).has("skipped_running", 1);
}

#[test]
fn a_second_cut_in_the_middle_of_a_recovery_loses_nothing() {
    let mut env = TestEnv::with_tmux();
    let lost = long_idle(&env);
    let unprompted = env.codex("app").killed();
    env.pfr(&format!("restore {} {}", lost[0].id, unprompted.id))
        .success();
    env.power_cut();
    unprompted.sweep(now());
    env.discover("").offers(lost.iter().chain([&unprompted]));
}

#[test]
fn a_session_that_was_recovered_and_then_quit_is_not_offered_again() {
    let mut env = TestEnv::with_tmux();
    let lost = [env.claude("app").killed(), env.codex("app").killed()];
    env.pfr("-y").success();
    lost.iter()
        .for_each(|session| env.end_agent(session, Signal::USR1));
    env.discover("").offers([]).maybe([]);
    env.power_cut();
    env.discover("").offers([]).maybe([]);
}

#[test]
fn a_session_that_the_user_resumed_and_quit_by_hand_is_not_offered_again() {
    let env = TestEnv::new();
    let lost = [env.claude("app").killed(), env.codex("app").killed()];
    env.discover("").offers(&lost);
    for (session, word) in lost.iter().zip(["--resume", "resume"]) {
        env.start_agent(session, &[word, &session.id])
            .end(Signal::USR1);
    }
    env.discover("").offers([]);
}

#[test]
fn concurrent_writers_lose_none_of_each_others_changes() {
    let env = TestEnv::new();
    let [kept, forgotten @ ..] = env.lost::<9>();
    let forget =
        |session: &Session| Process::start(&mut env.command(&format!("forget {}", session.id)));
    for mut writer in forgotten.each_ref().map(forget) {
        assert!(writer.wait().success());
    }
    env.discover("").offers([&kept]);
}

#[test]
fn a_run_that_learns_nothing_adds_nothing_to_the_ledger() {
    let env = TestEnv::new();
    long_idle(&env);
    let size_after_a_run = || {
        env.discover("--no-save-plan");
        let files = env.files_in(&env.state(""));
        files.iter().map(|(_, bytes, _)| bytes.len()).sum::<usize>()
    };
    assert_eq!(size_after_a_run(), size_after_a_run());
}

#[test]
fn a_recovery_whose_terminal_dies_is_lost_again() {
    let env = TestEnv::with_tmux();
    let lost = [
        env.claude("a").killed(),
        env.claude("b").killed(),
        env.codex("c").killed(),
    ];
    env.pfr("-y").success();
    for tab in env.tabs() {
        send(tab.pid, Signal::HUP);
    }
    lost.iter()
        .for_each(|session| env.wait_until_ended(session));
    env.discover("").offers(&lost).has("mode", "hangup");
}

#[test]
fn the_ledger_stays_small_and_drops_no_loss_to_do_so() {
    let env = TestEnv::new();
    let lost = long_idle(&env);
    env.discover("");
    lost.iter().for_each(|session| session.sweep(now()));
    let size_after_more_quits = || {
        for _ in 0..250 {
            let session = env.claude("app").at(now()).quit();
            env.hook(&session, dead_pid(), "", session_end("prompt_input_exit"));
        }
        read(&env.state("ledger.json")).len()
    };
    let first = size_after_more_quits();
    assert!(size_after_more_quits() < first * 3 / 2);
    env.discover("").offers(&lost);
}

#[test]
fn a_session_passed_over_for_days_of_work_stays_maybe() {
    let mut env = TestEnv::new();
    env.boot_at(now() - 6.0 * DAY);
    let lost = env.claude("app").killed();
    env.discover("").offers([&lost]);
    lost.sweep(env.boot + MINUTE);
    for days in 1..6 {
        env.claude("other")
            .at(env.boot + f64::from(days) * DAY)
            .quit();
    }
    for _ in 0..2 {
        env.discover("").offers([]).maybe([&lost]);
    }
}
