//! What the tests and the stand-in tell each other, through files in one folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Names that folder. Every process of a test inherits it.
pub const FOLDER: &str = "STAND_IN_FOLDER";
/// The id that a freshly started agent takes, or the ids that a daemon holds.
pub const SESSIONS: &str = "STAND_IN_SESSIONS";
/// One [`Event`] a line.
pub const EVENTS: &str = "events.jsonl";
/// In an account's folder: `out` or `unclear`. Without it the account is logged in.
pub const LOGIN: &str = "stand-in-login";

#[derive(Debug, Deserialize, Serialize)]
pub struct Event {
    pub program: String,
    /// `start`, `dialog`, `ready`, `key NAME`, `chose OPTION` or `input TEXT`.
    pub what: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub pid: i32,
    pub variables: BTreeMap<String, String>,
}

/// How to behave: `<session id>.script`, else `<program>.script`. The steps run in this order.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Script {
    pub slow_ms: u64,
    /// Show no sign of life until this file exists.
    pub wait_for: Option<PathBuf>,
    /// Exit 1 with this message.
    pub error: Option<String>,
    /// Fail on the first start only.
    pub recovers: bool,
    pub dialog: Option<Dialog>,
    /// An agent shows this as its conversation; `fzf` picks the lines that contain one of its
    /// words; any other program prints it.
    pub text: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Dialog {
    pub text: String,
    pub options: Vec<String>,
    pub focus: usize,
    pub footer: String,
    /// Claude shows this one after registering, with `dialog open` in its marker.
    pub registered: bool,
    /// Keys are logged and change nothing.
    pub stuck: bool,
}

/// Field 22 of `/proc/PID/stat`, by which both agents tell a process from a later one with its pid.
pub fn start_ticks(pid: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (_, fields) = stat.rsplit_once(") ")?;
    fields.split(' ').nth(19)?.parse().ok()
}

/// As `LC_ALL=C TZ=UTC ps -o lstart=` prints it.
pub fn mac_date(time: f64) -> String {
    let time = chrono::DateTime::from_timestamp(time as i64, 0).unwrap();
    time.format("%a %b %e %T %Y").to_string()
}

/// The fields of Claude's `sessions/<pid>.json` that never change while a process lives.
pub fn claude_marker(pid: u32, id: &str, cwd: &std::path::Path, started: f64) -> serde_json::Value {
    let (start, domain) = if pfr::system::MACOS {
        let start = pfr::system::process::Status::of(pid).and_then(|status| status.started);
        (mac_date(start.map_or(started, f64::from)), "darwin".into())
    } else {
        let machine = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let domain = format!("linux:{}:{}", machine.trim(), namespace.display());
        (start_ticks(pid).unwrap_or(1).to_string(), domain)
    };
    serde_json::json!({
        "pid": pid,
        "sessionId": id,
        "cwd": cwd,
        "startedAt": (started * 1e3) as u64,
        "procStart": start,
        "version": "2.1.358",
        "kind": "interactive",
        "entrypoint": "cli",
        "pidDomain": domain,
        "name": "app-43",
        "nameSource": "derived",
    })
}

/// The record that Claude appends whenever a process leaves a session.
pub fn claude_exit_record(id: &str, started: f64, ended: f64) -> serde_json::Value {
    serde_json::json!({
        "type": "cost-state",
        "sessionId": id,
        "totalCostUSD": 0.0003,
        "totalDuration": ((ended - started) * 1e3) as u64,
        "startTime": (started * 1e3) as u64,
    })
}

pub fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// Adds a line in one write, so that lines of several processes never mix.
pub fn append(path: &std::path::Path, line: &impl Serialize) {
    use std::io::Write;
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = std::fs::File::options()
        .append(true)
        .create(true)
        .open(path);
    let line = serde_json::to_string(line).unwrap() + "\n";
    file.unwrap().write_all(line.as_bytes()).unwrap();
}
