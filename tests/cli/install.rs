//! `install.sh`, with releases made by `.ci/package`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::setup;
use crate::support::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const PREFIX: &str = ".local/share/pfr";
const LINK: &str = ".local/bin/pfr";

/// Runs a line of sh in the home folder, with `$SOURCE` naming this checkout.
#[track_caller]
fn sh(env: &TestEnv, line: &str) -> Output {
    let mut command = env.program("sh");
    command.env("SOURCE", CHECKOUT).env("COPYFILE_DISABLE", "1");
    env.run(command.args(["-c", line]), "")
}

#[track_caller]
fn install(env: &TestEnv, flags: &str) -> Output {
    sh(env, &format!("sh \"$SOURCE/install.sh\" {flags}"))
}

fn script(env: &TestEnv, path: impl AsRef<Path>, body: &str) -> PathBuf {
    // Copied by another process: what this one has open for writing may be too busy to run.
    env.write("draft", format!("#!/bin/sh\n{body}\n"));
    let path = env.home.join(path);
    let line = format!("cp draft {0} && chmod +x {0}", quoted(&path));
    sh(env, &line).success();
    path
}

/// The flag that installs a release of `binary`.
fn release_of(env: &TestEnv, binary: &Path) -> String {
    let (name, binary) = (binary.file_name().unwrap().display(), quoted(binary));
    let flags = format!("--target {name} --out dist --binary {binary}");
    let made = sh(env, &format!("\"$SOURCE/.ci/package\" {flags}")).success();
    format!("--offline {}", quoted(made.stdout.trim().as_ref()))
}

/// A release of a script that only prints its version, which is far quicker to pack than pfr.
fn release(env: &TestEnv, version: &str) -> String {
    release_of(env, &script(env, "built", &format!("echo pfr {version}")))
}

/// A machine whose `uname` gives this name, whatever the tests run on.
fn system(name: &str) -> TestEnv {
    let env = TestEnv::new();
    script(&env, env.bin.join("uname"), &format!("echo {name}"));
    env
}

#[track_caller]
fn assert_installed(env: &TestEnv, version: &str) {
    let output = sh(env, LINK).success();
    assert_eq!(output.stdout, format!("pfr {version}\n"));
}

/// The files and links below a folder in the home folder.
fn contents(env: &TestEnv, folder: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(env.home.join(folder)).sort_by_file_name();
    let files = entries
        .into_iter()
        .flatten()
        .filter(|it| !it.file_type().is_dir());
    files
        .map(|it| it.file_name().display().to_string())
        .collect()
}

#[test]
fn a_release_installs_upgrades_and_uninstalls() {
    let env = TestEnv::new();
    let plan = env.write(".local/state/pfr/last-plan.json", "{}");
    let first = release(&env, "1");
    install(&env, &first)
        .success()
        .says("installed pfr 1")
        .says("not in PATH")
        .says("pfr --doctor --live");
    install(&env, &first).success().says("already up to date");
    install(&env, &format!("{first} --force --no-gum"))
        .success()
        .says("installed pfr 1");
    let quiet = install(&env, &format!("{} --quiet", release(&env, "2"))).success();
    assert_eq!(quiet.stdout, "");
    assert_installed(&env, "2");

    sh(&env, &format!("{PREFIX}/install.sh"))
        .exits(1)
        .says("nothing to install from");
    sh(&env, &format!("{PREFIX}/install.sh --uninstall")).success();
    assert_eq!(contents(&env, ".local"), ["last-plan.json"]);
    assert!(plan.exists() && !env.home.join(PREFIX).exists());
    assert_eq!(fs::read_dir(env.root.join("tmp")).unwrap().count(), 0);
    install(&env, "--uninstall").success().says("not installed");
}

#[test]
fn the_installed_pfr_works_and_its_set_up_outlives_an_upgrade() {
    let env = setup::machine();
    let lost = env.claude("app").killed();
    let real = release_of(&env, env!("CARGO_BIN_EXE_pfr").as_ref());
    install(&env, &real).success();
    Listing(sh(&env, &format!("{LINK} --json")).success().json()).offers([&lost]);
    sh(&env, &format!("{LINK} setup -y")).success();
    let [hook, _] = setup::hook_commands(&env);

    let newer = script(&env, "built", "echo \"$1\" >>~/called");
    install(&env, &release_of(&env, &newer)).success();
    sh(&env, &hook).success();
    assert!(read(&env.home.join("called")).ends_with("hook\n"));

    install(&env, &real).success();
    let doctor = sh(&env, &format!("{LINK} --doctor --json"));
    assert_eq!(setup::check(&doctor, "login service")["status"], "ok");
    install(&env, "--uninstall").success();
    assert!(!env.home.join(".claude/settings.json").exists());
    assert!(!setup::service_file(&env).exists());
}

#[test]
fn a_checkout_is_built_and_a_failed_build_changes_nothing() {
    let env = TestEnv::new();
    let built = script(&env, "built", "echo pfr 1");
    let build = format!(
        "echo \"$@\" >~/asked; for root; do :; done; cp {} \"$root/bin/pfr\"",
        quoted(&built)
    );
    script(&env, env.bin.join("cargo"), &build);
    install(&env, "").success();
    let asked = read(&env.home.join("asked"));
    assert!(asked.contains("--locked") && asked.contains(CHECKOUT));

    script(&env, env.bin.join("cargo"), "exit 101");
    install(&env, "--force").exits(1).says("the build failed");
    assert_installed(&env, "1");
}

#[test]
fn a_tarball_needs_its_checksum_however_that_was_saved() {
    let env = TestEnv::new();
    let flag = release(&env, "1");
    let name = format!("dist/pfr-{}-built.tar.gz.sha256", env!("CARGO_PKG_VERSION"));
    let right = read(&env.home.join(&name));
    fs::remove_file(env.home.join(&name)).unwrap();
    install(&env, &flag).exits(1).says("no SHA-256 checksum");
    env.write(&name, "0".repeat(64));
    install(&env, &flag).exits(1).says("does not match");
    assert!(!env.home.join(".local").exists());

    env.write(
        &name,
        format!("\u{feff}\r\n{}\r\n", right[..64].to_uppercase()),
    );
    install(&env, &flag).success();
}

#[test]
fn an_unsafe_archive_is_refused_before_it_is_unpacked() {
    let env = TestEnv::new();
    let sum = "{ sha256sum bad.tgz || shasum -a 256 bad.tgz; } >bad.tgz.sha256";
    for (make, cause) in [
        ("tar -czPf bad.tgz top top/../outside", "leads outside"),
        ("tar -czPf bad.tgz \"$PWD/top\"", "leads outside"),
        ("ln -s file top/link; pack top", "a link"),
        ("ln top/file top/twin; pack top", "a link"),
        ("mkfifo top/pipe; pack top", "special file"),
        ("mkdir second; pack top second", "one top folder"),
        ("pack outside", "one top folder"),
        (
            "dd if=/dev/null of=top/big bs=1048576 seek=129; pack top",
            "more than 128 MB",
        ),
        ("echo text >bad.tgz", "not a whole"),
        ("pack top", "neither a checkout nor a release"),
    ] {
        let start = "rm -rf top; mkdir top; echo x | tee top/file >outside";
        let pack = "pack() { tar -czf bad.tgz \"$@\"; }";
        sh(&env, &format!("{pack}; {start}; {make} && {sum}")).success();
        install(&env, "--offline bad.tgz").exits(1).says(cause);
        assert!(!env.home.join(".local").exists(), "{make}");
    }
}

#[test]
fn what_is_not_its_own_is_left_alone() {
    let env = TestEnv::new();
    let flag = format!("{} --force", release(&env, "1"));
    let other = env.write(LINK, "a finance tool");
    install(&env, &flag).exits(1).says("--bin-dir");
    assert_eq!(read(&other), "a finance tool");

    env.write("notes/todo", "mine");
    for flags in [&flag, "--uninstall --force"] {
        install(&env, &format!("{flags} --prefix notes --bin-dir bin"))
            .exits(1)
            .says("notes");
    }
    assert_eq!(contents(&env, "notes"), ["todo"]);
}

#[test]
fn a_failed_upgrade_leaves_the_old_version() {
    let env = TestEnv::new();
    install(&env, &release(&env, "1")).success();
    let before = contents(&env, PREFIX);
    let broken = release_of(&env, &script(&env, "built", "exit 126"));
    install(&env, &broken)
        .exits(1)
        .says("does not run on this machine");

    script(&env, env.bin.join("ln"), "exit 1");
    let flags = format!("{} --bin-dir elsewhere", release(&env, "2"));
    install(&env, &flags).exits(1).says("rolled back");
    assert_installed(&env, "1");
    assert_eq!(contents(&env, PREFIX), before);
}

#[test]
fn it_takes_over_from_the_python_pfr() {
    let env = TestEnv::new();
    let prefix = env.home.join(PREFIX);
    write(
        &prefix.join(".pfr-install"),
        "Dicklesworthstone/power_failure_resumer\n",
    );
    for file in [
        "power_failure_resumer.sh",
        "lib/discover.py",
        "skills/pfr/SKILL.md",
        "state/last-plan.json",
    ] {
        write(&prefix.join(file), "old");
    }
    fs::create_dir_all(env.home.join(".local/bin")).unwrap();
    symlink(prefix.join("power_failure_resumer.sh"), env.home.join(LINK)).unwrap();
    let copied = env.write(".claude/skills/pfr/SKILL.md", "old");
    let edited = env.write(".codex/skills/pfr/SKILL.md", "old, with my notes");

    install(&env, &release(&env, "1"))
        .success()
        .says("replaced the Python pfr");
    assert_installed(&env, "1");
    let kept = [
        ".pfr-install",
        "LICENSE",
        "pfr",
        "install.sh",
        "SKILL.md",
        "last-plan.json",
    ];
    assert_eq!(contents(&env, PREFIX), kept);
    assert!(read(&copied).contains("name: pfr"));
    assert_eq!(read(&edited), "old, with my notes");
}

#[test]
fn the_skill_goes_only_on_request_to_agents_that_are_present() {
    let env = TestEnv::new();
    env.write(".claude/settings.json", "{}");
    env.write(".claude-work/projects/app", "");
    env.write(".claude.bak/projects/app", "");
    let flag = release(&env, "1");
    install(&env, &flag).success();
    assert!(!env.home.join(".claude/skills").exists());
    for _ in 0..2 {
        install(&env, &format!("{flag} --install-skill"))
            .success()
            .lacks("already there");
    }
    assert!(read(&env.home.join(".claude/skills/pfr/SKILL.md")).contains("name: pfr"));
    assert!(!env.home.join(".codex").exists());
    let has_skill = |account| env.home.join(account).join("skills/pfr").exists();
    assert_eq!(
        [".claude-work", ".claude.bak"].map(has_skill),
        [true, false]
    );
    install(&env, "--uninstall").success();
    assert_eq!(contents(&env, ".claude"), ["settings.json"]);
}

#[test]
fn easy_mode_adds_an_awkward_folder_to_path_once() {
    let env = system("Linux");
    let places = r#"--prefix='~/my apps/pfr/' --bin-dir "it's \$bin""#;
    let flags = format!("{} {places} --easy-mode", release(&env, "1"));
    for _ in 0..2 {
        install(&env, &flags).success();
    }
    assert_eq!(read(&env.home.join(".bashrc")).matches("PATH=").count(), 1);
    assert!(env.home.join("my apps/pfr/bin/pfr").exists() && !env.home.join(".zshrc").exists());
    sh(&env, ". ./.bashrc; pfr").success().says("pfr 1");
}

#[test]
fn on_macos_easy_mode_writes_to_the_profile_that_a_bash_login_shell_reads() {
    const PROFILES: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];
    for first in 0..=PROFILES.len() {
        let env = system("Darwin");
        fs::remove_file(env.home.join(".bash_profile")).unwrap();
        let present = &PROFILES[first..];
        for name in present {
            env.write(name, "OWN=kept\n");
        }
        install(&env, &format!("{} --easy-mode", release(&env, "1"))).success();
        let login = sh(&env, "bash -lc 'pfr; echo \"$OWN\"'").says("pfr 1");
        // A new .bash_profile would hide the user's own profile.
        assert_eq!(login.has("kept"), !present.is_empty(), "{login}");
    }
}

#[test]
fn on_macos_the_quarantine_is_lifted_before_the_binary_first_runs() {
    let env = system("Darwin");
    // This pfr is killed until xattr has been told to free that very file.
    let gatekeeper = r#"grep -qsxF -e "-d com.apple.quarantine $0" ~/freed || [ -e ~/passed ] || kill -9 $$
        : >~/passed; echo pfr 1"#;
    let flag = release_of(&env, &script(&env, "built", gatekeeper));
    script(&env, env.bin.join("xattr"), "exit 1");
    install(&env, &flag).exits(1).says("does not run");

    // The real one fails for each file that has no mark.
    script(&env, env.bin.join("xattr"), "echo \"$*\" >>~/freed; exit 1");
    install(&env, &flag).success();
    assert_installed(&env, "1");
    assert!(read(&env.home.join("freed")).contains("/install.sh\n"));
}

#[test]
fn a_failing_doctor_or_removal_fails_the_script() {
    let env = TestEnv::new();
    let unwell = script(&env, "built", "[ \"$1\" = --version ]");
    let flags = format!("{} --verify", release_of(&env, &unwell));
    install(&env, &flags).exits(1).says("a check above failed");
    install(&env, "--uninstall").exits(1).says("--force");
    assert!(env.home.join(LINK).exists());
    install(&env, "--uninstall --force").success();
    assert!(contents(&env, ".local").is_empty());
}

#[test]
fn a_wrong_call_exits_2_and_a_piped_script_needs_a_source() {
    let env = TestEnv::new();
    install(&env, "--prefix")
        .exits(2)
        .says("--prefix needs a value");
    install(&env, "--fast").exits(2).says("--fast");
    install(&env, "--offline a --ref b").exits(2).says("--ref");
    sh(&env, "sh <\"$SOURCE/install.sh\"")
        .exits(1)
        .says("--repo URL");
}

#[test]
fn every_command_in_the_skill_is_one_that_pfr_takes() {
    let env = TestEnv::new();
    env.install(&["tmux"]);
    let skill = read(&Path::new(CHECKOUT).join("skills/pfr/SKILL.md"));
    let code = skill.split('`').skip(1).step_by(2);
    let commands: Vec<_> = code.filter_map(|it| it.strip_prefix("pfr ")).collect();
    assert!(commands.len() > 5);
    for command in commands {
        let output = env.pfr(command);
        assert!(matches!(output.code, Some(0 | 1)), "{output}");
    }
}
