//! The lines that say what a discovery found.

use super::Ui;
use crate::confidence::Level;
use crate::plan::Plan;

pub fn show(ui: &Ui, plan: &Plan) {
    ui.field("boot time", &plan.boot_time_human);
    ui.field("cluster mode", plan.mode.name());
    if !plan.anchor_mtime_human.is_empty() {
        ui.field("anchor mtime", &plan.anchor_mtime_human);
    }
    let (count, scanned) = (plan.sessions.len(), plan.total_candidates_scanned);
    ui.field(
        "matched",
        &format!("{count} session(s)  (from {scanned} recent candidates)"),
    );
    ui.field(
        "confidence",
        &format!(
            "{}  ({})",
            plan.confidence.name(),
            plan.confidence_reasons.join(", ")
        ),
    );
    let skipped = [
        (plan.skipped_running, "already-running", "--force-reopen"),
        (plan.skipped_ntm, "ntm", "--include-ntm"),
        (plan.skipped_subagents, "subagent", "--include-subagents"),
        (plan.skipped_headless, "headless", "--include-headless"),
    ];
    for (count, kind, flag) in skipped.into_iter().filter(|(count, ..)| *count > 0) {
        ui.field(
            "skipped",
            &format!("{count} {kind} session(s)  ({flag} to include)"),
        );
    }
    if !plan.maybe.is_empty() {
        ui.field(
            "maybe",
            &format!(
                "{} more may have been open  (pfr list, pfr --pick)",
                plan.maybe.len()
            ),
        );
    }
    if plan.confidence == Level::Low && count > 0 {
        ui.warn("low confidence that these were lost: look them over before opening them");
    }
}

/// The one line for when there is nothing to offer.
pub fn nothing_lost(plan: &Plan) -> String {
    let start = match plan.is_partial {
        true => "No lost session was found, but pfr could not check everything",
        false if !plan.running.is_empty() => "The plan has nothing left to open",
        false => "Nothing was lost",
    };
    let mut notes = Vec::new();
    if plan.skipped_running > 0 {
        notes.push(format!(
            "{} already-running session(s)",
            plan.skipped_running
        ));
    }
    if !plan.maybe.is_empty() {
        notes.push(format!("{} maybe: see pfr list", plan.maybe.len()));
    }
    match notes.is_empty() {
        true => format!("{start}."),
        false => format!("{start} ({}).", notes.join("; ")),
    }
}
