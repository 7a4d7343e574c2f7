//! Tests against real agents, shells and terminals. `tests/real/run.sh` installs them and runs this.

pub mod harness;

mod other_agents;
mod terminals;
