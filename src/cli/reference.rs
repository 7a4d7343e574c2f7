//! Completions and the man page.

use anyhow::Result;
use clap::CommandFactory;
use clap::builder::PossibleValuesParser;

use super::Flags;
use super::checked::{MODES, RESUME_DIALOGS, drivers};

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "pfr", &mut script);
    String::from_utf8_lossy(&script).into_owned()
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

fn definition() -> clap::Command {
    fn names<T>(choices: &[(&'static str, T)]) -> PossibleValuesParser {
        choices.iter().map(|(name, _)| *name).into()
    }
    Flags::command()
        .mut_arg("mode", |flag| flag.value_parser(names(&MODES)))
        .mut_arg("driver", |flag| flag.value_parser(names(&drivers())))
        .mut_arg("resume_dialog", |flag| {
            flag.value_parser(names(&RESUME_DIALOGS))
        })
}
