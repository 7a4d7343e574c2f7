//! The table at the end of a recovery: what needs the user comes first.

use std::path::Path;

use console::{Style, Term, style};

use super::{Ui, cell, clip, clip_start, wrap};
use crate::system::text;
use crate::verify::report::{Entry, Report, State};

pub fn state_label(state: State, width: usize) -> String {
    let (mark, look) = match state {
        State::Waiting => ("?", Style::new().yellow()),
        _ if state.is_good() => ("✓", Style::new().green()),
        _ => ("✗", Style::new().red()),
    };
    look.for_stderr()
        .apply_to(format!("{mark} {:width$}", state.name()))
        .to_string()
}

pub fn agent_column<'a>(providers: impl Iterator<Item = &'a str>) -> usize {
    providers.map(str::len).fold(7, usize::max)
}

/// `retry` says how to open only what has failed.
pub fn show(ui: &Ui, report: &Report, home: &Path, retry: &str) {
    let width = ui.width(&Term::stderr());
    let mut entries: Vec<_> = report.sessions.iter().collect();
    entries.sort_by_key(|entry| {
        (
            entry.state.min(State::Running),
            entry.attention.is_empty(),
            advice(entry),
        )
    });
    let agent = agent_column(entries.iter().map(|entry| entry.provider));
    let states = entries.iter().map(|entry| entry.state.name().len());
    let state = if ui.is_brief {
        states.fold(5, usize::max)
    } else {
        15
    };
    let room = width.map(|width| width.saturating_sub(state + agent + 6));
    let titles = entries
        .iter()
        .map(|entry| console::measure_text_width(&entry.label));
    let title_width = room.map(|room| titles.fold(20, usize::max).min(room / 2).min(50));
    let row = |label: String, provider: &str, title: &str, [tab, cwd, account]: [&str; 3]| {
        let title = text::excerpt(title, 80);
        let title = title_width.map_or(title.clone(), |width| cell(&title, width));
        let tab = if tab.is_empty() {
            String::new()
        } else {
            format!("tab {}  ", text::one_line(tab))
        };
        let account = if account.is_empty() {
            String::new()
        } else {
            format!("  {account}")
        };
        let taken =
            title_width.unwrap_or(0) + console::measure_text_width(&format!("{tab}{account}"));
        let folder = clip_start(
            &text::short_path(Path::new(cwd), home),
            room.map_or(usize::MAX, |room| room.saturating_sub(taken).max(6)),
        );
        let place = style(format!("{tab}{folder}{account}")).for_stderr().dim();
        ui.line(&clip(
            &format!("{label} {provider:agent$} {title}  {place}"),
            width,
        ));
    };
    ui.line("");
    // Advice that holds for several stands once, below the last of them.
    for alike in entries.chunk_by(|a, b| advice(a) == advice(b)) {
        for entry in alike {
            row(
                state_label(entry.state, state),
                entry.provider,
                &entry.label,
                [&entry.tab, &entry.cwd, &entry.other_account],
            );
        }
        let lines = wrap(advice(alike[0]), width.map(|width| width - 4));
        for line in lines.iter().filter(|line| !line.is_empty()) {
            ui.line(&format!("    {}", style(line).for_stderr().yellow()));
        }
    }
    for pane in &report.neighbours {
        row(
            format!("· {:state$}", "shell"),
            "",
            &format!("{} ran here", pane.program),
            [&pane.tab, &pane.cwd, ""],
        );
    }
    ui.line("");
    let (verified, requested) = (report.verified, report.requested);
    ui.say(&match ui.is_brief {
        true => format!("{verified} of {requested} back and checked."),
        false => format!("verified: {verified}/{requested}"),
    });
    if entries
        .iter()
        .any(|entry| matches!(entry.state, State::Exited | State::NotStarted))
    {
        ui.say(&format!("to retry only what failed: {retry}"));
    }
}

fn advice(entry: &Entry) -> &str {
    if entry.state.is_good() {
        &entry.attention
    } else {
        &entry.detail
    }
}
