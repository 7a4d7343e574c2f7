//! The parts of the `pfr` command. Nothing here is a stable interface.

pub mod check;
pub mod setup;
pub mod system;
pub mod terminal;
pub mod text;
