//! `pfr --doctor`, and the same findings in a dry run.

use crate::support::*;

/// The checks with this status, as text.
fn checks(env: &TestEnv, status: &str) -> String {
    let output = env.pfr("--doctor --json");
    let report = output.json();
    let all = report["checks"].as_array().unwrap();
    let failed = all.iter().filter(|check| check["status"] == "fail");
    for check in failed.clone() {
        assert_ne!(check["fix"].as_str().unwrap(), "", "{check:#}");
    }
    let healthy = failed.count() == 0;
    assert_eq!(report["healthy"], healthy);
    assert_eq!(output.code, Some(i32::from(!healthy)), "{output}");
    assert_eq!(env.pfr("--doctor").code, output.code);
    all.iter()
        .for_each(|check| assert_keys(check, "name status detail"));
    let chosen = all
        .iter()
        .filter(|check| status.contains(check["status"].as_str().unwrap()));
    chosen.map(|check| format!("{check}\n")).collect()
}

#[test]
fn missing_roots_and_extras_only_warn() {
    let env = TestEnv::with_tmux();
    assert_eq!(checks(&env, "fail"), "");
    let all = checks(&env, "ok warn");
    for subject in [
        "state", "claude", "codex", "tmux", "ntm", "fzf", "hook", "watch",
    ] {
        assert!(all.contains(subject), "no {subject} in {all}");
    }
}

#[test]
fn a_state_folder_that_cannot_be_written_fails() {
    let env = TestEnv::with_tmux();
    env.write(".local/state", "a file");
    assert!(checks(&env, "fail").contains(".local/state"));
}

#[test]
fn a_terminal_that_is_not_installed_fails() {
    let mut env = TestEnv::new();
    let bin = env.bin.clone();
    env.set("PATH", bin);
    assert!(checks(&env, "fail").contains("tmux"));
}

#[test]
fn a_logged_out_account_is_reported() {
    let env = TestEnv::with_tmux();
    for session in [env.claude("app").quit(), env.codex("app").quit()] {
        let login = format!("{} ", session.agent);
        let is_reported = || {
            checks(&env, "warn fail")
                .lines()
                .any(|c| c.contains(&login) && c.contains("logged"))
        };
        assert!(!is_reported());
        write(&session.account.join(protocol::LOGIN), "out");
        assert!(is_reported());
    }
}

#[test]
fn a_zeroed_configuration_comes_with_the_command_that_restores_its_newest_good_backup() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.write(".claude.json", [0; 300]);
    for (ms, contents) in [("1", "{}"), ("2", "{\"numStartups\": 2}"), ("3", "\0\0\0")] {
        let path = env.write(
            format!(".claude/backups/.claude.json.backup.179886603900{ms}"),
            contents,
        );
        set_mtime(&path, env.boot - 100.0 + ms.parse::<f64>().unwrap());
    }
    env.discover("").mentions(&lost, "problems", ".claude.json");
    for call in ["-n", "--doctor"] {
        env.pfr(call)
            .says("cp ")
            .says("backup.1798866039002")
            .lacks("backup.1798866039003");
    }
    assert_eq!(read(&env.home.join(".claude.json")), "\0".repeat(300));
}

#[test]
fn damage_that_would_stop_a_session_is_shown_before_any_launch() {
    let env = TestEnv::with_tmux();
    let [moved, _] = env.lost();
    std::fs::remove_dir(&moved.cwd).unwrap();
    env.write(".claude/settings.json", [0; 40]);
    for call in ["-n", "--doctor"] {
        env.pfr(call).says("settings.json").says("job-0");
    }
}
