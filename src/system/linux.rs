//! Linux, through `/proc`: only there is a process's start given in ticks, which no clock step moves.

use std::collections::HashMap;
pub use std::env::current_exe as own_path;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::time::{ClockId, clock_gettime};

use super::process::{Process, Status};
use crate::model::{Boot, Moment, ProcessId};

pub fn boot() -> Option<Boot> {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    (!id.trim().is_empty()).then(|| Boot {
        id: id.trim().to_owned(),
        time: boot_time().floor().into(),
    })
}

/// A pid namespace cannot be told from a whole machine; the agents' markers name theirs.
pub fn is_sandboxed() -> bool {
    false
}

fn boot_time() -> f64 {
    let up = clock_gettime(ClockId::Boottime);
    f64::from(Moment::now()) - (up.tv_sec as f64 + up.tv_nsec as f64 / 1e9)
}

pub fn processes() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

pub fn process(pid: u32) -> Option<Process> {
    let argv = strings(pid, "cmdline");
    let pid = Some(pid);
    (!argv.is_empty()).then_some(Process { pid, argv })
}

pub fn status(pid: u32) -> Option<Status> {
    let stat = Stat::of(pid).filter(|stat| !matches!(stat.field(3), Some('Z' | 'X')))?;
    let start: u64 = stat.field(22)?;
    let ticks_per_second = rustix::param::clock_ticks_per_second();
    Some(Status {
        id: ProcessId { pid, start },
        started: Some((boot_time() + start as f64 / ticks_per_second as f64).into()),
        parent: stat.field(4)?,
        session_leader: stat.field(6)?,
    })
}

pub fn has_terminal(pid: u32) -> Option<bool> {
    Some(Stat::of(pid)?.field::<i64>(7)? != 0)
}

/// `/proc/PID/stat` after the program's name, field 2, which may hold anything.
struct Stat(String);

impl Stat {
    fn of(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = &stat[memchr::memrchr(b')', &stat)? + 1..];
        Some(Self(str::from_utf8(after_name).ok()?.into()))
    }

    fn field<T: std::str::FromStr>(&self, number: usize) -> Option<T> {
        self.0
            .split_ascii_whitespace()
            .nth(number - 3)?
            .parse()
            .ok()
    }
}

pub fn owner(pid: u32) -> Option<u32> {
    Some(fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

pub fn directory(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn open_files(pids: &[u32]) -> HashMap<u32, Vec<PathBuf>> {
    let of = |&pid: &u32| {
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
        let files = entries.filter_map(|entry| fs::read_link(entry.path()).ok());
        Some((pid, files.collect()))
    };
    pids.iter().filter_map(of).collect()
}

pub fn variables(pid: u32) -> Vec<String> {
    strings(pid, "environ")
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    const CHUNK: usize = 4096;
    let mut bytes = Vec::new();
    if let Ok(mut file) = File::open(format!("/proc/{pid}/{file}")) {
        // A short read is the end here; asking again would cost a call for every process.
        let mut chunk = [0; CHUNK];
        while let Ok(length) = file.read(&mut chunk) {
            bytes.extend_from_slice(&chunk[..length]);
            if length < CHUNK {
                break;
            }
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    text.split_terminator('\0').map(String::from).collect()
}
