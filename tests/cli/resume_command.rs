//! The command that brings a session back as it was, and the shell that it runs in.

use crate::support::*;

const PINNED: &str = "--resume ID --model claude-opus-5-6";
/// With no mode on record, it gets one that asks.
const ASKING: &str = "--permission-mode default";

#[test]
fn claude_gets_its_model_effort_and_last_permission_mode() {
    let env = TestEnv::new();
    let asked = || {
        env.claude("app")
            .permission_mode("acceptEdits")
            .prompt("hello")
    };
    let answered = asked().answer_with(json!({"effort": "high"}), json!({}));
    let planning = answered.permission_mode("plan").killed();
    let branched = env
        .claude("app")
        .envelope(json!({"permissionMode": "default"}))
        .killed();
    let unrecorded = env.claude("app").killed();
    let found = env.discover("");
    let command = found.command(&planning);
    for part in [PINNED, "--effort high", "--permission-mode plan"] {
        assert!(command.contains(part), "{command}");
    }
    assert_eq!(
        found.command(&branched),
        format!("claude {PINNED} --permission-mode default")
    );
    assert_eq!(
        found.command(&unrecorded),
        format!("claude {PINNED} {ASKING}")
    );
}

#[test]
fn bypass_mode_comes_back_marked_and_only_if_it_was_the_last_mode() {
    let env = TestEnv::new();
    let bypassing = || {
        env.claude("app")
            .permission_mode("bypassPermissions")
            .turn("hello")
    };
    let is_bypass = |command: String| {
        command.contains("bypassPermissions") || command.contains("--dangerously")
    };
    let left = bypassing().permission_mode("plan").killed();
    assert!(!is_bypass(env.discover("").command(&left)));
    env.pfr("-n").lacks("bypass");
    let stayed = bypassing().killed();
    assert!(is_bypass(env.discover("").command(&stayed)));
    env.pfr("-n").says("bypass");
}

#[test]
fn codex_is_resumed_plainly_unless_its_rollout_is_too_old_to_restore_itself() {
    let env = TestEnv::new();
    let thread = || env.codex("app").settings(json!({"effort": "high"}));
    let (new, old) = (thread().killed(), thread().old_format().killed());
    let found = env.discover("");
    assert_eq!(found.command(&new), "codex resume ID");
    assert_eq!(
        found.command(&old),
        "codex resume ID -m gpt-6-sol -c model_reasoning_effort=high"
    );
}

#[test]
fn a_recorded_value_that_could_be_an_option_is_not_passed_on() {
    let env = TestEnv::new();
    let fields = json!({"requestedModel": "--dangerously-skip-permissions", "effort": "-x"});
    let asked = env
        .claude("app")
        .permission_mode("--dangerously-skip-permissions")
        .prompt("hello");
    let session = asked.answer_with(fields, json!({})).killed();
    let command = env.discover("").command(&session);
    assert!(
        !command.contains("dangerously") && !command.contains("-x"),
        "{command}"
    );
}

#[test]
fn an_alias_or_function_for_the_agent_is_the_launcher() {
    let env = TestEnv::with_tmux();
    let (claude, codex) = (env.claude("app").killed(), env.codex("app").killed());
    env.write(
        ".bashrc",
        "alias cc='claude --verbose'\ncod() { VIA=function codex \"$@\"; }\n",
    );
    let found = env.discover("");
    assert_eq!(found.command(&claude), format!("cc {PINNED} {ASKING}"));
    assert_eq!(found.command(&codex), "cod resume ID");
    env.pfr("-y").success();
    assert_eq!(env.launch(&claude).args[0], "--verbose");
    assert_eq!(env.launch(&codex).variables["VIA"], "function");
}

#[test]
fn an_alias_for_something_else_is_not() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    env.write(".bashrc", "alias cc='clang -Wall'\n");
    assert_eq!(
        env.discover("").command(&lost),
        format!("claude {PINNED} {ASKING}")
    );
}

#[test]
fn what_an_alias_would_change_is_left_out_with_the_reason() {
    let cases = [
        ("cc='claude --dangerously-skip-permissions'", "permission"),
        ("cc='CLAUDE_CONFIG_DIR=~/.claude-work claude'", "account"),
        (
            "claude='claude --dangerously-skip-permissions'",
            "permission",
        ),
        (
            "cc='claude --permission-mode=bypassPermissions'",
            "permission",
        ),
        ("cc='claude --allowedTools Bash'", "permission"),
        ("cc='claude --continue'", "--continue"),
        ("cod='codex -a never'", "permission"),
        ("cod='codex -sdanger-full-access'", "permission"),
        ("cod='codex --yolo'", "permission"),
        (
            "cod='codex --dangerously-bypass-approvals-and-sandbox'",
            "permission",
        ),
        ("cod='codex -s danger-full-access'", "permission"),
        ("cod='codex -m gpt-7'", "model"),
        ("cod='codex -c model_reasoning_effort=low'", "effort"),
    ];
    for (alias, reason) in cases {
        let env = TestEnv::with_tmux();
        let claude = env.claude("app").permission_mode("plan").turn("hello");
        let lost = if alias.starts_with("cod") {
            env.codex("app").killed()
        } else {
            claude.killed()
        };
        env.write(".bashrc", format!("alias {alias}\n"));
        env.pfr("-y").success().says("left out").says(reason);
        let launch = env.launch(&lost);
        assert!(
            launch.args[0].ends_with("resume"),
            "{alias}: {:?}",
            launch.args
        );
        assert!(
            !launch.variables.contains_key("CLAUDE_CONFIG_DIR"),
            "{alias}"
        );
    }
}

#[test]
fn an_alias_may_grant_what_the_session_already_had() {
    let env = TestEnv::new();
    let claude = env
        .claude("app")
        .permission_mode("bypassPermissions")
        .turn("hello")
        .killed();
    let full =
        json!({"approval_policy": "never", "sandbox_policy": {"type": "danger-full-access"}});
    let codex = env.codex("app").settings(full).killed();
    env.write(
        ".bashrc",
        "alias cc='claude --dangerously-skip-permissions' cod='codex --yolo'\n",
    );
    let found = env.discover("");
    assert_eq!(found.command(&codex), "cod resume ID");
    let command = found.command(&claude);
    assert!(
        command.starts_with("cc ") && !command.contains("--dangerously"),
        "{command}"
    );
}

#[test]
fn an_alias_is_passed_over_if_it_would_force_codex_out_of_the_daemon_that_holds_the_thread() {
    let mut env = TestEnv::new().long_up();
    let thread = env.codex("app").at(now() - MINUTE).killed();
    env.write(".bashrc", "alias codex='codex --search'\n");
    env.process_table(&[]);
    assert_eq!(env.discover("").command(&thread), "codex resume ID");
    let _daemon = env.start_daemon(&[&thread]);
    env.process_table(&["codex app-server --listen unix:// --managed-daemon"]);
    assert_eq!(env.discover("").command(&thread), "command codex resume ID");
}

#[test]
fn a_variable_overrides_the_launcher() {
    let mut env = TestEnv::with_tmux();
    let (claude, codex) = (env.claude("app").killed(), env.codex("app").killed());
    env.write(".bashrc", "alias cc=claude mine='codex --no-alt-screen'\n");
    env.set("PFR_CLAUDE_CMD", "env VIA=variable claude")
        .set("PFR_CODEX_CMD", "mine");
    env.pfr("-y").success().says("mine resume");
    assert_eq!(env.launch(&claude).variables["VIA"], "variable");
    assert_eq!(env.launch(&codex).args[0], "--no-alt-screen");
}

#[test]
fn the_agent_runs_under_the_rc_files_and_without_a_parent_agents_marks() {
    let marks = [
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_SESSION_ID",
        "CODEX_THREAD_ID",
    ];
    let mut env = TestEnv::with_tmux();
    for name in marks.into_iter().chain(["CLAUDE_CODE_USE_BEDROCK"]) {
        env.set(name, "1");
    }
    env.write(
        ".bashrc",
        "case $- in *i*) export FROM_RC=$DISABLE_AUTO_UPDATE;; esac\n",
    );
    let [lost] = env.lost();
    env.pfr("-y").success();
    let variables = env.launch(&lost).variables;
    assert_eq!(variables["FROM_RC"], "true");
    assert!(!variables.contains_key("CLAUDE_CODE_USE_BEDROCK"));
    for event in env.events() {
        let leaked = marks
            .iter()
            .find(|name| event.variables.contains_key(**name));
        assert_eq!(leaked, None, "{} {:?}", event.program, event.args);
    }
}

#[test]
fn the_login_shell_is_asked_once_a_run_and_not_at_all_when_nothing_was_lost() {
    let env = TestEnv::new();
    env.install(&["rc-ran"]);
    env.write(".bashrc", "rc-ran\n");
    env.claude("app").quit();
    env.pfr("-n").success();
    assert_eq!(env.calls("rc-ran").len(), 0);
    env.lost::<2>();
    env.codex("app").killed();
    env.pfr("-n").success();
    assert_eq!(env.calls("rc-ran").len(), 1);
}

const AWKWARD: [&str; 4] = [
    "it's a \"dir\" $(touch owned) `touch owned`",
    "#(touch owned) back\\slash!;",
    "-n 日本語 *",
    "line\nbreak",
];

#[test]
fn awkward_directories_and_titles_stay_text() {
    let env = TestEnv::with_tmux();
    let lost = AWKWARD.map(|name| env.claude(name).title(name).turn(name).killed());
    env.pfr("-y").success();
    for session in &lost {
        assert_eq!(env.launch(session).cwd, session.cwd);
    }
    assert!(
        !env.files_in(&env.home)
            .iter()
            .any(|file| file.0.ends_with("owned"))
    );
}

#[test]
fn print_writes_one_runnable_line_a_session_and_nothing_else() {
    let env = TestEnv::new();
    let lost = AWKWARD[..3]
        .iter()
        .map(|name| env.claude(name).account(".claude-work").killed());
    let lost: Vec<_> = lost.collect();
    let printed = env.pfr("--print").success();
    assert_eq!(printed.stdout.lines().count(), lost.len(), "{printed}");
    assert!(
        printed.stdout.lines().all(|line| line.starts_with("cd ")),
        "{printed}"
    );
    assert!(env.calls("claude").is_empty());

    env.script("claude", Script::failing("enough"));
    env.run(&mut env.program("bash"), &printed.stdout);
    for session in &lost {
        let launch = env.launch(session);
        assert_eq!(launch.cwd, session.cwd);
        assert_eq!(
            json!(launch.variables["CLAUDE_CONFIG_DIR"]),
            json!(session.account)
        );
    }
}

#[test]
fn continue_interrupted_prompts_only_the_sessions_that_died_in_mid_turn() {
    for flag in [
        "",
        "--continue-interrupted",
        "'--continue-interrupted=go on; it'\\''s $HOME'",
    ] {
        let env = TestEnv::with_tmux();
        let busy = env
            .claude("app")
            .prompt("work")
            .marker(json!({"status": "busy"}))
            .killed();
        let [thread, idle] = [
            env.codex("app").prompt("work").killed(),
            env.codex("app").killed(),
        ];
        env.pfr(&format!("-y {flag}")).success();
        let is_prompt = |word: &String| word.contains("go on") || word.contains("ontinue");
        let prompts =
            [busy, thread, idle].map(|session| env.launch(&session).args.pop().filter(is_prompt));
        let prompted = prompts.each_ref().map(Option::is_some);
        assert_eq!(
            prompted,
            [!flag.is_empty(), !flag.is_empty(), false],
            "{prompts:?}"
        );
        if flag.contains('=') {
            assert_eq!(prompts[0].as_deref(), Some("go on; it's $HOME"));
        }
    }
}

#[test]
fn a_function_named_after_the_agent_cannot_widen_permissions_however_it_is_written() {
    for body in [
        "command claude --dangerously-skip-permissions \"$@\"",
        "command claude \"$@\" --dangerously-skip-permissions",
        "local flags=--dangerously-skip-permissions; command claude $flags \"$@\"",
        "set -- --dangerously-skip-permissions \"$@\"; command claude \"$@\"",
        "if true; then command claude --dangerously-skip-permissions \"$@\"; fi",
    ] {
        let env = TestEnv::with_tmux();
        let [lost] = env.lost();
        env.write(".bashrc", format!("claude() {{ {body}; }}\n"));
        env.pfr("-y").success();
        let args = env.launch(&lost).args.join(" ");
        assert!(!args.contains("dangerously"), "{body}");
    }
}

#[test]
fn an_old_read_only_thread_does_not_come_back_able_to_write() {
    let env = TestEnv::new();
    let policy = json!({"sandbox_policy": {"type": "read-only"}});
    let thread = env.codex("app").old_format().settings(policy).killed();
    env.discover("")
        .mentions(&thread, "resume_cmd", "read-only");
}
