//! Picking with fzf, which keeps hidden rows ticked, and gives the cursor's row when none is.
//!
//! So Enter writes down the query and the ticks, and then flips them, which tells one tick from none.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::{Answer, Menu, Picked, question, searched};
use crate::model::Offer;
use crate::system::environment::Environment;
use crate::system::{files, text};
use crate::ui::reason;

/// fzf's status for a wrong option or a missing terminal.
const FAILED: i32 = 2;
const OPTIONS: &[&str] = &[
    "--multi",
    "--ansi",
    "--sync",
    "--exact",
    "--no-sort",
    "--no-hscroll",
    "--ellipsis=",
    "--layout=reverse",
    "--delimiter=\t",
    "--with-nth=2",
    "--marker=✓",
    "--preview=cat {1}",
    "--preview-window=down,6,wrap",
    "--bind=ctrl-a:select-all,ctrl-d:deselect-all,double-click:toggle",
    "--bind=enter:execute-silent(echo {1} $FZF_SELECT_COUNT >cursor; printf %s {q} >query; cat {+f} >ticked)+toggle-all+accept",
];

/// The outer `None` means that this fzf cannot do it.
pub fn pick(environment: &Environment, menu: &Menu) -> Result<Option<Option<Picked>>> {
    let offers = menu.offers;
    // The preview is a file for each session, so that no transcript text enters a command.
    let folder = files::private_temporary_folder(environment)?;
    let file = |name: &str| folder.path().join(name);
    let mut input = String::new();
    for (index, (offer, row)) in offers.iter().zip(&menu.rows).enumerate() {
        fs::write(file(&index.to_string()), preview(offer))?;
        // fzf searches only what it is given to show, so the rest stands beyond the screen's edge.
        let row = console::pad_str(row, menu.width, console::Alignment::Left, None);
        input += &format!("{index}\t{row} {}\t{}\n", searched(offer), offer.id());
    }
    fs::write(file("list"), input)?;
    let run = |options: &[String]| {
        (environment.command("fzf").current_dir(&folder))
            .env("SHELL", "/bin/sh")
            // Options such as --tac and --height would change what is ticked and shown.
            .env_remove("FZF_DEFAULT_OPTS")
            .env_remove("FZF_DEFAULT_OPTS_FILE")
            .args(OPTIONS)
            .args(options)
            .stdin(fs::File::open(file("list"))?)
            .stderr(Stdio::inherit())
            .output()
            .context("could not run fzf")
    };
    let output = run(&[
        format!("--header={}", menu.header.join("\n")),
        format!("--bind=load:{}first", "select+down+".repeat(menu.ticked)),
    ])?;
    if output.status.code() == Some(FAILED) {
        return Ok(None);
    }
    let read = |name| fs::read_to_string(file(name)).unwrap_or_default();
    let positions = |lines: &str| {
        let numbers = lines
            .lines()
            .filter_map(|line| line.split('\t').next()?.parse().ok());
        Vec::from_iter(numbers.filter(|&at: &usize| at < offers.len()))
    };
    let (ticked, flipped) = (
        positions(&read("ticked")),
        positions(&String::from_utf8_lossy(&output.stdout)),
    );
    let numbers: Vec<usize> = read("cursor")
        .split_whitespace()
        .flat_map(str::parse)
        .collect();
    let Some(&cursor) = numbers.first().filter(|_| output.status.success()) else {
        return Ok(Some(None));
    };
    let has_none = match numbers.get(1) {
        Some(&count) => count == 0,
        // Before 0.46 fzf gives no count. With one row shown and no other tick, nothing tells.
        None if ticked == [cursor] && flipped == [cursor] => {
            let asked = question(&format!(
                "Open {}? [y/N]",
                text::excerpt(offers[cursor].label(), 60)
            ))?;
            if !matches!(asked, Answer::All) {
                return Ok(Some(None));
            }
            false
        }
        None => ticked == [cursor] && flipped.contains(&cursor),
    };
    let ticked = if has_none { Vec::new() } else { ticked };
    let mut chosen = ticked.clone();
    // On a slow link, Enter is taken before the list has caught up with the keys typed ahead of it.
    let query = read("query");
    if !query.is_empty() {
        let shown = run(&[format!("--filter={query}")])?.stdout;
        let shown = positions(&String::from_utf8_lossy(&shown));
        chosen.retain(|at| shown.contains(at));
    }
    Ok(Some(Some(Picked { chosen, ticked })))
}

fn preview(session: &Offer) -> String {
    let details = &session.details;
    let problems: Vec<_> = session.problems.iter().map(ToString::to_string).collect();
    let problems = problems.iter().map(|problem| ("problem", problem.as_str()));
    let evidence = reason::evidence(session).join("; ");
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
