//! Asks the user which sessions to open.

mod built_in;
mod fzf;

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use console::Term;

use super::Layout;
use crate::model::{Offer, Verdict};
use crate::system::environment::Environment;
use crate::system::{interrupt, text};

const KEYS: &str = "Type to filter. Tab ticks, Ctrl-A all, Ctrl-D none. Enter opens, Esc leaves.";
const UNTICKED: &str = "Unticked ones are left for later: pfr still shows them, and -y opens none.";

pub enum Answer {
    All,
    None,
    Pick,
}

/// Positions among the sessions offered.
#[derive(Default)]
pub struct Picked {
    /// Ticked and shown.
    pub chosen: Vec<usize>,
    /// With those that a filter hid.
    pub ticked: Vec<usize>,
}

struct Menu<'a> {
    header: Vec<String>,
    offers: &'a [&'a Offer],
    rows: Vec<String>,
    /// So many rows, from the first.
    ticked: usize,
    /// The terminal's.
    width: usize,
}

/// Of `count` sessions, `can_open` have no obstacle.
pub fn ask(can_open: usize, count: usize) -> Result<Answer> {
    question(&match count {
        _ if can_open < count => format!("Open {can_open} of the {count}? [y/N/pick]"),
        1 => "Open it? [y/N/pick]".into(),
        _ => format!("Open all {count}? [y/N/pick]"),
    })
}

fn question(text: &str) -> Result<Answer> {
    need_terminal()?;
    loop {
        write!(io::stderr(), "{text} ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Answer::All),
            "" | "n" | "no" | "q" => return Ok(Answer::None),
            "p" | "pick" => return Ok(Answer::Pick),
            _ => writeln!(io::stderr(), "Type one of the answers in brackets.")?,
        }
    }
}

/// `None` if the user backed out. The lost come first, and start out ticked. `offers` may be drafts:
/// `complete` gives them in full, once it can.
pub fn pick(
    environment: &Environment,
    layout: &Layout,
    offers: &[&Offer],
    complete: &dyn Fn() -> Option<Vec<Offer>>,
) -> Result<Option<Picked>> {
    // Both pickers draw on the terminal itself, and put marks before each line.
    let width = usize::from(Term::stderr().size().1);
    let layout = Layout {
        width: Some(width.saturating_sub(5)),
        ..*layout
    };
    let lost = offers
        .iter()
        .take_while(|it| it.verdict() != Verdict::Maybe);
    let menu = Menu {
        header: [layout.losses(offers), vec![KEYS.into(), UNTICKED.into()]].concat(),
        offers,
        rows: layout.rows(offers, true),
        ticked: lost.count(),
        width,
    };
    if environment.find("fzf").is_some() {
        match fzf::pick(environment, &menu, complete)? {
            fzf::Outcome::Picked(picked) => return Ok(Some(picked)),
            fzf::Outcome::Left => return Ok(None),
            fzf::Outcome::Unable => {}
        }
    }
    need_terminal()?;
    Ok(interrupt::deaf_to_children(|| built_in::pick(&menu))?)
}

/// What a filter looks in, however little of it the row has room for.
fn searched(offer: &Offer) -> String {
    let details = &offer.details;
    let parts = [offer.provider, offer.label(), &details.cwd, &details.branch];
    parts.map(|part| text::excerpt(part, 200)).join(" ")
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

fn need_terminal() -> Result<()> {
    ensure!(
        can_ask(),
        "there is no terminal to ask in, so nothing was opened; pass -y to open them all, --dry-run to list them, or use pfr restore"
    );
    Ok(())
}
