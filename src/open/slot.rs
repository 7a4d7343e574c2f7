//! One session's place in a recovery: whether it is to be opened, and how it stands.

use super::attempt::{Attempt, Outcome, Receipt, Stage, Subject, Ticket};
use super::follow::Follower;
use super::layout::OpenTab;
use crate::cli::ResumeDialog;
use crate::model::{End, Offer, Proof, Run};
use crate::terminal::Handle;
use crate::ui::progress::{self, Line};
use crate::verify::Phase;
use crate::verify::report::{Finding, State};

pub struct Slot {
    pub offer: Offer,
    pub is_queued: bool,
    /// Its tab is open, and its agent has not had its turn.
    pub waiting: Option<OpenTab>,
    /// The position of the terminal in which this run has started it.
    pub terminal: Option<usize>,
    pub follower: Option<Follower>,
    pub finding: Finding,
}

impl Slot {
    /// `run` is its latest as of now.
    pub fn new(
        offer: Offer,
        run: &Run,
        earlier: &[(Attempt, Ticket, Receipt)],
        force_reopen: bool,
    ) -> Self {
        let key = offer.key();
        let unfinished = earlier.iter().find_map(|(attempt, ticket, receipt)| {
            let is_under_way = ticket.session.as_ref() == Some(&key)
                && matches!(
                    receipt.stage,
                    Stage::Entered | Stage::AwaitingTurn(_) | Stage::Started(_)
                )
                && !receipt.has_stopped_waiting()
                && attempt.outcome() != Some(Outcome::Verified);
            Some((attempt, is_under_way.then(|| attempt.subject())??))
        });
        let (mut is_queued, mut follower) = (false, None);
        let finding = match (run.end, unfinished, offer.obstacle()) {
            (End::Open(Proof::Arguments) | End::Over { .. }, Some((attempt, subject)), _)
                if !force_reopen =>
            {
                // Its tab from an earlier run is still there, perhaps at a dialog. That tab's id may
                // mean another tab by now, so it is neither read nor typed into.
                let subject = Subject {
                    asks_login: false,
                    ..subject
                };
                follower = Some(Follower::new(
                    attempt.clone(),
                    Handle::default(),
                    subject,
                    ResumeDialog::Leave,
                ));
                Finding::new(State::AlreadyRunning, "")
            }
            (End::Open(Proof::Arguments | Proof::Reported), ..) if !force_reopen => {
                Finding::new(State::AlreadyRunning, "")
            }
            (.., Some(obstacle)) => Finding::new(State::Skipped, obstacle.to_string()),
            _ => {
                is_queued = true;
                Finding::new(State::NotStarted, "pfr was interrupted")
            }
        };
        Self {
            offer,
            is_queued,
            waiting: None,
            terminal: None,
            follower,
            finding,
        }
    }

    pub fn is_to_be_started(&self) -> bool {
        self.is_queued || self.waiting.is_some()
    }

    pub fn awaits_its_shell(&self) -> bool {
        let is_starting =
            |tab: &OpenTab| tab.attempt.receipt().is_none_or(|it| it.is_starting_up());
        self.waiting.as_ref().is_some_and(is_starting)
    }

    /// Its agent is not to be started after all.
    pub fn withdraw(&mut self, finding: Finding) {
        if let Some(tab) = self.waiting.take() {
            let why = Some(finding.detail.as_str()).filter(|why| !why.is_empty());
            // A tab that is not told gives up when pfr has gone.
            let _ = (tab.attempt).give_turn(&Err(why.unwrap_or(finding.state.name()).into()));
        }
        (self.is_queued, self.finding) = (false, finding);
    }

    pub fn was_opened(&self) -> bool {
        self.terminal.is_some()
    }

    /// Empty unless this run has brought it back, and it is not simply as it was.
    pub fn attention(&self) -> String {
        let Some(follower) = self.follower.as_ref().filter(|_| self.was_opened()) else {
            return String::new();
        };
        let details = &self.offer.details;
        let cut_off = details.interrupted && !follower.was_prompted();
        let is_narrowed = details.is_narrowed || follower.is_narrowed();
        let notes = [
            (
                cut_off && details.was_asking,
                "was at a permission prompt, which is gone: tell it to go on",
            ),
            (
                cut_off && !details.was_asking,
                "was cut off in mid-turn: tell it to go on",
            ),
            (
                is_narrowed,
                "has a narrower permission mode than at its last prompt",
            ),
        ];
        Vec::from_iter(
            notes
                .into_iter()
                .filter_map(|(holds, note)| holds.then_some(note)),
        )
        .join("; ")
    }

    pub fn phase(&self) -> Phase {
        self.follower
            .as_ref()
            .map_or(Phase::Done, |follower| follower.phase)
    }

    pub fn line(&self) -> Line<'_> {
        let stage = match self.phase() {
            _ if self.is_to_be_started() => progress::Stage::Queued,
            Phase::Starting | Phase::Unsure => progress::Stage::Starting,
            Phase::Parked | Phase::Done => progress::Stage::Settled(&self.finding),
        };
        Line {
            session: &self.offer,
            stage,
        }
    }
}
