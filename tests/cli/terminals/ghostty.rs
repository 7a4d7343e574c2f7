//! Ghostty's versions on Linux, and its errors and keystroke fallback on macOS.

use pfr::model::Health;

use super::*;

#[test]
#[cfg(not(any(target_os = "macos", feature = "simulated-macos")))]
fn every_version_on_linux_gets_the_command_in_the_form_it_needs() {
    let cases = [
        ("1.0.1", "instance"),
        ("1.1.3", "instance"),
        ("1.2.3", "instance"),
        ("1.3.0", "window"),
        ("1.3.1", "window"),
        ("1.3.2-dev", "tab"),
    ];
    for (version, kind) in cases {
        let version = Some(version.into());
        let mut bench = Bench::with_quirks(
            "ghostty",
            Quirks {
                version,
                ..Quirks::default()
            },
        );
        bench.install_in(AWKWARD);
        bench.open("app").unwrap();
        bench.started(1);
        assert_eq!(bench.kinds(), [kind]);
        assert!(bench.open_another_way().is_none());
    }
}

#[test]
#[cfg(not(any(target_os = "macos", feature = "simulated-macos")))]
fn with_no_instance_on_the_bus_each_session_gets_a_ghostty_of_its_own() {
    let mut bench = Bench::with_quirks("ghostty", stopped());
    bench.open("first").unwrap_err();
    bench.open_another_way().unwrap().unwrap();
    bench.started(1);
    bench.open("second").unwrap();
    bench.started(2);
    assert_eq!(bench.kinds(), ["instance"; 2]);
}

fn refusing(driver: &str, error: &str) -> Bench {
    let refusal = Some(format!("40:72: execution error: {error}"));
    Bench::with_quirks(
        driver,
        Quirks {
            refusal,
            ..Quirks::default()
        },
    )
}

#[test]
fn each_error_on_macos_names_its_fix_on_opening_and_in_the_doctor() {
    let cases = [
        (
            "Not authorized to send Apple events to Ghostty. (-1743)",
            "> Automation",
        ),
        (
            "AppleScript is disabled by macos-applescript. (-1743)",
            "`macos-applescript = true`",
        ),
        (
            "Expected end of line but found identifier. (-2741)",
            "update Ghostty to 1.3",
        ),
        ("AppleEvent timed out. (-1712)", "answer the dialog"),
        ("Failed to create tab. (-10000)", "--windows"),
        (
            "Terminal surface model is not available. (-10000)",
            "unlock the screen",
        ),
        (
            "Can’t get application id \"com.mitchellh.ghostty\". (-1728)",
            "install Ghostty",
        ),
        (
            "osascript is not allowed to send keystrokes. (1002)",
            "> Accessibility",
        ),
    ];
    for (error, fix) in cases {
        let mut bench = refusing("api", error);
        let said = bench.open("app").unwrap_err().to_string();
        assert!(said.contains(error) && said.contains(fix), "{said}");
        let check = bench.terminal.checks().pop().unwrap();
        assert_eq!((&*check.name, check.status), ("automation", Health::Fail));
        assert!(check.fix.contains(fix), "{check:?}");
    }
}

#[test]
fn the_doctor_does_not_start_ghostty_to_ask_for_consent() {
    let checks = Bench::with_quirks("ui", stopped()).terminal.checks();
    let names = Vec::from_iter(checks.iter().map(|check| &check.name));
    assert_eq!(names, ["osascript", "ghostty_app", "automation"]);
    assert!(checks[2].detail.contains("not probed"), "{checks:?}");
}

#[test]
fn only_ui_falls_back_on_keystrokes() {
    let mut bench = refusing("api", "(-2741)");
    bench.open("app").unwrap_err();
    assert!(bench.open_another_way().is_none());

    let mut bench = refusing("ui", "(-2741)");
    bench.install_in(AWKWARD);
    bench.open("app").unwrap_err();
    assert!(bench.env.tabs().is_empty());
    bench.open_another_way().unwrap().unwrap();
    bench.started(1);
    assert_eq!(bench.kinds(), ["keystrokes"]);
}

#[test]
fn nothing_is_pasted_where_ghostty_cannot_make_a_tab() {
    let mut bench = refusing("ui", "Ghostty got an error: Failed to create tab. (-10000)");
    bench.open("app").unwrap_err();
    assert!(bench.open_another_way().is_none());
}

#[test]
fn a_forced_shell_integration_leaves_the_command_alone_and_no_profile_is_read() {
    for driver in ["ghostty", "api"] {
        let quirks = Quirks {
            forces_integration: true,
            ..Quirks::default()
        };
        let mut bench = Bench::with_quirks(driver, quirks);
        bench.env.write(".profile", "exit 1");
        bench.install_in(AWKWARD);
        bench.open("app").unwrap();
        bench.started(1);
    }
}

#[test]
fn with_a_hidden_title_bar_each_window_is_found_and_titled() {
    let quirks = Quirks {
        hides_title_bar: true,
        ..Quirks::default()
    };
    let mut bench = Bench::with_quirks("api", quirks);
    let ids = ["first", "second"].map(|title| bench.open(title).unwrap().id);
    bench.started(2);
    assert_eq!(ids, ["1", "2"]);
    let titles = Vec::from_iter(bench.env.tabs().into_iter().map(|tab| tab.title));
    assert_eq!(titles, ["first", "second"]);
}

#[test]
fn the_watcher_sends_no_keystrokes() {
    let options = Options {
        unattended: true,
        ..Options::default()
    };
    let mut bench = Bench::with("ui", &options, |env| {
        env.fault(Fault::Fails("(-2741)".into()))
    });
    bench.open("app").unwrap_err();
    assert!(bench.open_another_way().is_none());
}
