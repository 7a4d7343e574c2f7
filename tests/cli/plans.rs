//! Saving, loading and refusing plans.

use std::fs;
use std::path::Path;

use crate::support::*;

/// Saves a plan of the machine's lost sessions with one value changed.
fn edited_plan(env: &TestEnv, pointer: &str, value: Value) {
    env.discover("");
    let mut plan = env.plan().0;
    *plan.pointer_mut(pointer).unwrap() = value;
    env.write("edited.json", plan.to_string());
}

#[test]
fn a_plan_is_private_and_has_the_keys_of_the_python_pfr() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    env.pfr("-n").success();
    let plan = env.plan();
    plan.has("schema_version", 1);
    chrono::DateTime::parse_from_rfc3339(plan["created_at"].as_str().unwrap()).unwrap();
    let python: Value = serde_json::from_str(PYTHON_PLAN).unwrap();
    for (ours, theirs) in [
        (&plan.0, &python),
        (plan.entry(&lost), &python["sessions"][0]),
    ] {
        theirs
            .as_object()
            .unwrap()
            .keys()
            .for_each(|key| assert_keys(ours, key));
    }
    assert_eq!(mode(&env.state("")), 0o700);
    for (path, ..) in env.files_in(&env.state("")) {
        assert_eq!(mode(&path), 0o600, "{}", path.display());
    }
}

/// Written by the Python pfr, with the home folder renamed.
const PYTHON_PLAN: &str = include_str!("data/python-plan.json");

#[test]
fn a_plan_of_the_python_pfr_is_opened() {
    let mut env = TestEnv::with_tmux();
    let plan = PYTHON_PLAN.replace("/home/u", env.home.to_str().unwrap());
    // Ids of its own, so that another run of the tests does not show as these sessions running.
    let unique = |plan: String, part| plan.replace(part, &uuid::Uuid::new_v4().to_string()[..8]);
    let plan = ["01a2d4f0", "5dae6bc9"].into_iter().fold(plan, unique);
    let mut plan = Listing(serde_json::from_str(&plan).unwrap());
    env.boot_at(plan["boot_time"].as_f64().unwrap());
    let ids = plan.ids("sessions");
    let settings = json!({"effort": "high"});
    let codex = env
        .codex("app")
        .old_format()
        .settings(settings)
        .id(ids[0])
        .written();
    let claude = env.claude("app").id(ids[1]).written();
    for session in [&codex, &claude] {
        let path = Path::new(plan.entry(session)["path"].as_str().unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::rename(&session.path, path).unwrap();
    }
    plan.0["created_at"] = utc(now()).to_rfc3339().into();
    for optional in ["model", "effort", "is_ntm"] {
        plan.0["sessions"][1]
            .as_object_mut()
            .unwrap()
            .remove(optional);
    }
    write(&env.state("last-plan.json"), plan.0.to_string());
    env.pfr("--last-plan -y").success();
    let pinned = ["-m", "gpt-6-sol", "-c", "model_reasoning_effort=high"];
    assert_eq!(env.launch(&codex).args[2..], pinned);
    assert_eq!(env.launch(&claude).cwd, claude.cwd);
}

#[test]
fn save_plan_adds_a_copy_and_no_save_plan_leaves_only_that() {
    let env = TestEnv::new();
    let lost = env.lost::<1>();
    env.discover("--no-save-plan --save-plan only.json");
    assert!(!env.state("last-plan.json").exists());
    env.discover("--save-plan new/copy.json");
    env.plan().offers(&lost);
    for copy in ["only.json", "new/copy.json"] {
        env.discover(&format!("--plan {copy}")).offers(&lost);
    }
}

#[test]
fn a_plan_freezes_the_selection() {
    let env = TestEnv::with_tmux();
    let [planned, cut] = env.lost();
    env.discover("--limit 1");
    env.pfr("--last-plan -y").success();
    env.launch(&planned);
    assert!(env.launches(&cut).is_empty());
}

#[test]
fn twenty_plans_and_ten_logs_are_kept() {
    let env = TestEnv::with_tmux();
    env.lost::<1>();
    for n in 10..40 {
        let old = [
            format!("plans/plan-2020-01-01T00-00-{n}.000000p00-00.json"),
            format!("run-20200101_0000{n}-1.log"),
        ];
        for path in old.map(|name| env.state(&name)) {
            write(&path, "{}");
            set_mtime(&path, 1.6e9 + f64::from(n));
        }
    }
    env.pfr("PFR_STATUS_TAB=1 -y").success();
    let files = env.files_in(&env.state(""));
    let names: Vec<_> = files
        .iter()
        .map(|file| file.0.file_name().unwrap().to_str().unwrap())
        .collect();
    let count = |start: &str| names.iter().filter(|name| name.starts_with(start)).count();
    assert_eq!(
        ["plan-", "plan-2020", "run-", "run-2020"].map(count),
        [20, 19, 10, 9]
    );
}

#[test]
fn a_stale_plan_is_refused_unless_forced() {
    let env = TestEnv::new();
    let [lost] = env.lost();
    let refused = |flags: &str| {
        let call = format!("--plan edited.json -n {flags}");
        env.pfr(&call).exits(1).says("--force-stale-plan");
        env.pfr(&format!("{call} --force-stale-plan"))
            .success()
            .says(&lost.id);
    };
    for age in [25.0 * HOUR, -10.0 * MINUTE] {
        edited_plan(&env, "/created_at", timestamp(now() - age).into());
        refused("");
    }
    edited_plan(&env, "/created_at", timestamp(now() - 23.0 * HOUR).into());
    env.pfr("--plan edited.json -n").success();
    refused(&format!("--fake-boot {}", env.boot + 5.0 * MINUTE));
}

#[test]
fn a_plan_with_a_bad_field_is_refused() {
    let env = TestEnv::with_tmux();
    env.lost::<1>();
    let cases = [
        ("/schema_version", json!(2)),
        ("/created_at", json!("yesterday")),
        ("/boot_time", json!("early")),
        ("/confidence", json!("total")),
        ("/skipped_running", json!(u64::MAX)),
        ("/sessions", json!({})),
        ("/sessions/0/provider", json!("clippy")),
        ("/sessions/0/session_id", json!("x; touch owned")),
        (
            "/sessions/0/session_id",
            json!("--dangerously-skip-permissions"),
        ),
        ("/sessions/0/cwd", json!("relative/path")),
        ("/sessions/0/mtime", json!(null)),
        ("/sessions/0/model", json!("--dangerously-skip-permissions")),
        ("/sessions/0/effort", json!("high $(touch owned)")),
    ];
    for (pointer, value) in cases {
        println!("{pointer} = {value}");
        edited_plan(&env, pointer, value);
        env.pfr("--plan edited.json -y")
            .exits(1)
            .says("edited.json");
    }
    assert!(env.calls("claude").is_empty());
}

#[test]
fn the_command_in_a_plan_is_never_run() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    edited_plan(&env, "/sessions/0/resume_cmd", "touch ~/owned".into());
    env.pfr("--plan edited.json -y").success().lacks("owned");
    env.launch(&lost);
    assert!(!env.home.join("owned").exists());
}

#[test]
fn a_plan_saved_by_an_editor_with_a_bom_and_crlf_loads() {
    let env = TestEnv::new();
    let lost = env.lost::<1>();
    env.discover("");
    let text = format!("\u{feff}{:#}\n\n", env.plan().0);
    env.write("edited.json", text.replace('\n', "\r\n"));
    env.discover("--plan edited.json").offers(&lost);
}

#[test]
fn a_plan_that_an_editor_has_spoilt_is_refused_with_the_cause_and_kept() {
    let env = TestEnv::new();
    env.lost::<1>();
    env.discover("");
    let text = format!("{:#}", env.plan().0);
    let utf_16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let cases: [(Vec<u8>, _); 6] = [
        (
            utf_16(&format!("\u{feff}{text}"), u16::to_le_bytes),
            "saved again as UTF-8",
        ),
        (utf_16(&text, u16::to_be_bytes), "it is UTF-16"),
        (b"{\n\"title\": \"caf\xe9\"}".into(), "line 2 is not UTF-8"),
        (format!("// mine\n{text}").into(), "not valid JSON"),
        (
            b"{\"schema_version\": \"1\"}".into(),
            "schema_version: invalid type",
        ),
        (b"\r\n".into(), "it is empty"),
    ];
    for (bytes, cause) in cases {
        env.write("edited.json", &bytes);
        env.pfr("--plan edited.json -n")
            .exits(1)
            .says(cause)
            .says("pfr --dry-run");
        assert_eq!(fs::read(env.home.join("edited.json")).unwrap(), bytes);
    }
}

#[test]
fn a_missing_plan_says_how_to_make_one() {
    let env = TestEnv::new();
    env.pfr("--last-plan -y")
        .exits(1)
        .says("last-plan.json")
        .says("pfr -");
    env.pfr("--plan gone.json -n").exits(1).says("gone.json");
}

#[test]
fn a_low_guess_does_not_replace_a_better_plan_from_this_boot() {
    let env = TestEnv::new();
    let good = env.timed([10.0, 20.0, 30.0]);
    let guess = env
        .codex("app")
        .old_format()
        .at(env.boot - 5.0 * HOUR)
        .written();
    env.discover("").has("confidence", "high");
    env.discover("--providers codex")
        .offers([&guess])
        .has("confidence", "low");
    env.plan().offers(&good);
}

#[test]
fn a_plan_follows_a_transcript_that_has_moved() {
    let env = TestEnv::new();
    let session = env.claude("app").killed();
    env.discover("");
    let moved = session
        .account
        .join(format!("projects/elsewhere/{}.jsonl", session.id));
    write(&moved, read(&session.path));
    std::fs::remove_file(&session.path).unwrap();
    let plan = env.discover("--last-plan");
    assert_eq!(plan.entry(&session)["path"], json!(moved));
    assert_eq!(plan.entry(&session)["problems"], json!([]));
}

#[test]
fn a_session_with_an_impossible_model_does_not_cost_the_plan() {
    let env = TestEnv::new();
    env.lost::<1>();
    let (at, half) = (env.boot - 20.0, "m".repeat(200));
    let header = json!({"type": "session", "version": 3, "timestamp": timestamp(at), "cwd": env.project("app")});
    let message = |role| json!({"type": "message", "message": {"role": role, "content": "hello", "provider": half, "model": half}});
    let path = env.home.join(".pi/agent/sessions/app/2027_lexer.jsonl");
    write(
        &path,
        format!("{header}\n{}\n{}\n", message("user"), message("assistant")),
    );
    set_mtime(&path, at);
    env.discover("");
    env.pfr("--last-plan -n").success().says("--session lexer");
}

#[test]
fn a_session_with_an_impossible_directory_does_not_cost_the_plan() {
    let env = TestEnv::new();
    let odd = env
        .claude("app")
        .marker(json!({"cwd": "/a\u{0}b"}))
        .killed();
    let sound = env.claude("app").killed();
    env.discover("");
    env.discover("--last-plan")
        .offers([&odd, &sound])
        .flags(&odd);
}
