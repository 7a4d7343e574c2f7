//! OpenCode 1 and 2, and Kilo.

use std::path::PathBuf;

use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use crate::harness::*;

const OPENCODE_1: Agent = Agent {
    name: "opencode",
    program: "agents/opencode/node_modules/.bin/opencode",
    configure: |machine, url| configure(machine, "opencode", url, "mock-b"),
    answer: chat_completions,
    ready: r"ctrl\+p commands",
    transcripts: ".local/share/opencode",
    quit: "/exit",
};

const OPENCODE_2: Agent = Agent {
    program: "agents/opencode2/node_modules/.bin/opencode",
    ..OPENCODE_1
};

const KILO: Agent = Agent {
    name: "kilo",
    program: "agents/kilo/node_modules/.bin/kilo",
    configure: |machine, url| configure(machine, "kilo", url, "mock-b"),
    transcripts: ".local/share/kilo",
    ..OPENCODE_1
};

fn configure(machine: &Machine, name: &str, url: &str, default_model: &str) {
    let offline = format!("{}_DISABLE_MODELS_FETCH", name.to_uppercase());
    machine.set(&offline, "1");
    let mock = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": "dummy"},
        "models": {"mock-a": {}, "mock-b": {}},
    });
    let model = format!("mock/{default_model}");
    let settings = json!({"autoupdate": false, "model": model, "provider": {"mock": mock}});
    machine.write(format!(".config/{name}/{name}.json"), &settings.to_string());
}

fn database(m: &Machine, agent: &Agent) -> PathBuf {
    m.home()
        .join(format!("{}/{}.db", agent.transcripts, agent.name))
}

fn start<'m>(
    m: &'m Machine,
    agent: &'static Agent,
    table: &str,
    flags: &str,
    prompt: &str,
) -> Session<'m> {
    let (tab, path) = (m.launch(agent, "the app", flags), database(m, agent));
    m.converse_and_find(agent, &tab, prompt, || {
        let connection =
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        let query = format!("SELECT id FROM {table} ORDER BY time_created DESC");
        let id = connection.query_row(&query, [], |row| row.get(0)).ok()?;
        Some((id, path.with_extension("db-wal")))
    })
}

/// `mode` is what its screen shows after a start with `flags`.
fn comes_back(agent: &'static Agent, table: &str, flags: &str, mode: &str) {
    let m = Machine::with(&[agent]);
    let first = start(&m, agent, table, flags, "the first job");
    assert!(first.settings.contains("mock-b"));

    m.power_cut();
    // Version 2 has no flag for the model, so the default is what changes.
    configure(&m, agent.name, &m.api.url(agent), "mock-a");
    m.assert_offers(&[&first]);
    m.pfr(&["-y"]).exits(0);
    assert_eq!(m.reported(&first)["state"], "running");
    first.tab().wait_for(&format!(r"┃\s+{mode}\s+· mock-b"));
    first.assert_back();
    let next = m.api.turns("still there").remove(0);
    assert!(next.prompt.contains(&first.prompt), "{next:?}");

    m.spawn(&["pfr", "watch"]);
    let idle = start(&m, agent, table, "", "the idle job");
    m.wait_until_watched(&idle);
    first.quit_to_shell();
    m.power_cut();
    let age = format!("UPDATE {table} SET time_updated = time_updated - 86400000 WHERE id = ?");
    let connection = Connection::open(database(&m, agent)).unwrap();
    assert_eq!(connection.execute(&age, [&idle.id]), Ok(1));
    let found = m.assert_offers(&[&idle]);
    assert_eq!(found["sessions"][0]["preview"], idle.prompt);
}

#[test]
fn opencode_1_comes_back_and_is_watched() {
    comes_back(&OPENCODE_1, "session", "--agent plan", "Plan");
}

#[test]
#[ignore = "less used: tests/real/run.sh more_agents --include-ignored"]
fn opencode_2_comes_back_and_is_watched() {
    comes_back(&OPENCODE_2, "session_v2", "", "Build");
}

#[test]
#[ignore = "less used: tests/real/run.sh more_agents --include-ignored"]
fn kilo_comes_back_and_is_watched() {
    comes_back(&KILO, "session", "--agent plan", "Plan");
}
