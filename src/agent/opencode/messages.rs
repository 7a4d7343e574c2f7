//! What was said in a session, and whether its last turn ended.

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params};

use super::rows::Version;
use crate::agent::jsonl::{excerpt, fill};
use crate::model::Session;

pub fn add(connection: &Connection, version: Version, session: &mut Session) {
    let id = session.stored.id.as_str();
    let said = |role: &str, order: &str| {
        let query = match version {
            // A synthetic part is one that OpenCode added, such as the text of an attached file.
            Version::One => format!(
                "SELECT p.data ->> 'text' FROM message m JOIN part p ON p.message_id = m.id \
                WHERE m.session_id = ?1 AND json_valid(m.data) AND m.data ->> 'role' = ?2 \
                AND json_valid(p.data) AND p.data ->> 'type' = 'text' AND p.data ->> 'synthetic' IS NOT 1 \
                ORDER BY m.time_created {order}, m.id {order}, p.id {order} LIMIT 1"
            ),
            Version::Two => format!(
                "SELECT coalesce(data ->> 'text', data ->> '$.content[#-1].text') FROM session_message \
                WHERE session_id = ?1 AND type = ?2 AND json_valid(data) ORDER BY seq {order} LIMIT 1"
            ),
        };
        excerpt(&ask::<String>(connection, &query, [id, role]))
    };
    let query = match version {
        Version::One => {
            "SELECT data ->> '$.time.completed' IS NULL FROM message \
            WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1"
        }
        Version::Two => "SELECT time_busy > coalesce(time_idle, 0) FROM session_v2 WHERE id = ?",
    };
    let is_mid_turn: bool = ask(connection, query, [id]);
    let was_cut_short = is_mid_turn && !session.is_running() && !session.was_idle;
    let details = &mut session.details;
    details.interrupted = was_cut_short;
    details.first_prompt = said("user", "ASC");
    details.preview = said("user", "DESC");
    details.last_reply = said("assistant", "DESC");
    fill(&mut details.title, || details.first_prompt.clone());
}

/// A missing table or a bad value costs only this answer.
fn ask<T: FromSql + Default>(connection: &Connection, query: &str, values: impl Params) -> T {
    let query = connection.prepare_cached(query);
    let answer = query.and_then(|mut query| query.query_row(values, |row| row.get(0)));
    answer.unwrap_or_default()
}
