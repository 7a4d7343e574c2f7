//! An agent's side of the terminal: dialogs, the prompt, keys and the end of the session.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::{process, thread};

use rustix::termios::{self, InputModes, LocalModes, OptionalActions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::protocol::Dialog;
use crate::role::Role;

pub const RULE: &str = "────────────────────────────────────────";

#[derive(PartialEq)]
pub enum Ending {
    /// SIGUSR1 stands for the user typing `/exit`.
    Quit,
    Signal,
}

enum Input {
    Key(String),
    End(Ending),
}

pub struct Screen<'a> {
    role: &'a Role,
    pointer: char,
    inputs: Receiver<Input>,
}

impl<'a> Screen<'a> {
    pub fn new(role: &'a Role, pointer: char) -> Self {
        if let Ok(mut mode) = termios::tcgetattr(io::stdin()) {
            mode.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            mode.input_modes -= InputModes::ICRNL;
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &mode);
        }
        let (keys, inputs) = mpsc::channel();
        let endings = keys.clone();
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGUSR1]).unwrap();
        thread::spawn(move || {
            let quit = signals.forever().next() == Some(SIGUSR1);
            endings.send(Input::End(if quit { Ending::Quit } else { Ending::Signal }))
        });
        thread::spawn(move || {
            let mut bytes = [0; 256];
            while let Ok(count @ 1..) = io::stdin().read(&mut bytes) {
                for key in key_names(&String::from_utf8_lossy(&bytes[..count])) {
                    let _ = keys.send(Input::Key(key));
                }
            }
        });
        Self {
            role,
            pointer,
            inputs,
        }
    }

    /// Returns once the dialog has been answered.
    pub fn ask(&self, dialog: &Dialog) {
        let mut focus = dialog.focus;
        self.role.log("dialog");
        let choice = loop {
            let mut text = format!("{}\n", dialog.text);
            for (index, option) in dialog.options.iter().enumerate() {
                let pointer = if index == focus { self.pointer } else { ' ' };
                text += &format!("  {pointer} {option}\n");
            }
            draw(&format!("{text}  {}", dialog.footer));
            let key = self.key().unwrap_or_else(|_| process::exit(1));
            match key.as_str() {
                _ if dialog.stuck => {}
                "Up" => focus = focus.saturating_sub(1),
                "Down" => focus = (focus + 1).min(dialog.options.len() - 1),
                "Enter" => break dialog.options[focus].as_str(),
                "Escape" => break "Escape",
                _ => {}
            }
        };
        self.role.log(&format!("chose {choice}"));
    }

    /// Sits at the prompt until the session ends.
    pub fn prompt(&self, text: &str) -> Ending {
        draw(text);
        self.role.log("ready");
        loop {
            if let Err(ending) = self.key() {
                return ending;
            }
        }
    }

    fn key(&self) -> Result<String, Ending> {
        match self.inputs.recv().unwrap() {
            Input::Key(key) => {
                self.role.log(&format!("key {key}"));
                Ok(key)
            }
            Input::End(ending) => Err(ending),
        }
    }
}

fn draw(text: &str) {
    let _ = writeln!(io::stdout(), "\x1b[2J\x1b[H{text}");
}

fn key_names(mut typed: &str) -> Vec<String> {
    const NAMED: [(&str, &str); 5] = [
        ("\x1b[A", "Up"),
        ("\x1b[B", "Down"),
        ("\x1b", "Escape"),
        ("\r", "Enter"),
        ("\n", "Enter"),
    ];
    let mut names = Vec::new();
    while !typed.is_empty() {
        let character = &typed[..typed.ceil_char_boundary(1)];
        let named = NAMED.iter().find(|(bytes, _)| typed.starts_with(bytes));
        let (bytes, name) = named.copied().unwrap_or((character, character));
        names.push(name.into());
        typed = &typed[bytes.len()..];
    }
    names
}
