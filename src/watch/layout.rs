//! Keeps the record of the layout current, within a fixed share of the time.

use std::time::{Duration, Instant};

use super::journal::Journal;
use crate::cli::Settings;
use crate::open::layout::record::{self, OnScreen};

const INTERVAL: Duration = Duration::from_secs(10);
/// The pause after a look, as a multiple of its length. An old kitty takes half a second to answer.
const PAUSE: u32 = 1000;

pub struct Recorder {
    open: Vec<OnScreen>,
    due: Instant,
}

impl Recorder {
    pub fn new(open: Vec<OnScreen>) -> Self {
        let due = Instant::now();
        Self { open, due }
    }

    pub fn record_if_due(&mut self, settings: &Settings, journal: &mut Journal) {
        let start = Instant::now();
        if start < self.due || self.open.is_empty() {
            return;
        }
        let groups = record::look(&self.open, settings);
        self.due = start + (start.elapsed() * PAUSE).clamp(INTERVAL, super::FULL_LOOK);
        if let Err(error) = record::save(&self.open, &groups, settings) {
            journal.note_once(&format!("the layout is not saved: {error:#}"));
        }
    }
}
