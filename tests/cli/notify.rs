//! `pfr --notify`.

use crate::support::*;

#[test]
fn a_loss_is_planned_and_notified_once_and_nothing_is_printed_or_opened() {
    let env = TestEnv::with_tmux();
    let lost = env.lost::<4>();
    for _ in 0..2 {
        env.pfr("PFR_DELAY=brief PFR_DRIVER=xterm --notify -y")
            .success()
            .silent();
    }
    let said: Vec<_> = env
        .calls("notifier")
        .into_iter()
        .map(|call| call.args)
        .collect();
    assert_eq!((said.len(), said[0][0].as_str()), (1, "pfr"));
    let body = regex::Regex::new(
        r"^Power cut or crash, \w+ \d\d:\d\d\. 4 sessions were open\. Run pfr to reopen\.$",
    );
    assert!(body.unwrap().is_match(&said[0][1]), "{said:?}");
    env.plan().offers(&lost);
    assert!(env.calls("tmux").is_empty() && env.calls("claude").is_empty());
}

#[test]
fn timing_alone_is_notified_at_high_or_at_medium_with_three() {
    let cases: [(&[f64], usize); 5] = [
        (&[10.0, 20.0, 30.0], 1),
        (&[400.0, 410.0, 420.0], 1),
        (&[10.0, 20.0], 0),
        (&[9000.0, 9010.0, 9020.0], 0),
        (&[], 0),
    ];
    for (times, notifications) in cases {
        let env = TestEnv::new();
        times.iter().for_each(|time| drop(env.timed([*time])));
        env.pfr("--notify").success().silent();
        assert_eq!(env.calls("notifier").len(), notifications, "{times:?}");
    }
}

#[test]
fn a_new_loss_is_notified_again() {
    let mut env = TestEnv::new();
    env.lost::<1>();
    env.pfr("--notify").success();
    env.claude("app").at(now() - 30.0).killed();
    env.power_cut();
    env.pfr("--notify").success();
    assert_eq!(env.calls("notifier").len(), 2);
}

#[test]
fn the_desktops_notifier_is_the_default() {
    let mut env = TestEnv::new();
    env.lost::<1>();
    env.unset("PFR_NOTIFY_CMD")
        .install(&["notify-send", "osascript"]);
    env.pfr("--notify");
    let calls = env.calls(if MACOS { "osascript" } else { "notify-send" });
    assert!(
        calls[0].args.last().unwrap().contains("1 session was open"),
        "{calls:?}"
    );
}

#[test]
fn a_notification_that_failed_is_tried_again() {
    let env = TestEnv::new();
    env.lost::<1>();
    env.script(
        "notifier",
        Script {
            recovers: true,
            ..Script::failing("no bus")
        },
    );
    env.pfr("--notify");
    env.pfr("--notify").success();
    assert_eq!(env.calls("notifier").len(), 2);
}

#[test]
fn without_a_saved_plan_it_fails_and_does_not_notify() {
    let env = TestEnv::new();
    env.lost::<3>();
    env.write(".local/state", "a file");
    env.pfr("--notify").exits(1);
    assert!(env.calls("notifier").is_empty());
}

#[test]
fn it_is_refused_with_flags_that_contradict_it() {
    let env = TestEnv::new();
    for flag in [
        "--json",
        "--doctor",
        "--last-plan",
        "--plan x",
        "--no-save-plan",
    ] {
        env.pfr(&format!("--notify {flag}"))
            .exits(2)
            .says("--notify");
    }
}

#[test]
#[cfg(any(target_os = "macos", feature = "simulated-macos"))]
fn on_a_mac_it_is_an_alert_that_stays_after_pfr_has_gone() {
    let mut env = TestEnv::new();
    env.lost::<1>();
    env.unset("PFR_NOTIFY_CMD").install(&["osascript"]);
    env.script("osascript", Script::held_until(&env.home.join("dismissed")));
    for _ in 0..2 {
        env.pfr("--notify").success().silent();
    }
    wait_until("it is shown", || !env.calls("osascript").is_empty());
    let [alert] = &env.calls("osascript")[..] else {
        panic!("{:?}", env.events())
    };
    assert!(alert.args[1].contains("display alert"), "{alert:?}");
    assert!(pfr::system::process::Status::of(alert.pid as u32).is_some());
}
