//! The lines that say what a discovery found.

use super::Ui;
use crate::model::{Level, Summary};

pub fn show(ui: &Ui, summary: &Summary, count: usize, maybe: usize) {
    let confidence = &summary.confidence;
    ui.field("boot time", &summary.boot.time.local());
    ui.field("cluster mode", confidence.mode.into());
    if let Some(anchor) = confidence.anchor {
        ui.field("anchor mtime", &anchor.local());
    }
    let scanned = summary.scanned;
    ui.field(
        "matched",
        &format!("{count} session(s)  (from {scanned} recent candidates)"),
    );
    ui.field(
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
        ui.field(
            "skipped",
            &format!("{count} {kind} session(s)  ({flag} to include)"),
        );
    }
    if maybe > 0 {
        ui.field(
            "maybe",
            &format!("{} more may have been open  (pfr list, pfr --pick)", maybe),
        );
    }
    if confidence.level == Level::Low && count > 0 {
        ui.warn("low confidence that these were lost: look them over before opening them");
    }
}

/// The one line for when there is nothing to offer.
pub fn nothing_lost(summary: &Summary, is_all_open: bool, maybe: usize) -> String {
    let start = match summary.is_partial {
        true => "No lost session was found, but pfr could not check everything",
        false if is_all_open => "The plan has nothing left to open",
        false => "Nothing was lost",
    };
    let mut notes = Vec::new();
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
