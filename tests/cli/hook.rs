//! `pfr hook claude`: what Claude's SessionStart and SessionEnd add to the ledger.

use crate::support::*;

#[test]
fn a_hang_up_is_told_from_a_quit_and_an_ending_deletes_nothing() {
    let mut env = TestEnv::new();
    let [hung_up, quit, cut] = [(); 3].map(|()| env.claude("app").at(now()).written());
    let agents = [&hung_up, &quit, &cut].map(|session| {
        let agent = env.start_agent(session, &[]);
        env.hook(session, agent.pid(), "", session_start("startup"));
        agent
    });
    let [first, second, third] = agents;
    // Ctrl-D and a signal leave the same files; only the reason differs.
    for (session, agent, reason) in [
        (&quit, second, "prompt_input_exit"),
        (&hung_up, first, "other"),
    ] {
        let pid = agent.pid();
        agent.end(Signal::TERM);
        env.hook(session, pid, "", session_end(reason));
    }
    let marker = cut.marker.with_file_name(format!("{}.json", third.pid()));
    env.power_cut();
    std::fs::remove_file(marker).unwrap();
    env.discover("").offers([&hung_up, &cut]).maybe([]);
}

#[test]
fn one_sessions_hang_up_is_a_loss_only_with_the_hooks_word() {
    let env = TestEnv::new();
    let session = env.claude("app").at(now()).written();
    let agent = env.start_agent(&session, &[]);
    let pid = agent.pid();
    env.hook(&session, pid, "", session_start("startup"));
    agent.end(Signal::HUP);
    env.hook(&session, pid, "", session_end("other"));
    env.discover("").offers([&session]).has("mode", "hangup");
}

#[test]
fn headless_runs_and_cursors_payloads_are_ignored() {
    let env = TestEnv::new();
    let cursor = merged(
        session_start("startup"),
        &json!({"cursor_version": "2.4.1"}),
    );
    let cases = [
        (
            "CLAUDE_CODE_SESSION_ATTENDED=0 CLAUDE_CODE_ENTRYPOINT=sdk-cli",
            session_start("startup"),
            false,
        ),
        (
            "CLAUDE_CODE_SESSION_ATTENDED=0",
            session_start("startup"),
            false,
        ),
        ("", cursor, false),
        ("", session_start("startup"), true),
    ];
    for (variables, payload, is_recorded) in cases {
        let session = env.claude("app").at(now()).written();
        env.hook(&session, std::process::id(), variables, payload);
        assert_eq!(env.has_stored(&session.id), is_recorded, "{variables}");
    }
}

#[test]
fn an_end_without_a_start_does_not_revive_a_closed_session() {
    let env = TestEnv::new();
    let closed = env.claude("app").at(env.boot - DAY).quit();
    env.hook(&closed, dead_pid(), "", session_end("other"));
    env.discover("").offers([]);
}

#[test]
fn it_is_silent_and_exits_0_whatever_happens() {
    let env = TestEnv::new();
    let escaping = merged(
        session_start("startup"),
        &json!({"session_id": "../../owned", "cwd": "/"}),
    );
    let inputs = [
        "",
        "[]",
        "{\"session_id\":",
        "{\"session_id\":7}",
        &escaping.to_string(),
        &"[".repeat(20 << 20),
    ];
    for input in inputs {
        env.run(&mut env.command("hook claude"), input)
            .success()
            .silent();
    }
    assert!(!env.has_stored("owned"));
    env.pfr("hook clippy").success().silent();

    let session = env.claude("app").written();
    env.write("file", "");
    for variables in [
        "PFR_STATE_DIR=file/state",
        "PFR_WINDOW=soon PFR_DRIVER=xterm",
        "CLAUDE_PID=x",
    ] {
        env.hook(&session, dead_pid(), variables, session_start("startup"));
    }
}

#[test]
fn launch_flags_come_back_and_prompts_selectors_and_credentials_do_not() {
    let cases = [
        (
            "--add-dir /usr --agent reviewer",
            "--add-dir /usr --agent reviewer",
        ),
        (
            "--mcp-config=/etc/mcp.json --session-id ID",
            "--mcp-config /etc/mcp.json",
        ),
        (
            "--disallowedTools Bash Edit --continue",
            "--disallowedTools Bash Edit",
        ),
        ("--dangerously-skip-permissions build --fork-session", ""),
        ("--mcp-config {\"token\":\"dummy-secret\"}", ""),
        (
            "--settings {\"apiKey\":\"dummy-secret\"} --unknown-flag value",
            "",
        ),
    ];
    let mut env = TestEnv::new();
    let started = cases.map(|(args, _)| {
        let session = env.claude("app").at(now()).written();
        let args = args.replace("ID", &session.id);
        let agent = env.start_agent(&session, &args.split(' ').collect::<Vec<_>>());
        env.hook(&session, agent.pid(), "", session_start("startup"));
        (session, agent)
    });
    env.power_cut();
    let found = env.discover("");
    for ((session, _), (args, kept)) in started.iter().zip(cases) {
        let command = found.command(session).replace('=', " ");
        let added = command
            .replace("claude --resume ID", "")
            .replace("--model claude-opus-5-6 --permission-mode default", "");
        assert_eq!(added.trim(), kept, "started with {args}");
    }
    assert!(!env.has_stored("dummy-secret"));

    env.write(".bashrc", "alias cc='claude --agent reviewer'\n");
    let command = env.discover("").command(&started[0].0);
    assert!(
        command.contains("--add-dir") && command.matches("--agent").count() == 1,
        "{command}"
    );
}

#[test]
fn an_agent_that_does_not_name_its_pid_is_still_seen_to_be_running() {
    let env = TestEnv::new();
    let session = env.claude("app").at(now()).written();
    let agent = env.home.join("claude");
    // Not /bin/sh, which on macOS only starts another shell.
    std::os::unix::fs::symlink("/bin/bash", &agent).unwrap();
    let payload = merged(session_start("startup"), &json!({"session_id": session.id}));
    let mut command = env.program(agent);
    command.args([
        "-c",
        r#""$0" hook claude; "$0" list; true"#,
        env!("CARGO_BIN_EXE_pfr"),
    ]);
    env.run(&mut command, &payload.to_string())
        .says("running (1)");
}
