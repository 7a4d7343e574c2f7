//! The usual history on a machine that is large in some other way.

use std::fs;

use crate::history::{Evidence, History, Shape, USUAL};
use crate::measure::compare;
use crate::support::*;
use crate::{Options, commands, live, scan, screen};

pub fn processes(options: &Options) {
    let history = History::generate(USUAL);
    let sleep = |_| Process::start(history.env.program("sleep").arg("3600"));
    let sleepers: Vec<_> = (0..2000).map(sleep).collect();
    commands::time(options, &history);
    drop(sleepers);
    history.finish(options);
}

pub fn codex_log(options: &Options) {
    // Ten days, a daemon a day, 400 rows a thread, and every tenth row without one.
    const ROWS: &str = "
        WITH RECURSIVE row(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM row WHERE n < 799999)
        INSERT INTO logs (ts, ts_nanos, level, target, feedback_log_body, thread_id, process_uuid)
        SELECT ?1 + n, 0, 'DEBUG', 'codex_core::session::turn', hex(randomblob(180)),
            iif(n % 10, printf('%08x-0000-7000-8000-000000000000', n / 400), NULL),
            printf('pid:%d:00000000-0000-4000-8000-000000000000', 5000000 + n / 80000)
        FROM row";
    let env = TestEnv::new();
    let log = env.codex_log();
    let first = (env.boot - 3.0 * HOUR) as i64 - 800_000;
    log.database.execute(ROWS, [first]).unwrap();
    let path = log.path.clone();
    drop(log);
    let megabytes = fs::metadata(path).unwrap().len() / 1_000_000;
    println!("The database holds {megabytes} MB.");
    let evidence = Evidence::Swept;
    let history = History::generate_in(env, Shape { evidence, ..USUAL });
    commands::time(options, &history);
    history.finish(options);
}

pub fn ntm(options: &Options) {
    let history = History::generate(USUAL);
    let line = |number: u32| {
        let prompt = format!("Ticket {number}: read the plan, claim a task and report back. ");
        let at = timestamp(history.env.boot - f64::from(50_000 - number) * MINUTE);
        let entry = json!({"ts": at, "session": "swarm", "prompt": prompt.repeat(5)});
        format!("{entry}\n")
    };
    let lines: String = (0..50_000).map(line).collect();
    history.env.write(".local/share/ntm/history.jsonl", lines);
    commands::time(options, &history);
    history.finish(options);
}

pub fn slow_shell(options: &Options) {
    let history = History::generate(USUAL);
    history.env.write(".bashrc", live::SLOW_RC);
    history.check();
    let (runs, forget) = (options.runs.min(5), || history.forget_state());
    for line in ["--dry-run", "--pick", "restore --last -n"] {
        screen::time(&history.env, line, "Task ", runs, forget);
    }
    println!("\nPiped, the list holds the commands, which only the shell can tell:\n");
    let piped = scan::first_run(&history).after(forget);
    let subjects = [piped].into_iter().chain(scan::original(options, &history));
    compare(subjects.collect(), runs);
    history.finish(options);
}
