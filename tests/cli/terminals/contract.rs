//! What every row of `DRIVERS` must do.

use pfr::model::Health;
use pfr::terminal::{DRIVERS, Key};

use super::*;

/// These have no fake, since the real tier runs the real ones.
const REAL_ONLY: [&str; 4] = ["zellij", "gnome-terminal", "konsole", "xdg"];

/// Runs `test` for each other driver, in a thread that bears its name, so that a failure names it.
pub fn for_every_driver(test: fn(&'static str)) {
    for driver in DRIVERS.iter().filter(|it| !REAL_ONLY.contains(&it.name)) {
        let thread = std::thread::Builder::new().name(driver.name.into());
        thread
            .spawn(move || test(driver.name))
            .unwrap()
            .join()
            .unwrap();
    }
}

fn can_read(driver: &str) -> bool {
    !["ghostty", "ui", "api"].contains(&driver)
}

fn can_type(driver: &str) -> bool {
    driver != "terminal-app" && (driver != "ghostty" || MACOS)
}

#[test]
fn tabs_open_in_order_with_their_titles() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        let titles = ["app: fix #12", "-n --help", "日本語;"];
        for title in titles {
            bench.open(title).unwrap();
        }
        bench.started(3);
        let tabs = bench.env.tabs();
        assert_eq!(Vec::from_iter(tabs.iter().map(|tab| &tab.title)), titles);
        let has_tabs = !terminal::named(driver).unwrap().has_only_windows;
        assert_eq!(bench.kinds(), [if has_tabs { "tab" } else { "window" }; 3]);
    });
}

#[test]
fn windows_can_be_had_instead() {
    for_every_driver(|driver| {
        let windows = Options {
            windows: true,
            ..Options::default()
        };
        let mut bench = Bench::with(driver, &windows, |_| ());
        bench.open("app").unwrap();
        bench.started(1);
        // tmux's windows are its tabs.
        assert_eq!(
            bench.kinds(),
            [if driver == "tmux" { "tab" } else { "window" }]
        );
    });
}

#[test]
fn a_title_stays_one_short_line_of_text() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        let ran = bench.env.root.join("ran");
        let run = format!("#(touch {0}) $(touch {0})", ran.display());
        let titles = [&run, AWKWARD, "a\x1b[2J\n\0\tb", "", &"long".repeat(50_000)];
        for title in titles {
            bench.open(title).unwrap();
        }
        bench.started(titles.len());
        let tabs = bench.env.tabs();
        assert!(!ran.exists());
        assert!(tabs[0].title.starts_with("#(touch /"), "{tabs:?}");
        assert_eq!(tabs[1].title.replace("\\ (", "\\("), AWKWARD);
        assert_eq!(tabs[2].title, "a b");
        assert_eq!(tabs[4].title.len(), 80);
    });
}

#[test]
fn an_awkward_program_path_and_arguments_arrive_unchanged() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        bench.install_in(&format!("{AWKWARD}\nbin"));
        bench.command.push(AWKWARD.into());
        bench.open("app").unwrap();
        bench.started(1);
    });
}

#[test]
fn the_screen_is_read_and_keys_are_sent_or_the_driver_says_it_cannot() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        let handle = bench.open("app").unwrap();
        bench.started(1);
        let terminal = &bench.terminal;
        assert_eq!(terminal.screen(&handle).is_some(), can_read(driver));
        wait_until("the screen shows the conversation", || {
            terminal
                .screen(&handle)
                .is_none_or(|screen| screen.contains(ON_SCREEN))
        });
        let keys = [Key::Down, Key::Up, Key::Enter, Key::Escape];
        assert_eq!(terminal.send(&handle, &keys), can_type(driver));
        let expected = ["key Down", "key Up", "key Enter", "key Escape"];
        wait_until("the keys arrive", || {
            let events = bench.env.events_of(&bench.session);
            let typed = events.iter().map(|event| event.what.as_str());
            !can_type(driver) || typed.filter(|what| what.starts_with("key")).eq(expected)
        });
    });
}

#[test]
fn a_tab_that_is_gone_or_has_no_id_is_neither_read_nor_typed_into() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        bench.open("app").unwrap();
        for id in ["", "999"] {
            let handle = Handle {
                id: id.into(),
                ..Handle::default()
            };
            assert_eq!(bench.terminal.screen(&handle), None);
            assert!(!bench.terminal.send(&handle, &[Key::Enter]));
        }
    });
}

#[test]
fn a_terminal_that_fails_is_quoted() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        bench.env.fault(Fault::Fails("out of\x1b[2J ptys".into()));
        let error = bench.open("app").unwrap_err();
        assert!(format!("{error:#}").contains("out of ptys"), "{error:#}");
        assert!(bench.env.tabs().is_empty());
    });
}

#[test]
fn an_error_after_opening_opens_no_second_tab() {
    for_every_driver(|driver| {
        let mut bench = Bench::new(driver);
        bench.env.fault(Fault::FailsAfterOpening("(-10000)".into()));
        bench.open("app").unwrap_err();
        bench.started(1);
        assert_eq!(bench.env.tabs().len(), 1);
    });
}

#[test]
fn checks_pass_and_open_nothing() {
    for_every_driver(|driver| {
        let bench = Bench::new(driver);
        assert!(bench.env.events().is_empty(), "connecting starts nothing");
        let checks = bench.terminal.checks();
        let statuses = Vec::from_iter(checks.iter().map(|check| check.status));
        assert_eq!(
            statuses,
            vec![Health::Ok; checks.len().max(1)],
            "{checks:?}"
        );
        assert!(bench.env.tabs().is_empty());
    });
}

#[test]
fn a_terminal_that_is_not_installed_fails_with_a_fix() {
    DRIVERS.iter().for_each(|driver| {
        let mut bench = Bench::with(driver.name, &Options::default(), |env| {
            env.set("PATH", env.home.clone());
        });
        let error = bench.open("app").unwrap_err();
        assert!(format!("{error:#}").contains("--driver"), "{error:#}");
        let checks = bench.terminal.checks();
        assert_eq!(checks[0].status, Health::Fail);
        assert!(checks[0].fix.contains("--driver"), "{checks:?}");
    });
}
