//! Completions and the man page.

use anyhow::Result;
use clap_complete::Shell;

use super::definition;

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "pfr", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    match shell {
        Shell::Bash => script + include_str!("names/complete.bash"),
        Shell::Fish => script + include_str!("names/complete.fish"),
        Shell::Zsh => {
            let with_names = |line: &str| match line.starts_with("'*::names")
                || line.contains(":SET:")
            {
                true => line.replace("_default", "_pfr_names"),
                false if line == "_pfr() {" => [include_str!("names/complete.zsh"), line].concat(),
                false => line.into(),
            };
            script.lines().map(|line| with_names(line) + "\n").collect()
        }
        _ => script,
    }
}

pub fn man_page() -> Result<String> {
    let summary = "bring back the coding-agent sessions that were open before a crash";
    let command = definition();
    let command = command
        .clone()
        .long_about(command.get_about().cloned().unwrap_or_default())
        .about(summary);
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page)?;
    // The subcommands have no pages of their own to point to.
    Ok(String::from_utf8_lossy(&page)
        .replace("\npfr\\-", "\npfr ")
        .replace("(1)\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::AGENTS;

    const PAGE: &str = include_str!("../../docs/commands.md");

    #[test]
    fn the_reference_quotes_the_help() {
        let help = definition().term_width(100).render_help().to_string();
        let help: String = help
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect();
        assert!(
            PAGE.contains(&help),
            "put this in docs/commands.md:\n{help}"
        );
    }

    #[test]
    fn the_reference_has_every_command_with_its_flags() {
        for command in definition()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let usage = format!("| `pfr {}", command.get_name());
            let rows: String = PAGE
                .lines()
                .filter(|line| line.starts_with(&usage))
                .collect();
            assert!(!rows.is_empty(), "{usage}");
            for flag in command
                .get_arguments()
                .filter(|flag| !flag.is_hide_set())
                .filter_map(clap::Arg::get_long)
            {
                assert!(rows.contains(&format!("--{flag}")), "{usage} --{flag}");
            }
        }
    }

    #[test]
    fn the_reference_has_exactly_the_variables_that_are_read() {
        let variables = |text: &str| {
            let names = regex::Regex::new("PFR_[A-Z_]+").unwrap();
            names
                .find_iter(text)
                .map(|name| name.as_str().to_owned())
                .collect::<std::collections::BTreeSet<_>>()
        };
        let mut read = variables(concat!(
            include_str!("flags.rs"),
            include_str!("resolve.rs")
        ));
        read.extend(
            AGENTS
                .iter()
                .filter(|agent| agent.spec().name != "rows")
                .map(|agent| agent.spec().launcher_variable()),
        );
        read.insert(crate::agent::variables::KEEP.into());
        assert_eq!(variables(PAGE), read);
    }
}
