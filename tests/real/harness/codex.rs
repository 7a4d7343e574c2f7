//! Codex, and as much of the OpenAI Responses API as it needs.

use serde_json::{Map, Value, json};

use super::{Agent, Answer, Machine, REPLY, Request, Turn};

pub const CODEX: Agent = Agent {
    name: "codex",
    program: "agents/node_modules/.bin/codex",
    configure,
    answer,
    // The prompt is drawn before the thread is loaded; the line with the model follows that.
    ready: r"Ask Codex to do anything\s*\n─+\s*\n.* · [~/]",
    transcripts: ".codex/sessions",
    quit: "/quit",
};

/// Codex asks about trust only in a git repository, and the projects here are none.
fn configure(machine: &Machine, url: &str) {
    machine.set("MOCK_API_KEY", "dummy");
    let config = format!(
        r#"check_for_update_on_startup = false
analytics.enabled = false
model = "default-model"
model_provider = "mock"
model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "MOCK_API_KEY", wire_api = "responses" }}
"#
    );
    machine.write(".codex/config.toml", &config);
}

fn answer(request: &Request) -> Option<Answer> {
    if request.path != "/responses" {
        return None;
    }
    // A request with a schema asks for the thread's title.
    let (text, turn) = match request.body["text"]["format"]["schema"]["properties"].as_object() {
        Some(fields) => {
            let filled = fields
                .keys()
                .map(|key| (key.clone(), json!("A test session")));
            (Value::from(filled.collect::<Map<_, _>>()).to_string(), None)
        }
        None => (REPLY.into(), turn(&request.body)),
    };
    let id = uuid::Uuid::new_v4().simple().to_string();
    let item = json!({
        "type": "message",
        "id": format!("msg_{id}"),
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    });
    let events = [
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ];
    Some(Answer::events(turn, &events))
}

fn turn(body: &Value) -> Option<Turn> {
    let input = body["input"].as_array()?;
    let newest = input.iter().rfind(|item| item["role"] == "user")?;
    let (model, effort) = (&body["model"], &body["reasoning"]["effort"]);
    Some(Turn {
        prompt: newest["content"][0]["text"].as_str()?.into(),
        settings: format!("model {model}, effort {effort}"),
    })
}
