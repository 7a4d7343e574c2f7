//! The agents other than Claude Code and Codex, on synthetic files. All but Cursor also run in
//! `tests/real`. The benchmark uses the public builders.

pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod kimi;
pub mod omp;
pub mod opencode;
pub mod pi;
pub mod qwen;
pub mod vibe;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::support::*;

/// The agents and tmux are stand-ins, and an agent that is started stays up.
pub fn machine() -> TestEnv {
    let env = TestEnv::new();
    env.install(&["tmux"]);
    for program in "cursor-agent copilot gemini opencode kilo qwen pi omp kimi vibe".split(' ') {
        env.install(&[program]);
        env.script(program, Script::held_until(&env.root.join("never")));
    }
    env
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn append(path: &Path, at: f64, records: &[Value]) {
    let lines: String = records.iter().map(|line| format!("{line}\n")).collect();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = fs::File::options().create(true).append(true).open(path);
    file.unwrap().write_all(lines.as_bytes()).unwrap();
    set_mtime(path, at);
}

fn edit_json(path: &Path, empty: Value, edit: impl FnOnce(&mut Value)) {
    let mut value = if path.exists() {
        read_json(path)
    } else {
        empty
    };
    edit(&mut value);
    write(path, format!("{value:#}"));
}

/// Starts an agent in a directory, as a user would.
fn start(env: &TestEnv, program: &str, directory: &Path, arguments: &[&str]) -> Process {
    let mut command = env.program(env.bin.join(program));
    Process::start(command.args(arguments).current_dir(directory))
}

/// The session's entry in `pfr list --all`.
#[track_caller]
fn listed(env: &TestEnv, session: &Session) -> Value {
    let listing = env.discover("list --all");
    listing.entry(session).clone()
}

#[track_caller]
fn assert_problem(entry: &Value, words: &str) {
    let problems = entry["problems"].to_string();
    assert!(problems.contains(words), "{words:?} in {entry:#}");
}

#[test]
fn absent_agents_are_not_mentioned() {
    let env = TestEnv::new();
    env.claude("app").turn("fix it").killed();
    let output = env.pfr("-n").success().says("fix it");
    output
        .lacks("copilot")
        .lacks("gemini")
        .lacks("cursor")
        .lacks("⚠");
}

#[test]
fn providers_picks_among_them() {
    let env = machine();
    let at = env.boot - 20.0;
    let (copilot, gemini) = (copilot::killed(&env, at), gemini::chat(&env, "app", at));
    let (cursor, claude) = (cursor::chat(&env, at), env.claude("app").turn("x").killed());
    env.discover("")
        .offers([&copilot, &gemini, &cursor, &claude]);
    env.discover("--providers copilot,cursor")
        .offers([&copilot, &cursor]);
}

#[test]
fn each_is_resumed_under_its_relocated_folder_and_outside_any_parent_session() {
    let mut env = machine();
    let at = env.boot - 20.0;
    let sessions = [
        copilot::killed(&env, at),
        gemini::chat(&env, "app", at),
        cursor::chat(&env, at),
    ];
    let moves = [
        ("copilot", "COPILOT_HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("cursor-agent", "CURSOR_CONFIG_DIR", ""),
    ];
    let parents = ["COPILOT_AGENT_SESSION_ID", "GEMINI_CLI", "CURSOR_AGENT"];
    for (session, (program, variable, inside)) in sessions.iter().zip(moves) {
        let elsewhere: PathBuf = env.project(format!("{program}'s files"));
        fs::rename(&session.account, elsewhere.join(inside)).unwrap();
        env.set(variable, elsewhere);
    }
    for variable in parents {
        env.set(variable, "1");
    }

    env.pfr("-y").success();
    for (session, (program, variable, _)) in sessions.iter().zip(moves) {
        assert_eq!(env.report().entry(session)["state"], "running");
        let [call] = &env.calls(program)[..] else {
            panic!("{program} was not started once");
        };
        assert_eq!(call.args[..2], ["--resume", &session.id]);
        assert_eq!(call.cwd, session.cwd);
        assert!(call.variables[variable].ends_with("'s files"));
        assert!(
            !parents
                .iter()
                .any(|name| call.variables.contains_key(*name))
        );
    }
}

#[test]
fn stray_files_among_session_folders_are_passed_over_and_a_link_to_nothing_is_named() {
    let env = machine();
    let session = kimi::killed(&env, env.boot - 20.0);
    env.write(".kimi-code/sessions/.DS_Store", "");
    env.write(format!(".kimi-code/sessions/x/session_{}/a", new_id()), "");
    env.pfr("-n").says(&session.id).lacks("could not check");

    let root = session.account.join("sessions");
    fs::remove_dir_all(&root).unwrap();
    std::os::unix::fs::symlink(env.root.join("unmounted"), root).unwrap();
    env.pfr("-n")
        .says("could not check")
        .lacks("nothing was lost");
}

#[test]
fn a_transcript_cut_anywhere_costs_no_other_session() {
    let env = machine();
    let at = env.boot - 20.0;
    let sound = copilot::killed(&env, at);
    for tenth in 0..10 {
        let sessions = [
            copilot::killed(&env, at),
            gemini::chat(&env, "app", at),
            cursor::chat(&env, at),
        ];
        for session in sessions {
            session.edit(|bytes| bytes.truncate(bytes.len() * tenth / 10));
        }
    }
    let listing = env.discover("--max 100");
    assert_eq!(listing.entry(&sound)["problems"], json!([]));
}
