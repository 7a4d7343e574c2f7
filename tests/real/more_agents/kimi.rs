//! Kimi Code.

use std::time::Instant;

use super::steps::*;
use crate::harness::*;

const KIMI: Agent = Agent {
    name: "kimi",
    program: "agents/kimi/node_modules/.bin/kimi",
    configure,
    answer: chat_completions,
    ready: "context:",
    transcripts: ".kimi-code/sessions",
    quit: "/exit",
};

fn configure(machine: &Machine, url: &str) {
    let config = format!(
        r#"default_model = "mock-a"
providers.mock = {{ type = "openai", base_url = "{url}/v1", api_key = "dummy" }}
models.mock-a = {{ provider = "mock", model = "mock-a", max_context_size = 128000 }}
models.mock-b = {{ provider = "mock", model = "mock-b", max_context_size = 128000 }}
"#
    );
    machine.write(".kimi-code/config.toml", &config);
}

#[test]
#[ignore = "less used: tests/real/run.sh more_agents --include-ignored"]
fn it_comes_back_with_its_model_and_in_plan_mode() {
    let m = Machine::with(&[&KIMI]);
    let tab = m.open_tab(&m.project("app"));
    tab.enter("kimi");
    tab.wait_for("Trust and continue");
    tab.press(&["Enter"]);
    tab.wait_for(KIMI.ready);
    m.converse(&KIMI, &tab, "a finished job").quit();
    let quit = Instant::now();
    let tab = m.launch(&KIMI, "app", "-m mock-b --plan");
    outlast(quit);
    let mut session = m.converse(&KIMI, &tab, "an open job");
    session.id.insert_str(0, "session_");

    m.power_cut();
    assert_carries_on(&m, &session, "ready");
    session.tab().wait_for("plan +mock-b");

    m.restart();
    assert_carries_on(&m, &session, "ready");

    let mut idle = m.start(&KIMI, "app", "", "an idle job");
    idle.id.insert_str(0, "session_");
    watch(&m, &idle);
    m.power_cut();
    m.assert_offers(&[&session, &idle]);
}
