//! The steps that a tab calls pfr for.

use std::path::Path;

use anyhow::Result;

use crate::attempt::Attempt;
use crate::cli::InTab;
use crate::open::tab;
use crate::system::environment::Environment;

pub fn run(step: &InTab, attempt: &Attempt, environment: &Environment, pfr: &Path) -> Result<bool> {
    match step {
        InTab::Enter => tab::enter(attempt, environment, pfr)?,
        InTab::Started => tab::started(attempt, environment, pfr)?,
        InTab::Login => tab::ask_login(attempt, environment)?,
        InTab::Exited(status) => return tab::exited(attempt, *status),
    }
    Ok(true)
}
