//! Prints a list page by page.

use std::io::{self, Write};

use console::{Term, style};

use crate::command::Context;
use crate::command::last_list::Recorder;
use crate::model::Offer;
use crate::ui::{self, Layout, brief};

pub struct Printer<'a> {
    layout: Layout<'a>,
    is_brief: bool,
    /// It has one page, so the closed sessions can be counted beforehand.
    is_whole: bool,
    has_closed_heading: bool,
    count: usize,
    rows: Recorder<'a>,
}

impl<'a> Printer<'a> {
    pub fn new(context: &Context<'a>, is_whole: bool) -> Self {
        Self {
            layout: context.layout(&Term::stdout()),
            is_brief: context.ui.is_brief,
            is_whole,
            has_closed_heading: false,
            count: 0,
            rows: Recorder::new(context.settings),
        }
    }

    /// Fails once the reader has gone, as `head` does.
    pub fn print(&mut self, current: &[Offer], closed: &[Offer]) -> io::Result<()> {
        let (mut current, closed) = (Vec::from_iter(current), Vec::from_iter(closed));
        let mut text = String::new();
        if self.is_brief {
            current = brief::order(current);
            text += &self
                .layout
                .brief(&current, ui::height().saturating_sub(closed.len()));
            text += &self.layout.problems_by_row(&current);
            self.number(&current);
        } else {
            for group in current.chunk_by(|a, b| a.verdict() == b.verdict()) {
                text += &self.heading(group, true);
                text += &self.entries(group);
            }
        }
        if !closed.is_empty() {
            if !std::mem::replace(&mut self.has_closed_heading, true) {
                text += &self.heading(&closed, self.is_whole);
            }
            text += &self.entries(&closed);
        }
        self.rows.add(&[current, closed].concat());
        io::stdout().write_all(text.as_bytes())
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    fn heading(&self, group: &[&Offer], is_counted: bool) -> String {
        let gap = if self.count > 0 { "\n" } else { "" };
        let count = match is_counted {
            true => format!(" ({})", group.len()),
            false => String::new(),
        };
        let heading = match self.is_brief {
            true => style(format!("Closed{count}")),
            false => style(format!("{}{count}", <&str>::from(group[0].verdict()))).underlined(),
        };
        format!("{gap}{}\n", heading.bold())
    }

    fn entries(&mut self, group: &[&Offer]) -> String {
        let first = self.number(group);
        match self.is_brief {
            true => ui::lines(self.layout.numbered_rows(group, first, self.count, true)),
            false => self
                .layout
                .entries(group, first, |offer| offer.id().as_str()),
        }
    }

    /// Gives the first of their numbers.
    fn number(&mut self, rows: &[&Offer]) -> usize {
        self.count += rows.len();
        self.count + 1 - rows.len()
    }
}
