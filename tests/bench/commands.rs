//! Every command that opens nothing.

use crate::history::{History, Shape};
use crate::measure::{Subject, compare};
use crate::support::*;
use crate::{Options, screen};

pub fn run(options: &Options, shape: Shape) {
    let history = History::generate(shape);
    time(options, &history);
    history.finish(options);
}

pub fn time(options: &Options, history: &History) {
    history.check();
    let env = &history.env;
    let restore = format!("restore {} -n", history.lost[0].id);
    let subjects = vec![
        Subject::pfr(env, "--version"),
        Subject::pfr(env, "--dry-run"),
        Subject::pfr(env, "--json"),
        Subject::pfr(env, "--last-plan -n"),
        Subject::pfr(env, "list"),
        Subject::pfr(env, "list --all"),
        Subject::pfr(env, "list --words"),
        Subject::pfr(env, "restore --last -n"),
        Subject::pfr(env, "restore . -n"),
        Subject::pfr(env, "restore tpyo").failing(),
        Subject::pfr(env, &restore).named("pfr restore ID -n"),
        Subject::pfr(env, "forget --all -n"),
        Subject::pfr(env, "prune -n"),
        Subject::pfr(env, "--doctor"),
        // A loss is notified only once.
        Subject::pfr(env, "--notify").after(|| history.forget_state()),
        hook(
            env,
            json!({"hook_event_name": "SessionStart", "source": "startup"}),
        ),
        hook(
            env,
            json!({"hook_event_name": "SessionEnd", "reason": "prompt_input_exit"}),
        ),
    ];
    compare(subjects, options.runs);
}

/// Those that read every transcript.
pub fn on_everything(options: &Options, history: &History) {
    let (env, runs) = (&history.env, options.runs.min(3));
    let subjects = vec![
        Subject::pfr(env, "--dry-run"),
        Subject::pfr(env, "list --all"),
        Subject::pfr(env, "list --all --json"),
        Subject::pfr(env, "list --all --limit 500"),
        Subject::pfr(env, "restore tpyo").failing(),
    ];
    compare(subjects, runs);
    println!();
    screen::time(env, "list --all", "Task ", runs, || ());
}

/// Each run is of a new session, so that there is always something to record.
fn hook(env: &TestEnv, event: Value) -> Subject<'_> {
    let name = event["hook_event_name"].as_str().unwrap();
    let payload = env.root.join(name);
    let mut command = env.command("hook claude");
    command.env("CLAUDE_CODE_ENTRYPOINT", "cli");
    command.env("CLAUDE_CODE_SESSION_ATTENDED", "1");
    command.env("CLAUDE_PID", std::process::id().to_string());
    let subject = Subject::new(format!("pfr hook claude, {name}"), command);
    subject.input(payload.clone()).after(move || {
        let id = uuid::Uuid::new_v4().to_string();
        let transcript = env.home.join(format!(".claude/projects/app/{id}.jsonl"));
        let session = json!({"session_id": id, "transcript_path": transcript, "cwd": env.home});
        write(&payload, merged(session, &event).to_string());
    })
}
