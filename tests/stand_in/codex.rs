//! Codex, as far as it shows in its files and on its screen: the TUI, and the daemon's locks.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process;

use serde_json::json;

use crate::protocol::{self, Dialog};
use crate::role::{self, Role};
use crate::screen::{Ending, RULE, Screen};

const DAEMON: &str = "app-server-daemon/daemon.pid";

pub fn play(role: &Role) {
    let account = role.account("CODEX_HOME", ".codex");
    if role.has("--version") {
        println!("codex-cli 0.177.4");
    } else if role.after(&["login"]).is_some() {
        match role::login(&account).as_str() {
            "out" => role::fail("Not logged in"),
            "unclear" => role::fail("error: unrecognized subcommand 'status'"),
            _ => eprintln!("Logged in using ChatGPT"),
        }
    } else if role.has("app-server") {
        serve(role, &account);
    } else {
        converse(role, &account);
    }
}

fn serve(role: &Role, account: &Path) {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let ticks = protocol::start_ticks(process::id());
    let identity = json!({"bootId": boot.trim(), "startTicks": ticks});
    let _ = fs::remove_file(account.join(DAEMON));
    let daemon = json!({"pid": process::id(), "processIdentity": identity});
    protocol::append(&account.join(DAEMON), &daemon);
    let threads = role::fresh_session();
    let threads = threads.split_whitespace();
    let _held: Vec<_> = threads.map(|id| load(account, id)).collect();
    Screen::new(role, '›').prompt("");
}

fn converse(role: &Role, account: &Path) {
    let after_resume = role.args.iter().skip_while(|arg| *arg != "resume");
    let resumed = { after_resume }.find(|arg| uuid::Uuid::try_parse(arg).is_ok());
    let id = resumed.cloned().unwrap_or_else(role::fresh_session);
    let script = role.start_up(&id);
    let screen = Screen::new(role, '›');
    if let Some(dialog) = &script.dialog {
        screen.ask(dialog);
    }
    if resumed.is_some() && role::transcript(account.join("sessions"), &id).is_none() {
        role::fail(&format!("ERROR: No saved session found with ID {id}."));
    }

    let lock = load(account, &id);
    let joins_daemon = account.join(DAEMON).exists() && !role.has("-c");
    if lock.is_none() && !joins_daemon {
        screen.ask(&Dialog {
            text: "  🔒  This conversation is open in another app        r to retry\n      Close it there and press R to continue here.".into(),
            footer: "r retry   f fork   ←/esc command center   ^c/q exit".into(),
            stuck: true,
            ..Dialog::default()
        });
    }
    let attached = account.join("tui-thread-reference-capabilities");
    fs::create_dir_all(&attached).unwrap();
    let attached = File::create(attached.join(&id)).unwrap();
    attached.set_modified(std::time::SystemTime::now()).unwrap();

    let ending = screen.prompt(&format!(
        "  >_ OpenAI Codex (v0.177.4)\n{}\n{RULE}\n› Ask Codex to do anything\n{RULE}\n  ← for agents · ? for shortcuts",
        script.text
    ));
    if let (Ending::Quit, Some((path, _))) = (ending, lock) {
        fs::remove_file(path).unwrap();
    }
}

/// Sweeps the locks that nobody holds, then takes the thread's own if it is free.
fn load(account: &Path, id: &str) -> Option<(PathBuf, File)> {
    let locks = account.join("thread-writer-locks");
    fs::create_dir_all(&locks).unwrap();
    let coordination = File::create(locks.join(".coordination.lock")).unwrap();
    coordination.lock().unwrap();
    for path in fs::read_dir(&locks).unwrap().flatten().map(|e| e.path()) {
        if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(path);
        }
    }
    let path = locks.join(format!("{id}.lock"));
    let file = File::options().append(true).create(true).open(&path);
    let file = file.unwrap();
    file.try_lock().ok().map(|()| (path, file))
}
