//! Starts the tabs' shells together, and their agents as fast as those before become ready.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::Opener;
use super::attempt::{Outcome, Subject, Ticket};
use super::command::wanted::Wanted;
use super::follow::Follower;
use super::layout::Layout;
use super::slot::Slot;
use crate::agent::{self, Baseline, Reading, login};
use crate::discover::live::OnScreen;
use crate::ledger::{Event, Store};
use crate::model::{Moment, Origin, Run, Session, Source};
use crate::system::interrupt;
use crate::system::machine::Machine;
use crate::terminal::OutOfReach;
use crate::ui::progress::Progress;
use crate::verify::report::{Finding, State};
use crate::verify::{Phase, SILENCE};

const POLL: Duration = Duration::from_millis(12);
const POLL_WHEN_BUSY: Duration = Duration::from_millis(4);
/// With no tab opened and no agent started for this long, there is time to look at those that are ready.
const LULL: Duration = Duration::from_millis(100);
/// How often one that is ready is looked at, until it is sure to stay so.
const POLL_WHEN_READY: Duration = Duration::from_millis(100);
const MOST_STARTING: usize = 8;
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

impl Opener<'_> {
    pub(super) fn drive(&self, slots: &mut [Slot], layout: &mut Layout, progress: &mut Progress) {
        let opening = &self.settings.opening;
        let (mut last_step, mut next_round) = (Instant::now(), Instant::now());
        while !interrupt::is_requested() {
            if self.open_next_tabs(slots, layout) {
                last_step = Instant::now();
            } else {
                std::thread::sleep(next_round.saturating_duration_since(Instant::now()));
            }
            if Instant::now() < next_round {
                continue;
            }
            let machine = self.settings.machine();
            // To make sure of one that is ready can wait, for as long as others are being started.
            let is_busy = last_step.elapsed() < LULL && slots.iter().any(Slot::is_to_be_started);
            let is_due = |slot: &Slot| match &slot.follower {
                Some(follower) if slot.finding.state == State::Ready => {
                    follower.phase != Phase::Done
                        && !is_busy
                        && follower.polled.elapsed() > POLL_WHEN_READY
                }
                _ => slot.phase() != Phase::Done,
            };
            if opening.verify {
                self.poll(slots, layout, &machine, is_due);
            }
            let followers = slots.iter().filter_map(|slot| slot.follower.as_ref());
            let progressed = followers.map(|follower| follower.progressed);
            let is_stalled = progressed.fold(last_step, Instant::max).elapsed() > opening.patience;
            let has_started_one = self.give_turns(slots, &machine, is_stalled);
            if has_started_one {
                last_step = Instant::now();
            }
            progress.update(slots.iter().map(Slot::line));
            let is_settled = !opening.verify
                || (is_stalled && !has_started_one)
                || slots.iter().all(|slot| slot.phase() >= Phase::Parked);
            if is_settled && !slots.iter().any(Slot::is_to_be_started) {
                break;
            }
            next_round = Instant::now() + if is_busy { POLL_WHEN_BUSY } else { POLL };
        }
        if !interrupt::is_requested() {
            open_neighbours(slots, layout);
        }
        // One that was ready may have exited while the rest came up.
        if opening.verify {
            let is_due = |slot: &Slot| slot.finding.state.is_good() || slot.phase() < Phase::Parked;
            self.poll(slots, layout, &self.settings.machine(), is_due);
        }
        self.conclude(slots);
    }

    /// So many may be starting up before another is added.
    fn most_shells(&self, slots: &[Slot]) -> usize {
        let is_up =
            |slot: &Slot| slot.was_opened() || (slot.waiting.is_some() && !slot.awaits_its_shell());
        match self.launchers.shell.may_ask_once() && !slots.iter().any(is_up) {
            true => 1,
            false => (*CORES * 4).max(12),
        }
    }

    /// Deals with the next sessions that have no tab yet. Returns whether there was one, and room for it.
    pub(super) fn open_next_tabs(&self, slots: &mut [Slot], layout: &mut Layout) -> bool {
        open_neighbours(slots, layout);
        let mut next = Vec::from_iter((0..slots.len()).filter(|&at| slots[at].is_queued));
        if !next.is_empty() {
            let starting = slots.iter().filter(|it| it.awaits_its_shell()).count();
            next.truncate(self.most_shells(slots).saturating_sub(starting));
        }
        let Some(&first) = next.first() else {
            return false;
        };
        if next.iter().any(|&at| withdraw_if_logged_out(slots, at)) {
            return true;
        }
        let wanted = |&at: &usize| {
            let session = &slots[at].offer;
            let launcher = self.launchers.given(session.provider).unwrap_or_default();
            let program = (self.settings.environment).find(agent::of(session).spec().program);
            let ticket = Ticket {
                session: Some(session.key()),
                ..self.ticket("", &session.details.cwd, launcher, program)
            };
            (session.tab_title(), ticket)
        };
        match layout.open(next.iter().map(wanted).collect()) {
            Ok(tabs) => {
                for (at, tab) in next.into_iter().zip(tabs) {
                    (slots[at].is_queued, slots[at].waiting) = (false, Some(tab));
                }
            }
            Err(error) => {
                slots[first].withdraw(Finding::new(State::NotStarted, format!("{error:#}")))
            }
        }
        true
    }

    /// Returns whether any agent is now starting. After a stall the next one starts regardless.
    fn give_turns(&self, slots: &mut [Slot], machine: &Machine, is_stalled: bool) -> bool {
        let (mut has_started_one, mut is_in_line) = (false, true);
        let mut on_screen = OnScreen::new(machine);
        for next in 0..slots.len() {
            let Some(tab) = &slots[next].waiting else {
                continue;
            };
            let is_shell_up = || !slots[next].awaits_its_shell();
            let may_start =
                (is_stalled && !has_started_one) || (is_in_line && may_start(slots, next, machine));
            let is_due = may_start && is_shell_up();
            // None goes ahead of a tab whose shell is still starting, unless that is overdue.
            is_in_line &= is_due || !may_start || tab.opened.elapsed() > SILENCE;
            // One that is stuck goes on by itself, once the user has answered its shell.
            if is_due || (is_stalled && !is_shell_up()) || !self.settings.opening.verify {
                self.give_turn(slots, next, &mut on_screen);
            }
            has_started_one |= is_due;
        }
        has_started_one
    }

    fn give_turn(&self, slots: &mut [Slot], next: usize, on_screen: &mut OnScreen) {
        if withdraw_if_logged_out(slots, next) {
            return;
        }
        let is_first = !of_same_account(slots, next).any(Follower::has_asked_login);
        let (slot, opening) = (&mut slots[next], &self.settings.opening);
        if slot.waiting.as_ref().is_some_and(|tab| tab.attempt.void()) {
            let why = "the terminal started nothing in its tab";
            return slot.withdraw(Finding::new(State::NotStarted, why));
        }
        let session = &slot.offer;
        if !self.settings.filter.force_reopen && on_screen.has(session) {
            return slot.withdraw(Finding::new(State::AlreadyRunning, ""));
        }
        let wanted = Wanted::new(session, self.settings, Some(Reading::Whole));
        let subject = Subject {
            state_dir: self.settings.state_dir.clone(),
            baseline: Baseline {
                time: Moment::now(),
                was_held: wanted.is_held,
            },
            asks_login: opening.verify
                && is_first
                && login::can_ask(agent::of(session), &session.account),
            is_filtered: self.launchers.given(session.provider).is_none(),
            wanted,
        };
        let Some(tab) = slot.waiting.take() else {
            return;
        };
        if let Err(error) = tab.attempt.give_turn(&Ok(subject.clone())) {
            slot.finding = Finding::new(State::NotStarted, format!("{error:#}"));
            return;
        }
        slot.finding = match opening.verify {
            true => Finding::new(State::NotStarted, "pfr was interrupted"),
            false => Finding::new(State::Running, "opened, and not verified (PFR_VERIFY=0)"),
        };
        let follower = Follower::new(tab.attempt, tab.handle, subject, opening.resume_dialog);
        (slot.follower, slot.terminal) = (Some(follower), Some(tab.terminal));
    }

    fn poll(
        &self,
        slots: &mut [Slot],
        layout: &Layout,
        machine: &Machine,
        is_due: impl Fn(&Slot) -> bool,
    ) {
        let mut done = Vec::new();
        for slot in slots.iter_mut().filter(|slot| is_due(slot)) {
            let Some(follower) = &mut slot.follower else {
                continue;
            };
            let was_done = follower.phase == Phase::Done;
            let terminal = slot
                .terminal
                .map(|at| layout.terminals[at].terminal.as_ref());
            follower.poll(&slot.offer, terminal.unwrap_or(&OutOfReach), machine);
            slot.finding = follower.finding.clone();
            let has_run = slot.finding.state.is_good() || slot.finding.state == State::Stopped;
            if follower.phase == Phase::Done && !was_done && has_run {
                done.push(&*slot);
            }
        }
        self.record_open(&done);
    }

    /// Tells each tab that has not heard yet what became of it.
    fn conclude(&self, slots: &mut [Slot]) {
        let mut verified = Vec::new();
        for slot in slots {
            if slot.waiting.is_some() {
                slot.withdraw(slot.finding.clone());
            }
            let follower = slot.follower.as_ref();
            match follower.filter(|follower| follower.attempt.outcome().is_none()) {
                Some(_) if self.settings.opening.verify && slot.finding.state.is_good() => {
                    verified.push(&*slot)
                }
                Some(follower) => follower.attempt.conclude(Outcome::Unverified),
                None => {}
            }
        }
        self.record_open(&verified);
    }

    /// From here on their tabs' shells will say how they end.
    fn record_open(&self, slots: &[&Slot]) {
        if slots.is_empty() {
            return;
        }
        let followed = || (slots.iter()).filter_map(|it| Some((&it.offer, it.follower.as_ref()?)));
        let runs = followed().map(|(session, follower)| {
            Event::Session(session.key(), open_run(session, follower).into())
        });
        let events = Vec::from_iter([Event::Boot(self.boot.clone())].into_iter().chain(runs));
        // A ledger that cannot be written was reported when the evidence was saved.
        let _ = Store::new(&self.settings.state_dir).apply(&events, Moment::now());
        followed().for_each(|(_, follower)| follower.attempt.conclude(Outcome::Verified));
    }
}

/// Gives a plain shell to each pane before that of the next session.
fn open_neighbours(slots: &[Slot], layout: &mut Layout) {
    layout.open_shells(|key| (slots.iter()).any(|it| it.is_queued && it.offer.key() == *key));
}

fn open_run(session: &Session, follower: &Follower) -> Run {
    let (account, receipt) = (&session.account, follower.attempt.receipt());
    Run {
        origin: Some(Origin::Terminal),
        account: Some(account.folder.to_string_lossy().into()),
        selector: (account.selector.as_ref()).map(|it| it.to_string_lossy().into()),
        directory: Some(session.details.cwd.clone()),
        tab: receipt.as_ref().and_then(|receipt| receipt.tab),
        place: receipt.as_ref().map(|receipt| receipt.place.clone()),
        launch: receipt.and_then(|receipt| receipt.launch),
        size: Some(agent::of(session).refresh(&session.stored).size),
        ..Run::open(Some(follower.launched()), Moment::now()).reported_by(Source::Tab)
    }
}

/// Those that this run has started in the account of the session at `position`.
fn of_same_account(slots: &[Slot], position: usize) -> impl Iterator<Item = &Follower> {
    let account = &slots[position].offer.account;
    let started = slots.iter().filter(|slot| slot.was_opened());
    started
        .filter(move |slot| slot.offer.account == *account)
        .filter_map(|slot| slot.follower.as_ref())
}

fn withdraw_if_logged_out(slots: &mut [Slot], next: usize) -> bool {
    let is_logged_out = of_same_account(slots, next).any(Follower::is_logged_out);
    if is_logged_out {
        let why = "its account is not logged in: log in first";
        slots[next].withdraw(Finding::new(State::NotStarted, why));
    }
    is_logged_out
}

fn may_start(slots: &[Slot], next: usize, machine: &Machine) -> bool {
    let is_starting = |at: &usize| slots[*at].was_opened() && slots[*at].phase() == Phase::Starting;
    let starting = (0..slots.len()).filter(is_starting);
    let holds_others_up = |at: usize| {
        let shares_account = |it: &Slot| it.offer.account == slots[at].offer.account;
        slots
            .iter()
            .any(|it| it.is_to_be_started() && shares_account(it))
            && awaits_its_first(slots, at, machine)
    };
    let is_first = of_same_account(slots, next).next().is_none();
    // A start is mostly computing, so one that others are waiting for gets about a core to itself.
    let most = match !is_first && starting.clone().any(holds_others_up) {
        true => MOST_STARTING.min(*CORES + 1),
        false => MOST_STARTING,
    };
    starting.count() < most && !awaits_its_first(slots, next, machine)
}

/// The first of an account starts alone, so that only one refreshes its login or starts its daemon.
fn awaits_its_first(slots: &[Slot], position: usize, machine: &Machine) -> bool {
    let (session, started) = (&slots[position].offer, || of_same_account(slots, position));
    let is_served = || {
        started().any(|it| it.attempt.is_logged_out().is_some())
            && agent::of(session).is_served(&session.account, machine)
    };
    (started().map(|it| it.phase).max() == Some(Phase::Starting) && !is_served())
        || started().any(Follower::awaits_login)
}
