//! Tests against real agents, shells and terminals. `tests/real/run.sh` installs them and runs this.

pub mod harness;

mod access;
mod choosing;
mod dialogs;
mod layout;
mod losses;
#[cfg(feature = "simulated-macos")]
mod macos;
mod more_agents;
mod other_agents;
mod pace;
mod panes;
mod shells;
mod terminals;
mod watch;
