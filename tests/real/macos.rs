//! Real agents, recovered by pfr's macOS code through a fake Ghostty.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

#[test]
fn a_power_cut_and_then_a_dead_ghostty() {
    let m = Machine::with(&[&CLAUDE, &CODEX]);
    let osascript = m.home().join("../bin/osascript");
    fs::write(&osascript, include_str!("harness/osascript.sh")).unwrap();
    fs::set_permissions(osascript, fs::Permissions::from_mode(0o755)).unwrap();
    m.install("login", "build/examples/stand-in");
    m.set("STAND_IN_FOLDER", m.project("stand-in").to_str().unwrap());
    m.set("TERM_PROGRAM", "ghostty");
    // The agents start in tmux, and would go back there.
    m.set("PFR_DRIVER", "ui");
    m.start(&CLAUDE, "done", "", "claude that was quit").quit();
    let open = [
        m.start(
            &CLAUDE,
            "it's here",
            "--disallowedTools '' --effort low",
            "first claude",
        ),
        m.start(&CLAUDE, "app", "", "second claude"),
        m.start(&CODEX, "app", "", "codex on its daemon"),
        m.start(&CODEX, "api", "--no-daemon", "codex on its own"),
    ];
    assert_eq!(m.assert_offers(&[])["skipped_running"], 4);
    m.power_cut();

    m.assert_recovers(&open.each_ref());
    assert_eq!(
        m.read_json(".local/state/pfr/last-report.json")["driver"],
        "ui"
    );
    assert_eq!(
        m.processes("^login -flp .*__tab").len(),
        5,
        "with the status tab"
    );
    assert_eq!(
        m.processes("^claude .*--disallowedTools  --effort low ")
            .len(),
        1
    );
    m.kill_terminal();
    m.assert_recovers(&open.each_ref());
    m.pfr(&["--doctor", "--live"]).exits(0);
}
