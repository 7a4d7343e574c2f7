//! Records a session's start or end. It runs inside someone's agent, so it does the least it can.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::agent::{self, Agent, HookEvent, accounts, processes};
use crate::cli::Settings;
use crate::cluster::merge::News;
use crate::discover::live;
use crate::ledger::{Event, Store};
use crate::model::time::ONE_ACTION;
use crate::model::{How, Key, Origin, Run, Source};
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::{Process, Status};
use crate::terminal;

const INPUT_LIMIT: u64 = 1 << 20;
/// The agent is kept waiting no longer, whatever becomes of stdin or the disk.
const PATIENCE: Duration = Duration::from_secs(6);

/// `environment` is as the agent passed it, with the variables that mark its session.
pub fn run(provider: &str, settings: &Settings, environment: &Environment) -> Result<()> {
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::exit(0);
    });
    let mut payload = Vec::new();
    io::stdin().take(INPUT_LIMIT).read_to_end(&mut payload)?;
    let agent = agent::named(provider).context("unknown provider")?;
    let event = agent
        .hook_event(&payload, environment)
        .context("not an event of a terminal session")?;
    record(agent, event, settings, environment, &settings.machine())
}

pub fn record(
    agent: &dyn Agent,
    event: HookEvent,
    settings: &Settings,
    environment: &Environment,
    machine: &Machine,
) -> Result<()> {
    let (spec, now, store) = (agent.spec(), machine.now, Store::new(&settings.state_dir));
    let key = Key::new(spec.name, &event.id);
    let mut events = vec![Event::Boot(machine.boot.clone())];
    let news = match event.ending {
        None => {
            let folder = accounts::holding(agent, &event.transcript, &settings.home).folder;
            let process = event
                .pid
                .or_else(|| calling_agent(agent))
                .and_then(|pid| machine.status(pid));
            let run = Run {
                origin: Some(Origin::Terminal),
                account: Some(folder.to_string_lossy().into()),
                directory: Some(event.cwd).filter(|cwd| !cwd.is_empty()),
                size: std::fs::metadata(&event.transcript)
                    .ok()
                    .map(|metadata| metadata.len()),
                place: Some(terminal::place_of(environment, std::process::id())),
                selector: environment.get(spec.relocation_variable).map(String::from),
                process: process.map(|status| status.id),
                ..Run::open(None, now).reported_by(Source::Hook)
            };
            events.push(Event::Account {
                provider: spec.name,
                folder,
                markers_saved: false,
            });
            live::with_launch(run, agent, machine, settings).into()
        }
        Some(how) => {
            // It may have started before the hook was set up. Then its exit record is all that shows it ran.
            let has_just_exited = files::modified(&event.transcript)
                .is_some_and(|time| (now - time).abs() < ONE_ACTION);
            match how == How::Quit || (has_just_exited && store.load().ledger.runs(&key).is_empty())
            {
                true => Run::ended_at(how, now).reported_by(Source::Hook).into(),
                false => News::Ended {
                    how,
                    at: now,
                    source: Source::Hook,
                },
            }
        }
    };
    events.push(Event::Session(key, news));
    store.apply(&events, now)
}

/// For versions that do not name their pid. An agent runs its hooks itself, or through one shell.
fn calling_agent(agent: &dyn Agent) -> Option<u32> {
    let parent = |pid: &u32| Some(Status::of(*pid)?.parent);
    let is_agent = |pid: &u32| {
        Process::of(*pid)
            .is_some_and(|process| processes::arguments(agent.spec(), &process).is_some())
    };
    std::iter::successors(Some(std::process::id()), parent)
        .skip(1)
        .take(2)
        .find(is_agent)
}
