//! Help, completions and the man page.

use crate::support::*;

const FLAGS: &str = "window lookback-hours pre-boot-lookback mode providers projects-only
    include-subagents include-ntm include-headless ntm-history ntm-data force-reopen limit json
    last-plan plan save-plan no-save-plan force-stale-plan dry-run yes pick print tabs windows driver
    ui api delay settle max doctor notify codex-root claude-root fake-boot ps-file state-dir
    resume-dialog continue-interrupted reuse-panes";
const COMMANDS: &str = "list restore forget prune setup watch completions";

#[test]
fn help_the_man_page_and_each_shells_completions_name_every_flag_and_command() {
    let env = TestEnv::new();
    for call in [
        "--help",
        "man",
        "completions bash",
        "completions zsh",
        "completions fish",
    ] {
        let text = env
            .pfr(call)
            .success()
            .stdout
            .replace("\\-", "-")
            .replace("-l ", "--");
        let flags = FLAGS.split_whitespace().map(|flag| format!("--{flag}"));
        for word in flags.chain(COMMANDS.split(' ').map(Into::into)) {
            assert!(text.contains(&word), "no {word} in pfr {call}");
        }
    }
}

#[test]
fn the_first_screen_of_help_has_the_everyday_commands_and_fits_80_columns() {
    let help = TestEnv::new().pfr("COLUMNS=80 --help").success();
    let first_screen = help.stdout.lines().take(24).collect::<Vec<_>>().join("\n");
    for everyday in [
        "pfr --dry-run",
        "pfr --last-plan -y",
        "pfr --pick",
        "pfr --doctor",
    ] {
        assert!(
            first_screen.contains(everyday),
            "no {everyday} in\n{first_screen}"
        );
    }
    let too_wide = help.stdout.lines().find(|line| line.chars().count() > 80);
    assert_eq!(too_wide, None);
}

#[test]
fn bash_completes_a_flag() {
    let env = TestEnv::new();
    let script = env.pfr("completions bash").success().stdout;
    let complete = "COMP_WORDS=(pfr --last); COMP_CWORD=1; _pfr pfr --last pfr; echo $COMPREPLY";
    let output = env.run(&mut env.program("bash"), &format!("{script}\n{complete}\n"));
    assert_eq!(output.stdout, "--last-plan\n", "{output}");
}

#[test]
fn version_is_the_packages() {
    let output = TestEnv::new().pfr("--version").success();
    assert_eq!(
        output.stdout,
        format!("pfr {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn short_help_and_that_of_a_command_leave_the_rare_flags_out() {
    for call in ["-h", "restore --help", "help forget"] {
        let help = TestEnv::new().pfr(call).says("--yes").says("pfr --help");
        assert!(help.lacks("--fake-boot").stdout.lines().count() < 50);
    }
}
