//! Reads a file of JSON lines from either end, whatever a crash has made of it.

mod ends;
mod fields;

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub use self::ends::{Ends, Reader};
pub(crate) use self::fields::record;
pub use self::fields::{Field, excerpt, fill, parse};
use crate::model::{Details, Problem, Severity};
use crate::system::files;

/// The fix for a session whose files are damaged.
pub const NEEDS_BACKUP: &str = "only a backup can bring it back";
/// A longer line is skipped. Real ones, with images in them, reach a few MiB.
pub const LINE_LIMIT: usize = 16 << 20;
/// How far from either end anything is looked for.
pub const REACH: u64 = 24 << 20;
const FIRST_CHUNK: u64 = 8 << 10;
const LARGEST_CHUNK: u64 = 128 << 10;

enum Source {
    File(File),
    InMemory(Vec<u8>),
}

pub struct Lines {
    source: Source,
    pub size: u64,
    saw_zeros: Cell<bool>,
}

/// Whether to read on.
#[derive(PartialEq)]
pub enum Next {
    Line,
    Stop,
}

impl Next {
    pub fn unless(done: bool) -> Self {
        if done { Self::Stop } else { Self::Line }
    }
}

impl Lines {
    /// A `.zst` file is unpacked, up to `REACH`.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, mut size) = files::open(path)?;
        let source = if path.extension().is_some_and(|end| end == "zst") {
            let decoder = ruzstd::decoding::StreamingDecoder::new(io::BufReader::new(file));
            let mut bytes = Vec::new();
            // What came before a damaged block is still worth reading.
            let unpacked = decoder
                .map_err(io::Error::other)?
                .take(REACH)
                .read_to_end(&mut bytes);
            if bytes.is_empty() {
                unpacked?;
            }
            size = bytes.len() as u64;
            Source::InMemory(bytes)
        } else if size <= FIRST_CHUNK {
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, 0)?;
            Source::InMemory(bytes)
        } else {
            Source::File(file)
        };
        let saw_zeros = Cell::new(false);
        Ok(Self {
            source,
            size,
            saw_zeros,
        })
    }

    pub fn start(&self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.size) as usize];
        self.read_at(&mut bytes, 0).map(|()| bytes)
    }

    /// Gives `visit` each line from the start, with its offset.
    pub fn forwards(&self, mut visit: impl FnMut(&[u8], u64) -> Next) -> io::Result<()> {
        let (mut pending, mut start, mut read_to) = (Vec::new(), 0, 0);
        let limit = self.size.min(REACH);
        while read_to < limit {
            let length = next_chunk(read_to, pending.len()).min(limit - read_to);
            let searched = pending.len();
            pending.resize(searched + length as usize, 0);
            self.read_at(&mut pending[searched..], read_to)?;
            read_to += length;
            let mut used = 0;
            for newline in memchr::memchr_iter(b'\n', &pending[searched..]) {
                let end = searched + newline;
                if self.offer(&pending[used..end], start + used as u64, &mut visit) == Next::Stop {
                    return Ok(());
                }
                used = end + 1;
            }
            pending.drain(..used);
            start += used as u64;
        }
        self.offer(&pending, start, &mut visit);
        Ok(())
    }

    /// Gives `visit` each line from the end, with its offset.
    pub fn backwards(&self, mut visit: impl FnMut(&[u8], u64) -> Next) -> io::Result<()> {
        let (mut pending, mut start) = (Vec::new(), self.size);
        let floor = self.size.saturating_sub(REACH);
        while start > floor {
            let length = next_chunk(self.size - start, pending.len()).min(start - floor) as usize;
            start -= length as u64;
            let mut bytes = vec![0; length + pending.len()];
            self.read_at(&mut bytes[..length], start)?;
            bytes[length..].copy_from_slice(&pending);
            let mut end = bytes.len();
            for newline in memchr::memrchr_iter(b'\n', &bytes[..length]) {
                let offset = start + newline as u64 + 1;
                if self.offer(&bytes[newline + 1..end], offset, &mut visit) == Next::Stop {
                    return Ok(());
                }
                end = newline;
            }
            bytes.truncate(end);
            pending = bytes;
        }
        if start == 0 {
            self.offer(&pending, 0, &mut visit);
        }
        Ok(())
    }

    /// The first thing that `find` makes of a line, from the end. An unreadable file has none.
    pub fn last<T>(&self, mut find: impl FnMut(&str) -> Option<T>) -> Option<T> {
        let mut found = None;
        let read = self.backwards(|line, _| {
            found = find(&text_of(line));
            Next::unless(found.is_some())
        });
        read.ok().and(found)
    }

    /// Flags the damage seen so far. A damaged transcript is never taken for a blank one.
    pub fn assess(&self, details: &mut Details, found_records: bool) -> io::Result<()> {
        let problem = if !found_records && self.size <= 2 * REACH {
            let state = match (self.size, self.saw_zeros.get()) {
                (0, _) => "is empty",
                (_, true) => "is zeroed",
                (_, false) => "has no readable record",
            };
            let is_hopeless = self.size == 0 || self.saw_zeros.get();
            let severity = if is_hopeless {
                Severity::Blocking
            } else {
                Severity::Warning
            };
            Problem::new(severity, format!("its transcript {state}")).fix(NEEDS_BACKUP)
        } else if self.saw_zeros.get() {
            Problem::warning("part of its transcript is zeroed").fix("it resumes without that part")
        } else if self.is_torn()? {
            Problem::warning("its transcript has a torn last line").fix("it resumes without it")
        } else {
            return Ok(());
        };
        details.is_blank = false;
        details.problems.push(problem);
        Ok(())
    }

    fn is_torn(&self) -> io::Result<bool> {
        let mut last = [0];
        self.read_at(&mut last, self.size - 1)?;
        let mut torn = false;
        if last != *b"\n" {
            self.backwards(|line, _| {
                torn = parse::<serde::de::IgnoredAny>(&text_of(line)).is_none();
                Next::Stop
            })?;
        }
        Ok(torn)
    }

    /// A crash leaves runs of NULs where blocks were not written; whole records border on them.
    fn offer(&self, line: &[u8], offset: u64, visit: &mut impl FnMut(&[u8], u64) -> Next) -> Next {
        let mut line = files::without_bom(line);
        if let Some(first) = memchr::memchr(0, line) {
            self.saw_zeros.set(true);
            let after = &line[memchr::memrchr(0, line).unwrap_or(first) + 1..];
            line = if after.starts_with(b"{") {
                after
            } else {
                &line[..first]
            };
        }
        match line.trim_ascii() {
            line if line.is_empty() || line.len() > LINE_LIMIT => Next::Line,
            line => visit(line, offset),
        }
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match &self.source {
            Source::File(file) => file.read_exact_at(buffer, offset),
            Source::InMemory(bytes) => (&bytes[offset as usize..]).read_exact(buffer),
        }
    }
}

/// Small at first, since most answers lie at the very end; doubling within one long line.
fn next_chunk(read_so_far: u64, unfinished_line: usize) -> u64 {
    (read_so_far * 2)
        .clamp(FIRST_CHUNK, LARGEST_CHUNK)
        .max(unfinished_line as u64)
}

/// As `from_utf8_lossy`, which is several times slower on text that is valid.
pub fn text_of(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::from)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn both_directions_give_every_line(lengths in prop::collection::vec(1..40_000usize, 0..8), end in "\n?") {
            let lines: Vec<_> = lengths.iter().map(|&length| "x".repeat(length)).collect();
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, lines.join("\r\n\n") + &end).unwrap();
            let reader = Lines::open(file.path()).unwrap();
            let (mut forwards, mut backwards) = (Vec::new(), Vec::new());
            reader.forwards(|line, at| { forwards.push((line.len(), at)); Next::Line }).unwrap();
            reader.backwards(|line, at| { backwards.insert(0, (line.len(), at)); Next::Line }).unwrap();
            prop_assert_eq!(&forwards, &backwards);
            prop_assert_eq!(forwards.iter().map(|line| line.0).collect::<Vec<_>>(), lengths);
        }
    }
}
