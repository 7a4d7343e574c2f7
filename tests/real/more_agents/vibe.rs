//! Mistral Vibe.

use std::time::Instant;

use super::steps::*;
use crate::harness::*;

const VIBE: Agent = Agent {
    name: "vibe",
    program: "agents/vibe/bin/vibe",
    configure,
    answer: chat_completions,
    ready: r"\d+/200k tokens",
    transcripts: ".vibe/logs/session/unified",
    quit: "/exit",
};

fn configure(machine: &Machine, url: &str) {
    machine.set("MOCK_KEY", "dummy");
    let config = format!(
        r#"active_model = "mock-a"
providers = [{{ name = "mock", api_base = "{url}/v1", api_key_env_var = "MOCK_KEY" }}]
models = [
  {{ name = "mock-a", provider = "mock", alias = "mock-a" }},
  {{ name = "mock-b", provider = "mock", alias = "mock-b" }},
]
"#
    );
    machine.write(".vibe/config.toml", &config);
}

#[test]
#[ignore = "less used: tests/real/run.sh more_agents --include-ignored"]
fn it_comes_back_with_its_model_and_its_agent() {
    let m = Machine::with(&[&VIBE]);
    m.start(&VIBE, "app", "", "a finished job").quit();
    let quit = Instant::now();
    let tab = m.open_tab(&m.project("app"));
    tab.enter("VIBE_ACTIVE_MODEL=mock-b vibe --agent ask");
    tab.wait_for(VIBE.ready);
    outlast(quit);
    let session = m.converse(&VIBE, &tab, "an open job");

    m.power_cut();
    assert_carries_on(&m, &session, "ready");
    session.tab().wait_for("─ ask ─");

    m.restart();
    assert_carries_on(&m, &session, "ready");

    let idle = m.start(&VIBE, "app", "--disabled-tools bash", "an idle job");
    watch(&m, &idle);
    m.power_cut();
    let found = m.assert_offers(&[&session, &idle]).to_string();
    assert!(found.contains("--disabled-tools bash"), "{found}");
}
