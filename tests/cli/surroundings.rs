//! A tab has the session's variables, and none of the caller's; and no secret is left lying about.

use crate::support::*;

#[test]
fn a_run_that_was_seen_gets_its_variables_back_and_no_others() {
    let mut env = TestEnv::with_tmux();
    let lost = env.claude("app").written();
    let had = [
        ("AWS_PROFILE", "read only"),
        ("VIRTUAL_ENV", "/app/.venv"),
        ("STAGE", "it's test"),
        ("MY_TOKEN", "dummy-secret"),
    ];
    env.set("PFR_KEEP_ENV", "STAGE,MY_TOKEN");
    had.iter()
        .for_each(|(name, value)| _ = env.set(name, value));
    let agent = env.start_agent(&lost, &[]);
    had.iter().for_each(|(name, _)| _ = env.unset(name));
    env.pfr("list").success();
    agent.end(Signal::KILL);
    env.write(".bashrc", "export AWS_PROFILE=staging KUBECONFIG=/prod");
    env.pfr("-y").success().says("it had MY_TOKEN");
    let variables = &env.launch(&lost).variables;
    assert!(
        had[..3]
            .iter()
            .all(|(name, value)| variables[*name] == *value),
        "{variables:?}"
    );
    assert!(
        variables["PATH"].starts_with("/app/.venv/bin:") && !variables.contains_key("KUBECONFIG")
    );
    assert!(!env.has_stored("dummy-secret"));
}

#[test]
fn the_callers_project_and_agent_reach_neither_the_terminal_nor_the_tab() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    let path = format!("/other/.venv/bin:{}:/usr/bin:/bin", env.bin.display());
    env.pfr(&format!("CLAUDECODE=1 GIT_EDITOR=true VIRTUAL_ENV=/other/.venv CLAUDE_CONFIG_DIR=/other PATH={path} -y")).success();
    for event in env.calls("tmux").into_iter().chain([env.launch(&lost)]) {
        let is_callers =
            |(name, value): &(&String, &String)| *name == "GIT_EDITOR" || value.contains("/other");
        assert_eq!(
            event.variables.iter().find(is_callers),
            None,
            "{}",
            event.program
        );
    }
}

#[test]
fn no_key_is_stored_and_none_is_in_a_command_line_that_lasts() {
    const KEY: &str = "sk-dummy-0123456789abcdefghij";
    let env = TestEnv::with_tmux();
    let lost = env
        .claude("app")
        .turn(&format!("private words, and {KEY}"))
        .killed();
    env.pfr("PFR_STATUS_TAB=0 PFR_CLAUDE_CMD='SOME_KEY=dummy-secret claude' -y")
        .success()
        .lacks("dummy");
    let variables = env.launch(&lost).variables;
    assert_eq!(
        Vec::from_iter(
            variables
                .iter()
                .filter(|(_, value)| value.contains("dummy-secret"))
                .map(|(name, _)| name)
        ),
        ["SOME_KEY"]
    );
    assert!(!env.has_stored("dummy-secret") && !env.has_stored(KEY));
    let shell = pfr::system::process::Process::of(env.tabs()[0].pid)
        .unwrap()
        .argv;
    let server = env
        .calls("tmux")
        .into_iter()
        .find(|call| call.args.contains(&"new-session".into()))
        .unwrap()
        .args;
    assert!(
        ![shell, server]
            .concat()
            .iter()
            .any(|word| word.contains("dummy") || word.contains("private"))
    );
}

#[test]
fn an_rc_file_that_starts_a_multiplexer_or_another_bash_still_gets_its_session() {
    for rc in [
        "[ -z \"$TMUX\" ] && exec tmux attach",
        "eval \"$(zellij setup --generate-auto-start bash)\"",
        "[ -n \"$AGAIN\" ] || AGAIN=1 exec bash",
    ] {
        let mut env = TestEnv::with_tmux();
        env.terminal("wezterm");
        let [lost] = env.lost();
        env.write(".bashrc", rc);
        env.install_script("zellij", r#"echo '[ -n "$ZELLIJ" ] || exit'"#);
        env.pfr("-y").success();
        let variables = env.launch(&lost).variables;
        assert!(
            !variables.contains_key("TMUX") && !variables.contains_key("ZELLIJ"),
            "{rc}"
        );
    }
}

#[test]
fn a_shell_whose_aliases_cannot_be_read_keeps_no_bypass() {
    let mut env = TestEnv::with_tmux();
    env.set("SHELL", "/usr/bin/nu");
    let lost = env
        .claude("app")
        .permission_mode("bypassPermissions")
        .turn("work")
        .killed();
    env.pfr("-y").success().says("PFR_CLAUDE_CMD");
    assert_eq!(env.launch(&lost).args.last().unwrap(), "default");
}

#[test]
fn a_checkout_on_another_branch_and_a_transcript_that_claude_will_delete_are_named() {
    let mut env = TestEnv::new();
    env.boot_at(now() - MINUTE);
    let lost = env.claude("app").at(env.boot - 35.0 * DAY).killed();
    write(&lost.cwd.join(".git/HEAD"), "ref: refs/heads/release\n");
    env.pfr("-n")
        .says("now on release")
        .says("deletes transcripts after 30 days");
    std::fs::remove_file(&lost.path).unwrap();
    env.pfr("--last-plan -n")
        .says("will be skipped: its transcript is gone");
}

#[test]
fn a_missing_temporary_folder_and_tight_limits_stop_nothing() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    for limit in ["-u 1", "-f 1"] {
        let mut limited = env.program("bash");
        limited.args([
            "-c",
            &format!("ulimit {limit}; exec \"$0\" -n"),
            env!("CARGO_BIN_EXE_pfr"),
        ]);
        assert!(env.run(&mut limited, "").code.is_some(), "{limit}");
    }
    env.pfr("TMPDIR=/gone -y").success();
    env.launch(&lost);
}

#[test]
fn a_plan_is_saved_through_a_link() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    let target = env.write("target.json", "");
    std::os::unix::fs::symlink(&target, env.home.join("link.json")).unwrap();
    env.pfr("-n --save-plan link.json").success();
    assert!(read(&target).contains(&lost.id));
}

#[test]
fn setup_keeps_a_hard_link_to_the_settings() {
    let env = TestEnv::new();
    env.install(&["systemctl"]);
    env.claude("app").quit();
    std::fs::hard_link(
        env.write(".claude/settings.json", "{}"),
        env.home.join("dotfile"),
    )
    .unwrap();
    env.pfr("setup -y");
    assert!(read(&env.home.join("dotfile")).contains("SessionStart"));
}
