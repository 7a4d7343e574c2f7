//! Agents that come back to a question.

use crate::support::*;

const CLAUDE_FOOTER: &str = "enter to confirm · esc to cancel";

fn dialog(text: &str, options: &[&str], footer: &str) -> Dialog {
    Dialog {
        text: text.into(),
        options: options.iter().map(|option| (*option).into()).collect(),
        footer: footer.into(),
        ..Dialog::default()
    }
}

fn summary_question(options: &[&str]) -> Dialog {
    let text = "This session is 2h old and 150k tokens.";
    Dialog {
        registered: true,
        ..dialog(text, options, CLAUDE_FOOTER)
    }
}

const SUMMARY_OPTIONS: [&str; 3] = [
    "1. Resume from summary (recommended)",
    "2. Resume full session as-is",
    "3. Don't ask me again",
];

fn usage_question(focus: usize) -> Dialog {
    let text = "Resume this conversation?\nThis conversation has been inactive for 1d and is 150k tokens long.";
    let options = [
        "1. Resume",
        "2. Start a new conversation  Claude can look this one up",
    ];
    Dialog {
        registered: true,
        focus,
        ..dialog(text, &options, "enter to confirm · esc to resume")
    }
}

fn trust_question() -> Dialog {
    dialog(
        "Trust this folder?",
        &["No, exit", "Yes, I trust this folder"],
        CLAUDE_FOOTER,
    )
}

/// What followed `prefix` in each of the session's events that begins with it.
fn seen(env: &TestEnv, session: &Session, prefix: &str) -> Vec<String> {
    let events = env.events_of(session);
    events
        .iter()
        .filter_map(|event| Some(event.what.strip_prefix(prefix)?.into()))
        .collect()
}

#[test]
fn a_start_up_dialog_is_named_and_never_answered_and_holds_up_nobody() {
    let codex_footer = "enter continue · esc back · ^c quit";
    let claude = |text, options: &[&str]| ("claude", dialog(text, options, CLAUDE_FOOTER));
    let codex = |text, options: &[&str]| ("codex", dialog(text, options, codex_footer));
    let cases = [
        ("trust", ("claude", trust_question())),
        (
            "bypass",
            claude(
                "WARNING: Claude Code running in Bypass Permissions mode",
                &["No, exit", "Yes, I accept"],
            ),
        ),
        (
            "config",
            claude(
                "Configuration error",
                &[
                    "1. Exit and fix manually",
                    "2. Reset to default configuration",
                ],
            ),
        ),
        (
            "key",
            claude(
                "Detected a custom API key in your environment\nDo you want to use this API key?",
                &["Yes", "No (recommended)"],
            ),
        ),
        (
            "trust",
            codex(
                "Folder access\nTrust this folder? Codex can read, edit, and run files here",
                &["1. Trust and continue", "2. Back to Agent Command Center"],
            ),
        ),
        (
            "update",
            codex(
                "Update available · 0.177.4 → 9.9.9",
                &["1. Update now", "2. Skip", "3. Skip until next version"],
            ),
        ),
        (
            "hook",
            codex(
                "Hooks need review",
                &["1. Review hooks", "2. Trust all and continue"],
            ),
        ),
        (
            "director",
            codex(
                "Working directory · resume",
                &["1. Use session directory", "2. Use current directory"],
            ),
        ),
        (
            "open",
            (
                "codex",
                dialog(
                    "🔒  This conversation is open in another app",
                    &[],
                    "r retry   f fork   ←/esc command center   ^c/q exit",
                ),
            ),
        ),
    ];
    let env = TestEnv::with_tmux();
    let parked = cases.map(|(name, (agent, dialog))| {
        let session = if agent == "claude" {
            env.claude("app").killed()
        } else {
            env.codex("app").killed()
        };
        env.script(&session.id, Script::parked(dialog));
        (name, session)
    });
    let last = env.claude("app").at(env.boot - MINUTE).killed();
    env.pfr("-y").exits(1).says("pfr:1");
    let report = env.report();
    report.state(&last, "ready");
    for (name, session) in &parked {
        report
            .state(session, "waiting")
            .mentions(session, "detail", name);
        assert_eq!(seen(&env, session, "key "), [""; 0], "{name}");
    }
    env.pfr("PFR_VERIFY_TIMEOUT=1 --last-plan -y").exits(1);
    parked
        .iter()
        .for_each(|(_, session)| drop(env.launch(session)));
}

#[test]
fn a_login_screen_stops_the_accounts_other_launches() {
    let env = TestEnv::with_tmux();
    let threads = [10.0, 20.0].map(|ago| env.codex("app").at(env.boot - ago).killed());
    let options = ["1. Sign in with ChatGPT", "2. Sign in with Device Code"];
    let text =
        "Welcome to Codex, OpenAI's command-line coding agent\nChoose how you want to use Codex.";
    env.script(
        "codex",
        Script::parked(dialog(text, &options, "Press enter to continue")),
    );
    env.pfr("-y").exits(1);
    env.report()
        .state(&threads[0], "waiting")
        .mentions(&threads[0], "detail", "log");
    assert!(env.launches(&threads[1]).is_empty());
}

#[test]
fn a_dialogs_words_in_the_conversation_are_not_a_dialog() {
    let env = TestEnv::with_tmux();
    let lost = [env.claude("app").killed(), env.codex("app").killed()];
    let quoted = format!(
        "Trust this folder?\nResume this conversation?\n❯ {}\n{CLAUDE_FOOTER}\nHooks need review\nNot logged in · run /login",
        SUMMARY_OPTIONS.join("\n")
    );
    lost.iter()
        .for_each(|session| env.script(&session.id, Script::showing(&quoted)));
    env.pfr("-y").success();
    assert!(
        lost.iter()
            .all(|session| seen(&env, session, "key ").is_empty())
    );
}

#[test]
fn the_resume_question_is_answered_by_the_options_text() {
    let reordered = [
        "1. Don't ask me again",
        "2. Resume from summary (recommended)",
        "3. Resume full session as-is",
    ];
    let policies = [
        ("", "full session"),
        ("--resume-dialog full", "full session"),
        ("PFR_RESUME_DIALOG=summary", "from summary"),
    ];
    for (policy, wanted) in policies {
        let env = TestEnv::with_tmux();
        let sessions = env.lost::<4>();
        let questions = [
            summary_question(&SUMMARY_OPTIONS),
            Dialog {
                focus: 2,
                ..summary_question(&reordered)
            },
            usage_question(0),
            usage_question(1),
        ];
        for (session, question) in sessions.iter().zip(questions) {
            env.script(&session.id, Script::parked(question));
        }
        env.pfr(&format!("{policy} -y")).success();
        let choices = sessions
            .each_ref()
            .map(|session| seen(&env, session, "chose ").remove(0));
        assert!(
            choices[..2].iter().all(|choice| choice.contains(wanted)),
            "{policy}: {choices:?}"
        );
        let resumes = |choice: &String| choice == "1. Resume" || choice == "Escape";
        assert!(choices[2..].iter().all(resumes), "{policy}: {choices:?}");
        for session in &sessions {
            assert_eq!(
                env.events_of(session).pop().unwrap().what,
                "ready",
                "a key came late"
            );
        }
    }
}

#[test]
fn a_resume_question_that_is_left_or_stays_is_waiting() {
    for (policy, stuck) in [("leave", false), ("full", true)] {
        let env = TestEnv::with_tmux();
        let [lost] = env.lost();
        env.script(
            &lost.id,
            Script::parked(Dialog {
                stuck,
                ..summary_question(&SUMMARY_OPTIONS)
            }),
        );
        env.pfr(&format!("PFR_VERIFY_TIMEOUT=8 --resume-dialog {policy} -y"))
            .exits(1);
        env.report()
            .state(&lost, "waiting")
            .mentions(&lost, "detail", "resume");
        let keys = seen(&env, &lost, "key ");
        // With the pointer still on the summary, Enter would compact the conversation.
        assert!(
            keys.is_empty() != stuck && !keys.contains(&"Enter".into()),
            "{keys:?}"
        );
    }
}

#[test]
fn where_the_screen_cannot_be_read_only_escape_is_sent_and_only_to_an_open_dialog() {
    let mut env = TestEnv::with_tmux();
    env.terminal("api");
    let [ready, asked, untrusted] = env.lost();
    env.script(&asked.id, Script::parked(usage_question(0)));
    env.script(&untrusted.id, Script::parked(trust_question()));
    env.pfr("PFR_VERIFY_TIMEOUT=10 -y").exits(1);
    env.report()
        .state(&ready, "ready")
        .state(&asked, "ready")
        .state(&untrusted, "waiting");
    let keys = [&ready, &asked, &untrusted].map(|session| seen(&env, session, "key ").join(" "));
    assert_eq!(keys, ["", "Escape", ""]);
}
