//! `pfr watch`, and `pfr --notify`, which is one look of it.

use anyhow::Result;

use super::{Context, Exit};
use crate::discover::{self, Observer};
use crate::watch::notify::{self, Announced};
use crate::{cluster, watch};

pub fn run(context: &Context, revive: bool, pause: bool, unpause: bool) -> Result<Exit> {
    match pause || unpause {
        true => context.ui.say(watch::set_paused(context.settings, pause)?),
        false => watch::run(context.settings, revive)?,
    }
    Ok(Exit::Done)
}

pub fn notify(context: &Context) -> Result<Exit> {
    let discovery = discover::begin(context.settings, context.settings.machine(), &[])
        .finish(Observer::Command);
    let outcome = cluster::judge(&discovery.evidence());
    if let Announced::Undelivered(error) = notify::announce(&discovery, &outcome, &mut Vec::new())?
    {
        context.ui.warn(&format!(
            "the plan is saved, but no notification was sent: {error:#}"
        ));
    }
    Ok(Exit::Done)
}
