//! `pfr --dry-run` beside `find` and the Python pfr.

use crate::Options;
use crate::history::{History, Shape};
use crate::measure::{Subject, compare};

const FIRST_RUN: &str = "pfr --dry-run, first run after the loss";

pub fn run(options: &Options, shape: Shape) {
    let history = History::generate(shape);
    history.check();
    let env = &history.env;
    let find = |name, tests: &[&str]| {
        let mut find = env.program(which::which("find").unwrap());
        find.args(history.roots()).args(tests);
        Subject::new(name, find)
    };
    let mut subjects = vec![
        first_run(&history).after(|| history.forget_state()),
        Subject::pfr(env, "--dry-run").named("pfr --dry-run, again"),
        find("find, names only", &[]),
        find("find, reading each mtime", &["-mmin", "-2880"]),
    ];
    subjects.extend(original(options, &history));
    let medians = compare(subjects, options.runs);
    println!();
    for (name, pfr) in ["First run", "Again"].iter().zip(&medians) {
        let (names, mtimes) = (pfr / medians[2], pfr / medians[3]);
        print!("{name}: {names:.2}x find's time for names, {mtimes:.2}x for mtimes");
        match medians.get(4) {
            Some(original) => println!("; {:.1}x as fast as the Python pfr.", original / pfr),
            None => println!("."),
        }
    }
    history.finish(options);
}

pub fn first_run(history: &History) -> Subject<'_> {
    Subject::pfr(&history.env, "--dry-run").named(FIRST_RUN)
}

pub fn original<'a>(options: &Options, history: &History) -> Option<Subject<'a>> {
    let script = options.original.as_ref()?.join("power_failure_resumer.sh");
    let root = &history.env.root;
    let mut command = history.env.program(script);
    command.arg("--dry-run").env_remove("PFR_DRIVER");
    command.env("PFR_STATE_DIR", root.join("python-state"));
    command.env("PYTHONPYCACHEPREFIX", root.join("python-cache"));
    Some(Subject::new("Python pfr --dry-run", command))
}
