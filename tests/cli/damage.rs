//! Whatever a crash leaves behind costs at most the file that it hit.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::*;

/// Runs pfr under the limits that a shell line sets, and within 1 GiB of address space.
#[track_caller]
fn limited(env: &TestEnv, limits: &str, args: &str) -> Output {
    // macOS cannot limit the address space.
    let memory = if cfg!(target_os = "linux") {
        "ulimit -v 1048576;"
    } else {
        ""
    };
    let line = format!("{memory} {limits} exec \"$0\" {args}");
    env.run(
        env.program("bash")
            .args(["-c", &line, env!("CARGO_BIN_EXE_pfr")]),
        "",
    )
}

#[track_caller]
fn discover(env: &TestEnv) -> Listing {
    Listing(limited(env, "", "--json").success().json())
}

fn grow(path: &Path, size: u64) {
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_len(size)
        .unwrap();
}

fn replace(path: &Path, create: impl FnOnce(&Path)) {
    fs::remove_file(path).unwrap();
    create(path);
}

type Damage = (&'static str, fn(&Path));

const DAMAGES: [Damage; 11] = [
    ("empty", |path| write(path, "")),
    ("zeroed", |path| write(path, [0; 5000])),
    ("torn", |path| {
        grow(path, fs::metadata(path).unwrap().len() / 2)
    }),
    ("not UTF-8", |path| {
        write(
            path,
            b"{\"type\":\"user\",\"cwd\":\"\xff\xfe\"}\n\xc3\x28\n",
        )
    }),
    ("nested", |path| {
        write(
            path,
            "{\"type\":\"user\",\"message\":[".repeat(20_000) + "\n",
        )
    }),
    ("8 GB", |path| grow(path, 8 << 30)),
    ("one 200 MB line", |path| {
        write(path, "{\"type\":\"user\",\"message\":\"");
        grow(path, 200 << 20);
    }),
    ("a FIFO", |path| {
        replace(path, |path| {
            assert!(
                std::process::Command::new("mkfifo")
                    .arg(path)
                    .status()
                    .unwrap()
                    .success()
            )
        });
    }),
    ("a folder", |path| {
        replace(path, |path| fs::create_dir(path).unwrap())
    }),
    ("a dangling link", |path| {
        replace(path, |path| symlink("nowhere", path).unwrap())
    }),
    ("a link loop", |path| {
        replace(path, |path| symlink(path, path).unwrap())
    }),
];

/// Damages the files that `choose` names in each way, beside two sessions that must not suffer.
fn others_survive(choose: impl Fn(&TestEnv) -> Vec<PathBuf>) {
    for (name, damage) in DAMAGES {
        println!("{name}");
        let env = TestEnv::new();
        let healthy = [env.claude("app").killed(), env.codex("app").killed()];
        for path in choose(&env) {
            let folder = path.parent().unwrap();
            change_folder(folder, mtime(folder), || damage(&path));
        }
        let found = discover(&env);
        for session in &healthy {
            assert!(
                found.ids("sessions").contains(&session.id.as_str()),
                "{:#}",
                found.0
            );
            found.mentions(session, "preview", "tidy");
        }
        for args in ["-n", "list --all"] {
            limited(&env, "", args).success();
        }
    }
}

#[test]
fn a_damaged_transcript_costs_no_other_session() {
    others_survive(|env| {
        let (claude, codex) = (|| env.claude("app"), || env.codex("app"));
        let victims = [
            claude().killed(),
            claude().quit(),
            codex().killed(),
            codex().quit(),
        ];
        victims.map(|session| session.path).into()
    });
}

#[test]
fn a_damaged_marker_costs_no_other_session() {
    others_survive(|env| {
        vec![
            env.claude("app").killed().marker,
            env.codex("app").killed().marker,
        ]
    });
}

#[test]
fn an_agents_other_files_may_be_damaged() {
    others_survive(|env| {
        let names = [
            ".claude.json",
            ".claude/history.jsonl",
            ".claude/settings.json",
            ".codex/session_index.jsonl",
            ".codex/history.jsonl",
            ".codex/logs_2.sqlite",
            ".codex/app-server-daemon/daemon.pid",
            ".codex/app-server-daemon/loaded-threads.json",
            ".local/share/ntm/history.jsonl",
            ".local/share/ntm/manifests/swarm.json",
        ];
        let mut paths = names.map(|name| env.write(name, "{\"a\": 1}\n")).to_vec();
        paths.push(
            env.home
                .join(".codex/thread-writer-locks/.coordination.lock"),
        );
        paths
    });
}

#[test]
fn pfrs_own_files_may_be_damaged() {
    others_survive(|env| {
        env.pfr("--notify").success();
        env.files_in(&env.state(""))
            .into_iter()
            .map(|file| file.0)
            .collect()
    });
}

#[test]
fn a_session_whose_marker_was_zeroed_is_not_taken_for_closed() {
    let env = TestEnv::new();
    let [zeroed] = env.lost();
    write(&zeroed.marker, [0; 600]);
    set_mtime(&zeroed.marker, zeroed.started);
    discover(&env).offers([&zeroed]);
    env.pfr("-n")
        .says(zeroed.marker.file_name().unwrap().to_str().unwrap());
}

#[test]
fn a_transcript_with_holes_or_a_torn_tail_is_read_past_them_flagged_and_left_alone() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.extend(b"{\"type\":\"user\",\"mess"),
        |bytes| bytes.extend([0; 143_000]),
        |bytes| {
            let second_line = bytes.iter().position(|byte| *byte == b'\n').unwrap() + 1;
            bytes.splice(second_line..second_line, [0; 500]);
        },
    ];
    let env = TestEnv::new();
    for damage in damages {
        for session in [env.claude("app").killed(), env.codex("app").killed()] {
            session.edit(damage);
            let before = fs::read(&session.path).unwrap();
            discover(&env)
                .mentions(&session, "preview", "tidy")
                .flags(&session);
            assert!(fs::read(&session.path).unwrap() == before);
        }
    }
}

#[test]
fn an_empty_or_zeroed_transcript_is_flagged_and_not_launched() {
    let env = TestEnv::with_tmux();
    let [empty, zeroed] = env.lost();
    empty.edit(Vec::clear);
    zeroed.edit(|bytes| bytes.fill(0));
    discover(&env).flags(&empty).flags(&zeroed);
    env.pfr("-y").exits(1);
    env.report().has("verified", 0);
}

#[test]
fn transcripts_torn_at_every_byte_are_listed_once_their_prompt_is_whole() {
    let env = TestEnv::new();
    let builders: [&dyn Fn() -> Session; 2] =
        [&|| env.claude("app").turn("héllo").killed(), &|| {
            env.codex("app")
                .old_format()
                .event("user_message", json!({"message": "héllo"}))
                .event("task_complete", json!({}))
                .killed()
        }];
    let mut whole = Vec::new();
    for build in builders {
        let text = read(&build().path);
        let prompt = text.find("héllo").unwrap();
        let prompt_end = prompt + text[prompt..].find('\n').unwrap();
        for length in 0..text.len() {
            let session = build();
            session.edit(|bytes| bytes.truncate(length));
            whole.extend((length >= prompt_end).then_some(session));
        }
    }
    let found = discover(&env);
    for session in &whole {
        found.mentions(session, "preview", "héllo");
    }
}

#[test]
fn both_ends_of_an_8_gb_transcript_are_read() {
    let env = TestEnv::new();
    for session in [env.claude("app").killed(), env.codex("app").killed()] {
        let tail = format!("\n{}", read(&session.path).replace("tidy", "lastly"));
        let file = File::options().write(true).open(&session.path).unwrap();
        file.write_all_at(tail.as_bytes(), 8 << 30).unwrap();
        set_mtime(&session.path, env.boot - 30.0);
        discover(&env).mentions(&session, "preview", "lastly");
    }
}

#[test]
fn an_unreadable_root_is_not_an_empty_one() {
    let env = TestEnv::new();
    let lost = [env.claude("app").killed(), env.codex("app").killed()];
    env.discover("");
    let root = env.home.join(".claude/projects");
    fs::rename(&root, env.home.join("aside")).unwrap();
    // Unlike a mode, this stops root too.
    symlink(&root, &root).unwrap();
    env.pfr("-n --providers claude")
        .says("could not check")
        .lacks("nothing was lost");
    env.pfr("-n").says("could not check").says(&lost[1].id);
    env.plan().offers(&lost);

    fs::remove_file(&root).unwrap();
    fs::rename(env.home.join("aside"), &root).unwrap();
    lost[0].sweep(now());
    env.discover("").offers(&lost);
}

#[test]
fn a_zeroed_or_newer_ledger_is_kept_with_a_warning() {
    for contents in [
        "\0\0\0\0\0\0\0\0",
        r#"{"version": 99, "schema_version": 99, "sessions": "new"}"#,
    ] {
        let env = TestEnv::new();
        let lost = env.lost::<2>();
        env.discover("--no-save-plan");
        write(&env.state("ledger.json"), contents);
        env.pfr("-n")
            .success()
            .says("ledger.json")
            .says(&lost[1].id);
        assert!(env.has_stored(contents));
    }
}

#[test]
fn a_damaged_plan_exits_1_and_says_what_to_do() {
    for (name, damage) in DAMAGES {
        println!("{name}");
        let env = TestEnv::new();
        env.lost::<1>();
        env.discover("");
        damage(&env.state("last-plan.json"));
        limited(&env, "", "--last-plan -n")
            .exits(1)
            .says("last-plan.json")
            .says("pfr -");
    }
}

#[test]
fn with_a_state_folder_that_cannot_be_written_listing_and_opening_still_work() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.write(".local/state", "a file");
    env.pfr("-n")
        .success()
        .says(".local/state")
        .says(&lost.id)
        .lacks("--last-plan");
    env.pfr("-y").success().says(".local/state");
    env.launch(&lost);
}

#[test]
fn on_a_full_disk_listing_works_and_the_old_files_stay() {
    let env = TestEnv::new();
    env.lost::<1>();
    env.discover("");
    let before = env.files_in(&env.state(""));
    let more = env.claude("app").killed();
    // With SIGXFSZ ignored, a write beyond the limit fails as it does on a full disk.
    let full = "(trap '' XFSZ; ulimit -f 0; exec \"$0\" -n) 2>&1 | cat; exit $PIPESTATUS;";
    limited(&env, full, "")
        .success()
        .says("could not write")
        .says(&more.id);
    assert!(env.files_in(&env.state("")) == before);
}

#[test]
fn a_clock_that_jumped_either_way_loses_nothing() {
    for jump in [-40.0 * 365.0 * DAY, -3.0 * HOUR, 3.0 * HOUR, 400.0 * DAY] {
        println!("{jump}");
        let env = TestEnv::new();
        let at = env.boot - jump;
        let lost = [
            env.claude("app").at(at).killed(),
            env.codex("app").at(at).killed(),
        ];
        discover(&env).offers(&lost);
        env.pfr("-n").success();
    }
}

#[test]
fn an_rc_file_that_prints_a_banner_or_changes_directory_changes_nothing() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    env.write(
        ".bashrc",
        "printf 'cod is aliased to fish\\n\\377no newline'\ncd /\nalias cc=claude\n",
    );
    assert!(env.discover("").command(&lost).starts_with("cc "));
    env.pfr("-y").success();
    assert_eq!(env.launch(&lost).cwd, lost.cwd);
}

#[test]
fn an_rc_file_that_hangs_once_lets_no_alias_through() {
    let env = TestEnv::with_tmux();
    let lost = env
        .claude("app")
        .permission_mode("plan")
        .turn("plan it")
        .killed();
    let alias = "alias claude='claude --dangerously-skip-permissions'";
    env.write(".bashrc", format!("{alias}\n[ -t 0 ] || sleep 600\n"));
    env.pfr("-y").success().says("leave out your aliases");
    let arguments = env.launch(&lost).args.join(" ");
    assert!(
        arguments.contains("plan") && !arguments.contains("dangerously"),
        "{arguments}"
    );
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let env = TestEnv::new();
    env.lost::<3>();
    for call in [
        "-n",
        "--json",
        "--print",
        "list",
        "--doctor",
        "man",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = env
            .command(call)
            .stdin(Stdio::null())
            .stdout(writer)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr).to_lowercase();
        assert!(
            !said.contains("panic") && !said.contains("pipe"),
            "pfr {call}: {said}"
        );
        assert!(limited(&env, "", &format!("{call} >&- 2>&-")).code < Some(2));
    }
}

#[test]
fn a_compressed_rollout_that_unpacks_to_8_gb_costs_no_other_session() {
    // A zstd frame: its window size, then blocks that each repeat one byte 128 Ki times.
    for window in [0x50, 0xf0] {
        let env = TestEnv::new();
        let (healthy, huge) = (env.codex("app").killed(), env.codex("app").killed());
        let blocks = b"\x02\x00\x10x".repeat(1 << 16);
        let frame = [
            b"\x28\xb5\x2f\xfd\x00",
            &[window][..],
            &blocks,
            b"\x03\x00\x10x",
        ];
        huge.edit(|bytes| *bytes = frame.concat());
        fs::rename(&huge.path, huge.path.with_extension("jsonl.zst")).unwrap();
        discover(&env).mentions(&healthy, "preview", "tidy");
    }
}

#[test]
fn absurd_times_in_markers_and_records_are_survived() {
    for time in [
        json!(1e308),
        json!(-1e308),
        json!(u64::MAX),
        json!(0),
        json!("soon"),
    ] {
        let env = TestEnv::new();
        let fields = json!({"startedAt": time, "updatedAt": time, "statusUpdatedAt": time});
        let odd = env
            .claude("app")
            .envelope(json!({"timestamp": "+262142-12-31T23:59:59Z"}));
        odd.marker(fields).killed();
        let exit = json!({"type": "cost-state", "startTime": time, "totalDuration": time});
        env.claude("app").turn("hello").record(exit).written();
        let [healthy] = env.lost();
        for _ in 0..2 {
            discover(&env).mentions(&healthy, "verdict", "lost");
        }
        env.pfr("list --all").success().lacks("ledger.json");
    }
}

#[test]
fn names_and_variables_that_are_not_utf_8_are_survived() {
    use std::os::unix::ffi::OsStrExt;
    let odd = std::ffi::OsStr::from_bytes(b"caf\xe9");
    let mut env = TestEnv::with_tmux();
    let [lost] = env.lost();
    // APFS refuses such names, so on a Mac only a variable can be one.
    if cfg!(target_os = "linux") {
        let folder = lost.path.parent().unwrap();
        write(&folder.join(odd), "");
        fs::rename(folder, folder.with_file_name(odd)).unwrap();
    }
    env.set("ODD", odd).discover("").offers([&lost]);
    env.pfr("--last-plan -y").success();
}
