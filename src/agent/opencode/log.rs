//! Version 1's `log/opencode.log`, which all its processes share. A line names its process by a
//! random tag, not by its pid: `timestamp=TIME level=INFO run=TAG message=…`.

use std::collections::HashMap;
use std::path::Path;

use crate::agent::jsonl::{self, Lines, Next};
use crate::model::time::ONE_ACTION;
use crate::model::{Moment, SessionId};

/// What one process has logged.
#[derive(Default)]
pub struct Trail {
    /// When it started up, and in which directory.
    pub start: Option<(Moment, String)>,
    /// The sessions in which it has run a turn, the latest first.
    pub prompted: Vec<SessionId>,
}

/// The trails since a time, in the order of their starts.
pub fn trails(folder: &Path, since: Moment) -> Vec<Trail> {
    let mut trails: HashMap<String, Trail> = HashMap::new();
    let visit = |line: &[u8], _| {
        let line = jsonl::text_of(line);
        let Some((time, tag, message)) = fields(&line) else {
            return Next::Line;
        };
        if let Some(rest) = message.strip_prefix("message=loop session.id=") {
            let prompted = &mut trails.entry(tag.into()).or_default().prompted;
            let id = SessionId::new(&value(rest)).filter(|id| !prompted.contains(id));
            prompted.extend(id);
        } else if let Some(rest) = message.strip_prefix("message=\"creating instance\" directory=")
        {
            trails.entry(tag.into()).or_default().start = Some((time, value(rest)));
        }
        // Processes write their lines a little late, and so out of order.
        Next::unless(time < since - ONE_ACTION)
    };
    let log = Lines::open(&folder.join("log/opencode.log"));
    log.and_then(|log| log.backwards(visit)).ok();
    let mut trails = Vec::from_iter(trails.into_values());
    trails.sort_by(|a, b| a.start.cmp(&b.start));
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
