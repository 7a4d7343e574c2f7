//! Works out how an alias or function starts an agent, from its text alone.

use super::words::{self, Word};
use crate::agent::Spec;
use crate::agent::flags::{Given, GivenFlag};
use crate::open::shell::Answers;

/// These start the next word, and pass over any alias of it.
const PASS_THROUGH: [&str; 5] = ["env", "command", "exec", "builtin", "noglob"];
const ARGUMENTS: [&str; 6] = ["$@", "${@}", "$*", "$argv", "${argv}", "${argv[@]}"];
const SEPARATORS: [char; 4] = ['\n', ';', '&', '|'];
/// An alias of an alias is followed this far.
const DEPTH: usize = 4;

pub enum Definition {
    Expanded(Expansion),
    Intricate(Intricate),
}

/// As `A=1 sandbox --strict claude --verbose`.
#[derive(Default)]
pub struct Expansion {
    pub assignments: Vec<Word>,
    /// A sandbox or a runner, with its own arguments.
    pub wrapper: Vec<String>,
    /// A path or a package; none for the agent's bare name.
    pub program: Option<String>,
    /// Each with its text.
    pub flags: Vec<(GivenFlag, String)>,
    /// The shell would go on to the alias or function that has the agent's own name.
    pub calls_own_name: bool,
    /// Calling it by its name does no more and no less than this.
    pub is_callable: bool,
}

pub struct Intricate {
    pub text: String,
    /// Those that appear anywhere in it.
    pub flags: Vec<GivenFlag>,
    /// It does not plainly run the agent itself.
    pub may_wrap: bool,
    /// It stays in its directory and passes its arguments on, as far as can be told.
    pub is_callable: bool,
}

/// What `name` runs, the innermost first. Nothing if it is not defined, or is a short name for something else.
pub fn of(answers: &Answers, name: &str, spec: &Spec) -> Vec<Definition> {
    let function = || read(body(answers.function(name)?), true, name, spec);
    let Some(text) = answers.alias(name) else {
        return Vec::from_iter(function());
    };
    let alias = read(
        follow_aliases(answers, text, [name, spec.program]),
        false,
        name,
        spec,
    );
    let calls_it = name == spec.program
        && matches!(&alias, Some(Definition::Expanded(alias)) if alias.calls_own_name);
    calls_it
        .then(function)
        .flatten()
        .into_iter()
        .chain(alias)
        .collect()
}

fn read(text: String, is_function: bool, name: &str, spec: &Spec) -> Option<Definition> {
    if let Some(expansion) = expand(&text, is_function, spec) {
        return Some(Definition::Expanded(expansion));
    }
    let runs_it = |statement: &str| {
        let is_command = |word: &String| {
            !word.contains('=')
                && !PASS_THROUGH.contains(&word.as_str())
                && !["then", "else"].contains(&word.as_str())
        };
        loose_words(statement)
            .into_iter()
            .find(is_command)
            .is_some_and(|word| is_program(&word, spec))
    };
    let mentions = |text: &str| {
        text.split(SEPARATORS).any(runs_it)
            || loose_words(text)
                .iter()
                .any(|word| is_wrapped_program(word, spec))
    };
    let passes_arguments = match is_function {
        true => text.is_empty() || ARGUMENTS.iter().any(|all| text.contains(all)),
        // An alias's arguments go to its last command.
        false => !mentions(&text) || text.rsplit(SEPARATORS).next().is_some_and(mentions),
    };
    let moves = loose_words(&text)
        .iter()
        .any(|word| ["cd", "pushd", "z"].contains(&word.as_str()));
    let flags = text.split(SEPARATORS).flat_map(|statement| {
        // Before the program's name, a short flag is some other program's.
        let exact =
            shlex::split(statement).filter(|words| words.iter().any(|word| is_program(word, spec)));
        let mut words = exact.unwrap_or_else(|| loose_words(statement));
        words.retain(|word| !ARGUMENTS.contains(&word.as_str()));
        let start = words
            .iter()
            .position(|word| is_program(word, spec) || word.starts_with("--"));
        Given::parse(
            spec.flags,
            &Vec::from_iter(
                words
                    .into_iter()
                    .skip(start.unwrap_or(usize::MAX))
                    .filter(|word| word != "--"),
            ),
        )
        .flags
    });
    let may_wrap = !mentions(&text)
        || text
            .split(SEPARATORS)
            .any(|statement| mentions(statement) && !runs_it(statement));
    (name == spec.program || mentions(&text)).then(|| {
        Definition::Intricate(Intricate {
            flags: flags.collect(),
            may_wrap,
            is_callable: passes_arguments && !moves,
            text: text.clone(),
        })
    })
}

fn follow_aliases(answers: &Answers, mut text: String, ends: [&str; 2]) -> String {
    for _ in 0..DEPTH {
        let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
        match answers
            .alias(first)
            .filter(|inner| !ends.contains(&first) && inner.split(' ').next() != Some(first))
        {
            Some(inner) => text = format!("{inner} {rest}"),
            None => break,
        }
    }
    text
}

/// Of a function as bash, zsh or fish prints it.
fn body(listing: &str) -> String {
    let lines = listing
        .lines()
        .map(|line| line.trim().trim_end_matches(';'))
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.skip(1).skip_while(|line| *line == "{").collect();
    lines[..lines.len().saturating_sub(1)].join("\n")
}

fn expand(text: &str, is_function: bool, spec: &Spec) -> Option<Expansion> {
    let mut words = words::split(text)?;
    let forwarded = words
        .extract_if(.., |word| ARGUMENTS.contains(&word.value.as_str()))
        .count();
    let is_positional = |word: &Word| {
        word.raw.split('$').skip(1).any(|rest| {
            rest.trim_start_matches('{')
                .starts_with(|c: char| c.is_ascii_digit() || c == '@')
                || rest.starts_with("argv")
        })
    };
    if words.iter().any(is_positional) {
        return None;
    }
    // `env -u NAME` is a wrapper like any other.
    let is_prefix = |at: &usize| {
        let is_followed_by_flag = words
            .get(at + 1)
            .is_some_and(|next| next.value.starts_with('-'));
        words[*at].assignment().is_some()
            || (PASS_THROUGH.contains(&words[*at].raw.as_str()) && !is_followed_by_flag)
    };
    let start = (0..words.len()).take_while(is_prefix).count();
    let (at, given) = (start..words.len())
        .filter(|&at| {
            if at == start {
                is_program(&words[at].value, spec)
            } else {
                is_wrapped_program(&words[at].value, spec)
            }
        })
        .find_map(|at| {
            let given = Given::parse(
                spec.flags,
                &Vec::from_iter(words[at + 1..].iter().map(|word| word.value.clone())),
            );
            given.words.is_empty().then_some((at, given))
        })?;
    let raw = |words: &[Word]| Vec::from_iter(words.iter().map(|word| word.raw.clone()));
    let (mut assignments, passing): (Vec<_>, Vec<_>) = words[..start]
        .iter()
        .cloned()
        .partition(|word| word.assignment().is_some());
    let mut wrapper = words[start..at].to_vec();
    if wrapper.first().is_some_and(|first| first.value == "env") {
        let is_envs = |pair: &[Word]| {
            pair[1].value.starts_with('-')
                || pair[0].value == "-u"
                || pair[1].assignment().is_some()
        };
        let end = 1 + wrapper.windows(2).take_while(|pair| is_envs(pair)).count();
        assignments.extend(wrapper.extract_if(..end, |word| word.assignment().is_some()));
    }
    let with_text = |flag: GivenFlag| (flag.clone(), raw(&words[at + 1..][flag.span]).join(" "));
    Some(Expansion {
        assignments,
        wrapper: raw(&wrapper),
        program: (words[at].value != spec.program).then(|| words[at].raw.clone()),
        flags: given.flags.into_iter().map(with_text).collect(),
        calls_own_name: at == start && passing.is_empty() && words[at].raw == spec.program,
        is_callable: forwarded == usize::from(is_function)
            && !passing.iter().any(|word| word.raw == "exec"),
    })
}

fn is_program(word: &str, spec: &Spec) -> bool {
    word.rsplit('/').next() == Some(spec.program)
        || word
            .trim_start_matches("npm:")
            .strip_prefix(spec.package)
            .is_some_and(|version| version.is_empty() || version.starts_with('@'))
        || spec.other_programs.iter().any(|end| word.ends_with(end))
}

/// As another command's argument, a path that ends in its name may be a project's folder.
fn is_wrapped_program(word: &str, spec: &Spec) -> bool {
    let folder = word
        .strip_suffix(spec.program)
        .filter(|folder| folder.ends_with('/') && !word.contains('@'));
    is_program(word, spec)
        && folder.is_none_or(|folder| folder.ends_with("bin/") || folder.ends_with("/local/"))
}

/// With no regard to quoting, and with `flags=--verbose` as two.
fn loose_words(text: &str) -> Vec<String> {
    let text = text.replace("=-", " -");
    let words = text.split(|c: char| c.is_whitespace() || "\"'\\();&|".contains(c));
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
