//! pfr on a terminal: the question, the pickers, colour and width.

use crate::support::*;

fn opened<const N: usize>(env: &TestEnv, sessions: [&Session; N]) -> [usize; N] {
    sessions.map(|session| env.launches(session).len())
}

/// Two lost sessions and a maybe.
fn choices(env: &TestEnv) -> [Session; 3] {
    let ages = [("Alpha", 10.0), ("Beta", 20.0), ("Gamma", 20.0 * DAY)];
    ages.map(|(title, ago)| {
        env.claude("app")
            .title(title)
            .turn("hello")
            .at(env.boot - ago)
            .killed()
    })
}

#[test]
fn only_a_yes_opens_the_list() {
    for (answer, launches) in [("y", 1), ("YES", 1), ("n", 0), ("", 0)] {
        let env = TestEnv::with_tmux();
        let [lost] = env.lost();
        env.in_tab("pfr")
            .shows("[y/N/pick]")
            .press(&[answer, "Enter"])
            .exits(0);
        assert_eq!(opened(&env, [&lost]), [launches], "{answer}");
    }
}

#[test]
fn what_fzf_picks_is_opened_and_a_lost_session_left_out_becomes_maybe() {
    let env = TestEnv::with_tmux();
    let [alpha, beta, gamma] = choices(&env);
    env.install(&["fzf"]);
    env.script("fzf", Script::showing("Alpha Gamma"));
    env.in_tab("pfr")
        .shows("[y/N/pick]")
        .press(&["pick", "Enter"])
        .exits(0);
    assert_eq!(opened(&env, [&alpha, &beta, &gamma]), [1, 0, 1]);
    assert!(
        env.calls("fzf")[0]
            .args
            .iter()
            .any(|arg| arg.starts_with("--preview"))
    );
    env.discover("").offers([]).maybe([&beta]);
}

#[test]
fn a_cancelled_picker_changes_nothing() {
    let env = TestEnv::with_tmux();
    let sessions = choices(&env);
    env.install(&["fzf"]);
    env.in_tab("pfr --pick").shows("[exit ");
    assert_eq!(env.calls("fzf").len(), 1);
    env.discover("")
        .offers(&sessions[..2])
        .maybe(&sessions[2..]);
}

#[test]
fn without_fzf_the_lost_start_ticked_and_the_maybe_unticked() {
    let env = TestEnv::with_tmux();
    let [alpha, beta, gamma] = choices(&env);
    let tab = env.in_tab(&format!("PATH={} pfr --pick", quoted(&env.bin)));
    tab.shows("Gamma").press(&["Down", " ", "Enter"]).exits(0);
    assert_eq!(opened(&env, [&alpha, &beta, &gamma]), [1, 0, 0]);
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let env = TestEnv::with_tmux();
    env.lost::<1>();
    assert!(env.in_tab("pfr -n").exits(0).raw().contains("\x1b["));
    assert!(
        !env.in_tab("NO_COLOR=1 pfr -n")
            .exits(0)
            .raw()
            .contains("\x1b[")
    );
    env.pfr("-n").lacks("\x1b");
}

#[test]
fn the_list_fits_the_terminal_with_wide_characters_too() {
    let env = TestEnv::with_tmux();
    let wide = "日本語のタイトル🎉".repeat(8);
    let session = env
        .claude("長い名前".repeat(9))
        .envelope(json!({"gitBranch": wide}));
    session.title(&wide).prompt(wide.as_str()).killed();
    for (columns, call) in [(80, "-n"), (80, "list"), (50, "list")] {
        let screen = env
            .in_tab(&format!("stty cols {columns}; pfr {call} 2>/dev/null"))
            .exits(0)
            .screen();
        assert!(screen.contains("日本語"), "{screen}");
        // A command is never cut, so that it can be copied.
        for line in screen.lines().filter(|line| !line.contains("--resume")) {
            assert!(console::measure_text_width(line) <= columns, "{line}");
        }
    }
}

#[test]
fn ctrl_c_leaves_the_opened_sessions_running_and_writes_the_report() {
    let env = TestEnv::with_tmux();
    let [ready, slow] = env.lost();
    env.script(&slow.id, Script::held_until(&env.root.join("never")));
    let tab = env.in_tab("pfr -y");
    wait_until("the second has started", || !env.launches(&slow).is_empty());
    tab.press(&["\x03"]).shows("[exit ");
    assert!(!tab.screen().contains("[exit 0]"));
    env.report()
        .state(&ready, "ready")
        .has("unverified", json!([slow.id]));
    env.discover("--force-reopen")
        .mentions(&ready, "is_running", "true");
}

#[test]
fn without_fzf_only_the_ticked_rows_that_the_filter_shows_are_opened() {
    let env = TestEnv::with_tmux();
    let [alpha, beta, gamma] = choices(&env);
    let pick = || env.in_tab(&format!("PATH={} pfr --pick", quoted(&env.bin)));
    pick()
        .shows("left for later")
        .press(&["BET cl", "Enter"])
        .exits(0);
    assert_eq!(opened(&env, [&alpha, &beta, &gamma]), [0, 1, 0]);
    env.discover("").offers([&alpha]);
    pick()
        .shows("1 of 2")
        .press(&["\x04", "Enter"])
        .exits(0)
        .shows("nothing was opened");
    assert_eq!(opened(&env, [&alpha, &gamma]), [0, 0]);
    env.in_tab("pfr -n").exits(0).shows("left for later");
}
