//! One file for each command. `main` picks one.

pub mod doctor;
pub mod forget;
pub mod hook;
mod last_list;
pub mod list;
mod names;
pub mod prune;
pub mod recover;
pub mod restore;
pub mod sets;
pub mod setup;
pub mod watch;

use anyhow::Result;
use console::Term;

use self::last_list::Recorder;
use crate::cli::{DriverChoice, Flags, Settings};
use crate::discover::{self, Discovery, Observer};
use crate::model::{Account, Moment, Offer};
use crate::open::command::Launchers;
use crate::plan::Listing;
use crate::ui::{self, Layout, Ui, brief};

#[derive(Clone, Copy)]
pub enum Exit {
    /// All that was asked for is verified, or there was nothing to do.
    Done = 0,
    Incomplete = 1,
    WrongCall = 2,
}

impl Exit {
    pub fn done_if(is_complete: bool) -> Self {
        if is_complete {
            Self::Done
        } else {
            Self::Incomplete
        }
    }
}

/// Why sessions are shown.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    ToChooseFrom,
    ToBeOpened,
    /// The numbers of the list before stay good, so that one row after another can be restored.
    Named,
}

/// What every command has to hand.
pub struct Context<'a> {
    pub flags: &'a Flags,
    pub settings: &'a Settings,
    pub launchers: Launchers<'a>,
    pub ui: Ui,
}

impl<'a> Context<'a> {
    pub fn new(flags: &'a Flags, settings: &'a Settings) -> Self {
        let (launchers, ui) = (
            Launchers::new(settings),
            Ui::new(&settings.environment, flags.verbose),
        );
        Self {
            flags,
            settings,
            launchers,
            ui,
        }
    }

    /// For a command that shows no resume command.
    pub fn discover(&self) -> Discovery<'a> {
        let begun = discover::begin(self.settings, self.settings.machine(), &[]);
        self.with_warnings(begun.finish(Observer::Command))
    }

    pub fn discover_to_open(&self, also: &[(&str, Account)]) -> Discovery<'a> {
        self.discover_and(also, |_| ()).0
    }

    /// The login shell is slow, so it is asked alongside the scan if the markers show a loss.
    /// `work` is done while the disk takes the evidence.
    pub fn discover_and<T>(
        &self,
        also: &[(&str, Account)],
        work: impl FnOnce(&Discovery) -> T,
    ) -> (Discovery<'a>, T) {
        let begun = discover::begin(self.settings, self.settings.machine(), also);
        let (launchers, lost) = (&self.launchers, Vec::from_iter(begun.likely_lost()));
        launchers.limit_to(begun.agents());
        let (discovery, ()) = rayon::join(
            || begun.look(Observer::Command),
            || launchers.ask_about(lost),
        );
        let (discovery, mut saved) = (self.with_warnings(discovery), Ok(()));
        let done = rayon::in_place_scope(|scope| {
            scope.spawn(|_| saved = discovery.save_evidence());
            work(&discovery)
        });
        if let Err(error) = saved {
            self.ui.warn(&format!("{error:#}"));
        }
        (discovery, done)
    }

    fn with_warnings(&self, discovery: Discovery<'a>) -> Discovery<'a> {
        (discovery.warnings.iter()).for_each(|warning| self.ui.warn(warning));
        discovery
    }

    pub fn warn_of_a_silent_shell(&self) {
        if let Some(failure) = self.launchers.failure() {
            self.ui.warn(&format!(
                "{failure}; the commands shown leave out your aliases, and tabs may stick in shell start-up"
            ));
        }
    }

    /// Printing opens nothing, so it needs no consent, and a dry run does it too.
    pub fn only_prints(&self) -> bool {
        matches!(self.settings.opening.driver, DriverChoice::Print)
    }

    fn is_listed_briefly(&self) -> bool {
        self.ui.is_brief && !self.only_prints()
    }

    /// On a terminal, the sessions themselves. They need nothing of the login shell.
    fn begin_list<'o>(&self, drafts: impl IntoIterator<Item = &'o Offer>, listed: Listed) {
        if !self.is_listed_briefly() {
            return;
        }
        let layout = self.layout(&Term::stdout());
        let rows = brief::order(Vec::from_iter(drafts));
        if listed == Listed::ToChooseFrom {
            Recorder::new(self.settings).add(&rows);
        }
        ui::print(&match listed {
            Listed::ToChooseFrom => layout.brief(&rows, ui::height()),
            Listed::Named if self.flags.dry_run => ui::lines(layout.rows(&rows, true)),
            _ => ui::lines(layout.losses(&rows)),
        });
    }

    /// What `begin_list` has left: their problems, or else the whole list with its commands.
    fn end_list<'o>(&self, offers: impl IntoIterator<Item = &'o Offer>, listed: Listed) {
        // Where the commands are to be printed, stdout is theirs alone.
        let will_print =
            self.only_prints() || (!self.flags.dry_run && self.settings.driver().0.is_none());
        let layout = self.layout(&if will_print {
            Term::stderr()
        } else {
            Term::stdout()
        });
        let mut rows = Vec::from_iter(offers);
        let entries = layout.entries(&rows, 1, |offer| &offer.command);
        if self.is_listed_briefly() {
            rows = brief::order(rows);
            ui::print(&match listed {
                Listed::ToChooseFrom => layout.problems_by_row(&rows) + "\n",
                _ => layout.problems_by_name(&rows),
            });
            self.ui.log(&entries);
        } else if will_print {
            self.ui
                .line(&console::strip_ansi_codes(&format!("\n{entries}")));
        } else {
            ui::print(&format!("\n{entries}\n"));
            self.ui.log(&entries);
        }
        if listed != Listed::Named && !self.is_listed_briefly() {
            Recorder::new(self.settings).add(&rows);
        }
    }

    pub fn layout(&self, stream: &Term) -> Layout<'a> {
        Layout {
            home: &self.settings.home,
            now: Moment::now(),
            width: self.ui.width(stream),
        }
    }
}

fn print_json(offers: &[Offer], closed: impl Iterator<Item = Offer>) -> Result<Exit> {
    ui::print_json(&Listing::new(offers, closed)).map(|()| Exit::Done)
}
