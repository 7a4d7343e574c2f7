//! Kimi Code.

use super::*;

fn state(session: &Session) -> PathBuf {
    session.path.ancestors().nth(3).unwrap().join("state.json")
}

fn mark(session: &Session, at: f64, contents: &str) {
    change_folder(session.marker.parent().unwrap(), at, || {
        write(&session.marker, contents)
    });
    set_mtime(&session.marker, at);
}

pub fn killed(env: &TestEnv, at: f64) -> Session {
    let (id, cwd) = (format!("session_{}", new_id()), env.project("app"));
    let account = env.home.join(".kimi-code");
    let folder = account.join("sessions/wd_app_0123").join(&id);
    let session = Session {
        agent: "kimi",
        path: folder.join("agents/main/wire.jsonl"),
        marker: folder.join(format!("presence/{}-{}.json", dead_pid(), new_id())),
        started: at - 30.0,
        id,
        cwd,
        account,
    };
    let records = [
        json!({"type": "profile.bind", "modelAlias": "k2"}),
        json!({"type": "turn.prompt", "promptId": new_id(), "input": [{"type": "text", "text": "fix the parser"}]}),
        json!({"type": "context.append_loop_event", "event": {"part": {"type": "text", "text": "done"}}}),
        json!({"type": "turn.ended", "time": at * 1e3}),
    ];
    append(&session.path, at, &records);
    append(&folder.join("agents/helper/wire.jsonl"), at, &records);
    let stated =
        json!({"version": 2, "cwd": session.cwd, "clientKind": "cli", "title": "Parser work"});
    write(&state(&session), stated.to_string());
    mark(&session, session.started, r#"{"version":1}"#);
    session
}

#[test]
fn an_idle_session_is_lost_and_a_quit_one_or_a_script_is_not() {
    let env = machine();
    let session = killed(&env, env.boot - 5.0 * HOUR);
    killed(&env, env.boot - HOUR).sweep(env.boot - HOUR);
    let (at, script) = (env.boot - 20.0, killed(&env, env.boot - 20.0));
    let records = [
        json!({"type": "permission.set_mode", "mode": "auto"}),
        json!({"type": "turn.prompt", "promptId": "msg_01", "input": [{"type": "text", "text": "report"}]}),
    ];
    append(&script.path, at, &records);
    script.sweep(at);
    env.write(".bashrc", "alias kimi='kimi --yolo -m other'");

    let listing = env.discover("");
    let command = listing.offers([&session]).command(&session);
    assert!(command.ends_with("kimi --session ID"), "{command}");
    assert_eq!(listing.entry(&session)["preview"], "fix the parser");
}

#[test]
fn a_marker_that_outlives_a_resume_and_a_quit_is_no_loss() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    env.discover("").offers([&session]);
    set_mtime(session.marker.parent().unwrap(), env.boot + 60.0);
    env.discover("").offers([]);
}

#[test]
fn a_zeroed_marker_still_shows_a_kill_and_one_of_a_newer_format_does_not() {
    let env = machine();
    env.claude("app").turn("x").killed();
    let [zeroed, newer] = [(); 2].map(|()| killed(&env, env.boot - 5.0 * HOUR));
    mark(&zeroed, zeroed.started, "\0\0\0\0");
    mark(&newer, newer.started, r#"{"version":2}"#);
    assert_eq!(listed(&env, &zeroed)["verdict"], "lost");
    assert_eq!(listed(&env, &newer)["verdict"], "maybe");
    env.pfr("-n").says("unknown format");
}

#[test]
fn a_zeroed_state_is_named() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    write(&state(&session), [0; 200]);
    assert_problem(&listed(&env, &session), "state.json is damaged");
}
