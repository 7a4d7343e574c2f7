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
    // A tab reports just after its agent has gone. What a look in between saw must not stick.
    env.discover("");
    wait_until("both tabs have reported a quit", || {
        read(&env.state("ledger.json")).matches("\"quit\"").count() >= 2
    });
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

/// Three lost sessions that only the ledger knows of.
fn remembered(env: &TestEnv) -> [Session; 3] {
    let lost = long_idle(env);
    env.discover("");
    lost.iter().for_each(|session| session.sweep(now()));
    lost
}

#[test]
fn a_bad_record_costs_only_itself_and_what_is_not_understood_is_kept() {
    let env = TestEnv::new();
    let [first, spoilt, last] = remembered(&env);
    let mut ledger = read_json(&env.state("ledger.json"));
    ledger["new"] = json!("in-the-file");
    for record in ledger["sessions"].as_array_mut().unwrap() {
        record["new"] = json!("in-a-record");
        record["runs"][0]["new"] = json!("in-a-run");
        if record["id"] == spoilt.id {
            record["runs"][0]["end"] = json!("of-a-new-kind");
        }
    }
    write(&env.state("ledger.json"), ledger.to_string());
    let newer = env.claude("app").at(now()).killed();
    env.discover("").offers([&first, &last, &newer]);
    let stored = read(&env.state("ledger.json"));
    let counts = [
        &newer.id,
        "in-the-file",
        "in-a-record",
        "in-a-run",
        "of-a-new-kind",
    ]
    .map(|text| stored.matches(text).count());
    assert_eq!(counts, [1, 1, 3, 3, 1], "{stored}");
}

#[test]
fn a_ledger_that_cannot_be_read_for_now_is_left_alone() {
    let env = TestEnv::new();
    let lost = remembered(&env);
    let (path, away) = (env.state("ledger.json"), env.state("away"));
    // A link to itself fails to open, for root too.
    std::fs::rename(&path, &away).unwrap();
    std::os::unix::fs::symlink(&path, &path).unwrap();
    env.hook(&lost[0], dead_pid(), "", session_start("resume"));
    env.pfr("-n")
        .says("cannot be read")
        .lacks("nothing was lost");
    assert!(path.is_symlink() && !env.state("ledger.json.damaged").exists());
    std::fs::rename(away, path).unwrap();
    env.discover("").offers(&lost);
}

#[test]
fn a_flood_of_headless_runs_leaves_no_record() {
    let env = TestEnv::new();
    let lost = remembered(&env);
    let before = read(&env.state("ledger.json"));
    for n in 0..40 {
        let run = env
            .claude("cron")
            .envelope(json!({"entrypoint": "sdk-cli"}));
        run.at(env.boot + f64::from(n / 2 * 20)).signalled();
    }
    env.discover("").offers(&lost);
    assert_eq!(
        read(&env.state("ledger.json")).matches("runs").count(),
        before.matches("runs").count()
    );
}

#[test]
fn a_disk_that_is_not_mounted_is_named_and_prune_spares_its_records() {
    for absence in ["a link", "a mount point", "a link to one project"] {
        let env = TestEnv::new();
        let lost = remembered(&env);
        let folder = match absence {
            "a link to one project" => lost[0].path.parent().unwrap(),
            _ => &lost[0].account,
        };
        let (away, disk) = (env.home.join("away"), env.home.join("disk"));
        std::fs::rename(folder, &away).unwrap();
        match absence {
            "a mount point" => std::fs::create_dir(folder).unwrap(),
            _ => std::os::unix::fs::symlink(&disk, folder).unwrap(),
        }
        env.pfr("-n --providers claude")
            .says("could not check")
            .lacks("nothing was lost");
        env.pfr("prune");
        std::fs::rename(away, if folder.is_dir() { folder } else { &disk }).unwrap();
        env.discover("").offers(&lost);
    }
}

#[test]
fn a_guess_that_failed_to_open_is_no_evidence() {
    let env = TestEnv::with_tmux();
    let quit = env.claude("app").at(env.boot - 5.0 * HOUR).quit();
    env.script("claude", Script::failing("no"));
    env.pfr("--mode recent -y").exits(1);
    env.launch(&quit);
    env.discover("").offers([]);
}

#[test]
fn the_flags_of_one_run_do_not_come_back_with_a_later_one() {
    let env = TestEnv::new();
    let session = env.claude("app").written();
    let first = env.start_agent(&session, &["--add-dir", "/usr"]);
    env.pfr("list").success();
    first.end(Signal::USR1);
    env.start_agent(&session, &[]).end(Signal::KILL);
    assert!(
        !env.discover("")
            .offers([&session])
            .command(&session)
            .contains("add-dir")
    );
}
