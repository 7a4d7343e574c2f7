//! Sessions for a person at a terminal: first what happened, then one line each.

use std::cmp::Reverse;
use std::path::Path;

use console::{Style, measure_text_width, style};
use rayon::prelude::*;

use super::{Layout, cell, clip, clip_start, reason, wrap};
use crate::model::{Offer, Severity, Verdict};
use crate::system::text;

/// From this width on there is room for the branch and the last prompt.
const WIDE: usize = 120;

/// Loss by loss, the latest first, and within each folder by folder. The rest stay in their order.
pub fn order(mut offers: Vec<&Offer>) -> Vec<&Offer> {
    let folders = Vec::from_iter(
        offers
            .iter()
            .filter(|it| it.verdict() != Verdict::Closed)
            .map(|&it| &it.details.cwd),
    );
    offers.sort_by_cached_key(|offer| {
        let loss = offer.loss.filter(|_| offer.verdict() == Verdict::Lost);
        let is_grouped = matches!(offer.verdict(), Verdict::Lost | Verdict::Running);
        let folder = is_grouped.then(|| folders.iter().position(|it| **it == offer.details.cwd));
        (
            offer.verdict(),
            Reverse(loss.map(|loss| (loss.by, loss.cause))),
            folder,
        )
    });
    offers
}

/// Of sessions in that order, the runs that share a heading.
pub fn sections<'a>(offers: &'a [&'a Offer]) -> impl Iterator<Item = &'a [&'a Offer]> {
    offers.chunk_by(|a, b| {
        a.verdict() == b.verdict() && (a.verdict() != Verdict::Lost || a.loss == b.loss)
    })
}

impl Layout<'_> {
    /// Numbered in the order given. Folders are headings if that fits `height`, and else a column.
    pub fn brief(&self, offers: &[&Offer], height: usize) -> String {
        let by_folder = self.numbered(offers, true);
        match by_folder.lines().count() + self.problems_by_row(offers).lines().count() <= height {
            true => by_folder,
            false => self.numbered(offers, false),
        }
    }

    /// To follow a numbered list.
    pub fn problems_by_row(&self, offers: &[&Offer]) -> String {
        let problems = self.problems(offers, |index, _| (index + 1).to_string());
        let gap = if problems.is_empty() { "" } else { "\n" };
        format!("{gap}{problems}")
    }

    /// Where the sessions are about to be listed as they open.
    pub fn problems_by_name(&self, offers: &[&Offer]) -> String {
        self.problems(offers, |_, offer| text::excerpt(offer.label(), 30))
    }

    pub fn losses(&self, offers: &[&Offer]) -> Vec<String> {
        let losses = sections(offers).filter(|section| section[0].verdict() == Verdict::Lost);
        losses.flat_map(|section| self.heading(section)).collect()
    }

    fn heading(&self, section: &[&Offer]) -> Vec<String> {
        let count = section.len();
        let words = match (section[0].verdict(), section[0].loss) {
            (Verdict::Lost, Some(loss)) => reason::loss(&loss, count, self.now),
            (Verdict::Lost, None) => format!("Lost ({count})"),
            (Verdict::Maybe, _) => format!("May have been open ({count})"),
            (Verdict::Running, _) => format!("Running ({count})"),
            (Verdict::Closed, _) => format!("Closed ({count})"),
        };
        wrap(&words, self.width)
            .iter()
            .map(|line| style(line).bold().to_string())
            .collect()
    }

    fn numbered(&self, offers: &[&Offer], by_folder: bool) -> String {
        let (mut lines, mut first) = (Vec::new(), 1);
        for section in sections(offers) {
            let by_folder =
                by_folder && matches!(section[0].verdict(), Verdict::Lost | Verdict::Running);
            lines.extend((!lines.is_empty()).then(String::new));
            lines.extend(self.heading(section));
            lines.extend(by_folder.then(String::new));
            let mut folder = None;
            let rows = self.numbered_rows(section, first, offers.len(), !by_folder);
            first += section.len();
            for (offer, row) in section.iter().zip(rows) {
                if by_folder && folder.replace(&offer.details.cwd) != Some(&offer.details.cwd) {
                    let name = clip_start(&self.folder(offer), self.width.unwrap_or(usize::MAX));
                    lines.push(style(name).blue().to_string());
                }
                lines.push(row);
            }
        }
        super::lines(lines)
    }

    /// `last` is the highest number in the list.
    pub fn numbered_rows(
        &self,
        offers: &[&Offer],
        first: usize,
        last: usize,
        with_folder: bool,
    ) -> Vec<String> {
        let digits = last.to_string().len() + 2;
        let inner = Layout {
            width: self.width.map(|width| width - digits - 2),
            ..*self
        };
        let rows = (first..).zip(inner.rows(offers, with_folder));
        rows.map(|(number, row)| format!("{number:digits$}  {row}"))
            .collect()
    }

    /// In columns. What warns of something is cut last.
    pub fn rows(&self, offers: &[&Offer], with_folder: bool) -> Vec<String> {
        let width = self.width.unwrap_or(WIDE);
        let columns = |offer: &&Offer| {
            let details = &offer.details;
            let prompt = Some(&details.preview).filter(|it| width >= WIDE && *it != offer.label());
            [
                offer.provider.into(),
                text::excerpt(offer.label(), 100),
                if with_folder {
                    self.folder(offer)
                } else {
                    String::new()
                },
                if width >= WIDE {
                    text::excerpt(&details.branch, 24)
                } else {
                    String::new()
                },
                self.notes(offer),
                prompt
                    .map(|it| format!("» {}", text::excerpt(it, 200)))
                    .unwrap_or_default(),
            ]
        };
        let rows: Vec<[String; 6]> = offers.par_iter().map(columns).collect();
        let mut widths: [usize; 6] = std::array::from_fn(|at| {
            rows.iter()
                .map(|row| measure_text_width(&row[at]))
                .max()
                .unwrap_or(0)
        });
        let total = |widths: &[usize]| {
            widths
                .iter()
                .filter(|it| **it > 0)
                .map(|it| it + 2)
                .sum::<usize>()
        };
        for (column, least) in [
            (5, 0),
            (1, 40),
            (2, 20),
            (4, 28),
            (2, 14),
            (1, 24),
            (3, 0),
            (2, 8),
            (1, 12),
            (4, 6),
        ] {
            let excess = total(&widths).saturating_sub(width + 2);
            widths[column] = widths[column]
                .saturating_sub(excess)
                .max(least.min(widths[column]));
        }
        widths[5] *= usize::from(widths[5] >= 16);
        let row = |[agent, title, folder, branch, notes, prompt]: &[String; 6]| {
            let cells = [
                (Style::new(), agent.clone()),
                (Style::new().bold(), title.clone()),
                (Style::new().blue(), clip_start(folder, widths[2])),
                (Style::new().magenta(), branch.clone()),
                (Style::new(), notes.clone()),
                (Style::new().dim(), prompt.clone()),
            ];
            let mut cells =
                Vec::from_iter(cells.iter().zip(widths).filter(|(_, width)| *width > 0));
            while cells.pop_if(|((_, text), _)| text.is_empty()).is_some() {}
            let last = cells.len().saturating_sub(1);
            let shown = cells.iter().enumerate().map(|(at, ((look, text), width))| {
                look.apply_to(if at == last {
                    clip(text, Some(*width))
                } else {
                    cell(text, *width)
                })
                .to_string()
            });
            shown.collect::<Vec<_>>().join("  ")
        };
        rows.par_iter().map(row).collect()
    }

    fn folder(&self, offer: &Offer) -> String {
        text::short_path(Path::new(&offer.details.cwd), self.home)
    }

    fn notes(&self, offer: &Offer) -> String {
        let (verdict, details) = (offer.verdict(), &offer.details);
        let is_offered = verdict <= Verdict::Maybe;
        let obstacle = offer.obstacle().filter(|_| is_offered).map(|_| {
            match Path::new(&details.cwd).is_dir() {
                true => "cannot open",
                false => "folder missing",
            }
        });
        let alarms = obstacle
            .into_iter()
            .chain((offer.is_bypass && verdict != Verdict::Closed).then_some("bypass"));
        let cut_off = reason::cut_off(details).filter(|_| verdict == Verdict::Lost);
        let ago = |time| format!("{} ago", text::duration(self.now - time));
        let state = match verdict {
            Verdict::Lost => (reason::idle(offer).filter(|_| cut_off.is_none()))
                .map(|idle| format!("idle {}", text::duration(idle))),
            Verdict::Maybe => Some(format!(
                "{} {}",
                reason::in_short(&offer.reason),
                ago(offer.loss.map_or(offer.last_active(), |loss| loss
                    .by
                    .min(offer.stored.written.max(loss.at))))
            )),
            Verdict::Running => reason::place(offer),
            Verdict::Closed => Some(ago(offer.last_active())),
        };
        let others = state
            .into_iter()
            .chain(reason::account(&offer.account, self.home));
        let notes = (alarms.map(|note| style(note).red().to_string()))
            .chain(cut_off.map(|note| style(note).yellow().to_string()))
            .chain(others.map(|note| style(note).dim().to_string()));
        notes.collect::<Vec<_>>().join(", ")
    }

    /// Each once, with the lost sessions that have it.
    fn problems(&self, offers: &[&Offer], name: impl Fn(usize, &Offer) -> String) -> String {
        let mut all = indexmap::IndexMap::<_, Vec<_>>::new();
        for (index, offer) in offers
            .iter()
            .enumerate()
            .filter(|(_, it)| it.verdict() == Verdict::Lost)
        {
            for problem in &offer.problems {
                let key = (problem.severity == Severity::Blocking, problem.to_string());
                all.entry(key).or_default().push(name(index, offer));
            }
        }
        let lines = all.into_iter().flat_map(|((blocks, problem), names)| {
            let whose = match names.len() {
                count @ 5.. => format!("{count} sessions"),
                _ => names.join(", "),
            };
            let (start, look) = match blocks {
                true => (format!("✗ {whose} will be skipped"), Style::new().red()),
                false => (format!("⚠ {whose}"), Style::new().yellow()),
            };
            let lines = wrap(
                &text::escaped(&format!("{start}: {problem}")),
                self.width.map(|width| width - 2),
            );
            lines.into_iter().enumerate().map(move |(at, line)| {
                format!("{}{}", if at == 0 { "" } else { "  " }, look.apply_to(line))
            })
        });
        super::lines(lines)
    }
}
