//! Tells which panes hold a shell that is doing nothing.

use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

use super::program::Program;
use crate::model::LivePane;
use crate::system::environment::Environment;

/// A shell younger than this may be busy only with its rc files.
pub const START_UP: Duration = Duration::from_secs(8);
const SHELLS: &[&str] = &[
    "bash", "zsh", "fish", "sh", "dash", "ksh", "mksh", "tcsh", "csh", "nu",
];
/// One `-o` for each column: BSD's ps takes all that follows `=` for the heading.
const COLUMNS: [&str; 6] = ["pid=", "ppid=", "tty=", "stat=", "etime=", "args="];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Idle,
    Starting,
}

/// The process table, as `ps` prints it. If that cannot be had, no shell is known to be idle.
pub struct Shells(String);

struct Row<'a> {
    pid: u32,
    parent: u32,
    tty: &'a str,
    state: &'a str,
    age: &'a str,
    program: &'a str,
    runs_a_script: bool,
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program.trim_start_matches('-'))
}

impl Shells {
    pub fn look(environment: &Environment) -> Self {
        let mut line = vec!["-Aww"];
        line.extend(COLUMNS.iter().flat_map(|column| ["-o", column]));
        let table = Program::new("ps", environment).ask(&line);
        Self(table.unwrap_or_default())
    }

    /// The pane's shell, if it is idle or may soon be.
    pub fn in_pane(&self, pane: &LivePane) -> Option<(u32, Activity)> {
        let rows: Vec<_> = self.0.lines().filter_map(Row::parse).collect();
        let children = |pid| rows.iter().filter(move |row| row.parent == pid);
        let is_there = |row: &&Row| pane.tty.strip_prefix("/dev/") == Some(row.tty);
        let is_first = |row: &&Row| !rows.iter().filter(is_there).any(|it| it.pid == row.parent);
        let mut shell = match pane.pid {
            _ if pane.is_unusable => None,
            Some(pid) => rows.iter().find(|row| row.pid == pid),
            None => only(rows.iter().filter(is_there).filter(is_first)),
        }?;
        // On macOS a tab's shell runs under `login`.
        if shell.program == "login" {
            shell = only(children(shell.pid))?;
        }
        is_shell(shell.program).then_some(())?;
        // `+` marks the terminal's foreground. macOS says `I` for a sleep of over 20 s.
        let waits = shell.state.starts_with(['S', 'I']) && shell.state.contains('+');
        if waits
            && !shell.runs_a_script
            && !shell.awaits_an_answer()
            && children(shell.pid).next().is_none()
        {
            return Some((shell.pid, Activity::Idle));
        }
        let age = Duration::from_secs(shell.age.strip_prefix("00:")?.parse().ok()?);
        (age < START_UP).then_some((shell.pid, Activity::Starting))
    }
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace();
        Some(Self {
            pid: words.next()?.parse().ok()?,
            parent: words.next()?.parse().ok()?,
            tty: words.next()?,
            state: words.next()?,
            age: words.next()?,
            program: words.next()?.rsplit('/').next()?,
            runs_a_script: runs_a_script(&words.collect::<Vec<_>>()),
        })
    }

    /// At their prompts these shells edit the line themselves. At `read` they leave that to the terminal.
    fn awaits_an_answer(&self) -> bool {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let device = format!("/dev/{}", self.tty);
        let modes = || tcgetattr(rustix::fs::open(device, flags, Mode::empty())?);
        ["bash", "zsh", "fish"].contains(&self.program.trim_start_matches('-'))
            && modes().is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }
}

/// After `-s` the words are mere arguments, and after fish's `-C` a prompt follows. pfr's own tabs use both.
fn runs_a_script(arguments: &[&str]) -> bool {
    let has = |flag| arguments.contains(&flag);
    let prompts = has("-i") && (has("-s") || has("-C")) && !has("-c");
    !prompts && arguments.iter().any(|word| !word.starts_with('-'))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "\
        10 1 none1 Ss+ 05:00 -bash
        11 1 none2 Is+ 2-01:00:00 /opt/homebrew/bin/fish -l
        12 1 none0 Ss+ 05:00 bash --rcfile /attempt/bashrc -i -s /attempt
        20 1 none3 Ss+ 05:00 -zsh
        21 20 none3 S 04:00 sleep 1000
        30 1 none4 Ss+ 05:00 bash deploy.sh
        31 1 none5 Ss+ 05:00 bash -c read answer
        40 1 none6 Rs+ 05:00 -bash
        50 1 none7 Ss 05:00 -bash
        60 1 none8 Ss+ 00:01 vim
        70 1 none9 Ss 00:01 -zsh
        71 70 none9 R+ 00:00 git status
        80 1 none10 Ss 05:00 /usr/bin/login -flp me /bin/zsh
        81 80 none10 S+ 05:00 -zsh
        90 1 none11 Ss 05:00 login -fp me
        91 90 none11 S+ 05:00 -zsh
        92 1 none11 S 04:00 disowned-job
        torn";

    #[test]
    fn only_a_sleeping_childless_foreground_shell_is_idle() {
        let of = |pid| {
            let pane = LivePane {
                pid: Some(pid),
                ..LivePane::default()
            };
            Shells(TABLE.into()).in_pane(&pane)
        };
        let idle = |pid| (pid, Activity::Idle);
        assert_eq!(
            Vec::from_iter((10..=80).filter_map(of)),
            [
                idle(10),
                idle(11),
                idle(12),
                (70, Activity::Starting),
                idle(81)
            ]
        );
    }

    #[test]
    fn by_its_device_a_shell_is_idle_only_if_nothing_else_is_on_that() {
        let of = |tty: &str| {
            let pane = LivePane {
                tty: tty.into(),
                ..LivePane::default()
            };
            Shells(TABLE.into()).in_pane(&pane)
        };
        assert_eq!(
            ["/dev/none10", "/dev/none11", ""].map(of),
            [Some((81, Activity::Idle)), None, None]
        );
    }
}
