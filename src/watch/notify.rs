//! Tells the user of a loss, once, with a desktop notification.

use std::time::Duration;

use anyhow::Result;

use crate::cli::Settings;
use crate::cluster::Outcome;
use crate::cluster::merge::News;
use crate::confidence;
use crate::discover::Discovery;
use crate::model::{Key, Level};
use crate::open::command::Launchers;
use crate::plan::Plan;
use crate::system::{MACOS, child};
use crate::ui::reason;

const PATIENCE: Duration = Duration::from_secs(5);
/// An alert stays until the user dismisses it, so it is waited for only long enough to see it fail.
const ALERT_FAILS_WITHIN: Duration = Duration::from_secs(1);
const APPLESCRIPT: &str = include_str!("notify.applescript");

pub enum Announced {
    NothingNew,
    Sessions(usize),
    /// The plan is saved, and a later run will try again.
    Undelivered(anyhow::Error),
}

/// Saves the plan first: a notification must never point to a plan that is not there. `planned` are
/// the sessions for which that has been done, so that a retry leaves the plan alone.
pub fn announce(
    discovery: &Discovery,
    outcome: &Outcome,
    planned: &mut Vec<Key>,
) -> Result<Announced> {
    let settings = discovery.settings;
    let mut lost = discovery.lost(outcome);
    lost.retain(|session| discovery.wants(session));
    let (keys, count) = (
        Vec::from_iter(lost.iter().map(|session| session.key())),
        lost.len(),
    );
    let is_new = keys
        .iter()
        .filter_map(|key| discovery.history(key))
        .any(|history| !history.latest().announced);
    let confidence = confidence::score(outcome, &settings.timing);
    let is_credible =
        confidence.level == Level::High || (confidence.level == Level::Medium && count >= 3);
    if !is_new || !is_credible || discovery.is_blind {
        return Ok(Announced::NothingNew);
    }
    if keys != *planned {
        let launchers = &Launchers::new(settings);
        let draft = Plan::new(discovery, outcome, confidence, launchers);
        draft.complete(launchers).save_as_last(settings)?;
        *planned = keys;
    }
    let latest = lost
        .iter()
        .filter_map(|session| session.loss)
        .max_by_key(|loss| loss.by);
    let shown = lost.iter().filter(|session| session.loss == latest).count();
    let what = latest.map(|loss| reason::loss(&loss, shown, discovery.machine.now));
    let earlier = if shown < count {
        format!(" {} more from before.", count - shown)
    } else {
        String::new()
    };
    let body = format!("{}{earlier} Run pfr to reopen.", what.unwrap_or_default());
    if let Err(error) = send(settings, &body) {
        return Ok(Announced::Undelivered(error));
    }
    planned.clear();
    discovery.record(&lost, &News::Announced)?;
    Ok(Announced::Sessions(count))
}

pub fn send(settings: &Settings, body: &str) -> Result<()> {
    let environment = &settings.environment;
    if MACOS && settings.notify_command.is_none() {
        let mut alert = environment.command("osascript");
        return child::start(
            alert.args(["-e", APPLESCRIPT, "pfr", body]),
            ALERT_FAILS_WITHIN,
        );
    }
    let program = settings.notify_command.as_deref().unwrap_or("notify-send");
    child::output(environment.command(program).args(["pfr", body]), PATIENCE).map(drop)
}
