//! Mistral Vibe.

use super::*;

pub fn killed(env: &TestEnv, at: f64, agent: &str) -> Session {
    let (id, cwd, account) = (new_id(), env.project("app"), env.home.join(".vibe"));
    let folder = account.join("logs/session/unified").join(&id);
    let marker = account.join(format!("logs/session/active/{id}.lock.json"));
    let files = [
        (
            folder.join("meta.json"),
            json!({"parent_session_id": null, "bumped_at": timestamp(at), "end_time": timestamp(at),
                "environment": {"working_directory": cwd}, "config": {"active_model": "large"}}),
        ),
        (
            folder.join("CURRENT"),
            json!({"generation": "08", "store_format": "mistral.vibe.unified-session-store/v1"}),
        ),
        (
            folder.join("generations/08/runtime-state.json"),
            json!({"session_metadata": {"agent_name": agent, "cwd": cwd}}),
        ),
        (
            folder.join("generations/08/projection-state.json"),
            json!({"snapshot": {"session": {"preview": "fix the parser"}}}),
        ),
        (
            marker.clone(),
            json!({"lease_version": 1, "process_id": dead_pid()}),
        ),
    ];
    for (path, value) in files {
        write(&path, format!("{value:#}"));
        set_mtime(&path, at);
    }
    Session {
        agent: "vibe",
        path: folder.join("meta.json"),
        started: at,
        id,
        cwd,
        account,
        marker,
    }
}

#[test]
fn an_idle_session_comes_back_with_its_model_and_a_quit_one_does_not() {
    let env = machine();
    let session = killed(&env, env.boot - 5.0 * HOUR, "ask");
    killed(&env, env.boot - HOUR, "ask").sweep(env.boot - HOUR);
    env.write(".bashrc", "alias vibe='vibe --auto-approve'");
    let listing = env.discover("");
    let command = listing.offers([&session]).command(&session);
    assert!(command.starts_with("VIBE_ACTIVE_MODEL=large "), "{command}");
    assert!(command.ends_with("vibe --resume ID"), "{command}");
    assert_eq!(listing.entry(&session)["preview"], "fix the parser");
}

#[test]
fn a_session_that_approves_everything_is_shown_as_such() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0, "auto-approve");
    assert_eq!(listed(&env, &session)["bypass"], true);
}

#[test]
fn a_session_that_would_open_blank_is_not_opened() {
    let env = machine();
    let names = ["meta.json", "CURRENT", "generations/08/runtime-state.json"];
    let sessions = names.map(|name| {
        let session = killed(&env, env.boot - 20.0, "ask");
        let path = session.path.with_file_name(name);
        write(&path, [0; 200]);
        set_mtime(&path, session.started);
        session
    });
    env.discover("").offers(&sessions);
    env.pfr("-y").exits(1).says("its files are damaged");
    assert!(env.calls("vibe").is_empty());
}

#[test]
fn a_newer_format_is_named() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0, "ask");
    let current = json!({"store_format": "mistral.vibe.unified-session-store/v2"});
    write(&session.path.with_file_name("CURRENT"), current.to_string());
    assert_problem(&listed(&env, &session), "newer format");
}
