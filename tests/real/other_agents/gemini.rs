//! Gemini CLI, and as much of the Gemini API as it needs.

use serde_json::{Value, json};

use crate::harness::*;

pub const GEMINI: Agent = Agent {
    name: "gemini",
    program: "agents/node_modules/.bin/gemini",
    configure,
    answer,
    ready: "Type your message",
    transcripts: ".gemini/tmp",
    quit: "/quit",
};

fn configure(machine: &Machine, url: &str) {
    machine.set("GOOGLE_GEMINI_BASE_URL", url);
    machine.set("GEMINI_API_KEY", "dummy");
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        // The default, "auto", first asks a second model which one to use.
        "model": {"name": "gemini-2.5-pro"},
    });
    machine.write(".gemini/settings.json", &settings.to_string());
    let trusted = json!({machine.home().join("projects").to_str().unwrap(): "TRUST_FOLDER"});
    machine.write(".gemini/trustedFolders.json", &trusted.to_string());
}

fn answer(request: &Request) -> Option<Answer> {
    let call = request.path.strip_prefix("/v1beta/models/")?;
    let (model, method) = call.split_once(':')?;
    let saying = |text: &str| {
        let content = json!({"role": "model", "parts": [{"text": text}]});
        json!({"candidates": [{"content": content, "finishReason": "STOP"}]})
    };
    // Only the conversation is streamed; the other calls ask for a summary of a session.
    if !method.starts_with("streamGenerateContent") {
        return Some(Answer::json(&saying("A test session")));
    }
    Some(Answer {
        turn: turn(model, &request.body),
        content_type: "text/event-stream",
        body: format!("data: {}\n\n", saying(REPLY)),
    })
}

fn turn(model: &str, body: &Value) -> Option<Turn> {
    let newest = body["contents"].as_array()?.last()?;
    Some(Turn {
        prompt: newest["parts"].as_array()?.last()?["text"].as_str()?.into(),
        settings: format!("model {model}"),
    })
}
