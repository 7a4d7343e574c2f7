//! One test for each fault of the Python pfr.

use crate::support::*;

#[test]
fn the_c_compiler_is_never_taken_for_claude() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.install(&["cc"]);
    env.pfr("-y").success();
    env.launch(&lost);
    assert!(env.calls("cc").is_empty());

    env.uninstall("claude");
    env.pfr("--doctor").says("PFR_CLAUDE_CMD");
}

#[test]
fn a_wrapper_shell_is_not_a_verified_agent() {
    let env = TestEnv::with_tmux();
    env.lost::<1>();
    env.uninstall("claude");
    env.write(".bashrc", "sleep 1\n");
    env.pfr("-y").exits(1);
    env.report().has("verified", 0);
}

#[test]
fn opening_a_plan_twice_opens_each_session_once_and_succeeds() {
    let env = TestEnv::with_tmux();
    let lost = [env.claude("app").killed(), env.codex("app").killed()];
    env.pfr("-n").success();
    for state in ["ready", "already_running"] {
        env.pfr("--last-plan -y").success();
        for session in &lost {
            env.launch(session);
            env.report().state(session, state);
        }
    }
}

#[test]
fn an_empty_discovery_keeps_the_plan_and_filters_apply_to_a_loaded_one() {
    let env = TestEnv::new();
    let newest = env.claude(&env.home).at(env.boot - 5.0).killed();
    let [in_projects] = env.lost();
    env.discover("");
    env.discover("--providers codex").offers([]);
    env.discover("--last-plan --limit 1").offers([&newest]);
    env.discover("--last-plan --projects-only")
        .offers([&in_projects]);
    env.discover("--last-plan --providers codex").offers([]);
    env.plan().offers([&newest, &in_projects]);
}

#[test]
fn a_long_outage_still_finds_the_victims_and_not_the_day_befores_sessions() {
    let env = TestEnv::new();
    let victims = env.timed([20.0 * MINUTE, 21.0 * MINUTE]);
    env.timed([0.0, 1.0, 2.0, 3.0, 4.0].map(|seconds| DAY + seconds));
    env.discover("").offers(&victims).has("confidence", "low");

    let env = TestEnv::new();
    let victim = env.claude("app").at(env.boot - 72.0 * HOUR).killed();
    env.discover("").offers([&victim]);
}

#[test]
fn quit_cleared_headless_and_newer_sessions_are_in_no_pocket() {
    let env = TestEnv::new();
    let victims = env.timed([10.0, 20.0]);
    env.claude("app").at(env.boot - 15.0).quit();
    env.claude("app").at(env.boot - 25.0).left_by("/clear");
    env.claude("app")
        .envelope(json!({"entrypoint": "sdk-cli"}))
        .written();
    env.timed([-40.0, -45.0, -50.0]);
    std::fs::remove_dir(env.home.join(".claude/sessions")).unwrap();
    env.discover("").offers(&victims);
}

#[test]
fn a_missing_directory_is_never_replaced_by_another() {
    let env = TestEnv::with_tmux();
    let [homeless, fine] = env.lost();
    std::fs::remove_dir(&homeless.cwd).unwrap();
    let found = env.discover("");
    found
        .offers([&homeless, &fine])
        .mentions(&homeless, "problems", "director");
    assert_eq!(found.entry(&homeless)["cwd"], json!(homeless.cwd));
    env.pfr("-y").exits(1).says("--in");
    env.report()
        .state(&homeless, "skipped")
        .state(&fine, "ready");
    assert!(env.launches(&homeless).is_empty());
}

#[test]
fn the_model_keeps_its_context_size_and_its_punctuation() {
    let env = TestEnv::with_tmux();
    let models = [
        "claude-sonnet-4-6[1m]",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "openai/gpt-5",
    ];
    let lost = models.map(|model| {
        let asked = env.claude("app").prompt("hello");
        let attached = json!({"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": model}}});
        asked.answer_with(json!({}), json!({})).record(attached).killed()
    });
    // The brackets would match this file if a shell saw them unquoted.
    env.write("projects/app/claude-sonnet-4-61", "");
    env.pfr("-y").success();
    for (session, model) in lost.iter().zip(models) {
        assert_eq!(env.launch(session).args[2..4], ["--model", model]);
    }
}

#[test]
fn a_running_session_is_seen_however_it_was_started() {
    let mut env = TestEnv::new();
    let fresh = [env.claude("app").killed(), env.codex("app").killed()];
    let agents = fresh
        .each_ref()
        .map(|session| env.start_agent(session, &[]));
    env.discover("")
        .offers([])
        .has("skipped_running", agents.len());

    for line in [
        "claude -r ID",
        "claude --session-id ID",
        "/opt/bin/claude --model opus --resume=ID",
        "codex --yolo resume ID",
        "node /usr/lib/node_modules/.bin/codex resume ID -m gpt-7",
    ] {
        env = TestEnv::new();
        let session = if line.contains("claude") {
            env.claude("app").killed()
        } else {
            env.codex("app").killed()
        };
        env.process_table(&[&line.replace("ID", &session.id)]);
        println!("{line}");
        env.discover("").offers([]).has("skipped_running", 1);
    }
}

#[test]
fn the_newest_title_wins_and_odd_records_cost_nothing() {
    let env = TestEnv::new();
    let lost = env
        .claude("app")
        .title("Old")
        .turn("one\u{2028}two")
        .title("New")
        .killed();
    lost.edit(|bytes| bytes.extend(b"[\"cwd\"]\n\"cwd\"\nnull\n{\"type\":7,\"message\":[]}\n"));
    let found = env.discover("");
    assert_eq!(found.entry(&lost)["title"], "New");
    assert_eq!(found.entry(&lost)["preview"], "one two");
}

#[test]
fn claude_config_dir_is_followed_and_an_existing_state_folder_keeps_its_mode() {
    let mut env = TestEnv::new();
    let lost = env.claude("app").account("elsewhere").killed();
    let shared = env.project("shared");
    set_mode(&shared, 0o755);
    env.set("CLAUDE_CONFIG_DIR", &lost.account);
    env.discover("--state-dir projects/shared").offers([&lost]);
    assert_eq!(mode(&shared), 0o755);
}

#[test]
fn a_year_old_ntm_manifest_hides_nothing() {
    let env = TestEnv::new();
    let lost = env.codex("app").killed();
    let agents = json!([{"type": "cod", "command": "codex -m gpt-6-sol"}]);
    let manifest = json!({"project_dir": lost.cwd, "agents": agents}).to_string();
    let path = env.write(".local/share/ntm/manifests/old.json", manifest);
    set_mtime(&path, lost.started);
    env.discover("").offers([]).has("skipped_ntm", 1);
    set_mtime(&path, env.boot - 365.0 * DAY);
    env.discover("").offers([&lost]);
}
