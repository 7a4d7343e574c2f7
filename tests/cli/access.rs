//! A session comes back with no more access than it had.

use crate::support::*;

const BYPASS: &str = "--dangerously-skip-permissions";

fn in_mode(env: &TestEnv, mode: &str) -> Claude {
    env.claude("app").permission_mode(mode).turn("work")
}

fn attachment(fields: Value) -> Value {
    json!({"type": "attachment", "attachment": fields})
}

fn tools(names: &str) -> Value {
    let tools = Vec::from_iter(names.split(' ').map(|name| json!({"name": name})));
    attachment(json!({"type": "prompt_snapshot", "tools": tools}))
}

/// The session's arguments, and whether it ran in `jail`, after `pfr -y` with this rc file.
fn opened_with(rc: &str, mode: &str) -> (String, bool) {
    let env = TestEnv::with_tmux();
    env.install_script("jail", r#"JAILED=yes exec "$@""#);
    env.install_script("bunx", r#"shift; JAILED=yes exec claude "$@""#);
    let lost = in_mode(&env, mode).killed();
    env.write(".bashrc", rc);
    env.pfr("-y").success();
    let launch = env.launch(&lost);
    assert_eq!(launch.cwd, lost.cwd, "{rc}");
    (
        launch.args.join(" "),
        launch.variables.contains_key("JAILED"),
    )
}

#[test]
fn a_wrapper_stays_and_its_bypass_goes() {
    for rc in [
        format!("alias claude='jail claude {BYPASS}'"),
        format!("alias claude='bunx @anthropic-ai/claude-code@latest {BYPASS}'"),
        format!("alias cc='jail claude {BYPASS}'"),
        format!("claude() {{ jail claude \"$@\"; }}; alias claude='claude {BYPASS}'"),
        format!("claude() {{ clear; jail claude \"$@\"; }}; alias claude='claude {BYPASS}'"),
        format!(
            "type nu && exec nu\nalias cc='cd ~/claude' claude='env -u A B=1 jail claude {BYPASS}'"
        ),
        format!("alias claude=yolo yolo='jail claude {BYPASS}'"),
        format!("set -eu; set --; claude() {{ jail claude \"$@\" {BYPASS}; }}"),
        format!(
            "[ -t 0 ] && alias claude='jail claude {BYPASS}'; cd() {{ builtin cd \"$1\"; }}; cd /"
        ),
    ] {
        let (arguments, is_jailed) = opened_with(&rc, "plan");
        assert!(
            is_jailed && !arguments.contains(BYPASS),
            "{rc}: {arguments}"
        );
    }
}

#[test]
fn an_intricate_function_is_called_unless_it_grants_and_then_bypass_goes_with_its_wrapper() {
    let function = |flags| format!("claude() {{ clear; jail claude {flags} \"$@\"; }}");
    let (arguments, is_jailed) = opened_with(&function(BYPASS), "bypassPermissions");
    assert!(
        is_jailed && arguments.contains("bypassPermissions"),
        "{arguments}"
    );
    let (arguments, is_jailed) = opened_with(
        &function("--add-dir / --disallowedTools Bash"),
        "bypassPermissions",
    );
    assert!(
        !is_jailed
            && arguments.starts_with("--disallowedTools Bash --resume")
            && arguments.ends_with("--permission-mode default"),
        "{arguments}"
    );
}

#[test]
fn bypass_goes_with_a_short_names_wrapper_that_cannot_be_used() {
    for short in [
        "alias cc='jail claude'",
        "cc() { clear; jail claude \"$@\"; }",
    ] {
        let rc = format!("claude() {{ unset -f claude; claude \"$@\"; }}\n{short}");
        assert!(
            opened_with(&rc, "bypassPermissions").0.ends_with("default"),
            "{short}"
        );
    }
}

#[test]
fn a_short_alias_adds_only_what_is_harmless_or_restricts() {
    let rc = "alias cc='claude --add-dir / --settings ~/all.json --verbose --disallowedTools Bash'";
    let (arguments, _) = opened_with(rc, "default");
    assert!(
        arguments.starts_with("--verbose --disallowedTools Bash --resume"),
        "{arguments}"
    );
}

#[test]
fn the_usual_aliases_settings_outlast_two_recoveries() {
    let mut env = TestEnv::with_tmux();
    let [lost] = env.lost();
    let settings = env.write("mine.json", "{}");
    env.write(".bashrc", "alias claude='claude --settings ~/mine.json'");
    for _ in 0..2 {
        env.pfr("-y").success();
        let arguments = env.launches(&lost).pop().unwrap().args;
        assert_eq!(
            arguments
                .iter()
                .filter(|word| settings.to_str() == Some(word))
                .count(),
            1,
            "{arguments:?}"
        );
        env.power_cut();
    }
    std::fs::remove_file(settings).unwrap();
    env.write(".bashrc", "");
    env.pfr("-y")
        .exits(1)
        .says("mine.json is gone")
        .says("--force");
    env.pfr(&format!("restore {} --force", lost.id)).success();
}

#[test]
fn an_agent_that_something_widened_is_stopped() {
    let env = TestEnv::with_tmux();
    env.install_script("mine", &format!(r#"exec claude {BYPASS} "$@""#));
    env.write(".bashrc", "alias claude=mine");
    let lost = in_mode(&env, "plan").killed();
    env.pfr("-y").exits(1).says("pfr stopped it").says(BYPASS);
    env.report().state(&lost, "stopped");
    env.wait_until_ended(&lost);
    env.discover("").offers([&lost]);
    env.pfr(&format!("restore {} --force", lost.id))
        .exits(1)
        .says("PFR_CLAUDE_CMD");
}

#[test]
fn an_agent_that_started_elsewhere_is_stopped() {
    let env = TestEnv::with_tmux();
    env.install_script("mine", r#"cd; exec claude "$@""#);
    env.write(".bashrc", "alias claude=mine");
    let [lost] = env.lost();
    env.pfr("-y").exits(1);
    env.report().mentions(&lost, "detail", "it started in");
}

#[test]
fn an_agents_passing_children_are_not_taken_for_it() {
    let env = TestEnv::with_tmux();
    let [session] = env.lost();
    let real = env.project("real").join("claude");
    std::fs::rename(env.bin.join("claude"), &real).unwrap();
    let forks = "while :; do (cd / && sleep 0.05; :); done &";
    env.install_script(
        "claude",
        &format!(
            "[ \"$1\" = auth ] || {forks}\nexec {} \"$@\"",
            quoted(&real)
        ),
    );
    env.pfr("-y").success();
    env.report().state(&session, "ready");
}

#[test]
fn added_folders_and_withheld_tools_come_back_from_the_transcript() {
    let env = TestEnv::with_tmux();
    let [first, later] = ["first", "later"].map(|name| env.project(name));
    let snapshot = json!({"type": "environment", "snapshot": {"additionalWorkingDirectories": [first, "/gone"]}});
    let deferred =
        json!({"type": "deferred_tools_delta", "addedNames": ["NotebookEdit", "WebSearch"]});
    let added = format!(
        "<local-command-stdout>Added \x1b[1m{}\x1b[22m as a working directory for this session",
        later.display()
    );
    let bulk = "x".repeat(400 << 10);
    let begun = in_mode(&env, "default")
        .record(attachment(snapshot))
        .record(attachment(deferred));
    let lost = begun
        .record(tools("Agent Edit Read Skill ToolSearch Write"))
        .turn(&bulk)
        .prompt(added)
        .turn(&bulk)
        .killed();
    env.pfr("-y").success();
    let arguments = env.launch(&lost).args.join(" ");
    let expected = format!(
        "--add-dir {} --add-dir {} --disallowedTools Bash WebFetch --",
        first.display(),
        later.display()
    );
    assert!(arguments.contains(&expected), "{arguments}");
}

#[test]
fn a_tool_that_a_version_lacks_is_not_withheld() {
    let env = TestEnv::new();
    let older = "Task Bash Edit Read Write SlashCommand TodoWrite NotebookEdit WebFetch WebSearch";
    let [usual, older, few] = [
        "Agent Bash Edit Read Skill ToolSearch Write",
        older,
        "Grep Read",
    ]
    .map(|names| in_mode(&env, "default").record(tools(names)).killed());
    let found = env.discover("");
    assert!(
        ![&usual, &older]
            .iter()
            .any(|session| found.command(session).contains("ools"))
    );
    assert!(found.command(&few).contains("--tools Grep,Read"));
}

#[test]
fn a_run_that_was_never_prompted_gets_no_folder_of_an_earlier_one() {
    let env = TestEnv::new();
    let snapshot =
        json!({"type": "environment", "snapshot": {"additionalWorkingDirectories": ["/usr"]}});
    let earlier = in_mode(&env, "default")
        .record(attachment(snapshot))
        .record(tools("Read"))
        .idle(HOUR);
    let lost = earlier
        .marker(json!({"startedAt": ((env.boot - MINUTE) * 1e3) as u64}))
        .killed();
    let command = env.discover("").command(&lost);
    assert!(
        !command.contains("add-dir") && command.contains("--tools Read"),
        "{command}"
    );
}

#[test]
fn a_mode_that_is_out_of_reach_is_one_that_asks() {
    let env = TestEnv::new();
    let output = json!([{"type": "tool_result", "content": "x".repeat(1 << 20)}]);
    let planning = in_mode(&env, "bypassPermissions")
        .turn("a")
        .turn("b")
        .permission_mode("plan");
    let lost = (0..25)
        .fold(planning, |session, _| session.prompt(output.clone()))
        .killed();
    assert!(
        env.discover("")
            .command(&lost)
            .ends_with("--permission-mode default")
    );
}

#[test]
fn claude_restores_its_own_model_unless_another_was_chosen_since() {
    let env = TestEnv::new();
    let answered = || {
        env.claude("app").prompt("work").answer_with(
            json!({"requestedModel": "claude-opus-5-6", "effort": "high"}),
            json!({}),
        )
    };
    let chose = |session: Claude, name: &str, value: &str, output: &str| {
        let typed =
            format!("<command-name>/{name}</command-name><command-args>{value}</command-args>");
        session.prompt(typed).prompt(format!(
            "<local-command-stdout>{output}</local-command-stdout>"
        ))
    };
    let kept = chose(answered(), "model", "nope", "Model 'nope' not found").killed();
    let typed = chose(
        chose(answered(), "model", "sonnet", "Set model to `Sonnet`"),
        "effort",
        "",
        "Set effort level to low: quick",
    )
    .killed();
    let picked = chose(
        answered(),
        "model",
        "",
        "Set model to `Haiku` and saved as your default",
    )
    .killed();
    env.write(".claude/settings.json", r#"{"model": "haiku"}"#);
    let found = env.discover("");
    for (session, pins) in [
        (&kept, "ID --effort high"),
        (&typed, "ID --model sonnet --effort low"),
        (&picked, "ID --model haiku"),
    ] {
        assert!(
            found.command(session).contains(pins),
            "{}",
            found.command(session)
        );
    }
}

#[test]
fn an_old_codex_thread_that_asked_still_asks() {
    let env = TestEnv::new();
    let thread = env.codex("app").old_format().killed();
    env.write(".codex/config.toml", "approval_policy = 'never'\n");
    assert!(env.discover("").command(&thread).ends_with("-a on-request"));
}

#[test]
fn a_plan_can_narrow_a_session_and_any_other_edit_of_its_access_is_named() {
    let env = TestEnv::new();
    let [wide, narrow] = ["bypassPermissions", "plan"].map(|mode| in_mode(&env, mode).killed());
    env.pfr("-n").success();
    let mut plan = env.plan().0;
    for entry in plan["sessions"].as_array_mut().unwrap() {
        let edits = match entry["session_id"] == wide.id {
            true => json!({"permission_mode": "plan", "bypass": false, "model": "haiku"}),
            false => json!({"permission_mode": "auto", "resume_cmd": "claude --add-dir /"}),
        };
        *entry = merged(entry.take(), &edits);
    }
    write(&env.state("last-plan.json"), plan.to_string());
    let found = env.discover("--last-plan");
    assert!(
        found
            .command(&wide)
            .ends_with("--model haiku --permission-mode plan")
    );
    assert!(found.command(&narrow).ends_with("--permission-mode plan"));
    found
        .mentions(&narrow, "problems", "permission_mode is not obeyed")
        .mentions(&narrow, "problems", "--add-dir in the plan");
}

#[test]
fn the_picker_marks_bypass_and_keeps_its_previews_private() {
    let env = TestEnv::with_tmux();
    in_mode(&env, "bypassPermissions").killed();
    env.install_script("fzf", "cat >~/listed; ls -ld . >>~/listed; exit 130");
    env.pfr("--pick").success();
    let listed = read(&env.home.join("listed"));
    assert!(
        listed.contains("bypass") && listed.contains("drwx------"),
        "{listed}"
    );
}
