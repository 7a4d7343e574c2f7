//! The agents that `more-agents.sh` installs.

mod kimi;
mod omp;
mod opencode;
mod pi;
mod qwen;
mod steps;
mod vibe;
