//! Reads an agent's command line, and picks the flags that may come back on resume.

use crate::model::Launch;

#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    None,
    /// One value, unless the next word is a flag.
    Optional,
    One,
    /// Every following word up to the next flag.
    Many,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Replay {
    Never,
    Always,
    /// Only its values that name files: inline JSON can hold a credential.
    Files,
}

pub struct Flag {
    /// The first is the one that pfr uses.
    pub names: &'static [&'static str],
    pub arity: Arity,
    pub replay: Replay,
}

impl Flag {
    pub const fn known(names: &'static [&'static str], arity: Arity) -> Self {
        let replay = Replay::Never;
        Self {
            names,
            arity,
            replay,
        }
    }

    pub const fn kept(names: &'static [&'static str], arity: Arity) -> Self {
        let replay = Replay::Always;
        Self {
            names,
            arity,
            replay,
        }
    }

    pub const fn kept_files(names: &'static [&'static str], arity: Arity) -> Self {
        let replay = Replay::Files;
        Self {
            names,
            arity,
            replay,
        }
    }
}

pub struct GivenFlag {
    pub name: String,
    pub values: Vec<String>,
    replay: Replay,
}

impl GivenFlag {
    pub fn words(&self) -> Vec<String> {
        [std::slice::from_ref(&self.name), &self.values].concat()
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
const RESTRICTING_KEYS: [&str; 4] = [
    "\"permissions\"",
    "\"sandbox\"",
    "\"PreToolUse\"",
    "\"disable",
];

impl Given {
    pub fn parse(known: &[Flag], arguments: &[String]) -> Self {
        let mut given = Self::default();
        let mut rest = arguments.iter().peekable();
        while let Some(argument) = rest.next() {
            if argument == "--" {
                given.words.extend(rest.by_ref().cloned());
            } else if !argument.starts_with('-') {
                given.words.push(argument.clone());
            } else {
                let (name, attached) = split(known, argument);
                let flag = known.iter().find(|flag| flag.names.contains(&name));
                let mut values = Vec::from_iter(attached.map(String::from));
                let mut next_value = || rest.next_if(|word| !word.starts_with('-')).cloned();
                match flag.filter(|_| attached.is_none()).map(|flag| flag.arity) {
                    None | Some(Arity::None) => {}
                    Some(Arity::Optional) => values.extend(next_value()),
                    Some(Arity::Many) => values.extend(std::iter::from_fn(next_value)),
                    Some(Arity::One) => values.extend(rest.next().cloned()),
                }
                given.flags.push(GivenFlag {
                    name: flag.map_or(name, |flag| flag.names[0]).to_owned(),
                    values,
                    replay: flag.map_or(Replay::Never, |flag| flag.replay),
                });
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
        for flag in self
            .flags
            .iter()
            .filter(|flag| flag.replay != Replay::Never)
        {
            let mut words = flag.words();
            if flag.replay == Replay::Files {
                let inline = words.extract_if(1.., |value| value.trim_start().starts_with('{'));
                let inline: String = inline.collect();
                if RESTRICTING_KEYS.iter().any(|key| inline.contains(key)) {
                    launch.unsaved_restriction = Some(flag.name.clone());
                }
                if words.len() == 1 {
                    continue;
                }
            }
            if !launch.flags.contains(&words) {
                launch.flags.push(words);
            }
        }
        launch
    }
}

/// `--name=value`, and `-nvalue` for a known short flag.
fn split<'a>(known: &[Flag], argument: &'a str) -> (&'a str, Option<&'a str>) {
    if let Some((short, value)) = argument.split_at_checked(2)
        && !value.is_empty()
        && known
            .iter()
            .any(|flag| flag.arity != Arity::None && flag.names.contains(&short))
    {
        return (short, Some(value.strip_prefix('=').unwrap_or(value)));
    }
    match argument.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (argument, None),
    }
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
