//! The main outputs in full. After a deliberate change: `INSTA_UPDATE=always cargo test wording`.

use crate::support::*;

#[track_caller]
fn snapshot(name: &str, output: Output) {
    let filters = vec![
        (r"(\d{4}-\d\d-\d\d )?\d\d:\d\d(:\d\d)?", "[TIME]"),
        (r"[0-9a-f]{8}-[0-9a-f-]{27}", "[ID]"),
        // Lines of progress come in the order in which the agents got ready.
        (r"(?m)^\[\d/\d\] .*\n", ""),
    ];
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, output.to_string());
    });
}

/// Ages are in hours, so that they read the same however long the test takes.
fn after_a_power_cut() -> (TestEnv, Session) {
    let env = TestEnv::with_tmux();
    let cut = env.boot - 3.0 * HOUR;
    let busy = env.claude("parser").at(cut).title("Speed up the lexer");
    let busy = busy
        .permission_mode("plan")
        .turn("profile it")
        .prompt("now fix the worst part");
    let busy = busy.marker(json!({"status": "busy"})).killed();
    let idle = env.codex("website").at(cut - 2.0 * HOUR).title("Dark mode");
    idle.turn("make the header dark too").killed();
    let earlier = env.claude("notes").at(cut - 20.0 * DAY);
    earlier.turn("sort my notes").killed();
    let quit = env.claude("parser").at(cut - HOUR);
    quit.turn("update the changelog").quit();
    (env, busy)
}

#[test]
fn listings() {
    for (name, call) in [
        ("dry_run", "-n"),
        ("list_all", "list --all"),
        ("print", "--print"),
    ] {
        snapshot(name, after_a_power_cut().0.pfr(call));
    }
}

#[test]
fn a_recovery_with_one_failure() {
    let (env, busy) = after_a_power_cut();
    env.script(&busy.id, Script::failing("Error: no such model"));
    snapshot("recovery", env.pfr("-y"));
}

#[test]
fn nothing_to_do() {
    let env = TestEnv::new();
    env.claude("app").quit();
    snapshot("nothing_lost", env.pfr("-y"));
    snapshot("no_plan", env.pfr("--last-plan -y"));
}
