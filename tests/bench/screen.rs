//! How soon a command shows something on a terminal.

#[path = "../stand_in/terminals/pty.rs"]
mod pty;

use std::io::Read;
use std::time::Instant;

use crate::support::*;

/// Prints the median time until `text` is on the screen.
pub fn time(env: &TestEnv, line: &str, text: &str, runs: usize, prepare: impl Fn()) {
    let sample = |_| {
        prepare();
        milliseconds_until(env, line, text)
    };
    let median = crate::measure::median((0..runs).map(sample).collect());
    println!("On a terminal, pfr {line} shows its first session after {median:.0} ms.");
}

fn milliseconds_until(env: &TestEnv, line: &str, text: &str) -> f64 {
    let mut command = env.command(line);
    let mut master = pty::attach(&mut command);
    let (start, mut shown) = (Instant::now(), String::new());
    let _pfr = Process(command.spawn().unwrap());
    // It holds the terminal open, which would hide pfr's end.
    drop(command);
    while !shown.contains(text) {
        let mut bytes = [0; 4096];
        let count = master.read(&mut bytes).ok().filter(|count| *count > 0);
        let count = count.unwrap_or_else(|| panic!("no {text:?} in {shown}"));
        shown += &String::from_utf8_lossy(&bytes[..count]);
    }
    start.elapsed().as_secs_f64() * 1e3
}
