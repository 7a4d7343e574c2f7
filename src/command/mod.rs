//! What each command does, step by step. Each returns whether it did all that was asked.

pub mod doctor;
pub mod hook;
pub mod in_tab;
pub mod manage;
mod names;
pub mod recover;
pub mod setup;
