//! Gets one tab opened and its receipt back, never starting the same thing twice.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use crate::cli::Settings;
use crate::open::attempt::{Attempt, Ticket};
use crate::system::interrupt;
use crate::terminal::{Driver, Handle, Position, Tab, Terminal};

/// A terminal can report an error for a tab that it did open.
const PATIENCE_AFTER_ERROR: Duration = Duration::from_secs(3);
/// After this many tabs in a row have failed, the terminal is taken to be out of order.
const MOST_FAILURES: u32 = 3;

pub struct Tabs<'a> {
    settings: &'a Settings,
    pub driver: &'static Driver,
    pub terminal: Box<dyn Terminal>,
    attempts: PathBuf,
    opened: usize,
    failures: Vec<String>,
}

/// What a terminal is told about a tab.
pub struct Label<'a> {
    pub title: &'a str,
    pub directory: &'a Path,
    /// The best first. Where the terminal refuses one, the next is tried.
    pub positions: &'a [Position<'a>],
}

impl<'a> Label<'a> {
    pub fn anywhere(title: &'a str, directory: &'a Path) -> Self {
        Self {
            title,
            directory,
            positions: &[Position::Anywhere],
        }
    }

    fn tab(&self, command: &'a [String], position: Position<'a>) -> Tab<'a> {
        Tab {
            title: self.title,
            directory: self.directory,
            command,
            position,
        }
    }

    fn open(&self, terminal: &mut dyn Terminal, command: &'a [String]) -> Result<Handle> {
        let at = |before: Result<_>, &position| {
            before.or_else(|_| terminal.open(&self.tab(command, position)))
        };
        self.positions
            .iter()
            .fold(Err(anyhow!("it has no position")), at)
    }
}

impl<'a> Tabs<'a> {
    pub fn new(
        settings: &'a Settings,
        driver: &'static Driver,
        terminal: Box<dyn Terminal>,
        attempts: PathBuf,
    ) -> Self {
        Self {
            settings,
            driver,
            terminal,
            attempts,
            opened: 0,
            failures: Vec::new(),
        }
    }

    /// Waiting for each receipt is also what keeps the tabs in order. Where that is not needed, a
    /// session's receipt is looked for at its turn.
    pub fn open(&mut self, label: &Label, ticket: &Ticket) -> Result<(Attempt, Handle)> {
        if let Some(last) = self.failures.get(MOST_FAILURES as usize - 1) {
            bail!("{last}");
        }
        if self.opened > 0 {
            std::thread::sleep(self.settings.opening.delay);
        }
        let usual = self.try_once(label, ticket, |terminal, tab| {
            Some(label.open(terminal, tab.command))
        });
        let opened = usual
            .expect("every terminal has a usual way")
            .or_else(|error| {
                let another = (!interrupt::is_requested())
                    .then(|| self.try_once(label, ticket, Terminal::open_another_way));
                match another.flatten() {
                    Some(outcome) => {
                        outcome.map_err(|second| anyhow!("{error:#}; then {second:#}"))
                    }
                    None => Err(error),
                }
            });
        match &opened {
            Ok(_) => (self.opened, self.failures) = (self.opened + 1, Vec::new()),
            Err(error) => self.failures.push(format!("{error:#}")),
        }
        opened
    }

    /// Tabs of sessions, each at its best position. Gives those that were made, from the first.
    pub fn open_together(&mut self, wanted: &[(Label, &Ticket)]) -> Vec<(Attempt, Handle)> {
        let issue = |(_, ticket): &(_, &Ticket)| Attempt::issue(&self.attempts, ticket).ok();
        let attempts = Vec::from_iter(wanted.iter().map_while(issue));
        let commands = Vec::from_iter(attempts.iter().map(|it| self.command(it)));
        let tabs = (wanted.iter().zip(&commands))
            .map(|((label, _), command)| label.tab(command, label.positions[0]));
        let mut handles = self.terminal.open_together(&Vec::from_iter(tabs));
        // An error does not mean that no tab was made.
        let has_tab = Vec::from_iter(attempts.iter().skip(handles.len()).map(|it| !it.void()));
        handles.extend(has_tab.iter().map_while(|it| it.then(Handle::default)));
        attempts.into_iter().zip(handles).collect()
    }

    /// Whether the last tab was opened, and the next need not wait for it.
    pub fn can_open_together(&self) -> bool {
        let is_in_order = self.opened > 0 && self.failures.is_empty();
        is_in_order && self.needs_no_receipt() && self.settings.opening.delay.is_zero()
    }

    fn needs_no_receipt(&self) -> bool {
        self.settings.opening.verify && self.terminal.opens_at_once()
    }

    fn command(&self, attempt: &Attempt) -> [String; 3] {
        let words = [&self.settings.program, Path::new("__tab"), &attempt.folder];
        words.map(|word| word.to_string_lossy().into_owned())
    }

    /// A login shell in the label's directory, or in the home folder if that has gone.
    pub fn open_shell(&mut self, label: &Label, shell: &str) -> Option<Handle> {
        let script = r#"cd "$1" 2>/dev/null || cd; exec "$0" -l"#;
        let command = [
            "/bin/sh",
            "-c",
            script,
            shell,
            &label.directory.to_string_lossy(),
        ]
        .map(String::from);
        let is_in_order = self.failures.len() < MOST_FAILURES as usize;
        is_in_order.then(|| label.open(self.terminal.as_mut(), &command).ok())?
    }

    fn try_once(
        &mut self,
        label: &Label,
        ticket: &Ticket,
        open: impl FnOnce(&mut (dyn Terminal + 'static), &Tab) -> Option<Result<Handle>>,
    ) -> Option<Result<(Attempt, Handle)>> {
        let attempt = match Attempt::issue(&self.attempts, ticket) {
            Ok(attempt) => attempt,
            Err(error) => return Some(Err(error)),
        };
        let command = self.command(&attempt);
        let said = open(
            self.terminal.as_mut(),
            &label.tab(&command, Position::Anywhere),
        );
        let can_wait = ticket.session.is_some() && self.needs_no_receipt();
        if let Some(Ok(handle)) = said.as_ref().filter(|_| can_wait) {
            return Some(Ok((attempt, handle.clone())));
        }
        let patience = match said {
            Some(Ok(_)) => self.settings.opening.patience.max(PATIENCE_AFTER_ERROR),
            Some(Err(_)) => PATIENCE_AFTER_ERROR,
            None => Duration::ZERO,
        };
        let start = Instant::now();
        while attempt.receipt().is_none()
            && start.elapsed() < patience
            && !interrupt::is_requested()
        {
            std::thread::sleep(Duration::from_millis(2));
        }
        Some(match (attempt.void(), said?) {
            (false, handle) => Ok((attempt, handle.unwrap_or_default())),
            (true, Err(error)) => Err(error),
            (true, Ok(_)) => Err(anyhow!(
                "the terminal started nothing within {:.0} s",
                start.elapsed().as_secs_f64()
            )),
        })
    }
}
