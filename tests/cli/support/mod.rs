//! The scratch machine that every test runs in, and builders for what agents leave on it.

mod claude;
mod codex;
mod codex_log;
mod env;
mod output;
#[path = "../../stand_in/protocol.rs"]
pub mod protocol;
mod scenes;
mod session;
mod stand_ins;
mod tab;
mod terminals;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

pub use claude::{Claude, dead_pid};
pub use codex::Codex;
pub use codex_log::CodexLog;
pub use env::TestEnv;
pub use output::Output;
pub use pfr::system::MACOS;
pub use protocol::{Dialog, Event, Script, now};
pub use rustix::process::Signal;
pub use scenes::{session_end, session_start};
pub use serde_json::{Value, json};
pub use session::{Listing, Session, assert_keys};
pub use stand_ins::{Process, send};
pub use terminals::{Fault, Quirks};

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;
/// How long anything may take on a loaded machine before the test calls it a hang.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Writes a file, and the folders above it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

#[track_caller]
pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

#[track_caller]
pub fn read_json(path: &Path) -> Value {
    serde_json::from_str(&read(path)).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn mtime(path: &Path) -> f64 {
    pfr::system::files::modified(path).unwrap().into()
}

pub fn set_mtime(path: &Path, at: f64) {
    let at = UNIX_EPOCH + Duration::from_secs_f64(at);
    fs::File::open(path).unwrap().set_modified(at).unwrap();
}

/// Changes a folder's entries as if that had happened at `at`.
pub fn change_folder(folder: &Path, at: f64, change: impl FnOnce()) {
    let before = pfr::system::files::modified(folder).map_or(at, f64::from);
    fs::create_dir_all(folder).unwrap();
    change();
    set_mtime(folder, at.max(before));
}

pub fn utc(at: f64) -> chrono::DateTime<chrono::Utc> {
    chrono::DateTime::from_timestamp_millis((at * 1e3) as i64).unwrap()
}

pub fn timestamp(at: f64) -> String {
    utc(at).to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

/// Adds the fields of `extra` to `object`.
pub fn merged(mut object: Value, extra: &Value) -> Value {
    let fields = extra.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(fields);
    object
}

/// A path as one word of a line for [`TestEnv::pfr`].
pub fn quoted(path: &Path) -> String {
    pfr::system::text::shell_word(path.to_str().unwrap())
}
