//! GitHub Copilot CLI, and as much of the OpenAI Chat Completions API as it needs.

use serde_json::{Value, json};

use crate::harness::*;

pub const COPILOT: Agent = Agent {
    name: "copilot",
    program: "agents/node_modules/.bin/copilot",
    configure,
    answer,
    ready: r"(?m)^❯\s*\n─+\s*\n.*/ commands",
    transcripts: ".copilot/session-state",
    quit: "/exit",
};

fn configure(machine: &Machine, url: &str) {
    machine.set("COPILOT_OFFLINE", "true");
    machine.set("COPILOT_AUTO_UPDATE", "false");
    machine.set("COPILOT_PROVIDER_BASE_URL", url);
    machine.set("COPILOT_MODEL", "default-model");
    let config = json!({"trustedFolders": [machine.home().join("projects")]});
    machine.write(".copilot/config.json", &config.to_string());
}

fn answer(request: &Request) -> Option<Answer> {
    if request.path != "/chat/completions" {
        return None;
    }
    let message = json!({"role": "assistant", "content": REPLY});
    let chunk = json!({
        "id": uuid::Uuid::new_v4().to_string(),
        "object": "chat.completion.chunk",
        "created": 1,
        "model": request.body["model"],
        "choices": [{"index": 0, "delta": message, "finish_reason": "stop"}],
    });
    Some(Answer {
        turn: turn(&request.body),
        content_type: "text/event-stream",
        body: format!("data: {chunk}\n\ndata: [DONE]\n\n"),
    })
}

fn turn(body: &Value) -> Option<Turn> {
    let messages = body["messages"].as_array()?;
    let newest = messages.iter().rfind(|message| message["role"] == "user")?;
    let (model, effort) = (&body["model"], &body["reasoning_effort"]);
    Some(Turn {
        prompt: newest["content"].as_str()?.into(),
        settings: format!("model {model}, effort {effort}"),
    })
}
