//! Asks the user which sessions to open.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use console::Term;
use dialoguer::MultiSelect;
use dialoguer::theme::ColorfulTheme;

use super::list::Layout;
use crate::model::Offer;
use crate::system::environment::Environment;
use crate::system::{files, text};

/// fzf's status for a wrong option or a missing terminal.
const FZF_FAILED: i32 = 2;

pub enum Answer {
    All,
    None,
    Pick,
}

pub fn ask(count: usize) -> Result<Answer> {
    need_terminal()?;
    loop {
        write!(io::stderr(), "Open {count} session(s)? [y/N/pick] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Answer::All),
            "" | "n" | "no" | "q" => return Ok(Answer::None),
            "p" | "pick" => return Ok(Answer::Pick),
            _ => {}
        }
    }
}

/// The positions chosen, or `None` if the user backed out. The first `ticked` start out ticked.
pub fn pick(
    environment: &Environment,
    layout: &Layout,
    sessions: &[&Offer],
    ticked: usize,
) -> Result<Option<Vec<usize>>> {
    // Both pickers draw on the terminal itself, and put four columns of marks before each line.
    let width = Term::stderr()
        .size_checked()
        .map(|(_, columns)| usize::from(columns).saturating_sub(5));
    let layout = Layout { width, ..*layout };
    if environment.find("fzf").is_some()
        && let Some(chosen) = with_fzf(environment, &layout, sessions, ticked)?
    {
        return Ok(chosen);
    }
    need_terminal()?;
    let lines = layout.lines(sessions, false).into_iter().enumerate();
    let chosen = MultiSelect::with_theme(&ColorfulTheme::default())
        .with_prompt("Space ticks, Enter opens, Esc leaves")
        .items_checked(lines.map(|(index, line)| (line, index < ticked)))
        .report(false)
        .interact_opt();
    chosen.context("the picker failed")
}

/// The outer `None` means that this fzf cannot do it.
fn with_fzf(
    environment: &Environment,
    layout: &Layout,
    sessions: &[&Offer],
    ticked: usize,
) -> Result<Option<Option<Vec<usize>>>> {
    // The preview is a file for each session, so that no transcript text enters a command.
    let previews = files::private_temporary_folder(environment)?;
    let mut input = String::new();
    for (index, (session, line)) in sessions
        .iter()
        .zip(layout.lines(sessions, true))
        .enumerate()
    {
        fs::write(previews.path().join(index.to_string()), preview(session))?;
        input += &format!("{index}\t{line}\t{}\n", session.id());
    }
    let list = previews.path().join("list");
    fs::write(&list, input)?;
    let output = (environment.command("fzf").current_dir(&previews))
        .args([
            "--multi",
            "--ansi",
            "--sync",
            "--no-sort",
            "--no-hscroll",
            "--layout=reverse",
            "--delimiter=\t",
            "--with-nth=2",
        ])
        .args([
            "--marker=✓",
            "--header=Tab ticks, Ctrl-A ticks all, Enter opens, Esc leaves",
        ])
        .args([
            "--preview=cat {1}",
            "--preview-window=down,8,wrap",
            "--bind=ctrl-a:select-all",
        ])
        .arg(format!(
            "--bind=load:{}first",
            "select+down+".repeat(ticked)
        ))
        .stdin(fs::File::open(list)?)
        .stderr(Stdio::inherit())
        .output()
        .context("could not run fzf")?;
    let lines = String::from_utf8_lossy(&output.stdout);
    let chosen = lines
        .lines()
        .filter_map(|line| line.split('\t').next()?.parse().ok());
    let chosen = chosen
        .filter(|&index: &usize| index < sessions.len())
        .collect();
    Ok((output.status.code() != Some(FZF_FAILED))
        .then(|| output.status.success().then_some(chosen)))
}

fn preview(session: &Offer) -> String {
    let details = &session.details;
    let problems: Vec<_> = session.problems.iter().map(ToString::to_string).collect();
    let problems = problems.iter().map(|problem| ("problem", problem.as_str()));
    let evidence = super::reason::evidence(session).join("; ");
    let parts = [
        ("you", details.preview.as_str()),
        (session.provider, &details.last_reply),
        (session.verdict().into(), &evidence),
    ];
    let parts = parts
        .into_iter()
        .chain(problems)
        .chain([("runs", session.command.as_str())]);
    let line = |(label, part): (&str, &str)| {
        format!(
            "{} {}\n",
            console::style(format!("{label}:")).bold(),
            text::excerpt(part, 300)
        )
    };
    parts
        .filter(|(_, part)| !part.is_empty())
        .map(line)
        .collect()
}

fn need_terminal() -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stderr().is_terminal(),
        "there is no terminal to ask in, so nothing was opened; pass -y to open them all, --dry-run to list them, or use pfr restore"
    );
    Ok(())
}
