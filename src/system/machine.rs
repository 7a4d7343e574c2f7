//! One look at the machine: which boot it is in, the time, and what is running.

use std::sync::{Arc, OnceLock};

use super::process::{Process, ProcessId, Status};
use super::{Time, now, os};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Boot {
    /// Boots are compared by this, since `time` moves whenever the clock is set.
    pub id: String,
    pub time: Time,
}

impl Boot {
    /// Where the system does not tell, it has no id, and `Machine::is_blind` says so.
    pub fn current() -> Self {
        let (id, time) = (String::new(), 0.0);
        os::boot().unwrap_or(Self { id, time })
    }

    pub fn pretended(time: Time) -> Self {
        let id = format!("pretended-{time}");
        Self { id, time }
    }
}

pub struct Machine {
    pub boot: Boot,
    pub now: Time,
    canned: Option<Arc<str>>,
    processes: OnceLock<Vec<Process>>,
}

impl Machine {
    /// `canned` replaces the process table: one argv a line.
    pub fn new(boot: Boot, canned: Option<Arc<str>>) -> Self {
        Self {
            boot,
            now: now(),
            canned,
            processes: OnceLock::new(),
        }
    }

    /// Read on first use.
    pub fn processes(&self) -> &[Process] {
        self.processes.get_or_init(|| match &self.canned {
            Some(table) => table.lines().filter_map(Process::canned).collect(),
            None => os::processes(),
        })
    }

    /// Whether the boot or the other processes are hidden, as they are in an agent's sandbox.
    /// Every session then looks dead, so nothing that is seen may be saved.
    pub fn is_blind(&self) -> bool {
        let sees_only_itself = || self.processes().len() < 2 || os::is_sandboxed();
        self.boot.id.is_empty() || (self.canned.is_none() && sees_only_itself())
    }

    /// The live process that wrote down `pid` as its own at `written`. Pids are used again, above
    /// all after a boot.
    pub fn writer(&self, pid: u32, written: Time) -> Option<Status> {
        /// macOS gives a start in whole seconds, and so does Codex's log.
        const ROUNDING: Time = 2.0;
        let status = Status::of(pid).filter(|_| written >= self.boot.time)?;
        status.started_before(written + ROUNDING).then_some(status)
    }

    pub fn is_alive(&self, process: ProcessId, boot_id: &str) -> bool {
        boot_id == self.boot.id && process.is_alive()
    }

    /// The latest moment at which something last seen at `time`, and gone now, can have ended.
    pub fn gone_by(&self, time: Time) -> Time {
        if time < self.boot.time {
            self.boot.time
        } else {
            self.now.max(time)
        }
    }
}
