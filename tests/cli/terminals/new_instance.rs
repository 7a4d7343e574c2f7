//! kitty and WezTerm: using the instance that is there, or starting one.

use std::os::unix::fs::PermissionsExt;

use pfr::model::Health;

use super::*;

fn kitty_without_remote_control() -> Bench {
    Bench::with("kitty", &Options::default(), |env| {
        _ = env.unset("KITTY_LISTEN_ON")
    })
}

#[test]
fn the_first_session_starts_the_terminal_and_the_rest_join_it() {
    let dead_socket = |env: &mut TestEnv| _ = env.set("KITTY_LISTEN_ON", "unix:/nowhere");
    let benches = [
        kitty_without_remote_control(),
        Bench::with("kitty", &Options::default(), dead_socket),
        Bench::with_quirks("wezterm", stopped()),
    ];
    for mut bench in benches {
        let first = bench.open("--first").unwrap();
        bench.open("second").unwrap();
        bench.started(2);
        assert_eq!(bench.kinds(), ["instance", "tab"]);
        assert_eq!(bench.env.tabs()[0].title, "--first");
        let shows = |screen: String| screen.contains(ON_SCREEN);
        wait_until("the first tab is read", || {
            bench.terminal.screen(&first).is_some_and(shows)
        });
    }
}

#[test]
fn a_terminal_that_exits_at_once_is_an_error() {
    for mut bench in [kitty_without_remote_control(), Bench::new("wezterm")] {
        let fault = Some(Fault::Fails("no display".into()));
        bench.env.quirks(Quirks { fault, ..stopped() });
        let error = bench.open("app").unwrap_err().to_string();
        assert!(error.contains("did not start"), "{error}");
    }
}

#[test]
fn kittys_private_socket_is_private_and_goes_with_the_run() {
    let mut bench = kitty_without_remote_control();
    let check = bench.terminal.checks().pop().unwrap();
    assert_eq!(check.status, Health::Ok);
    assert!(check.detail.contains("allow_remote_control"), "{check:?}");

    bench.open("app").unwrap();
    let socket = &bench.env.calls("kitty").pop().unwrap().args[2];
    let folder = Path::new(socket.strip_prefix("unix:").unwrap())
        .parent()
        .unwrap();
    assert_eq!(
        folder.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    drop(bench.terminal);
    assert!(!folder.exists());
}

#[test]
fn wezterm_tabs_go_to_the_window_that_pfr_runs_in() {
    let in_second_window = |env: &mut TestEnv| _ = env.set("WEZTERM_PANE", "101");
    let mut bench = Bench::with("wezterm", &Options::default(), in_second_window);
    bench.open("app").unwrap();
    assert_eq!(bench.env.tabs()[0].session, "7");
}

#[test]
fn wezterm_opens_windows_in_the_workspace_that_is_on_screen() {
    let options = Options {
        windows: true,
        ..Options::default()
    };
    let mut bench = Bench::with("wezterm", &options, |env| {
        env.set("WEZTERM_PANE", "101");
    });
    bench.open("app").unwrap();
    assert_eq!(bench.env.tabs()[0].session, "work");
}
