//! The steps of a recovery: find or load a plan, save it, show it, get consent, open.

use std::path::Path;

use anyhow::{Result, bail};
use console::Term;

use crate::cli::Flags;
use crate::discover::{self, Discovery, Scope};
use crate::evidence::{Memory, Standing};
use crate::launcher::Launchers;
use crate::ledger::Store;
use crate::open;
use crate::plan::{self, Plan, Saved};
use crate::session::{Session, Verdict};
use crate::settings::{DriverChoice, Settings};
use crate::system::now;
use crate::text;
use crate::ui::list::Layout;
use crate::ui::pick::{self, Answer};
use crate::ui::{self, Ui, summary};

pub struct Recovery<'a> {
    pub flags: &'a Flags,
    pub settings: &'a Settings,
    pub launchers: Launchers<'a>,
    pub ui: Ui,
}

impl<'a> Recovery<'a> {
    pub fn new(flags: &'a Flags, settings: &'a Settings) -> Self {
        let (launchers, ui) = (Launchers::new(settings), Ui::new(&settings.environment));
        Self {
            flags,
            settings,
            launchers,
            ui,
        }
    }

    /// Discovery, with the login shell asked alongside it.
    pub fn discover(&self, scope: Scope) -> Discovery {
        let launchers = &self.launchers;
        let on_loss = |provider: &str| launchers.ask_about(provider);
        self.discover_without_shell(Scope {
            on_loss: Some(&on_loss),
            ..scope
        })
    }

    pub fn discover_without_shell(&self, scope: Scope) -> Discovery {
        let discovery = discover::run(self.settings, scope);
        discovery
            .warnings
            .iter()
            .for_each(|warning| self.ui.warn(warning));
        discovery
    }

    /// The saved plan that was asked for, or a new one.
    pub fn plan(&self) -> Result<Plan> {
        let plans = &self.flags.plans;
        let saved = plans
            .plan
            .clone()
            .or_else(|| plans.last_plan.then(|| plan::last(self.settings)));
        let mut plan = match &saved {
            Some(path) => {
                self.ui.field("loading plan", &path.display().to_string());
                let (plan, discovery) = plan::load(path, self.settings, plans.force_stale_plan)?;
                discovery
                    .warnings
                    .iter()
                    .for_each(|warning| self.ui.warn(warning));
                plan
            }
            None => Plan::new(&self.discover(Scope::default()), self.settings),
        };
        let offered = plan
            .sessions
            .iter()
            .chain(plan.maybe.iter().filter(|_| self.flags.pick));
        offered.for_each(|session| self.launchers.ask_about(session.provider));
        self.prepare(plan.sessions.iter_mut().chain(&mut plan.maybe));
        Ok(plan)
    }

    pub fn prepare<'s>(&self, sessions: impl IntoIterator<Item = &'s mut Session>) {
        self.launchers.prepare(sessions);
        if let Some(failure) = self.launchers.failure() {
            self.ui.warn(&format!(
                "{failure}; your aliases are not used, and tabs may stick in shell start-up"
            ));
        }
    }

    /// Returns the flag that opens the plan later, if it was saved.
    pub fn save(&self, plan: &Plan) -> Result<Option<(String, String)>> {
        let plans = &self.flags.plans;
        let by_path = |path: &Path| {
            (
                format!("--plan {}", text::shell_word(&path.to_string_lossy())),
                path.display().to_string(),
            )
        };
        let mut saved = None;
        if let Some(path) = &plans.save_plan
            && plan.save_copy(path)?
        {
            saved = Some(by_path(path));
        }
        if !plans.last_plan && plans.plan.is_none() && self.save_as_last(plan) {
            saved = Some((
                "--last-plan".into(),
                plan::last(self.settings).display().to_string(),
            ));
        }
        Ok(saved)
    }

    fn save_as_last(&self, plan: &Plan) -> bool {
        if self.flags.plans.no_save_plan {
            return false;
        }
        match plan.save_as_last(self.settings) {
            Ok(Saved::Yes) => return true,
            Ok(Saved::OverDamage(why)) => {
                self.ui.warn(&format!("the last plan could not be read ({why}); it was set aside as last-plan.json.damaged"));
                return true;
            }
            Ok(Saved::No) if plan.sessions.is_empty() || plan.is_blind => {}
            Ok(Saved::No) => self
                .ui
                .say("the last plan rests on better evidence, and is kept"),
            Err(error) => self.ui.warn(&format!("the plan is not saved: {error:#}")),
        }
        false
    }

    pub fn show(&self, plan: &Plan) {
        if plan.sessions.is_empty() {
            return self.ui.say(&summary::nothing_lost(plan));
        }
        summary::show(&self.ui, plan);
        if !self.flags.pick || self.flags.dry_run {
            self.list(&plan.sessions);
        }
    }

    /// Where the commands are to be printed, stdout is theirs alone.
    pub fn list(&self, sessions: &[Session]) {
        let will_print = match self.settings.opening.driver {
            DriverChoice::Print => true,
            _ => !self.flags.dry_run && self.settings.driver().0.is_none(),
        };
        let stream = if will_print {
            Term::stderr()
        } else {
            Term::stdout()
        };
        let entries = self
            .layout(&stream)
            .entries(&Vec::from_iter(sessions), |session| &session.resume_cmd);
        if will_print {
            self.ui
                .line(&console::strip_ansi_codes(&format!("\n{entries}")));
        } else {
            ui::print(&format!("\n{entries}\n"));
            self.ui.log(&entries);
        }
    }

    pub fn layout(&self, stream: &Term) -> Layout<'a> {
        Layout {
            home: &self.settings.home,
            now: now(),
            width: self.ui.width(stream),
        }
    }

    /// Printing opens nothing, so it needs no consent, and a dry run does it too.
    pub fn only_prints(&self) -> bool {
        matches!(self.settings.opening.driver, DriverChoice::Print)
    }

    pub fn end_dry_run(&self, plan: &Plan, saved: Option<(String, String)>) {
        if plan.sessions.is_empty() {
            return;
        }
        if self.only_prints() {
            open::print(self.settings, &self.ui, &plan.sessions);
        }
        let plans = &self.flags.plans;
        let flag = match (saved, &plans.plan) {
            (Some((flag, path)), _) => {
                let (level, count) = (plan.confidence.name(), plan.sessions.len());
                self.ui.say(&format!(
                    "plan saved: {path}  (confidence={level}, {count} sessions)"
                ));
                format!(" {flag}")
            }
            (None, Some(path)) => format!(" --plan {}", text::shell_word(&path.to_string_lossy())),
            (None, None) => if plans.last_plan { " --last-plan" } else { "" }.into(),
        };
        self.ui
            .say(&format!("next: pfr{flag} -y   or   pfr{flag} --pick"));
    }

    /// The sessions that the user wants opened.
    pub fn consent(&self, mut plan: Plan, yes: bool) -> Result<Vec<Session>> {
        let answer = match plan.sessions.len() {
            _ if self.flags.pick && !(plan.sessions.is_empty() && plan.maybe.is_empty()) => {
                Answer::Pick
            }
            0 if plan.is_partial => {
                bail!("nothing was opened; mend what could not be checked, or use pfr --last-plan")
            }
            0 => Answer::All,
            _ if yes && plan.is_guess => {
                bail!("this is only a guess, so nothing was opened; choose with pfr --pick")
            }
            _ if yes || self.only_prints() => Answer::All,
            count => pick::ask(count)?,
        };
        match answer {
            Answer::None => Ok(Vec::new()),
            Answer::All => {
                plan.sessions.append(&mut plan.running);
                Ok(plan.sessions)
            }
            Answer::Pick => self.pick(plan),
        }
    }

    fn pick(&self, mut plan: Plan) -> Result<Vec<Session>> {
        let offered: Vec<_> = plan.sessions.iter().chain(&plan.maybe).collect();
        let layout = self.layout(&Term::stderr());
        let Some(chosen) = pick::pick(
            &self.settings.environment,
            &layout,
            &offered,
            plan.sessions.len(),
        )?
        else {
            return Ok(Vec::new());
        };
        let left = plan.sessions.iter().enumerate().filter(|(index, session)| {
            !chosen.contains(index) && session.verdict == Verdict::Lost && !session.is_running
        });
        let left: Vec<_> = left.map(|(_, session)| session).collect();
        if let Err(error) = self.pass_over(&left) {
            self.ui.warn(&format!(
                "the unticked sessions will be offered again: {error:#}"
            ));
        }
        let chosen = chosen.iter().map(|&index| offered[index].clone()).collect();
        // So that `--last-plan -y` retries what was chosen, and nothing else.
        plan.select(chosen, None);
        plan.is_guess = false;
        if self.flags.plans.plan.is_none() {
            self.save_as_last(&plan);
        }
        Ok(plan.sessions)
    }

    fn pass_over(&self, sessions: &[&Session]) -> Result<()> {
        let machine = self.settings.machine();
        Store::new(&self.settings.state_dir).update(|ledger| {
            for session in sessions {
                let ending = match ledger.of(session).map(|record| &record.memory) {
                    Some(Memory::Ended { ending, .. }) => *ending,
                    _ => discover::last_seen(session, &machine),
                };
                ledger.remember(
                    session.provider,
                    &session.id,
                    Memory::Ended {
                        ending,
                        standing: Standing::PassedOver,
                    },
                );
            }
        })
    }

    pub fn open(&self, sessions: Vec<Session>) -> Result<bool> {
        if sessions.is_empty() {
            return Ok(true);
        }
        open::run(self.settings, &self.launchers, &self.ui, sessions)
    }
}
