//! Sessions under several account folders.

use crate::support::*;

#[test]
fn each_session_is_resumed_under_the_account_that_holds_it() {
    let mut env = TestEnv::with_tmux();
    let sessions = [
        env.claude("app").killed(),
        env.claude("app").account(".claude-work").killed(),
        env.claude("app").account("set").killed(),
        env.codex("app").killed(),
        env.codex("app").account(".codex-personal").killed(),
    ];
    env.set("CLAUDE_CONFIG_DIR", &sessions[2].account);
    env.pfr("-y").success();
    let accounts = sessions.each_ref().map(|session| {
        let variables = env.launch(session).variables;
        let variable = if session.agent == "claude" {
            "CLAUDE_CONFIG_DIR"
        } else {
            "CODEX_HOME"
        };
        variables.get(variable).map(Into::into)
    });
    // Naming ~/.claude would make Claude look for .claude.json inside it.
    assert_eq!(accounts[0], None);
    for index in [1, 2, 4] {
        assert_eq!(accounts[index], Some(sessions[index].account.clone()));
    }
}

#[test]
fn root_flags_repeat_and_the_ledger_remembers_the_accounts() {
    let env = TestEnv::new();
    let sessions = ["one", "two"].map(|account| env.claude("app").account(account).killed());
    env.discover("--claude-root one/projects --claude-root two/projects")
        .offers(&sessions);
    env.discover("").offers(&sessions);
}

#[test]
fn a_backup_copy_of_an_account_adds_nothing() {
    let env = TestEnv::new();
    let [lost, quit_since] = env.lost();
    let copy = ["-Rp", ".claude", ".claude-backup"];
    env.run(env.program("cp").args(copy), "").success();
    quit_since.sweep(env.boot - 10.0);
    env.claude("job-1")
        .id(&quit_since.id)
        .at(env.boot - 10.0)
        .quit();
    let found = env.discover("");
    found.offers([&lost]).maybe([]);
    assert_eq!(found.entry(&lost)["path"], json!(lost.path));
}

#[test]
fn a_logged_out_account_stops_its_own_launches_and_no_others() {
    let env = TestEnv::with_tmux();
    let fine = [env.claude("app").killed(), env.codex("app").killed()];
    let out = [(); 3].map(|()| env.claude("app").account(".claude-work").killed());
    write(&out[0].account.join(protocol::LOGIN), "out");
    write(&fine[1].account.join(protocol::LOGIN), "unclear");
    env.pfr("-y").exits(1).says("log");
    let report = env.report();
    report
        .state(&fine[0], "ready")
        .state(&fine[1], "ready")
        .has("verified", 2);
    assert!(out.iter().flat_map(|session| env.launches(session)).count() <= 1);
    for session in &out {
        report.mentions(session, "detail", "log");
    }
}

#[test]
fn accounts_that_share_their_transcripts_are_told_apart_by_the_markers() {
    let env = TestEnv::new();
    let own = env.claude("app").killed();
    let work = env.home.join(".claude-work");
    std::fs::create_dir(&work).unwrap();
    std::os::unix::fs::symlink("../.claude/projects", work.join("projects")).unwrap();
    let shared = env.claude("app").account(".claude-work").killed();
    let found = env.discover("");
    found
        .offers([&own, &shared])
        .mentions(&shared, "resume_cmd", ".claude-work");
    assert!(found.command(&own).starts_with("claude "));
}

#[test]
fn an_account_keeps_its_exact_spelling_from_wherever_that_is_known() {
    let scenes: [fn(&mut TestEnv, &Session, &str); 5] = [
        |env, _, spelled| drop(env.pfr(&format!("CLAUDE_CONFIG_DIR={spelled} -n"))),
        |env, _, _| drop(env.write(".bashrc", "export CLAUDE_CONFIG_DIR=~/.claude-work/")),
        |env, _, _| {
            drop(env.write(
                ".bashrc",
                "alias work='CLAUDE_CONFIG_DIR=\"$HOME/.claude-work/\" claude'",
            ))
        },
        |env, session, spelled| {
            env.hook(
                session,
                dead_pid(),
                &format!("CLAUDE_CONFIG_DIR={spelled}"),
                session_start("resume"),
            )
        },
        |env, session, spelled| {
            let _agent = env
                .set("CLAUDE_CONFIG_DIR", spelled)
                .start_agent(session, &[]);
            env.unset("CLAUDE_CONFIG_DIR").pfr("list");
        },
    ];
    for (index, scene) in scenes.into_iter().enumerate() {
        let mut env = TestEnv::with_tmux();
        let session = env.claude("app").account(".claude-work").killed();
        let spelled = format!("{}/", session.account.display());
        scene(&mut env, &session, &spelled);
        if !env.state("last-plan.json").exists() {
            env.pfr("-n").success();
        }
        env.pfr("--last-plan -y").success();
        assert_eq!(
            env.launch(&session).variables["CLAUDE_CONFIG_DIR"],
            spelled,
            "scene {index}"
        );
    }
}

#[test]
fn the_projects_folder_is_known_under_any_of_its_names() {
    let env = TestEnv::new();
    let inside = env.claude(env.home.join("Code/app")).killed();
    env.claude(env.home.join("other")).killed();
    std::os::unix::fs::symlink("Code", env.home.join("projects")).unwrap();
    env.discover("--projects-only").offers([&inside]);
}
