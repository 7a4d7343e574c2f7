//! A conversation never goes to another provider.

use crate::support::*;

const GATEWAY: &str = "ANTHROPIC_BASE_URL=http://gateway.invalid";

fn routed(env: &TestEnv, provider: &str) -> Session {
    let route = json!({"type": "api-request-route", "provider": provider});
    env.claude("app").record(route).turn("work").killed()
}

#[test]
fn a_session_is_opened_only_where_its_endpoint_would_be_of_the_same_kind() {
    let (export, settings) = (
        format!("export {GATEWAY}"),
        r#"{"env": {"ANTHROPIC_BASE_URL": "http://gateway.invalid"}}"#,
    );
    for (provider, rc, settings, state) in [
        ("customEndpoint", "", "{}", "skipped"),
        ("customEndpoint", &export, "{}", "ready"),
        ("customEndpoint", "", settings, "ready"),
        ("anthropic", &export, "{}", "skipped"),
        ("bedrock", &export, "{}", "skipped"),
        ("bedrock", "export CLAUDE_CODE_USE_BEDROCK=1", "{}", "ready"),
    ] {
        let env = TestEnv::with_tmux();
        let lost = routed(&env, provider);
        env.write(".bashrc", rc);
        write(&lost.cwd.join(".claude/settings.json"), settings);
        let is_refused = state == "skipped";
        assert_eq!(
            env.pfr("--print").stdout.is_empty(),
            is_refused,
            "{provider} {rc}"
        );
        assert_eq!(
            env.pfr("-y").has(&format!("restore {} --force", lost.id)),
            is_refused
        );
        env.report().state(&lost, state);
        assert_eq!(env.launches(&lost).is_empty(), is_refused);
    }
}

#[test]
fn a_short_aliases_endpoint_is_used_only_where_the_record_needs_it_and_its_key_is_not_stored() {
    let env = TestEnv::with_tmux();
    let [custom, usual] = ["customEndpoint", "anthropic"].map(|provider| routed(&env, provider));
    env.write(
        ".bashrc",
        format!("alias cc='env -u A {GATEWAY} ANTHROPIC_AUTH_TOKEN=\"a dummy-secret\" claude --add-dir /'"),
    );
    env.pfr("-y").success().lacks("dummy-secret");
    for name in ["ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"] {
        assert_eq!(
            [&custom, &usual].map(|session| env.launch(session).variables.contains_key(name)),
            [true, false]
        );
    }
    assert!(!env.has_stored("dummy-secret"));
}

#[test]
fn a_wrapper_that_does_not_set_the_endpoint_after_all_is_stopped() {
    let env = TestEnv::with_tmux();
    let lost = routed(&env, "customEndpoint");
    env.write(".bashrc", "alias claude='nice claude'");
    env.pfr("-y").exits(1).says("would now go to Anthropic");
    env.report().state(&lost, "stopped");
}

#[test]
fn an_endpoint_that_was_seen_is_not_offered_another_login() {
    let mut env = TestEnv::with_tmux();
    let lost = env.claude("app").written();
    env.set("ANTHROPIC_BASE_URL", "http://gateway.invalid")
        .set("ANTHROPIC_AUTH_TOKEN", "dummy-secret");
    let agent = env.start_agent(&lost, &[]);
    env.unset("ANTHROPIC_BASE_URL")
        .unset("ANTHROPIC_AUTH_TOKEN");
    env.pfr("list").success();
    agent.end(Signal::KILL);
    env.pfr("-y")
        .exits(1)
        .says("ANTHROPIC_AUTH_TOKEN, which is not set");
    env.write(
        ".bashrc",
        "claude() { clear; ANTHROPIC_BASE_URL=http://other.invalid command claude \"$@\"; }",
    );
    env.pfr("-y")
        .exits(1)
        .says("changed its ANTHROPIC_BASE_URL");
    env.wait_until_ended(&lost);
    env.write(".bashrc", "export ANTHROPIC_AUTH_TOKEN=dummy-secret");
    env.pfr("-y").success();
    assert_eq!(
        env.launches(&lost)[1].variables["ANTHROPIC_BASE_URL"],
        "http://gateway.invalid"
    );
    assert!(!env.has_stored("dummy-secret"));
}

#[test]
fn a_codex_provider_comes_back_with_the_profile_that_defines_it() {
    let env = TestEnv::new();
    let thread = env.codex("app").meta(json!({"model_provider": "lan"}));
    let (new, old) = (thread.killed(), thread.old_format().killed());
    env.write(
        ".codex/deep.config.toml",
        "model_reasoning_effort = 'xhigh'\n",
    );
    env.write(
        ".codex/local.config.toml",
        "\u{feff}[model_providers.lan]\r\nname = 'lan'\r\n",
    );
    let found = env.discover("");
    assert_eq!(found.command(&new), "codex resume ID --profile local");
    assert!(found.command(&old).contains("-c model_provider=lan"));
}
