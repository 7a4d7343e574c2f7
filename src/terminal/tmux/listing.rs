//! Reads a tmux server's sessions, windows and panes.

use crate::model::{Area, Group, LivePane, Pane, TMUX, TabLayout};

/// Names and folders may hold tabs and newlines, so fields and panes end in signs of their own.
pub const FORMAT: &str = "#{session_id}␟#{session_name}␟#{window_id}␟#{window_index}␟#{automatic-rename}␟\
    #{window_name}␟#{window_layout}␟#{window_active}␟#{pane_id}␟#{pane_pid}␟\
    #{pane_in_mode}#{pane_dead}␟#{pane_active}␟#{pane_current_command}␟#{pane_title}␟\
    #{pane_current_path}␞";

pub fn parse(listing: &str) -> Vec<Group> {
    let rows = listing
        .split("␞\n")
        .map(|row| Vec::from_iter(row.split('␟')));
    let mut rows: Vec<[&str; 15]> = rows.filter_map(|row| row.try_into().ok()).collect();
    // The oldest first, so that a window which several share counts for the one that the user made.
    rows.sort_by_key(|row| row[0].trim_start_matches('$').parse::<u64>().ok());
    let group = |rows: &[[&str; 15]]| Group {
        terminal: TMUX.into(),
        name: rows[0][1].into(),
        tabs: rows.chunk_by(|a, b| a[2] == b[2]).map(tab).collect(),
        ..Group::default()
    };
    rows.chunk_by(|a, b| a[0] == b[0]).map(group).collect()
}

fn tab(rows: &[[&str; 15]]) -> TabLayout {
    let [_, _, id, number, renames, name, layout, active, ..] = rows[0];
    let pane = |&[.., id, pid, state, active, program, title, directory]: &[&str; 15]| Pane {
        id: id.into(),
        directory: directory.into(),
        program: program.into(),
        area: cell(layout, id).unwrap_or_default().1,
        is_active: active == "1",
        session: None,
        live: LivePane {
            pid: pid.parse().ok(),
            title: title.into(),
            is_unusable: state != "00",
            ..LivePane::default()
        },
    };
    // `select-layout` fills its cells in this order.
    let mut panes: Vec<_> = rows.iter().map(pane).collect();
    panes.sort_by_key(|pane| cell(layout, &pane.id).map(|(position, _)| position));
    TabLayout {
        id: id.into(),
        number: number.parse().ok(),
        name: (!["1", "on"].contains(&renames)).then(|| name.into()),
        arrangement: layout.into(),
        is_active: active == "1",
        panes,
    }
}

/// A layout has `WIDTHxHEIGHT,LEFT,TOP,ID` for each pane. Unlike `pane_width`, it ignores a zoom.
fn cell(layout: &str, pane: &str) -> Option<(usize, Area)> {
    let parts: Vec<_> = layout.split([',', '{', '}', '[', ']']).collect();
    parts.windows(4).enumerate().find_map(|(position, cell)| {
        let (width, height) = cell[0].split_once('x')?;
        (Some(cell[3]) == pane.strip_prefix('%')).then_some((
            position,
            Area {
                start: [cell[1].parse().ok()?, cell[2].parse().ok()?],
                size: [width.parse().ok()?, height.parse().ok()?],
            },
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_anything_and_a_broken_row_costs_only_its_pane() {
        let window = "$1␟shop␟@3␟2␟0␟a\tb\nc␟b25d,80x24,0,0{40x24,0,0,7,39x24,41,0,0}␟1";
        let listing =
            format!("torn␞\n{window}␟%7␟99␟00␟1␟zsh␟␟/a\n␞\n{window}␟%0␟98␟10␟0␟vim␟␟/b␞\n");
        let groups = parse(&listing);
        let tab = &groups[0].tabs[0];
        assert_eq!((groups.len(), tab.name.as_deref()), (1, Some("a\tb\nc")));
        assert_eq!((tab.size(), tab.panes[1].area.start), ([80, 24], [41, 0]));
        assert!(tab.panes[0].directory == "/a\n" && tab.panes[1].live.is_unusable);
    }
}
