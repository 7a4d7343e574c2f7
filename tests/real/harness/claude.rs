//! Claude Code, and as much of the Anthropic Messages API as it needs.

use serde_json::{Value, json};

use super::{Agent, Answer, Machine, REPLY, Request, Turn};

const KEY: &str = "dummy-key-for-a-mock";

/// The mock model answers a prompt with this in it by a call of the Bash tool, with what follows.
pub const RUN: &str = "please run ";

pub const CLAUDE: Agent = Agent {
    name: "claude",
    program: "agents/node_modules/.bin/claude",
    configure,
    answer,
    ready: r#"(?m)^─+.*\n❯\s*(Try .*)?\n─"#,
    transcripts: ".claude/projects",
    quit: "/exit",
};

fn configure(machine: &Machine, url: &str) {
    machine.set("ANTHROPIC_BASE_URL", url);
    machine.set("ANTHROPIC_API_KEY", KEY);
    machine.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let projects = machine.home().join("projects");
    let config = json!({
        "hasCompletedOnboarding": true,
        // A key is approved by its last 20 characters.
        "customApiKeyResponses": {"approved": [KEY[KEY.len() - 20..]]},
        "projects": {projects.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    machine.write(".claude.json", &config.to_string());
}

fn answer(request: &Request) -> Option<Answer> {
    let body = &request.body;
    if request.path.split('?').next() != Some("/v1/messages") {
        return None;
    }
    let text = match body["output_config"]["format"] {
        Value::Null => REPLY.into(),
        _ => json!({"title": "A test session"}).to_string(),
    };
    let usage = json!({"input_tokens": 12, "output_tokens": 4});
    let mut message = json!({
        "type": "message",
        "id": format!("msg_{}", uuid::Uuid::new_v4().simple()),
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "usage": usage,
    });
    if body["stream"] != true {
        message["content"] = json!([{"type": "text", "text": text}]);
        message["stop_reason"] = json!("end_turn");
        return Some(Answer::json(&message));
    }
    let turn = turn(request);
    let (mut block, mut delta, mut stop) = (
        json!({"type": "text", "text": ""}),
        json!({"type": "text_delta", "text": text}),
        "end_turn",
    );
    if let Some((_, command)) = turn.as_ref().and_then(|turn| turn.prompt.split_once(RUN)) {
        block = json!({"type": "tool_use", "id": format!("toolu_{}", uuid::Uuid::new_v4().simple()), "name": "Bash", "input": {}});
        delta = json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()});
        stop = "tool_use";
    }
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    Some(Answer::events(turn, &events))
}

/// Only the conversation itself is sent with tools.
fn turn(request: &Request) -> Option<Turn> {
    let body = &request.body;
    body["tools"].get(0)?;
    let messages = body["messages"].as_array()?;
    let content = &messages.iter().rfind(|message| message["role"] == "user")?["content"];
    let prompt = match content.as_array() {
        Some(blocks) => {
            let mut texts = blocks.iter().filter_map(|block| block["text"].as_str());
            texts.rfind(|text| !text.starts_with("<system-reminder>"))?
        }
        None => content.as_str()?,
    };
    let betas = request.headers.get("anthropic-beta");
    let long_context = betas.is_some_and(|betas| betas.contains("context-1m"));
    let (model, effort) = (&body["model"], &body["output_config"]["effort"]);
    Some(Turn {
        prompt: prompt.into(),
        settings: format!("model {model}, 1M context {long_context}, effort {effort}"),
    })
}
