//! What needs running sessions: opening them, and watching them. The agents are stand-ins.

use std::thread::sleep;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::history::{History, Shape, TENFOLD, USUAL};
use crate::measure::{Subject, compare, median};
use crate::support::*;
use crate::{Options, commands};

/// As long as oh-my-zsh with nvm takes.
pub const SLOW_RC: &str = "sleep 1\n";
const SESSIONS: usize = 40;
const SETTLING: Duration = Duration::from_secs(5);
const WATCHED: Duration = Duration::from_secs(120);
const HALF_A_VISIT: Duration = Duration::from_secs(2);

pub fn open(options: &Options) {
    println!("| Stand-ins | rc file | bare loop s | pfr, ready s | ratio | pfr, verified s |");
    println!("|---|---|---|---|---|---|");
    for (count, rc) in [(8, ""), (8, SLOW_RC), (SESSIONS, ""), (SESSIONS, SLOW_RC)] {
        let rounds = (0..options.runs.min(5)).map(|_| {
            let [bare, _] = time_opening(count, rc, bare_loop);
            let [ready, verified] = time_opening(count, rc, with_pfr);
            [bare, ready, ready / bare, verified]
        });
        let rounds = Vec::from_iter(rounds);
        let column = |at: usize| median(rounds.iter().map(|round| round[at]).collect());
        let cells = [0, 1, 2, 3].map(|at| format!("{:.2}", column(at)));
        println!("| {count} | {} | {} |", rc.trim(), cells.join(" | "));
    }
}

/// The seconds until the last agent said that it was ready, and until `open` had returned.
fn time_opening(count: usize, rc: &str, open: fn(&History)) -> [f64; 2] {
    // No older transcripts: a stand-in looks for its own far more slowly than a real agent.
    let history = History::generate(Shape {
        transcripts: count,
        recent: count,
        lost: count,
        lost_bytes: USUAL.recent_bytes,
        ..USUAL
    });
    let env = &history.env;
    env.write(".bashrc", rc);
    let start = now();
    open(&history);
    let returned = now();
    let ready = || env.events().iter().filter(|it| it.what == "ready").count();
    while ready() < count {
        assert!(now() - start < PATIENCE.as_secs_f64(), "not all are ready");
        // Reading the events more often would slow the agents down.
        sleep(Duration::from_millis(500));
    }
    let last_event = mtime(&env.root.join("stand-in").join(protocol::EVENTS));
    [last_event - start, returned - start]
}

fn with_pfr(History { env, lost }: &History) {
    env.pfr("-y").success();
    env.report().has("verified", lost.len());
}

fn bare_loop(History { env, lost }: &History) {
    let line = |session: &Session| {
        let resume = resume_words(session).join(" ");
        format!(
            "tmux new-window -d bash -lic '{} {resume}'\n",
            session.agent
        )
    };
    let lines: String = lost.iter().map(line).collect();
    let script = format!("tmux new-session -d\n{lines}");
    env.run(&mut env.program("sh"), &script).success();
}

fn resume_words(session: &Session) -> [&str; 2] {
    match session.agent {
        "codex" => ["resume", &session.id],
        _ => ["--resume", &session.id],
    }
}

pub fn watch(options: &Options) {
    let History { env, lost } = History::generate(Shape {
        lost: SESSIONS,
        ..USUAL
    });
    let start = |session| env.start_agent(session, &resume_words(session));
    let _agents: Vec<_> = lost.iter().map(start).collect();
    env.discover("").offers([]).has("skipped_running", SESSIONS);
    let lines = ["list", "save", "list --saved", "restore --saved -n"];
    compare(
        lines.map(|line| Subject::pfr(&env, line)).into(),
        options.runs,
    );
    println!();
    time_watcher(&env, "Idle", || sleep(HALF_A_VISIT));
    time_watcher(&env, "A session every 4 s", || come_and_go(&env));
}

pub fn on_a_long_history(options: &Options) {
    let history = History::generate(TENFOLD);
    history.check();
    commands::on_everything(options, &history);
    let env = &history.env;
    time_watcher(env, "The watcher, a session every 4 s", || come_and_go(env));
    history.finish(options);
}

fn come_and_go(env: &TestEnv) {
    let session = env.claude("visitor").at(now()).turn("Hello").written();
    let agent = env.start_agent(&session, &[]);
    sleep(HALF_A_VISIT);
    agent.end(Signal::USR1);
    sleep(HALF_A_VISIT);
}

fn time_watcher(env: &TestEnv, name: &str, meanwhile: impl Fn()) {
    let mut watcher = Process::start(&mut env.command("watch"));
    sleep(SETTLING);
    let ((before, _), start) = (usage(&mut watcher), Instant::now());
    while start.elapsed() < WATCHED {
        meanwhile();
    }
    let (after, bytes) = usage(&mut watcher);
    let share = 100.0 * (after - before).div_duration_f64(start.elapsed());
    let megabytes = bytes as f64 / 1e6;
    println!("{name}: {share:.2}% of a core, and {megabytes:.1} MB resident at the end.");
}

/// Processor time so far, and resident bytes.
fn usage(watcher: &mut Process) -> (Duration, u64) {
    assert!(watcher.is_alive(), "the watcher has ended");
    let pid = Pid::from_u32(watcher.pid());
    let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    let process = system.process(pid).unwrap();
    let time = Duration::from_millis(process.accumulated_cpu_time());
    (time, process.memory())
}
