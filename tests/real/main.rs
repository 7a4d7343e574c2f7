//! Real shells, real tmux and the real agents.
