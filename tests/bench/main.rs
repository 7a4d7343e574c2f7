//! Times the release binary, as a whole process, on generated histories in a scratch HOME.

mod agents;
mod cold;
mod commands;
mod history;
mod live;
mod loads;
mod measure;
mod scan;
mod screen;
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;
mod transcripts;

use std::path::PathBuf;
use std::process::ExitCode;

use history::{Evidence, HEAVY, HUGE, Shape, TENFOLD, USUAL};

type Part = (&'static str, &'static str, fn(&Options));

#[rustfmt::skip]
const PARTS: &[Part] = &[
    ("usual", "--dry-run on 1,000 transcripts", |o| scan::run(o, USUAL)),
    ("heavy", "the same on 20,000", |o| scan::run(o, HEAVY)),
    ("tenfold", "the same on 200,000 (6 GB of disk)", |o| scan::run(o, TENFOLD)),
    ("huge", "the usual count, with huge transcripts (3 GB of disk)", |o| scan::run(o, HUGE)),
    ("swept", "heavy, after an agent deleted the markers", |o| scan::run(o, Shape { evidence: Evidence::Swept, ..HEAVY })),
    ("markerless", "heavy, from agents that leave no markers", |o| scan::run(o, Shape { evidence: Evidence::Timing, ..HEAVY })),
    ("commands", "the other commands and the hook, on the usual history", |o| commands::run(o, USUAL)),
    ("commands-heavy", "the same on the heavy history", |o| commands::run(o, HEAVY)),
    ("agents", "each other agent's history, at the usual size and ten times that", agents::run),
    ("processes", "the commands, with 2,000 processes running", loads::processes),
    ("log", "the commands, with markers swept and a 500 MB Codex log database", loads::codex_log),
    ("ntm", "the commands, with a 50,000-line ntm history", loads::ntm),
    ("shell", "the list, with an rc file that takes a second", loads::slow_shell),
    ("open", "opening 8 and 40 stand-in sessions in tmux, with and without that rc file", live::open),
    ("watch", "saved sets and the watcher, with 40 stand-in sessions open", live::watch),
    ("long", "list --all, a mistyped name and the watcher, on the tenfold history", live::on_a_long_history),
    ("cold", "usual and heavy, from a disk that was just mounted (Linux, as root)", cold::run),
];
const DEFAULT: [&str; 2] = ["usual", "commands"];

pub struct Options {
    pub runs: usize,
    pub keep: bool,
    /// A checkout of the Python pfr.
    pub original: Option<PathBuf>,
}

fn main() -> ExitCode {
    // Plain words, because cargo hands the same arguments to the library's harness too.
    let mut words: Vec<_> = std::env::args().skip(1).collect();
    if words.extract_if(.., |word| word == "--bench").count() == 0 {
        // `cargo test --all-targets` starts this with a debug binary.
        return ExitCode::SUCCESS;
    }
    let mut options = Options {
        runs: 11,
        keep: false,
        original: std::env::var_os("PFR_ORIGINAL").map(|it| std::path::absolute(it).unwrap()),
    };
    let mut parts = Vec::new();
    for word in &words {
        if let Some(Ok(runs @ 1..)) = word.strip_prefix("runs=").map(str::parse) {
            options.runs = runs;
        } else if let Some(part) = PARTS.iter().find(|part| part.0 == word) {
            parts.push(part);
        } else if word == "all" {
            parts.extend(PARTS);
        } else if word == "keep" {
            options.keep = true;
        } else {
            return usage();
        }
    }
    if parts.is_empty() {
        parts.extend(PARTS.iter().filter(|part| DEFAULT.contains(&part.0)));
    }
    for (name, about, run) in parts {
        println!("\n## {name}: {about}\n");
        run(&options);
    }
    ExitCode::SUCCESS
}

fn usage() -> ExitCode {
    eprintln!("Usage: [PFR_ORIGINAL=CHECKOUT] cargo bench -- [PART... | all] [runs=N] [keep]\n");
    for (name, about, _) in PARTS {
        eprintln!("  {name:<16}{about}");
    }
    eprintln!("\nThe default is `{}`.", DEFAULT.join(" "));
    eprintln!("`keep` leaves each history on disk, with a script that runs a command in it.");
    ExitCode::from(2)
}
