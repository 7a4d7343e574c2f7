//! Telling a session that is on screen from one that only looks so.

use crate::support::*;

#[test]
fn a_marker_whose_pid_went_to_another_process_is_stale() {
    let env = TestEnv::new();
    let pid = std::process::id();
    let lost = env.claude("app").marker(json!({"pid": pid})).killed();
    change_folder(&lost.account.join("sessions"), lost.started, || {
        let reused = lost.marker.with_file_name(format!("{pid}.json"));
        std::fs::rename(&lost.marker, reused).unwrap();
    });
    env.discover("").offers([&lost]).has("skipped_running", 0);
}

#[test]
fn a_marker_whose_pid_and_start_both_recur_after_a_boot_is_stale() {
    let env = TestEnv::new();
    let bystander = Process::start(env.program("sleep").arg("600"));
    let own = protocol::claude_marker(bystander.pid(), "", &env.home, now());
    let recurring = json!({"pid": own["pid"], "procStart": own["procStart"]});
    let lost = env.claude("app").marker(recurring).killed();
    env.discover("").offers([&lost]).has("skipped_running", 0);
}

#[test]
fn only_an_agents_own_command_line_counts() {
    let mut env = TestEnv::new();
    let [lost] = env.lost();
    let lines = [
        format!("vim {}", lost.path.display()),
        format!("grep claude --resume {}", lost.id),
        format!("bash -lic claude --resume {}", lost.id),
    ];
    env.process_table(&lines.each_ref().map(String::as_str));
    env.discover("").offers([&lost]);
}

#[test]
fn the_marker_beats_a_command_line_that_names_the_session_before_a_clear() {
    let env = TestEnv::new();
    let [named, shown] = env.lost();
    env.discover("");
    let agent = env.start_agent(&named, &["--resume", &named.id]);
    let marker = named.marker.with_file_name(format!("{}.json", agent.pid()));
    write(&marker, read(&marker).replace(&named.id, &shown.id));
    let found = env.discover("--force-reopen");
    assert_eq!(found.entry(&shown)["is_running"], true);
    found.has("skipped_running", 0);
    env.discover("").has("skipped_running", 1);
}

#[test]
fn probing_a_held_lock_leaves_it_in_place() {
    let env = TestEnv::new();
    let thread = env.codex("app").killed();
    let _agent = env.start_agent(&thread, &[]);
    env.discover("")
        .offers([])
        .maybe([])
        .has("skipped_running", 1);
    assert!(
        std::fs::File::open(&thread.marker)
            .unwrap()
            .try_lock()
            .is_err()
    );
}

#[test]
fn a_thread_that_the_daemon_holds_is_running_only_while_a_tui_is_left() {
    let mut env = TestEnv::new().long_up();
    let thread = env
        .codex("app")
        .at(now() - MINUTE)
        .prompt("a long job")
        .killed();
    let daemon = env.start_daemon(&[&thread]);
    env.codex_log_of(daemon.pid()).loaded(&thread);
    let serving = "codex app-server --listen unix:// --managed-daemon";
    env.process_table(&[serving, "codex"]);
    env.discover("").offers([]).has("skipped_running", 1);
    env.codex_log_of(daemon.pid()).reset(now());
    env.process_table(&[serving]);
    env.discover("").offers([&thread]).has("mode", "hangup");
}

#[test]
fn a_process_table_that_cannot_be_read_is_not_an_empty_one() {
    let env = TestEnv::with_tmux();
    let [session] = env.timed([10.0]);
    env.write("table", format!("claude --resume {}\n", session.id));
    env.discover("--ps-file table").has("skipped_running", 1);
    env.pfr("--ps-file gone -y").says("gone");
    assert!(env.tabs().is_empty());
}

#[test]
fn a_process_that_is_older_than_a_marker_does_not_own_it() {
    let env = TestEnv::new();
    let bystander = Process::start(env.program("sleep").arg("600"));
    let of = |pid: u32, start: Value| json!({"pid": pid, "procStart": start});
    let earlier = protocol::mac_date(now() - HOUR).into();
    let lost = [
        env.claude("app")
            .at(now() + 5.0)
            .marker(of(bystander.pid(), earlier)),
        // On a Mac this is launchd, whose start is hidden.
        env.claude("app").marker(of(1, Value::Null)),
    ];
    let lost = lost.map(|session| session.killed());
    env.discover("").offers(&lost);
}

#[test]
fn a_marker_of_the_other_system_is_from_another_machine() {
    let env = TestEnv::new();
    let domain = if MACOS {
        format!("linux:{}:pid:[4026531836]", "0a".repeat(16))
    } else {
        "darwin".into()
    };
    let shared = env
        .claude("app")
        .marker(json!({"pidDomain": domain}))
        .killed();
    env.discover("")
        .offers([])
        .maybe([&shared])
        .mentions(&shared, "evidence", "another machine");
}

#[test]
fn an_agent_that_outlives_its_terminal_is_listed_with_its_pid() {
    let env = TestEnv::with_tmux();
    let session = env.claude("app").at(now()).written();
    let mut shell = env.program("sh");
    let line = format!("claude --resume {} >/dev/null 2>&1 &", session.id);
    env.run(shell.args(["-c", &line]), "").success();
    wait_until("it is ready", || {
        env.events_of(&session).iter().any(|it| it.what == "ready")
    });
    let kill = format!("kill {}", env.launch(&session).pid);
    env.discover("")
        .maybe([&session])
        .has("skipped_running", 0)
        .mentions(&session, "evidence", &kill);
    env.pfr("-y").says(&kill);
    assert!(env.tabs().is_empty());
}

#[test]
fn an_empty_argument_is_saved_as_it_is_and_no_variable_with_it() {
    let mut env = TestEnv::new();
    env.set("AAA_KEY", "sk-secret");
    let session = env.claude("app").at(now()).written();
    let agent = env.start_agent(&session, &["--tools", "", "--strict-mcp-config"]);
    env.discover("");
    agent.end(Signal::KILL);
    env.discover("")
        .mentions(&session, "resume_cmd", "--tools '' --strict-mcp-config");
    assert!(!env.has_stored("sk-secret"));
}
