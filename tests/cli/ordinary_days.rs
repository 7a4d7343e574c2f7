//! Restarts and closed tabs, as people have them. `tests/days` plays many more, without the binary.

use crate::support::*;

#[test]
fn an_overnight_shutdown_takes_those_that_exited_and_one_that_left_its_lock() {
    let env = TestEnv::new();
    let off = env.boot - 9.0 * HOUR;
    let exited = env.signalled_together::<6>(off);
    let locked = env.codex("app").at(off - 5.0 * MINUTE).killed();
    env.discover("")
        .offers(exited.iter().chain([&locked]))
        .has("confidence", "high");
}

#[test]
fn one_exit_alone_is_a_loss_only_if_the_boot_followed_soon() {
    for (outage, list) in [(4.0 * MINUTE, "sessions"), (6.0 * MINUTE, "maybe")] {
        let env = TestEnv::new();
        let [only] = env.signalled_together(env.boot - outage);
        assert_eq!(env.discover("").ids(list), [&only.id]);
    }
}

#[test]
fn windows_closed_in_turn_before_a_restart_are_one_loss_however_much_of_it_is_back() {
    let env = TestEnv::with_tmux();
    let windows =
        [0.0, 4.0, 8.0, 12.0].map(|before| env.signalled_together::<2>(env.boot - HOUR - before));
    env.discover("").offers(windows.iter().flatten());
    let [first, rest @ ..] = &windows;
    env.pfr(&format!("restore {} {}", first[0].id, first[1].id))
        .success();
    env.discover("").offers(rest.iter().flatten());
}

#[test]
fn every_look_gives_the_same_reasons() {
    let env = TestEnv::new();
    let [session, ..] = env.signalled_together::<3>(env.boot - MINUTE);
    let [first, second] = [(); 2].map(|()| env.discover(""));
    first.mentions(&session, "evidence", "one of 3");
    assert_eq!(first["sessions"], second["sessions"]);
    assert_eq!(first["confidence_reasons"], second["confidence_reasons"]);
}

#[test]
fn scheduled_runs_over_a_weekend_are_not_the_users_work() {
    let mut env = TestEnv::new();
    env.boot_at(now() - 60.0 * HOUR);
    let lost = env.signalled_together::<4>(env.boot - MINUTE);
    for hour in 1..59 {
        let run = env
            .claude("cron")
            .envelope(json!({"entrypoint": "sdk-cli"}));
        run.at(env.boot + f64::from(hour) * HOUR).signalled();
    }
    env.codex("other").at(now()).quit();
    env.pfr("list --all").success();
    env.discover("").offers(&lost);
}

#[test]
fn what_the_user_asked_for_is_offered_again_if_it_never_came_back() {
    let mut env = TestEnv::with_tmux();
    let closed = env.claude("app").at(env.boot - 5.0 * HOUR).signalled();
    let [first] = env.lost();
    env.script("claude", Script::held_until(&env.root.join("never")));
    let _run = Process::start(&mut env.command(&format!("restore {} {}", first.id, closed.id)));
    wait_until("the first is starting", || !env.tabs().is_empty());
    env.power_cut();
    env.discover("").offers([&first, &closed]);
}

#[test]
fn a_shutdown_in_stages_is_one_loss() {
    let env = TestEnv::new();
    let terminals = env.signalled_together::<4>(env.boot - 9.0 * HOUR);
    let in_tmux = env.signalled_together::<1>(env.boot - 9.0 * HOUR + 20.0);
    env.discover("").offers(terminals.iter().chain(&in_tmux));
}

#[test]
fn daily_prompts_in_one_old_session_are_work() {
    let env = TestEnv::new().long_up();
    let window = env.signalled_together::<3>(now() - 5.0 * DAY);
    let thread = env.codex("app").at(now()).quit();
    env.discover("").offers(&window);
    let typed = [2.0, 0.0].map(
        |days| json!({"session_id": thread.id, "ts": (now() - days * DAY) as u64, "text": "go"}),
    );
    env.write(
        ".codex/history.jsonl",
        format!("{}\n{}\n", typed[0], typed[1]),
    );
    env.discover("").offers([]);
}

#[test]
fn a_small_step_of_the_clock_is_no_restart() {
    let env = TestEnv::new().long_up();
    let [closed] = env.signalled_together(now() + 2.0 * MINUTE);
    env.discover("").offers([]).maybe([&closed]);
}

#[test]
fn a_typed_exit_counts_where_the_exit_record_seems_to_be_older() {
    let env = TestEnv::new();
    let session = env.claude("app").at(env.boot - HOUR).signalled();
    let at = env.boot + MINUTE;
    set_mtime(&session.path, at);
    set_mtime(session.marker.parent().unwrap(), now());
    let typed =
        json!({"display": "/exit", "timestamp": (at * 1e3) as u64, "sessionId": session.id});
    env.write(".claude/history.jsonl", format!("{typed}\n"));
    env.discover("").offers([]).maybe([]);
}

#[test]
fn a_thread_whose_lock_had_gone_before_the_terminal_died_was_not_lost_with_it() {
    let env = TestEnv::new().long_up();
    let died = now() - MINUTE;
    let quit = env.codex("done").at(died - 20.0).quit();
    // Its daemon has let it finish a turn since.
    let held = env.codex("app").at(died + 2.0).killed();
    set_mtime(
        &env.home.join(".codex/tui-thread-reference-capabilities"),
        died - 1.0,
    );
    let exited = env.signalled_together::<3>(died);
    env.discover("")
        .offers(exited.iter().chain([&held]))
        .maybe([&quit]);
}
