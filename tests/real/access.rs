//! Access and provider, judged by what the agent does once it is back.

use crate::harness::{CLAUDE, CODEX, Machine, REPLY, RUN, Session, wait_until};

const BYPASS: &str = "--dangerously-skip-permissions";

fn allowing_bypass(agents: &[&'static crate::harness::Agent]) -> Machine {
    let machine = Machine::with(agents);
    // Claude refuses bypass mode to root otherwise.
    machine.set("IS_SANDBOX", "1");
    machine.write(
        ".claude/settings.json",
        r#"{"skipDangerousModePermissionPrompt": true}"#,
    );
    machine
}

/// Has the model call the Bash tool, and gives what the command wrote.
fn output_of(machine: &Machine, session: &Session, command: &str) -> String {
    let name = uuid::Uuid::new_v4().simple().to_string();
    let tab = session.tab();
    tab.say(&format!("{RUN}{command} >~/{name}"));
    tab.wait_for(&format!("(?s){name}.*{REPLY}"));
    machine.read(name)
}

#[test]
fn with_no_set_up_a_withheld_tool_stays_withheld_and_added_folders_stay_added() {
    let machine = allowing_bypass(&[&CLAUDE]);
    let library = machine.project("library");
    let flags = format!(
        "{BYPASS} --disallowedTools Bash WebFetch --add-dir {}",
        library.display()
    );
    let limited = machine.start(&CLAUDE, "app", &flags, "claude without a shell");
    let free = machine.start(&CLAUDE, "app", BYPASS, "claude with a shell");
    for _ in 0..2 {
        machine.power_cut();
        machine.assert_recovers(&[&limited, &free]);
        assert_eq!(
            [&limited, &free].map(|session| output_of(&machine, session, "echo ran")),
            ["", "ran\n"]
        );
        let transcript = machine.read(&limited.transcript);
        let last = transcript
            .lines()
            .rfind(|line| line.contains("additionalWorkingDirectories\":"));
        assert!(
            last.unwrap()
                .contains(&format!("Directories\":[\"{}", library.display()))
        );
        // The second recovery has only the transcripts to go by, too.
        machine.run(&["rm", "-r", ".local/state/pfr"]).exits(0);
    }
}

#[test]
fn a_sandbox_alias_is_kept_and_a_seen_variable_comes_back() {
    let machine = allowing_bypass(&[&CLAUDE]);
    machine.write("secret/file", "secret");
    machine.write("jail", "mount -t tmpfs none ~/secret && exec \"$@\"");
    machine.write(
        ".bashrc",
        &format!("alias claude='unshare --mount sh ~/jail claude {BYPASS}'\n"),
    );
    let tab = machine.open_tab(&machine.project("app"));
    tab.enter("AWS_PROFILE=read-only claude");
    tab.wait_for(CLAUDE.ready);
    let session = machine.converse(&CLAUDE, &tab, "claude in a jail");
    machine.pfr(&["list"]).exits(0);
    machine.power_cut();
    machine.assert_recovers(&[&session]);
    assert_eq!(
        output_of(&machine, &session, "echo $AWS_PROFILE $(ls ~/secret)"),
        "read-only\n"
    );
}

#[test]
fn a_conversation_goes_only_to_the_kind_of_endpoint_that_it_had() {
    let machine = Machine::with(&[&CLAUDE]);
    let gateway = machine.api.url(&CLAUDE);
    let routed = machine.start(&CLAUDE, "app", "", "claude on a gateway");
    machine.unset("ANTHROPIC_BASE_URL");
    machine.power_cut();
    machine.pfr(&["-y"]).exits(1);
    assert_eq!(machine.reported(&routed)["state"], "skipped");

    // Anthropic cannot be reached from here, but the route is recorded before it is tried.
    let tab = machine.launch(&CLAUDE, "other", "");
    tab.say("claude at home");
    let recorded = || {
        machine
            .run(&["grep", "-rl", "claude at home", ".claude/projects"])
            .code
            == Some(0)
    };
    wait_until("the route is recorded", recorded);
    machine.write(".bashrc", &format!("export ANTHROPIC_BASE_URL={gateway}\n"));
    machine.power_cut();
    let output = machine.pfr(&["-y"]).exits(1);
    assert!(output.stderr.contains("it ran against Anthropic"));
    routed.assert_back();
}

#[test]
fn a_model_and_effort_chosen_since_the_last_prompt_stay_chosen() {
    let machine = Machine::with(&[&CLAUDE]);
    let mut session = machine.start(&CLAUDE, "app", "--permission-mode plan", "claude at work");
    let tab = session.tab();
    tab.say("/model sonnet");
    wait_until("it has switched", || {
        tab.press(&["Enter"]);
        tab.shows("Set model to")
    });
    tab.say("/effort low");
    wait_until("that is saved", || {
        machine
            .read(&session.transcript)
            .contains("Set effort level")
    });
    machine.power_cut();
    machine.write(".claude/settings.json", "{}");
    session.settings = r#"model "claude-sonnet-5-6", 1M context false, effort "low""#.into();
    machine.assert_recovers(&[&session]);
}

#[test]
fn codex_gets_its_profile_the_flags_of_its_tui_and_a_narrower_plan() {
    let machine = Machine::with(&[&CODEX]);
    let profile = machine
        .read(".codex/config.toml")
        .replace("mock\"", "lan\"")
        .replace("providers.mock", "providers.lan");
    machine.write(".codex/local.config.toml", &profile);
    let local = machine.start(&CODEX, "local", "-p local", "codex on a profile");
    let inline = machine.start(&CODEX, "app", "--no-alt-screen", "codex inline");
    let wide = machine.start(&CODEX, "api", "--yolo", "codex with full access");
    machine.pfr(&["list"]).exits(0);
    // The profile must come from the files alone.
    machine.edit_json(".local/state/pfr/ledger.json", |ledger| {
        ledger["sessions"]
            .as_array_mut()
            .unwrap()
            .retain(|record| record["id"] != local.id);
    });
    machine.power_cut();

    machine.pfr(&["-n"]).exits(0);
    machine.edit_json(".local/state/pfr/last-plan.json", |plan| {
        let mut entries = plan["sessions"].as_array_mut().unwrap().iter_mut();
        entries
            .find(|entry| entry["session_id"] == wide.id)
            .unwrap()["bypass"] = false.into();
    });
    machine.pfr(&["--last-plan", "-y"]).exits(0);
    [&local, &inline, &wide]
        .into_iter()
        .for_each(Session::assert_back);
    assert!(
        machine
            .processes("--no-alt-screen")
            .iter()
            .all(|line| line.contains(&inline.id))
    );
    assert!(!machine.processes("--no-alt-screen").is_empty());
    let rollout = machine.read(&wide.transcript);
    let last = rollout
        .lines()
        .rfind(|line| line.contains("\"turn_context\""))
        .unwrap();
    assert!(
        last.contains("workspace-write") && last.contains("on-request"),
        "{last}"
    );
}

#[test]
fn a_folder_comes_back_only_if_the_lost_run_took_a_prompt_however_its_records_are_dated() {
    let machine = Machine::with(&[&CLAUDE]);
    let flags = format!("--add-dir {}", machine.project("library").display());
    let prompted = machine.start(&CLAUDE, "app", &flags, "dated before its own start");
    prompted.age(50);
    let resumed = machine.start(&CLAUDE, "lib", &flags, "resumed without the folder");
    resumed.quit();
    resumed.age(50);
    machine.launch(&CLAUDE, "lib", &format!("--resume {}", resumed.id));
    machine.power_cut();

    let found = machine.assert_offers(&[&prompted, &resumed]);
    for session in found["sessions"].as_array().unwrap() {
        let has_folder = session["resume_cmd"]
            .as_str()
            .unwrap()
            .contains("--add-dir");
        assert_eq!(
            has_folder,
            session["session_id"] == prompted.id,
            "{session:#}"
        );
    }
}
