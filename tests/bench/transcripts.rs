//! Conversations of a given size, with records as long as the real agents' are.

use crate::support::*;

/// A turn is a prompt, this many tool calls with their results, and an answer.
const TOOL_CALLS: usize = 10;
const RESULT_BYTES: usize = 4500;
const TURN_BYTES: usize = 60_000;
/// What Claude 2.1.358 writes between the first prompt and its answer, in bytes a line.
const CLAUDE_PREAMBLE: [usize; 7] = [1500, 1900, 6700, 14_000, 29_000, 78_000, 14_000];
const CODEX_INSTRUCTIONS: usize = 21_000;

pub struct Conversation {
    pub number: usize,
    /// With 0, one turn of the shortest records.
    pub bytes: usize,
    pub interrupted: bool,
}

impl Conversation {
    pub fn claude(&self, session: Claude) -> Claude {
        let title = format!("Task {}", self.number);
        let mut session = session.permission_mode("default").title(&title);
        if self.bytes == 0 {
            return session.turn(&self.prompt(0));
        }
        session = session.prompt(self.prompt(0));
        for bytes in CLAUDE_PREAMBLE {
            let attachment = json!({"type": "prompt_snapshot", "text": source_code(bytes)});
            session = session.record(json!({"type": "attachment", "attachment": attachment}));
        }
        let model = json!({"requestedModel": "claude-opus-5-6", "effort": "high"});
        let call = json!({"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}});
        let call = json!({"content": [call], "stop_reason": "tool_use"});
        let result = json!([{"type": "tool_result", "tool_use_id": "toolu_1", "content": source_code(RESULT_BYTES)}]);
        session = session.answer_with(model.clone(), json!({}));
        for (prompt, finished) in self.turns(CLAUDE_PREAMBLE.iter().sum()) {
            session = session.title(&title).permission_mode("default");
            session = session.prompt(prompt);
            for _ in 0..TOOL_CALLS {
                session = session.answer_with(model.clone(), call.clone());
                session = session.prompt(result.clone());
            }
            if finished {
                session = session.answer_with(model.clone(), json!({}));
            }
        }
        session
    }

    pub fn codex(&self, thread: Codex) -> Codex {
        let mut thread = thread.title(&format!("Task {}", self.number));
        if self.bytes == 0 {
            return thread.turn(&self.prompt(0));
        }
        let instructions = json!({"text": source_code(CODEX_INSTRUCTIONS)});
        thread = thread.meta(json!({"base_instructions": instructions}));
        let call = json!({"type": "function_call", "name": "exec_command", "call_id": "call_1", "arguments": source_code(300)});
        let result = json!({"type": "function_call_output", "call_id": "call_1", "output": source_code(RESULT_BYTES)});
        for (prompt, finished) in self.turns(CODEX_INSTRUCTIONS) {
            thread = thread.prompt(&prompt);
            for _ in 0..TOOL_CALLS {
                thread = thread.record("response_item", call.clone());
                thread = thread.record("response_item", result.clone());
            }
            if finished {
                thread = thread.event("task_complete", json!({"last_agent_message": "Done."}));
            }
        }
        thread
    }

    /// Each turn's prompt, and whether the turn ended.
    fn turns(&self, preamble: usize) -> impl Iterator<Item = (String, bool)> {
        let count = (self.bytes - preamble) / TURN_BYTES;
        (1..=count).map(move |turn| (self.prompt(turn), turn < count || !self.interrupted))
    }

    fn prompt(&self, turn: usize) -> String {
        let task = self.number;
        format!("Step {turn} of task {task}: find out why the parser drops the last line")
    }
}

/// Text with the quotes and line breaks that make JSON slow to scan.
fn source_code(bytes: usize) -> String {
    let line = "    let name = table.get(\"key\").unwrap_or_default(); // é\n";
    line.repeat(bytes / (line.len() + 3))
}
