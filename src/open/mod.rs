//! Opens sessions: each once, in order, and only if it is not on screen already.

mod pacing;
pub mod tab;
mod tabs;
pub mod trial;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::tabs::{Label, Tabs};
use self::workspace::Workspace;
use crate::attempt::{Attempt, Outcome, Receipt, Stage, Subject, Ticket};
use crate::discover::{self, Discovery, Scope};
use crate::launcher::Launchers;
use crate::session::{Session, Verdict};
use crate::settings::{ResumeDialog, Settings};
use crate::system::machine::Boot;
use crate::system::process::Status;
use crate::system::{Time, files, interrupt};
use crate::terminal::{Driver, Handle};
use crate::text::{self, shell_word};
use crate::ui::progress::{Line, Progress};
use crate::ui::{self, Ui};
use crate::verify::report::{Entry, Finding, Report, State};
use crate::verify::{Follower, Phase};

struct Slot {
    session: Session,
    is_queued: bool,
    /// When it was last known not to be on screen.
    checked: Time,
    /// This run opened its tab.
    was_opened: bool,
    follower: Option<Follower>,
    finding: Finding,
}

impl Slot {
    fn phase(&self) -> Phase {
        self.follower
            .as_ref()
            .map_or(Phase::Done, |follower| follower.phase)
    }

    fn line(&self) -> Line<'_> {
        let stage = match self.phase() {
            _ if self.is_queued => Err("queued"),
            Phase::Starting | Phase::Unsure => Err("starting"),
            Phase::Parked | Phase::Done => Ok(&self.finding),
        };
        Line {
            session: &self.session,
            stage,
        }
    }
}

struct Opener<'a> {
    settings: &'a Settings,
    launchers: &'a Launchers<'a>,
    boot: Boot,
}

/// Returns whether every session is now verified.
pub fn run(
    settings: &Settings,
    launchers: &Launchers,
    ui: &Ui,
    mut sessions: Vec<Session>,
) -> Result<bool> {
    let opening = &settings.opening;
    let is_hub = |session: &Session| {
        let cwd = Path::new(&session.details.cwd);
        [
            settings.home.join("projects"),
            "/data/projects".into(),
            "/dp".into(),
        ]
        .iter()
        .any(|hub| files::is_same(hub, cwd))
    };
    sessions.sort_by_key(|session| !is_hub(session));
    let (driver, why) = settings.driver();
    if let Some(why) = why {
        ui.field(
            "driver",
            &format!("{}  ({why})", driver.map_or("print", |driver| driver.name)),
        );
    }
    let Some(driver) = driver else {
        return Ok(print(settings, ui, &sessions));
    };

    let workspace = Workspace::lock(settings, ui)?;
    let discovery = discover::run(
        settings,
        Scope {
            planned: &sessions,
            ..Scope::default()
        },
    );
    let earlier = Attempt::surviving(&workspace.attempts(), &discovery.machine);
    let mut slots: Vec<_> = sessions
        .into_iter()
        .map(|session| slot(session, settings, &discovery, &earlier))
        .collect();
    let queued: Vec<_> = slots
        .iter()
        .filter(|slot| slot.is_queued)
        .map(|slot| &slot.session)
        .collect();
    let (count, max) = (queued.len(), opening.max);
    ensure!(
        count <= max,
        "refusing to open {count} sessions, more than --max {max}; pass --max {count}, or choose with --pick"
    );
    let lost: Vec<_> = queued
        .into_iter()
        .filter(|session| session.verdict == Verdict::Lost)
        .collect();
    // A failure to save was reported with the discovery.
    let _ = discover::remember_lost(settings, &discovery, &lost, false);

    let _interruptible = interrupt::catch();
    let opener = Opener {
        settings,
        launchers,
        boot: discovery.machine.boot.clone(),
    };
    let mut tabs = Tabs::new(
        settings,
        (driver.connect)(&settings.environment, &opening.terminal),
        workspace.attempts(),
    );
    if count > 0 {
        let log = ui.start_log(&workspace.folder);
        ui.say(&format!("opening {count} session(s) with {}", driver.name));
        opener.open_helper_tabs(&mut tabs, log, &earlier, &workspace.folder, ui);
    }
    let mut progress = Progress::new(ui, slots.len());
    opener.drive(&mut slots, &mut tabs, &mut progress);
    progress.finish();

    let report = report(settings, driver, &slots);
    ui::outcome::show(ui, &report, &settings.home);
    let path = settings.state_dir.join("last-report.json");
    match report.save(&path) {
        Ok(()) => ui.field("report", &text::short_path(&path, &settings.home)),
        Err(error) => ui.warn(&format!("{error:#}")),
    }
    if let Some(command) = tabs
        .terminal
        .attach_command()
        .filter(|_| report.open_ok > 0)
    {
        ui.field("attach with", &command);
    }
    Ok(report.is_success() && !interrupt::is_requested())
}

fn slot(
    session: Session,
    settings: &Settings,
    discovery: &Discovery,
    earlier: &[(Attempt, Ticket, Receipt)],
) -> Slot {
    let found = discovery.get(session.provider, &session.id);
    let unfinished = earlier.iter().filter(|(attempt, _, receipt)| {
        matches!(receipt.stage, Stage::Entered | Stage::Started(_))
            && attempt.outcome() != Some(Outcome::Verified)
    });
    let mut unfinished =
        unfinished.filter_map(|(attempt, ticket, _)| Some((attempt, ticket.subject.as_ref()?)));
    let unfinished = unfinished
        .find(|(_, subject)| subject.provider == session.provider && subject.id == session.id);
    let mut slot = Slot {
        is_queued: false,
        checked: found.map_or(0.0, |_| discovery.machine.now),
        was_opened: false,
        follower: None,
        finding: Finding::new(
            State::NotStarted,
            "pfr was interrupted; run pfr --last-plan -y",
        ),
        session,
    };
    let may_reopen = settings.filter.running;
    let is_running = found.is_some_and(|found| found.session.is_running);
    if let Some((attempt, subject)) = unfinished
        .filter(|_| !may_reopen && (!is_running || found.is_some_and(|found| found.is_unproven)))
    {
        // Its tab from an earlier run is still there, perhaps at a dialog. That tab's id may mean
        // another tab by now, so it is neither read nor typed into.
        let subject = Subject {
            asks_login: false,
            ..subject.clone()
        };
        slot.finding = Finding::new(State::AlreadyRunning, "");
        slot.follower = Some(Follower::new(
            attempt.clone(),
            Handle::default(),
            subject,
            ResumeDialog::Leave,
        ));
    } else if is_running && !may_reopen {
        slot.finding = Finding::new(State::AlreadyRunning, "");
    } else if let Some(obstacle) = slot.session.obstacle() {
        slot.finding = Finding::new(State::Skipped, &obstacle.text);
    } else {
        slot.is_queued = true;
    }
    slot
}

impl Opener<'_> {
    fn open_helper_tabs(
        &self,
        tabs: &mut Tabs,
        log: Option<PathBuf>,
        earlier: &[(Attempt, Ticket, Receipt)],
        workspace: &Path,
        ui: &Ui,
    ) {
        let (settings, opening) = (self.settings, &self.settings.opening);
        let follow = |log: PathBuf| {
            ["-n", "+1", "-f", &log.to_string_lossy()]
                .map(String::from)
                .to_vec()
        };
        let status = log
            .filter(|_| opening.status_tab)
            .map(|log| ("pfr status", "tail".to_owned(), follow(log), None));
        let mail = opening
            .agent_mail
            .as_ref()
            .and_then(|name| settings.environment.find(name));
        let mail = mail.map(|path| {
            (
                "agent mail",
                shell_word(&path.to_string_lossy()),
                Vec::new(),
                Some(path),
            )
        });
        let is_open = |launcher: &str| {
            earlier.iter().any(|(_, ticket, receipt)| {
                ticket.launcher == launcher && !matches!(receipt.stage, Stage::Exited { .. })
            })
        };
        for (title, launcher, arguments, program) in status
            .into_iter()
            .chain(mail.filter(|(_, launcher, ..)| !is_open(launcher)))
        {
            // No idle pane is in pfr's own folder, so a helper never takes a session's pane.
            let label = Label {
                title,
                directory: workspace,
                last_pane: None,
            };
            let ticket = self.ticket(
                &settings.home.to_string_lossy(),
                launcher,
                arguments,
                program,
            );
            if let Err(error) = tabs.open(&label, &ticket) {
                ui.warn(&format!("could not open the {title} tab: {error:#}"));
            }
        }
    }

    fn ticket(
        &self,
        directory: &str,
        launcher: String,
        arguments: Vec<String>,
        program: Option<PathBuf>,
    ) -> Ticket {
        Ticket {
            boot: self.boot.clone(),
            supervisor: Status::of(std::process::id()).map(|status| status.id),
            shell: self.launchers.shell.clone(),
            directory: directory.into(),
            launcher,
            arguments,
            program_folder: program.and_then(|path| Some(path.parent()?.to_owned())),
            subject: None,
        }
    }
}

fn report(settings: &Settings, driver: &Driver, slots: &[Slot]) -> Report {
    let entry = |slot: &Slot| {
        let entry = Entry::new(&slot.session, &slot.finding);
        Entry {
            tab: slot
                .follower
                .as_ref()
                .map(|follower| follower.handle.place.clone())
                .unwrap_or_default(),
            open_ok: slot.was_opened,
            verified: entry.verified && (settings.opening.verify || !slot.was_opened),
            ..entry
        }
    };
    Report::new(
        driver.name,
        settings.opening.terminal.windows,
        slots.iter().map(entry).collect(),
    )
}

/// One line of shell for each session, and nothing else on stdout.
pub fn print(settings: &Settings, ui: &Ui, sessions: &[Session]) -> bool {
    let mut is_complete = true;
    for session in sessions
        .iter()
        .filter(|session| settings.filter.running || !session.is_running)
    {
        match session.obstacle() {
            Some(obstacle) => {
                ui.warn(&format!("skipped {}: {}", session.name(), obstacle.text));
                is_complete = false;
            }
            None => ui::print(&format!(
                "cd {} && {}\n",
                text::shell_line_word(&session.details.cwd),
                session.resume_cmd
            )),
        }
    }
    is_complete
}
