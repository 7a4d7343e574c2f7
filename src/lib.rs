//! The parts of the `pfr` command. Nothing here is a stable interface.

pub mod agent;
pub mod check;
pub mod evidence;
pub mod session;
pub mod setup;
pub mod system;
pub mod terminal;
pub mod text;

/// Property tests play the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Default::default()
    }
}
