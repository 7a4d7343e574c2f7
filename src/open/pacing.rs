//! Starts sessions in order, as fast as those before them become ready, and follows them all.

use std::time::{Duration, Instant};

use super::Opener;
use super::attempt::{Outcome, Subject, Ticket};
use super::command::wanted::Wanted;
use super::follow::Follower;
use super::layout::Layout;
use super::slot::Slot;
use crate::agent::{self, Baseline, Reading, login};
use crate::discover::live;
use crate::ledger::{Event, Store};
use crate::model::{Moment, Origin, Run, Source};
use crate::system::interrupt;
use crate::terminal::OutOfReach;
use crate::ui::progress::Progress;
use crate::verify::Phase;
use crate::verify::report::{Finding, State};

const POLL: Duration = Duration::from_millis(20);

impl Opener<'_> {
    pub(super) fn drive(&self, slots: &mut [Slot], layout: &mut Layout, progress: &mut Progress) {
        let opening = &self.settings.opening;
        // A start is mostly computing, so more at once than this only slows each of them.
        let at_once =
            std::thread::available_parallelism().map_or(4, |cores| cores.get().clamp(4, 8));
        open_shells(slots, layout);
        let mut launched = Instant::now();
        while !interrupt::is_requested() {
            let next = slots.iter().position(|slot| slot.is_queued);
            let is_stalled = {
                let progressed = slots
                    .iter()
                    .filter_map(|slot| Some(slot.follower.as_ref()?.progressed));
                progressed.fold(launched, Instant::max).elapsed() > opening.patience
            };
            match next {
                Some(next) if !opening.verify || is_stalled || may_start(slots, next, at_once) => {
                    self.start(slots, next, layout);
                    open_shells(slots, layout);
                    launched = Instant::now();
                }
                None if !opening.verify
                    || is_stalled
                    || !slots.iter().any(|slot| slot.phase() < Phase::Parked) =>
                {
                    break;
                }
                _ => std::thread::sleep(POLL),
            }
            if opening.verify {
                self.poll(slots, layout, |slot| slot.phase() != Phase::Done);
            }
            progress.update(slots.iter().map(Slot::line));
        }
        // One that was ready may have exited while the rest came up.
        if opening.verify {
            self.poll(slots, layout, |slot| slot.finding.state.is_good());
        }
        for slot in slots {
            if let Some(follower) = slot
                .follower
                .as_ref()
                .filter(|follower| follower.attempt.outcome().is_none())
            {
                match opening.verify && slot.finding.state.is_good() {
                    true => self.record_open(slot, follower),
                    false => follower.attempt.conclude(Outcome::Unverified),
                }
            }
        }
    }

    fn start(&self, slots: &mut [Slot], next: usize, layout: &mut Layout) {
        let (earlier, [slot, ..]) = slots.split_at_mut(next) else {
            return;
        };
        slot.is_queued = false;
        let session = &slot.offer;
        let mut same_account = earlier
            .iter()
            .filter(|other| other.offer.account == session.account)
            .filter_map(|other| other.follower.as_ref());
        if same_account.clone().any(Follower::is_logged_out) {
            slot.finding = Finding::new(
                State::NotStarted,
                "its account is not logged in: log in first",
            );
            return;
        }
        if !self.settings.filter.force_reopen
            && live::is_on_screen(session, &self.settings.machine())
        {
            slot.finding = Finding::new(State::AlreadyRunning, "");
            return;
        }
        let (agent, given) = (agent::of(session), self.launchers.given(session.provider));
        let wanted = Wanted::new(session, self.settings, Some(Reading::Whole));
        let is_first = !same_account.any(|follower| follower.has_asked_login());
        let subject = Subject {
            state_dir: self.settings.state_dir.clone(),
            baseline: Baseline {
                time: Moment::now(),
                was_held: wanted.is_held,
            },
            asks_login: self.settings.opening.verify
                && is_first
                && login::can_ask(agent, &session.account),
            is_filtered: given.is_none(),
            wanted,
        };
        let ticket = Ticket {
            subject: Some(subject.clone()),
            ..self.ticket(
                "",
                &session.details.cwd,
                given.unwrap_or_default(),
                self.launchers.program(agent.spec()),
            )
        };
        match layout.open(session.tab_title(), &ticket) {
            Ok((attempt, handle, terminal)) => {
                slot.finding =
                    Finding::new(State::Running, "opened, and not verified (PFR_VERIFY=0)");
                slot.follower = Some(Follower::new(
                    attempt,
                    handle,
                    subject,
                    self.settings.opening.resume_dialog,
                ));
                slot.terminal = Some(terminal);
            }
            Err(error) => slot.finding = Finding::new(State::NotStarted, format!("{error:#}")),
        }
    }

    fn poll(&self, slots: &mut [Slot], layout: &Layout, is_due: impl Fn(&Slot) -> bool) {
        let machine = self.settings.machine();
        for slot in slots.iter_mut().filter(|slot| is_due(slot)) {
            let Some(follower) = &mut slot.follower else {
                continue;
            };
            let was_done = follower.phase == Phase::Done;
            let terminal = slot
                .terminal
                .map(|at| layout.terminals[at].terminal.as_ref());
            follower.poll(&slot.offer, terminal.unwrap_or(&OutOfReach), &machine);
            slot.finding = follower.finding.clone();
            if let Some(follower) = slot
                .follower
                .as_ref()
                .filter(|follower| follower.phase == Phase::Done && !was_done)
                && (slot.finding.state.is_good() || slot.finding.state == State::Stopped)
            {
                self.record_open(slot, follower);
            }
        }
    }

    /// From here on its tab's shell will say how it ends.
    fn record_open(&self, slot: &Slot, follower: &Follower) {
        let (session, now) = (&slot.offer, Moment::now());
        let receipt = follower.attempt.receipt();
        let run = Run {
            origin: Some(Origin::Terminal),
            account: Some(session.account.folder.to_string_lossy().into()),
            selector: session
                .account
                .selector
                .as_ref()
                .map(|it| it.to_string_lossy().into()),
            directory: Some(session.details.cwd.clone()),
            tab: receipt.as_ref().and_then(|receipt| receipt.tab),
            place: receipt.as_ref().map(|receipt| receipt.place.clone()),
            launch: receipt.and_then(|receipt| receipt.launch),
            size: Some(agent::of(session).refresh(&session.stored).size),
            ..Run::open(Some(follower.launched()), now).reported_by(Source::Tab)
        };
        let events = [
            Event::Boot(self.boot.clone()),
            Event::Session(session.key(), run.into()),
        ];
        // A ledger that cannot be written was reported when the evidence was saved.
        let _ = Store::new(&self.settings.state_dir).apply(&events, now);
        follower.attempt.conclude(Outcome::Verified);
    }
}

fn open_shells(slots: &[Slot], layout: &mut Layout) {
    layout.open_shells(|key| {
        slots
            .iter()
            .any(|slot| slot.is_queued && slot.offer.key() == *key)
    });
}

/// The first of an account starts alone, so that only one refreshes its login or starts its daemon.
fn may_start(slots: &[Slot], next: usize, at_once: usize) -> bool {
    let opened = || slots[..next].iter().filter(|slot| slot.was_opened());
    let same_account: Vec<_> = opened()
        .filter(|slot| slot.offer.account == slots[next].offer.account)
        .collect();
    let awaits_login = same_account
        .iter()
        .any(|slot| slot.follower.as_ref().is_some_and(Follower::awaits_login));
    let is_leader_starting = same_account
        .first()
        .is_some_and(|slot| slot.phase() == Phase::Starting);
    !awaits_login
        && !is_leader_starting
        && opened()
            .filter(|slot| slot.phase() == Phase::Starting)
            .count()
            < at_once
}
