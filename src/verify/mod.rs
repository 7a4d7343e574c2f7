//! From what is seen of a launched agent to how it stands. `open::follow` does the looking.

pub mod report;

use std::time::Duration;

use self::report::{Finding, State};
use crate::agent::Readiness;
use crate::agent::dialogs::Dialog;

/// An agent can call itself idle for a moment before it raises a question.
pub const STEADY: Duration = Duration::from_millis(400);
/// With no sign by now, it is probably at a dialog, and stops holding up the others.
pub const SILENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// It counts against the number that may start at once.
    Starting,
    /// It no longer holds up the others, but is still worth waiting for.
    Unsure,
    /// Only the user can change how it stands.
    Parked,
    Done,
}

impl Phase {
    /// For one that has given no sign for this long.
    pub fn after_silence(age: Duration) -> Self {
        if age < SILENCE {
            Self::Starting
        } else {
            Self::Unsure
        }
    }
}

/// One look at an agent that is running.
pub struct Observation<'a> {
    pub age: Duration,
    pub readiness: Readiness,
    /// How long `readiness` has been as it is.
    pub steady_for: Duration,
    pub screen: Screen,
    pub dialog: Option<&'a Dialog>,
    /// Two reads of the screen in a row showed that dialog.
    pub is_dialog_confirmed: bool,
    pub is_logged_out: bool,
    pub awaits_login: bool,
    /// pfr has sent keys to the resume question, which may yet take effect.
    pub is_answering: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Screen {
    Unreadable,
    Blank,
    UnchangedFor(Duration),
}

pub fn step(seen: &Observation) -> (Phase, Finding) {
    const LOG_IN: &str = "login: its account is not logged in; log in";
    let waiting = |phase, detail: &str| (phase, Finding::new(State::Waiting, detail));
    let answered = if seen.is_answering {
        Phase::Unsure
    } else {
        Phase::Parked
    };
    let is_steady = seen.steady_for >= STEADY;
    match (&seen.readiness, seen.dialog) {
        (Readiness::Ready, _) if seen.is_logged_out => waiting(Phase::Parked, LOG_IN),
        (Readiness::Ready, _) => {
            let phase = if is_steady && !seen.awaits_login {
                Phase::Done
            } else {
                Phase::Unsure
            };
            (phase, Finding::new(State::Ready, ""))
        }
        (Readiness::Asking(what), _) => waiting(Phase::Parked, &format!("{what}: answer it")),
        (_, Some(dialog)) if seen.is_dialog_confirmed => {
            waiting(answered, &format!("{}: {}", dialog.name, dialog.advice))
        }
        (Readiness::AtResumeQuestion, _) if is_steady && seen.screen == Screen::Unreadable => {
            waiting(
                answered,
                "dialog open, probably the resume question: answer it",
            )
        }
        (Readiness::AtResumeQuestion, _) => {
            let phase = if seen.steady_for < SILENCE {
                Phase::Unsure
            } else {
                Phase::Parked
            };
            waiting(phase, "dialog open: answer it")
        }
        _ if seen.is_logged_out && seen.age >= SILENCE => waiting(Phase::Parked, LOG_IN),
        (Readiness::NotYet, _) | (_, Some(_)) => waiting(
            Phase::after_silence(seen.age),
            "alive but not ready, so probably at a dialog: look at its tab",
        ),
        (Readiness::Untold, None) => {
            let is_up = match seen.screen {
                Screen::UnchangedFor(still) => seen.age >= SILENCE / 2 && still >= 4 * STEADY,
                Screen::Blank => seen.age >= 3 * SILENCE,
                Screen::Unreadable => seen.age >= SILENCE,
            };
            let phase = if is_up {
                Phase::Done
            } else {
                Phase::after_silence(seen.age)
            };
            (
                phase,
                Finding::new(State::Running, "alive; it gives no sign of readiness"),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_counts_once_it_is_steady_and_silence_once_it_is_long() {
        let cases = [
            (Readiness::Ready, 100, false, Phase::Unsure, State::Ready),
            (Readiness::Ready, 500, false, Phase::Done, State::Ready),
            (Readiness::Ready, 500, true, Phase::Parked, State::Waiting),
            (
                Readiness::NotYet,
                500,
                false,
                Phase::Starting,
                State::Waiting,
            ),
            (
                Readiness::NotYet,
                6000,
                false,
                Phase::Unsure,
                State::Waiting,
            ),
            (
                Readiness::AtResumeQuestion,
                500,
                false,
                Phase::Parked,
                State::Waiting,
            ),
            (
                Readiness::Untold,
                500,
                false,
                Phase::Starting,
                State::Running,
            ),
            (Readiness::Untold, 6000, false, Phase::Done, State::Running),
        ];
        for (readiness, milliseconds, is_logged_out, phase, state) in cases {
            let age = Duration::from_millis(milliseconds);
            let (found, finding) = step(&Observation {
                age,
                readiness: readiness.clone(),
                steady_for: age,
                screen: Screen::Unreadable,
                dialog: None,
                is_dialog_confirmed: false,
                is_logged_out,
                awaits_login: false,
                is_answering: false,
            });
            assert_eq!(
                (found, finding.state),
                (phase, state),
                "{readiness:?} for {age:?}"
            );
        }
    }
}
