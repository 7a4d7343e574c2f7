//! What was said in a session, and whether its last turn ended.

use rusqlite::Connection;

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
        let text = connection.query_row(&query, [id, role], |row| row.get::<_, String>(0));
        excerpt(&text.unwrap_or_default())
    };
    let query = match version {
        Version::One => {
            "SELECT data ->> '$.time.completed' IS NULL FROM message \
            WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1"
        }
        Version::Two => "SELECT time_busy > coalesce(time_idle, 0) FROM session_v2 WHERE id = ?",
    };
    let is_mid_turn = connection.query_row(query, [id], |row| row.get(0)) == Ok(true);
    let was_cut_short = is_mid_turn && !session.is_running() && !session.was_idle;
    let details = &mut session.details;
    details.interrupted = was_cut_short;
    details.first_prompt = said("user", "ASC");
    details.preview = said("user", "DESC");
    details.last_reply = said("assistant", "DESC");
    fill(&mut details.title, || details.first_prompt.clone());
}
