//! The flags and variables that select sessions, and the shape of a listing.

use crate::support::*;

#[test]
fn a_wrong_call_exits_2_and_names_what_is_wrong() {
    let env = TestEnv::new();
    let cases = [
        ("--window soon", "--window"),
        ("--window=-5", "--window"),
        ("--window nan", "--window"),
        ("--lookback-hours inf", "--lookback-hours"),
        ("--pre-boot-lookback x", "--pre-boot-lookback"),
        ("--mode latest", "latest"),
        ("--providers claude,clippy", "clippy"),
        ("--limit 1.5", "--limit"),
        ("--max many", "--max"),
        ("--delay=-1", "--delay"),
        ("--delay 1e300", "--delay"),
        ("--settle x", "--settle"),
        ("--driver xterm", "xterm"),
        ("--fake-boot yesterday", "--fake-boot"),
        ("--resume-dialog yes", "--resume-dialog"),
        ("--plan", "--plan"),
        ("--frobnicate", "--frobnicate"),
        ("PFR_WINDOW=soon", "soon"),
        ("PFR_PROVIDERS=clippy", "clippy"),
        ("PFR_OPEN_MODE=pane", "pane"),
        ("PFR_DRIVER=xterm", "xterm"),
        ("PFR_MAX_OPEN=many", "many"),
        ("PFR_DELAY=brief", "brief"),
        ("PFR_SETTLE=brief", "brief"),
        ("PFR_VERIFY_TIMEOUT=never", "never"),
        ("PFR_RESUME_DIALOG=yes", "yes"),
        ("restore", "restore"),
        ("forget", "forget"),
        ("completions csh", "csh"),
    ];
    for (call, named) in cases {
        let output = env.pfr(call).exits(2).says(named);
        assert_eq!(output.stdout, "", "{output}");
    }
}

#[test]
fn a_flag_beats_its_variable_and_an_empty_variable_is_unset() {
    let env = TestEnv::new();
    let settings = [
        ("window_seconds", "PFR_WINDOW", "--window", 180.0),
        (
            "lookback_hours",
            "PFR_LOOKBACK_HOURS",
            "--lookback-hours",
            48.0,
        ),
        (
            "pre_boot_lookback",
            "PFR_PRE_BOOT_LOOKBACK",
            "--pre-boot-lookback",
            900.0,
        ),
    ];
    for (key, variable, flag, default) in settings {
        env.discover("").has(key, default);
        env.discover(&format!("{variable}=")).has(key, default);
        env.discover(&format!("{variable}=7")).has(key, 7.0);
        env.discover(&format!("{variable}=7 {flag} 2.5"))
            .has(key, 2.5);
    }
    env.discover("").has("boot_time", env.boot);
    env.discover("--fake-boot 1700000000")
        .has("boot_time", 1.7e9)
        .has("boot_time_human", "2023-11-14 22:13:20");
}

#[test]
fn json_has_every_key_of_the_python_pfr_and_the_new_ones() {
    let env = TestEnv::new();
    let lost = env.codex("app").killed();
    let found = env.discover("");
    assert_keys(
        &found.0,
        "boot_time boot_time_human mode anchor_mtime anchor_mtime_human window_seconds
         pre_boot_lookback lookback_hours total_candidates_scanned skipped_running skipped_ntm
         session_count confidence confidence_reasons sessions maybe",
    );
    found
        .has("session_count", 1)
        .has("skipped_running", 0)
        .has("skipped_ntm", 0);
    let entry = found.entry(&lost);
    assert_keys(entry, "title preview resume_cmd model started_hint");
    let expected = json!({
        "provider": "codex", "cwd": lost.cwd, "path": lost.path, "mtime": env.boot - 30.0, "effort": "",
        "is_subagent": false, "is_running": false, "is_ntm": false, "interrupted": false, "problems": [],
    });
    assert_eq!(merged(entry.clone(), &expected), *entry);
    assert!(entry["evidence"][0].is_string(), "{entry:#}");
}

#[test]
fn a_dry_run_puts_the_summary_on_stderr_and_the_list_on_stdout() {
    let env = TestEnv::with_tmux();
    let lost = env
        .claude("app")
        .title("Parser work")
        .turn("fix the lexer")
        .killed();
    let output = env.pfr("-n -y").success();
    let human = |at| utc(at).format("%F %T");
    for line in [
        format!("› boot time:     {}\n", human(env.boot)),
        "› cluster mode:  pre_boot\n".into(),
        format!("› anchor mtime:  {}\n", human(env.boot - 30.0)),
        "› matched:       1 session(s)  (from 1 recent candidates)\n".into(),
        "› confidence:    high  (mode=pre_boot, cluster_size=1".into(),
    ] {
        assert!(output.stderr.contains(&line), "no {line:?}:\n{output}");
    }
    let command = format!("claude --resume {}", lost.id);
    for shown in ["~/projects/app", &command, "Parser work", "fix the lexer"] {
        assert!(output.stdout.contains(shown), "no {shown:?}:\n{output}");
    }
    output.says("last-plan.json").says("pfr --last-plan");
    assert!(env.calls("claude").is_empty(), "a dry run asks no agent");
}

#[test]
fn a_listing_needs_no_agent_and_no_terminal() {
    let mut env = TestEnv::new();
    let [lost] = env.lost();
    env.uninstall("claude");
    env.write(".bash_profile", "PATH=/nowhere");
    env.set("PATH", "/nowhere").unset("PFR_DRIVER");
    env.discover("")
        .offers([&lost])
        .mentions(&lost, "problems", "claude");
    env.pfr("-n").success().says(&lost.id);
}

#[test]
fn providers_ignore_letter_case_and_spaces() {
    let env = TestEnv::new();
    let (claude, codex) = (env.claude("app").killed(), env.codex("app").killed());
    env.discover("--providers ' Codex '").offers([&codex]);
    env.discover("PFR_PROVIDERS=CLAUDE").offers([&claude]);
    env.discover("--providers 'codex, claude,'")
        .offers([&claude, &codex]);
}

#[test]
fn projects_only_keeps_the_folder_and_what_is_below_it() {
    let env = TestEnv::new();
    let inside = [env.claude("").killed(), env.codex("a/b").killed()];
    env.claude(env.home.join("projects-old")).killed();
    env.codex(&env.home).killed();
    env.discover("--projects-only").offers(&inside);
}

#[test]
fn the_list_is_newest_first_and_limit_cuts_it_after_scoring() {
    let env = TestEnv::new();
    let [old, new, middle] = env.timed([50.0, 10.0, 30.0]);
    assert_eq!(
        env.discover("--limit 0").ids("sessions"),
        [&new.id, &middle.id, &old.id]
    );
    env.discover("--limit 1")
        .offers([&new])
        .has("confidence", "high");
}

#[test]
fn each_root_can_be_moved_by_flag_or_variable() {
    let places = [
        "--claude-root ~/a/projects --codex-root ~/b/sessions",
        "PFR_CLAUDE_ROOT=~/a/projects PFR_CODEX_ROOT=~/b/sessions",
        "CLAUDE_HOME=~/a CODEX_HOME=~/b",
    ];
    for place in places {
        let env = TestEnv::new();
        let claude = env.claude("app").account("a").killed();
        let codex = env.codex("app").account("b").killed();
        env.discover("").offers([]);
        let place = place.replace('~', &quoted(&env.home));
        env.discover(&place).offers([&claude, &codex]);
    }
}

#[test]
fn the_state_folder_can_be_moved_by_flag_or_variable() {
    let env = TestEnv::new();
    env.lost::<1>();
    for (place, plan) in [
        ("--state-dir ~/flag", "flag/last-plan.json"),
        ("PFR_STATE_DIR=~/variable", "variable/last-plan.json"),
        ("XDG_STATE_HOME=~/xdg", "xdg/pfr/last-plan.json"),
    ] {
        env.discover(&place.replace('~', &quoted(&env.home)));
        assert!(env.home.join(plan).exists(), "{place}");
    }
    assert!(!env.state("").exists());
}

#[test]
fn without_a_terminal_to_ask_on_it_names_the_flags_and_opens_nothing() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    for call in ["", "--pick"] {
        let output = env.pfr(call).says("-y");
        assert_ne!(output.code, Some(0), "{output}");
    }
    assert!(env.launches(&lost).is_empty());
}
