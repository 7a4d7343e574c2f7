//! Writes a tab as a zellij layout, in KDL.

use crate::system::text;
use crate::terminal::Split;

/// Without these a session has no bars, in any tab that the user adds either.
const BARS: &str = r#"default_tab_template {
pane size=1 borderless=true { plugin location="zellij:tab-bar"; }
children
pane size=1 borderless=true { plugin location="zellij:status-bar"; }
}"#;

/// There is a script for the first pane, and one for each split.
pub fn of_tab(name: &str, splits: &[(usize, Split)], scripts: &[String]) -> String {
    let name = quoted(&text::one_line(name));
    format!(
        "layout {{\n{BARS}\ntab name={name} {{\n{}}}\n}}\n",
        part(0, 0, "", splits, scripts)
    )
}

/// All that becomes of a pane by the splits from `next` on.
fn part(
    pane: usize,
    next: usize,
    size: &str,
    splits: &[(usize, Split)],
    scripts: &[String],
) -> String {
    let Some(at) = (next..splits.len()).find(|&at| splits[at].0 == pane) else {
        let script = quoted(&scripts[pane]);
        return format!(
            "pane {size} command=\"/bin/sh\" close_on_exit=true {{ args {script}; }}\n"
        );
    };
    let split = splits[at].1;
    let direction = if split.is_below {
        "horizontal"
    } else {
        "vertical"
    };
    let first = part(pane, at + 1, "", splits, scripts);
    let second = part(
        at + 1,
        at + 1,
        &format!("size=\"{}%\"", split.percent),
        splits,
        scripts,
    );
    format!("pane {size} split_direction=\"{direction}\" {{\n{first}{second}}}\n")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
