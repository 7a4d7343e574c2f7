//! Reads the end of a Claude Code transcript for the record of an exit, and dates that.

use memchr::memmem::Finder;

use crate::agent::jsonl::{self, Lines, Next};
use crate::model::time::{DAY, SAME_MOMENT};
use crate::model::{Moment, Span, Stored};

/// How far back the exit record of the run before the last is looked for.
const EARLIER_RUN: u64 = 2 << 20;

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Record { r#type, timestamp, start_time, total_duration }
}

/// The `cost-state` record that a process appends on leaving a session. It has no timestamp.
#[derive(Clone, Copy)]
struct Cost {
    offset: u64,
    /// When the first run began.
    start: Option<Moment>,
    /// Of all runs together.
    duration: Span,
}

#[derive(Clone, Copy, Default)]
pub struct Tail {
    pub exit: Option<Exit>,
    /// Records without a time follow the last one that has one.
    pub ends_in_metadata: bool,
    pub last_record: Option<Moment>,
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub offset: u64,
    /// Before the transcript's mtime, if that was moved afterwards by a resume or another program.
    pub at: Moment,
    /// It cannot have been before this.
    pub earliest: Moment,
    pub started: Option<Moment>,
}

/// `registry_changed` is when a marker last came or went. An unreadable tail has no exit record.
pub fn read(stored: &Stored, registry_changed: Option<Moment>) -> Option<Tail> {
    let lines = Lines::open(&stored.path).ok()?;
    let (mut tail, mut last_cost) = (Tail::default(), None);
    let _ = lines.backwards(|line, offset| {
        let line = jsonl::text_of(line);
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
        last_cost = last_cost.or(cost(&record, offset));
        tail.ends_in_metadata = true;
        Next::Line
    });
    tail.exit = last_cost.map(|cost| {
        date(
            &lines,
            cost,
            tail.last_record,
            stored.written,
            registry_changed,
        )
    });
    Some(tail)
}

fn cost(record: &Record, offset: u64) -> Option<Cost> {
    (record.r#type.word() == "cost-state").then(|| Cost {
        offset,
        start: record.start_time.epoch_milliseconds(),
        duration: record.total_duration.milliseconds().unwrap_or_default(),
    })
}

/// The mtime is the time of the exit, unless the records or the registry show that it cannot be.
fn date(
    lines: &Lines,
    cost: Cost,
    last_record: Option<Moment>,
    mtime: Moment,
    registry_changed: Option<Moment>,
) -> Exit {
    // This is the time of the exit only for a first run: later ones add their durations to it.
    let stated = cost.start.map(|start| start + cost.duration);
    let earliest = stated.max(last_record).unwrap_or(mtime).min(mtime);
    let exit = |at, started| Exit {
        offset: cost.offset,
        at,
        earliest,
        started,
    };
    if mtime.is_near(earliest) {
        return exit(
            mtime,
            cost.start
                .filter(|_| stated.is_some_and(|time| time.is_near(mtime))),
        );
    }
    let (earlier, next_record) = earlier_run(lines, cost);
    let length = earlier.map(|earlier| cost.duration - earlier.duration);
    // Where the search gave out, only a pause of over a day between runs could mislead.
    let is_first_run = earlier.is_none()
        && (lines.size <= EARLIER_RUN || mtime - earliest > DAY)
        && stated.is_some_and(|time| time + SAME_MOMENT >= earliest);
    let by_records = match is_first_run {
        true => Some(earliest),
        false => next_record
            .zip(length)
            .map(|(first_record, length)| first_record + length),
    };
    // Every exit takes a marker away, so none came after the registry's last change.
    match by_records
        .into_iter()
        .chain(registry_changed)
        .all(|latest| mtime <= latest + SAME_MOMENT)
    {
        true => exit(mtime, length.map(|length| mtime - length)),
        false => exit(earliest, cost.start),
    }
}

/// The exit record of the run before the last, and the time of the first record after it.
fn earlier_run(lines: &Lines, last: Cost) -> (Option<Cost>, Option<Moment>) {
    let needle = Finder::new("\"cost-state\"");
    let (mut earlier, mut next_record) = (None, None);
    let _ = lines.backwards(|line, offset| {
        if needle.find(line).is_some() {
            let line = jsonl::text_of(line);
            // One exit can write two records, milliseconds apart.
            let found = jsonl::parse(&line).and_then(|record| cost(&record, offset));
            earlier = found.filter(|found| last.duration - found.duration > Span::seconds(1));
        } else if let Some(time) = timestamp(line) {
            next_record = Some(time);
        }
        Next::unless(earlier.is_some() || lines.size - offset > EARLIER_RUN)
    });
    (earlier, next_record)
}

/// Of a short record only: any record of a run will do, and long ones are costly to parse.
fn timestamp(line: &[u8]) -> Option<Moment> {
    let line = str::from_utf8(line).ok().filter(|line| line.len() < 2048)?;
    jsonl::parse::<Record>(line)?.timestamp.time()
}
