//! Splits one simple shell command into words, keeping each as it was written.

use crate::system::{secrets, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// For the user's shell to expand.
    pub raw: String,
    /// Without its quotes.
    pub value: String,
}

impl Word {
    pub fn assignment(&self) -> Option<(&str, &str)> {
        self.value
            .split_once('=')
            .filter(|(name, _)| secrets::is_name(name))
    }
}

/// `None` for a list, a pipeline, a redirection or anything else that is more than one command.
pub fn split(command: &str) -> Option<Vec<Word>> {
    let ends_word = |c| " \t\n;&|<>()".contains(c);
    let word = |raw: &str| {
        let is_word = !raw.starts_with(ends_word) && !raw.starts_with('#');
        Some(Word {
            value: shlex::split(raw).filter(|_| is_word)?.join(" "),
            raw: raw.into(),
        })
    };
    let pieces = text::shell_pieces(command.trim(), ends_word);
    pieces
        .filter(|piece| ![" ", "\t"].contains(piece))
        .map(word)
        .collect()
}
