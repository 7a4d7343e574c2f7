//! Copies what a discovery found into the ledger.

use anyhow::Result;

use super::{Discovery, Found, Surveyed};
use crate::agent::{self, Agent, processes};
use crate::evidence::{Ending, How, Memory, Place, Standing, Witness};
use crate::ledger::{KnownPocket, Ledger, Record, Store};
use crate::session::{Origin, Session};
use crate::settings::Settings;
use crate::system::machine::Machine;
use crate::system::process::{Process, ProcessId, Status};

/// `witness` is who will see the open sessions end.
pub fn remember(
    settings: &Settings,
    discovery: &Discovery,
    witness: Option<Witness>,
) -> Result<()> {
    if discovery.machine.is_blind() {
        return Ok(());
    }
    let apply = |ledger: &mut Ledger| {
        for found in &discovery.found {
            // A hook that wrote in the meantime knows better.
            if ledger.of(&found.session) == discovery.ledger.of(&found.session) {
                note(ledger, found, &discovery.machine, witness);
            }
        }
        if !ledger.sessions.is_empty() {
            ledger.note_boot(&discovery.machine.boot);
        }
        let boot = &discovery.machine.boot.id;
        for Surveyed {
            agent,
            account,
            is_intact,
        } in &discovery.accounts
        {
            let is_in_use = |found: &Found| {
                found.session.account == *account && ledger.of(&found.session).is_some()
            };
            let is_whole = *is_intact && !discovery.is_partial;
            if account.root != account.folder && (is_whole || discovery.found.iter().any(is_in_use))
            {
                let known = ledger.account(agent.spec().name, &account.folder);
                if is_whole {
                    known.saved_in_boot = Some(boot.clone());
                }
            }
        }
    };
    // Most runs have nothing new to say, and then need neither the lock nor a state folder.
    let mut trial = discovery.ledger.clone();
    apply(&mut trial);
    if trial == discovery.ledger {
        return Ok(());
    }
    Store::new(&settings.state_dir).update(apply)
}

/// Fixes a verdict of lost before pfr acts on it: reopening moves the mtimes that timing goes by.
pub fn remember_lost(
    settings: &Settings,
    discovery: &Discovery,
    sessions: &[&Session],
    notified: bool,
) -> Result<()> {
    let machine = &discovery.machine;
    Store::new(&settings.state_dir).update(|ledger| {
        if let Some(anchor) = discovery.pocket_anchor {
            ledger.pocket = Some(KnownPocket {
                boot: machine.boot.id.clone(),
                anchor,
            });
        }
        for session in sessions {
            let memory = match ledger.of(session).filter(|record| record.is_pending()) {
                Some(record) => record.memory.clone(),
                None => Memory::Ended {
                    ending: last_seen(session, machine),
                    standing: Standing::Lost,
                },
            };
            ledger
                .remember(session.provider, &session.id, memory)
                .notified |= notified;
        }
    })
}

/// The ending of a session of which nothing is known but its last write.
pub fn last_seen(session: &Session, machine: &Machine) -> Ending {
    let at = session.mtime.max(session.last_active());
    Ending::between(How::Killed, at, machine.gone_by(at))
}

fn note(ledger: &mut Ledger, found: &Found, machine: &Machine, witness: Option<Witness>) {
    let Found {
        session,
        case,
        ruling,
        ..
    } = found;
    let known = ledger.of(session);
    let trace = &case.trace;
    // A session known only by its argv may be parked at a dialog, and is not recovered yet.
    if found.is_history || found.is_unproven || session.details.origin == Origin::Subagent {
        return;
    }
    let Some(memory) = ruling.memory(case, &machine.boot, machine.now, witness) else {
        return ledger.remove(session);
    };
    let is_news = known.is_none_or(|known| !known.memory.is_same_event(&memory));
    let has_not_exited = ruling
        .ending()
        .is_none_or(|ending| matches!(ending.how, How::Killed | How::Vanished));
    let record = ledger.remember(session.provider, &session.id, memory);
    if is_news {
        record.account = session.account.folder.to_string_lossy().into();
        record.size = has_not_exited.then_some(found.size);
    }
    if let Some(cwd) = &trace.cwd {
        record.cwd.clone_from(cwd);
    }
    match &trace.place {
        Place::Pane(pane) if is_news || record.launch.pane.is_none() => {
            record.launch.pane = Some(pane.clone())
        }
        place => record.outside_tmux |= *place == Place::OutsideTmux,
    }
    if let Some(process) = trace
        .process
        .filter(|process| record.process != Some(*process))
    {
        note_process(record, agent::of(session), process);
    }
}

/// Records what only a live process can tell: its flags, its tab and its pane.
pub fn note_process(record: &mut Record, agent: &dyn Agent, id: ProcessId) {
    record.process = Some(id);
    let leader = Status::of(id.pid).and_then(|status| Status::of(status.session_leader));
    record.tab = leader.map(|leader| leader.id);
    let Some(process) = Process::of(id.pid) else {
        return;
    };
    let pane = process.variable("TMUX_PANE");
    record.outside_tmux = pane.is_none() && record.launch.pane.is_none();
    // The agent's own marker names the pane in full.
    let named = record
        .launch
        .pane
        .take()
        .filter(|named| pane.as_ref().is_none_or(|pane| named.ends_with(pane)));
    if let Some(arguments) = processes::arguments(agent.spec(), &process) {
        record.launch = arguments.launch();
    }
    record.launch.pane = named.or(pane);
    record.launch.selector = process.variable(agent.spec().relocation_variable);
}
