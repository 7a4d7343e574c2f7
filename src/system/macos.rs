//! macOS, through `sysinfo` and two system programs.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use sysinfo::UpdateKind::Always;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::machine::Boot;
use super::process::{Process, ProcessId, Status};
use super::{Time, child};

pub fn boot() -> Boot {
    static ID: LazyLock<String> =
        LazyLock::new(|| ask("/usr/sbin/sysctl", &["-n", "kern.bootsessionuuid"]));
    Boot {
        id: ID.trim().to_owned(),
        time: System::boot_time().unwrap_or_default() as Time,
    }
}

pub fn processes() -> Vec<Process> {
    let want = ProcessRefreshKind::nothing().with_cmd(Always);
    look(ProcessesToUpdate::All, want, with_argv)
}

pub fn process(pid: u32) -> Option<Process> {
    look_at(pid, |want| want.with_cmd(Always), with_argv)
}

pub fn status(pid: u32) -> Option<Status> {
    let status = |process: &sysinfo::Process| {
        let start = process.start_time();
        (process.status() != ProcessStatus::Zombie).then(|| Status {
            id: ProcessId { pid, start },
            started: start as Time,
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

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let listing = ask("/usr/sbin/lsof", &["-nP", "-Fn", "-p", &pid.to_string()]);
    let names = listing.lines().filter_map(|line| line.strip_prefix('n'));
    names.map(PathBuf::from).collect()
}

pub fn variables(pid: u32) -> Vec<String> {
    let read = |process: &sysinfo::Process| Some(strings(process.environ()));
    look_at(pid, |want| want.with_environ(Always), read).unwrap_or_default()
}

fn with_argv(process: &sysinfo::Process) -> Option<Process> {
    let (pid, argv) = (Some(process.pid().as_u32()), strings(process.cmd()));
    (!argv.is_empty()).then_some(Process { pid, argv })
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

fn strings(words: &[OsString]) -> Vec<String> {
    let lossy = |word: &OsString| word.to_string_lossy().into_owned();
    words.iter().map(lossy).collect()
}

fn ask(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    child::output(command.args(arguments), Duration::from_secs(5)).unwrap_or_default()
}
