//! `pfr list`, `restore`, `forget` and `prune`.

use std::fs;

use crate::support::*;

fn titled(env: &TestEnv, project: &str, title: &str) -> Claude {
    env.claude(project).title(title).turn("hello")
}

#[test]
fn list_shows_running_lost_and_maybe_and_with_all_the_closed_too() {
    let env = TestEnv::new();
    let running = env.codex("app").title("Alpha").written();
    let _agent = env.start_agent(&running, &[]);
    let sessions = [
        (running, "Alpha", "running"),
        (titled(&env, "app", "Beta").killed(), "Beta", "lost"),
        (
            titled(&env, "app", "Gamma")
                .at(env.boot - 20.0 * DAY)
                .killed(),
            "Gamma",
            "maybe",
        ),
        (
            titled(&env, "app", "Delta")
                .at(env.boot - 30.0 * DAY)
                .quit(),
            "Delta",
            "closed",
        ),
    ];
    for (flags, shown) in [("", 3), ("--all", 4)] {
        let text = env.pfr(&format!("list {flags}")).success();
        let listed = Listing(env.pfr(&format!("list --json {flags}")).success().json());
        listed.offers(sessions[..shown].iter().map(|case| &case.0));
        for (index, (session, title, verdict)) in sessions.iter().enumerate() {
            assert_eq!(text.stdout.contains(title), index < shown, "{text}");
            if index < shown {
                assert_eq!(listed.entry(session)["verdict"], *verdict);
                assert!(listed.entry(session)["evidence"][0].is_string());
            }
        }
    }
}

#[test]
fn restore_takes_an_id_a_prefix_or_words_of_the_title_or_folder() {
    let env = TestEnv::new();
    let wanted = titled(&env, "billing", "Fix the Élan parser").killed();
    titled(&env, "website", "Fix the header").killed();
    let (id, upper) = (&wanted.id, wanted.id.to_uppercase());
    for name in [
        id,
        &id[..8],
        &upper,
        "PARSER",
        "élan",
        "'parser fix'",
        "fix parser",
        "Billing",
    ] {
        let output = env.pfr(&format!("restore --print {name}")).success();
        assert_eq!(output.stdout.lines().count(), 1, "{output}");
        assert!(output.stdout.contains(id), "{output}");
    }
}

#[test]
fn an_ambiguous_or_unknown_name_changes_nothing_and_says_why() {
    let env = TestEnv::with_tmux();
    let both =
        ["Fix the parser", "Fix the header"].map(|title| titled(&env, "app", title).killed());
    for command in ["restore", "forget"] {
        let ambiguous = env
            .pfr(&format!("{command} fix"))
            .says("the parser")
            .says("the header");
        let unknown = env
            .pfr(&format!("{command} footer"))
            .says("footer")
            .says("pfr list");
        assert!(ambiguous.code != Some(0) && unknown.code != Some(0));
    }
    env.discover("").offers(&both);
}

#[test]
fn a_maybe_session_is_opened_by_name_and_by_nothing_else() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    let maybe = env.claude("app").at(env.boot - 20.0 * DAY).killed();
    env.pfr(&format!("restore -n {}", maybe.id))
        .success()
        .says(&maybe.id);
    env.pfr("restore --all").success();
    env.pfr("-y").success();
    env.launch(&lost);
    assert!(env.launches(&maybe).is_empty());
    env.pfr(&format!("restore {}", maybe.id)).success();
    env.launch(&maybe);
}

#[test]
fn restoring_a_running_session_opens_it_again_only_when_forced() {
    let env = TestEnv::with_tmux();
    let [lost] = env.lost();
    for (flags, launches) in [("", 1), ("", 1), ("--force-reopen", 2)] {
        env.pfr(&format!("restore {} {flags}", lost.id)).success();
        assert_eq!(env.launches(&lost).len(), launches);
    }
}

#[test]
fn restore_in_moves_a_session_whose_directory_is_gone() {
    let env = TestEnv::with_tmux();
    for lost in [env.claude("gone").killed(), env.codex("gone-too").killed()] {
        fs::remove_dir(&lost.cwd).unwrap();
        let refused = env
            .pfr(&format!("restore {} --in nowhere", lost.id))
            .says("nowhere");
        assert_ne!(refused.code, Some(0));
        let moved = env.project("moved");
        env.pfr(&format!("restore {} --in projects/moved", lost.id))
            .success();
        let launch = env.launch(&lost);
        assert_eq!(launch.cwd, moved);
        // Without -C, Codex asks which of the two directories to use.
        assert_eq!(launch.args.contains(&"-C".into()), lost.agent == "codex");
    }
}

#[test]
fn a_forgotten_session_stays_forgotten_and_its_files_untouched() {
    let mut env = TestEnv::new();
    let [kept, forgotten] = env.lost();
    let before = env.files_in(&kept.account);
    env.pfr("forget job-1").success();
    env.discover("").offers([&kept]).maybe([]);
    env.pfr("prune").success();
    env.power_cut();
    env.discover("").offers([&kept]).maybe([]);
    assert!(env.files_in(&forgotten.account) == before);
}

#[test]
fn a_forgotten_session_that_is_used_and_lost_again_is_offered() {
    let mut env = TestEnv::new();
    let [lost] = env.lost();
    env.pfr(&format!("forget {}", lost.id)).success();
    env.start_agent(&lost, &["--resume", &lost.id])
        .end(Signal::KILL);
    env.power_cut();
    env.discover("").offers([&lost]);
}

#[test]
fn prune_drops_the_records_of_closed_and_deleted_sessions() {
    let env = TestEnv::new();
    let [kept, closed, deleted] = env.lost();
    env.discover("--no-save-plan");
    env.start_agent(&closed, &["--resume", &closed.id])
        .end(Signal::USR1);
    fs::remove_file(&deleted.path).unwrap();
    env.pfr("prune").success();
    let stored = [&kept, &closed, &deleted].map(|session| env.has_stored(&session.id));
    assert_eq!(stored, [true, false, false]);
    env.discover("").offers([&kept]);
}
