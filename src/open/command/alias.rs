//! Works out what an alias or function adds to an agent's command line, from its definition alone.

use super::shell::Answers;

/// A name that starts the agent.
#[derive(Debug, Default, PartialEq)]
pub struct Alias {
    /// `NAME=value`, set for the agent.
    pub assignments: Vec<String>,
    /// The agent's program, as the definition spells it.
    pub program: String,
    pub arguments: Vec<String>,
    /// It runs other commands too, which may set the agent up in ways that cannot be seen.
    pub does_more: bool,
}

const PASS_THROUGH: [&str; 4] = ["env", "command", "exec", "builtin"];
const MOVES: [&str; 3] = ["cd", "pushd", "z"];

pub fn is_defined(answers: &Answers, name: &str) -> bool {
    answers
        .get("alias", name)
        .or(answers.get("function", name))
        .is_some()
}

/// The values that the user's aliases, and their functions for the agents, give to a variable.
pub fn values_of(answers: &Answers, variable: &str) -> Vec<String> {
    // A listing quotes each definition, so a word that holds the name is split once more.
    let split = |text: &str| shlex::split(text).unwrap_or_default();
    let lines = answers.definitions().flat_map(str::lines);
    let words = lines.filter(|line| line.contains(variable)).flat_map(split);
    let words = words.flat_map(|word| [split(&word), vec![word]].concat());
    let value = |word: String| {
        let (_, value) = word.split_once(&format!("{variable}="))?;
        Some(value.trim_end_matches(';').to_owned())
    };
    words.filter_map(value).collect()
}

/// `None` unless `name` is an alias or function that plainly starts `program` with its arguments.
pub fn resolve(answers: &Answers, name: &str, program: &str) -> Option<Alias> {
    let (mut alias, is_direct) = match answers.get("alias", name) {
        Some(listing) => {
            // As `alias name='text'` or `name=text`.
            let words = shlex::split(listing)?;
            let text = words.last()?.split_once('=')?.1;
            invocation(&[text], program, false)?
        }
        None => invocation(
            &Vec::from_iter(answers.get("function", name)?.lines().skip(1)),
            program,
            true,
        )?,
    };
    if name != program && !is_direct && is_defined(answers, program) {
        let inner = resolve(answers, program, program)?;
        alias.assignments.extend(inner.assignments);
        alias.arguments.splice(..0, inner.arguments);
        (alias.program, alias.does_more) = (inner.program, alias.does_more || inner.does_more);
    }
    Some(alias)
}

/// Also tells whether the program is started in a way that passes over any alias of its own name.
fn invocation(lines: &[&str], program: &str, is_function: bool) -> Option<(Alias, bool)> {
    let statements = lines
        .iter()
        .flat_map(|line| line.split([';', '&', '|', '\n']));
    let statements = statements
        .map(str::trim)
        .filter(|text| !matches!(*text, "" | "{" | "}" | "end"));
    let statements =
        statements.filter(|text| !text.starts_with('#') && !text.starts_with("function "));
    let (mut found, mut assignments, mut does_more) = (None, Vec::new(), false);
    for statement in statements {
        let words = shlex::split(statement)?;
        let is_assignment = |word: &String| !word.starts_with('-') && word.contains('=');
        let start = words
            .iter()
            .position(|word| !is_assignment(word) && !PASS_THROUGH.contains(&word.as_str()));
        let (before, command) = words.split_at(start.unwrap_or(words.len()));
        assignments.extend(before.iter().filter(|word| is_assignment(word)).cloned());
        match command {
            [first, ..] if MOVES.contains(&first.as_str()) => return None,
            [first, arguments @ ..] if first.rsplit('/').next() == Some(program) => {
                let mut arguments = arguments.to_vec();
                let forwards = !is_function
                    || arguments
                        .pop()
                        .is_some_and(|last| ["$@", "${@}", "$argv"].contains(&last.as_str()));
                let is_direct = first != program || before.iter().any(|word| !is_assignment(word));
                let is_literal = arguments
                    .iter()
                    .all(|word| !word.replace("$HOME", "").contains(['$', '`']));
                if !forwards
                    || !is_literal
                    || found
                        .replace((first.clone(), arguments, is_direct))
                        .is_some()
                {
                    return None;
                }
            }
            // Another way to start it, or a change to its arguments.
            _ if command
                .iter()
                .any(|word| [program, "--", "argv", "eval"].contains(&word.as_str())) =>
            {
                return None;
            }
            // An alias's arguments go to its last command.
            _ if found.is_some() && !is_function => return None,
            [first, rest @ ..]
                if ["export", "local", "declare", "typeset"].contains(&first.as_str()) =>
            {
                assignments.extend(rest.iter().filter(|word| is_assignment(word)).cloned());
            }
            // As fish assigns; in the other shells `set` replaces the arguments.
            [first, ..] if first == "set" && !lines.iter().any(|line| line.contains("$argv")) => {
                return None;
            }
            [first, rest @ ..] if first == "set" => {
                let named: Vec<_> = rest
                    .iter()
                    .filter(|word| !word.starts_with('-'))
                    .cloned()
                    .collect();
                assignments.push(named.join("="));
            }
            _ => does_more = true,
        }
    }
    let (program, arguments, is_direct) = found?;
    Some((
        Alias {
            assignments,
            program,
            arguments,
            does_more,
        },
        is_direct,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cc(definitions: &[(&str, &str, &str)]) -> Option<Alias> {
        let fields = definitions
            .iter()
            .map(|(kind, name, text)| format!("\0{kind}\0{name}\0{text}"));
        let answers =
            Answers::parse(&format!("banner{}\0end\0\0", fields.collect::<String>())).unwrap();
        resolve(&answers, "cc", "claude")
    }

    #[test]
    fn aliases_chain() {
        let alias = cc(&[
            ("alias", "cc", "alias cc='A=1 claude --one'"),
            ("alias", "claude", "claude='~/bin/claude --two'"),
        ])
        .unwrap();
        assert_eq!(
            (alias.assignments, alias.program.as_str()),
            (vec!["A=1".to_owned()], "~/bin/claude")
        );
        assert_eq!(alias.arguments, ["--two", "--one"]);
    }

    #[test]
    fn functions_of_each_shell_are_read() {
        for text in [
            "cc () \n{ \n    command claude --one \"$@\"\n}",
            "cc () {\n\tclaude --one \"$@\"\n}",
            "# Defined via `source`\nfunction cc --wraps='claude --one' --description 'alias cc'\n  claude --one $argv\n\nend",
        ] {
            assert_eq!(
                cc(&[("function", "cc", text)]).unwrap().arguments,
                ["--one"],
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_not_plainly_the_agent_is_refused() {
        for (kind, text) in [
            ("alias", "cc='gcc -Wall'"),
            ("alias", "cc='cd ~/work && claude'"),
            ("alias", "cc='claude; echo done'"),
            ("alias", "cc='claude $FLAGS'"),
            ("function", "cc () {\n\tclaude\n}"),
            (
                "function",
                "cc () {\n\tif true; then claude -x \"$@\"; fi\n\tclaude \"$@\"\n}",
            ),
            (
                "function",
                "cc () {\n\tclaude \"$@\" --dangerously-skip-permissions\n}",
            ),
        ] {
            assert_eq!(cc(&[(kind, "cc", text)]), None, "{text}");
        }
    }
}
