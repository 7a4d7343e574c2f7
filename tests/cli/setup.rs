//! `pfr setup`, against stand-ins for the service managers.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";
const MANAGER: &str = if MACOS { "launchctl" } else { "systemctl" };

pub fn machine() -> TestEnv {
    let env = TestEnv::new();
    env.install(&[MANAGER]);
    env.claude("app").quit();
    env
}

/// The command of the first hook of each of the two events.
pub fn hook_commands(env: &TestEnv) -> [String; 2] {
    let hooks = &read_json(&env.home.join(SETTINGS))["hooks"];
    let command = |event| hooks[event][0]["hooks"][0]["command"].as_str().unwrap();
    ["SessionStart", "SessionEnd"].map(|event| command(event).into())
}

pub fn service_file(env: &TestEnv) -> PathBuf {
    env.home.join(if MACOS {
        "Library/LaunchAgents/power-failure-resumer.watch.plist"
    } else {
        ".config/systemd/user/pfr-watch.service"
    })
}

/// What the doctor's check of this name says.
pub fn check(doctor: &Output, name: &str) -> Value {
    let checks = doctor.json()["checks"].take();
    let mut checks = checks.as_array().unwrap().iter();
    checks.find(|it| it["name"] == name).expect(name).clone()
}

fn manager_was_told(env: &TestEnv, linux: &str, macos: &str) -> bool {
    let word = String::from(if MACOS { macos } else { linux });
    env.calls(MANAGER).iter().any(|it| it.args.contains(&word))
}

#[test]
fn setting_up_and_removing_leaves_no_file_behind() {
    let env = machine();
    env.pfr("setup -y --revive").success().says(SETTINGS);
    assert!(hook_commands(&env).iter().all(|it| it.contains(" hook ")));
    assert!(read(&service_file(&env)).contains("--revive"));
    assert!(manager_was_told(&env, "start", "bootstrap"));
    let doctor = env.pfr("--doctor --json");
    assert_eq!(check(&doctor, "hook")["status"], "ok");
    assert_eq!(check(&doctor, "login service")["status"], "ok");

    let calls = env.calls(MANAGER).len();
    env.pfr("setup --remove -y").success();
    let stop = if MACOS { "bootout" } else { "stop" };
    assert!(
        env.calls(MANAGER)
            .split_off(calls)
            .iter()
            .any(|it| it.args.contains(&stop.into()))
    );
    assert!(!env.home.join(SETTINGS).exists());
    let left = walkdir::WalkDir::new(service_file(&env).parent().unwrap());
    assert!(left.into_iter().flatten().all(|it| it.file_type().is_dir()));
    let hook = check(&env.pfr("--doctor --json"), "hook");
    assert!(hook["detail"].as_str().unwrap().starts_with("not in"));
    env.pfr("setup --remove -y")
        .success()
        .says("nothing to remove");
}

#[test]
fn settings_as_people_save_them_come_back_byte_for_byte() {
    let env = machine();
    for original in [
        r#"{"model":"opus"}"#,
        "\u{feff}{\r\n\t// mine\r\n\t\"env\": {\"KEY\": \"sk-secret\"},\r\n}\r\n",
        "{\n  \"hooks\": { }\n}\n",
        r#"{"hooks": {"SessionEnd": [], "Stop": []}}"#,
        "",
    ] {
        let path = env.write(SETTINGS, original);
        env.pfr("setup -y").success().lacks("sk-secret");
        let set_up = read(&path);
        assert_eq!(set_up.matches("added by pfr setup").count(), 2);
        assert!(!read(&env.state("setup.json")).contains("sk-secret"));
        env.pfr("setup -y").success().says("already set up");
        assert_eq!(read(&path), set_up);
        env.pfr("setup --remove -y").success();
        assert_eq!(read(&path), original);
    }
}

#[test]
fn a_linked_settings_file_keeps_its_link_and_mode() {
    let env = machine();
    let target = env.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfiles/claude.json", env.home.join(SETTINGS)).unwrap();
    env.pfr("setup -y").success();
    assert!(env.home.join(SETTINGS).is_symlink());
    assert!(read(&target).contains("SessionEnd"));
    assert_eq!(
        fs::metadata(target).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn removal_keeps_what_the_user_added_since() {
    let env = machine();
    env.pfr("setup -y").success();
    let path = env.home.join(SETTINGS);
    let mut settings = read_json(&path);
    let mine = json!({"hooks": [{"type": "command", "command": "say hello"}]});
    let starts = settings["hooks"]["SessionStart"].as_array_mut();
    starts.unwrap().push(mine.clone());
    settings["model"] = "opus".into();
    write(&path, format!("{settings:#}"));

    env.pfr("setup --remove -y").success();
    let expected = json!({"hooks": {"SessionStart": [mine]}, "model": "opus"});
    assert_eq!(read(&path), format!("{expected:#}"));
}

#[test]
fn removal_finds_an_account_that_is_no_longer_named() {
    let env = machine();
    let path = env.write("elsewhere/account/settings.json", "{}");
    let account = quoted(path.parent().unwrap());
    env.pfr(&format!("CLAUDE_CONFIG_DIR={account} setup -y"))
        .success();
    assert!(read(&path).contains("SessionEnd"));
    env.pfr("setup --remove -y").success();
    assert_eq!(read(&path), "{}");
}

#[test]
fn a_broken_file_is_left_alone_and_costs_only_itself() {
    let env = machine();
    for (bytes, cause) in [
        (&b"{\n  \"model\": opus\n}"[..], "line 2"),
        (b"\0\0\0\0", "NUL bytes"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
        (b"{\"hooks\": []}", "not an object"),
    ] {
        let path = env.write(SETTINGS, bytes);
        env.pfr("setup -y").exits(1).says(SETTINGS).says(cause);
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert!(service_file(&env).exists());
    }
}

#[test]
fn nothing_changes_without_consent() {
    let env = machine();
    env.pfr("setup --dry-run -y").success().says("SessionStart");
    env.pfr("setup").exits(1).says("SessionStart").says("-y");
    assert!(!env.home.join(SETTINGS).exists() && !service_file(&env).exists());
    assert!(!manager_was_told(&env, "start", "bootstrap"));
}

#[test]
fn with_no_service_manager_it_says_how_to_start_the_watcher() {
    let env = machine();
    let error = Some("Failed to connect to bus".into());
    env.script(
        MANAGER,
        Script {
            error,
            ..Script::default()
        },
    );
    let output = env.pfr("setup -y").success();
    output
        .says("connect to bus")
        .says("start it yourself")
        .says(" watch");
    let link = env
        .home
        .join(".config/systemd/user/default.target.wants/pfr-watch.service");
    assert!(if MACOS { service_file(&env) } else { link }.exists());
    env.pfr("setup --remove -y").success();
    assert!(!service_file(&env).exists());
}

#[test]
fn a_service_file_of_the_users_own_is_left_alone() {
    let env = machine();
    write(&service_file(&env), "mine");
    for line in ["setup -y", "setup --remove -y"] {
        env.pfr(line).exits(1).says("pfr did not write it");
        assert_eq!(read(&service_file(&env)), "mine");
    }
}

#[test]
fn the_hook_of_a_deleted_pfr_is_silent_and_is_mended_by_setting_up_again() {
    let env = machine();
    let copy = env.project("it's $here").join("pfr");
    // By cp: a file that this process has open for writing cannot be run while other tests fork.
    env.run(
        env.program("cp").arg(env!("CARGO_BIN_EXE_pfr")).arg(&copy),
        "",
    )
    .success();
    env.run(env.program(&copy).args(["setup", "-y"]), "")
        .success();
    assert_eq!(check(&env.pfr("--doctor --json"), "hook")["status"], "ok");
    fs::remove_file(copy).unwrap();

    for command in hook_commands(&env) {
        let output = env
            .run(env.program("sh").args(["-c", &command]), "{}")
            .success();
        assert_eq!(output.stdout + &output.stderr, "");
    }
    let hook = check(&env.pfr("--doctor --json"), "hook");
    assert!(
        hook["detail"]
            .as_str()
            .unwrap()
            .contains("it's $here/pfr, which is gone")
    );
    env.pfr("setup -y").success().says("update");
    assert!(!read(&env.home.join(SETTINGS)).contains("here"));
    assert!(!read(&service_file(&env)).contains("$here"));
}

#[test]
fn setting_up_again_starts_a_watcher_that_is_not_running() {
    let env = machine();
    let starts = || {
        let is_start = |call: &&Event| {
            call.args
                .iter()
                .any(|word| word == "start" || word == "bootstrap")
        };
        env.calls(MANAGER).iter().filter(is_start).count()
    };
    env.pfr("setup -y").success();
    env.pfr("setup -n").success();
    env.pfr("setup").success().says("starting it");
    assert_eq!(starts(), 2);
    let _watcher = Process::start(&mut env.command("watch"));
    wait_until("it runs", || env.has_stored("watching"));
    env.pfr("setup").success().says("already set up");
    assert_eq!(starts(), 2);
}

#[test]
fn a_service_that_is_still_unloading_is_started_when_it_can_be() {
    let env = machine();
    let script =
        "case $* in *start*|bootstrap*) echo >>~/tries; [ $(wc -l <~/tries) -gt 2 ] ;; esac";
    env.install_script(MANAGER, script);
    env.pfr("setup -y").success().lacks("not started");
    assert_eq!(read(&env.home.join("tries")), "\n\n\n");
}

#[test]
fn the_service_and_the_hooks_run_pfr_by_its_real_path_whatever_is_in_it() {
    let env = machine();
    let real = env.project("a=b").join("pfr");
    env.run(
        env.program("cp").arg(env!("CARGO_BIN_EXE_pfr")).arg(&real),
        "",
    )
    .success();
    symlink(&real, env.bin.join("pfr")).unwrap();
    env.run(env.program(env.bin.join("pfr")).args(["setup", "-y"]), "")
        .success();
    let service = read(&service_file(&env));
    for text in [&service, &hook_commands(&env)[0]] {
        assert!(text.contains(real.to_str().unwrap()), "{text}");
    }
    let words: Vec<String> = match service
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart="))
    {
        Some(line) => shlex::split(&line.replace("$$", "$")).unwrap(),
        None => {
            let array = service.split("array>").nth(1).unwrap().lines();
            let word = |line: &str| {
                Some(
                    line.trim()
                        .strip_prefix("<string>")?
                        .replace("</string>", ""),
                )
            };
            array.filter_map(word).collect()
        }
    };
    let _watcher = Process::start(env.program(&words[0]).args(&words[1..]));
    wait_until("it runs", || env.has_stored("watching"));
}
