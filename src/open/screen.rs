//! A tab's screen, read no more often than the terminal can bear.

use std::time::{Duration, Instant};

use crate::agent::dialogs::{self, Dialog};
use crate::system::text;
use crate::terminal::{Handle, Terminal};

const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Screen {
    text: Option<String>,
    before: Option<String>,
    next_read: Option<Instant>,
    /// When it was last read, and when it was first read as it is now.
    times: Option<(Instant, Instant)>,
}

impl Screen {
    pub fn is_due(&self) -> bool {
        self.next_read.is_none_or(|time| time <= Instant::now())
    }

    pub fn read(&mut self, terminal: &dyn Terminal, handle: &Handle) {
        let start = Instant::now();
        self.before = std::mem::replace(&mut self.text, terminal.screen(handle));
        let now = Instant::now();
        // Some terminals take a process of their own and half a second to answer.
        self.next_read = Some(now + INTERVAL.max(4 * (now - start)));
        let since = self
            .times
            .filter(|_| self.before == self.text)
            .map_or(now, |(_, since)| since);
        self.times = Some((now, since));
    }

    /// `None` where the terminal cannot tell.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn unchanged_for(&self) -> Duration {
        self.times
            .map(|(read, since)| read - since)
            .unwrap_or_default()
    }

    pub fn dialog<'a>(&self, known: &'a [Dialog]) -> Option<&'a Dialog> {
        dialogs::showing(known, self.text()?)
    }

    /// Whether the read before showed the same dialog. A conversation that is being redrawn has
    /// no input box below it yet, and can pass for one.
    pub fn is_confirmed(&self, known: &[Dialog]) -> bool {
        let before = self
            .before
            .as_ref()
            .and_then(|text| dialogs::showing(known, text));
        before
            .zip(self.dialog(known))
            .is_some_and(|(before, now)| before.name == now.name)
    }

    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let lines = self
            .text()
            .unwrap_or_default()
            .lines()
            .map(|line| text::excerpt(line, 300));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(count)..].to_vec()
    }
}
