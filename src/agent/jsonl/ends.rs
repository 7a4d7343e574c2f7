//! Reads what a transcript says at its start and at its end, and little of what lies between.

use std::io;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::{Lines, Next, parse, text_of};
use crate::agent::Reading;

/// A header and a first prompt lie within this many lines.
const HEAD_LINES: usize = 32;

super::record! {
    struct Typed { r#type }
}

/// Keeps the first value that it meets of each thing, in whichever direction a transcript is read.
pub trait Reader: Default {
    type Record<'a>: Deserialize<'a>;

    /// Words in the records of settings that are written only when they change, which may have
    /// been at the very start.
    const SETTINGS: &[&str];

    fn read(&mut self, record: Self::Record<'_>);

    /// Whether it has all that it needs from the start.
    fn has_head(&self) -> bool;

    /// Whether it has all that it needs from the end, other than `SETTINGS`.
    fn has_tail(&self) -> bool;
}

pub struct Ends<R> {
    pub head: R,
    pub tail: R,
    /// Some line is an object with a `type`.
    pub has_records: bool,
}

impl Lines {
    /// Only a `Whole` reading searches for the settings.
    pub fn ends<R: Reader>(&self, reading: Reading) -> io::Result<Ends<R>> {
        let (mut head, mut tail, mut has_records) = (R::default(), R::default(), false);
        let mut read = |reader: &mut R, line: &[u8]| {
            let line = text_of(line);
            has_records =
                has_records || parse(&line).is_some_and(|it: Typed| it.r#type.is_present());
            if let Some(record) = parse(&line) {
                reader.read(record);
            }
        };
        let mut count = 0;
        if !head.has_head() {
            self.forwards(|line, _| {
                read(&mut head, line);
                count += 1;
                Next::unless(count >= HEAD_LINES || head.has_head())
            })?;
        }
        let settings = R::SETTINGS.iter().filter(|_| reading == Reading::Whole);
        let settings = Vec::from_iter(settings.map(Finder::new));
        self.backwards(|line, _| {
            if !tail.has_tail() || settings.iter().any(|word| word.find(line).is_some()) {
                read(&mut tail, line);
            }
            Next::unless(tail.has_tail() && settings.is_empty())
        })?;
        Ok(Ends {
            head,
            tail,
            has_records,
        })
    }
}
