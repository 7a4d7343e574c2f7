//! Claude Code, as far as it shows in its files and on its screen.

use std::path::Path;
use std::{env, fs, process};

use rustix::process::Pid;
use serde_json::json;

use crate::protocol::{self, append, now};
use crate::role::{self, Role};
use crate::screen::{Ending, RULE, Screen};

pub fn play(role: &Role) {
    let account = role.account("CLAUDE_CONFIG_DIR", ".claude");
    if role.has("--version") {
        println!("2.1.358 (Claude Code)");
    } else if role.after(&["auth"]).is_some() {
        report_login(&account);
    } else {
        converse(role, &account);
    }
}

fn report_login(account: &Path) {
    match role::login(account).as_str() {
        "out" => {
            println!("{:#}", json!({"loggedIn": false, "authMethod": "none"}));
            process::exit(1);
        }
        "unclear" => role::fail("error: unknown command 'auth'"),
        _ => println!("{:#}", json!({"loggedIn": true, "authMethod": "api_key"})),
    }
}

fn converse(role: &Role, account: &Path) {
    let started = now();
    let resumed = role.after(&["--resume", "-r"]);
    let id = resumed.clone().unwrap_or_else(role::fresh_session);
    let script = role.start_up(&id);
    let screen = Screen::new(role, '❯');
    if let Some(dialog) = script.dialog.as_ref().filter(|dialog| !dialog.registered) {
        screen.ask(dialog);
    }

    let markers = account.join("sessions");
    sweep(&markers);
    let transcript = role::transcript(account.join("projects"), &id);
    match &transcript {
        Some(path) => {
            let file = fs::File::open(path).unwrap();
            file.set_modified(std::time::SystemTime::now()).unwrap();
        }
        None if resumed.is_some() => {
            role::fail(&format!("No conversation found with session ID: {id}"))
        }
        None => {}
    }

    let cwd = env::current_dir().unwrap();
    let marker = markers.join(format!("{}.json", process::id()));
    let register = |status: &str, waiting_for: Option<&str>| {
        let mut fields = protocol::claude_marker(process::id(), &id, &cwd, started);
        fields["status"] = status.into();
        fields["updatedAt"] = ((now() * 1e3) as u64).into();
        fields["statusUpdatedAt"] = fields["updatedAt"].clone();
        if let Some(reason) = waiting_for {
            fields["waitingFor"] = reason.into();
        }
        fs::write(&marker, fields.to_string()).unwrap();
    };
    register("idle", None);
    if let Some(dialog) = script.dialog.as_ref().filter(|dialog| dialog.registered) {
        register("waiting", Some("dialog open"));
        screen.ask(dialog);
        register("idle", None);
    }

    let notice = match role::login(account).as_str() {
        "out" => "Not logged in · run /login",
        _ => "",
    };
    let ending = screen.prompt(&format!(
        "Claude Code v2.1.358\n{}\n{RULE}\n❯ \n{RULE}\n  ⏵⏵ auto mode on (shift+tab to cycle) · ← for agents   {notice}",
        script.text
    ));
    if ending == Ending::Quit {
        let at = (now() * 1e3) as u64;
        let typed = json!({"display": "/exit", "timestamp": at, "project": cwd, "sessionId": id});
        append(&account.join("history.jsonl"), &typed);
    }
    if let Some(path) = transcript {
        append(&path, &protocol::claude_exit_record(&id, started, now()));
    }
    let _ = fs::remove_file(marker);
}

/// Every interactive start deletes the markers of dead processes.
fn sweep(markers: &Path) {
    fs::create_dir_all(markers).unwrap();
    for path in fs::read_dir(markers).unwrap().flatten().map(|e| e.path()) {
        let pid = path.file_stem().and_then(|name| name.to_str());
        let pid = pid.and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        if pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_err()) {
            let _ = fs::remove_file(path);
        }
    }
}
