//! The user's interactive login shell: asking it what a name means, and running an agent in it.

mod answers;
mod startup;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::answers::Answers;
use self::startup::Startup;
use crate::system::child::Running;
use crate::system::environment::Environment;
use crate::system::text::shell_word;
use crate::system::{MACOS, files};

const PATIENCE: Duration = Duration::from_secs(8);
/// As `TMUX` or `ZELLIJ` while the rc files run, it keeps them from starting that in the agent's place.
const NO_SERVER: &str = "/dev/null,0,0";
/// After `fg`, zsh and fish give 0 whatever the job ended with. This says neither quit nor crash.
const UNKNOWN_STATUS: &str = "2";
/// What a bash login shell reads.
const PROFILES: &str = "[ ! -r /etc/profile ] || . /etc/profile
if [ -r ~/.bash_profile ]; then . ~/.bash_profile
elif [ -r ~/.bash_login ]; then . ~/.bash_login
elif [ -r ~/.profile ]; then . ~/.profile; fi";
const BASHRC: &str = "[ ! -r ~/.bashrc ] || . ~/.bashrc";

#[derive(Clone, Serialize, Deserialize)]
pub struct Shell {
    pub path: String,
    kind: Kind,
    startup: Startup,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    Bash,
    Zsh,
    Fish,
    Sh,
    /// Its aliases cannot be read. The agent runs in `sh`, and this shell takes over afterwards.
    Other,
}

/// What a tab's shell is told.
pub struct Job<'a> {
    pub pfr: &'a Path,
    pub attempt: &'a Path,
    pub directory: &'a str,
    /// The commands to describe.
    pub names: &'a [&'a str],
    /// The value of `PFR_*_CMD`, or empty.
    pub launcher: &'a str,
    /// Where to look for programs last: some systems' profiles reset `PATH`.
    pub more_path: &'a str,
}

impl Kind {
    fn of(program: &str) -> Option<Self> {
        Some(
            match program.rsplit('/').next()?.split(['-', '.']).next()? {
                "bash" => Self::Bash,
                "zsh" => Self::Zsh,
                "fish" => Self::Fish,
                "sh" | "dash" | "ash" | "ksh" | "mksh" => Self::Sh,
                "nu" | "xonsh" | "elvish" | "pwsh" | "tcsh" | "csh" => Self::Other,
                _ => return None,
            },
        )
    }
}

impl Shell {
    pub fn of(environment: &Environment, home: &Path) -> Self {
        let path = environment.get("SHELL").unwrap_or("/bin/sh");
        let kind = Kind::of(path).unwrap_or(Kind::Other);
        let startup = Startup::read(kind, environment, home);
        let is_out_of_reach = matches!(startup.becomes, Some(Kind::Sh | Kind::Other));
        Self {
            path: path.into(),
            kind: if is_out_of_reach { Kind::Other } else { kind },
            startup,
        }
    }

    pub fn may_ask_once(&self) -> bool {
        self.startup.may_ask_once
    }

    pub fn can_be_asked(&self) -> bool {
        self.kind != Kind::Other
    }

    /// Names in capitals are variables, the rest commands. `--accounts` has all functions searched.
    /// The shell is running by the time this returns; what is returned waits for its answers.
    pub fn ask(
        &self,
        environment: &Environment,
        names: &[&str],
    ) -> impl FnOnce() -> Result<Answers> + use<> {
        let functions = match self.kind {
            Kind::Fish => include_str!("describe.fish"),
            _ => include_str!("describe.sh"),
        };
        let rc = if self.startup.skips_bashrc {
            BASHRC
        } else {
            ""
        };
        let script = script(&[functions, rc, "__pfr_describe NAMES"], names);
        let mut command = self.command(environment);
        let running = Running::start(command.args(["-i", "-l", "-c", &script]), "");
        let stuck = format!("{} never got past its start-up files", self.path);
        || Answers::parse(&running?.finish(PATIENCE)?.stdout).context(stuck)
    }

    /// A shell that asks pfr for the command once its rc files have run, and then runs it. Its
    /// command line names the attempt, so that a pfr with another state folder can find that.
    pub fn tab(&self, environment: &Environment, job: &Job) -> Result<Command> {
        let mut command = self.command(environment);
        command
            .env("PFR_TAB_PROGRAM", job.pfr)
            .env("PFR_TAB_ATTEMPT", job.attempt)
            .env("PFR_TAB_DIRECTORY", job.directory)
            .env("PFR_TAB_LAUNCHER", job.launcher)
            .env("PFR_TAB_PATH", job.more_path);
        let write = |name: &str, parts: &[&str]| {
            let path = job.attempt.join(name);
            files::append(&path, script(parts, job.names).as_bytes())
                .map(|()| shell_word(&path.to_string_lossy()))
        };
        let steps = concat!(include_str!("describe.sh"), include_str!("tab.sh"));
        let (bash, attempt) = (
            include_str!("start.bash"),
            shell_word(&job.attempt.to_string_lossy()),
        );
        let restore = |name, unset| match environment.get(name) {
            Some(value) => format!("export {name}={}", shell_word(value)),
            None => format!("{unset} {name}"),
        };
        // Each of these reaches a shell that the rc files start, too.
        let is_used = |kind| self.kind == kind || self.startup.becomes == Some(kind);
        if is_used(Kind::Zsh) {
            let own = "[[ ! -r ${ZDOTDIR-~}/.zshenv ]] || source ${ZDOTDIR-~}/.zshenv";
            write(
                ".zshenv",
                &[
                    "set --",
                    &restore("ZDOTDIR", "unset"),
                    steps,
                    include_str!("start.zsh"),
                    own,
                ],
            )?;
            command.env("ZDOTDIR", job.attempt);
        }
        if self.startup.becomes == Some(Kind::Bash) {
            let once = "PROMPT_COMMAND=${PROMPT_COMMAND/\"$PFR_TAB_START\"/__pfr_prompt}
                export -n PROMPT_COMMAND; unset PFR_TAB_START; __pfr_prompt";
            let start = format!(". {}", write("start.bash", &[steps, bash, once])?);
            command
                .env("PROMPT_COMMAND", &start)
                .env("PFR_TAB_START", start);
        }
        let fish = is_used(Kind::Fish).then(|| {
            write(
                "tab.fish",
                &[include_str!("describe.fish"), include_str!("tab.fish")],
            )
        });
        let fish = format!(
            "true {attempt}; source {}",
            fish.transpose()?.unwrap_or_default()
        );
        if self.startup.becomes == Some(Kind::Fish) {
            let again = format!(
                "set -l fish (status fish-path); status is-interactive; and exec $fish -i -C {}",
                shell_word(&fish)
            );
            write(
                "fish/vendor_conf.d/pfr.fish",
                &[&restore("XDG_DATA_DIRS", "set -e -g"), &again],
            )?;
            command.env("XDG_DATA_DIRS", job.attempt);
        }
        match self.kind {
            Kind::Bash => {
                let rc = if self.startup.skips_bashrc {
                    BASHRC
                } else {
                    ""
                };
                let last = "PROMPT_COMMAND=${PROMPT_COMMAND-}$'\\n'__pfr_prompt";
                write("bashrc", &["set --", steps, bash, PROFILES, rc, last])?;
                command
                    .arg("--rcfile")
                    .arg(job.attempt.join("bashrc"))
                    .args(["-i", "-s"])
                    .arg(job.attempt)
            }
            Kind::Zsh => command.args(["-i", "-l", "-s"]).arg(job.attempt),
            Kind::Fish => command.args(["-i", "-l", "-C", &fish]),
            Kind::Sh | Kind::Other => {
                // A new tab on macOS is a login shell, and tcsh takes `-l` only on its own.
                let prompt = format!(
                    "exec {} {}",
                    shell_word(&self.path),
                    if MACOS { "-l" } else { "-i" }
                );
                let names = if self.can_be_asked() { job.names } else { &[] };
                command
                    .args([
                        "-i",
                        "-l",
                        "-c",
                        &script(&[steps, include_str!("start.sh"), &prompt], names),
                    ])
                    .arg(job.attempt)
            }
        };
        Ok(command)
    }

    /// The statement that removes a variable, in the shell that described itself so.
    pub fn unset(answers: Option<&Answers>, name: &str) -> String {
        match answers.is_some_and(Answers::is_from_fish) {
            // Erasing it would uncover a universal variable, or erase that for good.
            true => format!("set --global --unexport {name}"),
            false => format!("unset {name}"),
        }
    }

    fn command(&self, environment: &Environment) -> Command {
        let mut command = environment.command(if self.can_be_asked() {
            &self.path
        } else {
            "/bin/sh"
        });
        // oh-my-zsh would stop to ask whether to update itself.
        command.env("DISABLE_AUTO_UPDATE", "true");
        let guards = self.startup.guards.iter();
        let unset = guards.filter(|guard| environment.get(guard).is_none());
        command.envs(unset.map(|guard| (guard, NO_SERVER)));
        command
    }
}

/// Without comments, which an interactive zsh need not take for comments.
fn script(parts: &[&str], names: &[&str]) -> String {
    let lines = parts.iter().flat_map(|part| part.lines()).map(str::trim);
    let code = Vec::from_iter(lines.filter(|line| !line.starts_with('#')));
    let described = format!(
        "__pfr_describe {}",
        Vec::from_iter(names.iter().map(|name| format!("'{name}'"))).join(" ")
    );
    code.join("\n")
        .replace("__pfr_describe NAMES", &described)
        .replace("NO_SERVER", NO_SERVER)
        .replace("UNKNOWN_STATUS", UNKNOWN_STATUS)
        + "\n"
}
