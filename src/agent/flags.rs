//! Reads an agent's command line by its table of flags, which says what each does to a session.

use std::ops::Range;

use crate::model::Launch;
use crate::system::secrets;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Harmless,
    Restricts,
    /// Sets how much is allowed. These values allow no more than the agent's default does.
    Mode(&'static [&'static str]),
    Grants,
    /// Turns the permission checks off.
    Bypass,
    Model,
    Effort,
    /// Brings in something that pfr cannot judge, such as a file of settings. So does any unknown flag.
    Configures,
    /// Opens another conversation, or none, or runs it elsewhere.
    Selects,
}

/// Whether a live session's flag is stored, to come back on resume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replay {
    Never,
    Always,
    /// Only its values that name files: inline JSON can hold a credential.
    Files,
}

/// A row lists flags as `--name|-n`, the first being the name that pfr uses. One that ends in `=`
/// takes a value; in `?`, one unless a flag follows; in `*`, every word up to the next flag.
pub type Table = &'static [(Effect, Replay, &'static str)];

#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub names: &'static str,
    pub takes: &'static str,
    pub effect: Effect,
    pub replay: Replay,
}

pub fn all(table: Table) -> impl Iterator<Item = Flag> {
    table.iter().flat_map(|&(effect, replay, row)| {
        row.split_ascii_whitespace().map(move |entry| {
            let (names, takes) = entry.split_at(entry.trim_end_matches(['=', '?', '*']).len());
            Flag {
                names,
                takes,
                effect,
                replay,
            }
        })
    })
}

#[derive(Clone, Debug)]
pub struct GivenFlag {
    pub name: String,
    pub values: Vec<String>,
    pub effect: Effect,
    pub replay: Replay,
    pub is_known: bool,
    /// Which of the arguments it was read from.
    pub span: Range<usize>,
}

impl GivenFlag {
    /// The flag that is the argument at `start`, with its values.
    fn parse(table: Table, arguments: &[String], start: usize) -> Self {
        let named = |name: &str| {
            let rows = table.iter().filter(|(.., row)| row.contains(name));
            let mut flags = rows.flat_map(|row| all(std::slice::from_ref(row)));
            flags.find(|flag| flag.names.split('|').any(|own| own == name))
        };
        let (argument, rest) = (&arguments[start], &arguments[start + 1..]);
        // `-nvalue` for a known short flag, or `--name=value`.
        let short = argument.split_at_checked(2).filter(|(short, value)| {
            !value.is_empty() && named(short).is_some_and(|flag| !flag.takes.is_empty())
        });
        let attached = short
            .map(|(name, value)| (name, value.trim_start_matches('=')))
            .or(argument.split_once('='));
        let name = attached.map_or(argument.as_str(), |(name, _)| name);
        let flag = named(name);
        let plain = rest.iter().take_while(|it| !it.starts_with('-')).count();
        let count = match flag.filter(|_| attached.is_none()).map(|flag| flag.takes) {
            Some("=") => rest.len().min(1),
            Some("?") => plain.min(1),
            Some("*") => plain,
            _ => 0,
        };
        let values = attached.map_or(rest[..count].to_vec(), |(_, value)| vec![value.into()]);
        let name = (flag.and_then(|flag| flag.names.split('|').next())).unwrap_or(name);
        // A table can name one key of a flag that sets many, as `--config:model`.
        let key = values.first().and_then(|it| it.split(['=', '.']).next());
        let flag = (key.and_then(|key| named(&format!("{name}:{}", key.trim())))).or(flag);
        Self {
            name: name.into(),
            values,
            effect: flag.map_or(Effect::Configures, |flag| flag.effect),
            replay: flag.map_or(Replay::Never, |flag| flag.replay),
            is_known: flag.is_some(),
            span: start..start + 1 + count,
        }
    }

    pub fn words(&self) -> Vec<String> {
        [std::slice::from_ref(&self.name), &self.values].concat()
    }

    /// Whether it can only take access away.
    pub fn restricts(&self) -> bool {
        match self.effect {
            Effect::Mode(narrow) => self
                .values
                .iter()
                .all(|value| narrow.contains(&value.as_str())),
            effect => effect == Effect::Restricts,
        }
    }

    pub fn is_inline(&self) -> bool {
        self.values.iter().any(|value| is_json(value))
    }
}

/// A command line after the program's name.
#[derive(Default)]
pub struct Given {
    pub flags: Vec<GivenFlag>,
    /// Subcommands, ids and prompts.
    pub words: Vec<String>,
}

/// Keys of inline settings that take something away from an agent.
const RESTRICTING_KEYS: [&str; 6] = [
    "\"tools\"",
    "\"disallowedTools\"",
    "\"permissions\"",
    "\"sandbox\"",
    "\"PreToolUse\"",
    "\"disable",
];

impl Given {
    pub fn parse(table: Table, arguments: &[String]) -> Self {
        let (mut given, mut next) = (Self::default(), 0);
        while let Some(argument) = arguments.get(next) {
            if argument == "--" {
                given.words.extend_from_slice(&arguments[next + 1..]);
                break;
            } else if argument.starts_with('-') {
                let flag = GivenFlag::parse(table, arguments, next);
                next = flag.span.end;
                given.flags.push(flag);
            } else {
                given.words.push(argument.clone());
                next += 1;
            }
        }
        given
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let flags = self.flags.iter().filter(move |flag| flag.name == name);
        flags.flat_map(|flag| &flag.values).map(String::as_str)
    }

    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).last()
    }

    /// The flags that come back on resume.
    pub fn launch(&self) -> Launch {
        let mut launch = Launch::default();
        // A keystroke can narrow the mode and leave no record, so a wide mode may be out of date.
        let is_kept = |flag: &&GivenFlag| {
            flag.replay != Replay::Never
                && (flag.restricts() || !matches!(flag.effect, Effect::Mode(_)))
        };
        for flag in self.flags.iter().filter(is_kept) {
            let mut words = flag.words();
            if flag.replay == Replay::Files {
                let inline = words.extract_if(1.., |value| is_json(value));
                let inline: String = inline.collect();
                if RESTRICTING_KEYS.iter().any(|key| inline.contains(key)) {
                    launch.unsaved_restriction = Some(flag.name.clone());
                }
                if words.len() == 1 {
                    continue;
                }
            }
            let has_secret = words.iter().any(|word| secrets::is_in("", word));
            if has_secret && matches!(flag.effect, Effect::Configures) {
                launch.unsaved_restriction = Some(flag.name.clone());
            } else if !launch.flags.contains(&words) {
                launch.flags.push(words);
            }
        }
        launch
    }
}

fn is_json(value: &str) -> bool {
    value.trim_start().starts_with('{')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(command_line: &str) -> Launch {
        let flags = crate::agent::named("claude").unwrap().spec().flags;
        Given::parse(flags, &shlex::split(command_line).unwrap()).launch()
    }

    #[test]
    fn prompts_and_selectors_are_never_kept() {
        let launch = kept(
            "--strict-mcp-config build --fork-session -r x --system-prompt --agent --add-dir a b",
        );
        assert_eq!(
            launch.flags,
            [vec!["--strict-mcp-config"], vec!["--add-dir", "a", "b"]]
        );
    }

    #[test]
    fn an_empty_tool_list_stays_empty() {
        assert_eq!(
            kept("--tools '' --agent=x").flags,
            [["--tools", ""], ["--agent", "x"]]
        );
    }

    #[test]
    fn inline_json_is_not_stored_and_a_restriction_in_it_is_remembered() {
        let launch = kept(r#"--mcp-config a.json '{"token":"s"}' --settings '{"permissions":{}}'"#);
        assert_eq!(launch.flags, [["--mcp-config", "a.json"]]);
        assert_eq!(launch.unsaved_restriction.as_deref(), Some("--settings"));
    }
}
