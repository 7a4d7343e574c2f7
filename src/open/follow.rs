//! Follows one launched session: its receipts, its agent's signs and its screen.

use std::time::{Duration, Instant};

use super::attempt::{Attempt, Outcome, Receipt, Stage, Subject};
use super::inspect;
use super::question::Answerer;
use super::screen::Screen;
use crate::agent::dialogs::Kind;
use crate::agent::{self, Readiness, login};
use crate::cli::ResumeDialog;
use crate::model::{Moment, Session};
use crate::system::machine::Machine;
use crate::terminal::{Handle, Terminal};
use crate::verify::report::{Finding, State};
use crate::verify::{self, Observation, Phase, SILENCE, STEADY};

const MOST_RUNS: u32 = 3;
const PASSING_FAILURES: [&str; 4] = [
    "database is locked",
    "temporarily unavailable",
    "text file busy",
    "has an active writer",
];

pub struct Follower {
    pub attempt: Attempt,
    pub handle: Handle,
    /// How it stands, or would be reported if time ran out now.
    pub finding: Finding,
    pub phase: Phase,
    shows_login: bool,
    /// The last time that anything was seen to happen.
    pub progressed: Instant,
    pub polled: Instant,
    is_to_be_inspected: bool,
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
            polled: Instant::now(),
            is_to_be_inspected: subject.is_filtered,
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

    pub fn launched(&self) -> Moment {
        self.subject.baseline.time
    }

    pub fn was_prompted(&self) -> bool {
        self.subject.wanted.has_prompt
    }

    pub fn is_narrowed(&self) -> bool {
        self.receipt
            .as_ref()
            .is_some_and(|receipt| receipt.is_narrowed)
    }

    pub fn has_asked_login(&self) -> bool {
        self.subject.asks_login
    }

    /// Whether the answer about its account's login is still to come.
    pub fn awaits_login(&self) -> bool {
        let Some(receipt) = self.receipt.as_ref().filter(|_| self.subject.asks_login) else {
            return false;
        };
        let is_overdue = receipt.running_for() > login::PATIENCE + STEADY;
        matches!(receipt.stage, Stage::Started(_))
            && !is_overdue
            && self.attempt.is_logged_out().is_none()
    }

    pub fn poll(&mut self, session: &Session, terminal: &dyn Terminal, machine: &Machine) {
        self.polled = Instant::now();
        let Some(receipt) = self.attempt.receipt() else {
            self.phase = Phase::after_silence(self.began.elapsed());
            return;
        };
        if self.receipt.as_ref() != Some(&receipt) {
            self.progressed = Instant::now();
        }
        self.receipt = Some(receipt.clone());
        if self.finding.state == State::Stopped {
            return;
        }
        let tab_is_open = receipt.tab.is_none_or(|tab| machine.is_alive(tab));
        (self.phase, self.finding) = match &receipt.stage {
            Stage::Refused(why) => (Phase::Done, Finding::new(State::NotStarted, why)),
            Stage::Declined(why) => (Phase::Done, Finding::new(State::Skipped, why)),
            Stage::Exited { status, after } => {
                self.after_exit(*status, *after, receipt.runs, terminal)
            }
            Stage::Entered | Stage::AwaitingTurn(_) if !tab_is_open => (
                Phase::Done,
                Finding::new(State::NotStarted, "its tab closed during shell start-up"),
            ),
            Stage::Started(_) if !tab_is_open => (
                Phase::Done,
                Finding::new(State::Exited, "its tab was closed"),
            ),
            // The receipt is read again, since the agent may have been started just now.
            _ if receipt.has_stopped_waiting() && self.attempt.receipt() == self.receipt => (
                Phase::Done,
                Finding::new(State::NotStarted, "it was interrupted in its tab"),
            ),
            Stage::Entered | Stage::AwaitingTurn(_) => {
                let phase = Phase::after_silence(self.began.elapsed());
                let detail = "stuck in shell start-up: answer it in the tab, or mend the rc file and close the tab";
                (phase, Finding::new(State::NotStarted, detail))
            }
            Stage::Started(_) if self.phase == Phase::Done => return,
            Stage::Started(_) => {
                self.while_running(session, receipt.running_for(), terminal, machine)
            }
        };
        // A wrapper may have changed the command, which shows once the agent itself is up.
        let is_up = self.finding.state == State::Ready || self.phase >= Phase::Parked;
        if is_up
            && matches!(receipt.stage, Stage::Started(_))
            && std::mem::take(&mut self.is_to_be_inspected)
        {
            let mut wanted = self.subject.wanted.clone();
            wanted.bypass &= !receipt.is_narrowed;
            if let Some(why) = receipt
                .tab
                .and_then(|tab| inspect::stop_if_wrong(&wanted, tab, machine))
            {
                (self.phase, self.finding) = (Phase::Done, Finding::new(State::Stopped, why));
            }
        }
    }

    fn notes(&self) -> String {
        let settled = self
            .receipt
            .iter()
            .flat_map(|receipt| receipt.notes.clone());
        Vec::from_iter(settled.chain(self.answerer.note())).join("; ")
    }

    fn after_exit(
        &mut self,
        status: i32,
        after: Duration,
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
            None => status == 1 && run == 1 && after < SILENCE / 2,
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
        let (steady_for, awaits_login) = (since.elapsed(), self.awaits_login());
        let is_steady = steady_for >= STEADY;
        let is_last_look = is_steady && readiness == Readiness::Ready && !awaits_login;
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
        let is_answering = match (&readiness, dialog) {
            (Readiness::Ready | Readiness::Asking(_), _) => false,
            (_, Some(dialog)) if is_sure => {
                self.answerer
                    .answer(dialog, &mut self.screen, terminal, &self.handle)
            }
            (Readiness::AtResumeQuestion, _) => {
                is_steady
                    && self.screen.text().is_none()
                    && self.answerer.escape(terminal, &self.handle)
            }
            _ => false,
        };
        let (phase, finding) = verify::step(&Observation {
            age,
            readiness,
            // As it was when the screen was read, so that "ready" never rests on an older screen.
            steady_for,
            screen: match self.screen.text().map(str::trim) {
                None => verify::Screen::Unreadable,
                Some("") => verify::Screen::Blank,
                Some(_) => verify::Screen::UnchangedFor(self.screen.unchanged_for()),
            },
            dialog,
            is_dialog_confirmed: is_sure,
            is_logged_out: self.is_logged_out(),
            awaits_login,
            is_answering,
        });
        match finding.state {
            State::Ready => (phase, Finding::new(State::Ready, self.notes())),
            _ => (phase, finding),
        }
    }
}
