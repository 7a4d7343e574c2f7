//! Picking with fzf, which keeps hidden rows ticked, and gives the cursor's row when none is.
//!
//! So Enter writes down the query and the ticks, and then flips them, which tells one tick from none.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Answer, Menu, Picked, question, searched};
use crate::model::Offer;
use crate::system::environment::Environment;
use crate::system::{files, interrupt, text};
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
    "--preview=cat {1}; while [ -e asking ]; do sleep 0.1; done; cat {1}.more",
    "--preview-window=down,6,wrap",
    "--bind=ctrl-a:select-all,ctrl-d:deselect-all,double-click:toggle",
    "--bind=enter:execute-silent(echo {1} $FZF_SELECT_COUNT >cursor; printf %s {q} >query; cat {+f} >ticked)+toggle-all+accept",
];

pub enum Outcome {
    Picked(Picked),
    Left,
    /// This fzf cannot do it.
    Unable,
}

pub fn pick(
    environment: &Environment,
    menu: &Menu,
    complete: &dyn Fn() -> Option<Vec<Offer>>,
) -> Result<Outcome> {
    let offers = menu.offers;
    // A closed terminal ends fzf, and must leave pfr the time to delete the previews.
    let _catching = interrupt::catch();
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
    fs::write(file("asking"), "")?;
    let start = |options: &[String]| {
        (environment.command("fzf").current_dir(&folder))
            .env("SHELL", "/bin/sh")
            // Options such as --tac and --height would change what is ticked and shown.
            .env_remove("FZF_DEFAULT_OPTS")
            .env_remove("FZF_DEFAULT_OPTS_FILE")
            .args(OPTIONS)
            .args(options)
            .stdin(fs::File::open(file("list"))?)
            .stdout(Stdio::piped())
            .spawn()
            .context("could not run fzf")
    };
    let mut fzf = start(&[
        format!("--header={}", menu.header.join("\n")),
        format!("--bind=load:{}first", "select+down+".repeat(menu.ticked)),
    ])?;
    let mut completed = complete();
    while completed.is_none() && fzf.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(20));
        completed = complete();
    }
    for (index, offer) in completed.iter().flatten().enumerate() {
        fs::write(file(&format!("{index}.more")), rest_of_preview(offer)).ok();
    }
    fs::remove_file(file("asking")).ok();
    let output = fzf.wait_with_output()?;
    if output.status.code() == Some(FAILED) {
        return Ok(Outcome::Unable);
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
        return Ok(Outcome::Left);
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
                return Ok(Outcome::Left);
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
        let shown = start(&[format!("--filter={query}")])?
            .wait_with_output()?
            .stdout;
        let shown = positions(&String::from_utf8_lossy(&shown));
        chosen.retain(|at| shown.contains(at));
    }
    Ok(Outcome::Picked(Picked { chosen, ticked }))
}

fn preview(session: &Offer) -> String {
    let details = &session.details;
    let evidence = reason::evidence(session).join("; ");
    labelled(vec![
        ("you", details.preview.as_str()),
        (session.provider, &details.last_reply),
        (session.verdict().into(), &evidence),
    ])
}

/// What takes the login shell to tell.
fn rest_of_preview(offer: &Offer) -> String {
    let problems = Vec::from_iter(offer.problems.iter().map(ToString::to_string));
    let problems = problems.iter().map(|problem| ("problem", problem.as_str()));
    labelled(problems.chain([("runs", offer.command.as_str())]).collect())
}

fn labelled(parts: Vec<(&str, &str)>) -> String {
    let line = |(label, part): (&str, &str)| {
        format!(
            "{} {}\n",
            console::style(format!("{label}:")).bold(),
            text::excerpt(part, 300)
        )
    };
    parts
        .into_iter()
        .filter(|(_, part)| !part.is_empty())
        .map(line)
        .collect()
}
