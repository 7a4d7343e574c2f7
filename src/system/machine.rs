//! One look at the machine: which boot it is in, the time, and what is running.

use std::sync::{Arc, OnceLock};

use super::os;
use super::process::{Process, Status};
use crate::model::time::{ONE_ACTION, SAME_MOMENT};
use crate::model::{Boot, Moment, ProcessId};

pub struct Machine {
    pub boot: Boot,
    pub now: Moment,
    table: Table,
    processes: OnceLock<Vec<Process>>,
}

/// Where the processes come from.
#[derive(Clone)]
pub enum Table {
    Real,
    /// Command lines, one a line, in place of the real ones. A pid is still looked up for real.
    Canned(Arc<str>),
    #[cfg(test)]
    MadeUp(Vec<(Vec<String>, Status)>),
}

/// Where the system does not tell, it has no id, and `Machine::is_blind` says so.
pub fn current_boot() -> Boot {
    let (id, time) = (String::new(), Moment::from(0.0));
    os::boot().unwrap_or(Boot { id, time })
}

impl Machine {
    pub fn new(boot: Boot, now: Moment, table: Table) -> Self {
        Self {
            boot,
            now,
            table,
            processes: OnceLock::new(),
        }
    }

    pub fn of_now() -> Self {
        Self::new(current_boot(), Moment::now(), Table::Real)
    }

    /// A later look in the same boot.
    pub fn again(&self) -> Self {
        Self::new(self.boot.clone(), Moment::now(), self.table.clone())
    }

    /// Read on first use.
    pub fn processes(&self) -> &[Process] {
        self.processes.get_or_init(|| match &self.table {
            Table::Real => os::processes(),
            Table::Canned(lines) => lines.lines().filter_map(Process::canned).collect(),
            #[cfg(test)]
            Table::MadeUp(all) => {
                let process = |(argv, status): &(Vec<_>, Status)| Process {
                    pid: Some(status.id.pid),
                    argv: argv.clone(),
                };
                all.iter().map(process).collect()
            }
        })
    }

    pub fn status(&self, pid: u32) -> Option<Status> {
        #[cfg(test)]
        if let Table::MadeUp(all) = &self.table {
            return all.iter().map(|it| it.1).find(|it| it.id.pid == pid);
        }
        Status::of(pid)
    }

    /// For a process of this boot.
    pub fn is_alive(&self, process: ProcessId) -> bool {
        self.status(process.pid).is_some_and(|it| it.id == process)
    }

    /// A process, its parent, and so on as far as a terminal can be from what runs in it.
    pub fn lineage(&self, pid: u32) -> impl Iterator<Item = Status> {
        std::iter::successors(self.status(pid), |child| self.status(child.parent)).take(16)
    }

    /// Whether the boot or the other processes are hidden, as they are in an agent's sandbox.
    /// Every session then looks dead, so nothing that is seen may be saved.
    pub fn is_blind(&self) -> bool {
        let sees_only_itself = || self.processes().len() < 2 || os::is_sandboxed();
        self.boot.id.is_empty() || (matches!(self.table, Table::Real) && sees_only_itself())
    }

    /// The live process that wrote down `pid` as its own at `written`. Pids are used again, above
    /// all after a boot.
    pub fn writer(&self, pid: u32, written: Moment) -> Option<Status> {
        let status = (written >= self.boot.time).then(|| self.status(pid))??;
        status
            .started_before(written + SAME_MOMENT)
            .then_some(status)
    }

    /// A time that lies ahead is of an earlier boot too: the clock has started behind.
    pub fn is_before_boot(&self, time: Moment) -> bool {
        time < self.boot.time || time > self.now + ONE_ACTION
    }

    /// The latest moment at which something last seen at `time`, and gone now, can have ended.
    pub fn gone_by(&self, time: Moment) -> Moment {
        match self.is_before_boot(time) {
            true => self.boot.time.as_limit_of(time),
            false => self.now.max(time),
        }
    }
}
