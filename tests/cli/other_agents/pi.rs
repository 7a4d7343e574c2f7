//! pi.

use super::*;

pub fn message(at: f64, role: &str, text: &str) -> Value {
    let message = json!({"role": role, "content": [{"type": "text", "text": text}], "provider": "acme", "model": "large"});
    json!({"type": "message", "timestamp": timestamp(at), "message": message})
}

/// One exchange at `at`, in the format of `agent`: pi or omp.
pub fn exchange(env: &TestEnv, agent: &'static str, at: f64) -> Session {
    let (id, cwd) = (new_id(), env.project("app"));
    let account = env.home.join(format!(".{agent}/agent"));
    let folder = format!("-{}--", cwd.to_str().unwrap().replace('/', "-"));
    let path = account.join(format!(
        "sessions/{folder}/2026-01-02T03-04-05-678Z_{id}.jsonl"
    ));
    if agent == "omp" {
        write(&path, "{\"type\":\"title\",\"title\":\"Parser work\"}\n");
    }
    let records = [
        json!({"type": "session", "version": 3, "id": id, "timestamp": timestamp(at), "cwd": cwd}),
        message(at, "user", "fix the parser"),
        message(at, "assistant", "done"),
    ];
    append(&path, at, &records);
    Session {
        agent,
        marker: account.join(format!("terminal-sessions/pts-{}", &id[..8])),
        started: at,
        id,
        path,
        cwd,
        account,
    }
}

/// A session that begins in a few seconds, since a process's start is known only to the second.
fn upcoming(env: &TestEnv, seconds: f64) -> Session {
    exchange(env, "pi", now() + seconds)
}

/// Starts each session's pi as pfr does.
fn resume(env: &TestEnv, sessions: [&Session; 2]) -> [Process; 2] {
    let processes = sessions.map(|session| {
        let mut command = env.program(env.bin.join("pi"));
        command.env("PFR_PI_SESSION", &session.id);
        Process::start(command.current_dir(&session.cwd))
    });
    wait_until("both are up", || env.calls("pi").len() == 2);
    processes
}

#[test]
fn it_is_resumed_by_id_and_a_prompt_names_the_model() {
    let env = machine();
    let at = env.boot - 20.0;
    let [idle, busy] = [(); 2].map(|()| exchange(&env, "pi", at));
    append(&busy.path, at, &[message(at, "user", "and the tests")]);
    env.discover("").offers([&idle, &busy]);
    env.pfr("-y --continue-interrupted=onwards").success();
    assert_eq!(env.launches(&idle)[0].args, ["--session", &idle.id]);
    let prompted = &env.launches(&busy)[0].args[2..];
    assert_eq!(prompted, ["--model", "acme/large", "--", "onwards"]);
}

#[test]
fn a_resumed_process_is_known_though_it_has_hidden_its_arguments() {
    let env = machine();
    let [first, second] = [(); 2].map(|()| exchange(&env, "pi", env.boot - 20.0));
    let _processes = resume(&env, [&first, &second]);
    append(&first.path, now() + 1.0, &[message(now(), "user", "more")]);
    for session in [&first, &second] {
        assert_eq!(listed(&env, session)["verdict"], "running");
    }
}

#[test]
fn a_fresh_process_is_tied_to_the_session_that_it_wrote_last() {
    let env = machine();
    let before = exchange(&env, "pi", env.boot - 20.0);
    let _process = start(&env, "pi", &before.cwd, &[]);
    let running = |session| listed(&env, session)["verdict"] == "running";
    let first = upcoming(&env, 2.0);
    assert_eq!([&before, &first].map(running), [false, true]);
    let next = upcoming(&env, 3.0);
    assert_eq!([&first, &next].map(running), [false, true]);
}

#[test]
fn a_new_session_beside_two_processes_displaces_neither() {
    let env = machine();
    let [first, second] = [(); 2].map(|()| exchange(&env, "pi", env.boot - 20.0));
    let _processes = resume(&env, [&first, &second]);
    for session in [&first, &second, &upcoming(&env, 2.0)] {
        assert_eq!(listed(&env, session)["verdict"], "running");
    }
}

#[test]
fn a_folder_shared_with_its_fork_gives_each_session_to_its_own_program() {
    let mut env = machine();
    let [own, forks] = ["pi", "omp"].map(|agent| exchange(&env, agent, env.boot - 20.0));
    let name = forks.path.file_name().unwrap();
    fs::rename(&forks.path, own.path.with_file_name(name)).unwrap();
    let shared = env.home.join("shared");
    fs::rename(&own.account, &shared).unwrap();
    env.set("PI_CODING_AGENT_DIR", shared);
    let listing = env.discover("");
    listing.offers([&own, &forks]);
    assert_eq!(listing.entry(&own)["provider"], "pi");
    assert_eq!(listing.entry(&forks)["provider"], "omp");
}

#[test]
fn damage_and_a_newer_format_are_named() {
    let env = machine();
    let [headless, newer, zeroed] = [(); 3].map(|()| exchange(&env, "pi", env.boot - 20.0));
    headless.edit(|bytes| bytes[..20].fill(b' '));
    let text = read(&newer.path).replace("\"version\":3", "\"version\":4");
    newer.edit(|bytes| *bytes = text.into());
    zeroed.edit(|bytes| bytes.fill(0));
    assert_problem(&listed(&env, &headless), "lost its header");
    assert_problem(&listed(&env, &newer), "newer format");
    assert_problem(&listed(&env, &zeroed), "is zeroed");
}
