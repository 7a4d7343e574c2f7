//! Recognises agents in the process table.

use super::flags::Given;
use super::{Agent, Spec, accounts};
use crate::model::{Account, Moment, ProcessId, Run};
use crate::system::machine::Machine;
use crate::system::process::{Process, Status};

const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "sh", "bash", "dash", "python"];

pub struct Running<'a> {
    pub process: &'a Process,
    /// Absent in a canned table.
    pub status: Option<Status>,
    pub given: Given,
}

/// This user's processes of an agent. Of a wrapper and the child it starts, only the child.
pub fn running<'a>(spec: &Spec, machine: &'a Machine) -> Vec<Running<'a>> {
    running_among(machine.processes(), spec, machine)
}

pub fn running_among<'a>(
    processes: impl IntoIterator<Item = &'a Process>,
    spec: &Spec,
    machine: &Machine,
) -> Vec<Running<'a>> {
    let recognise = |process: &'a Process| {
        let given = arguments(spec, process).filter(|_| !process.is_foreign())?;
        let status = process.pid.and_then(|pid| machine.status(pid));
        Some(Running {
            process,
            status,
            given,
        })
    };
    let mut all: Vec<_> = processes.into_iter().filter_map(recognise).collect();
    let wrappers: Vec<_> = (all.iter())
        .filter_map(|child| {
            let parent = Some(child.status?.parent);
            let same = |other: &&Running| {
                other.process.pid == parent && other.given.words == child.given.words
            };
            all.iter().find(same)?.process.pid
        })
        .collect();
    all.retain(|found| !found.process.pid.is_some_and(|pid| wrappers.contains(&pid)));
    all
}

/// Those that may be working in this account. Two accounts can have sessions in one directory.
pub fn in_account<'a>(
    agent: &dyn Agent,
    account: &Account,
    machine: &'a Machine,
) -> Vec<Running<'a>> {
    let mut all = running(agent.spec(), machine);
    all.retain(|found| accounts::is_selected_by(agent, account, &found.process.environment()));
    all
}

/// The run of a session that this process has open.
pub fn open_run(process: ProcessId, since: Option<Moment>, machine: &Machine) -> Run {
    Run {
        process: Some(process),
        ..Run::open(since, machine.now)
    }
}

/// The arguments of a process that is this agent. A shell's `-c` text never counts.
pub fn arguments(spec: &Spec, process: &Process) -> Option<Given> {
    let argv = &process.argv;
    let is_agent = |path: &String| {
        file_name(path) == spec.program
            || spec.other_programs.iter().any(|end| path.ends_with(end))
            || (process.pid.is_none() && Some(path.as_str()) == spec.alias)
    };
    let at = if is_agent(argv.first()?) {
        0
    } else {
        let name = file_name(&argv[0]).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        INTERPRETERS.contains(&name).then_some(())?;
        let script = 1 + argv[1..].iter().position(|word| !word.starts_with("--"))?;
        is_agent(&argv[script]).then_some(script)?
    };
    Some(Given::parse(spec.flags, &argv[at + 1..]))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
