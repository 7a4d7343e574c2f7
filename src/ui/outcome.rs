//! The table at the end of a recovery: what needs the user comes first.

use std::path::Path;

use console::{Style, Term, style};

use super::{Ui, cell, clip, wrap};
use crate::system::text;
use crate::verify::report::{Report, State};

pub fn state_label(state: State) -> String {
    let (mark, look) = match state {
        State::Waiting => ("?", Style::new().yellow()),
        _ if state.is_good() => ("✓", Style::new().green()),
        _ => ("✗", Style::new().red()),
    };
    look.for_stderr()
        .apply_to(format!("{mark} {:15}", state.name()))
        .to_string()
}

pub fn agent_column<'a>(providers: impl Iterator<Item = &'a str>) -> usize {
    providers.map(str::len).fold(7, usize::max)
}

pub fn show(ui: &Ui, report: &Report, home: &Path) {
    let width = ui.width(&Term::stderr());
    let mut entries: Vec<_> = report.sessions.iter().collect();
    let agent = agent_column(entries.iter().map(|entry| entry.provider));
    entries.sort_by_key(|entry| entry.state);
    ui.line("");
    for entry in entries {
        let folder = text::short_path(Path::new(&entry.cwd), home);
        let tab = if entry.tab.is_empty() {
            String::new()
        } else {
            format!("tab {}  ", text::one_line(&entry.tab))
        };
        let place = style(format!("{tab}{folder}")).for_stderr().dim();
        let title = text::excerpt(&entry.title, 80);
        let title = width.map_or(title.clone(), |width| {
            cell(&title, (width.saturating_sub(30) / 2).min(50))
        });
        ui.line(&clip(
            &format!(
                "{} {:agent$} {title}  {place}",
                state_label(entry.state),
                entry.provider
            ),
            width,
        ));
        if !entry.state.is_good() {
            for line in wrap(&entry.detail, width.map(|width| width - 4)) {
                ui.line(&format!("    {line}"));
            }
        }
    }
    for pane in &report.neighbours {
        let (program, folder) = (
            text::excerpt(&pane.program, 40),
            text::short_path(Path::new(&pane.cwd), home),
        );
        let tab = format!("tab {}  ", pane.tab);
        let line = format!(
            "· {:15} it ran {program}  {}{folder}",
            "shell",
            if pane.tab.is_empty() { "" } else { &tab }
        );
        ui.line(&style(clip(&line, width)).for_stderr().dim().to_string());
    }
    ui.line("");
    ui.say(&format!(
        "verified: {}/{}",
        report.verified, report.requested
    ));
    if report
        .sessions
        .iter()
        .any(|entry| matches!(entry.state, State::Exited | State::NotStarted))
    {
        ui.say("to retry only what failed: pfr --last-plan -y");
    }
}
