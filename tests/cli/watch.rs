//! `pfr watch`, and what `--revive` does and leaves alone.

use crate::setup::check;
use crate::support::*;

/// Starts the watcher and returns once it has recorded these sessions.
fn watch(env: &TestEnv, flags: &str, sessions: &[&Session]) -> Process {
    let watcher = Process::start(&mut env.command(&format!("watch {flags}")));
    let has_all = || sessions.iter().all(|session| env.has_stored(&session.id));
    wait_until("the watcher has seen the sessions", has_all);
    watcher
}

fn open(env: &TestEnv) -> (Session, Process) {
    let session = env.claude("app").at(now()).written();
    let agent = env.start_agent(&session, &[]);
    (session, agent)
}

fn wait_until_revived(env: &TestEnv, session: &Session, times: usize) {
    let is_back = || {
        env.events_of(session)
            .iter()
            .filter(|event| event.what == "ready")
            .count()
            == times
    };
    wait_until("the session is back", is_back);
}

fn wait_until_notified(env: &TestEnv, phrase: &str) {
    let has_phrase = |call: &Event| call.args[1].contains(phrase);
    wait_until("the user is told", || {
        env.calls("notifier").iter().any(has_phrase)
    });
}

#[test]
fn at_start_it_saves_the_markers_and_notifies_once_and_opens_nothing() {
    let env = TestEnv::with_tmux();
    let lost = [
        env.claude("app").at(env.boot - 3.0 * DAY).killed(),
        env.codex("app").killed(),
    ];
    let watcher = watch(&env, "--revive", &lost.each_ref());
    wait_until_notified(&env, "2 sessions were open");
    lost.iter().for_each(|session| session.sweep(now()));
    let (later, _agent) = open(&env);
    wait_until("it has looked again", || env.has_stored(&later.id));
    watcher.end(Signal::TERM);
    env.pfr("--notify").success();
    assert_eq!(env.calls("notifier").len(), 1);
    assert!(env.tabs().is_empty());
    env.discover("").offers(&lost);
}

#[test]
fn a_second_watcher_ends_at_once() {
    let env = TestEnv::new();
    let (session, _agent) = open(&env);
    let mut first = watch(&env, "", &[&session]);
    env.pfr("watch").says("already");
    assert!(first.is_alive());
}

#[test]
fn what_it_saw_open_survives_a_cut_and_a_sweep_with_its_launch_flags() {
    let mut env = TestEnv::new();
    let claude = env.claude("app").at(now()).written();
    let codex = env.codex("app").at(env.boot - 9.0 * DAY).written();
    let agents = [
        env.start_agent(&claude, &["--add-dir", "/usr"]),
        env.start_agent(&codex, &["-p", "work", "resume", &codex.id]),
    ];
    let _watcher = watch(&env, "", &[&claude, &codex]);
    env.power_cut();
    drop(agents);
    for folder in [".claude/sessions", ".codex/thread-writer-locks"] {
        std::fs::remove_dir_all(env.home.join(folder)).unwrap();
        std::fs::create_dir(env.home.join(folder)).unwrap();
    }
    let found = env.discover("");
    found.offers([&claude, &codex]).has("confidence", "high");
    found
        .mentions(&claude, "resume_cmd", "--add-dir")
        .mentions(&codex, "resume_cmd", "work");
}

#[test]
fn a_dead_terminal_is_notified_and_its_sessions_are_kept() {
    let env = TestEnv::new();
    let (sessions, agents): (Vec<_>, Vec<_>) = (0..5).map(|_| open(&env)).unzip();
    let _watcher = watch(&env, "", &sessions.iter().collect::<Vec<_>>());
    agents.iter().for_each(|agent| agent.signal(Signal::HUP));
    wait_until_notified(&env, "5 sessions were open");
    env.discover("").offers(&sessions);
}

#[test]
fn only_a_session_that_was_killed_is_revived() {
    let env = TestEnv::with_tmux();
    let [(quit, a), (closed, b), (silent, c), (killed, d)] = [(); 4].map(|()| open(&env));
    let _watcher = watch(&env, "--revive", &[&quit, &closed, &silent, &killed]);
    a.end(Signal::USR1);
    b.end(Signal::HUP);
    c.signal(Signal::STOP);
    d.end(Signal::KILL);
    wait_until_revived(&env, &killed, 1);
    env.pfr(&format!("restore {}", killed.id)).success();
    assert_eq!(env.tabs().len(), 1);
    let log = read(&env.state("watch.log"));
    let revived: Vec<_> = log
        .lines()
        .filter(|line| line.contains("reviving claude"))
        .collect();
    assert!(
        revived.len() == 1 && revived[0].contains(&killed.id),
        "{log}"
    );
}

#[test]
fn after_three_deaths_it_gives_up_and_says_so() {
    let env = TestEnv::with_tmux();
    let (session, agent) = open(&env);
    let _watcher = watch(&env, "--revive", &[&session]);
    agent.end(Signal::KILL);
    for times in 1..=2 {
        wait_until_revived(&env, &session, times);
        // Waits for the watcher's lock, and so for the end of its verification.
        env.pfr(&format!("restore {}", session.id)).success();
        env.end_agent(&session, Signal::KILL);
    }
    wait_until_notified(&env, "up");
    assert_eq!(env.launches(&session).len(), 2);
}

#[test]
fn a_paused_watcher_revives_nothing_until_it_is_unpaused() {
    let env = TestEnv::with_tmux();
    let [(paused, first), (armed, second)] = [(); 2].map(|()| open(&env));
    let _watcher = watch(&env, "--revive", &[&paused, &armed]);
    env.pfr("watch --pause").success();
    first.end(Signal::KILL);
    wait_until("the death is logged", || env.has_stored("is paused"));
    assert!(env.tabs().is_empty());
    env.pfr("watch --unpause").success();
    second.end(Signal::KILL);
    wait_until_revived(&env, &armed, 1);
}

#[test]
fn a_codex_tab_that_was_closed_is_not_revived() {
    let env = TestEnv::with_tmux();
    let thread = env.codex("app").killed();
    env.pfr("-y").success();
    let (killed, agent) = open(&env);
    let _watcher = watch(&env, "--revive", &[&thread, &killed]);
    send(env.tabs()[0].pid, Signal::HUP);
    env.wait_until_ended(&thread);
    agent.end(Signal::KILL);
    wait_until_revived(&env, &killed, 1);
    env.pfr(&format!("restore {}", killed.id)).success();
    assert_eq!(env.tabs().len(), 2);
}

#[test]
fn a_reviving_watcher_asks_for_consent_at_its_start_and_the_doctor_tells_its_answer() {
    let mut env = TestEnv::new();
    env.terminal("api");
    let refusal = Some("Not authorized to send Apple events. (-1743)".into());
    env.quirks(Quirks {
        refusal,
        ..Quirks::default()
    });
    let watcher = watch(&env, "--revive", &[]);
    wait_until("it has asked", || env.state("watch.consent").exists());
    env.quirks(Quirks::default());
    let doctor = env.pfr("--doctor --json").exits(1);
    assert_eq!(check(&doctor, "automation")["status"], "ok");
    assert_eq!(check(&doctor, "watcher_automation")["status"], "fail");
    watcher.end(Signal::TERM);
    env.pfr("--doctor").success();
}

#[test]
fn nothing_is_revived_while_the_machine_shuts_down() {
    let env = TestEnv::with_tmux();
    env.install_script("systemctl", "echo stopping");
    env.install_script("sysctl", r#"[ "$2" = kern.willshutdown ] && echo 1"#);
    env.uninstall(if MACOS { "systemctl" } else { "sysctl" });
    let (session, agent) = open(&env);
    let _watcher = watch(&env, "--revive", &[&session]);
    agent.end(Signal::KILL);
    wait_until("it has decided", || env.has_stored("is shutting down"));
    assert!(env.tabs().is_empty());
}

#[test]
fn every_signal_of_a_crash_is_one_to_the_tab() {
    for signal in [Signal::TRAP, Signal::BUS, Signal::FPE] {
        let env = TestEnv::with_tmux();
        let thread = env.codex("app").killed();
        env.pfr("-y").success();
        let pid = env.launch(&thread).pid as u32;
        // Rust's own handler lets the first SIGBUS pass.
        wait_until("it has died", || {
            let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
            rustix::process::kill_process(pid, signal).is_err()
        });
        wait_until("the tab has recorded it", || env.has_stored("\"died\""));
    }
}

#[test]
fn a_watcher_whose_binary_is_replaced_goes_on_as_the_new_one() {
    let env = TestEnv::new();
    let installed = env.bin.join("pfr");
    let mut copy = env.program("cp");
    env.run(copy.arg(env!("CARGO_BIN_EXE_pfr")).arg(&installed), "")
        .success();
    let (session, _agent) = open(&env);
    let watcher = Process::start(env.program(&installed).args(["watch", "--revive"]));
    wait_until("it is at work", || env.has_stored(&session.id));
    env.install_script("next", r#"echo "$$ $*" >~/said"#);
    std::fs::rename(env.bin.join("next"), installed).unwrap();
    let expected = format!("{} watch --revive\n", watcher.pid());
    wait_until("the new one runs", || {
        std::fs::read_to_string(env.home.join("said")).is_ok_and(|said| said == expected)
    });
}

#[test]
fn a_tab_that_is_closed_is_not_announced() {
    let env = TestEnv::new();
    let (session, agent) = open(&env);
    env.hook(&session, agent.pid(), "", session_start("startup"));
    env.hook(&session, agent.pid(), "", session_end("other"));
    agent.end(Signal::HUP);
    env.pfr("--notify").success();
    assert!(env.calls("notifier").is_empty());
    env.discover("")
        .offers([&session])
        .has("confidence", "medium");
}

#[test]
fn removing_the_set_up_stops_a_watcher_that_was_started_by_hand() {
    let env = TestEnv::with_tmux();
    let (session, _agent) = open(&env);
    let mut watcher = watch(&env, "", &[&session]);
    env.pfr("setup --remove -n").success().lacks("stopped");
    env.pfr("setup --remove -y").success().says("stopped");
    watcher.wait();
}
