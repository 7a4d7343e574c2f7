//! Files that a released pfr wrote. `fixtures/README.md` says how they were made.

use crate::support::*;

const BOOT: f64 = 1_798_880_000.0;

/// In the order: lost with flags, lost in a second account, ended by a restart, open by its hook's
/// word, a lost Codex thread, passed over, forgotten.
fn sessions(env: &TestEnv) -> [Session; 7] {
    let id = |n: u8| format!("00000000-0000-4000-8000-00000000000{n}");
    let claude = |n| {
        env.claude("app")
            .id(&id(n))
            .at(BOOT - 30.0 - f64::from(n) * HOUR)
    };
    [
        claude(0).written(),
        claude(1).account(".claude-work").killed(),
        claude(2).at(BOOT - 20.0).signalled(),
        claude(3).written(),
        env.codex("app").id(&id(4)).at(BOOT - 5.0 * HOUR).killed(),
        claude(5).killed(),
        claude(6).killed(),
    ]
}

#[test]
fn a_version_1_ledger_keeps_its_losses_choices_flags_and_accounts() {
    let mut env = TestEnv::new();
    env.boot_at(BOOT);
    let [
        flagged,
        work,
        exited,
        hooked,
        thread,
        passed_over,
        forgotten,
    ] = sessions(&env);
    [&work, &thread, &passed_over, &forgotten]
        .iter()
        .for_each(|session| session.sweep(now()));
    // No rule finds a folder of this name.
    std::fs::rename(&work.account, env.home.join("elsewhere")).unwrap();
    let stored =
        include_str!("../../fixtures/released/ledger-1.json").replace(".claude-work", "elsewhere");
    write(
        &env.state("ledger.json"),
        stored.replace("/home/dev", env.home.to_str().unwrap()),
    );
    env.power_cut();
    for pass in ["as it is read", "once it is saved again"] {
        println!("{pass}");
        env.discover("")
            .offers([&flagged, &work, &exited, &hooked, &thread])
            .maybe([&passed_over])
            .mentions(&flagged, "resume_cmd", "--add-dir /usr")
            .mentions(&work, "resume_cmd", "elsewhere");
        let saved = read_json(&env.state("ledger.json"));
        assert_eq!(
            (&saved["version"], &saved["unreadable"]),
            (&json!(2), &Value::Null)
        );
    }
}
