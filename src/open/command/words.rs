//! Splits one simple shell command into words, keeping each as it was written.

use crate::system::secrets;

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
pub fn split(text: &str) -> Option<Vec<Word>> {
    let (mut raws, mut open) = (vec![String::new()], Vec::new());
    let mut characters = text.trim().chars();
    while let Some(c) = characters.next() {
        let raw = raws.last_mut()?;
        match (open.last(), c) {
            (Some(&end), _) if c == end => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => {
                raw.extend([c, characters.next()?]);
                continue;
            }
            (_, '(') if raw.ends_with(['$', '=']) => open.push(')'),
            (_, '`') => open.push(c),
            (Some('"'), _) => {}
            (_, '\'' | '"') => open.push(c),
            (None, ' ' | '\t') => {
                raws.push(String::new());
                continue;
            }
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\n' | '#') => return None,
            _ => {}
        }
        raw.push(c);
    }
    let word = |raw: String| {
        Some(Word {
            value: shlex::split(&raw)?.join(" "),
            raw,
        })
    };
    open.is_empty().then(|| {
        raws.into_iter()
            .filter(|raw| !raw.is_empty())
            .map(word)
            .collect()
    })?
}

/// A command with the words left out that may hold a key.
pub fn masked(command: &str) -> String {
    let mask = |word: Word| {
        let value = &word.value;
        let gives_secret = |(at, _): (usize, _)| {
            !value[at + 1..].starts_with('$') && secrets::is_in(&value[..at], &value[at + 1..])
        };
        let is_secret = value.contains("{\"") || value.match_indices('=').any(gives_secret);
        match value
            .split_once('=')
            .filter(|(name, _)| !name.contains('{'))
        {
            _ if !is_secret => word.raw,
            Some((name, _)) => format!("{name}=…"),
            None => "…".into(),
        }
    };
    let words = split(command).map(|words| Vec::from_iter(words.into_iter().map(mask)).join(" "));
    secrets::masked(words.as_deref().unwrap_or(command))
}
