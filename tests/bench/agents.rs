//! The agents other than Claude Code and Codex, one at a time. All of an agent's sessions are in one
//! project, which is the worst case for the files that they share.

#[allow(dead_code, unused_imports)]
#[path = "../cli/other_agents/mod.rs"]
mod builders;

use builders::{copilot, cursor, gemini, kimi, omp, opencode, pi, qwen, vibe};

use crate::Options;
use crate::history::{History, USUAL};
use crate::measure::{Subject, compare};
use crate::support::*;

const PROMPTS: usize = 20;

/// Writes a session that ended well at each of the first times, and a killed one at each of the
/// second. Returns the killed ones.
type Generator = fn(&TestEnv, &[f64], &[f64]) -> Vec<Session>;

#[rustfmt::skip]
const AGENTS: &[(&str, Generator)] = &[
    ("Cursor", |env, ended, lost| each(ended, lost, |at| cursor::chat(env, at), |it, at| it.sweep(at))),
    ("Copilot", copilot_history),
    ("Gemini", gemini_history),
    ("OpenCode", |env, ended, lost| database_history(env, "opencode", ended, lost)),
    ("Kilo", |env, ended, lost| database_history(env, "kilo", ended, lost)),
    ("Qwen", |env, ended, lost| each(ended, lost, |at| lengthened(qwen::killed(env, at), 0), |it, at| {
        it.sweep(at);
        qwen::exited(it, at);
    })),
    ("pi", |env, ended, lost| each(ended, lost, |at| lengthened(pi::exchange(env, "pi", at), 1), |_, _| ())),
    ("oh-my-pi", |env, ended, lost| each(ended, lost, |at| lengthened(omp::open(env, at), 2), |it, at| {
        it.sweep(at);
        omp::exited(it, at, "normal");
    })),
    ("Kimi", |env, ended, lost| each(ended, lost, |at| lengthened(kimi::killed(env, at), 1), |it, at| it.sweep(at))),
    ("Vibe", |env, ended, lost| each(ended, lost, |at| vibe::killed(env, at, "ask"), |it, at| it.sweep(at))),
];

pub fn run(options: &Options) {
    println!("### None of them installed\n");
    let (env, lost) = (TestEnv::new(), Vec::new());
    time(options, History { env, lost });
    for (name, generate) in AGENTS {
        for scale in [1, 10] {
            let env = builders::machine();
            let times = |count: usize, oldest: f64, newest: f64| {
                let step = (oldest - newest) / count as f64;
                Vec::from_iter((0..count).map(|index| env.boot - oldest + step * index as f64))
            };
            let (count, recent) = (USUAL.transcripts * scale, USUAL.recent * scale);
            let ended = [
                times(count - recent, 365.0 * DAY, 3.0 * DAY),
                times(recent - USUAL.lost, 47.0 * HOUR, 2.0 * HOUR),
            ];
            let lost = generate(&env, &ended.concat(), &times(USUAL.lost, 90.0, 20.0));
            println!("\n### {name}, {count} sessions\n");
            time(options, History { env, lost });
        }
    }
}

fn time(options: &Options, history: History) {
    // Otherwise the first timed fsync would wait for all that was generated.
    rustix::fs::sync();
    history.check();
    let env = &history.env;
    env.pfr("restore mistyped").says("no session matches");
    // Only a command that succeeds can be timed.
    let mut mistyped = env.program("/bin/sh");
    mistyped.args([
        "-c",
        r#"! "$0" restore mistyped"#,
        env!("CARGO_BIN_EXE_pfr"),
    ]);
    let subjects = vec![
        Subject::pfr(env, "--dry-run"),
        Subject::pfr(env, "list --all"),
        Subject::new("pfr restore mistyped", mistyped),
    ];
    compare(subjects, options.runs);
    history.finish(options);
}

/// For an agent whose builder leaves a session as a kill does, and `end` as an orderly exit does.
fn each(
    ended: &[f64],
    lost: &[f64],
    build: impl Fn(f64) -> Session,
    end: impl Fn(&Session, f64),
) -> Vec<Session> {
    ended.iter().for_each(|&at| end(&build(at), at));
    lost.iter().copied().map(build).collect()
}

/// Repeats what follows the first `header` lines. A recent session gets long answers too.
fn lengthened(session: Session, header: usize) -> Session {
    let is_recent = session.started > now() - 2.0 * DAY;
    let bytes = if is_recent { USUAL.recent_bytes } else { 0 };
    let answer = format!("\"done{}\"", " word".repeat(bytes / PROMPTS / 5));
    let text = read(&session.path);
    let start = String::from_iter(text.split_inclusive('\n').take(header));
    let turn = text[start.len()..].replace("\"done\"", &answer);
    session.edit(|bytes| *bytes = (start + &turn.repeat(PROMPTS)).into());
    session
}

fn copilot_history(env: &TestEnv, ended: &[f64], lost: &[f64]) -> Vec<Session> {
    for &at in ended {
        copilot::shut_down(lengthened(copilot::conversation(env, at, ""), 1), at);
    }
    Vec::from_iter((lost.iter()).map(|&at| lengthened(copilot::killed(env, at), 1)))
}

/// Every prompt is in the project's one log as well.
fn gemini_history(env: &TestEnv, ended: &[f64], lost: &[f64]) -> Vec<Session> {
    let (mut log, mut chats) = (Vec::new(), Vec::new());
    for &at in ended.iter().chain(lost) {
        let chat = lengthened(gemini::unlogged(env, "app", at - 5.0, at), 2);
        log.extend((0..PROMPTS).map(|_| gemini::log_entry(&chat, at, "fix the parser")));
        if chats.len() < ended.len() {
            log.push(gemini::log_entry(&chat, at + 1.0, "/quit"));
        }
        chats.push(chat);
    }
    write(&chats[0].marker, format!("{:#}", Value::from(log)));
    chats.split_off(ended.len())
}

/// The ended sessions are copies of one, made in one transaction.
fn database_history(
    env: &TestEnv,
    agent: &'static str,
    ended: &[f64],
    lost: &[f64],
) -> Vec<Session> {
    let lost = Vec::from_iter(lost.iter().map(|&at| opencode::prompted(env, agent, at)));
    let (times, turns) = (json!(ended), json!(Vec::from_iter(0..PROMPTS)));
    let copies = format!(
        "BEGIN;
        INSERT INTO session SELECT 'ses_' || at.key, NULL, directory, title, NULL, agent, model,
            CAST(at.value * 1000 AS INTEGER), CAST(at.value * 1000 AS INTEGER), NULL
            FROM session s, json_each('{times}') at WHERE s.id = ID;
        CREATE TEMP TABLE said AS SELECT 'ses_' || at.key AS session, turn.key * 2 + m.time_created AS number,
            m.data AS message, p.data AS part
            FROM json_each('{times}') at, json_each('{turns}') turn, message m JOIN part p ON p.message_id = m.id
            WHERE m.session_id = ID ORDER BY at.key, number;
        INSERT INTO message SELECT printf('msg_%08d', rowid), session, number, message FROM said;
        INSERT INTO part SELECT printf('prt_%08d', rowid), printf('msg_%08d', rowid), part FROM said;
        COMMIT;
        PRAGMA wal_checkpoint(TRUNCATE)"
    );
    opencode::sql(&lost[0], &copies);
    lost
}
