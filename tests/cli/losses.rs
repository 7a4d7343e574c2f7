//! Each kind of loss, and the ordinary days that must not look like one.

use std::path::Path;

use crate::support::*;

#[test]
fn a_power_cut_loses_what_has_a_stale_marker_however_long_the_outage_or_the_idleness() {
    for outage in [30.0, 20.0 * MINUTE, 30.0 * DAY] {
        let env = TestEnv::new();
        let cut = env.boot - outage;
        let lost = [
            env.claude("app").at(cut).killed(),
            env.claude("app")
                .at(cut - 50.0 * MINUTE)
                .idle(9.0 * DAY)
                .killed(),
            env.codex("app").at(cut - 5.0 * DAY).killed(),
        ];
        env.claude("app").at(cut - 5.0).quit();
        env.codex("app").at(cut - 70.0).quit();
        let found = env.discover("--lookback-hours 1");
        found
            .offers(&lost)
            .maybe([])
            .has("confidence", "high")
            .has("mode", "pre_boot");
    }
}

#[test]
fn where_markers_are_intact_a_session_without_one_was_not_killed() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    env.claude("app").at(env.boot - 22.0).written();
    env.discover("").offers([&lost]).has("confidence", "high");
}

#[test]
fn a_marker_beats_the_exit_record_of_an_earlier_run() {
    let env = TestEnv::new();
    let earlier = env.claude("app").at(env.boot - DAY).quit();
    let exit = protocol::claude_exit_record(&earlier.id, earlier.started, env.boot - DAY);
    let resumed = env
        .claude("app")
        .id(&earlier.id)
        .turn("hello")
        .record(exit)
        .killed();
    env.discover("").offers([&resumed]);
}

#[test]
fn a_marker_two_weeks_older_than_the_rest_is_from_an_earlier_loss() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    let slept = env.claude("app").at(env.boot - 3.0 * DAY).killed();
    let ancient = env.claude("app").at(env.boot - 20.0 * DAY).killed();
    env.discover("").offers([&lost, &slept]).maybe([&ancient]);
}

#[test]
fn after_claude_has_swept_the_last_hour_is_lost_and_older_sessions_are_maybe() {
    let env = TestEnv::new();
    let open =
        [30.0, 55.0 * MINUTE, 5.0 * HOUR].map(|ago| env.claude("app").at(env.boot - ago).killed());
    env.claude("app").at(env.boot - 40.0).quit();
    open.iter()
        .for_each(|session| session.sweep(env.boot + 90.0));
    env.claude("app").at(env.boot + 2.0 * MINUTE).quit();
    env.discover("").offers(&open[..2]).maybe(&open[2..]);
    env.pfr("-n").says("maybe");
}

/// Two threads that were open at a power cut and one that was quit, after Codex has swept the locks.
fn swept_threads(env: &TestEnv) -> [Session; 3] {
    let threads =
        [30.0, 9.0 * HOUR, 10.0 * MINUTE].map(|ago| env.codex("app").at(env.boot - ago).killed());
    threads
        .iter()
        .for_each(|thread| thread.sweep(env.boot + 90.0));
    threads
}

fn log_of(env: &TestEnv, [busy, idle, quit]: &[Session; 3]) -> CodexLog {
    let mut log = env.codex_log();
    log.loaded(idle)
        .loaded(quit)
        .quit(quit, env.boot - 9.0 * MINUTE);
    log.shut_down(quit, env.boot - 8.0 * MINUTE).loaded(busy);
    log
}

#[test]
fn after_codex_has_swept_its_log_shows_what_was_open_and_is_left_as_it_was() {
    let env = TestEnv::new();
    let threads = swept_threads(&env);
    let log = log_of(&env, &threads);
    let contents =
        || ["sqlite", "sqlite-wal"].map(|end| std::fs::read(log.path.with_extension(end)).unwrap());
    let before = contents();
    env.discover("").offers(&threads[..2]).maybe([]);
    assert!(contents() == before);
}

#[test]
fn reading_a_closed_log_leaves_no_file_behind() {
    let env = TestEnv::new();
    let threads = swept_threads(&env);
    drop(log_of(&env, &threads));
    let before = env.files_in(&threads[0].account);
    env.discover("").offers(&threads[..2]);
    assert!(env.files_in(&threads[0].account) == before);
}

#[test]
fn without_a_usable_log_undecided_threads_are_maybe_with_the_reason() {
    let spoilers: [fn(&Path); 3] = [
        |log| std::fs::remove_file(log).unwrap(),
        |log| write(log, [0; 8192]),
        |log| {
            let database = rusqlite::Connection::open(log).unwrap();
            database
                .execute_batch("ALTER TABLE logs RENAME TO events")
                .unwrap();
        },
    ];
    for spoil in spoilers {
        let env = TestEnv::new();
        let threads = swept_threads(&env);
        env.lost::<1>();
        let log = log_of(&env, &threads).path;
        spoil(&log);
        let found = env.discover("");
        assert!(
            found.ids("maybe").contains(&threads[1].id.as_str()),
            "{:#}",
            found.0
        );
        found.mentions(&threads[1], "evidence", "log");
    }
}

#[test]
fn a_locked_log_is_given_up_on() {
    let env = TestEnv::new();
    let threads = swept_threads(&env);
    let log = log_of(&env, &threads);
    log.database
        .execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        .unwrap();
    // The lock is never released, so any answer shows that pfr did not wait for it.
    env.discover("").mentions(&threads[1], "evidence", "locked");
}

#[test]
fn a_thread_quit_just_before_the_cut_is_offered_only_if_its_log_cannot_tell() {
    for logged in [false, true] {
        let env = TestEnv::new();
        let threads = [env.codex("app").killed(), env.codex("app").killed()];
        let mut log = env.codex_log();
        log.loaded(&threads[0]).loaded(&threads[1]);
        if logged {
            log.quit(&threads[1], env.boot - 25.0);
        }
        env.discover("")
            .offers(&threads[..if logged { 1 } else { 2 }]);
    }
}

#[test]
fn a_restart_loses_what_exited_together_and_what_the_daemon_had_loaded() {
    let env = TestEnv::new();
    let down = env.boot - 9.0 * HOUR;
    let signalled = env.signalled_together::<4>(down);
    env.claude("app").at(down - 20.0).quit();
    env.claude("app").at(down - 5.0 * MINUTE).signalled();
    let loaded = env.codex("app").at(down - 2.0 * HOUR).quit();
    env.codex("app").at(down - 10.0 * MINUTE).quit();
    let list = json!([loaded.id, "codex-interrupted-v1:{\"interrupted\":{}}"]);
    let path = env.write(
        ".codex/app-server-daemon/loaded-threads.json",
        list.to_string(),
    );
    set_mtime(&path, down);
    let found = env.discover("");
    found
        .offers(signalled.iter().chain([&loaded]))
        .has("mode", "pre_boot");
}

#[test]
fn a_dead_terminal_loses_what_exited_together() {
    let mut env = TestEnv::new().long_up();
    env.process_table(&[]);
    let died = now().floor() - 5.0 * MINUTE;
    let claude = env.signalled_together::<3>(died);
    let [first, second, quit] =
        [1.0, 2.0, 0.5].map(|ago| env.codex("app").at(died - ago * HOUR).quit());
    let mut log = env.codex_log();
    log.loaded(&second).loaded(&first).loaded(&quit);
    log.quit(&quit, died - 100.0).shut_down(&quit, died - 40.0);
    log.reset(died + 0.1).reset(died + 0.2);
    log.shut_down(&first, died + 60.1)
        .shut_down(&second, died + 60.2);
    let found = env.discover("");
    found
        .offers(claude.iter().chain([&first, &second]))
        .has("mode", "hangup");
}

#[test]
fn one_or_two_tabs_closed_beside_a_session_that_lived_on_are_maybe() {
    fn check<const N: usize>(list: &str) {
        let env = TestEnv::new().long_up();
        let survivor = env.claude("app").at(now() - HOUR).written();
        let agent = env.start_agent(&survivor, &[]);
        let closed = env.signalled_together::<N>(now());
        let found = env.discover("");
        assert_eq!(found.ids(list).len(), closed.len(), "{:#}", found.0);
        drop(agent);
    }
    check::<2>("maybe");
    check::<3>("sessions");
}

#[test]
fn an_outlived_hang_up_is_maybe_once_a_newer_loss_follows() {
    let env = TestEnv::new();
    let survivor = env.claude("app").idle(9.0 * HOUR).killed();
    let earlier = env.signalled_together::<3>(env.boot - 2.0 * HOUR);
    env.discover("").offers([&survivor]).maybe(&earlier);
}

#[test]
fn a_loss_becomes_maybe_after_a_day_of_work_in_other_sessions() {
    let env = TestEnv::new().long_up();
    let [lost] = env.lost();
    env.discover("").offers([&lost]);
    lost.sweep(env.boot + HOUR);
    let work = |at| env.claude("other").at(at).quit();
    work(env.boot + 2.0 * HOUR);
    env.discover("").offers([&lost]);
    for hours_ago in [60.0, 40.0, 20.0, 1.0] {
        work(now() - hours_ago * HOUR);
    }
    env.discover("").offers([]).maybe([&lost]);
}

#[test]
fn sessions_quit_one_by_one_before_a_shutdown_are_no_loss() {
    let env = TestEnv::with_tmux();
    let mut log = env.codex_log();
    for ago in [6.0 * HOUR, 500.0, 460.0, 420.0] {
        let at = env.boot - ago;
        env.claude("app").at(at).quit();
        env.claude("app").at(at + 10.0).signalled();
        let thread = env.codex("app").at(at).quit();
        log.loaded(&thread)
            .quit(&thread, at + 5.0)
            .shut_down(&thread, at + 65.0);
    }
    env.discover("").offers([]);
    let output = env
        .pfr("-y")
        .success()
        .says("no session is known to be lost");
    assert!(
        env.calls("claude").is_empty() && env.calls("codex").is_empty(),
        "{output}"
    );
}

#[test]
fn a_machine_without_any_history_has_lost_nothing() {
    let env = TestEnv::with_tmux();
    env.discover("")
        .offers([])
        .maybe([])
        .has("session_count", 0);
    for call in ["", "-n", "-y", "--pick"] {
        env.pfr(call).success().says("nothing");
    }
}

#[test]
fn a_backup_tool_that_touches_old_transcripts_is_no_loss() {
    for touched in [-30.0, 5.0 * MINUTE] {
        let env = TestEnv::new();
        for days in [3.0, 9.0, 20.0, 40.0] {
            let at = env.boot - days * DAY;
            let old = [
                env.claude("app").at(at).quit(),
                env.claude("app").at(at + HOUR).signalled(),
                env.codex("app").at(at).quit(),
            ];
            old.iter()
                .for_each(|s| set_mtime(&s.path, env.boot + touched));
        }
        env.discover("").offers([]);
    }
}

#[test]
fn after_clear_resume_or_branch_only_the_session_on_screen_is_lost() {
    let env = TestEnv::new();
    let on_screen = ["/clear", "/resume", "/branch"].map(|command| {
        env.claude("app").at(env.boot - 50.0).left_by(command);
        env.claude("app").killed()
    });
    env.discover("").offers(&on_screen).maybe([]);
}

#[test]
fn sessions_told_to_exit_in_the_same_second_were_quit() {
    let env = TestEnv::new();
    (0..3).for_each(|_| drop(env.claude("app").quit()));
    env.discover("").offers([]).maybe([]);
}

#[test]
fn idle_sessions_of_a_version_without_exit_records_share_the_restarts_mtime() {
    let env = TestEnv::new();
    let idle = [3.0, 5.0, 7.0, 30.0].map(|hours| {
        let session = env
            .claude("app")
            .envelope(json!({"version": "2.1.100"}))
            .turn("hello");
        let session = session.record(json!({"type": "last-prompt", "lastPrompt": "hello"}));
        session
            .title("Idle")
            .permission_mode("default")
            .idle(hours * HOUR)
            .written()
    });
    env.discover("").offers(&idle);
    env.pfr("-n").says("5 h");
}

#[test]
fn under_the_real_boot_a_killed_agent_is_a_hangup() {
    let mut env = TestEnv::new();
    env.unset("PFR_FAKE_BOOT");
    let sessions = [
        env.claude("app").at(now()).written(),
        env.codex("app").at(now()).written(),
    ];
    let agents = sessions
        .each_ref()
        .map(|session| env.start_agent(session, &[]));
    env.discover("").offers([]).has("skipped_running", 2);
    drop(agents);
    env.discover("")
        .offers(&sessions)
        .has("mode", "hangup")
        .has("confidence", "high");
    env.discover("--last-plan").offers(&sessions);
}

#[test]
fn a_busy_session_goes_with_a_restart_whatever_it_wrote_last() {
    let env = TestEnv::new();
    let at = env.boot - 20.0;
    let [first, second, retrying] = [(); 3].map(|()| env.claude("app").at(at).signalled());
    let retry = json!({"type": "api-request", "timestamp": timestamp(at)});
    retrying.edit(|bytes| bytes.extend(format!("{retry}\n").bytes()));
    let unrecorded = env.claude("app").at(at).prompt("go on").written();
    env.discover("")
        .offers([&first, &second, &retrying, &unrecorded]);
}

#[test]
fn a_typed_exit_closes_a_session_of_a_version_without_exit_records() {
    let env = TestEnv::new();
    let quit = env.claude("app").at(env.boot - 60.0).quit();
    quit.edit(|bytes| {
        bytes.truncate(
            bytes
                .trim_ascii_end()
                .iter()
                .rposition(|&byte| byte == b'\n')
                .unwrap()
                + 1,
        )
    });
    let killed = env.claude("app").at(env.boot - 20.0).killed();
    killed.sweep(env.boot + MINUTE);
    env.discover("").offers([&killed]).maybe([]);
}

#[test]
fn what_a_cut_before_the_last_took_is_maybe_though_its_marker_was_swept_unseen() {
    let env = TestEnv::new();
    let first_cut = env.claude("app").at(env.boot - 5.0 * HOUR).killed();
    first_cut.sweep(env.boot - 2.0 * HOUR);
    let second_cut = env.claude("app").at(env.boot - HOUR).killed();
    env.discover("").offers([&second_cut]).maybe([&first_cut]);
}
