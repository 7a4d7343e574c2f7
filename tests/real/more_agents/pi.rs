//! pi.

use serde_json::{Value, json};

use super::steps::*;
use crate::harness::*;

const PI: Agent = Agent {
    name: "pi",
    program: "agents/pi/node_modules/.bin/pi",
    configure,
    answer: chat_completions,
    // Its footer is drawn before it takes a prompt, and this warning after.
    ready: r"(?s)extended-keys is off.*\(auto\)",
    transcripts: ".pi/agent/sessions",
    quit: "/quit",
};

pub fn models(url: &str) -> Value {
    let models = [json!({"id": "mock-a"}), json!({"id": "mock-b"})];
    let mock = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "dummy", "models": models});
    json!({"providers": {"mock": mock}})
}

fn configure(machine: &Machine, url: &str) {
    machine.set("PI_OFFLINE", "1");
    machine.write(".pi/agent/models.json", &models(url).to_string());
    let settings = json!({"defaultProvider": "mock", "defaultModel": "mock-a"});
    machine.write(".pi/agent/settings.json", &settings.to_string());
}

#[test]
fn it_comes_back_by_timing_and_when_idle_by_the_watcher() {
    let m = Machine::with(&[&PI]);
    let session = m.start(&PI, "app", "--model mock/mock-b", "an open job");
    m.power_cut();
    assert_carries_on(&m, &session, "running");
    session.quit();

    let idle = m.start(&PI, "app", "", "an idle job");
    watch(&m, &idle);
    idle.age(180);
    m.power_cut();
    m.assert_offers(&[&idle]);
}
