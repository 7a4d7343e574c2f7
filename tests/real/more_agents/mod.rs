//! The agents that `more-agents.sh` installs.

mod opencode;
