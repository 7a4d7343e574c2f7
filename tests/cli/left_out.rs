//! Sessions that are not offered however they ended: subagents, headless runs and ntm's panes.

use crate::support::*;

#[test]
fn subagents_are_left_out_unless_asked_for() {
    let env = TestEnv::new();
    let parent = env.codex("app").killed();
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}});
    let meta = json!({"source": source, "thread_source": "subagent", "session_id": parent.id});
    let child = env.codex("app").meta(meta).killed();
    let claude = env.claude("app").killed();
    let nested = claude.path.with_extension("").join("subagents");
    let nested = nested.join(format!("{}.jsonl", uuid::Uuid::new_v4()));
    for path in [nested, claude.path.with_file_name("agent-a1b2c3.jsonl")] {
        write(&path, read(&claude.path));
        set_mtime(&path, env.boot - 30.0);
    }
    env.discover("").offers([&parent, &claude]).maybe([]);
    env.pfr("-n").says("subagent");
    assert_eq!(
        env.discover("--include-subagents").entry(&child)["is_subagent"],
        true
    );
}

#[test]
fn runs_that_were_never_in_a_terminal_are_left_out_unless_asked_for() {
    let env = TestEnv::new();
    let entered_by = |entrypoint: &str| {
        let field = json!({"entrypoint": entrypoint});
        env.claude("app")
            .envelope(field.clone())
            .marker(field)
            .killed()
    };
    let background = env.claude("app").envelope(json!({"sessionKind": "bg"}));
    let all = [
        env.claude("app").at(env.boot - 90.0).killed(),
        entered_by("sdk-cli"),
        entered_by("claude-vscode"),
        background.marker(json!({"kind": "bg"})).killed(),
        env.codex("app")
            .meta(json!({"originator": "codex_exec", "source": "exec"}))
            .killed(),
        env.codex("app")
            .meta(json!({"originator": "Codex Desktop"}))
            .killed(),
    ];
    env.discover("").offers(&all[..1]).maybe([]);
    env.pfr("-n").says("--include-headless");
    env.discover("--include-headless").offers(&all);
}

#[test]
fn a_session_without_a_conversation_is_dropped() {
    let env = TestEnv::new();
    let [real] = env.lost();
    for unprompted in [env.claude("app").killed(), env.codex("app").killed()] {
        std::fs::remove_file(unprompted.path).unwrap();
    }
    let cleared = "<command-name>/clear</command-name>\n<command-args></command-args>";
    env.claude("app").prompt(cleared).killed();
    env.discover("").offers([&real]).maybe([]);
}

const NTM: &str = ".local/share/ntm";

fn in_tmux(env: &TestEnv) -> Claude {
    env.claude("app").marker(json!({"tmux": "swarm:@1.%1"}))
}

fn checkpoint(session: &Session) -> String {
    json!({"panes": [{"session_id": session.id}]}).to_string()
}

#[test]
fn a_pane_in_an_ntm_checkpoint_is_ntms() {
    let env = TestEnv::new();
    let (pane, own) = (in_tmux(&env).killed(), in_tmux(&env).killed());
    env.write("moved/checkpoints/swarm/1/session.json", checkpoint(&pane));
    env.discover("").offers([&pane, &own]);
    for place in ["--ntm-data moved", "PFR_NTM_DATA=moved"] {
        env.discover(place).offers([&own]).has("skipped_ntm", 1);
    }
    let included = env.discover("--ntm-data moved --include-ntm");
    assert_eq!(included.entry(&pane)["is_ntm"], true);
}

#[test]
fn an_ntm_manifest_claims_its_directory_agent_and_model_inside_tmux() {
    let env = TestEnv::new();
    let pane = in_tmux(&env).killed();
    let other_model = json!({"model": "claude-haiku-5"});
    let kept = [
        in_tmux(&env)
            .prompt("hello")
            .answer_with(json!({}), other_model)
            .killed(),
        env.claude("elsewhere")
            .marker(json!({"tmux": "swarm:@2.%2"}))
            .killed(),
        env.codex("app").killed(),
        env.claude("app").killed(),
    ];
    let agents = json!([{"type": "cc", "command": "claude --model claude-opus-5-6"}]);
    let manifest = json!({"project_dir": pane.cwd, "agents": agents});
    let path = env.write(format!("{NTM}/manifests/swarm.json"), manifest.to_string());
    set_mtime(&path, pane.started);
    env.discover("").offers(&kept).has("skipped_ntm", 1);
}

#[test]
fn prompts_that_ntm_sent_mark_its_panes() {
    let long = "review the module and report every flaw you find ".repeat(3);
    let cases = [
        ("fix   the failing\nbuild on the main branch", true),
        (&format!("{long} and then some more"), true),
        ("fix the failing build on the main branch, please", false),
        ("continue", false),
        ("PANE 3 OWNERSHIP: the parser", true),
        ("You are part of an NTM swarm", true),
        ("panes 2-5 report to the NTM controller", true),
        ("pane 3 ownership, in an ntm campaign", false),
    ];
    let env = TestEnv::new();
    let sessions = cases.map(|(prompt, _)| in_tmux(&env).turn(prompt).killed());
    env.discover("").offers(&sessions);

    let sent = [
        "fix the failing build on the main branch",
        &long,
        "continue",
    ];
    let lines = sent.map(|prompt| json!({"prompt": prompt}).to_string());
    env.write("sent.jsonl", lines.join("\n"));
    let kept = sessions.iter().zip(cases).filter(|(_, case)| !case.1);
    let kept: Vec<_> = kept.map(|(session, _)| session).collect();
    for place in ["--ntm-history sent.jsonl", "PFR_NTM_HISTORY=sent.jsonl"] {
        env.discover(place).offers(kept.clone());
    }
}
