//! Which conversation a session is, whose it is, and where it ran.

use crate::support::*;

#[test]
fn a_conversation_that_went_on_under_a_new_id_is_offered_under_that() {
    let env = TestEnv::new();
    let background = env.claude("app").envelope(json!({"sessionKind": "bg"}));
    let new = background
        .marker(json!({"kind": "bg"}))
        .turn("later work")
        .killed();
    let moved = json!({"type": "continued-in", "continuedInSessionId": new.id});
    env.claude("app")
        .at(env.boot - HOUR)
        .turn("first draft")
        .record(moved)
        .killed();
    env.discover("").offers([&new]).maybe([]);
}

#[test]
fn a_teammate_is_no_tab_and_its_notice_is_no_prompt() {
    let env = TestEnv::new();
    let notice = "<teammate-message teammate_id=\"reader\">\ndone\n</teammate-message>";
    let lead = env
        .claude("app")
        .turn("split the work")
        .turn(notice)
        .killed();
    let mate = env
        .claude("app")
        .envelope(json!({"teamName": "t", "agentName": "reader"}));
    mate.turn(notice).killed();
    assert_eq!(
        env.discover("").offers([&lead]).entry(&lead)["preview"],
        "split the work"
    );
}

#[test]
fn an_exec_thread_is_a_terminal_session_once_it_is_carried_on_by_hand() {
    let env = TestEnv::new();
    let by = |trigger| json!({"turn_attribution": {"turn_trigger": trigger}});
    let scripted = env
        .codex("app")
        .meta(json!({"originator": "codex_exec", "source": "exec"}))
        .event("task_started", by("exec"));
    scripted.killed();
    let adopted = scripted
        .event("task_started", by("user"))
        .user_item("user.text", "go on")
        .killed();
    env.discover("").offers([&adopted]);
}

#[test]
fn a_forked_or_rewound_thread_shows_the_title_and_prompt_of_its_history() {
    let env = TestEnv::new();
    let first = env.codex("app").title("Lexer work").turn("the kept prompt");
    let kept_records = read(&first.written().path).lines().count();
    std::fs::remove_dir_all(env.home.join(".codex")).unwrap();
    let base = first.turn("the dropped prompt").at(env.boot - HOUR).quit();
    let history =
        json!({"history_base": {"thread_id": base.id, "end_ordinal_exclusive": kept_records}});
    let fork = env.codex("app").meta(history).settings_applied().killed();
    let found = env.discover("");
    assert_eq!(
        [&found.entry(&fork)["title"], &found.entry(&fork)["preview"]],
        ["Lexer work", "the kept prompt"]
    );
}

#[test]
fn of_two_logins_that_share_their_transcripts_each_gets_what_was_typed_in_it() {
    let env = TestEnv::new();
    let [own, work] = env.signalled_together(env.boot - MINUTE);
    std::fs::create_dir_all(env.home.join(".claude-work/sessions")).unwrap();
    std::os::unix::fs::symlink(
        own.account.join("projects"),
        env.home.join(".claude-work/projects"),
    )
    .unwrap();
    for (folder, session) in [(".claude", &own), (".claude-work", &work)] {
        let typed = json!({"display": "go", "timestamp": (session.started * 1e3) as u64, "sessionId": session.id});
        env.write(format!("{folder}/history.jsonl"), format!("{typed}\n"));
    }
    let found = env.discover("");
    let is_work = [&own, &work].map(|session| found.command(session).contains(".claude-work"));
    assert_eq!(is_work, [false, true]);
}

#[test]
fn a_backup_of_an_account_is_no_account() {
    let env = TestEnv::new();
    env.claude("app").account(".claude.bak").killed();
    env.write(".claude.bak/settings.json", "{}");
    env.discover("").offers([]).maybe([]);
}

#[test]
fn a_run_on_another_machine_or_in_a_container_is_never_opened_unasked() {
    for (namespace, said) in [
        ("4026531836", "another machine"),
        ("4026532999", "container"),
    ] {
        let env = TestEnv::with_tmux();
        let domain = format!("linux:0123456789abcdef:pid:[{namespace}]");
        let session = env
            .claude("app")
            .permission_mode("bypassPermissions")
            .turn("go");
        let session = session.marker(json!({"pidDomain": domain})).killed();
        env.discover("")
            .offers([])
            .mentions(&session, "evidence", said);
        session.sweep(now());
        env.pfr("-y").success();
        assert!(env.launches(&session).is_empty());
        assert!(!env.discover("").command(&session).contains("bypass"));
    }
}

#[test]
fn a_codex_thread_that_is_in_use_on_a_machine_with_the_same_files_is_not_lost() {
    let env = TestEnv::new();
    let thread = env.codex("app").at(env.boot + 30.0).killed();
    env.discover("")
        .offers([])
        .mentions(&thread, "evidence", "another machine");
}

#[test]
fn a_daemons_thread_whose_tab_has_closed_can_be_restored_at_once() {
    let mut env = TestEnv::with_tmux().long_up();
    let [closed, shown] = [HOUR, MINUTE].map(|ago| env.codex("app").at(now() - ago).killed());
    let _daemon = env.start_daemon(&[&closed, &shown]);
    set_mtime(&shown.marker, now() + 1.0);
    env.process_table(&[
        "codex app-server --listen unix:// --managed-daemon",
        "codex",
    ]);
    env.pfr(&format!("restore {}", closed.id))
        .success()
        .lacks("already running");
    env.launch(&closed);
}
