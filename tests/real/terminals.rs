//! Real terminals other than tmux.
