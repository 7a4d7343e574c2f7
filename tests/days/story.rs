//! What a user does and suffers over some days, and what pfr may then say of each session. That
//! follows from what happened, and from what files could show of it; never from pfr's own view.

use proptest::prelude::*;

use super::machine::{Computer, DAY, Ending, HOUR, MINUTE, Program};
use crate::cluster::merge::News;
use crate::discover::{Discovery, Observer};
use crate::ledger::{Event, Store};
use crate::model::{Choice, Verdict};

#[derive(Clone, Debug)]
pub struct Story {
    pub has_hook: bool,
    pub has_watcher: bool,
    pub chapters: Vec<Chapter>,
}

#[derive(Clone, Debug)]
pub struct Chapter {
    opened: Vec<Program>,
    steps: Vec<Step>,
    /// Which of the open sessions were in use in the last minute.
    busy: u8,
    pub disaster: Disaster,
    /// How long the machine is off, if it goes down.
    pub outage: f64,
    /// Scheduled runs of both agents come before pfr does.
    is_swept: bool,
    /// pfr runs once before the clock is set right.
    clock_error: Option<f64>,
    /// For each of the lost sessions in turn.
    answers: Vec<Answer>,
}

/// The numbers choose among the open sessions.
#[derive(Clone, Copy, Debug)]
enum Step {
    Quit(usize),
    CloseTab(usize),
    /// The process alone, as by the kernel when memory runs out.
    Kill(usize),
    CloseWindowOfThree,
    Idle {
        hours: u8,
    },
    WorkInCodex {
        days: u8,
    },
    ScheduledRun,
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disaster {
    PowerCut,
    /// Each agent exits this many seconds after the one before.
    Shutdown(f64),
    TerminalDies,
    AllKilled,
}

#[derive(Clone, Copy, Debug)]
enum Answer {
    Restore,
    Skip,
    Forget,
    None,
}

pub fn stories() -> impl Strategy<Value = Story> {
    use prop::collection::vec;
    use prop::sample::select;
    let step = prop_oneof![
        2 => (0..9usize).prop_map(Step::Quit),
        2 => (0..9usize).prop_map(Step::CloseTab),
        1 => (0..9usize).prop_map(Step::Kill),
        1 => Just(Step::CloseWindowOfThree),
        2 => (1..12u8).prop_map(|hours| Step::Idle { hours }),
        1 => select(&[2, 16][..]).prop_map(|days| Step::WorkInCodex { days }),
        1 => Just(Step::ScheduledRun),
        2 => Just(Step::Ask),
    ];
    let chapter = (
        vec(
            select(
                &[
                    Program::Claude,
                    Program::Claude,
                    Program::Codex,
                    Program::Rows,
                ][..],
            ),
            1..6,
        ),
        vec(step, 0..4),
        any::<u8>(),
        select(
            &[
                Disaster::PowerCut,
                Disaster::Shutdown(0.01),
                Disaster::Shutdown(4.0),
                Disaster::TerminalDies,
                Disaster::AllKilled,
            ][..],
        ),
        select(&[MINUTE, 20.0 * MINUTE, 9.0 * HOUR, 3.0 * DAY][..]),
        prop::bool::weighted(0.25),
        prop::option::weighted(0.2, select(&[-5.0 * HOUR, -1.7e9, 400.0 * DAY][..])),
        vec(
            select(
                &[
                    Answer::Restore,
                    Answer::Restore,
                    Answer::Skip,
                    Answer::Forget,
                    Answer::None,
                ][..],
            ),
            1..4,
        ),
    );
    let chapter = chapter.prop_map(
        |(opened, steps, busy, disaster, outage, is_swept, clock_error, answers)| Chapter {
            opened,
            steps,
            busy,
            disaster,
            outage,
            is_swept,
            clock_error,
            answers,
        },
    );
    (
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.3),
        vec(chapter, 1..4),
    )
        .prop_map(|(has_hook, has_watcher, chapters)| Story {
            has_hook,
            has_watcher,
            chapters,
        })
}

/// What pfr may say of a session.
pub type Allowed = &'static [Verdict];
const RUNNING: Allowed = &[Verdict::Running];
const LOST: Allowed = &[Verdict::Lost];
const CLOSED: Allowed = &[Verdict::Closed];
const NOT_LOST: Allowed = &[Verdict::Maybe, Verdict::Closed];
/// Its evidence was destroyed, or looks the same as a deliberate exit.
const LISTED: Allowed = &[Verdict::Lost, Verdict::Maybe];
const NOT_RUNNING: Allowed = &[Verdict::Lost, Verdict::Maybe, Verdict::Closed];

#[derive(Clone, Copy)]
struct Fate {
    allowed: Allowed,
    at: f64,
    /// All that shows it is a marker, which pfr has not seen yet.
    is_unseen: bool,
    until: Until,
}

/// What, short of a day of work, shows that the user meant it.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Nothing,
    AnyWork,
    NextLoss,
}

pub struct Player<'a> {
    pub computer: Computer,
    has_watcher: bool,
    /// One for each of the computer's tabs.
    fates: Vec<Fate>,
    work: Vec<f64>,
    /// Gets each look that the user asks for, with what it may say of each tab.
    check: &'a mut dyn FnMut(&Computer, &Discovery, &[Allowed]),
}

impl<'a> Player<'a> {
    /// Up to the first look after the last disaster.
    pub fn play(
        story: &Story,
        check: &'a mut dyn FnMut(&Computer, &Discovery, &[Allowed]),
    ) -> Self {
        let mut player = Self {
            computer: Computer::new(),
            has_watcher: story.has_watcher,
            fates: Vec::new(),
            work: Vec::new(),
            check,
        };
        player.computer.has_hook = story.has_hook;
        for (number, chapter) in story.chapters.iter().enumerate() {
            if let Some(before) = number.checked_sub(1) {
                player.answer(&story.chapters[before].answers);
            }
            for &program in &chapter.opened {
                player.open(program);
            }
            chapter.steps.iter().for_each(|&step| player.step(step));
            player.suffer(chapter);
        }
        player
    }

    fn step(&mut self, step: Step) {
        let open = self.computer.open_tabs();
        let chosen = |number: usize| open[number % open.len()];
        match step {
            Step::Quit(number) => {
                let allowed = if self.program(chosen(number)) == Program::Claude {
                    CLOSED
                } else {
                    NOT_LOST
                };
                self.end(chosen(number), Ending::Quit, allowed);
            }
            Step::CloseTab(number) => {
                // The lock that Codex leaves is the same as after a power cut, and has no date.
                let is_dated = self.program(chosen(number)) != Program::Codex || self.has_watcher;
                self.end(
                    chosen(number),
                    Ending::Signal,
                    if is_dated { NOT_LOST } else { NOT_RUNNING },
                );
            }
            Step::Kill(number) => {
                let allowed = if self.program(chosen(number)) == Program::Claude {
                    LOST
                } else {
                    NOT_RUNNING
                };
                self.end(chosen(number), Ending::Kill, allowed);
            }
            Step::CloseWindowOfThree => {
                let (_, window) = (
                    self.open(Program::Claude),
                    [(); 3].map(|()| self.open(Program::Claude)),
                );
                self.computer.wait(MINUTE);
                for tab in window {
                    self.end(tab, Ending::Signal, LOST);
                    self.fates[tab].until = Until::NextLoss;
                }
            }
            Step::Idle { hours } => self.computer.wait(f64::from(hours) * HOUR),
            Step::WorkInCodex { days } => {
                let began = self.computer.now;
                self.open(Program::Codex);
                self.computer.wait(f64::from(days) * DAY);
                self.open(Program::Codex);
                // Nothing tells when an unseen marker's process died, but for its age.
                let is_past = |fate: &&mut Fate| {
                    [LOST, LISTED].contains(&fate.allowed)
                        && fate.at <= began
                        && (!fate.is_unseen || days > 14)
                };
                let with_heartbeat = self
                    .fates
                    .iter_mut()
                    .zip(&self.computer.tabs)
                    .filter(|(fate, tab)| !fate.is_unseen || tab.program == Program::Claude);
                with_heartbeat
                    .map(|(fate, _)| fate)
                    .filter(is_past)
                    .for_each(|fate| fate.allowed = NOT_LOST);
            }
            Step::ScheduledRun => self.run_headless(),
            Step::Ask => self.ask(),
        }
        // The user carries on, in a new tab if none is left.
        self.watch();
        self.computer.wait(30.0 * MINUTE);
        match self.computer.open_tabs().first() {
            Some(&tab) => self.prompt(tab),
            None => drop(self.open(Program::Claude)),
        }
    }

    fn suffer(&mut self, chapter: &Chapter) {
        self.computer.wait(20.0 * MINUTE);
        let open = self.computer.open_tabs();
        let is_busy = |tab: usize| chapter.busy >> (tab % 8) & 1 == 1;
        open.iter()
            .filter(|&&tab| is_busy(tab))
            .for_each(|&tab| self.prompt(tab));
        self.computer.wait(15.0);

        let count = |program| {
            open.iter()
                .filter(|&&tab| self.program(tab) == program)
                .count()
        };
        let (claudes, codexes) = (count(Program::Claude), count(Program::Codex));
        let goes_down = matches!(chapter.disaster, Disaster::PowerCut | Disaster::Shutdown(_));
        let is_quick = goes_down && chapter.outage < 2.0 * MINUTE;
        let has_hook = self.computer.has_hook;
        let shows = |program| match (chapter.disaster, program) {
            (Disaster::PowerCut | Disaster::AllKilled, Program::Claude) => true,
            (Disaster::Shutdown(_), Program::Claude) => claudes > 1 || is_quick,
            (Disaster::TerminalDies, Program::Claude) => {
                claudes > 1 || (has_hook && open.len() == 1)
            }
            (_, Program::Codex) => goes_down || claudes > 1 || open.len() == codexes,
            (_, Program::Rows) => {
                is_quick || (claudes > 1 && chapter.disaster != Disaster::AllKilled)
            }
        };
        let (ending, pause) = match chapter.disaster {
            Disaster::PowerCut | Disaster::AllKilled => (Ending::Kill, 0.0),
            Disaster::Shutdown(pause) => (Ending::Signal, pause),
            Disaster::TerminalDies => (Ending::Signal, 0.01),
        };
        let is_plain = open.len() > 1 && (claudes > 1 || (goes_down && codexes > 0));
        for fate in self
            .fates
            .iter_mut()
            .filter(|fate| fate.until == Until::NextLoss && fate.allowed == LOST)
        {
            fate.allowed = if is_plain && !chapter.is_swept {
                NOT_LOST
            } else {
                NOT_RUNNING
            };
        }
        for &tab in &open {
            let program = self.program(tab);
            let allowed = match (shows(program), program) {
                (true, Program::Rows) if !is_busy(tab) => NOT_RUNNING,
                (true, _) => LOST,
                (false, Program::Rows) => NOT_RUNNING,
                (false, _) => LISTED,
            };
            self.end(tab, ending, allowed);
            if !goes_down
                && allowed == LOST
                && open.len() == 1
                && (program == Program::Codex || ending == Ending::Signal)
            {
                self.fates[tab].until = Until::AnyWork;
            }
            self.computer.wait(if program == Program::Claude {
                pause
            } else {
                0.0
            });
        }

        if goes_down {
            self.computer.wait(chapter.outage);
            self.computer.boot();
            if let Some(error) = chapter.clock_error {
                self.computer.clock_error = error;
                self.computer.look(Observer::Command);
                self.computer.clock_error = 0.0;
            }
        }
        self.watch_from(if goes_down {
            None
        } else {
            Some(self.computer.now - 1.0)
        });
        self.computer.wait(MINUTE);
        if chapter.is_swept {
            // The hourly touch still ties a Claude session to a power cut.
            let outlasts = |tab: &usize| {
                chapter.disaster == Disaster::PowerCut && self.program(*tab) == Program::Claude
            };
            Vec::from_iter(open.iter().copied().filter(outlasts))
                .into_iter()
                .for_each(|tab| self.fates[tab].is_unseen = false);
            self.run_headless();
        }
        self.ask();
    }

    fn answer(&mut self, answers: &[Answer]) {
        let offered: Vec<_> = (0..self.fates.len())
            .filter(|&tab| self.allowed(tab) == LOST)
            .collect();
        for (tab, answer) in offered.into_iter().zip(answers.iter().cycle()) {
            let (choice, allowed) = match answer {
                Answer::Restore => {
                    self.restore(tab);
                    continue;
                }
                Answer::Skip => (Choice::Skipped, NOT_LOST),
                Answer::Forget => (Choice::Forgotten, CLOSED),
                Answer::None => continue,
            };
            let event = Event::Session(self.computer.tabs[tab].key.clone(), News::Chose(choice));
            Store::new(&self.computer.settings.state_dir)
                .apply(&[event], self.computer.now.into())
                .unwrap();
            self.fates[tab] = self.fate(allowed);
        }
        self.ask();
    }

    pub fn restore(&mut self, tab: usize) {
        self.computer.wait(1.0);
        self.computer.start(tab);
        self.fates[tab] = self.fate(RUNNING);
        self.watch();
    }

    pub fn ask(&mut self) {
        let allowed: Vec<_> = (0..self.fates.len()).map(|tab| self.allowed(tab)).collect();
        (self.check)(
            &self.computer,
            &self.computer.look(Observer::Command),
            &allowed,
        );
        self.fates
            .iter_mut()
            .for_each(|fate| fate.is_unseen = false);
    }

    fn allowed(&self, tab: usize) -> Allowed {
        let fate = self.fates[tab];
        let boot = *self.computer.boots.last().unwrap();
        let spans_a_day = |is_in_this_boot: bool| {
            let mut work = self
                .work
                .iter()
                .filter(|&&time| time > fate.at - HOUR && (time > boot) == is_in_this_boot);
            work.next()
                .zip(work.next_back())
                .is_some_and(|(first, last)| last - first > DAY - HOUR)
        };
        match fate.allowed {
            LOST | LISTED if spans_a_day(true) || spans_a_day(false) => NOT_RUNNING,
            allowed => allowed,
        }
    }

    fn open(&mut self, program: Program) -> usize {
        self.computer.wait(MINUTE);
        self.sweep(program);
        let tab = self.computer.new_session(program);
        self.fates.push(self.fate(RUNNING));
        self.worked();
        self.watch();
        tab
    }

    fn prompt(&mut self, tab: usize) {
        self.computer.prompt(tab);
        self.worked();
    }

    fn worked(&mut self) {
        self.work.push(self.computer.now);
        let is_meant = |fate: &&mut Fate| fate.until == Until::AnyWork && fate.allowed == LOST;
        self.fates
            .iter_mut()
            .filter(is_meant)
            .for_each(|fate| fate.allowed = NOT_LOST);
    }

    fn end(&mut self, tab: usize, ending: Ending, allowed: Allowed) {
        self.computer.end(tab, ending);
        let is_unseen = ending == Ending::Kill
            || (ending == Ending::Signal && self.program(tab) == Program::Codex);
        self.fates[tab] = Fate {
            is_unseen,
            ..self.fate(allowed)
        };
    }

    fn run_headless(&mut self) {
        self.sweep(Program::Claude);
        self.computer.leave_transcripts(self.computer.now, false);
        self.computer.sweep(Program::Claude);
    }

    fn sweep(&mut self, program: Program) {
        for (fate, tab) in self.fates.iter_mut().zip(&self.computer.tabs) {
            if fate.is_unseen && tab.program == program && fate.allowed == LOST {
                fate.allowed = LISTED;
            }
        }
    }

    fn watch(&mut self) {
        self.watch_from(Some(self.computer.now - 1.0));
    }

    fn watch_from(&mut self, alive_at: Option<f64>) {
        if self.has_watcher {
            self.computer.wait(1.0);
            self.computer
                .look(Observer::Watcher(alive_at.map(Into::into)));
            self.fates
                .iter_mut()
                .for_each(|fate| fate.is_unseen = false);
        }
    }

    fn fate(&self, allowed: Allowed) -> Fate {
        Fate {
            allowed,
            at: self.computer.now,
            is_unseen: false,
            until: Until::Nothing,
        }
    }

    fn program(&self, tab: usize) -> Program {
        self.computer.tabs[tab].program
    }
}
