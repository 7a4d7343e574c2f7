//! The lines that say what a discovery found.

use super::Ui;
use crate::model::{Level, Summary};

pub fn show(ui: &Ui, summary: &Summary, count: usize, maybe: usize) {
    let confidence = &summary.confidence;
    ui.detail("boot time", &summary.boot.time.local());
    ui.detail("cluster mode", confidence.mode.into());
    if let Some(anchor) = confidence.anchor {
        ui.detail("anchor mtime", &anchor.local());
    }
    let scanned = summary.scanned;
    ui.detail(
        "matched",
        &format!("{count} session(s)  (from {scanned} recent candidates)"),
    );
    ui.detail(
        "confidence",
        &format!(
            "{}  ({})",
            <&str>::from(confidence.level),
            confidence.reasons.join(", ")
        ),
    );
    let skipped = [
        (summary.skipped_running, "already-running", "--force-reopen"),
        (summary.skipped_ntm, "ntm", "--include-ntm"),
        (summary.skipped_subagents, "subagent", "--include-subagents"),
        (summary.skipped_headless, "headless", "--include-headless"),
    ];
    for (count, kind, flag) in skipped.into_iter().filter(|(count, ..)| *count > 0) {
        ui.detail(
            "skipped",
            &format!("{count} {kind} session(s)  ({flag} to include)"),
        );
    }
    if maybe > 0 {
        ui.detail(
            "maybe",
            &format!("{} more may have been open  (pfr list, pfr --pick)", maybe),
        );
    }
    if confidence.level == Level::Low && count > 0 {
        ui.warn("low confidence that these were lost: look them over before opening them");
    }
}

/// The one line for when there is nothing to offer.
pub fn nothing_lost(
    summary: &Summary,
    is_all_open: bool,
    maybe: usize,
    is_in_doubt: bool,
) -> String {
    let start = match summary.is_partial {
        true => "No lost session was found, but pfr could not check everything",
        false if is_all_open => "The plan has nothing left to open",
        false if summary.filtered_out > 0 => "No lost session passes these filters",
        false if is_in_doubt => "No session is known to be lost",
        false => "Nothing was lost",
    };
    let mut notes = Vec::new();
    if summary.filtered_out > 0 {
        notes.push(format!("{} lost without them", summary.filtered_out));
    }
    if summary.skipped_running > 0 {
        notes.push(format!(
            "{} already-running session(s)",
            summary.skipped_running
        ));
    }
    if maybe > 0 {
        notes.push(format!("{} maybe: see pfr list", maybe));
    }
    match notes.is_empty() {
        true => format!("{start}."),
        false => format!("{start} ({}).", notes.join("; ")),
    }
}
