//! Turns Ctrl-C and its kin into a request to stop, for as long as there is work to wind up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// While this is set, the signals end the process as they would without a handler.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // If either fails, the signal just keeps its usual effect.
        flag::register_conditional_default(signal, Arc::clone(&is_fatal)).ok();
        flag::register(signal, Arc::clone(&REQUESTED)).ok();
    }
    is_fatal
});

pub struct Catching;

pub fn catch() -> Catching {
    IS_FATAL.store(false, Ordering::SeqCst);
    Catching
}

impl Drop for Catching {
    fn drop(&mut self) {
        IS_FATAL.store(true, Ordering::SeqCst);
    }
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Leaves it to other threads to hear that a child has ended. That signal breaks off a wait for a
/// key, which the library then takes for Ctrl-C.
pub fn deaf_to_children<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the set is initialised before it is used, and only this thread's mask changes.
    let mask = |how| unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&raw mut set);
        libc::sigaddset(&raw mut set, libc::SIGCHLD);
        libc::pthread_sigmask(how, &raw const set, std::ptr::null_mut());
    };
    mask(libc::SIG_BLOCK);
    let done = work();
    mask(libc::SIG_UNBLOCK);
    done
}
