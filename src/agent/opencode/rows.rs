//! The tables of sessions, read whole and then shared by all who ask about one session.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use rusqlite::Connection;

use crate::agent::jsonl::{self, excerpt};
use crate::agent::{database, folders};
use crate::model::{Details, Moment, Origin, SessionId, Stored, is_setting};

const UNKNOWN_LAYOUT: &str = "its layout is unknown to this pfr, so sessions may be missed";
/// Every version has the first six.
const COLUMNS: [&str; 11] = [
    "id",
    "directory",
    "title",
    "parent_id",
    "time_created",
    "time_updated",
    "time_archived",
    "time_viewed",
    "permission",
    "agent",
    "model",
];

#[derive(Default)]
pub struct Rows {
    pub by_id: HashMap<SessionId, Row>,
    /// Why these may not be all.
    pub fault: Option<String>,
    stamp: Stamp,
}

pub struct Row {
    pub version: Version,
    pub directory: String,
    pub origin: Origin,
    pub updated: Moment,
    pub created: Moment,
    is_archived: bool,
    title: String,
    agent: String,
    model: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    One,
    Two,
}

/// The time and size of the database and of its WAL, which may hold all of it.
type Stamp = [Option<(SystemTime, u64)>; 2];

jsonl::record! {
    struct Model { id, #[serde(rename = "providerID")] provider }
}

/// Reads the database again only if it has changed.
pub fn current(path: &Path) -> Arc<Rows> {
    let stamp = [path, &database::side_file(path, "wal")].map(|file| {
        let metadata = fs::metadata(file).ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    });
    let mut known = known();
    let is_current = |rows: &&Arc<Rows>| rows.stamp == stamp && rows.fault.is_none();
    if let Some(rows) = known.get(path).filter(is_current) {
        return Arc::clone(rows);
    }
    let mut rows = Rows {
        stamp,
        ..Rows::default()
    };
    if path.try_exists().unwrap_or(true) || folders::is_cut_off(path) {
        rows.fault = rows.read(path).err().map(|error| error.to_string());
    }
    rows.by_id.retain(|_, row| !row.is_archived);
    let rows = Arc::new(rows);
    known.insert(path.into(), Arc::clone(&rows));
    rows
}

/// For questions about one session. A busy agent would have `current` read all anew for each.
pub fn last_read(path: &Path) -> Arc<Rows> {
    let rows = known().get(path).cloned();
    rows.unwrap_or_else(|| current(path))
}

fn known() -> MutexGuard<'static, BTreeMap<PathBuf, Arc<Rows>>> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Arc<Rows>>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Rows {
    /// What it has read before an error stays.
    fn read(&mut self, path: &Path) -> Result<()> {
        let connection = database::open(path)?;
        let query = "SELECT name FROM sqlite_master WHERE type = 'table' \
            AND (name = 'session' OR name GLOB 'session_v[0-9]') ORDER BY name";
        let tables = names(&connection, query)?;
        ensure!(!tables.is_empty(), UNKNOWN_LAYOUT);
        let results = tables.iter().map(|it| self.read_table(&connection, it));
        // Every table is read, though an earlier one has failed.
        results.fold(Ok(()), Result::and)
    }

    fn read_table(&mut self, connection: &Connection, table: &str) -> Result<()> {
        let query = format!("SELECT name FROM pragma_table_info('{table}')");
        let present = names(connection, &query)?;
        let has = |column: &str| present.iter().any(|own| own == column);
        let columns = COLUMNS.map(|column| match has(column) {
            true => column.to_owned(),
            false => format!("NULL AS {column}"),
        });
        let version = if has("time_viewed") {
            Version::Two
        } else {
            Version::One
        };
        let mut query =
            connection.prepare(&format!("SELECT {} FROM {table}", columns.join(", ")))?;
        let mut found = query.query([])?;
        while let Some(found) = found.next()? {
            // Version 2 copies the rows of version 1, and keeps their table.
            if let Some((id, row)) = Row::decode(found, version)
                && self
                    .by_id
                    .get(&id)
                    .is_none_or(|copy| copy.updated <= row.updated)
            {
                self.by_id.insert(id, row);
            }
        }
        let is_known =
            matches!(table, "session" | "session_v2") && COLUMNS.into_iter().take(6).all(has);
        ensure!(is_known, UNKNOWN_LAYOUT);
        Ok(())
    }
}

fn names(connection: &Connection, query: &str) -> rusqlite::Result<Vec<String>> {
    connection
        .prepare(query)?
        .query_map([], |row| row.get(0))?
        .collect()
}

impl Row {
    fn decode(found: &rusqlite::Row, version: Version) -> Option<(SessionId, Self)> {
        let value = |column| {
            found
                .get_ref(COLUMNS.iter().position(|own| *own == column)?)
                .ok()
        };
        let text = |column| {
            value(column)
                .and_then(|it| it.as_str().ok())
                .unwrap_or_default()
        };
        let time = |column| Some(Moment::from(value(column)?.as_i64().ok()? as f64 / 1000.0));
        // `opencode run` denies the tools that need a person; in version 2 it names no agent. That
        // no one has viewed a session is not enough, since a first turn is viewed only at its end.
        let is_headless = text("permission").contains("\"plan_exit\"")
            || (version == Version::Two
                && time("time_viewed").is_none()
                && text("agent").is_empty());
        let updated = time("time_updated").or(time("time_created"))?;
        let row = Self {
            version,
            directory: text("directory").into(),
            origin: match (text("parent_id"), is_headless) {
                ("", false) => Origin::Terminal,
                ("", true) => Origin::Headless,
                _ => Origin::Subagent,
            },
            updated,
            created: time("time_created").unwrap_or(updated),
            is_archived: time("time_archived").is_some(),
            title: text("title").into(),
            agent: text("agent").into(),
            model: text("model").into(),
        };
        Some((SessionId::new(text("id"))?, row))
    }

    pub fn stored(&self, id: &SessionId, database: &Path) -> Stored {
        Stored {
            id: id.clone(),
            path: database.into(),
            written: self.updated,
            // A row has no size, but its age grows with the conversation too.
            size: (self.updated - self.created)
                .num_milliseconds()
                .unsigned_abs(),
        }
    }

    pub fn details(&self) -> Details {
        let model: Model = jsonl::parse(&self.model).unwrap_or_default();
        let model = format!("{}/{}", model.provider.setting(), model.id.setting());
        let setting = |text: &str| String::from(if is_setting(text) { text } else { "" });
        let is_untitled = self.title.starts_with("New session - ");
        Details {
            cwd: self.directory.clone(),
            title: excerpt(if is_untitled { "" } else { &self.title }),
            model: setting(&model),
            permission_mode: setting(&self.agent),
            started_hint: self.created.rfc3339(),
            last_active: Some(self.updated),
            origin: self.origin,
            restores_settings: true,
            ..Details::default()
        }
    }
}
