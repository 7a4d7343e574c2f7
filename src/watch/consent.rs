//! The watcher's own leave to drive the terminal.
//!
//! macOS grants it to the program that asks. Under launchd that is pfr and not the terminal, so the
//! doctor's probe says nothing of it, and a first revival would block on a question that nobody sees.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::Settings;
use crate::model::Check;
use crate::system::files;
use crate::terminal::Consent;

const RETRY: Duration = Duration::from_secs(60);

/// Asks in the background until the answer is yes, and leaves each answer for the doctor.
pub fn ask(settings: &Settings) {
    let Some(driver) = settings.driver().0 else {
        return;
    };
    let settings = settings.clone();
    std::thread::spawn(move || {
        let terminal = (driver.connect)(&settings.environment, &settings.opening.terminal);
        loop {
            match terminal.ask_consent() {
                Consent::NotNeeded => return,
                Consent::NotAsked => {}
                Consent::Answered(check) => {
                    let answer = serde_json::to_vec(&check).unwrap_or_default();
                    files::replace(&file(&settings), &answer).ok();
                    if check.fix.is_empty() {
                        return;
                    }
                }
            }
            std::thread::sleep(RETRY);
        }
    });
}

pub fn forget(settings: &Settings) {
    std::fs::remove_file(file(settings)).ok();
}

pub fn check(settings: &Settings) -> Option<Check> {
    let answer: Check = files::read_json(&file(settings), 1 << 20).ok()?;
    Some(Check {
        name: "watcher_automation".into(),
        ..answer
    })
}

fn file(settings: &Settings) -> PathBuf {
    settings.state_dir.join("watch.consent")
}
