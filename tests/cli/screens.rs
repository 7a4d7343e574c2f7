//! What a person sees on a terminal. After a deliberate change: `INSTA_UPDATE=always cargo test screens`.

use std::fs;

use crate::support::*;

/// With its colours spelt out.
#[track_caller]
fn snapshot(name: &str, env: &TestEnv, raw: &str) {
    let filters = vec![
        (r"(today|yesterday|\w+day) \d\d:\d\d", "[WHEN]"),
        (r"(?m)restore\s+[0-9a-f-]{36}", "restore [ID]"),
        (r"\d+ s ago", "[SECONDS] ago"),
    ];
    let text = raw
        .replace('\r', "")
        .replace('\x1b', "^")
        .replace(env.root.to_str().unwrap(), "");
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

fn screen(env: &TestEnv, columns: usize, line: &str) -> String {
    let tab = env.in_tab(&format!("stty rows 24 cols {columns}; {line}"));
    tab.shows("[exit ").raw()
}

/// Twelve sessions of one power cut, spread over this many projects.
fn twelve(env: &TestEnv, projects: usize) -> Vec<Session> {
    let titles = [
        "Fix rounding in checkout totals",
        "カートのテストが時々失敗する原因を調べて修正する",
        "Design webhook retries",
        "Upgrade to Postgres 17",
    ];
    let session = |n: usize| {
        let (project, at) = (
            format!("shop-{}", n % projects),
            env.boot - MINUTE - n as f64,
        );
        let title = format!("{} {n}", titles[n % titles.len()]);
        let claude = env
            .claude(&project)
            .title(&title)
            .turn("what is left to do?")
            .at(at);
        match n {
            0 => claude.prompt("now the tests").killed(),
            1 => claude
                .prompt("deploy")
                .marker(json!({"waitingFor": "permission prompt"}))
                .killed(),
            2 => claude.permission_mode("bypassPermissions").killed(),
            3 => claude.idle(3.0 * HOUR).killed(),
            4 => claude.account(".claude-work").killed(),
            5 => env
                .codex(&project)
                .at(at)
                .turn("why is the cart test flaky?")
                .killed(),
            _ => claude.killed(),
        }
    };
    (0..12).map(session).collect()
}

#[test]
fn twelve_sessions_and_the_question_fit_one_screen_in_any_number_of_folders() {
    for projects in [3, 12] {
        let env = TestEnv::with_tmux();
        twelve(&env, projects);
        let tab = env.in_tab("stty rows 24 cols 80; NO_COLOR=1 pfr");
        let shown = tab.shows("[y/N/pick]").screen();
        assert!(shown.lines().count() < 24, "{shown}");
        assert!(
            shown
                .lines()
                .all(|line| console::measure_text_width(line) <= 80),
            "{shown}"
        );
        snapshot(&format!("screen_{projects}_folders"), &env, &shown);
    }
}

#[test]
fn a_wide_screen_in_colour() {
    let env = TestEnv::with_tmux();
    twelve(&env, 3);
    snapshot("screen_wide", &env, &screen(&env, 150, "pfr -n"));
}

#[test]
fn each_loss_has_its_heading_and_its_entry_in_json() {
    let env = TestEnv::with_tmux().long_up();
    let earlier = env.signalled_together::<3>(now() - 3.0 * HOUR);
    let later = env.claude("gone").at(now() - HOUR).killed();
    fs::remove_dir(&later.cwd).unwrap();
    env.claude("notes").at(now() - 2.0 * HOUR).signalled();
    let raw = screen(&env, 80, "NO_COLOR=1 pfr list");
    snapshot("screen_list", &env, &raw);

    let found = env.discover("");
    let cause = |session| {
        let losses = found["losses"].as_array().unwrap();
        let own = losses
            .iter()
            .find(|loss| loss["id"] == found.entry(session)["loss"]);
        own.unwrap()["cause"].as_str().unwrap()
    };
    assert_eq!(
        [&later, &earlier[0], &earlier[2]].map(cause),
        ["crash", "terminal_closed", "terminal_closed"]
    );
    assert_eq!(env.discover("--last-plan")["losses"], found["losses"]);
    assert!(screen(&env, 80, "pfr -n -v").contains("anchor mtime"));
}

#[test]
fn a_tab_that_was_just_closed_is_shown_and_offered_but_never_opened_by_yes() {
    let env = TestEnv::with_tmux();
    let closed = env
        .claude("app")
        .title("Fix login")
        .turn("go")
        .at(now() - 5.0)
        .signalled();
    assert!(screen(&env, 80, "pfr -y").contains("Fix login"));
    assert!(env.launches(&closed).is_empty());
    let tab = env.in_tab("stty cols 80; NO_COLOR=1 pfr");
    snapshot("screen_closed_tab", &env, &tab.shows("[y/N/pick]").screen());
    tab.press(&["y", "Enter"]).exits(0);
    env.launch(&closed);
}

#[test]
fn nothing_was_lost_is_not_said_of_what_a_filter_hides() {
    let env = TestEnv::new();
    env.lost::<2>();
    env.pfr("-n").success();
    for plan in ["", "--last-plan"] {
        env.pfr(&format!("-n {plan} --providers codex"))
            .lacks("nothing was lost")
            .says("2 lost without them");
    }
}

#[test]
fn the_final_table_leads_with_what_needs_the_user() {
    let env = TestEnv::with_tmux();
    let sessions = twelve(&env, 3);
    env.script(&sessions[11].id, Script::failing("Error: no such model"));
    let raw = screen(&env, 80, "NO_COLOR=1 pfr -y 2>errors");
    assert_eq!(raw.lines().count(), 2, "{raw}");
    let errors = read(&env.home.join("errors"));
    snapshot("screen_table", &env, errors.split_once("\n\n").unwrap().1);
}

#[test]
fn a_healthy_machine_has_no_warning_and_no_word_of_what_it_does_not_use() {
    let env = TestEnv::with_tmux();
    env.claude("app").quit();
    let shown = screen(&env, 80, "pfr --doctor");
    assert!(
        shown.contains("healthy")
            && !["⚠", "ntm", "agent_mail", "gemini"]
                .iter()
                .any(|it| shown.contains(it)),
        "{shown}"
    );
    env.pfr("--doctor --json").success().lacks("\"warn\"");
}
