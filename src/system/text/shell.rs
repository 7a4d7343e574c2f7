//! Quotes words for a shell, and finds the words in text that was written for one.

use super::is_unprintable;

/// One word for bash, zsh and fish alike.
pub fn shell_word(word: &str) -> String {
    let word = word.replace('\0', "");
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

pub fn shell_command(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
}

/// As `shell_word`, and safe to show on one line: `printf` gives back what cannot be shown.
pub fn shell_line_word(word: &str) -> String {
    if !word.contains(is_unprintable) {
        return shell_word(word);
    }
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._ ".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    // A substitution drops final newlines, and after a directory `/.` changes nothing.
    let end = if word.ends_with('\n') && word.starts_with('/') {
        "/."
    } else {
        ""
    };
    format!(
        "\"$(printf '{}{end}')\"",
        word.bytes().map(spell).collect::<String>()
    )
}

/// Cuts `text` into words, as they were written, and the characters that end them. Quotes and
/// substitutions hold a word together, unless they are never closed.
pub fn shell_pieces(mut text: &str, ends_word: fn(char) -> bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let piece;
        (piece, text) = text.split_at(word_length(text, ends_word).max(first.len_utf8()));
        Some(piece)
    })
}

fn word_length(text: &str, ends_word: fn(char) -> bool) -> usize {
    let (mut characters, mut awaited) = (text.char_indices(), Vec::new());
    while let Some((at, c)) = characters.next() {
        let if_closed_by = |end: char| text[at + 1..].contains(end).then_some(end);
        match (awaited.last(), c) {
            (Some(&end), _) if c == end => drop(awaited.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            // fish substitutes without a `$`.
            (_, '(') if text[..at].ends_with(['$', '=']) => awaited.extend(if_closed_by(')')),
            (Some('"'), '\'') => {}
            (_, '`' | '\'' | '"') => awaited.extend(if_closed_by(c)),
            (None, _) if ends_word(c) => return at,
            _ => {}
        }
    }
    text.len()
}

/// Every word, also within quotes and substitutions, for text that is too intricate to follow.
pub fn loose_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`\\();&|".contains(c));
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_substitutions_hold_a_word_together() {
        let words = [
            r#"A="it's $(b "c d")""#,
            r"e\ f",
            "G=(h i)",
            "`j k`",
            "it's",
            "é",
        ];
        let text = words.join(" ");
        let pieces = shell_pieces(&text, char::is_whitespace);
        assert_eq!(Vec::from_iter(pieces.step_by(2)), words);
    }
}
