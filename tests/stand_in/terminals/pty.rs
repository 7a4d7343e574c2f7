//! A command on a terminal of its own.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};

/// Gives the terminal's other end.
pub fn attach(command: &mut Command) -> File {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master).unwrap();
    pty::unlockpt(&master).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    let tty = File::options().read(true).write(true).clone();
    let tty = tty.open(name.to_str().unwrap()).unwrap();
    let size = Winsize {
        ws_row: 50,
        ws_col: 200,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    termios::tcsetwinsize(&tty, size).unwrap();
    command.stdin(tty.try_clone().unwrap());
    command.stdout(tty.try_clone().unwrap());
    command.stderr(tty.try_clone().unwrap());
    // SAFETY: both calls are async-signal-safe and touch no memory.
    unsafe {
        command.pre_exec(move || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(&tty)?)
        });
    }
    master.into()
}
