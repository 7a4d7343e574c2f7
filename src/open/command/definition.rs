//! Works out how an alias or function starts an agent, from its text alone.

use super::words::{self, Word};
use crate::agent::Spec;
use crate::agent::flags::{Given, GivenFlag};
use crate::open::shell::Answers;
use crate::system::text::loose_words;

/// These start the next word, and pass over any alias of it.
const PASS_THROUGH: [&str; 5] = ["env", "command", "exec", "builtin", "noglob"];
const ARGUMENTS: [&str; 6] = ["$@", "${@}", "$*", "$argv", "${argv}", "${argv[@]}"];
const SEPARATORS: [char; 4] = ['\n', ';', '&', '|'];
/// An alias of an alias is followed this far.
const DEPTH: usize = 4;
/// Each time that a command names the agent, all that follows is read again. With more it is intricate.
const MENTIONS: usize = 8;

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
    let read = |text: String, is_function| match expand(&text, is_function, spec) {
        Some(expansion) => Some(Definition::Expanded(expansion)),
        None => (name == spec.program || mentions(&text, spec))
            .then(|| Definition::Intricate(intricate(text, is_function, spec))),
    };
    let function = || read(body(answers.function(name)?), true);
    let Some(text) = answers.alias(name) else {
        return Vec::from_iter(function());
    };
    let alias = read(follow_aliases(answers, text, [name, spec.program]), false);
    let calls_function = name == spec.program
        && matches!(&alias, Some(Definition::Expanded(alias)) if alias.calls_own_name);
    let function = calls_function.then(function).flatten();
    function.into_iter().chain(alias).collect()
}

fn intricate(text: String, is_function: bool, spec: &Spec) -> Intricate {
    let (mentions, statements) = (|text| mentions(text, spec), || text.split(SEPARATORS));
    let passes_arguments = match is_function {
        true => text.is_empty() || ARGUMENTS.iter().any(|all| text.contains(all)),
        // An alias's arguments go to its last command.
        false => !mentions(&text) || statements().next_back().is_some_and(mentions),
    };
    let moves = loose_words(&text).any(|word| ["cd", "pushd", "z"].contains(&word));
    let wraps = |statement| mentions(statement) && !runs(statement, spec);
    Intricate {
        flags: statements().flat_map(|it| flags_in(it, spec)).collect(),
        may_wrap: !mentions(&text) || statements().any(wraps),
        is_callable: passes_arguments && !moves,
        text,
    }
}

/// Whether the agent is the statement's own command.
fn runs(statement: &str, spec: &Spec) -> bool {
    let is_prefix = |word: &str| {
        word.contains('=') || PASS_THROUGH.contains(&word) || ["then", "else"].contains(&word)
    };
    let command = loose_words(statement).find(|word| !is_prefix(word));
    command.is_some_and(|word| is_program(word, spec))
}

fn mentions(text: &str, spec: &Spec) -> bool {
    text.split(SEPARATORS).any(|it| runs(it, spec))
        || loose_words(text).any(|word| is_wrapped_program(word, spec))
}

fn flags_in(statement: &str, spec: &Spec) -> Vec<GivenFlag> {
    let exact = shlex::split(statement).filter(|all| all.iter().any(|it| is_program(it, spec)));
    // `flags=--verbose` keeps a flag for later.
    let loose = || Vec::from_iter(loose_words(&statement.replace("=-", " -")).map(String::from));
    let words = exact.unwrap_or_else(loose).into_iter();
    // Before the program's name, a short flag is some other program's.
    let own = words.skip_while(|word| !is_program(word, spec) && !word.starts_with("--"));
    let own = own.filter(|word| word != "--" && !ARGUMENTS.contains(&word.as_str()));
    Given::parse(spec.flags, &Vec::from_iter(own)).flags
}

/// Replaces the first word by the alias of that name, and so on, unless it is one of `ends`.
fn follow_aliases(answers: &Answers, mut text: String, ends: [&str; 2]) -> String {
    for _ in 0..DEPTH {
        let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
        let is_other = |inner: &String| inner.split(' ').next() != Some(first);
        match answers.alias(first).filter(is_other) {
            Some(inner) if !ends.contains(&first) => text = format!("{inner} {rest}"),
            _ => break,
        }
    }
    text
}

/// The statements of a function as bash, zsh or fish prints it.
fn body(listing: &str) -> String {
    let lines = listing
        .lines()
        .map(|line| line.trim().trim_end_matches(';'))
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.skip(1).skip_while(|line| *line == "{").collect();
    lines[..lines.len().saturating_sub(1)].join("\n")
}

/// `None` unless it is one simple command that starts the agent with nothing but flags.
fn expand(text: &str, is_function: bool, spec: &Spec) -> Option<Expansion> {
    let mut words = words::split(text)?;
    let forwarded = words
        .extract_if(.., |word| ARGUMENTS.contains(&word.value.as_str()))
        .count();
    let is_positional = |after_dollar: &str| {
        let name = after_dollar.trim_start_matches('{');
        name.starts_with(|c: char| c.is_ascii_digit() || c == '@') || name.starts_with("argv")
    };
    if words
        .iter()
        .any(|word| word.raw.split('$').skip(1).any(is_positional))
    {
        return None;
    }
    let values = Vec::from_iter(words.iter().map(|word| word.value.clone()));
    // `env -u NAME` is a wrapper like any other.
    let is_prefix = |&at: &usize| {
        let has_flag = values.get(at + 1).is_some_and(|next| next.starts_with('-'));
        words[at].assignment().is_some() || (PASS_THROUGH.contains(&&*words[at].raw) && !has_flag)
    };
    let start = (0..words.len()).take_while(is_prefix).count();
    let is_agent = |&at: &usize| match at == start {
        true => is_program(&values[at], spec),
        false => is_wrapped_program(&values[at], spec),
    };
    let (at, given) = (start..words.len())
        .filter(is_agent)
        .take(MENTIONS)
        .map(|at| (at, Given::parse(spec.flags, &values[at + 1..])))
        .find(|(_, given)| given.words.is_empty())?;
    let raw = |words: &[Word]| Vec::from_iter(words.iter().map(|word| word.raw.clone()));
    let (mut assignments, passing): (Vec<_>, Vec<_>) = words[..start]
        .iter()
        .cloned()
        .partition(|word| word.assignment().is_some());
    let mut wrapper = words[start..at].to_vec();
    if wrapper.first().is_some_and(|first| first.value == "env") {
        let belongs_to_env = |pair: &[Word]| {
            pair[1].value.starts_with('-')
                || pair[0].value == "-u"
                || pair[1].assignment().is_some()
        };
        let end = 1 + wrapper
            .windows(2)
            .take_while(|pair| belongs_to_env(pair))
            .count();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_may_name_the_agent_but_not_without_end() {
        let spec = crate::agent::named("codex").unwrap().spec();
        let command = |count| format!("jail {}codex", "--name codex ".repeat(count));
        assert_eq!(expand(&command(1), false, spec).unwrap().wrapper.len(), 3);
        assert!(expand(&command(1000), false, spec).is_none());
    }
}
