//! Puts verdicts, losses and places into words.

use std::path::Path;

use crate::model::{
    Account, Cause, Details, Doubt, Elsewhere, Loss, Mode, Moment, Reason, Session, Source, Span,
    TMUX, Verdict,
};
use crate::system::text;
use crate::terminal::multiplexer;

/// A shorter pause is part of using a session.
const IDLE: Span = Span::minutes(10);

/// Of a lost session, first how it was left; then the reason for its verdict.
pub fn evidence(session: &Session) -> Vec<String> {
    if let Reason::Planned(_, evidence) = &session.reason {
        return evidence.clone();
    }
    let left = match session.details.interrupted {
        _ if session.verdict() != Verdict::Lost => None,
        true => Some("cut off in mid-turn".into()),
        false => idle(session).map(|idle| format!("was open; idle for {}", text::duration(idle))),
    };
    left.into_iter().chain([words(&session.reason)]).collect()
}

/// For how long it had not been used when it was lost.
pub fn idle(session: &Session) -> Option<Span> {
    Some(session.lost_at? - session.last_active()).filter(|idle| *idle >= IDLE)
}

/// `shown` of its sessions follow.
pub fn loss(loss: &Loss, shown: usize, now: Moment) -> String {
    let what = match (loss.cause, loss.size) {
        (Cause::PowerCut, _) => "Power cut or crash",
        (Cause::Crash, _) => "Crashed or killed",
        (Cause::Restart, _) => "Restart or shutdown",
        (Cause::TerminalClosed, 1) => "Tab closed",
        (Cause::TerminalClosed, _) => "Terminal closed or died",
        (Cause::Timing, _) => "Work stopped at once",
        (Cause::Saved, _) => "Saved with pfr save",
        (Cause::AskedFor, _) => "Asked for and not back",
        (Cause::Unknown, _) => "Last used",
    };
    let count = match (loss.size.max(shown), shown) {
        (1, _) => "1 session was open".into(),
        (size, _) if size == shown => format!("{size} sessions were open"),
        (size, _) => format!("{shown} of the {size} sessions that were open"),
    };
    format!("{what}, {}. {count}.", when(loss.at, now))
}

fn when(time: Moment, now: Moment) -> String {
    let [time, now] = [time, now].map(Moment::in_local_zone);
    let format = match (now.date_naive() - time.date_naive()).num_days() {
        0 => "today %R",
        1 => "yesterday %R",
        2..7 => "%A %R",
        _ => "%-d %B %R",
    };
    time.format(format).to_string()
}

pub fn cut_off(details: &Details) -> Option<&'static str> {
    details.interrupted.then_some(match details.was_asking {
        true => "at a permission prompt",
        false => "cut off in mid-turn",
    })
}

/// For a maybe session, before how long ago that was.
pub fn in_short(reason: &Reason) -> &'static str {
    match reason {
        Reason::Skipped => "left for later, lost",
        Reason::TabClosed => "tab closed",
        Reason::ExitedAlone => "quit or closed",
        Reason::StaleMarker | Reason::WorkWentOn | Reason::NewerLossFollowed => "lost",
        Reason::Elsewhere(_) => "ran elsewhere",
        Reason::NoTerminal { .. } => "no terminal, used",
        _ => "last used",
    }
}

pub fn place(session: &Session) -> Option<String> {
    let listed = session
        .around
        .as_ref()
        .filter(|group| group.terminal == TMUX);
    let window = listed.and_then(|group| {
        Some(format!(
            "{TMUX} {}:{}",
            group.name,
            group.find(&session.key())?.0.number?
        ))
    });
    let told = session.place.as_ref().map(|place| {
        let group = if multiplexer(&place.terminal).is_some() {
            place.group.as_str()
        } else {
            ""
        };
        format!("{} {group}", place.terminal)
    });
    Some(text::one_line(&window.or(told)?)).filter(|place| !place.is_empty())
}

/// Unless it is the agent's usual one.
pub fn account(account: &Account, home: &Path) -> Option<String> {
    account
        .selector
        .as_ref()
        .map(|_| text::short_path(&account.folder, home))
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
