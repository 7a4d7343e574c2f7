//! Instants, lengths of time, and the few lengths that every stage shares.

use std::ops::{Add, Sub};
use std::time::{SystemTime, UNIX_EPOCH};

pub use chrono::TimeDelta as Span;
use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

pub const DAY: Span = Span::days(1);
/// Two programs that note the same event give times that differ by less than this.
pub const SAME_MOMENT: Span = Span::seconds(3);
/// The steps of one action, such as a shutdown or closing windows in turn, lie within this of each other.
pub const ONE_ACTION: Span = Span::seconds(10);
/// An open Claude session touches its transcript once an hour, give or take a few minutes.
pub const HEARTBEAT: Span = Span::minutes(65);

/// Microseconds since the epoch. In files it is seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Moment(i64);

impl Moment {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// An RFC 3339 time.
    pub fn parse(text: &str) -> Option<Self> {
        Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc().into())
    }

    pub fn is_near(self, other: Self) -> bool {
        (self - other).abs() <= SAME_MOMENT
    }

    /// As a limit on what followed `earlier`. If a wrong clock has put it before that, there is none.
    pub fn as_limit_of(self, earlier: Self) -> Self {
        if self < earlier {
            Self::from_microseconds(i64::MAX)
        } else {
            self
        }
    }

    pub fn rfc3339(self) -> String {
        self.utc().to_rfc3339_opts(SecondsFormat::Micros, false)
    }

    /// As `2026-08-03 16:22:58`.
    pub fn local(self) -> String {
        self.in_local_zone().format("%F %T").to_string()
    }

    pub fn in_local_zone(self) -> DateTime<Local> {
        self.utc().with_timezone(&Local)
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }

    /// Kept to the years that RFC 3339 can spell, so that no foreign number overflows.
    fn from_microseconds(count: i64) -> Self {
        Self(count.clamp(0, 250_000_000_000_000_000))
    }
}

impl From<f64> for Moment {
    fn from(seconds: f64) -> Self {
        Self::from_microseconds((seconds * 1e6).round() as i64)
    }
}

impl From<Moment> for f64 {
    fn from(moment: Moment) -> Self {
        moment.0 as f64 / 1e6
    }
}

impl From<DateTime<Utc>> for Moment {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_microseconds(time.timestamp_micros())
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self::from_microseconds(since.as_micros().try_into().unwrap_or(i64::MAX))
    }
}

impl Add<Span> for Moment {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        let length = span.num_microseconds().unwrap_or_default();
        Self::from_microseconds(self.0.saturating_add(length))
    }
}

impl Sub<Span> for Moment {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        self + -span
    }
}

impl Sub for Moment {
    type Output = Span;

    fn sub(self, earlier: Self) -> Span {
        Span::microseconds(self.0 - earlier.0)
    }
}

/// A length given in seconds; none where that is negative.
pub fn seconds(count: f64) -> Span {
    Moment::from(count) - Moment(0)
}

/// Of things sorted by time, the stretches in which each is in the same moment as the next.
pub fn bursts<T>(sorted: &[T], time: impl Fn(&T) -> Moment) -> impl Iterator<Item = &[T]> {
    sorted.chunk_by(move |a, b| time(a).is_near(time(b)))
}
