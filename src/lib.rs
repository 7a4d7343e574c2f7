//! The parts of the `pfr` command. Nothing here is a stable interface.

pub mod cli;
pub mod cluster;
pub mod command;
pub mod confidence;
pub mod model;
pub mod open;
pub mod plan;
pub mod system;
pub mod terminal;
pub mod ui;

mod agent;
mod discover;
mod ledger;
mod setup;
mod verify;
mod watch;

#[cfg(test)]
#[path = "../tests/days/mod.rs"]
mod days;
#[cfg(test)]
#[path = "../tests/fuzz/mod.rs"]
mod fuzz;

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
