//! Plays random days with three kinds of agent, and checks every verdict against the truth.

use proptest::prelude::*;

use super::*;
use crate::system::HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Markers, exit records and an hourly touch, as Claude Code.
    Recording,
    /// Locks and a log, as Codex.
    Logging,
    /// Nothing but mtimes.
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Truth {
    Open,
    Quit {
        left_evidence: bool,
    },
    TabClosed,
    /// `provably` if enough is left to tell it from a quit.
    Lost {
        at: Time,
        provably: bool,
    },
}

#[derive(Clone, Debug)]
enum Event {
    Start(Kind),
    Prompt(usize),
    Idle(Time),
    Clear(usize),
    Quit(usize, bool),
    CloseTab(usize),
    PowerCut(Time),
    Restart,
    TerminalDies,
    /// Runs pfr, and opens the offered sessions whose bit is set.
    Recover(u8),
}

#[derive(Debug)]
struct Played {
    kind: Kind,
    truth: Truth,
    opened: Time,
    last_active: Time,
    mtime: Time,
    has_marker: bool,
    exit: Option<Ending>,
    memory: Option<Memory>,
}

struct World {
    now: Time,
    boot: Boot,
    /// Those that the ledger knows of.
    boots: Vec<Boot>,
    has_hooks: bool,
    swept: Vec<Kind>,
    sessions: Vec<Played>,
}

impl World {
    fn play(&mut self, event: &Event) -> Result<(), TestCaseError> {
        self.now += 10.0;
        let open: Vec<_> = (0..self.sessions.len())
            .filter(|&index| self.sessions[index].truth == Truth::Open)
            .collect();
        let one = |choice: usize| open.get(choice % open.len().max(1)).copied();
        match *event {
            Event::Start(kind) => self.start(kind),
            Event::Prompt(choice) => one(choice).into_iter().for_each(|index| {
                (self.sessions[index].last_active, self.sessions[index].mtime) =
                    (self.now, self.now);
            }),
            Event::Idle(time) => {
                self.now += time;
                for session in self.sessions.iter_mut().filter(|session| {
                    session.truth == Truth::Open && session.kind == Kind::Recording
                }) {
                    session.mtime = self.now - (self.now - session.mtime) % HOUR;
                }
            }
            Event::Clear(choice) => one(choice).into_iter().for_each(|index| {
                self.quit(index, true);
                self.start(self.sessions[index].kind);
            }),
            Event::Quit(choice, typed) => one(choice)
                .into_iter()
                .for_each(|index| self.quit(index, typed)),
            Event::CloseTab(choice) => one(choice)
                .into_iter()
                .for_each(|index| self.end(index, Truth::TabClosed, How::Exited, How::HungUp)),
            Event::PowerCut(outage) => {
                for &index in &open {
                    let provably = self.sessions[index].kind != Kind::Bare;
                    self.sessions[index].truth = Truth::Lost {
                        at: self.now,
                        provably,
                    };
                }
                self.reboot(outage);
            }
            Event::Restart | Event::TerminalDies => {
                let witnessed = open
                    .iter()
                    .filter(|&&index| self.sessions[index].kind != Kind::Bare)
                    .count();
                for &index in &open {
                    let provably = witnessed > 1 && self.sessions[index].kind != Kind::Bare;
                    self.end(
                        index,
                        Truth::Lost {
                            at: self.now,
                            provably,
                        },
                        How::Exited,
                        How::HungUp,
                    );
                }
                if matches!(event, Event::Restart) {
                    self.reboot(30.0);
                }
            }
            Event::Recover(mask) => {
                let lost = self.run_pfr()?;
                for (_, index) in lost
                    .into_iter()
                    .enumerate()
                    .filter(|(place, _)| mask >> (place % 8) & 1 == 1)
                {
                    self.open(index, Some(Witness::Tab));
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, kind: Kind) {
        let (truth, now) = (Truth::Open, self.now);
        self.sessions.push(Played {
            kind,
            truth,
            opened: now,
            last_active: now,
            mtime: now,
            has_marker: false,
            exit: None,
            memory: None,
        });
        self.open(
            self.sessions.len() - 1,
            (self.has_hooks && kind == Kind::Recording).then_some(Witness::Hook),
        );
    }

    /// Any start sweeps its agent's stale markers.
    fn open(&mut self, index: usize, witness: Option<Witness>) {
        let kind = self.sessions[index].kind;
        self.swept.push(kind);
        for other in self
            .sessions
            .iter_mut()
            .filter(|other| other.kind == kind && other.truth != Truth::Open)
        {
            if let Truth::Lost { provably, .. } = &mut other.truth {
                *provably &= !other.has_marker || other.memory.is_some();
            }
            other.has_marker = false;
        }
        let session = &mut self.sessions[index];
        (
            session.truth,
            session.opened,
            session.exit,
            session.has_marker,
        ) = (Truth::Open, self.now, None, kind != Kind::Bare);
        if kind == Kind::Recording {
            session.mtime = self.now;
        }
        if witness.is_some() {
            self.boots
                .extend(Some(self.boot.clone()).filter(|boot| !self.boots.contains(boot)));
            session.memory = Some(Memory::Open {
                since: self.now,
                boot: self.boot.id.clone(),
                witness,
            });
        }
    }

    fn quit(&mut self, index: usize, typed: bool) {
        let session = &self.sessions[index];
        let is_witnessed = matches!(
            session.memory,
            Some(Memory::Open {
                witness: Some(_),
                ..
            })
        );
        let is_logged = session.kind == Kind::Logging || (typed && session.kind == Kind::Recording);
        let truth = Truth::Quit {
            left_evidence: is_logged || is_witnessed,
        };
        self.end(
            index,
            truth,
            if is_logged { How::Quit } else { How::Exited },
            How::Quit,
        );
    }

    /// `recorded` is what the agent's files show, `witnessed` what a hook or the tab's shell does.
    fn end(&mut self, index: usize, truth: Truth, recorded: How, witnessed: How) {
        let session = &mut self.sessions[index];
        (session.truth, session.has_marker) = (truth, false);
        session.exit = (session.kind != Kind::Bare).then_some(Ending::exactly(recorded, self.now));
        if session.kind == Kind::Recording {
            session.mtime = self.now;
        }
        let is_told = match session.memory {
            Some(Memory::Open {
                witness: Some(Witness::Hook),
                ..
            }) => true,
            Some(Memory::Open {
                witness: Some(Witness::Tab),
                ..
            }) => witnessed == How::Quit,
            _ => false,
        };
        if is_told {
            session.memory = Some(Memory::Ended {
                ending: Ending::exactly(witnessed, self.now),
                standing: Standing::Undecided,
            });
        }
    }

    fn reboot(&mut self, outage: Time) {
        self.now += outage;
        self.boot = Boot::pretended(self.now);
        self.swept.clear();
    }

    fn case(&self, session: &Played) -> Case {
        let gone = |how| {
            Sign::Ended(Ending::between(
                how,
                session.mtime.max(session.opened),
                if session.opened < self.boot.time {
                    self.boot.time
                } else {
                    self.now
                },
            ))
        };
        let sign = match (session.exit, session.kind) {
            _ if session.truth == Truth::Open => Sign::Open,
            (Some(exit), _) => Sign::Ended(exit),
            (None, Kind::Bare) => Sign::Unknown,
            (None, _) if session.has_marker => gone(How::Killed),
            // Swept in an earlier boot.
            (None, _) if !self.swept.contains(&session.kind) => gone(How::Vanished),
            (None, Kind::Recording) => Sign::Unfinished { swept: true },
            (None, Kind::Logging) => gone(How::Killed),
        };
        let on_screen = match (session.kind, session.exit) {
            (Kind::Recording, Some(exit)) => Some(exit.at),
            _ => (session.kind == Kind::Logging || session.has_marker).then_some(session.opened),
        };
        let heartbeat = (session.kind == Kind::Recording).then_some(HOUR + 300.0);
        Case {
            provider: ["recording", "logging", "bare"][session.kind as usize],
            trace: Trace {
                on_screen,
                heartbeat,
                opened: (session.kind != Kind::Bare).then_some(session.opened),
                ..sign.into()
            },
            memory: session.memory.clone(),
            mtime: session.mtime,
            last_active: session.last_active,
            interrupted: false,
            timing_only: session.kind == Kind::Bare,
        }
    }

    /// Checks the verdicts, saves the evidence, and returns what is offered.
    fn run_pfr(&mut self) -> Result<Vec<usize>, TestCaseError> {
        self.boots
            .extend(Some(self.boot.clone()).filter(|boot| !self.boots.contains(boot)));
        let scene = Scene {
            boot: &self.boot,
            boots: &self.boots,
            now: self.now,
            timing: Timing {
                window: 180.0,
                pre_boot_lookback: 900.0,
                lookback: 2.0 * DAY,
            },
            other_writes: &[],
            has_markers: true,
            known_anchor: None,
            just_watched: false,
        };
        let cases: Vec<_> = self
            .sessions
            .iter()
            .map(|session| self.case(session))
            .collect();
        let rulings = judge(cases.clone(), &scene, None).rulings;
        let latest_work = self
            .sessions
            .iter()
            .map(|session| session.last_active)
            .fold(0.0, Time::max);
        for ((session, case), ruling) in self.sessions.iter_mut().zip(&cases).zip(&rulings) {
            let verdict = ruling.verdict;
            let is_right = match session.truth {
                Truth::Open => verdict == Verdict::Running,
                Truth::Quit {
                    left_evidence: true,
                } => verdict == Verdict::Closed,
                Truth::Quit {
                    left_evidence: false,
                } => session.kind == Kind::Bare || verdict != Verdict::Lost,
                Truth::TabClosed => verdict != Verdict::Running,
                Truth::Lost { at, provably: true } if latest_work - at < DAY => {
                    verdict == Verdict::Lost
                }
                Truth::Lost { .. }
                    if session.kind == Kind::Bare && session.mtime < self.now - 2.0 * DAY =>
                {
                    verdict != Verdict::Running
                }
                Truth::Lost { .. } => matches!(verdict, Verdict::Lost | Verdict::Maybe),
            };
            prop_assert!(
                is_right,
                "{session:?} got {ruling:?} at {} in {:?}",
                self.now,
                self.boot
            );
            session.memory = ruling.memory(case, &self.boot, self.now, None);
        }
        Ok((0..rulings.len())
            .filter(|&index| rulings[index].verdict == Verdict::Lost)
            .collect())
    }
}

fn event() -> impl Strategy<Value = Event> {
    let kind =
        prop::sample::select(&[Kind::Recording, Kind::Recording, Kind::Logging, Kind::Bare][..]);
    prop_oneof![
        8 => kind.prop_map(Event::Start),
        4 => any::<usize>().prop_map(Event::Prompt),
        3 => (0.0..5.0 * HOUR).prop_map(Event::Idle),
        1 => any::<usize>().prop_map(Event::Clear),
        3 => any::<(usize, bool)>().prop_map(|(choice, typed)| Event::Quit(choice, typed)),
        1 => any::<usize>().prop_map(Event::CloseTab),
        1 => prop_oneof![5.0..HOUR, HOUR..4.0 * DAY].prop_map(Event::PowerCut),
        1 => Just(Event::Restart),
        1 => Just(Event::TerminalDies),
        3 => any::<u8>().prop_map(Event::Recover),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn verdicts_hold_against_the_truth(events in prop::collection::vec(event(), 1..60), has_hooks: bool) {
        let now = 1.8e9;
        let mut world = World { now, boot: Boot::pretended(now), boots: Vec::new(), has_hooks, swept: Vec::new(), sessions: Vec::new() };
        for event in events.iter().chain([&Event::Recover(0)]) {
            world.play(event)?;
        }
    }
}
