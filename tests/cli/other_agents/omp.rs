//! oh-my-pi.

use super::pi::{exchange, message};
use super::*;

fn shown(session: &Session, at: f64) {
    let (cwd, path) = (session.cwd.display(), session.path.display());
    write(&session.marker, format!("{cwd}\n{path}\n"));
    set_mtime(&session.marker, at);
}

pub fn open(env: &TestEnv, at: f64) -> Session {
    let session = exchange(env, "omp", at);
    shown(&session, at);
    session
}

pub fn exited(session: &Session, at: f64, kind: &str) {
    let record = json!({"type": "custom", "customType": "session_exit", "timestamp": timestamp(at), "data": {"kind": kind}});
    append(&session.path, at, &[record]);
}

#[test]
fn a_kill_is_told_from_a_quit_and_from_a_session_left_with_new() {
    let env = machine();
    let killed = open(&env, env.boot - 5.0 * HOUR);
    exited(&open(&env, env.boot - 30.0), env.boot - 20.0, "normal");
    exchange(&env, "omp", env.boot - 6.0 * HOUR);
    let listing = env.discover("");
    assert_eq!(
        listing.offers([&killed]).command(&killed),
        "omp --resume ID --approval-mode always-ask"
    );
    assert_eq!(listing.entry(&killed)["title"], "Parser work");
}

#[test]
fn a_resumed_idle_session_is_lost_though_it_ends_in_a_quit() {
    let env = machine();
    let session = open(&env, env.boot - 5.0 * HOUR);
    exited(&session, env.boot - 4.0 * HOUR, "normal");
    env.discover("").offers([]);
    shown(&session, env.boot - HOUR);
    env.discover("").offers([&session]);
}

#[test]
fn a_resumed_session_that_is_left_with_new_is_not_lost_again() {
    let env = machine();
    let left = open(&env, env.boot - 5.0 * HOUR);
    let _process = start(&env, "omp", &left.cwd, &["--resume", &left.id]);
    wait_until("it is up", || !env.calls("omp").is_empty());
    let mut new = exchange(&env, "omp", now());
    // The only device that the stand-in has open is `/dev/null`.
    new.marker.set_file_name("null");
    shown(&new, now() + 2.0);
    assert_eq!(listed(&env, &new)["verdict"], "running");
    assert_eq!(listed(&env, &left)["verdict"], "closed");
}

#[test]
fn a_signal_before_the_boot_is_a_restart() {
    let env = machine();
    let session = open(&env, env.boot - 5.0 * HOUR);
    exited(&session, env.boot - 20.0, "signal");
    env.discover("").offers([&session]);
}

#[test]
fn a_loss_outlasts_the_reuse_of_its_terminal() {
    let env = machine();
    let session = open(&env, env.boot - 5.0 * HOUR);
    env.discover("").offers([&session]);
    write(&session.marker, [0; 100]);
    env.discover("").offers([&session]);
}

#[test]
fn a_terminal_of_an_earlier_boot_says_nothing_of_later_work() {
    let env = machine();
    let session = open(&env, env.boot - 5.0 * HOUR);
    let at = env.boot + 60.0;
    append(&session.path, at, &[message(at, "user", "more")]);
    env.discover("").offers([]);
}
