//! Foreign text: decoding it, and making it safe for a screen or a shell.

mod edited;
mod shell;

use std::path::Path;

pub use self::edited::{from_json, from_utf8};
pub use self::shell::{loose_words, shell_command, shell_line_word, shell_pieces, shell_word};
use crate::model::Span;

/// Whether a character could move the cursor, start an escape sequence or reorder a line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The words of `text` on one line, without escape sequences or control characters.
pub fn one_line(text: &str) -> String {
    if is_plain(text) && !text.contains("  ") {
        return text.trim().into();
    }
    let plain = console::strip_ansi_codes(text);
    let words = plain.split(|c: char| c.is_whitespace() || is_unprintable(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// `text` with its spacing kept and each control character spelled out.
pub fn escaped(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The first `limit` characters of `text` on one line.
pub fn excerpt(text: &str, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit * 16)];
    let mut line = one_line(start);
    if line.len() > limit {
        line = line.chars().take(limit).collect();
    }
    line
}

/// Most text is, and then needs no work.
fn is_plain(text: &str) -> bool {
    text.bytes()
        .fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

/// A path for people to read, with `~` for the home folder.
pub fn short_path(path: &Path, home: &Path) -> String {
    escaped(&match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    })
}

/// A length of time in its largest sensible unit, such as `40 min`.
pub fn duration(span: Span) -> String {
    match span.as_seconds_f64().max(0.0) {
        seconds @ ..90.0 => format!("{seconds:.0} s"),
        seconds @ ..5400.0 => format!("{:.0} min", seconds / 60.0),
        seconds @ ..172_800.0 => format!("{:.0} h", seconds / 3600.0),
        seconds => format!("{:.0} days", seconds / 86400.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_survives() {
        let hostile = "a\x1b[2Jb\x07\r\n\u{9b}c\u{202e}d\u{2028}e";
        assert!(!one_line(hostile).contains(is_unprintable));
        assert!(!escaped(hostile).contains(is_unprintable));
        assert_eq!(one_line(" fix\n\tthe \x1b[31mbug\x1b[0m "), "fix the bug");
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt(&"日本語".repeat(100), 4), "日本語日");
    }
}
