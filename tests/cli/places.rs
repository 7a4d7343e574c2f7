//! Which terminal, group and pane a session goes to. Splits and sizes are in the real tier.

use std::fs;

use crate::support::*;

fn in_tmux(env: &TestEnv, project: &str, place: &str) -> Session {
    env.claude(project).marker(json!({"tmux": place})).killed()
}

#[track_caller]
fn assert_tabs(env: &TestEnv, expected: &[(&Session, &str)]) {
    let report = env.report();
    for (session, tab) in expected {
        assert_eq!(report.entry(session)["tab"], *tab, "{:#}", report.0);
    }
}

#[test]
fn sessions_return_to_their_tmux_sessions_in_order_and_others_join_their_repository() {
    let env = TestEnv::with_tmux();
    env.write("projects/shop/.git/HEAD", "");
    env.write(
        "projects/tree/.git",
        "gitdir: ../shop/.git/worktrees/tree\n",
    );
    let later = in_tmux(&env, "shop", "shop:@10.%12");
    let earlier = in_tmux(&env, "shop/web", "shop:@9.%11");
    let awkward = in_tmux(&env, "api", "a #(touch ~/ran);:@1.%1");
    let (mate, stray) = (env.codex("tree").killed(), env.codex("notes").killed());
    env.pfr("-y").success().says("tmux attach -t");
    assert_tabs(
        &env,
        &[
            (&awkward, "a #(touch ~/ran);:1"),
            (&earlier, "shop:2"),
            (&later, "shop:3"),
            (&mate, "shop:4"),
            (&stray, "pfr:5"),
        ],
    );
    assert!(!env.home.join("ran").exists());
}

#[test]
fn a_session_of_tmux_goes_back_to_it_from_a_plain_tab_unless_told_otherwise() {
    for (flags, expected) in [("", "shop"), ("--driver kitty", ""), ("--no-layout", "")] {
        let mut env = TestEnv::with_tmux();
        env.terminal("auto")
            .set("TERM", "xterm-kitty")
            .set("DISPLAY", ":0");
        let (placed, plain) = (
            in_tmux(&env, "app", "shop:@1.%1"),
            env.claude("app").killed(),
        );
        let output = env.pfr(&format!("-y {flags}")).success();
        assert_eq!(
            output.has("tmux attach -t shop"),
            !expected.is_empty(),
            "{output}"
        );
        let mut sessions = Vec::from_iter(env.tabs().into_iter().map(|tab| tab.session));
        sessions.sort();
        assert_eq!(sessions, ["", expected]);
        env.report().state(&placed, "ready").state(&plain, "ready");
    }
}

#[test]
fn windows_get_short_names_and_no_layout_gives_the_flat_list() {
    for (flags, tab, name) in [
        ("", "shop:1", "Fix rounding in"),
        ("--no-layout", "pfr:1", "Fix rounding in checkout totals"),
    ] {
        let env = TestEnv::with_tmux();
        let session = env
            .claude("app")
            .title("Fix rounding in checkout totals")
            .turn("go");
        let session = session.marker(json!({"tmux": "shop:@1.%1"})).killed();
        env.pfr(&format!("-y {flags}")).success();
        assert_tabs(&env, &[(&session, tab)]);
        assert_eq!(env.tabs()[0].title, name);
    }
}

#[test]
fn there_is_one_status_tab_at_most_and_none_for_one_session() {
    let mut env = TestEnv::with_tmux();
    env.unset("PFR_STATUS_TAB");
    let sessions: [_; 5] = env.lost();
    let count = || {
        env.tabs()
            .iter()
            .filter(|tab| tab.title == "pfr status")
            .count()
    };
    for (batch, expected) in [(0..1, 0), (1..3, 1), (3..5, 1)] {
        let ids = Vec::from_iter(sessions[batch].iter().map(|it| it.id.as_str()));
        env.pfr(&format!("restore {}", ids.join(" "))).success();
        assert_eq!(count(), expected);
    }
    env.tab(1).shows("job-4");
}

#[test]
fn attaching_lands_on_the_session_that_waits() {
    let env = TestEnv::with_tmux();
    in_tmux(&env, "app", "first:@1.%1");
    let waiting = in_tmux(&env, "lib", "second:@2.%2");
    let dialog = Dialog {
        text: "Trust this folder?".into(),
        options: vec!["1. Yes, I trust this folder".into(), "2. No, exit".into()],
        footer: "Enter to confirm · Esc to cancel".into(),
        ..Dialog::default()
    };
    env.script(&waiting.id, Script::parked(dialog));
    env.pfr("-y").exits(1).says("tmux attach -t second");
}

/// A pane for each project and line of `ps`, in the tmux session `work`. pfr runs in the first.
fn with_panes(panes: &[(&str, &str)]) -> TestEnv {
    let mut env = TestEnv::with_tmux();
    env.set("TMUX", "/tmp/socket,1,0").set("TMUX_PANE", "%1");
    for (project, _) in panes {
        let mut tmux = env.program("tmux");
        tmux.args(["new-window", "-t", "$work:", "--", "sleep", "1000"]);
        env.run(tmux.current_dir(env.project(project)), "")
            .success();
    }
    env.install(&["ps"]);
    let rows = env.tabs().into_iter().zip(panes);
    let rows = rows.map(|(tab, (_, process))| format!("{} 1 none{0} {process}\n", tab.pid));
    env.script("ps", Script::showing(&rows.collect::<String>()));
    env
}

const IDLE: &str = "Ss+ 05:00 -bash";

#[test]
fn only_idle_panes_in_the_sessions_folder_are_reused_each_once_and_in_order() {
    let env = with_panes(&[
        ("app", IDLE),
        ("other", IDLE),
        ("app", "Ss+ 05:00 vim"),
        ("app", IDLE),
        ("app", IDLE),
    ]);
    let [third, first, second] =
        ["work:@9.%9", "work:@1.%1", "work:@3.%3"].map(|it| in_tmux(&env, "app", it));
    env.pfr("-y --reuse-panes").success();
    assert_tabs(
        &env,
        &[(&first, "work:4"), (&second, "work:5"), (&third, "work:6")],
    );
}

#[test]
fn the_shell_that_a_session_ran_in_is_used_unasked_but_not_a_newer_one_with_its_id() {
    let env = with_panes(&[("app", IDLE); 3]);
    let marker = json!({"tmux": "work:@2.%2", "startedAt": (now() + 2.0) * 1e3});
    let own = env.claude("app").at(now()).marker(marker).killed();
    let older = in_tmux(&env, "app", "work:@3.%3");
    env.pfr(&format!("restore {} {}", own.id, older.id))
        .success()
        .lacks("attach with");
    assert_tabs(&env, &[(&own, "work:2"), (&older, "work:4")]);
}

#[test]
fn after_tmux_resurrect_the_titles_in_its_file_lead_each_session_to_its_pane() {
    let env = with_panes(&[("app", IDLE); 4]);
    env.write("projects/app/.git/HEAD", "");
    env.write(
        "projects/app/.claude/worktrees/w/.git",
        "gitdir: ../../../.git/worktrees/w",
    );
    let claude = |project, title| env.claude(project).title(title).turn("go").killed();
    let (short, long) = (
        claude("app/.claude/worktrees/w", "Fix login"),
        claude("app", "Fix login tests"),
    );
    let codex = env.codex("app").title("Fix logout").killed();
    let row = |(title, window)| {
        format!(
            "pane\twork\t{window}\t0\t:\t0\t{title}\t:{}\t1\tnode\t:\n",
            long.cwd.display()
        )
    };
    let saved = ["⠋ Fix logout | app", "✳ Fix login tests", "✳ Fix login"]
        .into_iter()
        .zip(2..)
        .map(row);
    env.write(
        ".local/share/tmux/resurrect/last",
        saved.collect::<String>(),
    );
    env.pfr("-y").success();
    assert_tabs(
        &env,
        &[(&codex, "work:2"), (&long, "work:3"), (&short, "work:4")],
    );
}

#[test]
fn a_shell_that_never_finishes_starting_or_cannot_be_seen_is_left_alone() {
    for process in ["Rs+ 00:00 -zsh", ""] {
        let env = with_panes(&[("app", IDLE), ("app", process)]);
        let session = in_tmux(&env, "app", "work:@2.%2");
        env.pfr("-y --reuse-panes").success();
        assert_tabs(&env, &[(&session, "work:3")]);
    }
}

#[test]
fn a_damaged_record_of_the_layout_costs_no_session() {
    let key = |session: &Session| json!({"provider": "claude", "id": session.id});
    let damaged: [&dyn Fn(&Session) -> String; 3] = [
        &|_| "\0\0\0".into(),
        &|_| json!({"version": 1, "groups": [7, {"tabs": "x"}]}).to_string(),
        &|session| {
            let tab = json!({"number": 4_000_000_000u32, "arrangement": ";", "panes": [{"session": key(session)}, {"session": key(session)}]});
            json!({"version": 1, "groups": [{"terminal": "tmux", "seen": now(), "tabs": [tab, {}]}]}).to_string()
        },
    ];
    for text in damaged {
        let env = TestEnv::with_tmux();
        let session = in_tmux(&env, "app", "shop:@1.%1");
        fs::create_dir_all(env.state("")).unwrap();
        write(&env.state("layouts.json"), text(&session));
        env.pfr("-y").success();
        env.launch(&session);
    }
}

#[test]
fn iterm2_gets_windows_and_splits_back_by_what_its_variable_told() {
    let mut env = TestEnv::with_tmux();
    env.terminal("iterm2");
    for id in ["w1t0p0:D", "w0t0p0:A", "w0t0p1:B", "w0t1p0:C"] {
        let session = env.claude("app").at(now()).written();
        let variables = format!("TERM_PROGRAM=iTerm.app ITERM_SESSION_ID={id}");
        env.hook(&session, dead_pid(), &variables, session_start("startup"));
    }
    env.power_cut();
    env.pfr("-y").success();
    let kinds = Vec::from_iter(env.tabs().into_iter().map(|tab| tab.kind));
    assert_eq!(kinds, ["window", "right", "tab", "window"]);
}

#[test]
fn wezterm_gets_its_splits_back_from_a_saved_set() {
    let mut env = TestEnv::with_tmux();
    env.terminal("wezterm");
    let session = env.claude("app").at(now()).written();
    env.set("TERM_PROGRAM", "WezTerm")
        .set("WEZTERM_PANE", "101")
        .set("WEZTERM_UNIX_SOCKET", "/old");
    let agent = env.start_agent(&session, &["--resume", &session.id]);
    env.pfr("save").success();
    agent.end(Signal::USR1);
    env.quirks(Quirks {
        stopped: true,
        ..Quirks::default()
    });
    env.pfr("restore --saved").success();
    let kinds = Vec::from_iter(env.tabs().into_iter().map(|tab| tab.kind));
    assert_eq!(kinds, ["instance", "--bottom 25"]);
    assert!(env.tabs()[1].command.contains(&"/srv/my logs".into()));
}

#[test]
fn on_a_mac_a_restored_tab_is_typed_into_only_if_asked_and_if_its_shell_is_idle() {
    for driver in ["iterm2", "api"] {
        for (flags, process, tabs) in [
            ("--reuse-panes", IDLE, 1),
            ("", IDLE, 2),
            ("--reuse-panes", "S+ 05:00 vim", 2),
        ] {
            let mut env = TestEnv::with_tmux();
            env.terminal(driver).install(&["ps"]);
            let session = env.claude("app").killed();
            let mut tmux = env.program("tmux");
            tmux.args(["new-session", "-s", "x", "--", "bash", "-i"]);
            env.run(tmux.current_dir(&session.cwd), "").success();
            env.tab(0).shows("app");
            env.script(
                "ps",
                Script::showing(&format!("{} 1 ttys1 {process}\n", env.tabs()[0].pid)),
            );
            env.pfr(&format!("-y {flags}")).success();
            assert_eq!(env.tabs().len(), tabs, "{driver} {flags} {process}");
        }
    }
}
