//! The steps of the bare command that are not stages: loading, saving and showing a plan, and asking.

use std::path::Path;

use anyhow::{Result, bail};
use console::Term;

use super::{Context, Listed};
use crate::cluster::Outcome;
use crate::cluster::merge::News;
use crate::discover::Discovery;
use crate::model::{Choice, Offer, Verdict};
use crate::open::{self, Opening};
use crate::plan::{self, Plan, Saved, SavedPlan};
use crate::system::text::shell_word;
use crate::ui::pick::{self, Answer, Picked};
use crate::ui::{brief, summary};

/// Where a plan was saved, and the flag that opens it.
pub struct SavedAs {
    flag: String,
    path: String,
}

/// What was done while the login shell had not answered. An error waits until the plan is saved.
#[derive(Default)]
pub struct HeadStart<'a> {
    /// If the picker was shown: the choice, or none where the user left it.
    pub picked: Option<Result<Option<Picked>>>,
    /// If the opening has begun: how far it is, or none where the commands are to be printed.
    pub opening: Option<Result<Option<Opening<'a>>>>,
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
    context.launchers.ask_about(saved.providers());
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

/// Shows the sessions, and then the picker, or with `yes` their tabs.
pub fn head_start<'a>(
    context: &'a Context,
    discovery: &Discovery,
    draft: &Plan,
    yes: bool,
) -> HeadStart<'a> {
    let Context {
        flags,
        settings,
        launchers,
        ui,
    } = context;
    if flags.json {
        return HeadStart::default();
    }
    summarize(context, draft);
    if let Some((rows, listed)) = rows(context, draft, yes) {
        context.begin_list(rows, listed);
    }
    let can_pick = !(draft.sessions.is_empty() && draft.maybe.is_empty());
    let is_decided = yes && !flags.pick && !draft.is_guess && !draft.sessions.is_empty();
    HeadStart {
        picked: (flags.pick && can_pick && !flags.dry_run).then(|| show_picker(context, draft)),
        // A plan that cannot be saved where the user said must keep all from opening.
        opening: (is_decided && !flags.dry_run && flags.plans.save_plan.is_none())
            .then(|| open::begin(settings, launchers, ui, discovery, draft.everything())),
    }
}

/// Waits for the login shell.
pub fn complete(context: &Context, draft: Plan, saved: Option<&SavedPlan>) -> Plan {
    let mut plan = draft.complete(&context.launchers);
    if !plan.sessions.is_empty() {
        context.warn_of_a_silent_shell();
    }
    saved.inspect(|saved| saved.note_unused_flags(&mut plan));
    plan
}

pub fn save(context: &Context, plan: &Plan) -> Result<Option<SavedAs>> {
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

fn summarize(Context { ui, .. }: &Context, plan: &Plan) {
    if !plan.sessions.is_empty() {
        return summary::show(ui, &plan.summary, plan.sessions.len(), plan.maybe.len());
    }
    let in_doubt = plan.in_doubt().len();
    ui.say(&summary::nothing_lost(
        &plan.summary,
        !plan.running.is_empty(),
        plan.maybe.len() - if ui.is_brief { in_doubt } else { 0 },
        in_doubt > 0,
    ));
}

/// What is to be listed, if anything, and why.
fn rows<'p>(context: &Context, plan: &'p Plan, yes: bool) -> Option<(Vec<&'p Offer>, Listed)> {
    let flags = context.flags;
    let lost = Vec::from_iter(&plan.sessions);
    match plan.in_doubt() {
        _ if flags.pick && !flags.dry_run => None,
        in_doubt if lost.is_empty() => (context.ui.is_brief && !in_doubt.is_empty())
            .then_some((in_doubt, Listed::ToChooseFrom)),
        _ if yes && !flags.dry_run && !plan.is_guess => Some((lost, Listed::ToBeOpened)),
        _ => Some((lost, Listed::ToChooseFrom)),
    }
}

/// What `head_start` could not show.
pub fn show(context: &Context, plan: &Plan, yes: bool) {
    let Some((rows, listed)) = rows(context, plan, yes) else {
        return;
    };
    context.end_list(rows, listed);
    let in_doubt = plan.in_doubt().len();
    if context.ui.is_brief && in_doubt > 0 && !plan.sessions.is_empty() {
        context.ui.say(&format!(
            "{in_doubt} more may have been open: pfr --pick has them too"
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
    picked: Option<Result<Option<Picked>>>,
    yes: bool,
) -> Result<Vec<Offer>> {
    if let Some(picked) = picked {
        return Ok(obey_picker(context, discovery, plan, picked?));
    }
    let in_doubt = Vec::from_iter(plan.in_doubt().into_iter().cloned());
    let may_offer = context.ui.is_brief && pick::can_ask() && !yes && !context.only_prints();
    let answer = match plan.sessions.len() {
        0 if may_offer && !in_doubt.is_empty() => {
            match pick::ask(in_doubt.len(), in_doubt.len())? {
                Answer::All => return Ok(context.launchers.offer(in_doubt)),
                answer => answer,
            }
        }
        0 if plan.summary.is_partial => {
            bail!("nothing was opened; mend what could not be checked, or use pfr --last-plan")
        }
        0 => Answer::All,
        _ if yes && plan.is_guess => {
            bail!("this is only a guess, so nothing was opened; choose with pfr --pick")
        }
        _ if yes || context.only_prints() => Answer::All,
        count => {
            let can_open = plan.sessions.iter().filter(|it| it.obstacle().is_none());
            pick::ask(can_open.count(), count)?
        }
    };
    match answer {
        Answer::None => Ok(Vec::new()),
        Answer::All => Ok(plan.everything()),
        Answer::Pick => {
            let picked = show_picker(context, &plan)?;
            Ok(obey_picker(context, discovery, plan, picked))
        }
    }
}

fn to_pick_from(plan: &Plan) -> Vec<&Offer> {
    brief::order(plan.sessions.iter().chain(&plan.maybe).collect())
}

fn show_picker(context: &Context, plan: &Plan) -> Result<Option<Picked>> {
    let (offered, layout) = (to_pick_from(plan), context.layout(&Term::stderr()));
    let launchers = &context.launchers;
    launchers.ask_about(offered.iter().map(|offer| offer.provider));
    let complete =
        || (!launchers.is_asking()).then(|| launchers.offer(offered.iter().copied().cloned()));
    pick::pick(&context.settings.environment, &layout, &offered, &complete)
}

fn obey_picker(
    context: &Context,
    discovery: &Discovery,
    mut plan: Plan,
    picked: Option<Picked>,
) -> Vec<Offer> {
    let Some(Picked { chosen, ticked }) = picked else {
        return Vec::new();
    };
    // These may now be opened, so their commands must be the real ones.
    plan.maybe = context.launchers.offer(plan.maybe);
    let offered = to_pick_from(&plan);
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
    plan.sessions
}
