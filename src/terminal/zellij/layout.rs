//! Writes a tab as a zellij layout, in KDL.

use crate::system::text;
use crate::terminal::Split;

/// Each with the position of the pane that it splits.
type Splits = [(usize, Split)];

/// Without these a session has no bars, in any tab that the user adds either.
const BARS: &str = r#"default_tab_template {
pane size=1 borderless=true { plugin location="zellij:tab-bar"; }
children
pane size=1 borderless=true { plugin location="zellij:status-bar"; }
}"#;

/// There is a script for the first pane, and one for each split.
pub fn of_tab(name: &str, splits: &Splits, scripts: &[String]) -> String {
    let name = quoted(&text::one_line(name));
    let panes = part(0, 0, "", splits, scripts);
    format!("layout {{\n{BARS}\ntab name={name} {{\n{panes}}}\n}}\n")
}

/// All that becomes of a pane by the splits from `next` on.
fn part(pane: usize, next: usize, size: &str, splits: &Splits, scripts: &[String]) -> String {
    let Some(at) = (next..splits.len()).find(|&at| splits[at].0 == pane) else {
        let script = quoted(&scripts[pane]);
        return format!(
            "pane {size} command=\"/bin/sh\" close_on_exit=true {{ args {script}; }}\n"
        );
    };
    let Split { is_below, percent } = splits[at].1;
    let direction = if is_below { "horizontal" } else { "vertical" };
    let share = format!("size=\"{percent}%\"");
    let first = part(pane, at + 1, "", splits, scripts);
    let second = part(at + 1, at + 1, &share, splits, scripts);
    format!("pane {size} split_direction=\"{direction}\" {{\n{first}{second}}}\n")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
