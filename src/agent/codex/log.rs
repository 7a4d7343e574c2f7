//! Read-only, indexed questions to Codex's log database, `logs_2.sqlite`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};

use crate::agent::database;
use crate::model::{Moment, SessionId};

pub struct Log(Connection);

/// The newest rows that carry a thread's id.
pub struct LastRows {
    pub time: Moment,
    /// As `pid:<pid>:<uuid>`.
    pub process: String,
    pub shut_down: bool,
}

/// The client connection that last loaded or drove a thread.
pub struct Client {
    pub connection: u64,
    pub time: Moment,
    /// It came through the daemon's socket.
    pub remote: bool,
}

/// What a process logged outside any thread. Codex keeps the last 1000 such rows.
#[derive(Default)]
pub struct ProcessRows {
    pub last_row: Option<Moment>,
    pub is_tui: bool,
    /// When each connection left a thread, as a clean quit does.
    pub departures: Vec<(u64, Moment)>,
    /// When a connection broke off, as that of a killed TUI does.
    pub resets: Vec<Moment>,
    /// When it unloaded a thread that had been without a client for a minute.
    pub unloads: Vec<Moment>,
}

impl Log {
    pub fn open(account_folder: &Path) -> Result<Self> {
        let connection = database::open(&account_folder.join("logs_2.sqlite"))?;
        // One snapshot for all queries, and one round of locking.
        connection.execute_batch("BEGIN")?;
        let indexed =
            "SELECT 1 FROM pragma_index_list('logs') AS list, pragma_index_info(list.name) AS info
                       WHERE info.seqno = 0 AND info.name = 'thread_id'";
        ensure!(
            connection.prepare(indexed)?.exists([])?,
            "it has another schema"
        );
        let columns = "SELECT ts, target, feedback_log_body, process_uuid FROM logs";
        connection
            .prepare(columns)
            .ok()
            .context("it has another schema")?;
        Ok(Self(connection))
    }

    /// Every thread with the time of its newest row, by hopping through the index.
    pub fn threads(&self) -> Result<Vec<(SessionId, Moment)>> {
        let mut query = self.0.prepare(
            "WITH RECURSIVE thread(id) AS (
                 SELECT min(thread_id) FROM logs WHERE thread_id > ''
                 UNION ALL
                 SELECT (SELECT min(thread_id) FROM logs WHERE thread_id > thread.id) FROM thread WHERE id IS NOT NULL)
             SELECT id, (SELECT max(ts) FROM logs WHERE thread_id = thread.id) FROM thread WHERE id IS NOT NULL",
        )?;
        let rows = query.query_map([], |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, f64>(1)?.into()))
        })?;
        let rows = rows.collect::<Result<Vec<_>, _>>()?.into_iter();
        Ok(rows
            .filter_map(|(id, time)| Some((SessionId::uuid(&id)?, time)))
            .collect())
    }

    pub fn last_rows(&self, thread: &SessionId, time: Moment) -> Result<LastRows> {
        let mut query = self.0.prepare_cached(
            "SELECT ifnull(process_uuid, ''), ifnull(instr(feedback_log_body, 'Shutting down Codex instance'), 0) > 0
             FROM logs WHERE thread_id = ?1 AND ts >= ?2 - 1 ORDER BY ts DESC LIMIT 4",
        )?;
        let rows = query.query_map(params![thread.as_str(), f64::from(time)], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })?;
        let rows: Vec<(String, bool)> = rows.collect::<Result<_, _>>()?;
        let process = rows
            .first()
            .map(|(process, _)| process.clone())
            .unwrap_or_default();
        let shut_down = rows
            .iter()
            .any(|(other, shut_down)| *shut_down && *other == process);
        Ok(LastRows {
            time,
            process,
            shut_down,
        })
    }

    pub fn client(&self, thread: &SessionId, process: &str) -> Result<Option<Client>> {
        let mut query = self.0.prepare_cached(
            "SELECT ts, feedback_log_body
             FROM (SELECT ts, feedback_log_body, process_uuid FROM logs WHERE thread_id = ?1 ORDER BY ts DESC LIMIT 2000)
             WHERE process_uuid = ?2 AND instr(feedback_log_body, 'app_server.connection_id=') LIMIT 1",
        )?;
        let row = query.query_row([thread.as_str(), process], |row| {
            Ok((row.get::<_, f64>(0)?.into(), row.get::<_, String>(1)?))
        });
        Ok(row.optional()?.and_then(|(time, body)| {
            Some(Client {
                connection: number_after(&body, "app_server.connection_id=")?,
                time,
                remote: body.contains("unix_socket"),
            })
        }))
    }

    pub fn process_rows(&self, process: &str) -> Result<ProcessRows> {
        let mut query = self.0.prepare_cached(
            "SELECT ts, target, feedback_log_body FROM logs
             WHERE thread_id IS NULL AND process_uuid = ?1 ORDER BY ts DESC LIMIT 1200",
        )?;
        let mut found = ProcessRows::default();
        let mut rows = query.query([process])?;
        while let Some(row) = rows.next()? {
            let time = row.get::<_, f64>(0)?.into();
            let text = |column| {
                row.get_ref(column)
                    .map(|value| value.as_str().unwrap_or_default())
            };
            let body = text(2)?;
            found.last_row.get_or_insert(time);
            found.is_tui |= text(1)?.starts_with("codex_tui");
            // Side threads, which make titles, leave with a request id that is a string.
            if body.contains("thread/unsubscribe") && body.contains("request_id=Integer") {
                let connection = number_after(body, "ConnectionId(");
                found
                    .departures
                    .extend(connection.map(|connection| (connection, time)));
            } else if body.contains("Connection reset without closing handshake") {
                found.resets.push(time);
            } else if body.contains("has no subscribers and is idle") {
                found.unloads.push(time);
            }
        }
        Ok(found)
    }
}

fn number_after(text: &str, label: &str) -> Option<u64> {
    let (_, rest) = text.split_once(label)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
