//! Records a session's start or end. It runs inside someone's agent, so it does the least it can.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::agent::{self, Agent, accounts, processes};
use crate::cli::{Command, Flags, checked};
use crate::discover;
use crate::evidence::{Ending, How, Memory, Standing, Witness};
use crate::ledger::Store;
use crate::session::Launch;
use crate::system::environment::Environment;
use crate::system::machine::Boot;
use crate::system::process::{Process, Status};
use crate::system::{files, now};

const INPUT_LIMIT: u64 = 1 << 20;
/// The agent is kept waiting no longer, whatever becomes of stdin or the disk.
const PATIENCE: Duration = Duration::from_secs(6);

pub fn run(flags: &Flags, environment: &Environment) -> Result<()> {
    let Some(Command::Hook { provider }) = &flags.command else {
        return Ok(());
    };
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
    let boot =
        checked::fake_boot(&flags.places, environment)?.map_or_else(Boot::current, Boot::pretended);
    let account = accounts::holding(agent, &event.transcript, &checked::home(environment)?);
    let was_just_written =
        files::modified(&event.transcript).is_some_and(|time| now() - time < 5.0);
    let process = event
        .pid
        .or_else(|| calling_agent(agent))
        .and_then(Status::of)
        .map(|status| status.id);

    Store::new(&checked::state_dir(&flags.places, environment)?).update(|ledger| {
        let Some(how) = event.ending else {
            ledger.account(provider, &account.folder);
            ledger.note_boot(&boot);
            let open = Memory::Open {
                since: now(),
                boot: boot.id,
                witness: Some(Witness::Hook),
            };
            let record = ledger.remember(provider, &event.id, open);
            (record.account, record.cwd) = (account.folder.to_string_lossy().into(), event.cwd);
            record.size = std::fs::metadata(&event.transcript)
                .ok()
                .map(|metadata| metadata.len());
            record.launch = Launch {
                pane: environment.get("TMUX_PANE").map(String::from),
                selector: (environment.get(agent.spec().relocation_variable)).map(String::from),
                ..Launch::default()
            };
            (record.process, record.tab, record.outside_tmux) =
                (None, None, record.launch.pane.is_none());
            if let Some(process) = process {
                discover::note_process(record, agent, process);
            }
            return;
        };
        // A resume that fails, or is closed at a dialog, ends without having started.
        let has_started = ledger
            .get(provider, &event.id)
            .map_or(was_just_written, |record| match &record.memory {
                Memory::Open {
                    boot: opened_in, ..
                } => *opened_in == boot.id,
                Memory::Ended { ending, .. } => {
                    ending.how == How::Exited && now() - ending.by < 5.0
                }
            });
        if has_started || how == How::Quit {
            let ended = Memory::Ended {
                ending: Ending::exactly(how, now()),
                standing: Standing::Undecided,
            };
            ledger.remember(provider, &event.id, ended);
        }
    })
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
