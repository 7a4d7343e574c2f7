//! The user's interactive login shell: asking it what a name means, and running an agent in it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::system::environment::Environment;
use crate::system::{MACOS, child, files};

const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Serialize, Deserialize)]
pub struct Shell {
    pub path: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Bash,
    /// A bash login shell reads `.bashrc` only if the profile says so, and this one's does not.
    BashWithoutRc,
    Zsh,
    Fish,
    /// The agent runs in `sh`, and the user's shell takes over afterwards.
    Other,
}

/// What the shell printed for each kind of meaning (`alias`, `function`, `file`, `variable`) and name;
/// and, as `aliases` with no name, all its aliases and the lines of functions that may select an account.
#[derive(Default)]
pub struct Answers(BTreeMap<(String, String), String>);

impl Answers {
    pub fn get(&self, kind: &str, name: &str) -> Option<&str> {
        let answer = self.0.get(&(kind.into(), name.into()))?.trim();
        (!answer.is_empty()).then_some(answer)
    }

    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        let defines = |kind: &str| ["alias", "aliases", "function"].contains(&kind);
        let answers = self.0.iter().filter(move |((kind, _), _)| defines(kind));
        answers.map(|(_, text)| text.as_str())
    }

    /// Whatever an rc file prints comes before the first NUL.
    pub(super) fn parse(output: &str) -> Option<Self> {
        let start = ["\0alias\0", "\0function\0"]
            .iter()
            .filter_map(|kind| output.find(kind))
            .min()?;
        let fields: Vec<_> = output[start + 1..].split('\0').collect();
        let answers = fields
            .chunks_exact(3)
            .map(|field| ((field[0].into(), field[1].into()), field[2].into()));
        output
            .contains("\0end\0\0")
            .then(|| Self(answers.collect()))
    }
}

/// What a tab's shell is to run.
pub struct Job<'a> {
    pub pfr: &'a str,
    pub attempt: &'a str,
    pub directory: &'a str,
    /// Shell text: the user's own, or pfr's. Never a transcript's.
    pub launcher: &'a str,
    pub arguments: &'a [String],
    /// Where to look for programs last: some systems' profiles reset `PATH`.
    pub more_path: &'a str,
}

impl Shell {
    pub fn of(environment: &Environment, home: &Path) -> Self {
        let path = environment.get("SHELL").unwrap_or("/bin/sh");
        let name = path.rsplit('/').next().unwrap_or(path);
        let kind = match name.split(['-', '.']).next() {
            Some("bash") if profile_reads_rc(home) => Kind::Bash,
            Some("bash") => Kind::BashWithoutRc,
            Some("zsh") => Kind::Zsh,
            Some("fish") => Kind::Fish,
            _ => Kind::Other,
        };
        Self {
            path: path.into(),
            kind,
        }
    }

    pub fn can_be_asked(&self) -> bool {
        self.kind != Kind::Other
    }

    /// Names with an underscore are variables, the rest commands.
    pub fn ask(&self, environment: &Environment, names: &[&str]) -> Result<Answers> {
        let mut command = self.command(environment);
        match self.kind {
            Kind::Fish => command.args(["-c", include_str!("probe.fish")]),
            _ => command.args(["-c", &self.script(include_str!("probe.sh")), "pfr"]),
        };
        command
            .arg(environment.get("PATH").unwrap_or("/usr/bin"))
            .args(names);
        let output = child::run(&mut command, "", PATIENCE)?.stdout;
        Answers::parse(&output)
            .with_context(|| format!("{} never got past its start-up files", self.path))
    }

    pub fn tab(&self, environment: &Environment, job: &Job) -> Command {
        // The prompt that follows is what a new tab gives, and on macOS that is a login shell.
        let has_rc = environment
            .path("HOME")
            .is_some_and(|home| home.join(".bashrc").exists());
        let flags = match self.kind {
            Kind::BashWithoutRc if has_rc && !MACOS => "-i",
            // tcsh takes `-l` only on its own.
            Kind::Other if MACOS => "-l",
            Kind::Other => "-i",
            _ => "-il",
        };
        let fixed = [
            job.pfr,
            job.attempt,
            job.directory,
            &self.path,
            flags,
            job.more_path,
        ];
        let words = fixed
            .into_iter()
            .chain(job.arguments.iter().map(String::as_str));
        let mut command = self.command(environment);
        if self.kind == Kind::Fish {
            // Only `-C` leaves fish with job control, and it takes no arguments.
            let variables: Vec<_> = (1..)
                .map(|number| format!("PFR_WORD_{number}"))
                .zip(words)
                .collect();
            command
                .env("PFR_WORDS", variables.len().to_string())
                .envs(variables);
            // Its command line names the attempt, as that of any other shell does.
            command.args([
                "-C",
                &format!("true {}", crate::system::text::shell_word(job.attempt)),
            ]);
            command.args([
                "-C",
                &include_str!("tab.fish").replace("LAUNCHER", job.launcher),
            ]);
        } else {
            let script = self
                .script(include_str!("tab.sh"))
                .replace("LAUNCHER", job.launcher);
            command.args(["-c", &script, "pfr"]).args(words);
        }
        command
    }

    fn command(&self, environment: &Environment) -> Command {
        let mut command = environment.command(if self.kind == Kind::Other {
            "/bin/sh"
        } else {
            &self.path
        });
        // oh-my-zsh would stop to ask whether to update itself.
        command
            .args(["-i", "-l"])
            .env("DISABLE_AUTO_UPDATE", "true");
        command
    }

    /// Without its comments, which an interactive zsh need not take for comments.
    fn script(&self, text: &str) -> String {
        let rc = (self.kind == Kind::BashWithoutRc)
            .then_some("if [ -r ~/.bashrc ]; then . ~/.bashrc; fi");
        let code = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with('#'));
        rc.into_iter().chain(code).collect::<Vec<_>>().join("\n")
    }
}

/// Bash reads only the first of its profiles that exists; that may hand over to `.profile`.
fn profile_reads_rc(home: &Path) -> bool {
    let read = |name: &str| files::read_text(&home.join(name), 1 << 20).ok();
    let mentions = |text: &str, name: &str| {
        text.lines()
            .any(|line| !line.trim_start().starts_with('#') && line.contains(name))
    };
    [".bash_profile", ".bash_login", ".profile"]
        .into_iter()
        .find_map(read)
        .is_some_and(|profile| {
            mentions(&profile, ".bashrc")
                || (mentions(&profile, "/.profile")
                    && read(".profile").is_some_and(|text| mentions(&text, ".bashrc")))
        })
}
