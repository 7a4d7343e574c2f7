//! Weighs an agent's sign against the ledger's memory, and rules on what needs no other session.

use super::{Case, Ruling, Scene};
use crate::confidence::Basis;
use crate::evidence::{Ending, How, Memory, Sign, Standing, Witness};
use crate::session::Verdict;
use crate::system::{DAY, Time};

/// A hook, a log and a transcript give one exit times that differ by less.
const SLACK: Time = 2.0;
/// That a session was open this long ago no longer says how it ended.
const UNSEEN: Time = 14.0 * DAY;

pub fn rule(case: &Case, scene: &Scene, cut: Time) -> Ruling {
    let (sign, standing, remembered) = match recall(case, scene) {
        Some((ending, standing)) => (Sign::Ended(ending), standing, true),
        None => (case.trace.sign.clone(), Standing::Undecided, false),
    };
    let mut ruling = Ruling {
        sign: sign.clone(),
        standing,
        ..Ruling::closed()
    };
    let doubt = |otherwise: &str| case.trace.doubt.clone().unwrap_or_else(|| otherwise.into());
    match sign {
        Sign::Open => ruling.decide(Verdict::Running, "running"),
        Sign::OutOfSight(why) => ruling.decide(Verdict::Maybe, why),
        Sign::Released | Sign::Unfinished { swept: false } => {
            ruling.decide(Verdict::Closed, "left no marker")
        }
        Sign::Unfinished { swept: true } => vanished(case, scene, cut, &mut ruling),
        Sign::Unknown if matches!(case.memory, Some(Memory::Open { since, .. }) if scene.now - since < UNSEEN) =>
        {
            ruling.decide(Verdict::Maybe, doubt("was open when pfr last looked"));
        }
        Sign::Unknown if case.mtime < scene.now - scene.timing.lookback => {
            ruling.decide(Verdict::Closed, "last written before the lookback");
        }
        Sign::Unknown => ruling.decide(Verdict::Maybe, doubt("nothing shows how it ended")),
        Sign::Ended(mut ending) => {
            if ending.at < ending.by && (ending.at..=ending.by).contains(&case.last_active) {
                ending.at = case.last_active;
                ruling.sign = Sign::Ended(ending);
            }
            match (ending.how, standing) {
                (How::Forgotten, _) => ruling.decide(Verdict::Closed, "forgotten"),
                (How::Quit, _) if !remembered && case.trace.doubt.is_some() => {
                    ruling.decide(Verdict::Maybe, doubt(""))
                }
                (How::Quit, _) => ruling.decide(Verdict::Closed, "was quit"),
                (_, Standing::PassedOver) => {
                    ruling.decide(Verdict::Maybe, "was lost and passed over")
                }
                (How::Vanished, Standing::Lost) => ruling.lose(Basis::NoExitRecord, VANISHED),
                (How::Vanished, _) => ruling.decide(Verdict::Maybe, LONG_VANISHED),
                (_, Standing::Lost | Standing::Outlived) => {
                    ruling.lose(Basis::Ledger, "pfr's ledger has it as lost")
                }
                (How::Killed, _) if remembered => {
                    ruling.lose(Basis::Ledger, "pfr's ledger has its start and no ending")
                }
                (How::Killed, _) => ruling.lose(
                    Basis::Markers,
                    "the agent's own files show that it was killed",
                ),
                (How::Exited | How::HungUp, _) => {
                    ruling.decide(Verdict::Maybe, doubt("was quit, or its tab was closed"))
                }
            }
        }
    }
    ruling
}

const VANISHED: &str = "has no exit record, and was touched in the last hour before the cut";
const LONG_VANISHED: &str = "has no exit record, and its marker is gone";

fn vanished(case: &Case, scene: &Scene, cut: Time, ruling: &mut Ruling) {
    let before_boot = case.mtime < scene.boot.time;
    let by = if before_boot {
        scene.boot.time
    } else {
        scene.now
    };
    ruling.sign = Sign::Ended(Ending::between(How::Vanished, case.mtime, by));
    if before_boot
        && case
            .trace
            .heartbeat
            .is_some_and(|period| cut - case.mtime <= period)
    {
        ruling.lose(Basis::NoExitRecord, VANISHED);
    } else {
        ruling.decide(Verdict::Maybe, LONG_VANISHED);
    }
}

/// The ending that the ledger gives or implies, unless the agent's sign is the later word.
fn recall(case: &Case, scene: &Scene) -> Option<(Ending, Standing)> {
    let sign = &case.trace.sign;
    match case
        .memory
        .as_ref()
        .filter(|_| !matches!(sign, Sign::Open | Sign::OutOfSight(_)))?
    {
        Memory::Open {
            since,
            boot,
            witness,
        } => {
            let ending = end_of_open(case, scene, *since, boot, *witness)?;
            Some((ending, Standing::Undecided))
        }
        Memory::Ended { ending, standing } => {
            (!is_superseded(case, *ending)).then_some((*ending, *standing))
        }
    }
}

fn end_of_open(
    case: &Case,
    scene: &Scene,
    since: Time,
    boot: &str,
    witness: Option<Witness>,
) -> Option<Ending> {
    let rebooted = boot != scene.boot.id;
    let next_boot = scene
        .boots
        .iter()
        .skip_while(|known| known.id != boot)
        .nth(1)
        .filter(|next| next.id != scene.boot.id);
    let by = if rebooted {
        next_boot.unwrap_or(scene.boot).time
    } else {
        scene.now
    };
    let last_seen = if case.mtime <= by {
        since.max(case.mtime)
    } else {
        since
    };
    let unseen = |how| Some(Ending::between(how, last_seen, by));
    match (&case.trace.sign, witness) {
        (
            Sign::Ended(Ending {
                how: How::Vanished, ..
            })
            | Sign::Unfinished { .. },
            _,
        ) => unseen(How::Killed),
        (Sign::Ended(ending), _) if ending.by + SLACK >= since => None,
        (Sign::Released, _) if scene.just_watched && !rebooted => {
            Some(Ending::exactly(How::Quit, by))
        }
        (_, _) if scene.just_watched && !rebooted => Some(Ending::exactly(How::Exited, by)),
        (_, Some(_)) if rebooted => unseen(How::Killed),
        (_, Some(Witness::Hook)) => unseen(How::Killed),
        (_, Some(Witness::Tab)) => unseen(How::HungUp),
        // The agent's ending is that of an earlier run, and nobody was there to see this one's.
        (Sign::Ended(_), _) => unseen(How::Vanished),
        _ => None,
    }
}

fn is_superseded(case: &Case, known: Ending) -> bool {
    let fresh = case.trace.sign.ending();
    let was_killed = |ending: &Ending| matches!(ending.how, How::Killed | How::Vanished);
    let on_screen = case.trace.on_screen.unwrap_or(case.last_active);
    let reopened = match fresh {
        _ if !was_killed(&known) => on_screen > known.by + SLACK,
        Some(fresh) if was_killed(&fresh) => on_screen > known.by,
        _ => on_screen > known.at,
    };
    // The same ending, of which the agent knows more than whoever saw it go.
    let knows_more = fresh.is_some_and(|fresh| match (known.how, fresh.how) {
        (How::Exited | How::HungUp, How::Quit) | (How::Exited, How::Killed) => {
            fresh.by + SLACK >= known.at
        }
        _ => false,
    });
    reopened || knows_more
}
