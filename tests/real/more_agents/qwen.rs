//! Qwen Code.

use std::time::Instant;

use serde_json::{Value, json};

use super::steps::*;
use crate::harness::*;

const QWEN: Agent = Agent {
    name: "qwen",
    program: "agents/qwen/node_modules/.bin/qwen",
    configure,
    answer: chat_completions,
    // Once it has answered, its input box may hold a suggestion in place of the invitation.
    ready: r"shift \+ tab to cycle",
    transcripts: ".qwen/projects",
    quit: "/quit",
};

fn configure(machine: &Machine, url: &str) {
    machine.set("OPENAI_BASE_URL", &format!("{url}/v1"));
    machine.set("OPENAI_API_KEY", "dummy");
    machine.set("OPENAI_MODEL", "mock-a");
    let settings = json!({
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        "ui": {"enableFollowupSuggestions": false},
        "memory": {"enableManagedAutoMemory": false},
    });
    machine.write(".qwen/settings.json", &settings.to_string());
}

#[test]
fn it_comes_back_with_its_model_in_a_mode_that_asks() {
    let m = Machine::with(&[&QWEN]);
    m.start(&QWEN, "app", "", "a finished job").quit();
    let quit = Instant::now();
    let tab = m.launch(&QWEN, "app", "-m mock-b");
    outlast(quit);
    let session = m.converse(&QWEN, &tab, "an open job");

    m.power_cut();
    assert_carries_on(&m, &session, "ready");
    session.tab().wait_for("Ask permissions");

    let idle = m.start(&QWEN, "app", "--approval-mode plan", "an idle job");
    watch(&m, &idle);
    m.power_cut();
    let found = m.assert_offers(&[&session, &idle]).to_string();
    assert!(found.contains("--approval-mode plan"), "{found}");
}

#[test]
#[ignore = "rare: tests/real/run.sh more_agents --include-ignored"]
fn it_is_followed_where_stale_markers_keep_it_from_writing_its_own() {
    let m = Machine::with(&[&QWEN]);
    let session = m.start(&QWEN, "app", "-m mock-b", "an open job");
    let markers = || m.run(&["sh", "-c", "cat ~/.qwen/sessions/*.json"]).stdout;
    let mut stale: Value = serde_json::from_str(&markers()).unwrap();
    stale["sessionId"] = json!(uuid::Uuid::new_v4().to_string());
    let own = stale["pid"].clone();
    for pid in (1..1000).filter(|&pid| own != pid) {
        stale["pid"] = json!(pid);
        m.write(format!(".qwen/sessions/{pid}.json"), &stale.to_string());
    }
    let before = markers();

    m.power_cut();
    assert_carries_on(&m, &session, "ready");
    assert_eq!(markers(), before);

    m.power_cut();
    m.pfr(&["-y"]).exits(0);
    session.tab().wait_for(QWEN.ready);
    session.quit();
    m.assert_offers(&[]);
}
