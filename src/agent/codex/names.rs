//! The names of threads. In `session_index.jsonl` the last line for a thread holds its name.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use uuid::Uuid;

use crate::agent::jsonl::{self, Lines, Next};
use crate::model::{Account, SessionId};

jsonl::record! {
    struct Line { id, thread_name }
}

/// An index as far back as it has been read. A long list asks for its names page by page.
struct Index {
    path: PathBuf,
    size: u64,
    names: HashMap<Uuid, Box<str>>,
    is_whole: bool,
}

/// Names are a nicety: without them the folder's name stands.
pub fn of(account: &Account, threads: &[SessionId]) -> HashMap<SessionId, String> {
    static INDEXES: Mutex<Vec<Index>> = Mutex::new(Vec::new());
    let path = account.folder.join("session_index.jsonl");
    let Ok(lines) = Lines::open(&path) else {
        return HashMap::default();
    };
    let uuid = |thread: &SessionId| Uuid::try_parse(thread.as_str()).ok();
    let wanted = HashSet::from_iter(threads.iter().filter_map(uuid));
    let mut indexes = INDEXES.lock().unwrap_or_else(PoisonError::into_inner);
    let known = indexes.extract_if(.., |index| index.path == path).next();
    let index = match known.filter(|index| index.size == lines.size) {
        Some(index) if index.is_whole || wanted.iter().all(|it| index.names.contains_key(it)) => {
            index
        }
        Some(_) => Index::read(&path, &lines, None),
        None => Index::read(&path, &lines, Some(wanted)),
    };
    let name = |thread: &SessionId| {
        let name = index.names.get(&uuid(thread)?)?;
        Some((thread.clone(), jsonl::excerpt(name)))
    };
    let names = threads.iter().filter_map(name).collect();
    indexes.push(index);
    names
}

impl Index {
    /// Until it has the `missing` names; with none, to its start.
    fn read(path: &Path, lines: &Lines, mut missing: Option<HashSet<Uuid>>) -> Self {
        let (mut names, mut is_whole) = (HashMap::default(), true);
        let _ = lines.backwards(|line, _| {
            let line = jsonl::text_of(line);
            let Line { id, thread_name } = jsonl::parse(&line).unwrap_or_default();
            if let Ok(id) = Uuid::try_parse(id.word()) {
                names.entry(id).or_insert_with(|| thread_name.text().into());
                missing.as_mut().map(|missing| missing.remove(&id));
            }
            is_whole = !missing.as_ref().is_some_and(HashSet::is_empty);
            Next::unless(!is_whole)
        });
        Self {
            path: path.into(),
            size: lines.size,
            names,
            is_whole,
        }
    }
}
