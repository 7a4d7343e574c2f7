//! What is read from a Codex rollout, and which file speaks for a thread.

use std::fs;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::support::*;

fn both_formats(env: &TestEnv) -> [Codex; 2] {
    [env.codex("app"), env.codex("app").old_format()]
}

#[test]
fn the_last_turn_gives_prompt_model_and_effort() {
    let env = TestEnv::new();
    for thread in both_formats(&env) {
        let changed = json!({"model": "gpt-oss:20b", "effort": "high"});
        let thread = thread
            .turn("first words")
            .settings(changed)
            .turn("last words");
        let boilerplate = "# AGENTS.md instructions for /app";
        let thread = thread
            .user_item("agents_md.instructions", boilerplate)
            .killed();
        let found = env.discover("");
        let entry = found.entry(&thread);
        assert_eq!(entry["preview"], "last words");
        assert_eq!(entry["model"], "gpt-oss:20b");
        assert_eq!(entry["effort"], "high");
    }
}

#[test]
fn settings_applied_after_the_last_turn_win() {
    let env = TestEnv::new();
    let moved = json!({"model": "gpt-7", "effort": "low", "cwd": env.project("moved")});
    let thread = env
        .codex("app")
        .turn("hello")
        .settings(moved)
        .settings_applied()
        .killed();
    let found = env.discover("");
    let entry = found.entry(&thread);
    assert_eq!([&entry["model"], &entry["effort"]], ["gpt-7", "low"]);
    assert_eq!(entry["cwd"], json!(env.project("moved")));
}

#[test]
fn the_title_is_the_threads_latest_name() {
    let env = TestEnv::new();
    let first = env.codex("app").title("Automatic").killed();
    let renamed = env.codex("app").id(&first.id).title("Renamed").killed();
    assert_eq!(env.discover("").entry(&renamed)["title"], "Renamed");
}

#[test]
fn a_thread_is_interrupted_if_its_last_turn_never_ended() {
    let env = TestEnv::new();
    for thread in both_formats(&env) {
        let asked = thread.clone().turn("one").prompt("two");
        let escaped = asked
            .clone()
            .event("turn_aborted", json!({"reason": "interrupted"}));
        let threads = [asked, escaped, thread.prompt("one").turn("two")].map(|t| t.killed());
        let found = env.discover("");
        let interrupted = threads.map(|thread| found.entry(&thread)["interrupted"].clone());
        assert_eq!(interrupted, [true, false, false]);
    }
}

#[test]
fn a_torn_first_line_costs_neither_the_id_nor_the_directory() {
    let env = TestEnv::new();
    let thread = env.codex("app").killed();
    thread.edit(|bytes| drop(bytes.drain(..40)));
    assert_eq!(env.discover("").entry(&thread)["cwd"], json!(thread.cwd));
}

#[test]
fn a_rewound_thread_is_one_session_read_from_its_newest_file() {
    let env = TestEnv::new();
    let thread = env
        .codex("app")
        .at(env.boot - HOUR)
        .turn("before the rewind")
        .killed();
    let later = env
        .codex("app")
        .id(&thread.id)
        .turn("after the rewind")
        .written();
    let suffix = format!("_{}.jsonl", uuid::Uuid::new_v4());
    let rewound = later.path.to_str().unwrap().replace(".jsonl", &suffix);
    fs::rename(&later.path, &rewound).unwrap();
    let found = env.discover("");
    found.offers([&thread]);
    assert_eq!(found.entry(&thread)["preview"], "after the rewind");
    assert_eq!(found.entry(&thread)["path"], rewound);
}

#[test]
fn a_fork_with_no_prompt_of_its_own_is_still_a_conversation() {
    let env = TestEnv::new();
    let parent = env.codex("app").at(env.boot - HOUR).quit();
    let meta = json!({"forked_from_id": parent.id, "history_base": {"thread_id": parent.id}});
    let fork = env.codex("app").meta(meta).settings_applied().killed();
    env.discover("").offers([&fork]);
}

#[test]
fn an_archived_thread_is_not_offered() {
    let env = TestEnv::new();
    let (open, archived) = (env.codex("app").killed(), env.codex("app").killed());
    let archive = archived.account.join("archived_sessions");
    fs::create_dir(&archive).unwrap();
    fs::rename(
        &archived.path,
        archive.join(archived.path.file_name().unwrap()),
    )
    .unwrap();
    env.discover("").offers([&open]);
}

#[test]
fn a_compressed_rollout_is_read() {
    let env = TestEnv::new();
    let thread = env.codex("app").turn("packed words").killed();
    thread.edit(|bytes| *bytes = compress_to_vec(bytes.as_slice(), CompressionLevel::Fastest));
    fs::rename(&thread.path, thread.path.with_extension("jsonl.zst")).unwrap();
    let found = env.discover("");
    assert_eq!(found.entry(&thread)["preview"], "packed words");
    assert_eq!(found.entry(&thread)["problems"], json!([]));
}

#[test]
fn rollouts_are_found_at_any_depth() {
    let env = TestEnv::new();
    let thread = env.codex("app").old_format().written();
    let flat = thread
        .account
        .join("sessions")
        .join(thread.path.file_name().unwrap());
    fs::rename(&thread.path, flat).unwrap();
    env.discover("").offers([&thread]);
}
