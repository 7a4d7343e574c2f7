//! `history.jsonl`, in which Claude Code and Codex both log what is typed under one account.

use std::collections::HashMap;

use super::jsonl::{self, Lines, Next};
use crate::model::time::DAY;
use crate::model::{Account, Moment, SessionId};

/// Entries are in order except where the clock was set, so reading stops only after this many old ones.
const OLD_ENTRIES: usize = 200;

jsonl::record! {
    struct Entry {
        #[serde(alias = "sessionId")]
        session_id,
        display, timestamp, ts,
    }
}

/// Gives `visit` each entry, the newest first, with Claude's text still escaped. It says whether
/// that entry is too old to matter.
pub fn read(account: &Account, mut visit: impl FnMut(SessionId, Moment, &str) -> bool) {
    let mut old_entries = 0;
    let read = |line: &[u8], _| {
        let line = jsonl::text_of(line);
        let entry: Entry = jsonl::parse(&line).unwrap_or_default();
        let typed = entry
            .timestamp
            .epoch_milliseconds()
            .or(entry.ts.number().map(Moment::from));
        if let Some((id, typed)) = SessionId::uuid(entry.session_id.word()).zip(typed) {
            old_entries += usize::from(visit(id, typed, entry.display.word()));
        }
        Next::unless(old_entries > OLD_ENTRIES)
    };
    // What cannot be read shows nothing.
    let _ =
        Lines::open(&account.folder.join("history.jsonl")).and_then(|lines| lines.backwards(read));
}

/// Back to a day before the latest prompt on the same side of the boot.
pub fn last_day_of_prompts(account: &Account, boot: Moment) -> Vec<Moment> {
    let (mut times, mut latest) = (Vec::new(), [None; 2]);
    read(account, |_, typed, _| {
        times.push(typed);
        *latest[usize::from(typed < boot)].get_or_insert(typed) - typed > DAY
    });
    times
}

pub fn last_typed(account: &Account) -> HashMap<SessionId, Moment> {
    let mut latest = HashMap::new();
    read(account, |id, typed, _| {
        latest.entry(id).or_insert(typed);
        false
    });
    latest
}
