//! Tabs, their order and pace, receipts and retries, and the report.

use crate::support::*;

#[test]
fn the_report_has_the_keys_of_the_python_pfr_and_each_sessions_state() {
    let env = TestEnv::with_tmux();
    let (fine, broken) = (env.codex("app").killed(), env.claude("app").killed());
    env.script(&broken.id, Script::failing("the flux capacitor is cold"));
    env.pfr("-y")
        .exits(1)
        .says("flux capacitor")
        .says("tmux attach");
    let report = env.report();
    assert_keys(&report.0, "created_at open_ok open_fail");
    assert_keys(
        report.entry(&fine),
        "provider session_id cwd open_ok verified detail",
    );
    report
        .has("driver", "tmux")
        .has("open_mode", "tab")
        .has("requested", 2);
    report
        .has("verified", 1)
        .has("unverified", json!([broken.id]));
    report.state(&fine, "ready").state(&broken, "exited");
    report.mentions(&broken, "detail", "the flux capacitor is cold");
}

#[test]
fn a_second_run_of_the_plan_retries_only_the_failures() {
    let env = TestEnv::with_tmux();
    let [fine, broken] = env.lost();
    env.script(&broken.id, Script::failing("no such model"));
    env.pfr("-y").exits(1);
    env.discover("--no-save-plan").offers([&broken]);
    env.script(&broken.id, Script::default());
    env.pfr("--last-plan -y").success();
    env.launch(&fine);
    env.report()
        .state(&fine, "already_running")
        .state(&broken, "ready");
}

#[test]
fn tabs_come_in_order_status_mail_hubs_then_newest_first() {
    let env = TestEnv::with_tmux();
    env.install(&["am"]);
    for (title, project, ago) in [
        ("old", "a", 30.0),
        ("hub", "", 50.0),
        ("new", "b", 10.0),
        ("mid", "c", 20.0),
    ] {
        env.claude(project)
            .title(title)
            .turn("hello")
            .at(env.boot - ago)
            .killed();
    }
    env.pfr("PFR_STATUS_TAB=1 -y").success();
    let tabs = env.tabs();
    assert_eq!(tabs.len(), 6, "{tabs:#?}");
    for (tab, title) in tabs[2..].iter().zip(["hub", "new", "mid", "old"]) {
        assert!(tab.title.contains(title), "{tabs:#?}");
    }
    env.tab(0).shows("ready");
    wait_until("agent mail has started", || env.calls("am").len() == 1);
}

#[test]
fn the_helper_tabs_follow_their_variables_and_come_only_with_a_session() {
    for (variables, mail) in [("PFR_AM=0", None), ("PFR_AM_BIN=mail", Some("mail"))] {
        let env = TestEnv::with_tmux();
        env.install(&["am", "mail"]);
        env.lost::<1>();
        env.pfr(&format!("{variables} -y")).success();
        env.pfr("PFR_STATUS_TAB=1 --last-plan -y").success();
        assert_eq!(env.tabs().len(), 1 + usize::from(mail.is_some()));
        if let Some(mail) = mail {
            wait_until("agent mail has started", || env.calls(mail).len() == 1);
        }
        assert!(env.calls("am").is_empty());
    }
}

#[test]
fn a_terminal_is_given_nothing_but_pfr_and_a_ticket() {
    let env = TestEnv::with_tmux();
    let lost = env.claude("my-folder").killed();
    env.pfr("-y").success();
    let command = env.tabs().remove(0).command;
    assert_eq!(command[0], env!("CARGO_BIN_EXE_pfr"));
    let rest = command[1..].join(" ");
    assert!(
        !rest.contains("my-folder") && !rest.contains("--resume"),
        "{rest}"
    );

    // A terminal that restores its tabs runs the command again.
    env.run(env.program(&command[0]).args(&command[1..]), "");
    env.launch(&lost);
}

#[test]
fn when_the_agent_ends_the_tab_is_at_a_prompt_in_its_directory() {
    let env = TestEnv::with_tmux();
    env.write(".bashrc", "PS1='at \\W> '\n");
    let [lost] = env.lost();
    env.pfr("-y").success();
    env.end_agent(&lost, Signal::USR1);
    env.tab(0).shows("at job-0>");
}

#[test]
fn windows_and_drivers_are_chosen_by_flag_or_variable() {
    let cases = [
        ("--driver wezterm", "wezterm", "tab"),
        ("PFR_DRIVER=wezterm --windows", "wezterm", "window"),
        ("PFR_OPEN_MODE=window --api", "api", "window"),
        (
            "PFR_OPEN_MODE=window --ui --tabs --delay 0.01 --settle 0.01",
            "ui",
            "tab",
        ),
    ];
    for (flags, driver, mode) in cases {
        let mut env = TestEnv::with_tmux();
        env.terminal("tmux").set("DISPLAY", ":99");
        let [lost] = env.lost();
        env.pfr(&format!("{flags} -y")).success();
        env.report()
            .has("driver", driver)
            .has("open_mode", mode)
            .state(&lost, "ready");
        assert_eq!(env.tabs().len(), 1);
    }
}

#[test]
fn more_than_max_sessions_are_refused() {
    let env = TestEnv::with_tmux();
    env.lost::<41>();
    for call in ["-y", "--limit 3 --max 2 -y", "PFR_MAX_OPEN=2 --limit 3 -y"] {
        env.pfr(call).exits(1).says("--max");
    }
    assert!(env.tabs().is_empty());
    env.pfr("-n").success();
    env.pfr("--limit 2 --max 2 -y").success();
}

#[test]
fn two_runs_at_once_open_each_session_once() {
    let env = TestEnv::with_tmux();
    let lost = [
        env.claude("a").killed(),
        env.claude("b").killed(),
        env.codex("c").killed(),
    ];
    env.script(
        "claude",
        Script {
            slow_ms: 300,
            ..Script::default()
        },
    );
    env.pfr("-n").success();
    for mut run in ["--last-plan -y", "-y"].map(|call| Process::start(&mut env.command(call))) {
        assert!(run.wait().success());
    }
    lost.iter().for_each(|session| drop(env.launch(session)));
}

#[test]
fn a_terminal_that_exits_1_has_opened_nothing() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.fault(Fault::Fails("out of ptys".into()));
    env.pfr("PFR_VERIFY_TIMEOUT=2 -y")
        .exits(1)
        .says("out of ptys");
    env.report()
        .state(&lost, "not_started")
        .has("open_ok", 0)
        .has("open_fail", 1);
    env.discover("").offers([&lost]);
}

#[test]
fn a_ticket_that_was_given_up_on_is_void() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.fault(Fault::DeadTab);
    env.pfr("PFR_VERIFY_TIMEOUT=1 -y").exits(1);
    env.report().state(&lost, "not_started");
    for late in env.tabs() {
        env.run(env.program(&late.command[0]).args(&late.command[1..]), "");
    }
    assert!(env.launches(&lost).is_empty());
}

#[test]
fn a_locked_database_is_retried_a_bounded_number_of_times() {
    let env = TestEnv::with_tmux();
    let [passing, lasting] = [env.codex("a").killed(), env.codex("b").killed()];
    let locked =
        Script::failing("Error: error returned from database: (code: 5) database is locked");
    env.script(
        &passing.id,
        Script {
            recovers: true,
            ..locked.clone()
        },
    );
    env.script(&lasting.id, locked);
    env.pfr("-y").exits(1);
    env.report()
        .state(&passing, "ready")
        .state(&lasting, "exited");
    assert_eq!(env.launches(&passing).len(), 2);
    assert_eq!(env.launches(&lasting).len(), 3);
}

#[test]
fn an_rc_file_that_asks_or_execs_is_stuck_in_shell_start_up() {
    for trap in ["read -p 'Update? '", "exec sleep 600"] {
        let env = TestEnv::with_tmux();
        env.write(".bashrc", format!("[ -t 0 ] && {trap}\n"));
        let [lost] = env.lost();
        env.pfr("PFR_VERIFY_TIMEOUT=4 -y")
            .exits(1)
            .says("stuck in shell start-up");
        env.report()
            .mentions(&lost, "detail", "stuck in shell start-up")
            .has("verified", 0);
        assert_eq!(env.tabs().len(), 1);
    }
}

#[test]
fn verification_can_be_switched_off() {
    let env = TestEnv::with_tmux();
    let lost = env.lost::<2>();
    env.script("claude", Script::held_until(&env.root.join("never")));
    env.pfr("PFR_VERIFY=0 -y").success();
    wait_until("both have started", || {
        lost.iter().all(|session| env.launches(session).len() == 1)
    });
}

#[test]
fn the_first_of_an_account_starts_alone_and_the_rest_a_few_at_a_time() {
    let env = TestEnv::with_tmux();
    let [first, rest @ ..] = env.lost::<25>();
    env.script(
        &first.id,
        Script {
            slow_ms: 500,
            ..Script::default()
        },
    );
    let gate = env.root.join("gate");
    env.script("claude", Script::held_until(&gate));
    let mut run = Process::start(&mut env.command("-y"));
    wait_until("two more have started", || {
        !env.launches(&rest[1]).is_empty()
    });
    write(&gate, "");
    assert!(run.wait().success());

    let (mut starting, mut ready) = (0, 0);
    for event in env
        .events()
        .iter()
        .filter(|event| event.program == "claude" && event.args[0] == "--resume")
    {
        match event.what.as_str() {
            "start" => starting += 1,
            _ => (starting, ready) = (starting - 1, ready + 1),
        }
        assert!(
            starting <= if ready == 0 { 1 } else { 8 },
            "{starting} at once, {ready} ready"
        );
    }
    assert_eq!(ready, 25);
}

#[test]
fn a_slow_machine_is_not_a_failure() {
    let env = TestEnv::with_tmux();
    let [slow] = env.lost();
    env.script(
        "claude",
        Script {
            slow_ms: 6500,
            ..Script::default()
        },
    );
    env.pfr("-y").success();
    env.report().state(&slow, "ready");
}

#[test]
fn a_thread_that_the_daemon_holds_is_ready_only_once_a_tui_attaches() {
    let mut env = TestEnv::with_tmux().long_up();
    let threads = ["a", "b"].map(|project| env.codex(project).at(now() - MINUTE).killed());
    let _daemon = env.start_daemon(&threads.each_ref());
    env.process_table(&["codex app-server --listen unix:// --managed-daemon"]);
    let dialog = Dialog {
        text: "Hooks need review".into(),
        options: vec!["1. Review hooks".into()],
        footer: "enter confirm · esc skip".into(),
        ..Dialog::default()
    };
    env.script(&threads[1].id, Script::parked(dialog));
    env.pfr("-y").exits(1);
    env.report()
        .state(&threads[0], "ready")
        .state(&threads[1], "waiting");
}

#[test]
fn the_prompt_after_the_agent_has_the_aliases_of_a_bash_with_only_a_profile() {
    let env = TestEnv::with_tmux();
    let [session] = env.lost();
    std::fs::remove_file(env.home.join(".bashrc")).unwrap();
    let profile = format!(
        "PATH={}:$PATH\nalias hello='echo from-the-$((1+1))-profile'",
        env.bin.display()
    );
    env.write(".bash_profile", profile);
    env.pfr("-y").success();
    env.end_agent(&session, Signal::USR1);
    env.tab(0)
        .press(&["hello", "Enter"])
        .shows("from-the-2-profile");
}

#[test]
fn two_runs_with_state_folders_of_their_own_open_nothing_twice() {
    let env = TestEnv::with_tmux();
    let lost = env.lost::<4>();
    env.write(".bashrc", "sleep 1\n");
    let runs = ["a", "b"]
        .map(|name| Process::start(&mut env.command(&format!("--state-dir ~/{name} -y"))));
    for mut run in runs {
        assert!(run.wait().success());
    }
    assert_eq!(lost.map(|session| env.launches(&session).len()), [1; 4]);
}

#[test]
fn a_tab_that_outlasts_its_run_is_not_doubled_by_the_next() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.write(
        ".bashrc",
        "[ -t 0 ] && until [ -e ~/gate ]; do sleep 0.05; done\n",
    );
    let first = Process::start(&mut env.command("-y"));
    wait_until("it has opened a tab", || env.tabs().len() == 1);
    first.end(Signal::INT);
    let mut second = Process::start(&mut env.command("-y"));
    wait_until("it has a list", || {
        env.files_in(&env.state("plans")).len() > 1 || env.tabs().len() > 1 || !second.is_alive()
    });
    env.write("gate", "");
    assert!(second.wait().success());
    env.launch(&lost);
}

#[test]
fn a_session_that_is_forgotten_while_pfr_asks_is_not_opened() {
    let env = TestEnv::with_tmux();
    let [kept, forgotten] = env.lost();
    let tab = env.in_tab("pfr");
    tab.shows("[y/N/pick]");
    env.pfr(&format!("forget {}", forgotten.id)).success();
    tab.press(&["y", "Enter"]).exits(0);
    env.launch(&kept);
    assert!(env.launches(&forgotten).is_empty());
    env.discover("").offers([]).maybe([]);
}

#[test]
fn a_turn_that_was_cut_off_is_so_only_until_the_session_has_been_back() {
    let mut env = TestEnv::with_tmux();
    let lost = env.claude("app").prompt("rename the module").killed();
    assert_eq!(env.discover("").entry(&lost)["interrupted"], true);
    env.pfr("-y").success();
    env.power_cut();
    assert_eq!(env.discover("").entry(&lost)["interrupted"], false);
}

#[test]
fn tmux_gets_its_windows_several_at_a_time_unless_a_delay_is_asked_for() {
    for (flags, is_together) in [("", true), ("--delay 0.01", false)] {
        let env = TestEnv::with_tmux();
        let lost = env.lost::<8>();
        env.pfr(&format!("-y {flags}")).success();
        let mut calls = env.calls("tmux");
        calls.retain(|call| call.args.iter().any(|word| word == "new-window"));
        assert_eq!(calls.len() < 7, is_together, "{calls:#?}");
        let report = env.report();
        for (index, session) in lost.iter().enumerate() {
            assert_eq!(report.entry(session)["tab"], format!("pfr:{}", index + 1));
            env.launch(session);
        }
    }
}

#[test]
fn an_rc_file_keeps_its_exit_trap_and_its_options_cost_no_alias() {
    let env = TestEnv::with_tmux();
    let rc = "set -o noclobber -u; umask 0; PS1='at \\W> '
        [ ! -t 0 ] || trap 'echo \"it is\" over >~/ended' EXIT
        alias claude='SOME_KEY=dummy-secret claude --verbose'";
    env.write(".bashrc", rc);
    let [lost] = env.lost();
    env.pfr("-y").success();
    assert_eq!(env.launch(&lost).args[0], "--verbose");
    assert!(!env.has_stored("dummy-secret"));
    for entry in walkdir::WalkDir::new(env.state("attempts")) {
        let metadata = entry.unwrap().metadata().unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077, 0);
    }
    env.end_agent(&lost, Signal::USR1);
    env.tab(0).shows("at job-0>").press(&["exit", "Enter"]);
    wait_until("the trap has run", || env.home.join("ended").exists());
}
