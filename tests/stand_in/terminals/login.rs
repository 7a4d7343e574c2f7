//! macOS's `login -flp USER PROGRAM…`: it stays as the tab's first process, and passes a hang-up on.

use std::process::{self, Command};

use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};
use signal_hook::iterator::Signals;

pub const FLAGS: &str = "-flp";

pub fn play(command: &[&str]) -> ! {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT]).unwrap();
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .spawn()
        .unwrap();
    let pid = Pid::from_child(&child);
    std::thread::spawn(move || {
        for _ in signals.forever().filter(|&signal| signal == SIGHUP) {
            let _ = rustix::process::kill_process(pid, Signal::HUP);
        }
    });
    child.wait().unwrap();
    process::exit(0)
}
