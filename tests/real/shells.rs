//! The resume command runs in the user's own shell, with their rc file and their aliases.

use crate::harness::{CLAUDE, CODEX, Machine, Session, wait_until};

const AWKWARD: &str = r#"it's "a" $HOME; `id` (b) \ #1 é*"#;

struct Shell {
    name: &'static str,
    rc_file: &'static str,
    /// Defines `NAME` to run `BODY` with its arguments.
    function: &'static str,
    /// Its line for direnv.
    direnv: &'static str,
}

const POSIX_FUNCTION: &str = r#"NAME() { BODY "$@"; }"#;

#[test]
fn bash() {
    resumes_in(&Shell {
        name: "bash",
        rc_file: ".bashrc",
        function: POSIX_FUNCTION,
        direnv: r#"eval "$(direnv hook bash)""#,
    });
}

#[test]
fn zsh() {
    resumes_in(&Shell {
        name: "zsh",
        rc_file: ".zshrc",
        function: POSIX_FUNCTION,
        direnv: r#"precmd_functions=(); eval "$(direnv hook zsh)""#,
    });
}

#[test]
fn fish() {
    resumes_in(&Shell {
        name: "fish",
        rc_file: ".config/fish/config.fish",
        function: "function NAME; BODY $argv; end",
        direnv: "direnv hook fish | source",
    });
}

fn resumes_in(shell: &Shell) {
    let machine = Machine::with(&[&CLAUDE, &CODEX]);
    let claude = machine.start(&CLAUDE, AWKWARD, "--permission-mode plan", "claude at work");
    let codex = machine.start(&CODEX, AWKWARD, "", "codex at work");
    machine.set("SHELL", &format!("/usr/bin/{}", shell.name));
    // Without this folder, fish spends its first minutes indexing the man pages.
    machine.write(".local/share/fish/generated_completions/none", "");

    let alias = |name, body| format!("alias {name}='{body}'");
    let function = |name, body| shell.function.replace("NAME", name).replace("BODY", body);
    let (verbose, inline) = ("claude --verbose", "codex --no-alt-screen");
    let claude_bypass = "claude --verbose --dangerously-skip-permissions";
    let codex_bypass = "codex --no-alt-screen --dangerously-bypass-approvals-and-sandbox";
    // Only an .envrc has the endpoint now.
    let gateway = machine.api.url(&CLAUDE);
    machine.unset("ANTHROPIC_BASE_URL");
    machine.write(
        "projects/.envrc",
        &format!("export ANTHROPIC_BASE_URL={gateway}\n"),
    );
    machine.run(&["direnv", "allow", "projects"]).exits(0);
    let rc = |cc: String, cod: String| {
        format!("echo Welcome back\n{}\n{cc}\n{cod}\ncd /\n", shell.direnv)
    };
    for (rc, used) in [
        (rc(alias("cc", verbose), function("cod", inline)), true),
        (
            rc(
                function("claude", &format!("command {claude_bypass}")),
                alias("cod", codex_bypass),
            ),
            true,
        ),
        (rc(String::new(), String::new()), false),
    ] {
        machine.write(shell.rc_file, &rc);
        machine.power_cut();
        machine.assert_recovers(&[&claude, &codex]);
        claude.tab().wait_for("plan mode on");
        assert!(
            machine
                .processes("dangerously|disallowed|--tools")
                .is_empty(),
            "with:\n{rc}"
        );
        assert_eq!(!machine.processes(verbose).is_empty(), used, "with:\n{rc}");
        // This flag is stored once it has been seen.
        assert!(
            !machine.processes("--no-alt-screen").is_empty(),
            "with:\n{rc}"
        );
    }

    survives_ctrl_z(&machine, shell, &claude);
    for session in [claude, codex] {
        let tab = session.quit_to_shell();
        wait_until("the tab is at a prompt", || tab.program() == shell.name);
        assert_eq!(tab.dir(), session.dir);
    }
}

fn survives_ctrl_z(machine: &Machine, shell: &Shell, claude: &Session) {
    let tab = claude.tab();
    // The notice may be gone from the screen before anyone looks.
    machine.tmux(&["pipe-pane", "-t", &tab.pane, "cat >~/written"]);
    tab.press(&["C-z"]);
    wait_until("Claude suspends itself", || {
        machine.read("written").contains("suspended")
    });
    wait_until("there is a prompt", || tab.program() == shell.name);
    tab.enter("fg");
    claude.assert_back();
}

#[test]
fn printed_commands_work_in_every_shell() {
    let machine = Machine::with(&[&CLAUDE]);
    let flags = "--model 'claude-sonnet-4-6[1m]'";
    let session = machine.start(&CLAUDE, AWKWARD, flags, "claude at work");
    machine.power_cut();

    let printed = machine.pfr(&["--print"]).exits(0).stdout;
    assert_eq!(printed.lines().count(), 1);
    assert!(machine.tabs().is_empty());
    machine.write("resume", &printed);
    for shell in ["bash", "zsh", "fish"] {
        machine
            .open_tab(&machine.home())
            .enter(&format!("{shell} resume"));
        session.assert_back();
        machine.kill_terminal();
    }
}

#[test]
fn an_rc_file_that_becomes_another_shell_hands_the_session_on() {
    let machine = Machine::with(&[&CLAUDE]);
    let session = machine.start(&CLAUDE, "app", "", "claude at work");
    machine.write(".local/share/fish/generated_completions/none", "");
    let rc_files = [
        ("bash", ".bashrc"),
        ("zsh", ".zshrc"),
        ("fish", ".config/fish/config.fish"),
    ];
    for (first, second) in [(0, 2), (0, 1), (1, 0), (1, 2)] {
        let (first, second) = (rc_files[first], rc_files[second]);
        rc_files
            .iter()
            .for_each(|(_, file)| machine.write(file, ""));
        machine.set("SHELL", &format!("/usr/bin/{}", first.0));
        machine.write(first.1, &format!("[ -t 0 ] && exec {}\n", second.0));
        machine.write(
            second.1,
            "alias claude='claude --verbose --dangerously-skip-permissions'\n",
        );
        machine.power_cut();
        machine.assert_recovers(&[&session]);
        assert_eq!(
            machine.processes("^claude --verbose --resume").len(),
            1,
            "{first:?} {second:?}"
        );
    }
}

#[test]
fn an_rc_file_that_exits_on_any_error_still_starts_the_agent() {
    let machine = Machine::with(&[&CLAUDE]);
    let session = machine.start(&CLAUDE, "app", "", "claude at work");
    for (shell, rc_file) in [("bash", ".bashrc"), ("zsh", ".zshrc")] {
        machine.set("SHELL", &format!("/usr/bin/{shell}"));
        machine.write(rc_file, "set -e\n");
        machine.power_cut();
        machine.assert_recovers(&[&session]);
    }
}
