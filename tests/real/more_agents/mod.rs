//! The agents that speak Chat Completions.

mod kimi;
mod omp;
mod pi;
mod qwen;
mod steps;
mod vibe;
