//! GitHub Copilot CLI.

use super::*;

const OPEN: &str = "open-sessions-state.json";

fn event(kind: &str, at: f64, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": new_id(), "timestamp": timestamp(at)})
}

fn add(session: &Session, at: f64, kind: &str, data: Value) {
    append(&session.path, at, &[event(kind, at, data)]);
}

/// One exchange, which ended at `at`.
pub fn conversation(env: &TestEnv, at: f64, instructions: &str) -> Session {
    let (id, cwd, account) = (new_id(), env.project("app"), env.home.join(".copilot"));
    let folder = account.join("session-state").join(&id);
    let started = at - 30.0;
    let yaml = format!(
        "id: {id}\ncwd: {}\nbranch: main\nclient_name: github/cli\nname: 'It''s the parser'\n",
        cwd.display()
    );
    write(&folder.join("workspace.yaml"), yaml);
    let start =
        json!({"selectedModel": "gpt-5", "reasoningEffort": "low", "context": {"cwd": cwd}});
    let events = [
        event("session.start", started, start),
        event("user.message", at, json!({"content": "fix the parser"})),
        event("system.message", at, json!({"content": instructions})),
        event("assistant.turn_start", at, json!({})),
        event("assistant.message", at, json!({"content": "done"})),
        event("assistant.turn_end", at, json!({})),
    ];
    let path = folder.join("events.jsonl");
    append(&path, at, &events);
    edit_json(&account.join(OPEN), json!({}), |_| {});
    let marker = folder.join("inuse.4194999.lock");
    Session {
        agent: "copilot",
        id,
        path,
        cwd,
        account,
        marker,
        started,
    }
}

fn mark_open(session: &Session, opened: f64, refreshed: f64) {
    let entry = json!({"openedAt": timestamp(opened), "refreshedAt": timestamp(refreshed)});
    let path = session.account.join(OPEN);
    edit_json(&path, json!({}), |all| all[&session.id] = entry);
}

pub fn killed(env: &TestEnv, at: f64) -> Session {
    let session = conversation(env, at, "");
    mark_open(&session, session.started, at);
    write(&session.marker, "4194999\n");
    set_mtime(&session.marker, session.started);
    session
}

pub fn shut_down(session: Session, at: f64) -> Session {
    let routine = json!({"shutdownType": "routine"});
    add(&session, at, "session.shutdown", routine);
    session
}

fn quit(env: &TestEnv, at: f64) -> Session {
    shut_down(conversation(env, at - 5.0, ""), at)
}

fn signalled(env: &TestEnv, at: f64) -> Session {
    let session = conversation(env, at - HOUR, "");
    mark_open(&session, session.started, at - HOUR);
    shut_down(session, at)
}

#[test]
fn a_killed_session_is_lost_however_idle_and_after_its_lock_is_swept() {
    let env = machine();
    let idle = killed(&env, env.boot - 2.0 * DAY);
    let swept = killed(&env, env.boot - 20.0);
    swept.sweep(now());
    quit(&env, env.boot - 20.0);

    let listing = env.discover("");
    listing.offers([&idle, &swept]).maybe([]);
    let entry = listing.has("confidence", "high").entry(&idle);
    assert_eq!(entry["title"], "It's the parser");
    assert_eq!(entry["preview"], "fix the parser");
    assert_eq!(entry["branch"], "main");
    assert_eq!(entry["model"], "gpt-5");
    assert_eq!(entry["interrupted"], false);
    let command = format!("copilot --resume {}", idle.id);
    assert_eq!(entry["resume_cmd"], command);
}

#[test]
fn a_restart_is_told_from_a_quit_in_the_same_second() {
    let env = machine();
    let stopped = signalled(&env, env.boot - 20.0);
    quit(&env, env.boot - 20.0);
    env.discover("").offers([&stopped]).maybe([]);
}

#[test]
fn a_session_that_was_resumed_and_never_prompted_is_lost_again() {
    let env = machine();
    let session = quit(&env, env.boot - 5.0 * DAY);
    mark_open(&session, env.boot - 60.0, env.boot - 60.0);
    env.discover("").offers([&session]);
}

#[test]
fn a_lock_shows_a_live_session_unless_it_is_older_than_the_process() {
    let env = machine();
    let process = start(&env, "copilot", &env.project("app"), &[]);
    let (fresh, stale) = (killed(&env, now()), killed(&env, env.boot - 20.0));
    for (session, at) in [(&fresh, now()), (&stale, env.boot - 50.0)] {
        let lock = (session.marker).with_file_name(format!("inuse.{}.lock", process.pid()));
        write(&lock, "");
        set_mtime(&lock, at);
    }
    env.discover("").offers([&stale]);
    assert_eq!(listed(&env, &fresh)["verdict"], "running");
}

#[test]
fn a_session_chosen_in_its_picker_is_running_before_it_takes_a_lock() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    let process = start(&env, "copilot", &session.cwd, &["--resume"]);
    mark_open(&session, now(), now());
    env.write(
        format!(".copilot/logs/process-1-{}.log", process.pid()),
        format!("0 [INFO] Registering foreground session: {}\n", session.id),
    );
    assert_eq!(listed(&env, &session)["verdict"], "running");
}

#[test]
fn the_latest_settings_and_an_unanswered_prompt_are_reported() {
    let env = machine();
    let at = env.boot - 20.0;
    let session = killed(&env, at);
    let skill = json!({"content": "skill text", "source": "skill-pdf"});
    for (kind, data) in [
        ("session.permissions_changed", json!({"mode": "allow-all"})),
        ("session.model_change", json!({"newModel": "gpt-6"})),
        ("session.mode_changed", json!({"newMode": "plan"})),
        ("user.message", json!({"content": "now the lexer"})),
        ("user.message", skill),
    ] {
        add(&session, at, kind, data);
    }
    let entry = listed(&env, &session);
    assert_eq!(entry["preview"], "now the lexer");
    assert_eq!(entry["model"], "gpt-6");
    assert_eq!(entry["permission_mode"], "plan");
    assert_eq!(entry["bypass"], true);

    env.pfr("-y --continue-interrupted='-go on'").success();
    let resume = ["--resume", &session.id, "--interactive=-go on"];
    assert_eq!(env.launches(&session)[0].args, resume);
}

#[test]
fn a_headless_run_is_left_out() {
    let env = machine();
    let instructions = "You are a CLI. You are running in non-interactive mode.";
    let headless = conversation(&env, env.boot - 20.0, instructions);
    write(&headless.marker, "");
    env.discover("").offers([]).maybe([]);
    env.discover("--include-headless").offers([&headless]);
}

#[test]
fn with_the_list_of_open_sessions_zeroed_the_locks_decide() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    quit(&env, env.boot - HOUR);
    write(&session.account.join(OPEN), [0; 200]);
    env.pfr("-n").success().says(&format!("{OPEN} is damaged"));
    env.discover("").offers([&session]);
}

#[test]
fn a_zeroed_workspace_file_is_named_with_its_repair() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    let workspace = session.path.with_file_name("workspace.yaml");
    write(&workspace, [0; 200]);
    assert_problem(&listed(&env, &session), "workspace.yaml.broken");
    env.pfr("-y").exits(1);
    assert!(env.launches(&session).is_empty());

    fs::remove_file(workspace).unwrap();
    env.pfr("-y").success();
    assert_eq!(env.launches(&session)[0].cwd, session.cwd);
}

#[test]
fn a_session_in_use_on_a_machine_with_the_same_files_is_not_lost() {
    let env = TestEnv::new();
    let session = killed(&env, env.boot + 10.0);
    mark_open(&session, session.started, env.boot + 5.0);
    let found = env.discover("");
    found
        .offers([])
        .mentions(&session, "evidence", "another machine");
}
