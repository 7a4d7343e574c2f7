//! `pfr save`, and what becomes of the sets.

use std::fs;

use crate::support::*;

/// Sessions that are running when `pfr SAVE` is called, and are then quit.
fn saved_and_quit<const N: usize>(env: &TestEnv, save: &str) -> [Session; N] {
    let sessions = [(); N].map(|()| env.claude("app").at(now()).written());
    let start = |it: &Session| env.start_agent(it, &["--resume", &it.id, "--add-dir", "/usr"]);
    let agents = sessions.each_ref().map(start);
    env.pfr(save)
        .success()
        .says(&format!("saved {N} session(s)"));
    agents
        .into_iter()
        .for_each(|agent| _ = agent.end(Signal::USR1));
    sessions
}

#[test]
fn a_set_comes_back_with_its_flags_though_it_was_quit_and_only_once() {
    let env = TestEnv::with_tmux();
    let sessions: [_; 2] = saved_and_quit(&env, "save Friday");
    env.pfr("list --saved")
        .success()
        .says("friday 2 session(s)")
        .says("tidy the parser");
    for state in ["ready", "already_running"] {
        env.pfr("restore --saved FRIDAY").success();
        env.report().offers(&sessions).state(&sessions[0], state);
    }
    let launches = env.launches(&sessions[1]);
    assert_eq!(launches.len(), 2);
    assert!(launches[1].args.contains(&"--add-dir".into()));
}

#[test]
fn plain_pfr_offers_the_plain_set_after_a_restart_until_it_has_been_back() {
    let mut env = TestEnv::with_tmux();
    let _named: [_; 1] = saved_and_quit(&env, "save other");
    let [kept, forgotten, reopened] = saved_and_quit(&env, "save");
    env.discover("").offers([]);
    env.pfr("prune").success();
    env.power_cut();
    env.discover("")
        .offers([&kept, &forgotten, &reopened])
        .has("confidence", "high");

    env.pfr(&format!("forget {}", forgotten.id)).success();
    env.pfr(&format!("restore {}", reopened.id)).success();
    env.end_agent(&reopened, Signal::USR1);
    env.discover("").offers([&kept]);
    env.pfr("forget --saved").success();
    env.discover("").offers([]);
    env.pfr("restore --saved").exits(1).says("pfr list --saved");
}

#[test]
fn a_dead_terminal_makes_the_plain_set_due_too() {
    let env = TestEnv::with_tmux();
    let [session] = env.lost();
    env.pfr("-y").success();
    env.pfr("save").success();
    env.end_agent(&session, Signal::USR1);
    env.discover("").offers([]);
    env.kill_all();
    env.discover("")
        .offers([&session])
        .mentions(&session, "evidence", "pfr save");
}

#[test]
fn saving_nothing_replaces_no_set_and_a_dry_run_changes_none() {
    let env = TestEnv::new();
    let [session] = saved_and_quit(&env, "save");
    let before = read(&env.state("sets/default.json"));
    env.pfr("save").exits(1).says("no session is running");
    env.pfr("forget --saved -n").success();
    let _agent = env.start_agent(&session, &["--resume", &session.id]);
    env.pfr("save -n").success().says("would save");
    assert_eq!(read(&env.state("sets/default.json")), before);
    assert_eq!(mode(&env.state("sets/default.json")), 0o600);
    env.pfr("save ../up").exits(2);
}

#[test]
fn a_set_never_brings_more_access_than_was_saved() {
    let env = TestEnv::new();
    let planning = env
        .claude("app")
        .at(now())
        .permission_mode("plan")
        .turn("look");
    let session = planning.written();
    let agent = env.start_agent(&session, &["--resume", &session.id]);
    env.pfr("save").success();
    agent.end(Signal::USR1);
    planning
        .permission_mode("bypassPermissions")
        .turn("go")
        .written();
    let command = env.discover("restore --saved").command(&session);
    assert!(command.ends_with("--permission-mode plan"), "{command}");

    let path = env.state("sets/default.json");
    write(&path, read(&path).replace("\"plan\"", "\"Plan\""));
    let misspelt = env.discover("restore --saved");
    misspelt.mentions(&session, "problems", "cannot be set");
    assert!(!misspelt.command(&session).contains("bypass"));
}

#[test]
fn damage_costs_only_what_it_touches_and_a_newer_format_is_left_alone() {
    let env = TestEnv::with_tmux();
    let sessions: [_; 3] = saved_and_quit(&env, "save");
    let path = env.state("sets/default.json");
    let mut set = read_json(&path);
    let records = set["sessions"].as_array_mut().unwrap();
    records.sort_by_key(|it| sessions.iter().position(|session| it["id"] == session.id));
    (records[0]["place"], records[1]["id"]) = (json!(7), json!([]));
    (set["groups"], set["of_a_later_version"]) = (json!("torn"), json!(true));
    set["sessions"][0]["title"] = json!(null);
    write(&path, format!("\u{feff}{set:#}\n\n").replace('\n', "\r\n"));
    fs::remove_file(&sessions[2].path).unwrap();
    env.pfr("restore --saved")
        .exits(1)
        .says("invalid type: sequence")
        .says("mend it in");
    env.report()
        .state(&sessions[0], "ready")
        .state(&sessions[2], "skipped");

    write(&path, "{\"version\": 1, \"saved_at\": \"noon\"}");
    env.pfr("restore --saved")
        .exits(1)
        .says("saved_at: invalid type");
    write(&path, "{\"version\": 1, \"sess");
    env.pfr("-n").success().says("pfr forget --saved default");
    env.pfr("save").success();
    assert!(path.with_added_extension("damaged").exists());
    write(&path, "{\"version\": 2}");
    env.pfr("save").exits(1).says("newer version");
    assert_eq!(read(&path), "{\"version\": 2}");
}
