//! Cursor CLI. The files follow what other open-source readers say of them.

use md5::{Digest, Md5};

use super::*;

/// A chat that was last written at `at` and never closed.
pub fn chat(env: &TestEnv, at: f64) -> Session {
    let (id, cwd, account) = (new_id(), env.project("app"), env.home.join(".cursor"));
    let hash = format!("{:x}", Md5::digest(cwd.to_str().unwrap()));
    let folder = account.join("chats").join(hash).join(&id);
    let started = at - 3.0 * DAY;
    let meta = json!({"schemaVersion": 1, "hasConversation": true, "cwd": cwd, "title": "Parser"});
    append(&folder.join("meta.json"), started, &[meta]);
    append(&folder.join("store.db"), started, &[json!("pages")]);
    append(&folder.join("store.db-wal"), at, &[json!("pages")]);
    Session {
        agent: "cursor",
        id,
        path: folder.join("meta.json"),
        cwd,
        account,
        marker: folder.join("store.db-wal"),
        started,
    }
}

fn change_meta(session: &Session, key: &str, value: Value) {
    let changed = merged(read_json(&session.path), &json!({key: value}));
    session.edit(|bytes| *bytes = changed.to_string().into());
}

#[test]
fn only_a_terminal_chat_with_a_conversation_is_offered() {
    let env = machine();
    let [open, blank, subagent] = [(); 3].map(|()| chat(&env, env.boot - 20.0));
    change_meta(&blank, "hasConversation", json!(false));
    fs::remove_file(subagent.path).unwrap();
    let id = new_id();
    for editor in ["projects/app/agent-transcripts", "acp-sessions"] {
        let path = open.account.join(editor).join(&id).join("meta.json");
        append(&path, env.boot - 20.0, &[read_json(&open.path)]);
    }

    let listing = env.discover("");
    let entry = listing.offers([&open]).maybe([]).entry(&open);
    assert_eq!(entry["title"], "Parser");
    let command = format!("cursor-agent --resume {}", open.id);
    assert_eq!(entry["resume_cmd"], command);
}

#[test]
fn chats_under_the_xdg_folder_are_found() {
    let mut env = machine();
    let session = chat(&env, env.boot - 20.0);
    let config = env.project("config");
    fs::rename(&session.account, config.join("cursor")).unwrap();
    env.set("XDG_CONFIG_HOME", config);
    env.discover("").offers([&session]);
}

#[test]
fn the_open_store_outranks_the_id_in_the_arguments() {
    let env = machine();
    let [named, held] = [(); 2].map(|()| chat(&env, env.boot - 20.0));
    let store = fs::File::open(held.path.with_file_name("store.db")).unwrap();
    let mut command = env.program(env.bin.join("cursor-agent"));
    command.args(["--use-system-ca", "/opt/index.js", "--resume", &named.id]);
    let _process = Process(command.stdin(store).spawn().unwrap());
    assert_eq!(listed(&env, &held)["verdict"], "running");
    assert_ne!(listed(&env, &named)["verdict"], "running");
}

#[test]
fn a_chat_that_would_open_blank_is_not_launched() {
    let env = machine();
    let [storeless, misfiled] = [(); 2].map(|()| chat(&env, env.boot - 20.0));
    fs::remove_file(storeless.path.with_file_name("store.db")).unwrap();
    change_meta(&misfiled, "cwd", json!(env.project("elsewhere")));
    assert_problem(&listed(&env, &storeless), "store.db is missing");
    assert_problem(&listed(&env, &misfiled), "not started in this directory");
    let both = format!("restore {} {}", storeless.id, misfiled.id);
    env.pfr(&both).exits(1);
    assert!(env.calls("cursor-agent").is_empty());

    let link = env.home.join("link");
    std::os::unix::fs::symlink(&misfiled.cwd, &link).unwrap();
    let rightly = format!("restore {} --in {}", misfiled.id, quoted(&link));
    env.pfr(&rightly).success();
    assert_eq!(env.calls("cursor-agent")[0].cwd, misfiled.cwd);
}

#[test]
fn a_saved_plan_is_checked_again_before_the_launch() {
    let env = machine();
    let session = chat(&env, env.boot - 20.0);
    env.pfr("-n").success();
    env.plan().offers([&session]);
    write(&session.path.with_file_name("store.db"), "");
    env.pfr("--last-plan -y").exits(1).says("blank chat");
    assert!(env.calls("cursor-agent").is_empty());
}
