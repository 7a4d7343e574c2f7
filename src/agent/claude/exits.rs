//! How Claude Code sessions ended, going by their exit records and the commands typed in them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use memchr::memmem::Finder;
use rayon::prelude::*;
use serde::Deserialize;

use super::registry::{self, HEARTBEAT};
use crate::agent::jsonl::{self, Field, Lines, Next};
use crate::agent::{Evidence, Inquiry};
use crate::evidence::{Ending, How, Sign, Trace};
use crate::session::{SessionId, Transcript};
use crate::system::{DAY, Time, files};

/// Two accounts of one moment differ by less.
const SLACK: Time = 3.0;
/// How far back the exit record of the run before the last is looked for.
const EARLIER_RUN: u64 = 2 << 20;

/// Commands that leave a session, and how long each may take: `/resume` shows a picker first.
const LEAVING: [(&str, Time); 11] = [
    ("/exit", 15.0),
    ("/quit", 15.0),
    ("exit", 15.0),
    ("quit", 15.0),
    ("/clear", 15.0),
    ("/new", 15.0),
    ("/reset", 15.0),
    ("/branch", 15.0),
    ("/fork", 15.0),
    ("/logout", 15.0),
    ("/resume", 60.0),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    r#type: Field<'a>,
    timestamp: Field<'a>,
    start_time: Field<'a>,
    total_duration: Field<'a>,
    session_id: Field<'a>,
    display: Field<'a>,
}

/// The `cost-state` record that a process appends on leaving a session. It has no timestamp.
#[derive(Clone, Copy)]
struct Cost {
    offset: u64,
    /// When the first run began.
    start: Option<Time>,
    /// Of all runs together.
    duration: Time,
}

#[derive(Default)]
struct Tail {
    exit: Option<Cost>,
    /// Records without a time follow the last one that has one.
    ends_in_metadata: bool,
    last_record: Option<Time>,
}

struct Exit {
    at: Time,
    /// It cannot have been before this.
    earliest: Time,
    opened: Option<Time>,
    /// The transcript was touched afterwards, by a resume or by some other program.
    touched_later: bool,
}

pub fn investigate(inquiry: &Inquiry, evidence: &mut Evidence) {
    let has_registry = evidence.otherwise.sign != Sign::Unknown;
    let registry_changed = files::modified(&inquiry.account.folder.join(registry::FOLDER));
    let was_swept =
        |transcript: &Transcript| has_registry && transcript.mtime >= evidence.complete_before;

    let earlier_cut = earlier_cut(inquiry, evidence);

    let mut suspects = inquiry.shortlist.to_vec();
    let listed: HashSet<_> = inquiry
        .shortlist
        .iter()
        .map(|transcript| &transcript.id)
        .collect();
    let unlisted = |transcript: &&Transcript| !listed.contains(&transcript.id);
    let unmarked = (inquiry.transcripts.par_iter().copied())
        .filter(|transcript| {
            (transcript.mtime >= inquiry.horizon && was_swept(transcript))
                || earlier_cut.contains(&transcript.mtime)
        })
        .filter(unlisted)
        .filter(|transcript| {
            Lines::open(&transcript.path)
                .is_ok_and(|lines| tail(&lines, Until::Exit).exit.is_none())
        });
    suspects.par_extend(unmarked);

    let judge = |transcript: &&Transcript| {
        let marker = evidence.traces.get(&transcript.id);
        if marker.is_some_and(|trace| !matches!(trace.sign, Sign::Ended(_))) {
            return None;
        }
        let lines = Lines::open(&transcript.path).ok()?;
        let tail = tail(&lines, Until::LastRecord);
        // A session that was resumed and then killed still ends in the record of its last exit.
        let open_at = (inquiry.size_while_open)(&transcript.id).unwrap_or(0);
        let cost = tail
            .exit
            .filter(|cost| cost.offset >= open_at || lines.size < open_at);
        let exit = cost.map(|cost| exit(&lines, cost, &tail, transcript.mtime, registry_changed));
        let trace = match (marker, exit) {
            (Some(marker), Some(exit)) if is_after(&exit, marker, inquiry) => exited(&exit),
            (Some(marker), _) => killed(marker, transcript, inquiry),
            (None, Some(exit)) => Trace {
                doubt: (exit.touched_later && was_swept(transcript))
                    .then(|| "was touched after its exit, so may have been resumed".into()),
                ..exited(&exit)
            },
            // Versions without exit records append metadata as they take their marker away.
            (None, None)
                if tail.exit.is_none()
                    && tail.ends_in_metadata
                    && tail
                        .last_record
                        .is_some_and(|time| transcript.mtime - time > SLACK)
                    && registry_changed
                        .is_some_and(|time| (time - transcript.mtime).abs() < 1.0) =>
            {
                Sign::Ended(Ending::exactly(How::Exited, transcript.mtime)).into()
            }
            (None, None) if earlier_cut.contains(&transcript.mtime) && !was_swept(transcript) => {
                Sign::Ended(Ending::between(
                    How::Vanished,
                    transcript.mtime,
                    earlier_cut.end,
                ))
                .into()
            }
            (None, None) if has_registry => Trace {
                heartbeat: Some(HEARTBEAT),
                ..Sign::Unfinished {
                    swept: was_swept(transcript),
                }
                .into()
            },
            (None, None) => return None,
        };
        Some((transcript.id.clone(), trace))
    };
    let traces: Vec<_> = suspects.par_iter().filter_map(judge).collect();
    evidence.traces.extend(traces);
    mark_typed_exits(inquiry, &mut evidence.traces);
}

/// Intact markers say nothing of a cut before the last: the first of their owners to start swept
/// its markers away. Its victims were last touched in the hour before all went quiet.
fn earlier_cut(inquiry: &Inquiry, evidence: &Evidence) -> Range<Time> {
    let stale = evidence
        .traces
        .values()
        .filter(|trace| matches!(trace.sign, Sign::Ended(_)));
    let swept = stale
        .filter_map(|trace| trace.opened)
        .reduce(Time::min)
        .unwrap_or(0.0);
    let unmarked = inquiry
        .transcripts
        .iter()
        .filter(|transcript| !evidence.traces.contains_key(&transcript.id));
    let quiet = unmarked
        .map(|transcript| transcript.mtime)
        .find(|&mtime| mtime < swept);
    quiet
        .filter(|&time| time >= inquiry.horizon)
        .map_or(0.0..0.0, |time| time - HEARTBEAT..swept)
}

fn exited(exit: &Exit) -> Trace {
    Trace {
        opened: exit.opened,
        on_screen: Some(exit.at),
        ..Sign::Ended(Ending::exactly(How::Exited, exit.at)).into()
    }
}

/// A marker is not always swept, and then outlasts a later run of its session.
fn is_after(exit: &Exit, marker: &Trace, inquiry: &Inquiry) -> bool {
    let (written, boot) = (marker.on_screen.unwrap_or(0.0), inquiry.machine.boot.time);
    exit.earliest > written + SLACK || (written < boot && exit.at > boot)
}

/// The hourly touch narrows down when the owner of a stale marker died.
fn killed(marker: &Trace, transcript: &Transcript, inquiry: &Inquiry) -> Trace {
    let written = marker.on_screen.unwrap_or(transcript.mtime);
    let gone_by = inquiry.machine.gone_by(written);
    let at = if transcript.mtime <= gone_by {
        written.max(transcript.mtime)
    } else {
        written
    };
    Trace {
        sign: Sign::Ended(Ending::between(How::Killed, at, gone_by)),
        ..marker.clone()
    }
}

#[derive(PartialEq)]
enum Until {
    Exit,
    LastRecord,
}

fn tail(lines: &Lines, until: Until) -> Tail {
    let mut tail = Tail::default();
    // An unreadable tail is one without an exit record.
    let _ = lines.backwards(|line, offset| {
        let line = String::from_utf8_lossy(line);
        let Some(record) = jsonl::parse::<Record>(&line) else {
            return Next::Line;
        };
        // A request that the same signal broke off is retried while the process is leaving.
        if record.r#type.word().starts_with("api-request") && record.timestamp.is_present() {
            return Next::Line;
        }
        tail.last_record = record.timestamp.time();
        if tail.last_record.is_some() || matches!(record.r#type.word(), "user" | "assistant") {
            return Next::Stop;
        }
        tail.exit = tail.exit.or(cost(&record, offset));
        tail.ends_in_metadata = true;
        Next::unless(until == Until::Exit && tail.exit.is_some())
    });
    tail
}

fn cost(record: &Record, offset: u64) -> Option<Cost> {
    (record.r#type.word() == "cost-state").then(|| Cost {
        offset,
        start: record.start_time.milliseconds(),
        duration: record.total_duration.milliseconds().unwrap_or(0.0),
    })
}

/// The mtime is the time of the exit, unless the records or the registry show that it cannot be.
fn exit(
    lines: &Lines,
    cost: Cost,
    tail: &Tail,
    mtime: Time,
    registry_changed: Option<Time>,
) -> Exit {
    let stated = cost.start.map(|start| start + cost.duration);
    let earliest = stated
        .unwrap_or(0.0)
        .max(tail.last_record.unwrap_or(0.0))
        .min(mtime);
    let at_mtime = |opened| Exit {
        at: mtime,
        earliest,
        opened,
        touched_later: false,
    };
    if mtime - earliest <= SLACK {
        return at_mtime(
            cost.start
                .filter(|_| stated.is_some_and(|time| mtime - time <= SLACK)),
        );
    }
    let (earlier, next_record) = earlier_run(lines, cost);
    let last_run = earlier.map(|earlier| cost.duration - earlier.duration);
    // Where the search gave out, only a pause of over a day between runs could mislead.
    let is_first_run = earlier.is_none()
        && (lines.size <= EARLIER_RUN || mtime - earliest > DAY)
        && stated.is_some_and(|time| time + SLACK >= earliest);
    let latest = match (last_run, next_record) {
        _ if is_first_run => earliest,
        (Some(length), Some(first_record)) => first_record + length,
        _ => Time::INFINITY,
    };
    // Every exit takes a marker away.
    if mtime <= latest.min(registry_changed.unwrap_or(Time::INFINITY)) + SLACK {
        return at_mtime(last_run.map(|length| mtime - length));
    }
    Exit {
        at: earliest,
        earliest,
        opened: cost.start,
        touched_later: true,
    }
}

/// The exit record of the run before the last, and the time of the first record after it.
fn earlier_run(lines: &Lines, last: Cost) -> (Option<Cost>, Option<Time>) {
    let needle = Finder::new("\"cost-state\"");
    let (mut earlier, mut next_record) = (None, None);
    let _ = lines.backwards(|line, offset| {
        if needle.find(line).is_some() {
            let line = String::from_utf8_lossy(line);
            // One exit can write two records, milliseconds apart.
            let found = jsonl::parse(&line).and_then(|record| cost(&record, offset));
            earlier = found.filter(|found| last.duration - found.duration > 1.0);
        } else if let Some(time) = timestamp(line) {
            next_record = Some(time);
        }
        Next::unless(earlier.is_some() || lines.size - offset > EARLIER_RUN)
    });
    (earlier, next_record)
}

/// Of a short record only: any record of a run will do, and long ones are costly to parse.
fn timestamp(line: &[u8]) -> Option<Time> {
    let line = str::from_utf8(line).ok().filter(|line| line.len() < 2048)?;
    jsonl::parse::<Record>(line)?.timestamp.time()
}

/// `history.jsonl` logs a typed `/exit`, but neither Ctrl-D nor a signal.
fn mark_typed_exits(inquiry: &Inquiry, traces: &mut HashMap<SessionId, Trace>) {
    let written: HashMap<_, _> = inquiry
        .shortlist
        .iter()
        .map(|transcript| (&transcript.id, transcript.mtime))
        .collect();
    let exit_time = |id: &SessionId, trace: &Trace| match trace.sign {
        // Some versions keep markers and write no exit record.
        Sign::Unfinished { .. } => written.get(id).copied(),
        Sign::Ended(Ending {
            how: How::Exited,
            at,
            ..
        }) => Some(at),
        _ => None,
    };
    let Some(oldest) = traces
        .iter()
        .filter_map(|(id, trace)| exit_time(id, trace))
        .reduce(Time::min)
    else {
        return;
    };
    let Ok(history) = Lines::open(&inquiry.account.folder.join("history.jsonl")) else {
        return;
    };
    let mut older_entries = 0;
    // Without the history a quit reads as an exit, which is never offered on its own.
    let _ = history.backwards(|line, _| {
        let line = String::from_utf8_lossy(line);
        let record: Record = jsonl::parse(&line).unwrap_or_default();
        let Some(typed) = record.timestamp.milliseconds() else {
            return Next::Line;
        };
        let command = record.display.word().split(' ').next().unwrap_or_default();
        if let Some((_, takes)) = LEAVING.iter().find(|(name, _)| *name == command)
            && let Some(id) = SessionId::uuid(record.session_id.word())
            && let Some(trace) = traces.get_mut(&id)
            && let Some(at) = exit_time(&id, trace)
            && (at - takes..at + SLACK).contains(&typed)
            && trace.opened.is_none_or(|opened| opened <= typed)
            && (command.starts_with('/') || record.display.word().trim_end() == command)
        {
            trace.sign = Sign::Ended(Ending::exactly(How::Quit, at));
        }
        // Entries are in order, except where the clock was set.
        older_entries += usize::from(typed < oldest - 60.0);
        Next::unless(older_entries > 200)
    });
}
