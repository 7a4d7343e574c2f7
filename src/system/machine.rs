//! One look at the machine: which boot it is in, the time, and what is running.

use std::sync::{Arc, OnceLock};

use super::process::{Process, ProcessId};
use super::{Time, now, os};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Boot {
    /// Boots are compared by this, since `time` moves whenever the clock is set.
    pub id: String,
    pub time: Time,
}

impl Boot {
    pub fn current() -> Self {
        os::boot()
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

    /// A real table always holds pfr itself.
    pub fn can_see_processes(&self) -> bool {
        self.canned.is_some() || !self.processes().is_empty()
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
