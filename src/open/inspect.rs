//! Compares the process that really started with what was meant, and stops one that has more.

use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::command::wanted::Wanted;
use crate::agent::processes;
use crate::agent::variables::OF_A_PROJECT;
use crate::model::ProcessId;
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::{Process, Status};

/// Between its fork and its exec, any child of an agent looks like that agent in another directory.
const FORK: Duration = Duration::from_millis(200);

/// Returns why it was stopped. An agent in a container or on another host cannot be seen.
pub fn stop_if_wrong(wanted: &Wanted, tab: ProcessId, machine: &Machine) -> Option<String> {
    let mut suspect = find_wrong(wanted, tab, machine)?.0;
    let (process, why) = (0..3).find_map(|_| {
        std::thread::sleep(FORK);
        let found = find_wrong(wanted, tab, &machine.again());
        let is_new = |(process, _): &(_, _)| std::mem::replace(&mut suspect, *process) != *process;
        (!found.as_ref().is_some_and(is_new)).then_some(found)
    })??;
    // Given time to exit, Claude would record the wider mode as the session's own.
    rustix::process::kill_process(Pid::from_raw(process.pid.cast_signed())?, Signal::KILL).ok();
    Some(format!("pfr stopped it: {why}"))
}

fn find_wrong(wanted: &Wanted, tab: ProcessId, machine: &Machine) -> Option<(ProcessId, String)> {
    let agent = wanted.agent();
    let is_in_tab = |status: Status| machine.lineage(status.id.pid).any(|it| it.id == tab);
    let names_it = |process: &&Process| {
        let given = processes::arguments(agent.spec(), process);
        given.and_then(|it| agent.named_in(&it)).as_ref() == Some(&wanted.key.id)
    };
    let own = machine.processes().iter().filter(names_it);
    let own = processes::running_among(own, agent.spec(), machine);
    (own.iter())
        .filter_map(|found| Some((found, found.status.filter(|&status| is_in_tab(status))?)))
        .find_map(|(found, status)| {
            let wider = found
                .given
                .flags
                .iter()
                .find(|flag| wanted.is_widened_by(flag));
            // A worktree lies below its checkout, and a sandbox may show other paths.
            let is_elsewhere = |directory: &std::path::PathBuf| {
                directory.exists()
                    && !status.is_in_container()
                    && !directory
                        .ancestors()
                        .any(|folder| files::is_same(folder, &wanted.directory))
            };
            let environment = found.process.environment();
            let (spec, id) = (agent.spec(), &wanted.key.id);
            let differs = |name: &&str| {
                let had = wanted
                    .launch
                    .variables
                    .as_ref()
                    .map(|seen| seen.get(*name).map(Option::as_deref));
                had.is_some_and(|had| had != Some(None) && had.flatten() != environment.get(name))
            };
            // macOS hides the variables of some programs.
            let rerouted = environment.get("PATH").and_then(|_| {
                let mut names = spec.endpoint_variables.iter().chain(OF_A_PROJECT).copied();
                let changed = names
                    .find(differs)
                    .map(|name| format!("something changed its {name}"));
                changed.or_else(|| wanted.endpoint_conflict(&found.given, &environment))
            });
            let moved = found
                .process
                .directory()
                .filter(is_elsewhere)
                .map(|directory| format!("it started in {}", directory.display()));
            let why = match wider {
                Some(flag) => format!(
                    "something added {}, which it did not have; name the way to start it in {}",
                    flag.name,
                    spec.launcher_variable()
                ),
                None => format!(
                    "{}; to open it anyway: pfr restore {id} --force",
                    moved.or(rerouted).filter(|_| !wanted.is_forced)?
                ),
            };
            Some((status.id, why))
        })
}
