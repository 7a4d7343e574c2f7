//! OpenCode 1 and 2, and Kilo.

use rusqlite::config::DbConfig;
use rusqlite::{Connection, params};

use super::*;

const COLUMNS: &str = "id, parent_id, directory, title, permission, agent, model, \
    time_created, time_updated, time_archived";
const HEADLESS: &str = r#"permission = '[{"permission":"plan_exit","action":"deny"}]'"#;

/// Leaves all that it writes in the WAL, as a killed OpenCode does.
fn connect(session: &Session) -> Connection {
    let connection = Connection::open(&session.path).unwrap();
    let keep_wal = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
    connection.set_db_config(keep_wal, true).unwrap();
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF";
    connection.execute_batch(settings).unwrap();
    connection
}

/// Runs statements in which `ID` stands for the session's id.
pub fn sql(session: &Session, statements: &str) {
    let statements = statements.replace("= ID", &format!("= '{}'", session.id));
    connect(session).execute_batch(&statements).unwrap();
}

fn set(session: &Session, table: &str, values: &str) {
    sql(
        session,
        &format!("UPDATE {table} SET {values} WHERE id = ID"),
    );
}

/// A session of version 1 with one exchange at `at`.
pub fn prompted(env: &TestEnv, agent: &'static str, at: f64) -> Session {
    let account = env.home.join(".local/share").join(agent);
    fs::create_dir_all(account.join("log")).unwrap();
    let session = Session {
        agent,
        id: format!("ses_{}", uuid::Uuid::new_v4().simple()),
        path: account.join(format!("{agent}.db")),
        cwd: env.project("the app"),
        marker: account.join("log/opencode.log"),
        account,
        started: at,
    };
    let tables = format!(
        "CREATE TABLE IF NOT EXISTS session ({COLUMNS});
        CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
        CREATE TABLE IF NOT EXISTS part (id, message_id, data);
        CREATE INDEX IF NOT EXISTS messages ON message (session_id, time_created, id);
        CREATE INDEX IF NOT EXISTS parts ON part (message_id, id)"
    );
    sql(&session, &tables);
    let row = r#"INSERT INTO session VALUES (?1, NULL, ?2, 'New session - 2026', NULL, 'plan',
        '{"id":"big","providerID":"acme"}', ?3, ?3, NULL)"#;
    let values = params![session.id, session.cwd.to_str(), (at * 1000.0) as i64];
    connect(&session).execute(row, values).unwrap();
    say(&session, json!({"role": "user"}), "fix the parser");
    say(
        &session,
        json!({"role": "assistant", "time": {"completed": 1}}),
        "done",
    );
    session
}

fn say(session: &Session, message: Value, text: &str) {
    let (connection, id) = (connect(session), new_id());
    let insert = "INSERT INTO message VALUES (?, ?, (SELECT count(*) FROM message), ?)";
    connection
        .execute(insert, [&id, &session.id, &message.to_string()])
        .unwrap();
    let part = json!({"type": "text", "text": text}).to_string();
    connection
        .execute("INSERT INTO part VALUES (?1, ?1, ?2)", [id, part])
        .unwrap();
}

/// As the first start of version 2 does.
fn upgrade(session: &Session) {
    let tables = "CREATE TABLE session_v2 AS
            SELECT *, 1 AS time_busy, 2 AS time_idle, 2 AS time_viewed FROM session;
        CREATE TABLE session_message (session_id, type, seq, data)";
    sql(session, tables);
}

/// Adds a line to the log that is in the folder of `session`.
fn log(session: &Session, tag: &str, message: &str) {
    let time = timestamp(now() + 0.1);
    let line = format!("timestamp={time} level=INFO run={tag} message={message}\n");
    let earlier = fs::read_to_string(&session.marker).unwrap_or_default();
    write(&session.marker, earlier + &line);
}

fn log_start(session: &Session, tag: &str) {
    log(
        session,
        tag,
        &format!("\"creating instance\" directory={}", json!(session.cwd)),
    );
}

fn log_turn(session: &Session, tag: &str) {
    log(
        session,
        tag,
        &format!("loop session.id={} step=0", session.id),
    );
}

fn running<const N: usize>(env: &TestEnv, sessions: [&Session; N]) -> [bool; N] {
    let listing = env.discover("list --all");
    sessions.map(|session| listing.entry(session)["verdict"] == "running")
}

#[test]
fn a_database_that_is_all_in_its_wal_is_read_and_left_as_it_was() {
    let env = machine();
    let sessions = ["opencode", "kilo"].map(|agent| prompted(&env, agent, env.boot - 20.0));
    let files = |session: &Session| {
        ["db", "db-wal"].map(|end| fs::read(session.path.with_extension(end)).unwrap())
    };
    let before = sessions.each_ref().map(files);
    assert!(before[0][0].len() <= 4096);
    fs::remove_file(sessions[0].path.with_extension("db-shm")).unwrap();

    let listing = env.discover("");
    for session in &sessions {
        let entry = listing.offers(&sessions).entry(session);
        assert_eq!([&entry["title"], &entry["preview"]], ["fix the parser"; 2]);
        assert_eq!(entry["model"], "acme/big");
        assert_eq!(entry["interrupted"], false);
        assert_eq!(
            listing.command(session),
            format!("{} --session ID", session.agent)
        );
    }
    assert!(sessions.each_ref().map(files) == before);
    env.discover("--providers kilo").offers([&sessions[1]]);
}

#[test]
fn headless_runs_subagents_and_archived_sessions_are_not_offered() {
    let env = machine();
    let open = prompted(&env, "opencode", env.boot - 20.0);
    say(&open, json!({"role": "user"}), "and the lexer");
    for values in [HEADLESS, "parent_id = 'ses_parent'", "time_archived = 1"] {
        set(
            &prompted(&env, "opencode", env.boot - 20.0),
            "session",
            values,
        );
    }
    let listing = env.discover("");
    let entry = listing.offers([&open]).maybe([]).entry(&open);
    assert_eq!(entry["preview"], "and the lexer");
    assert_eq!(entry["interrupted"], true);
}

#[test]
fn version_2_counts_a_copied_row_once_and_a_first_turn_is_not_headless() {
    let env = machine();
    let [copied, busy, headless] = [(); 3].map(|()| prompted(&env, "opencode", env.boot - 20.0));
    upgrade(&copied);
    set(&busy, "session_v2", "time_viewed = NULL, time_idle = NULL");
    set(&headless, "session_v2", "time_viewed = NULL, agent = NULL");
    let prompt = r#"INSERT INTO session_message
        SELECT id, 'user', 1, '{"text":"carry on"}' FROM session WHERE id = ID"#;
    sql(&busy, prompt);
    env.write(
        ".local/state/opencode/service.json",
        r#"{"pid":1,"password":"hunter2"}"#,
    );

    let listing = env.discover("");
    listing.offers([&copied, &busy]).has("session_count", 2);
    assert_eq!(listing.entry(&copied)["interrupted"], false);
    assert_eq!(listing.entry(&busy)["interrupted"], true);
    assert_eq!(listing.entry(&busy)["preview"], "carry on");
    env.pfr("-n -v").success().lacks("hunter2");
    assert!(!env.has_stored("hunter2"));
}

#[test]
fn a_session_that_has_been_deleted_is_not_opened_as_a_blank_one() {
    let env = machine();
    let session = prompted(&env, "opencode", env.boot - 20.0);
    env.pfr("-n").success();
    sql(&session, "DELETE FROM session");
    env.pfr("--last-plan -y").says("its transcript is gone");
    assert!(env.launches(&session).is_empty());
}

#[test]
fn an_alias_cannot_widen_a_session_and_it_cannot_be_moved() {
    let env = machine();
    let session = prompted(&env, "opencode", env.boot - 20.0);
    let elsewhere = quoted(&env.project("elsewhere"));
    let moved = env.pfr(&format!("restore {} --in {elsewhere}", session.id));
    moved.exits(1).says("the directory it was started in");

    let flags = "--auto --yolo --agent build -m other/model --print-logs";
    env.write(".bashrc", format!("alias opencode='opencode {flags}'"));
    env.pfr("-y").success();
    assert_eq!(
        env.launches(&session)[0].args,
        ["--print-logs", "--session", &session.id]
    );
}

#[test]
fn the_data_folder_is_selected_for_the_agent_and_stays_as_it_is_for_all_else() {
    let mut env = machine();
    let usual = prompted(&env, "opencode", env.boot - 20.0);
    let moved = prompted(&env, "kilo", env.boot - 20.0);
    let other = env.claude("app").turn("x").killed();
    let data = env.project("data");
    fs::rename(&moved.account, data.join("kilo")).unwrap();
    env.set("XDG_DATA_HOME", &data);

    env.pfr("-y").success();
    let given = |session| PathBuf::from(&env.launches(session)[0].variables["XDG_DATA_HOME"]);
    let default = env.home.join(".local/share");
    assert_eq!(
        [&usual, &moved, &other].map(given),
        [&*default, &data, &data]
    );
}

#[test]
fn each_process_has_the_session_that_it_prompted_last() {
    let env = machine();
    let [named, other, switched_to] = [(); 3].map(|()| prompted(&env, "opencode", env.boot - HOUR));
    let subagent = prompted(&env, "opencode", env.boot - HOUR);
    set(&subagent, "session", "parent_id = 'ses_parent'");
    let all = [&named, &other, &switched_to];
    let first = start(&env, "opencode", &named.cwd, &["-s", &named.id]);
    let _second = start(&env, "opencode", &named.cwd, &["-s", &other.id]);
    let _headless = start(
        &env,
        "opencode",
        &named.cwd,
        &["run", "-s", &switched_to.id],
    );
    log_start(&named, "second");
    log_start(&named, "first");
    log_turn(&other, "second");
    assert_eq!(running(&env, all), [true, true, false]);

    log_turn(&switched_to, "first");
    log_turn(&subagent, "first");
    assert_eq!(running(&env, all), [false, true, true]);
    first.end(Signal::KILL);
    assert_eq!(running(&env, all), [false, true, false]);
}

#[test]
fn after_slash_new_the_session_that_was_left_is_closed_and_the_new_one_runs() {
    let env = machine();
    let left = prompted(&env, "opencode", now() - 5.0);
    let _terminal = start(&env, "opencode", &left.cwd, &["-s", &left.id]);
    let new = prompted(&env, "opencode", now() + 1.0);
    assert_eq!(running(&env, [&left, &new]), [true, true]);
    log_start(&left, "only");
    log_turn(&new, "only");
    let listing = env.discover("list --all");
    let verdicts = [&left, &new].map(|session| listing.entry(session)["verdict"].clone());
    assert_eq!(verdicts, ["closed", "running"]);
}

#[test]
fn with_no_log_a_terminal_has_the_newest_session_and_the_server_none() {
    let env = machine();
    let old = prompted(&env, "opencode", env.boot - HOUR);
    let _server = start(&env, "opencode", &old.cwd, &["serve", "--service"]);
    let terminal = start(&env, "opencode", &old.cwd, &[]);
    assert_eq!(running(&env, [&old]), [false]);
    let [left, new] = [1.0, 2.0].map(|later| prompted(&env, "opencode", now() + later));
    assert_eq!(running(&env, [&old, &left, &new]), [false, false, true]);
    terminal.end(Signal::KILL);
    assert_eq!(running(&env, [&new]), [false]);
}

#[test]
fn the_watcher_notices_the_first_prompt_of_an_agent_that_had_never_run() {
    let env = machine();
    let earlier = env.claude("app").turn("x").killed();
    let _terminal = start(&env, "opencode", &env.project("the app"), &[]);
    let _watcher = Process::start(&mut env.command("watch"));
    wait_until("it has looked", || env.has_stored(&earlier.id));
    let session = prompted(&env, "opencode", now() + 1.0);
    wait_until("it has looked again", || env.has_stored(&session.id));
}

#[test]
fn an_unknown_layout_is_read_as_far_as_it_goes_with_a_warning() {
    for (change, is_offered) in [
        ("ALTER TABLE session DROP parent_id", true),
        ("ALTER TABLE session RENAME TO session_v3", true),
        ("ALTER TABLE session RENAME TO conversation", false),
    ] {
        let env = machine();
        let session = prompted(&env, "opencode", env.boot - 20.0);
        sql(&session, change);
        let output = env
            .pfr("-n")
            .says("its layout is unknown")
            .lacks("nothing was lost");
        assert_eq!(output.has(&session.id), is_offered, "{output}");
    }
}

#[test]
fn a_bad_row_costs_that_row_and_a_bad_file_that_file() {
    let env = machine();
    let [sound, odd, nameless] = [(); 3].map(|()| prompted(&env, "kilo", env.boot - 20.0));
    set(
        &odd,
        "session",
        "title = x'ff', model = '{', agent = '--auto', time_created = -1 << 63",
    );
    set(&nameless, "session", "id = '--auto'");
    sql(&odd, "UPDATE message SET data = '{' WHERE session_id = ID");
    env.discover("").offers([&sound, &odd]);

    let damaged = prompted(&env, "opencode", env.boot - 20.0);
    sql(&damaged, "PRAGMA wal_checkpoint(TRUNCATE)");
    let whole = fs::read(&damaged.path).unwrap();
    for bytes in [&whole[..5000], &whole[..50], &vec![0; whole.len()]] {
        write(&damaged.path, bytes);
        let output = env.pfr("-n").success().says(&sound.id);
        output.says("could not check").says("opencode.db");
    }
}
