//! The machine that pfr runs on. Nothing here knows of agents or terminals.

pub mod child;
pub mod environment;
pub mod files;
pub mod interrupt;
pub mod machine;
pub mod process;
pub mod repository;
pub mod secrets;
pub mod text;

#[cfg_attr(
    not(any(target_os = "macos", feature = "simulated-macos")),
    path = "linux.rs"
)]
#[cfg_attr(
    any(target_os = "macos", feature = "simulated-macos"),
    path = "macos/mod.rs"
)]
mod os;

pub const MACOS: bool = cfg!(any(target_os = "macos", feature = "simulated-macos"));

/// Reading files gains nothing from more, and each thread reserves address space.
pub fn keep_within_limits() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nproc).current;
    let threads = match limit.is_some_and(|processes| processes < 16) {
        true => 1,
        false => cores.clamp(2, 4),
    };
    // Handing each step to another thread, and back, would cost as much as most steps.
    let pool = rayon::ThreadPoolBuilder::new().use_current_thread();
    pool.num_threads(threads).build_global().ok();
    // A write past `ulimit -f` then fails, instead of ending the process.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()).ok();
}

/// pfr's own file. Hooks and the login service store it, so every way to call pfr must give the same.
pub fn own_path() -> std::io::Result<std::path::PathBuf> {
    os::own_path()?.canonicalize()
}
