//! How pi and oh-my-pi file their sessions, and name them on a command line.

use std::path::Path;

use crate::agent::jsonl::Lines;
use crate::agent::listing::{self, Listing};
use crate::model::{Account, Details, SessionId};

/// Only oh-my-pi's transcripts start so.
const TITLE_LINE: &[u8] = br#"{"type":"title""#;

#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Pi,
    OhMyPi,
}

/// The sessions in or just below `folder`. Subagents' lie in a folder named after their parent.
pub fn list(account: &Account, folder: &Path, writer: Writer) -> Listing {
    let deepest = if folder == account.root { 2 } else { 1 };
    let mut listing = listing::list(folder, 1..=deepest, id_of);
    // One variable moves both programs' folders, so in a folder that it names they are mixed.
    if account.selector.is_some() {
        let is_own = |path: &Path| {
            let start = Lines::open(path).and_then(|lines| lines.start(TITLE_LINE.len() as u64));
            start.is_ok_and(|start| start == TITLE_LINE) == (writer == Writer::OhMyPi)
        };
        listing.sessions.retain(|stored| is_own(&stored.path));
    }
    listing
}

pub fn id_of(path: &Path) -> Option<SessionId> {
    let stem = listing::file_name(path)?.strip_suffix(".jsonl")?;
    SessionId::new(stem.split_once('_')?.1)
}

/// A command line names a session by its id or by its path.
pub fn named(word: &str) -> Option<SessionId> {
    id_of(Path::new(word)).or_else(|| SessionId::new(word))
}

/// Where the session's model is not available, another is chosen unasked. So a prompt that is sent
/// at once names the model.
pub fn prompting(details: &Details, prompt: Option<&str>) -> Vec<String> {
    let Some(prompt) = prompt.filter(|_| !details.model.is_empty()) else {
        return Vec::new();
    };
    let mut words = vec!["--model", &details.model];
    if !details.effort.is_empty() {
        words.extend(["--thinking", &details.effort]);
    }
    words.extend(["--", prompt]);
    words.into_iter().map(String::from).collect()
}
