//! `fixtures/demo.sh`, which runs pfr on a crash recorded from the real agents.

use std::path::Path;

use serde_json::json;

use crate::support::*;

fn demo(arguments: &[&str]) -> Output {
    let mut env = TestEnv::new();
    env.set("PFR_BIN", env!("CARGO_BIN_EXE_pfr"));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/demo.sh");
    let output = env.run(env.program(script).args(arguments), "").success();
    assert!(!env.state("").exists(), "the demo wrote to the user's HOME");
    output
}

#[test]
fn lists_the_five_open_sessions() {
    demo(&[])
        .says("5 session(s)")
        .says("Fix rounding in checkout totals")
        .says("cut off in mid-turn")
        .says("~/projects/billing-api")
        .lacks("old VPN")
        .lacks("commit message");
}

#[test]
fn reads_the_recording_as_the_agents_meant_it() {
    let found = demo(&["--json"]).json();
    assert_eq!(found["confidence"], "high");
    assert_eq!(found["maybe"], json!([]));
    let sessions = found["sessions"].as_array().unwrap();
    let fields = ["provider", "title", "model", "interrupted", "problems"];
    let read = sessions
        .iter()
        .map(|session| json!(fields.map(|field| &session[field])));
    assert_eq!(
        read.collect::<Vec<_>>(),
        [
            json!([
                "claude",
                "Fix rounding in checkout totals",
                "claude-opus-5-6",
                true,
                []
            ]),
            json!(["codex", "Fix the flaky cart test", "gpt-6.1-sol", false, []]),
            json!([
                "claude",
                "Design webhook retries",
                "claude-sonnet-4-6[1m]",
                false,
                []
            ]),
            json!(["codex", "Upgrade to Postgres 17", "gpt-6.1-sol", false, []]),
            json!([
                "claude",
                "Write the on-call guide",
                "claude-opus-5-6",
                false,
                []
            ]),
        ]
    );

    let home = Path::new(sessions[0]["cwd"].as_str().unwrap())
        .ancestors()
        .nth(2)
        .unwrap();
    assert!(!home.exists(), "the demo left its HOME behind");
}
