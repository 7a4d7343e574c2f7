//! Gemini CLI.

use super::*;

fn user(at: f64, text: &str) -> Value {
    json!({"id": new_id(), "timestamp": timestamp(at), "type": "user", "content": [{"text": text}]})
}

fn answer(at: f64, model: &str) -> Value {
    json!({"id": new_id(), "timestamp": timestamp(at), "type": "gemini", "content": "done", "model": model})
}

/// What was typed into the process that began with this chat, as its project's log has it.
pub fn log_entry(first: &Session, at: f64, text: &str) -> Value {
    json!({"sessionId": first.id, "type": "user", "message": text, "timestamp": timestamp(at)})
}

fn typed(first: &Session, at: f64, text: &str) {
    let push = |log: &mut Value| log.as_array_mut().unwrap().push(log_entry(first, at, text));
    edit_json(&first.marker, json!([]), push);
}

/// One exchange at `at`, with nothing in the project's log.
pub fn unlogged(env: &TestEnv, project: &str, started: f64, at: f64) -> Session {
    let (id, cwd, account) = (new_id(), env.project(project), env.home.join(".gemini"));
    let folder = account.join("tmp").join(project);
    write(&folder.join(".project_root"), cwd.to_str().unwrap());
    let path = folder.join(format!("chats/session-2026-01-02T03-04-{}.jsonl", &id[..8]));
    let records = [
        json!({"sessionId": id, "startTime": timestamp(started), "kind": "main"}),
        user(started, "<session_context>\nToday is Friday"),
        user(at, "fix the parser"),
        answer(at, "gemini-flash"),
        json!({"$set": {"lastUpdated": timestamp(at)}}),
    ];
    append(&path, at, &records);
    Session {
        agent: "gemini",
        id,
        path,
        cwd,
        account,
        marker: folder.join("logs.json"),
        started,
    }
}

pub fn chat(env: &TestEnv, project: &str, at: f64) -> Session {
    let session = unlogged(env, project, at - 30.0, at);
    typed(&session, at, "fix the parser");
    session
}

/// A chat that begins with its exchange.
fn begun(env: &TestEnv, at: f64) -> Session {
    let session = unlogged(env, "app", at, at);
    typed(&session, at, "fix the parser");
    session
}

#[test]
fn another_agents_loss_shows_which_chats_were_open() {
    let env = machine();
    let claude = env.claude("app").turn("x").killed();
    let (open, quit) = (
        chat(&env, "app", env.boot - 10.0 * MINUTE),
        chat(&env, "app", env.boot - 20.0),
    );
    typed(&quit, env.boot - 15.0, "/quit");
    unlogged(&env, "app", env.boot - 21.0, env.boot - 20.0);
    unlogged(&env, "scripted", env.boot - 21.0, env.boot - 20.0);

    let listing = env.discover("");
    let entry = listing.offers([&claude, &open]).maybe([]).entry(&open);
    assert_eq!(entry["preview"], "fix the parser");
    let command = format!("gemini --resume {} --model gemini-flash", open.id);
    assert_eq!(entry["resume_cmd"], command);
}

#[test]
fn commands_after_a_clear_are_logged_under_the_first_chat() {
    let env = machine();
    let at = env.boot - 100.0;
    let first = chat(&env, "app", at);
    typed(&first, at + 10.0, "/clear");
    let second = unlogged(&env, "app", at + 10.1, at + 20.0);
    typed(&first, at + 20.0, "fix the parser");
    assert_eq!(listed(&env, &first)["verdict"], "closed");
    assert_ne!(listed(&env, &second)["verdict"], "closed");

    typed(&first, at + 30.0, "/quit");
    assert_eq!(listed(&env, &second)["verdict"], "closed");
}

#[test]
fn a_chat_that_was_browsed_to_is_quit_with_the_process_that_prompted_it() {
    let env = machine();
    let at = env.boot - 100.0;
    let [first, browsed] = [at, at + 10.0].map(|at| chat(&env, "app", at));
    typed(&first, at + 20.0, "/resume");
    typed(&first, at + 30.0, "and the lexer");
    append(
        &browsed.path,
        at + 30.0,
        &[user(at + 30.0, "and the lexer")],
    );
    assert_ne!(listed(&env, &browsed)["verdict"], "closed");

    typed(&first, at + 40.0, "/quit");
    assert_eq!(listed(&env, &browsed)["verdict"], "closed");
}

#[test]
fn a_bad_entry_in_the_log_hides_no_quit() {
    let env = machine();
    let session = chat(&env, "app", env.boot - 20.0);
    typed(&session, env.boot - 15.0, "/quit");
    edit_json(&session.marker, json!([]), |log| {
        log[0]["timestamp"] = json!(7)
    });
    env.discover("").offers([]).maybe([]);
}

#[test]
fn a_resume_reopens_a_quit_chat_and_a_summary_does_not() {
    let env = machine();
    let [resumed, summarised] = ["a", "b"].map(|name| chat(&env, name, env.boot - HOUR));
    for (session, edit) in [
        (&resumed, json!({"sessionId": resumed.id})),
        (&summarised, json!({"summary": "Parser work"})),
    ] {
        typed(session, env.boot - HOUR + 5.0, "/quit");
        append(&session.path, env.boot - 20.0, &[json!({"$set": edit})]);
    }
    env.discover("").offers([&resumed]).maybe([]);
    assert_eq!(listed(&env, &summarised)["title"], "Parser work");
}

#[test]
fn a_model_that_gemini_chose_is_not_pinned_and_no_prompt_is_passed() {
    let env = machine();
    env.claude("app").turn("x").killed();
    let at = env.boot - 20.0;
    let session = chat(&env, "app", at);
    let more = [user(at, "why?"), answer(at, "gemini-pro"), user(at, "and?")];
    append(&session.path, at, &more);
    assert_eq!(listed(&env, &session)["interrupted"], true);
    env.pfr("-y --continue-interrupted").success();
    assert_eq!(env.launches(&session)[0].args, ["--resume", &session.id]);
}

#[test]
fn a_fresh_process_is_tied_to_the_chat_it_created_until_it_clears_it() {
    let env = machine();
    let before = chat(&env, "app", env.boot - 20.0);
    let _process = start(&env, "gemini", &before.cwd, &[]);
    // A process's start is known only to the second.
    let at = now() + 2.0;
    let (own, later) = (begun(&env, at), begun(&env, at + 1.0));
    let running = |session| listed(&env, session)["verdict"] == "running";
    assert_eq!([&before, &own, &later].map(running), [false, true, false]);

    typed(&own, at + 2.0, "/clear");
    let next = begun(&env, at + 2.1);
    assert_eq!([&own, &later, &next].map(running), [false, false, true]);
}

#[test]
fn an_older_chat_in_one_document_is_read() {
    let env = machine();
    let at = env.boot - 20.0;
    let session = chat(&env, "app", at);
    let messages = [
        user(at, "first"),
        answer(at, "gemini-pro"),
        user(at, "last"),
    ];
    let document = format!(
        "{{\n  \"sessionId\": \"{}\",\n  \"messages\": {:#}\n}}",
        session.id,
        json!(messages)
    );
    fs::remove_file(&session.path).unwrap();
    write(&session.path.with_extension("json"), document);
    set_mtime(&session.path.with_extension("json"), at);
    let entry = listed(&env, &session);
    assert_eq!([&entry["title"], &entry["preview"]], ["first", "last"]);
}

#[test]
fn a_chat_cannot_move_to_another_directory() {
    let env = machine();
    let session = chat(&env, "app", env.boot - 20.0);
    let elsewhere = quoted(&env.project("elsewhere"));
    let output = env.pfr(&format!("restore {} --in {elsewhere}", session.id));
    output.exits(1).says("the directory it was started in");
    assert!(env.launches(&session).is_empty());
}

#[test]
fn zeroed_files_are_named_and_hide_no_chat() {
    let env = machine();
    env.claude("app").turn("x").killed();
    let [sound, zeroed] = [(); 2].map(|()| chat(&env, "app", env.boot - 20.0));
    zeroed.edit(|bytes| bytes.fill(0));
    write(&sound.marker, [0; 200]);
    env.write(".gemini/settings.json", [0; 200]);

    assert!(env.discover("").ids("sessions").contains(&&*sound.id));
    env.pfr("-n").success().says("its transcript is zeroed");
    env.pfr("--doctor").says("settings.json is zeroed");
}

#[test]
fn every_quit_counts_however_many_chats_there_are_and_however_long_the_log() {
    let env = machine();
    let chats = Vec::from_iter((0..30).map(|n| {
        let at = env.boot - 160.0 + 5.0 * f64::from(n);
        let session = chat(&env, "app", at);
        typed(&session, at + 1.0, "/quit");
        session
    }));
    typed(&chats[0], env.boot - DAY, &"x".repeat(17 << 20));
    env.discover("").offers([]);
}

#[test]
fn a_log_that_is_too_large_to_read_is_named() {
    let env = machine();
    let session = chat(&env, "app", env.boot - 20.0);
    let log = fs::File::options().write(true).open(&session.marker);
    log.unwrap().set_len(257 << 20).unwrap();
    let output = env.pfr("-n").success().says(&session.id);
    output.says("logs.json: it is over 256 MiB");
}

#[test]
fn a_plan_keeps_the_account_of_a_project_named_like_the_transcripts_folder() {
    let env = machine();
    let session = chat(&env, "tmp", env.boot - 20.0);
    env.pfr("-n").success();
    let planned = env.discover("--last-plan");
    assert_eq!(planned.entry(&session)["problems"], json!([]));
}
