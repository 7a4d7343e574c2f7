//! The resume command runs in the user's own shell, with their rc file and their aliases.

use crate::harness::{CLAUDE, CODEX, Machine, Session, wait_until};

const AWKWARD: &str = r#"it's "a" $HOME; `id` (b) \ #1 é*"#;

struct Shell {
    name: &'static str,
    rc_file: &'static str,
    /// Defines `NAME` to run `BODY` with its arguments.
    function: &'static str,
    /// Whether Ctrl-Z gives a prompt. Elsewhere the agent is continued at once.
    needs_fg: bool,
}

const POSIX_FUNCTION: &str = r#"NAME() { BODY "$@"; }"#;

#[test]
fn bash() {
    resumes_in(&Shell {
        name: "bash",
        rc_file: ".bashrc",
        function: POSIX_FUNCTION,
        needs_fg: false,
    });
}

#[test]
fn zsh() {
    resumes_in(&Shell {
        name: "zsh",
        rc_file: ".zshrc",
        function: POSIX_FUNCTION,
        needs_fg: false,
    });
}

#[test]
fn fish() {
    resumes_in(&Shell {
        name: "fish",
        rc_file: ".config/fish/config.fish",
        function: "function NAME; BODY $argv; end",
        needs_fg: true,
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
    let rc = |cc: String, cod: String| format!("echo Welcome back\n{cc}\n{cod}\ncd /\n");
    for (rc, used) in [
        (rc(alias("cc", verbose), function("cod", inline)), true),
        (rc(function("cc", verbose), alias("cod", inline)), true),
        (
            rc(alias("cc", claude_bypass), function("cod", codex_bypass)),
            false,
        ),
        (String::new(), false),
    ] {
        machine.write(shell.rc_file, &rc);
        machine.power_cut();
        machine.assert_recovers(&[&claude, &codex]);
        claude.tab().wait_for("plan mode on");
        for launcher in [verbose, inline] {
            let running = machine.processes(launcher);
            assert_eq!(!running.is_empty(), used, "{launcher} with:\n{rc}");
        }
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
    if shell.needs_fg {
        wait_until("there is a prompt", || tab.program() == shell.name);
        tab.enter("fg");
    }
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
