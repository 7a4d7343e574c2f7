//! An agent that waits at a question is not back yet, and only one question is pfr's to answer.

use serde_json::json;

use crate::harness::{CLAUDE, CODEX, Machine, Session, wait_until};

const RESUME_QUESTION: &str = r"Resume this conversation\?";

#[track_caller]
fn assert_waiting(machine: &Machine, session: &Session, dialog: &str, on_screen: &str) {
    let entry = machine.reported(session);
    assert_eq!(entry["state"], "waiting", "{entry}");
    assert_eq!(entry["verified"], false);
    assert!(
        entry["detail"].as_str().unwrap().contains(dialog),
        "{entry}"
    );
    let still_asking = machine.tabs().iter().any(|tab| tab.shows(on_screen));
    assert!(still_asking, "the {dialog} dialog was answered");
}

#[test]
fn agents_parked_at_start_up_dialogs_are_waiting_and_hold_up_no_other() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let trusted = machine.start(&CLAUDE, "app", "", "claude in a trusted folder");
    let untrusted = machine.start(
        &CLAUDE,
        "download",
        "",
        "claude in a folder that loses trust",
    );
    let codex = machine.start(&CODEX, "app", "", "codex that gets a new hook");
    machine.power_cut();
    machine.edit_json(".claude.json", |config| {
        config["projects"] =
            json!({trusted.dir.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
    });
    let hooks =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    machine.write(".codex/hooks.json", &hooks.to_string());

    machine.pfr(&["-y"]).exits(1);
    assert_waiting(&machine, &untrusted, "folder trust", r"Trust this folder\?");
    assert_waiting(&machine, &codex, "hook review", "Hooks need review");
    assert_eq!(machine.reported(&trusted)["state"], "ready");
    trusted.assert_back();

    let tabs = machine.tabs().len();
    machine.pfr(&["--last-plan", "-y"]);
    assert_eq!(
        machine.tabs().len(),
        tabs,
        "a waiting session was opened again"
    );
}

/// Claude asks a subscriber before resuming an old conversation that would use up much of their
/// allowance. This gives the mock's user such a plan, at prices that make any conversation dear.
fn make_resuming_dear(machine: &Machine, session: &Session) {
    const TIER: &str = "default_claude_max_5x";
    machine.unset("ANTHROPIC_API_KEY");
    machine.unset("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
    let login = json!({"claudeAiOauth": {
        "accessToken": "dummy",
        "expiresAt": 4_000_000_000_000_u64,
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max",
        "rateLimitTier": TIER,
    }});
    machine.write(".claude/.credentials.json", &login.to_string());
    machine.edit_json(".claude.json", |config| {
        config["cachedGrowthBookFeatures"] = json!({"tengu_amber_tally": {
            "minPercent": 5,
            "fiveHourCredits": {TIER: 10},
            "creditsPerMillionTokens": {"claude-sonnet-4-6": 100_000},
        }});
    });
    session.age(24 * 60);
}

#[test]
fn the_resume_question_is_answered_unless_the_user_says_to_leave_it() {
    let machine = Machine::with(&[&CLAUDE]);
    let session = machine.start(&CLAUDE, "app", "--model claude-sonnet-4-6", "a long talk");
    machine.power_cut();
    make_resuming_dear(&machine, &session);

    machine.pfr(&["-y", "--resume-dialog", "leave"]).exits(1);
    assert_waiting(&machine, &session, "resume", RESUME_QUESTION);
    machine.power_cut();
    machine.assert_recovers(&[&session]);
}

#[test]
fn only_interrupted_sessions_are_told_to_continue() {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let idle = [
        machine.start(&CLAUDE, "app", "", "idle claude"),
        machine.start(&CODEX, "app", "", "idle codex"),
    ];
    let interrupted = [
        machine.start(&CLAUDE, "app", "", "busy claude"),
        machine.start(&CODEX, "app", "", "busy codex"),
    ];
    interrupted.iter().for_each(Session::stall);
    machine.power_cut();

    let text = "carry on; it's $HOME";
    machine
        .pfr(&["-y", &format!("--continue-interrupted={text}")])
        .exits(0);
    let was_told = |session: &Session| machine.read(&session.transcript).contains(text);
    wait_until("both have the prompt", || interrupted.iter().all(was_told));
    for session in &idle {
        session.assert_back();
        assert!(!was_told(session), "{:?} was prompted", session.prompt);
    }
    wait_until("both prompts reach the API", || {
        machine.api.turns(text).len() == 2
    });
}
