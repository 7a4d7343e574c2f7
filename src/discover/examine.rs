//! Opens the transcripts that can matter, and puts each together with its evidence.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Scope;
use super::survey::{self, Strength, Survey};
use crate::cluster::{Case, shortlist};
use crate::evidence::{Ending, How, Memory, Place, Sign, Trace};
use crate::ledger::{Ledger, Record};
use crate::session::{Details, Origin, Problem, Session, SessionId, Transcript, is_directory_name};
use crate::settings::Settings;
use crate::system::Time;
use crate::system::machine::Machine;
use crate::system::process::Status;

pub struct Examined {
    pub session: Session,
    pub case: Case,
    pub by_argv: bool,
    /// It was read only to be listed, and has no part in any verdict.
    pub is_history: bool,
    pub size: u64,
}

pub struct Examiner<'a> {
    pub settings: &'a Settings,
    pub scope: Scope<'a>,
    pub machine: &'a Machine,
    pub ledger: &'a Ledger,
    pub horizon: Time,
    pub has_markers: bool,
}

type OnScreen = HashMap<SessionId, (Trace, Strength)>;

impl Examiner<'_> {
    /// `surveys` are the accounts of one agent.
    pub fn examine(&self, surveys: &mut [Survey]) -> Vec<Examined> {
        let mut on_screen = survey::on_screen(surveys, self.machine);
        let since = self.machine.now - self.settings.timing.lookback;
        let mut all = Vec::new();
        for survey in surveys {
            let also = |transcript: &Transcript| {
                on_screen.contains_key(&transcript.id)
                    || (self.settings.mode.is_some() && transcript.mtime >= since)
                    || self
                        .scope
                        .planned
                        .iter()
                        .any(|planned| planned.id == transcript.id)
            };
            let chosen = survey.investigate(self.machine, self.ledger, self.horizon, &also);
            // A log can show that a session whose marker is still held has been left.
            on_screen.retain(|id, (open, _)| !was_left(survey.trace(id), open));
            let mut examined = self.read(survey, &chosen, &on_screen);
            if survey.evidence.otherwise.sign == Sign::Unknown {
                self.add_pocket(survey, &chosen, &on_screen, &mut examined);
            }
            if let Some(also) = self.scope.also {
                let read: HashSet<_> = examined.iter().map(|one| &one.session.id).collect();
                let is_extra =
                    |transcript: &Transcript| also(transcript) && !read.contains(&transcript.id);
                let extra: Vec<_> = (0..survey.transcripts.len())
                    .filter(|&at| is_extra(&survey.transcripts[at]))
                    .collect();
                let extra = self.read(survey, &extra, &on_screen);
                examined.extend(extra.into_iter().map(|one| Examined {
                    is_history: true,
                    ..one
                }));
            }
            // One that was not read has no directory, and needs no name.
            let mut sessions: Vec<_> = examined
                .iter_mut()
                .map(|one| &mut one.session)
                .filter(|session| !session.details.cwd.is_empty())
                .collect();
            survey.agent.annotate(&survey.account, &mut sessions);
            for one in &mut examined {
                one.case.mtime = one.session.mtime;
            }
            all.append(&mut examined);
        }
        all
    }

    /// With timing alone, reads back from the boot until the last pocket is whole; with nothing
    /// before the boot, all within the lookback.
    fn add_pocket(
        &self,
        survey: &Survey,
        chosen: &[usize],
        on_screen: &OnScreen,
        examined: &mut Vec<Examined>,
    ) {
        let (boot, timing) = (self.machine.boot.time, self.settings.timing);
        let recent = survey.transcripts.iter().map(|transcript| transcript.mtime);
        let recent: Vec<_> = recent
            .take_while(|&time| time >= self.machine.now - timing.lookback)
            .zip(0..)
            .collect();
        let bursts = shortlist::bursts(&recent, |(time, _)| *time)
            .filter(|burst| !shortlist::is_a_tools_work(burst.len()));
        let unread = bursts
            .flatten()
            .filter(|(_, position)| chosen.binary_search(position).is_err())
            .filter(|(_, position)| {
                survey.trace(&survey.transcripts[*position].id).sign == Sign::Unknown
            });
        let (after_boot, before_boot): (Vec<&(Time, usize)>, Vec<_>) =
            unread.partition(|(time, _)| *time > boot);

        let anchor = |examined: &[Examined]| {
            let can_anchor = |one: &&Examined| {
                let case = &one.case;
                case.mtime <= boot
                    && case.trace.sign == Sign::Unknown
                    && case.mtime - case.last_active < shortlist::SPAN
                    && !one.session.details.is_blank
                    && self.settings.wants(&one.session)
            };
            examined
                .iter()
                .filter(can_anchor)
                .map(|one| one.case.mtime)
                .reduce(Time::max)
        };
        let positions = |batch: &[&(Time, usize)]| {
            batch
                .iter()
                .map(|(_, position)| *position)
                .collect::<Vec<_>>()
        };
        for batch in before_boot.chunks(shortlist::LATEST) {
            if anchor(examined).is_some_and(|anchor| batch[0].0 < anchor - timing.window) {
                break;
            }
            examined.extend(self.read(survey, &positions(batch), on_screen));
        }
        // A pocket after the boot is offered only where no agent's markers say otherwise.
        if anchor(examined).is_none() && !self.has_markers {
            examined.extend(self.read(survey, &positions(&after_boot), on_screen));
        }
    }

    fn read(&self, survey: &Survey, positions: &[usize], on_screen: &OnScreen) -> Vec<Examined> {
        let read_one = |&position: &usize| {
            let transcript = &survey.transcripts[position];
            let mut details = self.details(survey, transcript, on_screen);
            let record = self.ledger.get(survey.provider(), &transcript.id);
            let seen = on_screen.get(&transcript.id);
            let mut trace = survey.trace(&transcript.id).clone();
            match seen {
                Some((open, Strength::Marker)) => trace = open.clone(),
                Some((open, Strength::Argv)) => {
                    (trace.sign, trace.process, trace.opened) =
                        (Sign::Open, open.process, open.opened)
                }
                None if self.still_runs(record, &trace, on_screen) => trace.sign = Sign::Open,
                None => {}
            }
            // A hook reports the directory at the start, and a session can move after that.
            let is_current = |record: &&Record| {
                record.is_pending() && !record.cwd.is_empty() && !details.relocated
            };
            let recorded = record.filter(is_current).map(|record| record.cwd.clone());
            details.cwd = trace.cwd.clone().or(recorded).unwrap_or(details.cwd);
            if !is_directory_name(&details.cwd) {
                details.cwd.clear();
            }
            details.origin = trace
                .origin
                .filter(|_| details.origin != Origin::Subagent)
                .unwrap_or(details.origin);
            let left_behind = (trace.process.filter(|_| details.origin == Origin::Terminal))
                .and_then(|process| Status::of(process.pid))
                .filter(Status::has_lost_its_terminal);
            if let Some(pid) = left_behind.map(|status| status.id.pid) {
                trace.sign = Sign::OutOfSight(format!(
                    "has lost its terminal, and still runs as pid {pid}; end it with kill {pid}"
                ));
            }
            details.title = trace.title.clone().unwrap_or(details.title);
            details.interrupted &= trace.sign != Sign::Open;

            let mut session = Session::new(survey.provider(), &survey.account, transcript, details);
            session.is_running = trace.sign == Sign::Open;
            session.launch = record
                .map(|record| record.launch.clone())
                .unwrap_or_default();
            match &trace.place {
                Place::Pane(pane) => drop(session.launch.pane.get_or_insert(pane.clone())),
                Place::Unknown if record.is_some_and(|record| record.outside_tmux) => {
                    trace.place = Place::OutsideTmux
                }
                _ => {}
            }
            let case = Case {
                provider: survey.provider(),
                trace,
                memory: record.map(|record| record.memory.clone()),
                mtime: session.mtime,
                last_active: session.last_active(),
                interrupted: session.details.interrupted,
                timing_only: survey.evidence.otherwise.sign == Sign::Unknown,
            };
            let by_argv = seen.is_some_and(|(_, strength)| *strength == Strength::Argv);
            Examined {
                session,
                case,
                by_argv,
                is_history: false,
                size: transcript.size,
            }
        };
        positions.par_iter().map(read_one).collect()
    }

    /// A session that was plainly quit counts only by its times, unless it is to be shown.
    fn details(&self, survey: &Survey, transcript: &Transcript, on_screen: &OnScreen) -> Details {
        let trace = survey.trace(&transcript.id);
        let may_be_shown = self.scope.also.is_some()
            || self.settings.mode.is_some()
            || trace.doubt.is_some()
            || on_screen.contains_key(&transcript.id)
            || self
                .scope
                .planned
                .iter()
                .any(|planned| planned.id == transcript.id)
            || self.ledger.get(survey.provider(), &transcript.id).is_some();
        match trace.sign {
            Sign::Ended(Ending {
                how: How::Quit, at, ..
            }) if !may_be_shown => Details {
                last_active: Some(at),
                ..Details::default()
            },
            _ => survey
                .agent
                .describe(transcript)
                .unwrap_or_else(|error| Details {
                    problems: vec![Problem::unreadable(&error)],
                    ..Details::default()
                }),
        }
    }

    /// The process that a hook reported is alive, and nothing says that it has left the session.
    fn still_runs(&self, record: Option<&Record>, trace: &Trace, on_screen: &OnScreen) -> bool {
        let Some(Record {
            memory: Memory::Open { boot, .. },
            process: Some(process),
            ..
        }) = record
        else {
            return false;
        };
        matches!(trace.sign, Sign::Unknown | Sign::Unfinished { .. })
            && self.machine.is_alive(*process, boot)
            && !on_screen
                .values()
                .any(|(open, _)| open.process == Some(*process))
    }
}

fn was_left(trace: &Trace, open: &Trace) -> bool {
    let Sign::Ended(ending) = trace.sign else {
        return false;
    };
    matches!(ending.how, How::Quit | How::Exited)
        && open.opened.is_some_and(|opened| ending.at > opened + 1.0)
}
