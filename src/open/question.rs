//! Answers the question of how to resume, the only one that pfr ever answers.

use std::time::{Duration, Instant};

use super::screen::Screen;
use crate::agent::dialogs::{self, Dialog, Kind};
use crate::cli::ResumeDialog;
use crate::terminal::{Handle, Key, Terminal};

/// How long a key gets to show its effect.
const EFFECT: Duration = Duration::from_secs(4);
const MOST_MOVES: u32 = 3;

pub struct Answerer {
    policy: ResumeDialog,
    moves: u32,
    /// The distance to the option when the selection was last moved, and when that was.
    moved: Option<(isize, Instant)>,
    /// The answer is sent once: a second one could land in the conversation.
    answered: Option<(&'static str, Instant)>,
}

impl Answerer {
    pub fn new(policy: ResumeDialog) -> Self {
        Self {
            policy,
            moves: 0,
            moved: None,
            answered: None,
        }
    }

    pub fn note(&self) -> Option<String> {
        self.answered
            .map(|(option, _)| format!("answered the resume question: {option}"))
    }

    /// Takes the next step, if `dialog` is the resume question. Returns whether it may yet go away.
    pub fn answer(
        &mut self,
        dialog: &Dialog,
        screen: &mut Screen,
        terminal: &dyn Terminal,
        handle: &Handle,
    ) -> bool {
        let option = match (dialog.kind, self.policy) {
            (
                Kind::Resume {
                    summary: Some(summary),
                    ..
                },
                ResumeDialog::Summary,
            ) => summary,
            (Kind::Resume { full, .. }, ResumeDialog::Full | ResumeDialog::Summary) => full,
            _ => return false,
        };
        if let Some((_, time)) = self.answered {
            return time.elapsed() < EFFECT;
        }
        screen.read(terminal, handle);
        let is_still_open = screen.dialog(std::slice::from_ref(dialog)).is_some();
        let steps = screen
            .text()
            .filter(|_| is_still_open)
            .and_then(|text| dialogs::steps_to(text, option));
        match (steps, self.moved) {
            (None, _) => !is_still_open,
            (Some(0), _) => self.confirm(option, Key::Enter, terminal, handle),
            (Some(steps), Some((before, time))) if steps == before => time.elapsed() < EFFECT,
            (Some(steps), _) => {
                let key = if steps < 0 { Key::Up } else { Key::Down };
                (self.moves, self.moved) = (self.moves + 1, Some((steps, Instant::now())));
                self.moves <= MOST_MOVES && terminal.send(handle, &vec![key; steps.unsigned_abs()])
            }
        }
    }

    /// Where the screen cannot be read: Escape resumes in full, and harms no other dialog.
    pub fn escape(&mut self, terminal: &dyn Terminal, handle: &Handle) -> bool {
        match self.answered {
            Some((_, time)) => time.elapsed() < EFFECT,
            None => {
                self.policy == ResumeDialog::Full
                    && self.confirm("Escape", Key::Escape, terminal, handle)
            }
        }
    }

    fn confirm(
        &mut self,
        option: &'static str,
        key: Key,
        terminal: &dyn Terminal,
        handle: &Handle,
    ) -> bool {
        let sent = terminal.send(handle, &[key]);
        self.answered = sent.then(|| (option, Instant::now()));
        sent
    }
}
