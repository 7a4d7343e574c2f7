//! What needs running sessions: opening them, and watching them. The agents are stand-ins.

use std::thread::sleep;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Options;
use crate::history::{History, Shape, USUAL};
use crate::support::*;

const SESSIONS: usize = 40;
/// No older transcripts: a stand-in looks for its own far more slowly than a real agent.
const FLEET: Shape = Shape {
    transcripts: SESSIONS,
    recent: SESSIONS,
    lost: SESSIONS,
    lost_bytes: USUAL.recent_bytes,
    ..USUAL
};
const SETTLING: Duration = Duration::from_secs(5);
const WATCHED: Duration = Duration::from_secs(60);

pub fn open(options: &Options) {
    let runs = options.runs.min(3);
    let time = |open: fn(&History)| {
        let history = History::generate(FLEET);
        let start = Instant::now();
        open(&history);
        start.elapsed().as_secs_f64()
    };
    let pairs = (0..runs).map(|_| (time(open_with_pfr), time(open_with_loop)));
    let (with_pfr, with_loop) = pairs.unzip();
    let [with_pfr, with_loop] = [with_pfr, with_loop].map(|mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[runs / 2]
    });
    let ratio = with_pfr / with_loop;
    println!("Median of {runs}: pfr -y, until all are verified, {with_pfr:.2} s.");
    println!(
        "A bare loop of tmux new-window, until all are ready, {with_loop:.2} s ({ratio:.2}x)."
    );
}

fn open_with_pfr(history: &History) {
    history.env.pfr("-y").success();
    history.env.report().has("verified", SESSIONS);
}

fn open_with_loop(History { env, lost }: &History) {
    let tmux = |words: &[&str]| env.run(env.program("tmux").args(words), "").success();
    tmux(&["new-session", "-d"]);
    for session in lost {
        let resume = format!("{} {}", session.agent, resume_words(session).join(" "));
        tmux(&["new-window", "-d", "bash", "-lic", &resume]);
    }
    let ready = || env.events().iter().filter(|it| it.what == "ready").count();
    wait_until("all are ready", || ready() == SESSIONS);
}

fn resume_words(session: &Session) -> [&str; 2] {
    match session.agent {
        "codex" => ["resume", &session.id],
        _ => ["--resume", &session.id],
    }
}

pub fn watch(_: &Options) {
    let History { env, lost } = History::generate(Shape {
        lost: SESSIONS,
        ..USUAL
    });
    let start = |session| env.start_agent(session, &resume_words(session));
    let _agents: Vec<_> = lost.iter().map(start).collect();
    env.discover("").offers([]).has("skipped_running", SESSIONS);
    let mut watcher = Process::start(&mut env.command("watch"));
    sleep(SETTLING);
    let (before, _) = usage(&mut watcher);
    sleep(WATCHED);
    let (after, bytes) = usage(&mut watcher);
    let share = 100.0 * (after - before).div_duration_f64(WATCHED);
    let megabytes = bytes as f64 / 1e6;
    println!("Over {WATCHED:?}: {share:.3}% of a core, and {megabytes:.1} MB resident at the end.");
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
