//! Sessions of which only the time of the last write is known: pockets, modes and confidence.

use crate::support::*;

#[test]
fn confidence_follows_the_rubric() {
    let cases: [(&str, &[f64], &str, &str); 7] = [
        (
            "pre_boot",
            &[9.0, 20.0, 29.0],
            "high",
            "pre_boot_tight_pocket",
        ),
        ("pre_boot", &[9.0, 20.0], "medium", "small_pre_boot_cluster"),
        (
            "pre_boot",
            &[400.0, 410.0, 420.0],
            "medium",
            "anchor_far_from_boot",
        ),
        (
            "density",
            &[1.0, 2.0, 3.0, 4.0, 5.0],
            "medium",
            "dense_pocket_near_boot",
        ),
        (
            "density",
            &[5e3, 5001.0, 5002.0, 5003.0, 5004.0],
            "low",
            "dense_pocket_far_from_boot",
        ),
        (
            "density",
            &[1.0, 2.0, 3.0],
            "low",
            "density_only_never_high",
        ),
        ("recent", &[1.0, 2.0, 3.0], "low", "mode=recent"),
    ];
    for (mode, times, level, reason) in cases {
        let env = TestEnv::new();
        let pocket: Vec<_> = times.iter().flat_map(|time| env.timed([*time])).collect();
        let found = env.discover(&format!("--mode {mode}"));
        found
            .offers(&pocket)
            .has("mode", mode)
            .has("confidence", level);
        let reasons = found["confidence_reasons"].as_array().unwrap();
        assert!(
            reasons.contains(&reason.into()),
            "no {reason} in {reasons:?}"
        );
    }
}

#[test]
fn the_reasons_carry_the_pockets_figures() {
    let env = TestEnv::new();
    env.timed([9.0, 20.0, 29.0]);
    let reasons = [
        "mode=pre_boot",
        "cluster_size=3",
        "anchor_gap_to_boot=9.0s",
        "pocket_span=20.0s",
        "pre_boot_tight_pocket",
    ];
    env.discover("")
        .has("confidence_reasons", reasons)
        .has("anchor_mtime", env.boot - 9.0)
        .has("total_candidates_scanned", 3);
}

#[test]
fn each_mode_takes_its_own_pocket() {
    let env = TestEnv::new();
    let densest = env.timed([7000.0, 7010.0, 7020.0, 7030.0]);
    let before_boot = env.timed([10.0, 100.0]);
    let newest = env.timed([-400.0]);
    env.discover("--mode density").offers(&densest);
    env.discover("--mode recent").offers(&newest);
    env.discover("--mode pre_boot").offers(&before_boot);
    env.discover("")
        .offers(&before_boot)
        .has("mode", "pre_boot");
    env.discover("--mode pre_boot --pre-boot-lookback 8000")
        .offers(&densest);
    env.discover("--mode pre_boot --window 30")
        .offers(&before_boot[..1]);
    env.discover("--mode density --lookback-hours 1")
        .offers(&before_boot);
}

#[test]
fn a_tie_goes_to_the_newer_pocket() {
    let env = TestEnv::new();
    env.timed([9000.0, 9010.0]);
    let newer = env.timed([5000.0, 5010.0]);
    env.discover("--mode density").offers(&newer);
}

#[test]
fn an_explicit_mode_uses_timing_alone() {
    let env = TestEnv::new();
    let recent = env.timed([10.0, 20.0]);
    env.claude("idle").at(env.boot - 50.0 * MINUTE).killed();
    env.discover("--mode pre_boot")
        .offers(&recent)
        .has("confidence", "medium");
}

#[test]
fn with_nothing_before_the_boot_auto_takes_the_densest_pocket_as_a_low_guess() {
    let env = TestEnv::new().long_up();
    let at = |ago: f64| env.boot - now() + ago;
    let densest = env.timed([at(3000.0), at(3010.0), at(3020.0)]);
    env.timed([at(100.0)]);
    env.discover("").offers(&densest).has("confidence", "low");
}

#[test]
fn a_low_guess_is_opened_only_with_consent() {
    for consent in ["--last-plan -y", "--mode density -y"] {
        let env = TestEnv::with_tmux();
        let [guess] = env.timed([3.0 * HOUR]);
        env.pfr("-y").exits(1).says("--pick").says(&guess.id);
        assert!(env.launches(&guess).is_empty());
        env.pfr(consent).success();
        env.launch(&guess);
    }
}

#[test]
fn a_low_pocket_is_only_maybe_when_another_agents_markers_show_no_loss() {
    let env = TestEnv::new();
    let guess = env
        .codex("app")
        .old_format()
        .at(env.boot - 3.0 * HOUR)
        .written();
    env.claude("app").at(env.boot - HOUR).quit();
    env.discover("").offers([]).maybe([&guess]);
}

#[test]
fn one_agents_loss_lends_its_time_to_the_others() {
    let env = TestEnv::new();
    let cut = env.boot - 5.0 * HOUR;
    let marked = env.claude("app").at(cut).killed();
    let timed = env.codex("app").old_format().at(cut - 20.0).written();
    env.codex("app").old_format().at(cut - 9.0 * HOUR).written();
    env.discover("").offers([&marked, &timed]);
}

#[test]
fn running_sessions_count_towards_the_pocket_and_are_then_dropped() {
    let mut env = TestEnv::new();
    let [running, rest @ ..] = env.timed([10.0, 20.0, 30.0]);
    env.process_table(&[&format!("claude --resume {}", running.id)]);
    let found = env.discover("");
    found
        .offers(&rest)
        .has("confidence", "high")
        .has("skipped_running", 1);
    assert!(
        found["confidence_reasons"]
            .to_string()
            .contains("already_running=1")
    );
    let line = "› skipped:       1 already-running session(s)  (--force-reopen to include)\n";
    let output = env.pfr("-n");
    assert!(output.stderr.contains(line), "{output}");
    assert_eq!(
        env.discover("--force-reopen").entry(&running)["is_running"],
        true
    );
}
