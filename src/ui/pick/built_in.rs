//! The picker for a machine without fzf.

use std::io;

use console::{Key, Term, style};

use super::{Menu, Picked, searched};
use crate::ui::clip;

pub fn pick(menu: &Menu) -> io::Result<Option<Picked>> {
    let (terminal, rows, ticked) = (Term::buffered_stderr(), &menu.rows, menu.ticked);
    let texts = Vec::from_iter(menu.offers.iter().map(|it| searched(it).to_lowercase()));
    let mut ticks = Vec::from_iter((0..rows.len()).map(|at| at < ticked));
    let (mut filter, mut cursor) = (String::new(), 0);
    loop {
        let fits = |&at: &usize| filter.split(' ').all(|word| texts[at].contains(word));
        let shown = Vec::from_iter((0..rows.len()).filter(fits));
        let chosen = Vec::from_iter(shown.iter().copied().filter(|&at| ticks[at]));
        cursor = cursor.min(shown.len().saturating_sub(1));

        let (height, width) = terminal.size();
        let room = usize::from(height)
            .saturating_sub(menu.header.len() + 2)
            .max(1);
        let visible = shown
            .iter()
            .enumerate()
            .skip((cursor + 1).saturating_sub(room))
            .take(room);
        let header = menu.header.iter();
        let mut lines = Vec::from_iter(header.map(|it| style(it).for_stderr().dim().to_string()));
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
            Key::Char(' ') if !filter.is_empty() => filter.push(' '),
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
