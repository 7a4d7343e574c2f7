//! `pfr forget NAME…`.

use anyhow::{Result, bail};

use super::{Context, Exit, names};
use crate::cli::Naming;
use crate::cluster::merge::News;
use crate::model::{Choice, Reason};

pub fn run(context: &Context, naming: &Naming) -> Result<Exit> {
    let discovery = context.discover();
    let mut sessions = names::resolve(context, &discovery, naming)?;
    sessions.retain(|session| !naming.all || !matches!(session.reason, Reason::NoTerminal { .. }));
    if sessions.is_empty() {
        context
            .ui
            .say("No session is on offer, so there is nothing to forget.");
        return Ok(Exit::Done);
    }
    if let Some(session) = sessions
        .iter()
        .find(|session| matches!(session.reason, Reason::Running | Reason::NoTerminal { .. }))
    {
        bail!(
            "{} is running, so it is not on offer; nothing was forgotten",
            session.id()
        );
    }
    if !context.flags.dry_run {
        discovery.record(&sessions, &News::Chose(Choice::Forgotten))?;
    }
    let verb = if context.flags.dry_run {
        "would forget"
    } else {
        "forgot"
    };
    for session in &sessions {
        context
            .ui
            .say(&format!("{verb} {}  {}", session.key(), session.label()));
    }
    Ok(Exit::Done)
}
