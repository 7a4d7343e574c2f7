//! The picker for a machine without fzf.

use std::io;

use console::{Key, Term, style};

use super::{Picked, UNTICKED};
use crate::model::Offer;
use crate::ui::clip;

const KEYS: &str = "Type to filter. Space ticks, Ctrl-A all, Ctrl-D none. Enter opens, Esc leaves.";

pub fn pick(offers: &[&Offer], rows: &[String], ticked: usize) -> io::Result<Option<Picked>> {
    let terminal = Term::buffered_stderr();
    let text = |offer: &&Offer| {
        let details = &offer.details;
        [offer.provider, offer.label(), &details.cwd, &details.branch]
            .join(" ")
            .to_lowercase()
    };
    let texts: Vec<_> = offers.iter().map(text).collect();
    let mut ticks = Vec::from_iter((0..rows.len()).map(|at| at < ticked));
    let (mut filter, mut cursor) = (String::new(), 0);
    loop {
        let shown = Vec::from_iter((0..rows.len()).filter(|&at| texts[at].contains(&filter)));
        let chosen = Vec::from_iter(shown.iter().copied().filter(|&at| ticks[at]));
        cursor = cursor.min(shown.len().saturating_sub(1));

        let (height, width) = terminal.size();
        let room = usize::from(height).saturating_sub(4).max(1);
        let visible = shown
            .iter()
            .enumerate()
            .skip((cursor + 1).saturating_sub(room))
            .take(room);
        let mut lines =
            Vec::from([KEYS, UNTICKED].map(|line| style(line).for_stderr().dim().to_string()));
        lines.extend(visible.map(|(line, &at)| {
            let (pointer, tick) = (
                if line == cursor { '>' } else { ' ' },
                if ticks[at] { '✔' } else { '·' },
            );
            format!("{pointer} {tick} {}", rows[at])
        }));
        lines.push(format!(
            "{} of {} to open > {filter}",
            chosen.len(),
            rows.len()
        ));
        let fitted = lines
            .iter()
            .map(|line| clip(line, Some(usize::from(width).max(2) - 1)));
        terminal.write_str(&fitted.collect::<Vec<_>>().join("\n"))?;
        terminal.flush()?;

        let key = terminal.read_key_raw()?;
        terminal.clear_line()?;
        terminal.clear_last_lines(lines.len() - 1)?;
        match key {
            Key::Enter => {
                let ticked = (0..rows.len()).filter(|&at| ticks[at]).collect();
                return terminal.flush().map(|()| Some(Picked { chosen, ticked }));
            }
            Key::Escape | Key::CtrlC => return terminal.flush().map(|()| None),
            Key::ArrowUp => cursor = cursor.saturating_sub(1),
            Key::ArrowDown => cursor += 1,
            Key::Char(' ') | Key::Tab => shown
                .get(cursor)
                .into_iter()
                .for_each(|&at| ticks[at] = !ticks[at]),
            // The library takes Ctrl-A for Home.
            Key::Home => shown.iter().for_each(|&at| ticks[at] = true),
            Key::Char('\x04') => shown.iter().for_each(|&at| ticks[at] = false),
            Key::Backspace => drop(filter.pop()),
            Key::Char(letter) if !letter.is_control() => filter.extend(letter.to_lowercase()),
            _ => {}
        }
    }
}
