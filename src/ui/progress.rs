//! One live line a session while they come up; off a terminal, a plain line as each one settles.

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};

use super::outcome::{agent_column, state_label};
use super::{Ui, cell, clip};
use crate::model::Session;
use crate::system::text;
use crate::verify::report::Finding;

pub struct Line<'a> {
    pub session: &'a Session,
    pub stage: Stage<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage<'a> {
    Queued,
    Starting,
    Settled(&'a Finding),
}

pub struct Progress<'a> {
    ui: &'a Ui,
    live: Option<ProgressBar>,
    shown: Vec<String>,
}

impl<'a> Progress<'a> {
    pub fn new(ui: &'a Ui, count: usize) -> Self {
        let style = ProgressStyle::with_template("{msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let live = Some(ProgressBar::no_length().with_style(style))
            .filter(|bar| !ui.is_quiet && !bar.is_hidden());
        Self {
            ui,
            live,
            shown: vec![String::new(); count],
        }
    }

    pub fn update<'l>(&mut self, lines: impl Iterator<Item = Line<'l>>) {
        let count = self.shown.len();
        let lines: Vec<_> = lines.collect();
        let agent = agent_column(lines.iter().map(|line| line.session.provider));
        let mut last_begun = 0;
        for (index, (line, shown)) in lines.into_iter().zip(&mut self.shown).enumerate() {
            let doing = |doing| {
                console::style(format!("· {doing:15}"))
                    .for_stderr()
                    .dim()
                    .to_string()
            };
            let (label, detail) = match line.stage {
                Stage::Queued => (doing("queued"), ""),
                Stage::Starting => (doing("starting"), ""),
                Stage::Settled(finding) => {
                    (state_label(finding.state, 15), finding.detail.as_str())
                }
            };
            let (provider, name) = (
                line.session.provider,
                text::excerpt(line.session.label(), 40),
            );
            let name = if self.live.is_some() {
                cell(&name, 28)
            } else {
                name
            };
            let text = format!(
                "[{}/{count}] {label} {provider:agent$} {name}  {}",
                index + 1,
                text::one_line(detail)
            );
            let is_queued = line.stage == Stage::Queued;
            last_begun = if is_queued { last_begun } else { index };
            if text != *shown && !is_queued {
                match self.live.is_none() && line.stage != Stage::Starting {
                    true => self.ui.line(text.trim_end()),
                    false => self.ui.log(text.trim_end()),
                }
            }
            *shown = text;
        }
        if let Some(bar) = &self.live {
            // With more sessions than rows, the view follows the ones that are starting.
            let (rows, columns) = Term::stderr().size();
            let rows = usize::from(rows).saturating_sub(2).max(1);
            let visible = self
                .shown
                .iter()
                .skip((last_begun + 3).min(count).saturating_sub(rows))
                .take(rows);
            let visible: Vec<_> = visible
                .map(|line| clip(line, Some(usize::from(columns).max(2) - 1)))
                .collect();
            bar.set_message(visible.join("\n"));
        }
    }

    pub fn finish(self) {
        if let Some(bar) = self.live {
            bar.finish_and_clear();
        }
    }
}
