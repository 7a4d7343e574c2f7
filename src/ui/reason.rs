//! Puts verdicts into words.

use crate::model::{Doubt, Elsewhere, Mode, Reason, Session, Source, Span, Verdict};
use crate::system::text;

/// A shorter pause is part of using a session.
const IDLE: Span = Span::seconds(90);

/// Of a lost session, first how it was left; then the reason for its verdict.
pub fn evidence(session: &Session) -> Vec<String> {
    if let Reason::Planned(_, evidence) = &session.reason {
        return evidence.clone();
    }
    let left = match session.lost_at.map(|at| at - session.last_active()) {
        _ if session.verdict() != Verdict::Lost => None,
        _ if session.details.interrupted => Some("cut off in mid-turn".into()),
        Some(idle) if idle >= IDLE => Some(format!("was open; idle for {}", text::duration(idle))),
        idle => idle.map(|_| "was open and in use".into()),
    };
    left.into_iter().chain([words(&session.reason)]).collect()
}

fn words(reason: &Reason) -> String {
    match reason {
        Reason::Running => "running",
        Reason::Killed(Source::Agent) => "the agent's own files show that it was killed",
        Reason::Killed(Source::OldLedger) => "an earlier version of pfr recorded it as lost",
        Reason::Killed(_) => "its tab saw it crash",
        Reason::EndNeverReported => "pfr's ledger has its start and no ending",
        Reason::EndedTogether(count) => {
            return format!("one of {count} that ended together");
        }
        Reason::LastBeforeRestart => "ended just before the machine restarted",
        Reason::HungUpLast => "was hung up on, and no session is known to have been used since",
        Reason::NoExitRecord => {
            "has no exit record, and was touched in the last hour before the cut"
        }
        Reason::WrittenBeforeLoss => "last written just before the others were lost",
        Reason::InPocket(Mode::PreBoot) => "last written shortly before the boot",
        Reason::InPocket(_) => "last written at about the same time as the others",
        Reason::Picked => "was asked for, and has not come back",
        Reason::Saved => "was open at pfr save",
        Reason::Planned(..) => "is in the plan",
        Reason::Skipped => "was left unticked in the picker",
        Reason::StaleMarker => "its marker is from an earlier loss",
        Reason::WorkWentOn => "was lost, but work went on without it for a day",
        Reason::NewerLossFollowed => "its window was closed before the latest loss",
        Reason::TabClosed => "its tab was closed while others stayed open",
        Reason::ExitedAlone => "was quit, or its tab was closed",
        Reason::MarkerGone | Reason::Doubt(Doubt::EarlierSweep) => {
            "has no exit record, and its marker is gone"
        }
        Reason::WasSeenOpen => "was open when pfr last looked",
        Reason::NoEvidence => "nothing shows how it ended",
        Reason::Doubt(Doubt::TouchedAfterExit(_)) => {
            "was touched after its exit, so may have been resumed"
        }
        Reason::Doubt(Doubt::MarkersUnreadable) => "its agent's markers could not be read",
        Reason::Doubt(Doubt::LogIsSilent) => {
            "its lock is gone, and its agent's log does not say how it ended"
        }
        Reason::Doubt(Doubt::LogUnreadable(why)) => {
            return format!("its agent's log cannot tell how it ended: {why}");
        }
        Reason::Elsewhere(Elsewhere::OtherMachine) => {
            "was started on another machine that shares this folder"
        }
        Reason::Elsewhere(Elsewhere::Container) => {
            "was started in a container that shares this folder"
        }
        Reason::Elsewhere(Elsewhere::OutsideSandbox) => {
            "was started outside the sandbox or container that pfr runs in"
        }
        Reason::NoTerminal { pid } => {
            return format!(
                "has lost its terminal, and still runs as pid {pid}; end it with kill {pid}"
            );
        }
        Reason::OutsidePocket => "is outside the pocket that --mode chose",
        Reason::Quit => "was quit",
        Reason::Forgotten => "forgotten",
        Reason::LeftNoMarker => "left no marker",
        Reason::EndedEarlier => "ended earlier",
    }
    .into()
}
