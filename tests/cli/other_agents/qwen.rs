//! Qwen Code.

use super::*;

/// One exchange at `at`, as `qwen -p` leaves it.
fn headless(env: &TestEnv, at: f64) -> Session {
    let (id, cwd, account) = (new_id(), env.project("app"), env.home.join(".qwen"));
    let path = account.join(format!("projects/-app/chats/{id}.jsonl"));
    let records = [
        json!({"type": "user", "provenance": "real_user", "message": {"parts": [{"text": "fix the parser"}]}}),
        json!({"type": "system", "subtype": "attribution_snapshot"}),
        json!({"type": "assistant", "model": "qwen-max", "message": {"parts": [{"text": "done"}]}}),
    ];
    let common = json!({"sessionId": id, "timestamp": timestamp(at), "cwd": cwd});
    append(&path, at, &records.map(|record| merged(record, &common)));
    fs::create_dir_all(account.join("sessions")).unwrap();
    Session {
        agent: "qwen",
        marker: account.join(format!("sessions/1-{}.json", &id[..8])),
        started: at - 30.0,
        id,
        path,
        cwd,
        account,
    }
}

fn opened(session: &Session, at: f64) {
    let runtime = json!({"schema_version": 1, "started_at": at});
    let path = session.path.with_extension("runtime.json");
    write(&path, format!("{runtime:#}"));
}

fn mark(session: &Session, at: f64, extra: &Value) {
    let marker = json!({"schemaVersion": 1, "pid": dead_pid(), "sessionId": session.id, "kind": "tui", "ipcToken": "hunter2"});
    write(&session.marker, merged(marker, extra).to_string());
    set_mtime(&session.marker, at);
}

pub fn killed(env: &TestEnv, at: f64) -> Session {
    let session = headless(env, at);
    opened(&session, session.started);
    mark(&session, session.started, &json!({}));
    session
}

pub fn exited(session: &Session, at: f64) {
    let record = json!({"sessionId": session.id, "timestamp": at * 1e3});
    append(&session.account.join("usage_record.jsonl"), at, &[record]);
}

#[test]
fn an_idle_session_comes_back_with_its_model_in_a_mode_that_asks() {
    let env = machine();
    let session = killed(&env, env.boot - 5.0 * HOUR);
    let script = headless(&env, env.boot - 20.0);
    exited(&script, env.boot - 19.0);
    let listing = env.discover("");
    assert_eq!(
        listing.offers([&session]).maybe([]).command(&session),
        "qwen --resume ID --model qwen-max --approval-mode default"
    );
    env.pfr("list --all --json").success().lacks("hunter2");
    assert!(!read(&env.state("ledger.json")).contains("hunter2"));
}

#[test]
fn plan_mode_from_the_settings_or_an_alias_is_kept_and_given_once() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    env.write(".bashrc", "alias qwen='qwen --yolo'");
    let settings = "// mine\n{\"tools\": {\"approvalMode\": \"plan\"}}";
    env.write(".qwen/settings.json", settings);
    let command = env.discover("").command(&session);
    assert_eq!(
        command,
        "command qwen --resume ID --model qwen-max --approval-mode plan"
    );

    env.write(".qwen/settings.json", "{}");
    env.write(".bashrc", "alias qwen='qwen --approval-mode plan'");
    env.pfr("PFR_VERIFY_TIMEOUT=1 -y").says("not ready");
    wait_until("it is up", || !env.calls("qwen").is_empty());
    let arguments = env.calls("qwen")[0]
        .args
        .join(" ")
        .replace(&session.id, "ID");
    assert_eq!(
        arguments,
        "--approval-mode plan --resume ID --model qwen-max"
    );
}

#[test]
fn a_mode_or_a_model_in_the_launcher_variable_takes_the_place_of_pfrs() {
    let mut env = machine();
    let session = killed(&env, env.boot - 20.0);
    for (flags, rest) in [
        ("--approval-mode auto-edit", "--model qwen-max"),
        ("--approval-mode default", "--model qwen-max"),
        ("-m other", "--approval-mode default"),
        ("--yolo", "--model qwen-max"),
    ] {
        env.set("PFR_QWEN_CMD", format!("qwen {flags}"));
        let command = env.discover("").command(&session);
        assert_eq!(command, format!("qwen {flags} --resume ID {rest}"));
    }
    env.pfr("-n")
        .says("PFR_QWEN_CMD overrides --approval-mode default");
}

#[test]
fn plan_mode_that_was_typed_is_kept_until_it_is_left() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    for (typed, mode) in [
        ("/plan", "plan"),
        ("/help", "plan"),
        ("/approval-mode yolo", "default"),
    ] {
        let records = [
            json!({"type": "system", "subtype": "slash_command", "systemPayload": {"rawCommand": typed}}),
            json!({"type": "user", "message": {"parts": [{"text": "go on"}]}}),
            json!({"type": "assistant", "model": "qwen-max"}),
        ];
        append(&session.path, env.boot - 20.0, &records);
        let command = env.discover("").command(&session);
        assert!(
            command.ends_with(&format!("--approval-mode {mode}")),
            "{command}"
        );
    }
}

#[test]
fn a_password_in_a_flag_is_not_stored() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    let flags = ["--openai-base-url", "http://me:sesame@localhost/v1"];
    let process = start(&env, "qwen", &session.cwd, &flags);
    wait_until("it is up", || !env.calls("qwen").is_empty());
    mark(&session, now(), &json!({"pid": process.pid()}));
    env.pfr("save").success();
    for file in ["ledger.json", "sets/default.json"] {
        let text = read(&env.state(file));
        assert!(
            text.contains("--openai-base-url") && !text.contains("sesame"),
            "{text}"
        );
    }
}

#[test]
fn a_marker_that_outlives_a_resume_and_a_quit_is_no_loss() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    env.discover("").offers([&session]);
    opened(&session, env.boot + 60.0);
    exited(&session, env.boot + 120.0);
    env.discover("").offers([]);
}

#[test]
fn exits_just_before_the_boot_are_a_restart_and_an_earlier_one_is_not() {
    let env = machine();
    let [earlier, first, second] = [HOUR, 31.0, 30.0].map(|before| {
        let session = killed(&env, env.boot - 5.0 * HOUR);
        fs::remove_file(&session.marker).unwrap();
        exited(&session, env.boot - before);
        session
    });
    env.discover("").offers([&first, &second]).maybe([&earlier]);
}

#[test]
fn a_live_marker_is_running_and_its_flags_come_back() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    let flags = ["-m", "other", "--approval-mode=plan", "--safe-mode"];
    let process = start(&env, "qwen", &session.cwd, &flags);
    wait_until("it is up", || !env.calls("qwen").is_empty());
    mark(&session, now(), &json!({"pid": process.pid()}));
    assert_eq!(listed(&env, &session)["verdict"], "running");
    process.end(Signal::KILL);
    assert_eq!(
        env.discover("").offers([&session]).command(&session),
        "qwen --resume ID --model qwen-max --approval-mode plan --safe-mode"
    );
}

/// Leaves the marker of a blank session of an earlier boot under `pid`, and starts `session` with that pid.
fn opened_behind_stale_marker(session: &Session, pid: u32, at: f64) {
    let stale = Session {
        id: new_id(),
        marker: session.marker.with_file_name(format!("{pid}.json")),
        ..session.clone()
    };
    mark(&stale, at - 30.0 * DAY, &json!({"pid": pid}));
    let runtime = json!({"started_at": at, "pid": pid}).to_string();
    write(&session.path.with_extension("runtime.json"), runtime);
}

#[test]
fn a_kill_is_known_though_a_stale_marker_kept_qwen_from_writing_its_own() {
    let env = machine();
    let [killed, quit] = [(); 2].map(|()| {
        let session = headless(&env, env.boot - 5.0 * HOUR);
        opened_behind_stale_marker(&session, dead_pid(), session.started);
        session
    });
    exited(&quit, env.boot - HOUR);
    env.discover("").offers([&killed]);
}

#[test]
fn a_resume_is_ready_though_a_stale_marker_keeps_qwen_from_writing_its_own() {
    let env = machine();
    let session = killed(&env, env.boot - 20.0);
    let mut pfr = Process::start(&mut env.command("-y"));
    wait_until("it is up", || !env.calls("qwen").is_empty());
    opened_behind_stale_marker(&session, env.calls("qwen")[0].pid as u32, now());
    assert!(pfr.wait().success());
    env.report().state(&session, "ready");
    assert_eq!(listed(&env, &session)["verdict"], "running");
}

#[test]
fn a_damaged_or_unknown_marker_is_named_and_proves_no_loss() {
    let env = machine();
    let sound = killed(&env, env.boot - 20.0);
    let [zeroed, newer] = [(); 2].map(|()| killed(&env, env.boot - 5.0 * HOUR));
    write(&zeroed.marker, [0; 200]);
    mark(&newer, newer.started, &json!({"schemaVersion": 2}));
    env.discover("").offers([&sound]).maybe([&zeroed, &newer]);
    env.pfr("-n").says("is damaged").says("unknown format");
}

#[test]
fn a_session_of_a_sandbox_is_not_opened_outside_it() {
    let env = machine();
    let session = killed(&env, env.boot + 60.0);
    mark(&session, now(), &json!({"pidNs": 7}));
    env.discover("").offers([]).maybe([&session]);
}

#[test]
fn a_zeroed_transcript_or_another_directory_is_not_opened() {
    let env = machine();
    let [moved, zeroed] = [(); 2].map(|()| killed(&env, env.boot - 20.0));
    zeroed.edit(|bytes| bytes.fill(0));
    assert_problem(&listed(&env, &zeroed), "its transcript is zeroed");
    let elsewhere = quoted(&env.project("elsewhere"));
    let output = env.pfr(&format!("restore {} --in {elsewhere}", moved.id));
    output.exits(1).says("the directory it was started in");
    assert!(env.calls("qwen").is_empty());
}
