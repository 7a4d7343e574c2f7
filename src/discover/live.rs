//! What only a live process can tell.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::agent::{self, Agent, Marked, processes, variables};
use crate::cli::Settings;
use crate::model::{End, Launch, Proof, Run, Session, SessionId};
use crate::system::machine::Machine;
use crate::system::process::Process;
use crate::terminal;

/// The open runs of an agent's sessions, by the markers of any of its accounts or by a command line.
pub fn open_runs<'a>(
    agent: &dyn Agent,
    markers: impl Iterator<Item = &'a Marked>,
    machine: &Machine,
) -> HashMap<SessionId, Run> {
    let marked = markers
        .flat_map(|marked| &marked.runs)
        .filter(|(_, run)| run.is_open());
    let mut open: HashMap<_, _> = marked.map(|(id, run)| (id.clone(), run.clone())).collect();
    // After a switch of conversation, a command line still names the one that was left.
    let claimed: Vec<_> = open.values().filter_map(|run| run.process).collect();
    for running in processes::running(agent.spec(), machine) {
        let process = running.status.map(|status| status.id);
        if let Some(id) = agent
            .named_in(&running.given)
            .filter(|_| !process.is_some_and(|id| claimed.contains(&id)))
        {
            let run = Run::open(
                running.status.and_then(|status| status.started),
                machine.now,
            );
            open.entry(id).or_insert(Run {
                end: End::Open(Proof::Arguments),
                process,
                ..run
            });
        }
    }
    open
}

/// Which sessions are open, by one quick look at the processes and at each account's markers.
pub struct OnScreen<'a> {
    machine: &'a Machine,
    by_account: HashMap<(&'static str, PathBuf), HashMap<SessionId, Run>>,
}

impl<'a> OnScreen<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let by_account = HashMap::new();
        Self {
            machine,
            by_account,
        }
    }

    pub fn has(&mut self, session: &Session) -> bool {
        let (agent, account) = (agent::of(session), &session.account);
        let open = self
            .by_account
            .entry((session.provider, account.folder.clone()));
        let open = open.or_insert_with(|| {
            let marked = agent.markers(account, self.machine);
            open_runs(agent, [&marked].into_iter(), self.machine)
        });
        open.contains_key(session.id())
    }
}

/// Adds the flags, the variables, the tab and the pane of the run's process.
pub fn with_launch(mut run: Run, agent: &dyn Agent, machine: &Machine, settings: &Settings) -> Run {
    let Some(status) = run.process.and_then(|process| machine.status(process.pid)) else {
        return run;
    };
    run.tab = machine
        .status(status.session_leader)
        .map(|leader| leader.id);
    if let Some(process) = Process::of(status.id.pid) {
        let (spec, environment) = (agent.spec(), process.environment());
        // macOS hides the variables of some programs.
        let are_visible = environment.get("PATH").is_some();
        if are_visible {
            let marked = run.place.take().unwrap_or_default();
            run.place = Some(marked.completed_by(terminal::place_of(&environment, status.id.pid)));
        }
        run.selector = run
            .selector
            .or(environment.get(spec.relocation_variable).map(String::from));
        if let Some(arguments) = processes::arguments(spec, &process) {
            run.launch = Some(Launch {
                variables: are_visible.then(|| {
                    variables::kept(
                        spec,
                        &environment,
                        settings.environment.get(variables::KEEP),
                    )
                }),
                ..arguments.launch()
            });
        }
    }
    run
}
