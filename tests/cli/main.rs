//! Tests of the binary, in a scratch HOME.

#[allow(dead_code, unused_imports)]
mod support;

mod demo;
mod install;
mod other_agents;
mod setup;
mod terminals;
