//! All that pfr shows. Lists go to stdout; everything about the run goes to stderr and its log.

pub mod brief;
mod full;
pub mod outcome;
pub mod pick;
pub mod progress;
pub mod reason;
pub mod summary;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use console::{Term, measure_text_width, style};
use serde::Serialize;

use crate::model::Moment;
use crate::system::environment::Environment;
use crate::system::files;
use crate::system::text;

const LOGS_KEPT: usize = 10;
/// Narrower than this, nothing can be laid out.
const LEAST_WIDTH: usize = 40;

/// What a list is laid out by.
pub struct Layout<'a> {
    pub home: &'a Path,
    pub now: Moment,
    pub width: Option<usize>,
}

pub struct Ui {
    /// A person is reading, and has not asked for the full form.
    pub is_brief: bool,
    is_quiet: bool,
    /// `COLUMNS`, which also gives a width to output that is piped.
    columns: Option<usize>,
    log: RefCell<Log>,
}

enum Log {
    /// What has been said so far, until there is a file to put it in.
    Pending(String),
    File(File),
}

impl Ui {
    pub fn new(environment: &Environment, is_verbose: bool) -> Self {
        let columns = environment
            .get("COLUMNS")
            .and_then(|text| text.parse().ok());
        Self {
            is_brief: !is_verbose && Term::stdout().is_term(),
            is_quiet: false,
            columns,
            log: RefCell::new(Log::Pending(String::new())),
        }
    }

    /// Writes only to a run's log.
    pub fn quiet() -> Self {
        Self {
            is_quiet: true,
            ..Self::new(&Environment::default(), true)
        }
    }

    pub fn say(&self, message: &str) {
        self.wrapped(
            &style("›").for_stderr().cyan().to_string(),
            &text::escaped(message),
            2,
        );
    }

    pub fn field(&self, name: &str, value: &str) {
        let mark = format!(
            "{} {:14}",
            style("›").for_stderr().cyan(),
            format!("{name}:")
        );
        self.wrapped(&mark, &text::escaped(value), 17);
    }

    /// A field that only the full form and the log have.
    pub fn detail(&self, name: &str, value: &str) {
        match self.is_brief {
            true => self.log(&format!("{name}: {}", text::escaped(value))),
            false => self.field(name, value),
        }
    }

    pub fn warn(&self, message: &str) {
        self.wrapped(
            &style("⚠").for_stderr().yellow().to_string(),
            &text::escaped(message),
            2,
        );
    }

    /// Text that is already safe and laid out.
    pub fn line(&self, line: &str) {
        if !self.is_quiet {
            writeln!(io::stderr(), "{line}").ok();
        }
        self.log(line);
    }

    pub fn log(&self, line: &str) {
        let plain = format!("{}\n", console::strip_ansi_codes(line));
        match &mut *self.log.borrow_mut() {
            Log::File(file) => drop(file.write_all(plain.as_bytes())),
            Log::Pending(so_far) => so_far.push_str(&plain),
        }
    }

    /// Starts this run's log, with all that has been said so far. Returns a name that every run's log takes in turn.
    pub fn start_log(&self, folder: &Path) -> Option<PathBuf> {
        let stamp = chrono::Local::now().format("%Y%m%d_%H%M%S");
        let path = folder.join(format!("run-{stamp}-{}.log", std::process::id()));
        let mut file = files::append_to(&path).ok()?;
        let mut log = self.log.borrow_mut();
        if let Log::Pending(so_far) = &*log {
            file.write_all(so_far.as_bytes()).ok();
        }
        *log = Log::File(file);
        files::keep_last(folder, "run-", LOGS_KEPT);
        let latest = folder.join("latest.log");
        std::fs::remove_file(&latest).ok();
        Some(std::fs::hard_link(&path, &latest).map_or(path, |()| latest))
    }

    /// The width to fit, if there is one.
    pub fn width(&self, stream: &Term) -> Option<usize> {
        let of_terminal = stream
            .size_checked()
            .map(|(_, columns)| usize::from(columns));
        of_terminal
            .or(self.columns)
            .map(|width| width.max(LEAST_WIDTH))
    }

    fn wrapped(&self, mark: &str, message: &str, indent: usize) {
        let width = self.width(&Term::stderr()).map(|width| width - indent);
        let separator = format!("\n{:indent$}", "");
        self.line(&format!("{mark} {}", wrap(message, width).join(&separator)));
    }
}

/// The rows that a list may take, with room left for the command before it and a question after it.
pub fn height() -> usize {
    usize::from(Term::stdout().size().0).saturating_sub(4)
}

/// A reader that has gone away is no error: `pfr list | head` is ordinary use.
pub fn print(text: &str) {
    io::stdout().write_all(text.as_bytes()).ok();
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut stdout = SafeJson(BufWriter::with_capacity(64 << 10, io::stdout().lock()));
    let written = serde_json::to_writer_pretty(&mut stdout, value).map_err(io::Error::from);
    match written
        .and_then(|()| stdout.write_all(b"\n"))
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("could not write to stdout")
        }
        _ => Ok(()),
    }
}

/// JSON escapes the C0 controls by itself, but not the rest of what a terminal obeys.
struct SafeJson<W>(W);

impl<W: Write> Write for SafeJson<W> {
    /// serde_json writes whole characters.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            match text::is_unprintable(c) {
                true => write!(self.0, "\\u{:04x}", u32::from(c))?,
                false => write!(self.0, "{c}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    (lines.into_iter()).fold(String::new(), |text, line| text + &line + "\n")
}

/// Breaks at spaces, and within a word only if it is wider than a line.
pub fn wrap(text: &str, width: Option<usize>) -> Vec<String> {
    let Some(width) = width else {
        return vec![text.into()];
    };
    let mut lines = Vec::new();
    let mut rest = text;
    while measure_text_width(rest) > width {
        let fits = console::truncate_str(rest, width, "")
            .len()
            .max(rest.ceil_char_boundary(1));
        let end = rest[..rest.ceil_char_boundary(fits + 1)]
            .rfind(' ')
            .filter(|&space| space > 0)
            .unwrap_or(fits);
        lines.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start();
    }
    lines.push(rest.into());
    lines
}

/// Exactly `width` columns.
pub fn cell(text: &str, width: usize) -> String {
    let cut = clip(text, Some(width));
    format!(
        "{cut}{:1$}",
        "",
        width.saturating_sub(measure_text_width(&cut))
    )
}

pub fn clip(text: &str, width: Option<usize>) -> String {
    match width {
        Some(width) if measure_text_width(text) > width => {
            console::truncate_str(text, width, "…").into()
        }
        _ => text.into(),
    }
}

/// Cuts a path from the left, where it says least, at a slash if it can.
pub fn clip_start(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width {
        return text.into();
    }
    let ends = text.char_indices().rev().map(|(at, _)| &text[at..]);
    let fitting = ends.take_while(|end| measure_text_width(end) < width);
    let end = fitting.last().unwrap_or_default();
    format!("…{}", &end[end.find('/').unwrap_or(0)..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn wide_characters_fit_too(text in "[a 日é]{0,60}", width in 2..30usize) {
            prop_assert_eq!(measure_text_width(&cell(&text, width)), width);
            prop_assert!(measure_text_width(&clip_start(&text, width)) <= width);
            let lines = wrap(&text, Some(width));
            prop_assert!(lines.iter().all(|line| measure_text_width(line) <= width));
            prop_assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
