//! Feeds every parser damaged copies of valid files. Nothing may panic or hang, and each target adds
//! what else must hold.
//!
//! A plain run plays the same few cases each time. `FUZZ_SECONDS=60` gives each target that long with
//! fresh seeds, and `FUZZ_SEED=N` plays one case again and prints its damaged files.

mod home;
mod mutate;
mod targets;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, UNIX_EPOCH};

pub use self::home::Case;
use self::home::Home;

/// A case takes milliseconds.
const HANG: Duration = Duration::from_secs(60);

/// Returns whether the input was good enough to be used.
type Play = fn(&Case) -> bool;

macro_rules! targets {
    ($($name:ident: $play:expr, $cases:literal, $samples:expr;)*) => {$(
        #[test]
        fn $name() {
            fuzz(stringify!($name), |case| $play(case), $cases, &$samples);
        }
    )*};
}

// How it is played, the cases of a plain run, and its samples in `fixtures/fuzz`. Only the first
// sample is damaged; the others are what that refers to.
targets! {
    claude: targets::discover, 20, ["claude"];
    codex: targets::discover, 15, ["codex"];
    copilot: targets::discover, 20, ["copilot"];
    cursor: targets::discover, 10, ["cursor"];
    gemini: targets::discover, 20, ["gemini"];
    kilo: targets::discover, 15, ["kilo"];
    kimi: targets::discover, 20, ["kimi"];
    omp: targets::discover, 20, ["omp"];
    opencode: targets::discover, 15, ["opencode"];
    pi: targets::discover, 20, ["pi"];
    qwen: targets::discover, 20, ["qwen"];
    vibe: targets::discover, 20, ["vibe"];
    ntm: targets::discover, 10, ["ntm", "session"];
    ledgers_and_sets: targets::state, 20, ["state", "session"];
    plans: targets::plans, 20, ["plans", "session"];
    layouts: targets::layouts, 8, ["layouts", "session"];
    arguments: targets::arguments, 10, ["arguments", "session"];
    shells: Case::settle_commands, 40, ["shells"];
    settings: Case::edit_settings, 200, ["settings"];
    texts: targets::texts, 30, ["texts"];
}

fn fuzz(target: &str, play: Play, cases: u64, samples: &'static [&str]) {
    let number = |name| Some(std::env::var(name).ok()?.parse::<u64>().expect(name));
    let (only, seconds) = (number("FUZZ_SEED"), number("FUZZ_SECONDS"));
    let fresh = UNIX_EPOCH.elapsed().unwrap().as_micros() as u64;
    let seeds = match (only, seconds) {
        (Some(seed), _) => seed..seed + 1,
        (_, Some(_)) => fresh..u64::MAX,
        _ => 0..cases,
    };
    // Colours would pass for control characters.
    console::set_colors_enabled(false);
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    let work = move || {
        let home = Home::new(samples);
        for seed in asked {
            let is_used = play(&home.stage(seed, only.is_some()));
            answer.send(is_used).ok();
        }
    };
    // Within a pool of one thread, nothing waits for another.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let worker = std::thread::spawn(move || pool.unwrap().install(work));

    let (start, mut played, mut used) = (Instant::now(), 0, 0);
    let mut slowest = (Duration::ZERO, 0);
    let has_time = |_: &u64| seconds.is_none_or(|limit| start.elapsed().as_secs() < limit);
    for seed in seeds.take_while(has_time) {
        let asked_at = Instant::now();
        ask.send(seed).ok();
        let is_used = answered.recv_timeout(HANG).unwrap_or_else(|error| {
            let what = match error {
                RecvTimeoutError::Timeout => "hangs",
                RecvTimeoutError::Disconnected => "fails",
            };
            panic!(
                "{target} {what}: FUZZ_SEED={seed} cargo test --lib fuzz::{target} -- --nocapture"
            )
        });
        assert!(is_used || seed != 0, "{target} refuses its valid sample");
        (played, used) = (played + 1, used + u64::from(is_used));
        slowest = slowest.max((asked_at.elapsed(), seed));
    }
    drop(ask);
    worker.join().unwrap();
    println!("{target}: {played} inputs, {used} usable; the slowest, and its seed: {slowest:.1?}");
}
