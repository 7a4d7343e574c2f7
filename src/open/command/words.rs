//! Splits one simple shell command into words, keeping each as it was written.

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
            .filter(|(name, _)| crate::system::secrets::is_name(name))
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
