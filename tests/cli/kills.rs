//! pfr, the hook and the watcher, killed at random moments while they write. That shows that a
//! file is replaced in one step; the real tier's `disk` shows that it has been synced.

use std::process::Command;
use std::time::Instant;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

const ROUNDS: usize = 100;

/// Kills `next()` within the time that it needs to write, and checks every file after each kill.
fn kill_repeatedly(next: impl Fn(&TestEnv, &Session) -> Command) {
    let env = TestEnv::new();
    let remembered = [(); 5].map(|()| env.claude("app").at(env.boot - 3.0 * DAY).killed());
    env.discover("");
    remembered.iter().for_each(|session| session.sweep(now()));
    let start = || {
        let news = env.claude("app").killed();
        (Process::start(&mut next(&env, &news)), news)
    };

    let began = Instant::now();
    let (timed, news) = start();
    wait_until("it has written", || env.has_stored(&news.id));
    let span = began.elapsed();
    drop(timed);

    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for round in 0..ROUNDS {
        let (victim, news) = start();
        std::thread::sleep(span.mul_f64(random.random_range(0.0..1.2)));
        drop(victim);
        news.sweep(now());
        std::fs::remove_file(news.path).unwrap();
        for (path, bytes, _) in env.files_in(&env.state("")) {
            let is_whole = serde_json::from_slice::<Value>(&bytes).is_ok();
            let is_json = path.extension().is_some_and(|end| end == "json");
            assert!(is_whole || !is_json, "{} in round {round}", path.display());
        }
    }
    let found = Listing(env.pfr("--json").success().lacks("ledger.json").json());
    for session in &remembered {
        assert!(
            found.ids("sessions").contains(&session.id.as_str()),
            "{:#}",
            found.0
        );
    }
}

#[test]
fn a_killed_run_leaves_every_file_whole() {
    kill_repeatedly(|env, _| env.command("--json"));
}

#[test]
fn a_killed_hook_leaves_every_file_whole() {
    kill_repeatedly(|env, session| {
        let known =
            json!({"session_id": session.id, "transcript_path": session.path, "cwd": session.cwd});
        env.write(
            "payload",
            merged(known, &session_start("startup")).to_string(),
        );
        let mut shell = env.program("sh");
        shell.args([
            "-c",
            "exec \"$0\" hook claude <payload",
            env!("CARGO_BIN_EXE_pfr"),
        ]);
        shell
            .env("CLAUDE_PID", std::process::id().to_string())
            .env("CLAUDE_CODE_SESSION_ATTENDED", "1");
        shell
    });
}

#[test]
fn a_killed_watcher_leaves_every_file_whole() {
    kill_repeatedly(|env, _| env.command("watch"));
}
