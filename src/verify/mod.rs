//! Follows one launched session until its agent's own signs show how it stands.

mod question;
pub mod report;
mod screen;

use std::time::{Duration, Instant};

use self::question::Answerer;
use self::report::{Finding, State};
use self::screen::Screen;
use crate::agent::dialogs::{Dialog, Kind};
use crate::agent::{self, Readiness, login};
use crate::attempt::{Attempt, Outcome, Receipt, Stage, Subject};
use crate::session::Session;
use crate::settings::ResumeDialog;
use crate::system::machine::Machine;
use crate::terminal::{Handle, Terminal};

/// An agent can call itself idle for a moment before it raises a question.
const STEADY: Duration = Duration::from_millis(400);
/// With no sign by now, it is probably at a dialog, and stops holding up the others.
const SILENCE: Duration = Duration::from_secs(5);
const MOST_RUNS: u32 = 3;
const PASSING_FAILURES: [&str; 4] = [
    "database is locked",
    "temporarily unavailable",
    "text file busy",
    "has an active writer",
];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Phase {
    /// It counts against the number that may start at once.
    Starting,
    /// It no longer holds up the others, but is still worth waiting for.
    Unsure,
    /// Only the user can change how it stands.
    Parked,
    Done,
}

pub struct Follower {
    pub attempt: Attempt,
    pub handle: Handle,
    /// How it stands, or would be reported if time ran out now.
    pub finding: Finding,
    pub phase: Phase,
    shows_login: bool,
    /// The last time that anything was seen to happen.
    pub progressed: Instant,
    subject: Subject,
    began: Instant,
    receipt: Option<Receipt>,
    sign: Option<(Readiness, Instant)>,
    screen: Screen,
    answerer: Answerer,
}

impl Follower {
    pub fn new(attempt: Attempt, handle: Handle, subject: Subject, policy: ResumeDialog) -> Self {
        Self {
            attempt,
            handle,
            finding: Finding::new(State::NotStarted, "its tab has not reported back"),
            phase: Phase::Starting,
            shows_login: false,
            progressed: Instant::now(),
            subject,
            began: Instant::now(),
            receipt: None,
            sign: None,
            screen: Screen::default(),
            answerer: Answerer::new(policy),
        }
    }

    /// By its screen, or by its agent's answer.
    pub fn is_logged_out(&self) -> bool {
        self.shows_login || self.attempt.is_logged_out() == Some(true)
    }

    pub fn has_asked_login(&self) -> bool {
        self.subject.asks_login
    }

    /// Whether the answer about its account's login is still to come.
    pub fn awaits_login(&self) -> bool {
        let Some(receipt) = self.receipt.as_ref().filter(|_| self.subject.asks_login) else {
            return false;
        };
        let is_overdue = receipt.seconds_running() > login::PATIENCE.as_secs_f64() + 1.0;
        matches!(receipt.stage, Stage::Started(_))
            && !is_overdue
            && self.attempt.is_logged_out().is_none()
    }

    pub fn poll(&mut self, session: &Session, terminal: &dyn Terminal, machine: &Machine) {
        let Some(receipt) = self.attempt.receipt() else {
            self.phase = if self.began.elapsed() < SILENCE {
                Phase::Starting
            } else {
                Phase::Unsure
            };
            return;
        };
        if self.receipt.as_ref() != Some(&receipt) {
            self.progressed = Instant::now();
        }
        self.receipt = Some(receipt.clone());
        let tab_is_open = receipt.tab.is_none_or(|tab| tab.is_alive());
        (self.phase, self.finding) = match &receipt.stage {
            Stage::Refused(why) => (Phase::Done, Finding::new(State::NotStarted, why)),
            Stage::Exited { status, after } => {
                self.after_exit(*status, *after, receipt.runs, terminal)
            }
            Stage::Entered if !tab_is_open => (
                Phase::Done,
                Finding::new(State::NotStarted, "its tab closed during shell start-up"),
            ),
            Stage::Started(_) if !tab_is_open => (
                Phase::Done,
                Finding::new(State::Exited, "its tab was closed"),
            ),
            Stage::Entered => {
                let phase = if self.began.elapsed() < SILENCE {
                    Phase::Starting
                } else {
                    Phase::Unsure
                };
                let detail = "stuck in shell start-up: answer it in the tab, or mend the rc file and close the tab";
                (phase, Finding::new(State::NotStarted, detail))
            }
            Stage::Started(_) if self.phase == Phase::Done => return,
            Stage::Started(_) => {
                let age =
                    Duration::try_from_secs_f64(receipt.seconds_running()).unwrap_or_default();
                self.while_running(session, age, terminal, machine)
            }
        };
    }

    fn after_exit(
        &mut self,
        status: i32,
        after: f64,
        run: u32,
        terminal: &dyn Terminal,
    ) -> (Phase, Finding) {
        if self.attempt.outcome() == Some(Outcome::Again(run))
            || (self.phase == Phase::Done && self.finding.state == State::Exited)
        {
            return (self.phase, self.finding.clone());
        }
        self.screen.read(terminal, &self.handle);
        let lines = self.screen.last_lines(6);
        let said = lines
            .last()
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        let finding = Finding::new(State::Exited, format!("exited with status {status}{said}"));
        let may_pass = match self.screen.text() {
            Some(_) => PASSING_FAILURES
                .iter()
                .any(|words| lines.concat().to_lowercase().contains(words)),
            // The cause cannot be seen, and one more try in the same tab costs nothing.
            None => status == 1 && run == 1 && after < 2.0,
        };
        if status != 0
            && may_pass
            && run < MOST_RUNS
            && self
                .attempt
                .outcome()
                .is_none_or(|outcome| matches!(outcome, Outcome::Again(_)))
        {
            self.attempt.conclude(Outcome::Again(run));
            self.sign = None;
            return (Phase::Starting, finding);
        }
        if self.attempt.outcome() != Some(Outcome::Verified) {
            self.attempt.conclude(Outcome::Unverified);
        }
        (Phase::Done, finding)
    }

    fn while_running(
        &mut self,
        session: &Session,
        age: Duration,
        terminal: &dyn Terminal,
        machine: &Machine,
    ) -> (Phase, Finding) {
        let agent = agent::of(session);
        let readiness = agent.readiness(session, &self.subject.baseline, machine);
        let since = match &self.sign {
            Some((known, since)) if *known == readiness => *since,
            _ => {
                self.progressed = Instant::now();
                self.progressed
            }
        };
        self.sign = Some((readiness.clone(), since));
        let is_steady = since.elapsed() >= STEADY;
        let is_last_look = is_steady && readiness == Readiness::Ready && !self.awaits_login();
        if is_last_look || (is_steady && self.screen.is_due()) {
            self.screen.read(terminal, &self.handle);
            // A screen that never rests is no reason to wait for ever.
            if self.screen.unchanged_for().is_zero() && age < 12 * SILENCE {
                self.progressed = Instant::now();
            }
        }

        let dialog = self.screen.dialog(agent.spec().dialogs);
        let asks_login = dialog.is_some_and(|dialog| dialog.kind == Kind::Login);
        let is_sure = self.screen.is_confirmed(agent.spec().dialogs) || is_last_look;
        self.shows_login = asks_login && is_sure;
        let waiting = |phase, detail: &str| (phase, Finding::new(State::Waiting, detail));
        let unsure = if age < SILENCE {
            Phase::Starting
        } else {
            Phase::Unsure
        };
        match (&readiness, dialog) {
            (Readiness::Ready, _) if self.is_logged_out() => {
                waiting(Phase::Parked, "login: its account is not logged in; log in")
            }
            (Readiness::Ready, _) => (
                if is_last_look {
                    Phase::Done
                } else {
                    Phase::Unsure
                },
                Finding::new(State::Ready, self.answerer.note()),
            ),
            (Readiness::Asking(what), _) => waiting(Phase::Parked, &format!("{what}: answer it")),
            (_, Some(dialog)) if is_sure => {
                let is_answering =
                    self.answerer
                        .answer(dialog, &mut self.screen, terminal, &self.handle);
                waiting(
                    if is_answering {
                        Phase::Unsure
                    } else {
                        Phase::Parked
                    },
                    &describe(dialog),
                )
            }
            (Readiness::AtResumeQuestion, _) if is_steady && self.screen.text().is_none() => {
                let is_answering = self.answerer.escape(terminal, &self.handle);
                waiting(
                    if is_answering {
                        Phase::Unsure
                    } else {
                        Phase::Parked
                    },
                    "dialog open, probably the resume question: answer it",
                )
            }
            (Readiness::AtResumeQuestion, _) => waiting(
                if since.elapsed() < SILENCE {
                    Phase::Unsure
                } else {
                    Phase::Parked
                },
                "dialog open: answer it",
            ),
            _ if self.is_logged_out() && age >= SILENCE => {
                waiting(Phase::Parked, "login: its account is not logged in; log in")
            }
            (Readiness::NotYet, _) | (_, Some(_)) => waiting(
                unsure,
                "alive but not ready, so probably at a dialog: look at its tab",
            ),
            (Readiness::Untold, None) => {
                let is_up = match self.screen.text() {
                    Some(text) if !text.trim().is_empty() => {
                        age >= SILENCE / 2 && self.screen.unchanged_for() >= 4 * STEADY
                    }
                    Some(_) => age >= 3 * SILENCE,
                    None => age >= SILENCE,
                };
                (
                    if is_up { Phase::Done } else { unsure },
                    Finding::new(State::Running, "alive; it gives no sign of readiness"),
                )
            }
        }
    }
}

fn describe(dialog: &Dialog) -> String {
    format!("{}: {}", dialog.name, dialog.advice)
}
