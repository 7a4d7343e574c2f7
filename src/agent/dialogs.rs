//! Recognises an agent's dialogs on a screen.
//!
//! A conversation can quote any of their words. But a dialog takes the place of the input box at
//! the bottom of the screen, so only text with no input box below it counts.

pub struct Dialog {
    /// What the report calls it.
    pub name: &'static str,
    /// The start of one of its lines.
    pub heading: &'static str,
    /// What the user has to do.
    pub advice: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Only the user may answer it.
    Other,
    /// It will stop every session of the account. Its words may stand anywhere in a status line.
    Login,
    /// The option that keeps the whole conversation, and the one that summarises it.
    Resume {
        full: &'static str,
        summary: Option<&'static str>,
    },
}

impl Dialog {
    pub const fn new(name: &'static str, heading: &'static str, advice: &'static str) -> Self {
        let kind = Kind::Other;
        Self {
            name,
            heading,
            advice,
            kind,
        }
    }

    pub const fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

/// The question whether to trust a project's files.
pub const fn folder_trust(heading: &'static str) -> Dialog {
    Dialog::new("folder trust", heading, "say whether you trust the folder")
}

pub const fn login(heading: &'static str) -> Dialog {
    Dialog::new("login", heading, "log in").of_kind(Kind::Login)
}

const POINTERS: [char; 4] = ['❯', '›', '>', '●'];
/// The most lines that a dialog's heading is from the bottom.
const HEIGHT: usize = 24;

/// The dialog that is open, the lowest if the screen holds the remains of another.
pub fn showing<'a>(dialogs: &'a [Dialog], screen: &str) -> Option<&'a Dialog> {
    bottom(screen).iter().rev().find_map(|line| {
        let line = without_number(line.trim_start_matches(|c: char| !c.is_alphanumeric()));
        dialogs.iter().find(|dialog| match dialog.kind {
            Kind::Login => line.contains(dialog.heading),
            _ => line.starts_with(dialog.heading),
        })
    })
}

/// How many lines down from the selected option the one that starts with `option` is.
pub fn steps_to(screen: &str, option: &str) -> Option<isize> {
    let lines = bottom(screen);
    let selected = lines.iter().rposition(|line| line.starts_with(POINTERS))?;
    let is_option = |line: &&str| {
        // Two spaces set off a description.
        let text = without_number(label(line)).split("  ").next();
        let rest = text.and_then(|text| text.strip_prefix(option));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
    };
    let wanted = lines.iter().rposition(is_option)?;
    // An option's description may wrap, so numbers count where there are any.
    match [wanted, selected].map(|at| number(label(lines[at]))) {
        [Some(wanted), Some(selected)] => Some(wanted - selected),
        _ => Some(wanted.cast_signed() - selected.cast_signed()),
    }
}

fn label(line: &str) -> &str {
    line.trim_start_matches(POINTERS).trim_start()
}

/// The last lines of the screen, trimmed, as far up as the lowest input box.
fn bottom(screen: &str) -> Vec<&str> {
    let frame = |c: char| c.is_whitespace() || c == '│';
    let lines = screen.lines().map(|line| line.trim_matches(frame));
    let mut lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let is_input_box = |three: &[&str]| {
        let is_rule =
            |line: &str| line.contains("───") || line.contains("▄▄▄") || line.contains("▀▀▀");
        is_rule(three[0]) && three[1].starts_with(POINTERS) && is_rule(three[2])
    };
    let after_box = lines
        .windows(3)
        .rposition(is_input_box)
        .map_or(0, |at| at + 3);
    lines.split_off(after_box.max(lines.len().saturating_sub(HEIGHT)))
}

fn number(line: &str) -> Option<isize> {
    line.split_once(". ")?.0.parse::<u8>().ok().map(isize::from)
}

fn without_number(line: &str) -> &str {
    match line.split_once(". ") {
        Some((_, label)) if number(line).is_some() => label,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(screen: &str) -> Option<&'static str> {
        let dialogs = crate::agent::named("claude").unwrap().spec().dialogs;
        showing(dialogs, screen).map(|dialog| dialog.name)
    }

    #[test]
    fn words_in_the_conversation_are_not_a_dialog() {
        let dialog = " Trust this folder?\n ❯ No, exit\n   Yes, I trust this folder\n";
        assert_eq!(name(dialog), Some("folder trust"));
        assert_eq!(
            name(&format!("{dialog}─────\n❯ \n─────\n  auto mode on\n")),
            None
        );
    }

    #[test]
    fn an_option_is_found_by_its_text() {
        let screen = "❯ hello\n  Resume this conversation?\n    1. Resume\n  ❯ 2. Start anew  Claude can\n  look it up\n";
        assert_eq!(steps_to(screen, "Resume"), Some(-1));
        let screen =
            "❯ 1. Resume from summary (recommended)\n  instant\n  2. Resume full session as-is\n";
        assert_eq!(steps_to(screen, "Resume full session as-is"), Some(1));
        assert_eq!(steps_to(screen, "Resume from summary"), Some(0));
        assert_eq!(steps_to(screen, "Resume"), None);
    }
}
