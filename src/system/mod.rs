//! The machine that pfr runs on. Nothing here knows of agents or terminals.

pub mod child;
pub mod environment;
pub mod files;
