//! A history that is too long to be read at once.

use crate::support::*;

/// The oldest last. There are enough for three pages, and for the watcher's short cut.
fn closed(env: &TestEnv) -> Vec<Session> {
    let session = |n: u32| {
        let session = env.claude("app").title(&format!("Task {n}")).turn("go");
        session
            .at(env.boot - 20.0 * DAY - f64::from(n) * HOUR)
            .quit()
    };
    let mut sessions = Vec::from_iter((1..=2300).rev().map(session));
    sessions.reverse();
    sessions
}

#[test]
fn every_session_is_listed_once_in_order_and_can_be_named() {
    let env = TestEnv::new();
    let sessions = [env.lost::<1>().into(), closed(&env)].concat();
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id.as_str()));
    let listed = env.pfr("list --all").success().stdout;
    let listed = listed.lines().filter_map(|it| it.trim().strip_prefix("# "));
    assert_eq!(Vec::from_iter(listed), ids);
    env.pfr("restore 2301 -n").success().says(ids[2300]);
    env.pfr("restore 'task 2299' -n").success().says(ids[2299]);
    env.pfr("restore task -n").exits(1).says("more than 12");
    env.pfr("restore tpyo -n")
        .exits(1)
        .says("no session matches");
    for (flags, count) in [("", 2301), ("--limit 300", 300)] {
        let json = env.pfr(&format!("list --all --json {flags}")).json();
        let listed = json["sessions"].as_array().unwrap().iter();
        let listed = listed.map(|session| session["session_id"].as_str().unwrap());
        assert_eq!(Vec::from_iter(listed), ids[..count]);
    }
}

#[test]
fn the_watcher_records_who_comes_and_goes_and_tells_of_a_loss_at_once() {
    let env = TestEnv::new();
    closed(&env);
    let open = |flags: &[&str]| {
        let session = env.claude("app").at(now()).turn("go").written();
        let agent = env.start_agent(&session, flags);
        (session, agent)
    };
    let (quit, first) = open(&[]);
    let _watcher = Process::start(&mut env.command("watch"));
    wait_until("it has looked", || env.has_stored(&quit.id));
    first.end(Signal::USR1);
    let (killed, second) = open(&["--add-dir", "/usr"]);
    wait_until("it has looked again", || env.has_stored(&killed.id));
    second.end(Signal::KILL);
    wait_until("the user is told", || !env.calls("notifier").is_empty());
    let plan = env.plan();
    plan.offers([&killed]).maybe([]);
    plan.mentions(&killed, "resume_cmd", "--add-dir");

    // This one comes and goes between two looks.
    open(&[]).1.end(Signal::KILL);
    wait_until("the user is told", || env.calls("notifier").len() == 2);
}

#[test]
fn a_closed_sessions_row_agrees_with_its_whole_transcript() {
    let env = TestEnv::new();
    let claude = |folder| env.claude(folder).at(env.boot - 20.0 * DAY);
    let codex = |folder| env.codex(folder).at(env.boot - 20.0 * DAY);
    let moved = json!({"cwd": env.project("later"), "model": "gpt-6-sol"});
    claude("a").turn("only").quit();
    claude("b").turn("first").turn("second").quit();
    (claude("c")
        .title("Old")
        .turn("third")
        .title("New")
        .turn("fourth"))
    .quit();
    codex("d").turn("fifth").turn("sixth").quit();
    (codex("e")
        .title("Named")
        .turn("seventh")
        .record("turn_context", moved))
    .quit();
    let (rows, whole) = (
        env.pfr("list --all").stdout,
        env.pfr("list --all --json").json(),
    );
    let sessions = whole["sessions"].as_array().unwrap();
    assert_eq!(sessions.len(), 5);
    let mut rows = rows.split("# ");
    for session in sessions {
        let (row, text) = (rows.next().unwrap(), |name| session[name].as_str().unwrap());
        let folder = text("cwd").rsplit_once("/projects/").unwrap().1;
        for part in [text("title"), text("preview"), &format!("/{folder} main")] {
            assert!(row.contains(part), "no {part:?} in {row}");
        }
    }
}
