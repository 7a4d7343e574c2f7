//! Tells the user of a loss, once, with a desktop notification.

use std::time::Duration;

use anyhow::Result;

use crate::confidence::Level;
use crate::discover::{self, Discovery};
use crate::launcher::Launchers;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::system::{MACOS, child};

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

/// Saves the plan first: a notification must never point to a plan that is not there.
pub fn announce(settings: &Settings, discovery: &Discovery) -> Result<Announced> {
    let mut plan = Plan::new(discovery, settings);
    let count = plan.sessions.len();
    let is_new = plan.sessions.iter().any(|session| {
        let is_same_loss = |record: &crate::ledger::Record| record.notified && record.is_pending();
        !discovery.ledger.of(session).is_some_and(is_same_loss)
    });
    let is_credible =
        plan.confidence == Level::High || (plan.confidence == Level::Medium && count >= 3);
    if !is_new || !is_credible || plan.is_blind {
        return Ok(Announced::NothingNew);
    }
    let launchers = Launchers::new(settings);
    plan.sessions
        .iter()
        .for_each(|session| launchers.ask_about(session.provider));
    launchers.prepare(plan.sessions.iter_mut().chain(&mut plan.maybe));
    plan.save_as_last(settings)?;
    if let Err(error) = send(
        settings,
        &format!("{count} session(s) ready — run: pfr --last-plan --pick"),
    ) {
        return Ok(Announced::Undelivered(error));
    }
    discover::remember_lost(settings, discovery, &Vec::from_iter(&plan.sessions), true)?;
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
