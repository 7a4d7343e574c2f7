//! The one test that needs a real Ghostty, and a person who wants a tab opened in it.

use super::*;

/// What `ghostty` needs to find the desktop.
const DESKTOP: &[&str] = &[
    "PATH",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];

#[test]
#[ignore = "opens a real Ghostty tab: PFR_LIVE=1 cargo test --test cli terminals::live -- --ignored"]
fn a_real_ghostty_tab_leaves_its_receipt() {
    let is_wanted = std::env::var("PFR_LIVE").is_ok_and(|value| value == "1");
    assert!(is_wanted, "set PFR_LIVE=1 to open a real Ghostty tab");
    let mut env = TestEnv::new();
    for name in DESKTOP {
        if let Some(value) = std::env::var_os(name) {
            env.set(name, value);
        }
    }
    // The tab has Ghostty's environment, where `claude` would be the real one.
    env.set("PFR_CLAUDE_CMD", "/bin/echo");
    let session = env.claude(AWKWARD).killed();
    let driver = if cfg!(target_os = "macos") {
        "api"
    } else {
        "ghostty"
    };

    let output = env.pfr(&format!(
        "PFR_VERIFY=0 PFR_STATUS_TAB=0 PFR_AM=0 -y --driver {driver}"
    ));

    assert_eq!(env.report().entry(&session)["open_ok"], true, "{output}");
}
