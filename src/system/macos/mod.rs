//! macOS, through `sysinfo`, `lsof` and a few direct questions to the kernel.
//!
//! All of it but `kernel` is portable, and the tests run it on Linux with `simulated` in that place.

mod arguments;
#[cfg_attr(not(target_os = "macos"), path = "simulated.rs")]
mod kernel;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use sysinfo::UpdateKind::Always;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

pub use self::kernel::{has_terminal, own_path};
use super::child;
use super::process::{Process, Status};
use crate::model::{Boot, ProcessId};

pub fn boot() -> Option<Boot> {
    Some(Boot {
        id: kernel::boot_id()?,
        time: (System::boot_time().ok().filter(|&time| time > 0)? as f64).into(),
    })
}

/// An agent's sandbox shows only its own processes, and launchd is never one of them.
pub fn is_sandboxed() -> bool {
    status(1).is_none()
}

pub fn processes() -> Vec<Process> {
    let want = ProcessRefreshKind::nothing();
    look(ProcessesToUpdate::All, want, |found| {
        process(found.pid().as_u32())
    })
}

pub fn process(pid: u32) -> Option<Process> {
    let argv = arguments::parse(&kernel::argument_area(pid)?)?.argv;
    let pid = Some(pid);
    (!argv.is_empty()).then_some(Process { pid, argv })
}

pub fn variables(pid: u32) -> Vec<String> {
    let area = kernel::argument_area(pid).and_then(|area| arguments::parse(&area));
    area.map(|area| area.variables).unwrap_or_default()
}

pub fn status(pid: u32) -> Option<Status> {
    let status = |process: &sysinfo::Process| {
        let start = process.start_time();
        (process.status() != ProcessStatus::Zombie).then(|| Status {
            id: ProcessId { pid, start },
            // sysinfo gives 0 for another user's process, such as the `login` of every tab.
            started: (start > 0).then_some((start as f64).into()),
            parent: process.parent().map_or(0, Pid::as_u32),
            session_leader: process.session_id().map_or(0, Pid::as_u32),
        })
    };
    look_at(pid, |want| want, status)
}

pub fn owner(pid: u32) -> Option<u32> {
    look_at(pid, |want| want.with_user(Always), |p| Some(**p.user_id()?))
}

pub fn directory(pid: u32) -> Option<PathBuf> {
    look_at(pid, |want| want.with_cwd(Always), |p| Some(p.cwd()?.into()))
}

/// One `lsof` for all of them. It exits 1 if any has gone, and still lists the rest.
pub fn open_files(pids: &[u32]) -> HashMap<u32, Vec<PathBuf>> {
    let mut files: HashMap<_, Vec<_>> = HashMap::new();
    let list: Vec<_> = pids.iter().map(u32::to_string).collect();
    let mut lsof = Command::new("lsof");
    // In any other locale it spells the bytes of `é` as escapes.
    lsof.env("PATH", "/usr/sbin:/usr/bin")
        .env("LC_ALL", kernel::UTF8_LOCALE);
    lsof.args(["-nPw", "-Fpn", "-p", &list.join(",")]);
    let Ok(listing) = child::run(&mut lsof, "", Duration::from_secs(5)) else {
        return files;
    };
    let mut pid = 0;
    for line in listing.stdout.lines() {
        match line.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().unwrap_or(0),
            Some(("n", path)) => files.entry(pid).or_default().push(path.into()),
            _ => {}
        }
    }
    files
}

fn look_at<T>(
    pid: u32,
    want: impl Fn(ProcessRefreshKind) -> ProcessRefreshKind,
    read: impl Fn(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    let which = [Pid::from_u32(pid)];
    let want = want(ProcessRefreshKind::nothing());
    look(ProcessesToUpdate::Some(&which), want, read).pop()
}

fn look<T>(
    which: ProcessesToUpdate,
    want: ProcessRefreshKind,
    read: impl Fn(&sysinfo::Process) -> Option<T>,
) -> Vec<T> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    system.refresh_processes_specifics(which, true, want.without_tasks());
    system.processes().values().filter_map(read).collect()
}
