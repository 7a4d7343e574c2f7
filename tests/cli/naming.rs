//! The ways to name sessions for `restore` and `forget`, and `--here`.

use std::collections::BTreeSet;

use crate::support::*;

/// Two in `shop`, one in `api` on a branch, and an old one whose title has a number.
fn projects(env: &TestEnv) -> [Session; 4] {
    env.write("projects/shop/.git/HEAD", "");
    let titled = |project, title, ago| {
        env.claude(project)
            .title(title)
            .turn("go")
            .at(env.boot - ago)
    };
    [
        titled("shop", "Fix totals", 10.0).killed(),
        titled("api", "Fix the shop hook", 20.0)
            .envelope(json!({"gitBranch": "fix/hooks"}))
            .killed(),
        titled("shop/web", "Dark mode", 30.0).killed(),
        titled("old", "Old PR 412", 9.0 * DAY).quit(),
    ]
}

#[track_caller]
fn assert_names(env: &TestEnv, names: &str, expected: &[&Session]) {
    env.discover(&format!("restore {names}"))
        .offers(expected.iter().copied());
}

#[test]
fn a_folder_or_a_branch_names_all_its_lost_sessions_and_all_names_every_match() {
    let env = TestEnv::new();
    let [totals, hook, dark, old] = &projects(&env);
    for folder in [
        "shop",
        "SHOP",
        "~/projects/shop/",
        "projects/shop",
        "./projects/api/../shop",
    ] {
        assert_names(&env, folder, &[totals, dark]);
    }
    assert_names(&env, ".", &[totals, hook, dark]);
    assert_names(&env, "fix/hooks", &[hook]);
    assert_names(&env, "api web", &[hook, dark]);
    assert_names(&env, "--all fix", &[totals, hook]);
    assert_names(&env, "--all shop", &[totals, hook, dark]);
    assert_names(&env, "shop web", &[dark]);
    env.write("projects/shop/docs/notes", "");
    assert_names(&env, "~/projects/shop/docs", &[totals, dark]);
    assert_names(&env, "pr 412", &[old]);
    env.pfr("restore fix").exits(1).says("--all");
    env.pfr("restore ~/projects/old")
        .exits(1)
        .says("no lost session is in or under");
    env.pfr("restore --all old")
        .exits(1)
        .says("no lost session matches");
}

#[test]
fn a_number_is_a_row_of_the_last_list_as_it_was_shown_and_never_part_of_a_title() {
    let mut env = TestEnv::with_tmux();
    let [totals, hook, dark, old] = &projects(&env);
    env.pfr("restore 2").exits(1).says("no row 2");
    env.pfr("-n").success();
    assert_names(&env, "2", &[hook]);
    env.in_tab("pfr -n").exits(0);
    env.pfr("restore 1").success();
    env.launch(totals);
    assert_names(&env, "2-3", &[dark, hook]);
    env.pfr("restore 4").exits(1).says("no row 4");
    env.pfr("list --all").success();
    assert_names(&env, "4 3", &[old, totals]);
    env.power_cut();
    env.pfr("restore 1").exits(1).says("no row 1");
}

#[test]
fn last_is_the_latest_loss_or_the_tab_that_was_just_closed() {
    let env = TestEnv::new().long_up();
    env.pfr("restore --last")
        .exits(1)
        .says("nothing was lost or closed");
    env.signalled_together::<3>(now() - 3.0 * HOUR);
    let [a, b, c] = &env.signalled_together(now() - HOUR);
    env.claude("app").at(now() - MINUTE).quit();
    assert_names(&env, "--last", &[a, b, c]);
    let closed = env.claude("app").at(now() - 5.0).signalled();
    assert_names(&env, "--last", &[&closed]);
}

#[test]
fn the_agents_that_a_restart_had_to_kill_are_of_the_same_loss() {
    let env = TestEnv::new();
    let [a, b, c] = &env.signalled_together(env.boot - MINUTE);
    let slow = env.claude("app").at(env.boot - 5.0 * MINUTE).killed();
    assert_names(&env, "--last", &[a, b, c, &slow]);
}

#[test]
fn all_takes_tabs_that_were_closed_one_after_another() {
    let env = TestEnv::new().long_up();
    let [earlier, later] = &[60.0, 5.0].map(|ago| env.claude("shop").at(now() - ago).signalled());
    assert_names(&env, "shop", &[later]);
    assert_names(&env, "--all shop", &[earlier, later]);
}

#[test]
fn a_folder_whose_sessions_are_back_is_not_an_error() {
    let env = TestEnv::with_tmux();
    projects(&env);
    env.pfr("restore shop").success();
    env.pfr("restore shop").success().says("already running");
}

#[test]
fn ctrl_c_in_the_rc_files_gives_a_borrowed_terminal_back() {
    let env = TestEnv::with_tmux();
    projects(&env);
    env.write(
        ".bashrc",
        "[ -z \"$PFR_TAB_ATTEMPT\" ] || sh -c 'echo loading; sleep 60'",
    );
    env.in_tab("SHELL=/bin/bash pfr restore totals --here")
        .shows("loading")
        .press(&["\x03"])
        .exits(1);
}

#[test]
fn forget_takes_the_same_names() {
    let env = TestEnv::new();
    let [_, hook, ..] = &projects(&env);
    env.pfr("forget shop").success();
    env.discover("").offers([hook]);
    env.pfr("forget --all").success().says("shop hook");
    env.discover("").offers([]).maybe([]);
    env.pfr("forget --all").success().says("nothing to forget");
}

#[test]
fn bash_completes_names_and_none_that_would_need_quoting() {
    let env = TestEnv::new();
    let [totals, ..] = projects(&env);
    env.claude("s $(touch ran)").killed();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_pfr"), env.bin.join("pfr")).unwrap();
    let script = env.pfr("completions bash").success().stdout;
    for (start, expected) in [
        ("s", "shop"),
        ("fix/", "fix/hooks"),
        (&totals.id[..8], &totals.id),
        ("--las", "--last"),
    ] {
        let complete = format!(
            "COMP_WORDS=(pfr restore {start}); COMP_CWORD=2; _pfr_with_names pfr {start} restore; echo ${{COMPREPLY[@]}}"
        );
        let output = env.run(&mut env.program("bash"), &format!("{script}\n{complete}\n"));
        assert_eq!(
            BTreeSet::from_iter(output.stdout.split_whitespace()),
            [expected].into(),
            "{output}"
        );
    }
}

#[test]
fn here_runs_one_session_in_this_terminal_and_gives_the_shell_back() {
    let env = TestEnv::with_tmux();
    let [totals, ..] = &projects(&env);
    env.pfr("restore shop --here").exits(1).says("one session");
    env.pfr("restore totals --here")
        .exits(1)
        .says("needs a terminal");
    let tab = env.in_tab("pfr restore totals --here");
    tab.shows("Claude Code");
    wait_until("it is verified", || env.state("last-report.json").exists());
    env.report().state(totals, "ready").has("driver", "here");
    env.pfr("restore dark").success();
    assert_eq!(
        (env.launch(totals).cwd, env.tabs().len()),
        (totals.cwd.clone(), 2)
    );
    env.end_agent(totals, Signal::USR1);
    tab.exits(0);
    assert!(
        !env.discover("list")
            .ids("sessions")
            .contains(&totals.id.as_str())
    );
}

#[test]
fn a_number_beyond_the_last_list_can_be_a_branch() {
    let env = TestEnv::new();
    let ticket = env.claude("app").envelope(json!({"gitBranch": "123"}));
    let ticket = ticket.turn("go").killed();
    env.pfr("list").success();
    env.discover("restore 123").offers([&ticket]);
    env.pfr("restore 124").exits(1).says("no row 124");
}
