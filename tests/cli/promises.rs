//! What pfr never does.

use crate::support::*;

#[test]
fn no_command_changes_an_agents_files() {
    let env = TestEnv::with_tmux();
    let (claude, codex) = (env.claude("app").killed(), env.codex("app").killed());
    env.claude("app").at(env.boot - HOUR).quit();
    env.codex_log().loaded(&codex);
    env.write(".claude/settings.json", "{}");
    let files = || [&claude, &codex].map(|session| env.files_in(&session.account));
    let before = files();
    let forget = format!("forget {}", codex.id);
    for call in [
        "-n",
        "--print",
        "--notify",
        "--doctor",
        "list --all",
        &forget,
        "prune",
    ] {
        env.pfr(call).success();
        assert!(files() == before, "pfr {call}");
    }
}

#[test]
fn no_variable_or_credential_is_stored() {
    let mut env = TestEnv::with_tmux();
    env.set("ANTHROPIC_API_KEY", "dummy-secret-1")
        .set("EDITOR", "dummy-secret-2");
    env.write(
        ".bashrc",
        "alias cc='ANTHROPIC_AUTH_TOKEN=dummy-secret-3 claude'\n",
    );
    let [lost] = env.lost();
    env.pfr("PFR_STATUS_TAB=1 -y")
        .success()
        .lacks("dummy-secret");
    env.hook(
        &lost,
        env.launch(&lost).pid as u32,
        "",
        session_start("resume"),
    );
    assert!(env.has_stored(&lost.id) && !env.has_stored("dummy-secret"));
}

#[test]
fn no_control_character_of_a_transcript_is_printed() {
    let env = TestEnv::with_tmux();
    let hostile = "a\x1b]0;owned\x07b\x1b[2J\u{9b}c\rd\u{202e}e\x08f";
    let session = env.claude(hostile).envelope(json!({"gitBranch": hostile}));
    let lost = session.title(hostile).turn(hostile).killed();
    env.codex("app").title(hostile).turn(hostile).killed();
    env.script(&lost.id, Script::failing(hostile));
    let (restore, forget) = (
        format!("restore -n {}", lost.id),
        format!("forget {}", lost.id),
    );
    for call in [
        "-n",
        "--json",
        "--print",
        "list",
        "list --json",
        "--doctor",
        &restore,
        "-y",
        &forget,
    ] {
        let output = env.pfr(call);
        let is_obeyed = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        let printed = format!("{}{}", output.stdout, output.stderr);
        assert!(!printed.contains(is_obeyed), "pfr {call}: {printed:?}");
    }
}
