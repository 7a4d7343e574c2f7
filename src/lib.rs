//! The parts of the `pfr` command. Nothing here is a stable interface.

pub mod agent;
pub mod attempt;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod command;
pub mod confidence;
pub mod discover;
pub mod evidence;
pub mod launcher;
pub mod ledger;
pub mod notify;
pub mod open;
pub mod plan;
pub mod session;
pub mod settings;
pub mod setup;
pub mod system;
pub mod terminal;
pub mod text;
pub mod ui;
pub mod verify;
pub mod watch;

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
