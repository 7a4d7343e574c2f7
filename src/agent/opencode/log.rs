//! Version 1's `log/opencode.log`, which all its processes share. A line names its process by a
//! random tag, not by its pid: `timestamp=TIME level=INFO run=TAG message=…`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::agent::jsonl::{self, Lines, Next};
use crate::model::time::ONE_ACTION;
use crate::model::{Moment, SessionId};

/// What one process has logged.
pub struct Trail {
    pub started: Moment,
    pub directory: PathBuf,
    /// The sessions in which it has run a turn, the latest first.
    pub prompted: Vec<SessionId>,
}

/// The trails that started since a time, in that order.
pub fn trails(folder: &Path, since: Moment) -> Vec<Trail> {
    let (mut starts, mut turns) = (HashMap::new(), HashMap::<String, Vec<_>>::new());
    let visit = |line: &[u8], _| {
        let line = jsonl::text_of(line);
        let Some((time, tag, message)) = fields(&line) else {
            return Next::Line;
        };
        if let Some(rest) = message.strip_prefix("message=loop session.id=") {
            let prompted = turns.entry(tag.into()).or_default();
            let id = SessionId::new(&value(rest)).filter(|id| !prompted.contains(id));
            prompted.extend(id);
        } else if let Some(rest) = message.strip_prefix("message=\"creating instance\" directory=")
        {
            starts.insert(tag.to_owned(), (time, value(rest).into()));
        }
        // Processes write their lines a little late, and so out of order.
        Next::unless(time < since - ONE_ACTION)
    };
    let log = Lines::open(&folder.join("log/opencode.log"));
    log.and_then(|log| log.backwards(visit)).ok();
    let trail = |(tag, (started, directory))| Trail {
        started,
        directory,
        prompted: turns.remove(&tag).unwrap_or_default(),
    };
    let mut trails = Vec::from_iter(starts.into_iter().map(trail));
    trails.sort_by_key(|trail| (trail.started, trail.directory.clone()));
    trails
}

fn fields(line: &str) -> Option<(Moment, &str, &str)> {
    let (time, rest) = line.strip_prefix("timestamp=")?.split_once(' ')?;
    let (tag, message) = rest.split_once(" run=")?.1.split_once(' ')?;
    Some((Moment::parse(time)?, tag, message))
}

/// A value with a space in it is a JSON string.
fn value(text: &str) -> String {
    let quoted = serde_json::Deserializer::from_str(text).into_iter().next();
    let bare = || text.split(' ').next().unwrap_or_default().into();
    quoted.and_then(Result::ok).unwrap_or_else(bare)
}
