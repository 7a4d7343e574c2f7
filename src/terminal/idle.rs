//! Tells which panes hold a shell that is doing nothing.

use std::time::Duration;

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
        if waits && !shell.runs_a_script && children(shell.pid).next().is_none() {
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
            runs_a_script: words.any(|word| !word.starts_with('-')),
        })
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "\
        10 1 pts/1 Ss+ 05:00 -bash
        11 1 pts/2 Is+ 2-01:00:00 /opt/homebrew/bin/fish -l
        20 1 pts/3 Ss+ 05:00 -zsh
        21 20 pts/3 S 04:00 sleep 1000
        30 1 pts/4 Ss+ 05:00 bash deploy.sh
        31 1 pts/5 Ss+ 05:00 bash -c read answer
        40 1 pts/6 Rs+ 05:00 -bash
        50 1 pts/7 Ss 05:00 -bash
        60 1 pts/8 Ss+ 00:01 vim
        70 1 pts/9 Ss 00:01 -zsh
        71 70 pts/9 R+ 00:00 git status
        80 1 ttys000 Ss 05:00 /usr/bin/login -flp me /bin/zsh
        81 80 ttys000 S+ 05:00 -zsh
        90 1 ttys001 Ss 05:00 login -fp me
        91 90 ttys001 S+ 05:00 -zsh
        92 1 ttys001 S 04:00 disowned-job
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
            [idle(10), idle(11), (70, Activity::Starting), idle(81)]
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
            ["/dev/ttys000", "/dev/ttys001", ""].map(of),
            [Some((81, Activity::Idle)), None, None]
        );
    }
}
