//! The steps of the bare command that are not stages: loading, saving and showing a plan, and asking.

use std::path::Path;

use anyhow::{Result, bail};
use console::Term;

use super::{Context, Listed};
use crate::cluster::Outcome;
use crate::cluster::merge::News;
use crate::discover::Discovery;
use crate::model::{Choice, Offer, Verdict};
use crate::open;
use crate::plan::{self, Plan, Saved, SavedPlan};
use crate::system::text::shell_word;
use crate::ui::pick::{self, Answer, Picked};
use crate::ui::{brief, summary};

/// Where a plan was saved, and the flag that opens it.
pub struct SavedAs {
    flag: String,
    path: String,
}

/// The saved plan that was asked for, if any.
pub fn load(context: &Context) -> Result<Option<SavedPlan>> {
    let plans = &context.flags.plans;
    let Some(path) = plans
        .plan
        .clone()
        .or_else(|| plans.last_plan.then(|| plan::last(context.settings)))
    else {
        return Ok(None);
    };
    context
        .ui
        .detail("loading plan", &path.display().to_string());
    let saved = SavedPlan::read(&path, context.settings, plans.force_stale_plan)?;
    saved
        .providers()
        .for_each(|provider| context.launchers.ask_about(provider));
    Ok(Some(saved))
}

pub fn update(
    context: &Context,
    saved: &SavedPlan,
    discovery: &Discovery,
    outcome: &Outcome,
) -> Plan {
    let (plan, settled) = saved.update(discovery, outcome, &context.launchers);
    if settled > 0 {
        context.ui.warn(&format!(
            "left out {settled} session(s) quit or forgotten since the plan was made"
        ));
    }
    plan
}

pub fn save(context: &Context, plan: &Plan) -> Result<Option<SavedAs>> {
    context.warn_of_a_silent_shell();
    let plans = &context.flags.plans;
    let mut saved = None;
    if let Some(path) = &plans.save_plan
        && plan.save_copy(path)?
    {
        saved = Some(SavedAs {
            flag: plan_flag(path),
            path: path.display().to_string(),
        });
    }
    if !plans.last_plan && plans.plan.is_none() && save_as_last(context, plan) {
        saved = Some(SavedAs {
            flag: " --last-plan".into(),
            path: plan::last(context.settings).display().to_string(),
        });
    }
    Ok(saved)
}

fn plan_flag(path: &Path) -> String {
    format!(" --plan {}", shell_word(&path.to_string_lossy()))
}

fn save_as_last(
    Context {
        flags,
        settings,
        ui,
        ..
    }: &Context,
    plan: &Plan,
) -> bool {
    if flags.plans.no_save_plan {
        return false;
    }
    let saved = plan.save_as_last(settings);
    match &saved {
        Ok(Saved::Yes | Saved::NotWorthIt) => {}
        Ok(Saved::OverDamage(why)) => ui.warn(&format!(
            "the last plan could not be read ({why}); it was set aside as last-plan.json.damaged"
        )),
        Ok(Saved::KeptTheLast) => ui.say("the last plan rests on better evidence, and is kept"),
        Err(error) => ui.warn(&format!("the plan is not saved: {error:#}")),
    }
    matches!(saved, Ok(Saved::Yes | Saved::OverDamage(_)))
}

pub fn show(context: &Context, plan: &Plan, yes: bool) {
    let (flags, ui, in_doubt) = (context.flags, &context.ui, plan.in_doubt());
    let is_picking = flags.pick && !flags.dry_run;
    if plan.sessions.is_empty() {
        let is_shown = ui.is_brief && !in_doubt.is_empty();
        let unshown = plan.maybe.len() - if is_shown { in_doubt.len() } else { 0 };
        ui.say(&summary::nothing_lost(
            &plan.summary,
            !plan.running.is_empty(),
            unshown,
            !in_doubt.is_empty(),
        ));
        if is_shown && !is_picking {
            context.list(in_doubt, Listed::ToChooseFrom);
        }
        return;
    }
    summary::show(ui, &plan.summary, plan.sessions.len(), plan.maybe.len());
    if !is_picking {
        let is_decided = yes && !flags.dry_run && !plan.is_guess;
        context.list(
            &plan.sessions,
            if is_decided {
                Listed::ToBeOpened
            } else {
                Listed::ToChooseFrom
            },
        );
    }
    if ui.is_brief && !in_doubt.is_empty() && !is_picking {
        ui.say(&format!(
            "{} more may have been open: pfr --pick has them too",
            in_doubt.len()
        ));
    }
}

pub fn end_dry_run(context: &Context, plan: &Plan, saved: Option<SavedAs>) {
    if plan.sessions.is_empty() {
        return;
    }
    if context.only_prints() {
        open::print(
            context.settings,
            &context.launchers,
            &context.ui,
            &plan.sessions,
        );
    }
    let plans = &context.flags.plans;
    let flag = match (saved, &plans.plan) {
        (Some(SavedAs { flag, path }), _) => {
            let (level, count) = (
                <&str>::from(plan.summary.confidence.level),
                plan.sessions.len(),
            );
            if !context.ui.is_brief {
                context.ui.say(&format!(
                    "plan saved: {path}  (confidence={level}, {count} sessions)"
                ));
            }
            flag
        }
        (None, Some(path)) => plan_flag(path),
        (None, None) => if plans.last_plan { " --last-plan" } else { "" }.into(),
    };
    context
        .ui
        .say(&format!("next: pfr{flag} -y   or   pfr{flag} --pick"));
}

/// The sessions that the user wants opened.
pub fn consent(
    context: &Context,
    discovery: &Discovery,
    plan: Plan,
    yes: bool,
) -> Result<Vec<Offer>> {
    let in_doubt = Vec::from_iter(
        plan.in_doubt()
            .into_iter()
            .map(|offer| offer.session.clone()),
    );
    let may_offer = context.ui.is_brief && pick::can_ask() && !yes && !context.only_prints();
    let answer = match plan.sessions.len() {
        _ if context.flags.pick && !(plan.sessions.is_empty() && plan.maybe.is_empty()) => {
            Answer::Pick
        }
        0 if may_offer && !in_doubt.is_empty() => match pick::ask(in_doubt.len())? {
            Answer::All => return Ok(context.launchers.offer(in_doubt)),
            answer => answer,
        },
        0 if plan.summary.is_partial => {
            bail!("nothing was opened; mend what could not be checked, or use pfr --last-plan")
        }
        0 => Answer::All,
        _ if yes && plan.is_guess => {
            bail!("this is only a guess, so nothing was opened; choose with pfr --pick")
        }
        _ if yes || context.only_prints() => Answer::All,
        count => pick::ask(count)?,
    };
    match answer {
        Answer::None => Ok(Vec::new()),
        Answer::All => Ok([plan.sessions, plan.running].concat()),
        Answer::Pick => pick(context, discovery, plan),
    }
}

fn pick(context: &Context, discovery: &Discovery, mut plan: Plan) -> Result<Vec<Offer>> {
    // These may now be opened, so their commands must be the real ones.
    plan.maybe = context
        .launchers
        .offer(plan.maybe.into_iter().map(|offer| offer.session).collect());
    let offered = brief::order(plan.sessions.iter().chain(&plan.maybe).collect());
    let layout = context.layout(&Term::stderr());
    let Some(Picked { chosen, ticked }) =
        pick::pick(&context.settings.environment, &layout, &offered)?
    else {
        return Ok(Vec::new());
    };
    let left = offered.iter().enumerate();
    let left =
        left.filter(|(index, offer)| !ticked.contains(index) && offer.verdict() == Verdict::Lost);
    if let Err(error) = discovery.record(
        left.map(|(_, offer)| &offer.session),
        &News::Chose(Choice::Skipped),
    ) {
        context.ui.warn(&format!(
            "the unticked sessions will be offered again: {error:#}"
        ));
    }
    if chosen.is_empty() {
        context
            .ui
            .say("No ticked session was shown, so nothing was opened.");
    }
    let chosen = chosen.iter().map(|&index| offered[index].clone()).collect();
    plan.narrow_to(chosen);
    if context.flags.plans.plan.is_none() {
        save_as_last(context, &plan);
    }
    Ok(plan.sessions)
}
