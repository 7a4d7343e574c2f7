//! Opens sessions: each once, in order, and only if it is not on screen already.

mod attempt;
pub mod command;
mod follow;
mod fresh;
pub mod in_tab;
mod inspect;
pub(crate) mod layout;
mod pacing;
mod question;
mod screen;
mod shell;
mod slot;
mod tabs;
pub mod trial;
mod workspace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::attempt::{Attempt, Receipt, Stage, Ticket};
use self::command::Launchers;
use self::layout::Layout;
use self::layout::record::{self, Clue, OnScreen};
use self::slot::Slot;
use self::tabs::Label;
use self::workspace::Workspace;
use crate::cli::Settings;
use crate::cluster::merge::News;
use crate::discover::{self, Discovery};
use crate::model::{Boot, Choice, How, Offer, Session, Verdict};
use crate::system::process::Status;
use crate::system::text::{self, shell_word};
use crate::system::{files, interrupt};
use crate::terminal::{Driver, Handle};
use crate::ui::progress::Progress;
use crate::ui::{self, Ui};
use crate::verify::report::{Entry, Finding, Neighbour, Report, State};

const STATUS_TAB: &str = "pfr status";

struct Opener<'a> {
    settings: &'a Settings,
    launchers: &'a Launchers<'a>,
    boot: Boot,
}

/// The sessions have their places, and some their tabs. No agent has been started yet.
pub struct Opening<'a> {
    opener: Opener<'a>,
    driver: &'static Driver,
    slots: Vec<Slot>,
    layout: Layout<'a>,
    workspace: Workspace,
}

/// Every session has been started and followed as far as it goes. No other run can open any yet.
pub struct Opened {
    driver: &'static Driver,
    slots: Vec<Slot>,
    neighbours: Vec<Neighbour>,
    /// What the user must run to see the sessions.
    attach_commands: Vec<String>,
    _workspace: Workspace,
    _interruptible: interrupt::Catching,
}

/// In the terminal that was named or is detected. With none, the commands are to be printed.
pub fn begin<'a>(
    settings: &'a Settings,
    launchers: &'a Launchers,
    ui: &Ui,
    discovery: &Discovery,
    drafts: Vec<Offer>,
) -> Result<Option<Opening<'a>>> {
    let (driver, why) = settings.driver();
    let opening = driver.map(|it| Opening::new(settings, launchers, ui, it, discovery, drafts));
    let opening = opening.transpose()?;
    if let Some(why) = why {
        let name = driver.map_or("print", |driver| driver.name);
        let is_unused = |opening: &Opening| opening.drivers().iter().all(|it| it.name != name);
        if opening.as_ref().is_some_and(is_unused) {
            return Ok(opening);
        }
        let line = format!("{name}  ({why})");
        if driver.is_some_and(|driver| driver.is_around(&settings.environment)) {
            ui.detail("driver", &line);
        } else {
            ui.field("driver", &line);
            ui.say("pfr restore NAME --here resumes one session in this terminal");
        }
    }
    Ok(opening)
}

/// With nothing shown; gives the report and the tabs. The login shell has been asked about `offers`.
pub fn quietly(
    settings: &Settings,
    launchers: &Launchers,
    driver: &'static Driver,
    discovery: &Discovery,
    offers: &[Offer],
) -> Result<(Report, Vec<Handle>)> {
    let ui = Ui::quiet();
    let opening = Opening::new(settings, launchers, &ui, driver, discovery, offers.into())?;
    let opened = opening.finish(offers, &ui);
    let (report, tabs) = (opened.report(settings), opened.tabs());
    opened.conclude(&report, settings, &ui, "pfr");
    Ok((report, tabs))
}

/// Sessions that sit in the folder of all projects come first, as in the Python pfr.
fn order(offers: &mut [Offer], settings: &Settings) {
    offers.sort_by_cached_key(|offer| !is_in_hub(offer, settings));
}

fn is_in_hub(session: &Session, settings: &Settings) -> bool {
    let hubs = [
        settings.home.join("projects"),
        "/data/projects".into(),
        "/dp".into(),
    ];
    hubs.iter()
        .any(|hub| files::is_same(hub, Path::new(&session.details.cwd)))
}

impl<'a> Opening<'a> {
    /// Opens tabs for as long as the login shell takes to answer, since theirs take as long.
    fn new(
        settings: &'a Settings,
        launchers: &'a Launchers,
        ui: &Ui,
        driver: &'static Driver,
        discovery: &Discovery,
        mut offers: Vec<Offer>,
    ) -> Result<Self> {
        order(&mut offers, settings);
        let workspace = Workspace::lock(
            settings,
            offers.iter().map(|offer| offer.account.folder.clone()),
            ui,
        )?;
        // The user, or another pfr, may have seen to some of them while this one waited.
        let runs = discover::recheck(
            settings,
            &Vec::from_iter(offers.iter().map(|offer| &offer.session)),
        );
        let machine = settings.machine();
        let earlier = Attempt::surviving(&workspace.attempts(), &machine);
        let mut slots = Vec::new();
        for (offer, run) in offers.into_iter().zip(runs) {
            let choice = discovery
                .history(&offer.key())
                .and_then(|history| history.latest().choice);
            if (run.choice == Some(Choice::Forgotten) && run.choice != choice)
                || (run.how() == Some(How::Quit) && run.last_alive > discovery.machine.now)
            {
                ui.say(&format!(
                    "left out {}: it was quit or forgotten while pfr waited",
                    offer.name()
                ));
            } else {
                slots.push(Slot::new(
                    offer,
                    &run,
                    &earlier,
                    settings.filter.force_reopen,
                ));
            }
        }
        let queued = slots
            .iter()
            .filter(|slot| slot.is_queued)
            .map(|slot| &slot.offer.session);
        let (count, max) = (queued.clone().count(), settings.opening.max);
        ensure!(
            count <= max,
            "refusing to open {count} sessions, more than --max {max}; pass --max {count}, or choose with --pick"
        );
        let picked: Vec<_> = (queued.clone())
            .filter(|session| session.verdict() == Verdict::Maybe)
            .collect();
        if !picked.is_empty() {
            // So that another cut offers them again. A ledger that cannot be written has been reported.
            let _ = discovery.record(picked, &News::Chose(Choice::Picked(machine.now)));
        }

        let opener = Opener {
            settings,
            launchers,
            boot: machine.boot,
        };
        let mut layout = Layout::plan(
            &Vec::from_iter(queued),
            driver,
            settings,
            launchers,
            &workspace.attempts(),
        );
        let order = layout.order();
        slots.sort_by_cached_key(|slot| order.iter().position(|key| *key == slot.offer.key()));
        if count > 0 {
            let log = ui.start_log(&workspace.folder).filter(|_| count > 1);
            opener.open_helper_tabs(&mut layout, log, &earlier, ui);
        }
        while launchers.is_asking() && opener.open_next_tabs(&mut slots, &mut layout) {}
        Ok(Self {
            opener,
            driver,
            slots,
            layout,
            workspace,
        })
    }

    fn drivers(&self) -> Vec<&'static Driver> {
        let mut drivers = Vec::from_iter(self.layout.terminals.iter().map(|tabs| tabs.driver));
        drivers.dedup_by_key(|driver| driver.name);
        drivers
    }

    /// Starts the agents and follows them. `offers` are its sessions, with all that the shell has told.
    pub fn finish(mut self, offers: &[Offer], ui: &Ui) -> Opened {
        let (drivers, interruptible) = (self.drivers(), interrupt::catch());
        for slot in &mut self.slots {
            if let Some(offer) = offers.iter().find(|it| it.key() == slot.offer.key()) {
                slot.offer = offer.clone();
            }
            if let Some(obstacle) = slot.offer.obstacle().filter(|_| slot.is_to_be_started()) {
                slot.withdraw(Finding::new(State::Skipped, obstacle.to_string()));
            }
        }
        let count = self.slots.iter().filter(|it| it.is_to_be_started()).count();
        if count > 0 {
            let names = Vec::from_iter(drivers.iter().map(|driver| driver.name)).join(" and ");
            ui.say(&format!("opening {count} session(s) with {names}"));
        }
        let mut progress = Progress::new(ui, self.slots.len());
        self.opener
            .drive(&mut self.slots, &mut self.layout, &mut progress);
        progress.finish();
        record_layout(&self.slots, self.opener.settings);
        Opened {
            driver: drivers.first().copied().unwrap_or(self.driver),
            attach_commands: lead_to_the_neediest(&self.slots, &self.layout),
            slots: self.slots,
            neighbours: self.layout.neighbours,
            _workspace: self.workspace,
            _interruptible: interruptible,
        }
    }
}

/// In each group of tabs, such as a tmux session; the neediest of all comes first.
fn lead_to_the_neediest(slots: &[Slot], layout: &Layout) -> Vec<String> {
    let mut slots = Vec::from_iter(slots);
    slots.sort_by_key(|slot| {
        (
            slot.finding.state.min(State::Running),
            slot.attention().is_empty(),
        )
    });
    let mut groups = HashSet::new();
    let lead = |slot: &Slot| {
        let (at, tab) = (slot.terminal?, &slot.follower.as_ref()?.handle);
        let is_first = groups.insert((at, tab.group().to_owned()));
        is_first.then(|| layout.terminals[at].terminal.lead_to(tab))?
    };
    slots.into_iter().filter_map(lead).collect()
}

/// So that they find their places after a second loss too. The ledger has reported a full disk.
fn record_layout(slots: &[Slot], settings: &Settings) {
    let on_screen = |slot: &Slot| {
        let follower = slot.follower.as_ref()?;
        let receipt = follower.attempt.receipt()?;
        Some(OnScreen {
            key: slot.offer.key(),
            opened_at: Some(follower.launched()),
            process: receipt.tab,
            clue: Clue::Place(receipt.place),
        })
    };
    let open: Vec<_> = slots.iter().filter_map(on_screen).collect();
    record::save(&open, &record::look(&open, settings), settings).ok();
}

impl Opened {
    pub fn report(&self, settings: &Settings) -> Report {
        let entry = |slot: &Slot| {
            let entry = Entry::new(&slot.offer, &slot.finding);
            Entry {
                tab: slot
                    .follower
                    .as_ref()
                    .map(|follower| follower.handle.place.clone())
                    .unwrap_or_default(),
                attention: slot.attention(),
                other_account: ui::reason::account(&slot.offer.account, &settings.home)
                    .unwrap_or_default(),
                open_ok: slot.was_opened(),
                verified: entry.verified && (settings.opening.verify || !slot.was_opened()),
                ..entry
            }
        };
        Report::new(
            self.driver.name,
            settings.opening.terminal.windows,
            self.slots.iter().map(entry).collect(),
            self.neighbours.clone(),
        )
    }

    fn tabs(&self) -> Vec<Handle> {
        let opened = self.slots.iter().filter(|slot| slot.was_opened());
        opened
            .filter_map(|slot| Some(slot.follower.as_ref()?.handle.clone()))
            .collect()
    }

    /// Shows and saves the report. Returns whether every session is verified.
    pub fn conclude(self, report: &Report, settings: &Settings, ui: &Ui, retry: &str) -> bool {
        ui::outcome::show(ui, report, &settings.home, retry);
        let path = settings.state_dir.join("last-report.json");
        match report.save(&path) {
            Ok(()) => ui.detail("report", &text::short_path(&path, &settings.home)),
            Err(error) => ui.warn(&format!("{error:#}")),
        }
        for command in &self.attach_commands {
            ui.field("attach with", command);
        }
        report.is_success() && !interrupt::is_requested()
    }
}

impl Opener<'_> {
    fn open_helper_tabs(
        &self,
        layout: &mut Layout,
        log: Option<PathBuf>,
        earlier: &[(Attempt, Ticket, Receipt)],
        ui: &Ui,
    ) {
        let (settings, opening) = (self.settings, &self.settings.opening);
        let quoted = |path: &Path| shell_word(&path.to_string_lossy());
        let is_open = |title: &str| {
            earlier.iter().any(|(_, ticket, receipt)| {
                ticket.title == title && !matches!(receipt.stage, Stage::Exited { .. })
            })
        };
        // Where every session has its own place, one more tab would be in the way.
        let strays = layout.terminal_of_strays();
        let status = log
            .filter(|_| opening.status_tab && strays.is_some())
            .map(|log| (STATUS_TAB, format!("tail -n +1 -F {}", quoted(&log))));
        let mail = opening
            .agent_mail
            .as_ref()
            .and_then(|name| settings.environment.find(name))
            .map(|path| ("agent mail", quoted(&path)));
        let tabs = &mut layout.terminals[strays.unwrap_or(0)];
        let helpers = status.into_iter().chain(mail);
        let helpers: Vec<_> = helpers.filter(|(title, _)| !is_open(title)).collect();
        tabs.terminal.expect_tabs(helpers.len());
        for (title, command) in helpers {
            let label = Label::anywhere(title, &settings.home);
            let ticket = self.ticket(title, &settings.home.to_string_lossy(), &command, None);
            if let Err(error) = tabs.open(&label, &ticket) {
                ui.warn(&format!("could not open the {title} tab: {error:#}"));
            }
        }
    }

    fn ticket(
        &self,
        title: &str,
        directory: &str,
        launcher: &str,
        program: Option<PathBuf>,
    ) -> Ticket {
        Ticket {
            boot: self.boot.clone(),
            supervisor: Status::of(std::process::id()).map(|status| status.id),
            shell: self.launchers.shell.clone(),
            directory: directory.into(),
            launcher: launcher.into(),
            title: title.into(),
            program_folder: program.and_then(|path| Some(path.parent()?.to_owned())),
            session: None,
            closes_if_unused: false,
        }
    }
}

/// One line of shell for each session, and nothing else on stdout. Returns whether none was skipped.
pub fn print(settings: &Settings, launchers: &Launchers, ui: &Ui, offers: &[Offer]) -> bool {
    let mut offers = offers.to_vec();
    order(&mut offers, settings);
    offers.retain(|offer| settings.filter.force_reopen || !offer.is_running());
    let mut is_complete = true;
    for offer in &offers {
        match offer
            .obstacle()
            .cloned()
            .map_or_else(|| launchers.printable(offer), Err)
        {
            Ok(command) => ui::print(&format!(
                "cd {} && {command}\n",
                text::shell_line_word(&offer.details.cwd)
            )),
            Err(obstacle) => {
                ui.warn(&format!("skipped {}: {obstacle}", offer.name()));
                is_complete = false;
            }
        }
    }
    is_complete
}
