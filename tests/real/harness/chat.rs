//! As much of the OpenAI Chat Completions API as the agents need that speak it.

use serde_json::{Value, json};

use super::{Answer, REPLY, Request, Turn};

pub fn chat_completions(request: &Request) -> Option<Answer> {
    let (path, body) = (request.path.split('?').next()?, &request.body);
    if path.ends_with("/models") {
        let models = ["mock-a", "mock-b"].map(|id| json!({"id": id, "object": "model"}));
        return Some(Answer::json(&json!({"object": "list", "data": models})));
    }
    path.ends_with("/chat/completions").then_some(())?;
    // Only the conversation itself is sent with tools.
    let turn = body["tools"].get(0).and_then(|_| turn(body));
    let text = if turn.is_some() {
        REPLY
    } else {
        "A test session"
    };
    let message = json!({"role": "assistant", "content": text});
    let usage = json!({"prompt_tokens": 12, "completion_tokens": 4, "total_tokens": 16});
    let reply = |object: &str, choice: Value| json!({"id": "chat", "object": object, "created": 1, "model": body["model"], "choices": [choice], "usage": usage});
    if body["stream"] != true {
        let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
        return Some(Answer {
            turn,
            ..Answer::json(&reply("chat.completion", choice))
        });
    }
    let [first, last] = [(message, Value::Null), (json!({}), json!("stop"))].map(|(delta, end)| {
        reply(
            "chat.completion.chunk",
            json!({"index": 0, "delta": delta, "finish_reason": end}),
        )
    });
    Some(Answer {
        turn,
        content_type: "text/event-stream",
        body: format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n"),
    })
}

/// Its prompt is all that the user has said, a line each, so a test can see that nothing was dropped.
fn turn(body: &Value) -> Option<Turn> {
    let text = |message: &Value| match message["content"].as_array() {
        Some(parts) => {
            Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join(" ")
        }
        None => message["content"].as_str().unwrap_or_default().into(),
    };
    let said = body["messages"]
        .as_array()?
        .iter()
        .filter(|message| message["role"] == "user");
    Some(Turn {
        prompt: Vec::from_iter(said.map(|message| text(message).replace('\n', " "))).join("\n"),
        settings: format!("model {}", body["model"]),
    })
}
