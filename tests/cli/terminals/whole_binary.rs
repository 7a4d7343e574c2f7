//! The part of the contract that only a whole run of pfr shows.

use super::contract::for_every_driver;
use super::*;

fn crashed(driver: &str, project: &str) -> (TestEnv, Session) {
    let mut env = TestEnv::new();
    env.terminal(driver).set("PFR_STATUS_TAB", "0");
    let session = env.claude(project).title(AWKWARD).turn("go").killed();
    (env, session)
}

fn first_tab_only(fault: Fault) -> Quirks {
    Quirks {
        fault: Some(fault),
        recovers: true,
        ..Quirks::default()
    }
}

#[test]
fn a_session_comes_back_in_an_awkward_folder_from_an_awkward_pfr() {
    for_every_driver(|driver| {
        let (env, session) = crashed(driver, AWKWARD);
        // Not a symbolic link, which pfr would resolve.
        let pfr = env.root.join(AWKWARD);
        env.run(
            env.program("cp").arg(env!("CARGO_BIN_EXE_pfr")).arg(&pfr),
            "",
        )
        .success();
        env.run(env.program(&pfr).arg("-y"), "").success();
        let launches = env.launches(&session);
        assert_eq!(
            Vec::from_iter(launches.iter().map(|it| &it.cwd)),
            [&session.cwd]
        );
        assert_eq!(env.report().entry(&session)["state"], "ready");
    });
}

#[test]
fn a_terminal_that_fails_fails_the_run() {
    for_every_driver(|driver| {
        let (env, session) = crashed(driver, "app");
        env.fault(Fault::Fails("out of ptys".into()));
        env.pfr("-y").exits(1).says("out of ptys");
        assert_eq!(env.report().entry(&session)["state"], "not_started");
        assert!(env.launches(&session).is_empty());
    });
}

#[test]
fn a_tab_that_was_opened_despite_an_error_is_not_opened_again() {
    for_every_driver(|driver| {
        let (env, session) = crashed(driver, "app");
        env.fault(Fault::FailsAfterOpening("(-1708)".into()));
        env.pfr("-y").success();
        assert_eq!((env.tabs().len(), env.launches(&session).len()), (1, 1));
    });
}

#[test]
fn keystrokes_are_used_only_when_no_receipt_came() {
    let cases = [
        (Quirks::default(), vec!["tab"]),
        (
            first_tab_only(Fault::Fails("(-2741)".into())),
            vec!["keystrokes"],
        ),
        (first_tab_only(Fault::DeadTab), vec!["tab", "keystrokes"]),
    ];
    for (quirks, kinds) in cases {
        let (env, session) = crashed("ui", "app");
        env.quirks(quirks);
        env.pfr("-y").success();
        assert_eq!(
            Vec::from_iter(env.tabs().iter().map(|tab| &tab.kind)),
            kinds
        );
        assert_eq!(env.launches(&session).len(), 1);
    }
}

#[test]
fn a_detected_driver_is_named_with_its_reason() {
    let (mut env, _) = crashed("tmux", "app");
    env.unset("PFR_DRIVER").set("SSH_TTY", "/dev/pts/1");
    let output = env.pfr("-y").success();
    output
        .says("tmux (installed; this is an SSH session)")
        .says("tmux attach -t pfr");
}

#[test]
fn every_terminal_is_told_the_directory_of_its_tab() {
    for_every_driver(|driver| {
        let (env, session) = crashed(driver, "é 50%;\x07");
        env.pfr("-y").success();
        let parent = session.cwd.parent().unwrap().display();
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let told = format!("\x1b]7;file://{host}{parent}/%C3%A9%2050%25%3B%07\x07");
        assert!(env.tab(0).raw().contains(&told), "{:?}", env.tab(0).raw());
    });
}

#[test]
fn the_live_doctor_opens_one_tab_and_starts_no_agent() {
    for_every_driver(|driver| {
        let (env, session) = crashed(driver, "app");
        env.pfr("--doctor --live")
            .success()
            .says("opened a tab")
            .says("ran a command there");
        env.tab(0).shows("You can close it");
        assert_eq!((env.tabs().len(), env.launches(&session).len()), (1, 0));
    });
}

#[test]
fn the_live_doctor_names_the_step_that_failed() {
    let (mut env, _) = crashed("api", "app");
    env.set("PFR_VERIFY_TIMEOUT", "3");
    for (rc, said) in [
        ("[ -t 0 ] && read answer", "stuck in start-up"),
        ("[ -t 0 ] && exit", "exited during start-up"),
    ] {
        env.write(".bashrc", rc);
        env.pfr("--doctor --live")
            .exits(1)
            .says("opened a tab")
            .says(said)
            .says("rc files");
    }
    env.fault(Fault::DeadTab);
    env.pfr("--doctor --live")
        .exits(1)
        .says("started nothing")
        .says("unlock the screen");
    env.fault(Fault::Fails("Not authorized. (-1743)".into()));
    env.pfr("--doctor --live").exits(1).says("> Automation");
    env.pfr("--doctor --live --print").exits(2).says("--print");
    env.pfr("--live").exits(2).says("--doctor");
}
