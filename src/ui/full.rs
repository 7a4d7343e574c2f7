//! Sessions in full, for scripts, agents and `-v`.

use std::path::Path;

use chrono::{NaiveDate, Timelike};
use console::{Style, measure_text_width, style};
use rayon::prelude::*;

use super::{Layout, cell, clip, clip_start, reason, wrap};
use crate::model::{Offer, Severity};
use crate::system::text;

const INDENT: &str = "    ";
/// From this width on, all that is needed at a glance fits on one line.
const WIDE: usize = 130;

/// One session's columns, as plain text.
struct Row {
    agent: &'static str,
    title: String,
    folder: String,
    branch: String,
    time: String,
    age: String,
    reason: String,
    is_urgent: bool,
}

impl Layout<'_> {
    /// Numbered from `first`. `last_line` is a session's command, or its id.
    pub fn entries(
        &self,
        sessions: &[&Offer],
        first: usize,
        last_line: fn(&Offer) -> &str,
    ) -> String {
        let today = self.now.in_local_zone().date_naive();
        let rows: Vec<_> = sessions.par_iter().map(|it| self.row(it, today)).collect();
        let (agent, time, age) = (
            widest(&rows, |row| row.agent),
            widest(&rows, |row| &row.time),
            widest(&rows, |row| &row.age),
        );
        let number = (first + sessions.len() - 1).to_string().len().max(2);
        let inner = self.width.map(|width| width - INDENT.len());
        let wide = (self.width >= Some(WIDE)).then(|| {
            [
                widest(&rows, |row| &row.reason),
                widest(&rows, |row| &row.title),
            ]
        });
        let entry = |(index, (session, row)): (usize, (&&Offer, &Row))| {
            let start = format!("{:>number$}. {:agent$}  ", first + index, row.agent);
            let when = style(format!("{:>time$}  {:>age$} ago", row.time, row.age)).dim();
            let room = self
                .width
                .map(|width| width.saturating_sub(start.len() + time + age + 8));
            let mut lines = match room.zip(wide) {
                Some((room, [reason, title])) => {
                    let reason = reason.min(room / 3);
                    let title = title.min((room - reason - 4) / 2);
                    let place = row.place(room - reason - title - 4, true);
                    vec![format!(
                        "{start}{}  {place}  {}  {when}",
                        style(cell(&row.title, title)).bold(),
                        row.mood().apply_to(cell(&row.reason, reason))
                    )]
                }
                _ => {
                    let title =
                        room.map_or_else(|| row.title.clone(), |room| cell(&row.title, room));
                    let reason = clip(&row.reason, inner.map(|inner| inner * 3 / 5));
                    let place =
                        inner.map_or(usize::MAX, |inner| inner - measure_text_width(&reason) - 2);
                    let second = format!(
                        "{INDENT}{}  {}",
                        row.place(place, inner.is_some()),
                        row.mood().apply_to(reason)
                    );
                    vec![format!("{start}{}  {when}", style(title).bold()), second]
                }
            };
            lines.extend(
                notes(session, last_line(session), self.home, inner)
                    .iter()
                    .map(|note| format!("{INDENT}{note}")),
            );
            super::lines(lines)
        };
        sessions
            .par_iter()
            .zip(&rows)
            .enumerate()
            .map(entry)
            .collect()
    }

    fn row(&self, session: &Offer, today: NaiveDate) -> Row {
        let details = &session.details;
        let active = session.last_active().in_local_zone().naive_local();
        let clock = format!("{:02}:{:02}", active.hour(), active.minute());
        let reason = reason::evidence(session)
            .into_iter()
            .next()
            .unwrap_or_default();
        Row {
            agent: session.provider,
            title: text::excerpt(session.name(), 120),
            folder: text::short_path(Path::new(&details.cwd), self.home),
            branch: text::one_line(&details.branch),
            time: match active.date() {
                day if day == today => format!("{clock}:{:02}", active.second()),
                day => format!("{day} {clock}"),
            },
            age: text::duration(self.now - session.last_active()),
            is_urgent: details.interrupted,
            reason,
        }
    }
}

impl Row {
    /// The folder and branch, within `width`.
    fn place(&self, width: usize, padded: bool) -> String {
        let room = width
            .saturating_sub(measure_text_width(&self.folder) + 1)
            .max(width / 5 * 2);
        let branch = match self.branch.is_empty() {
            true => String::new(),
            false => format!(" {}", clip(&self.branch, Some(room))),
        };
        let folder = clip_start(
            &self.folder,
            width.saturating_sub(measure_text_width(&branch)).max(1),
        );
        let padding = if padded {
            width.saturating_sub(measure_text_width(&folder) + measure_text_width(&branch))
        } else {
            0
        };
        format!(
            "{}{}{:padding$}",
            style(folder).blue(),
            style(branch).magenta(),
            ""
        )
    }

    fn mood(&self) -> Style {
        if self.is_urgent {
            Style::new().yellow()
        } else {
            Style::new().dim()
        }
    }
}

fn widest(rows: &[Row], column: fn(&Row) -> &str) -> usize {
    let widths = rows.iter().map(|row| measure_text_width(column(row)));
    widths.max().unwrap_or(0)
}

fn notes(session: &Offer, last_line: &str, home: &Path, width: Option<usize>) -> Vec<String> {
    let details = &session.details;
    let mut notes = Vec::new();
    if !details.preview.is_empty() && details.preview != session.name() {
        notes.push(clip(
            &format!("» {}", text::excerpt(&details.preview, 160)),
            width,
        ));
    }
    let mut add = |mark: &str, note: &str, look: Style| {
        for (index, line) in wrap(&text::escaped(note), width.map(|width| width - 2))
            .iter()
            .enumerate()
        {
            notes.push(
                look.apply_to(format!("{} {line}", if index == 0 { mark } else { " " }))
                    .to_string(),
            );
        }
    };
    add(
        if last_line == session.id().as_str() {
            "#"
        } else {
            "$"
        },
        last_line,
        Style::new().dim(),
    );
    for evidence in reason::evidence(session).iter().skip(1) {
        add("·", evidence, Style::new().dim());
    }
    let account = reason::account(&session.account, home).map(|folder| format!("account {folder}"));
    let whereabouts = Vec::from_iter(reason::place(session).into_iter().chain(account));
    if !whereabouts.is_empty() {
        add("@", &whereabouts.join(", "), Style::new().dim());
    }
    if session.is_bypass {
        let note = "bypass mode at its last prompt: it comes back with its permission checks off";
        let unseen = match session.launch {
            Some(_) => "",
            None => "; pfr never saw its flags, so a deny rule among them may be lost",
        };
        add("!", &format!("{note}{unseen}"), Style::new().red());
    }
    for problem in &session.problems {
        match problem.severity == Severity::Blocking {
            true => add(
                "✗",
                &format!("will be skipped: {problem}"),
                Style::new().red(),
            ),
            false => add("⚠", &problem.to_string(), Style::new().yellow()),
        }
    }
    notes
}
