//! The default order of terminals.

use super::*;

const GHOSTTY: &str = if MACOS { "ui" } else { "ghostty" };

/// The driver and the reason, with these programs installed and these variables set.
fn detected(installed: &[&str], variables: &str) -> (&'static str, String) {
    let env = TestEnv::new();
    env.install(installed);
    if installed.contains(&"ghostty") {
        env.write("Applications/Ghostty.app/Contents/Info.plist", "");
    }
    let line = format!(
        "PATH={} HOME={} {variables}",
        env.bin.display(),
        env.home.display()
    );
    let variables = line
        .split_whitespace()
        .map(|pair| pair.split_once('=').unwrap());
    let (driver, reason) = terminal::detect(&variables.collect());
    (driver.map_or("print", |driver| driver.name), reason)
}

#[test]
fn the_innermost_terminal_that_pfr_runs_in_comes_first() {
    let cases = [
        ("TMUX=/s,1,0 TERM_PROGRAM=WezTerm", "tmux"),
        ("TERM_PROGRAM=ghostty", GHOSTTY),
        (
            "TERM_PROGRAM=ghostty KITTY_WINDOW_ID=1 TERM=xterm-ghostty",
            GHOSTTY,
        ),
        (
            "TERM_PROGRAM=ghostty KITTY_WINDOW_ID=1 TERM=xterm-kitty",
            "kitty",
        ),
        ("KITTY_WINDOW_ID=1 TERM=xterm-256color", "kitty"),
        ("TERM_PROGRAM=WezTerm TMUX=", "wezterm"),
        ("TERM_PROGRAM=iTerm.app", "iterm2"),
        ("TERM_PROGRAM=Apple_Terminal", "terminal-app"),
        ("KONSOLE_DBUS_SERVICE=:1.2", "konsole"),
    ];
    for (variables, expected) in cases {
        let (driver, reason) = detected(&["tmux", "ghostty"], &format!("DISPLAY=:0 {variables}"));
        assert_eq!(driver, expected, "{variables}");
        assert_eq!(reason, "pfr runs in this terminal");
    }
}

#[test]
fn elsewhere_ghostty_comes_before_tmux() {
    let elsewhere = "WAYLAND_DISPLAY=wayland-0 TERM_PROGRAM=alacritty";
    assert_eq!(
        detected(&["tmux", "ghostty", "kitty"], elsewhere).0,
        GHOSTTY
    );
}

#[test]
fn where_no_tab_can_be_opened_it_is_tmux_and_never_the_real_ghostty() {
    for (variables, why) in [
        ("TERM_PROGRAM=vscode", "VS Code"),
        ("WSL_DISTRO_NAME=Debian WT_SESSION=1", "Windows Terminal"),
        (
            "TERM_PROGRAM=ghostty __CFBundleIdentifier=com.cmuxterm.app",
            "built on Ghostty",
        ),
        (
            "TERM_PROGRAM=ghostty __CFBundleIdentifier=com.muxy.app",
            "built on Ghostty",
        ),
    ] {
        let (driver, reason) = detected(&["tmux", "ghostty"], &format!("DISPLAY=:0 {variables}"));
        assert!(
            driver == "tmux" && reason.contains(why),
            "{driver} {reason}"
        );
    }
}

#[test]
fn from_cmux_ghostty_is_not_scripted_and_what_cmux_has_resumed_is_not_doubled() {
    let mut env = TestEnv::with_tmux();
    env.terminal("auto")
        .set("TERM_PROGRAM", "ghostty")
        .set("CMUX_WORKSPACE_ID", "1");
    let [resumed, other] = env.lost();
    env.pfr("-n").success();
    let _agent = env.start_agent(&resumed, &["--resume", &resumed.id]);
    env.pfr("--last-plan -y --ui").exits(1).says("not Ghostty");
    env.pfr("--last-plan -y").success().says("--here");
    assert!(env.calls("osascript").is_empty());
    assert_eq!([resumed, other].map(|it| env.launches(&it).len()), [1, 1]);
}

#[test]
fn over_ssh_no_graphical_terminal_is_chosen() {
    let ssh = "SSH_CONNECTION=1 DISPLAY=localhost:10 TERM=xterm-kitty TERM_PROGRAM=ghostty";
    let (driver, reason) = detected(&["tmux", "ghostty"], ssh);
    assert_eq!(driver, "tmux");
    assert!(reason.contains("SSH"), "{reason}");
    let (driver, reason) = detected(&["ghostty"], ssh);
    assert_eq!(driver, "print");
    assert!(reason.contains("tmux is not installed"), "{reason}");
}

#[test]
#[cfg(not(any(target_os = "macos", feature = "simulated-macos")))]
fn ghostty_needs_to_be_installed_and_to_have_a_display() {
    assert_eq!(detected(&["tmux", "ghostty"], "").0, "tmux");
    assert_eq!(detected(&["tmux", "kitty"], "DISPLAY=:0").0, "tmux");
    assert_eq!(detected(&[], "DISPLAY=:0").0, "print");
}
