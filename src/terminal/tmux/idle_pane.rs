//! Finds the pane whose shell may be replaced by a session: one that is doing nothing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::Tmux;
use crate::system::text;
use crate::terminal::program::Program;
use crate::terminal::{Handle, Tab};

/// A pane younger than this may be busy only with its shell's rc files, and is waited for.
const START_UP: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(100);
const SHELLS: &[&str] = &[
    "bash", "zsh", "fish", "sh", "dash", "ksh", "mksh", "tcsh", "csh", "nu",
];
/// The folder may hold a tab or a newline, so it comes last and has its end marked.
const PANE: &str = "#{pane_id}\t#{pane_pid}\t#{pane_in_mode}#{pane_dead}\t#{session_name}\t\
    #{window_id}\t#{window_index}.#{pane_index}\t#{pane_title}\t#{pane_current_path}\t.";

pub fn find(tmux: &Tmux, tab: &Tab) -> Option<Handle> {
    let environment = &tmux.program.environment;
    let directory = tab.directory.canonicalize().ok()?;
    let is_free = |pane: &Pane| {
        environment.get("TMUX_PANE") != Some(pane.id)
            && tmux.opened.iter().all(|opened| opened.id != pane.id)
    };
    let deadline = Instant::now() + START_UP;
    loop {
        let listing = tmux.ask(&["list-panes", "-a", "-F", PANE]).ok()?;
        let panes = listing.lines().filter_map(Pane::parse);
        let panes: Vec<_> = panes
            .filter(|pane| pane.directory == directory && is_free(pane))
            .collect();
        if panes.is_empty() {
            return None;
        }
        let table = Program::new("ps", environment).ask(PS).ok()?;
        let activities = activities(&table);
        let may_wait = Instant::now() < deadline;
        let (pane, activity) = panes
            .iter()
            .filter_map(|pane| Some((pane, *activities.get(pane.pid)?)))
            .filter(|(_, activity)| *activity == Activity::Idle || may_wait)
            .min_by_key(|(pane, activity)| (Reverse(pane.likeness(tab)), *activity))?;
        if activity == Activity::Idle {
            return Some(Handle {
                id: pane.id.into(),
                place: text::one_line(&format!("{}:{}", pane.session, pane.indexes)),
            });
        }
        thread::sleep(POLL);
    }
}

struct Pane<'a> {
    id: &'a str,
    pid: &'a str,
    session: &'a str,
    window_id: &'a str,
    indexes: &'a str,
    title: &'a str,
    directory: &'a Path,
}

impl<'a> Pane<'a> {
    /// Leaves out a pane that is dead or in a mode, such as copy mode.
    fn parse(line: &'a str) -> Option<Self> {
        let fields: Vec<_> = line.strip_suffix("\t.")?.splitn(8, '\t').collect();
        let [id, pid, "00", session, window_id, indexes, title, directory] = fields[..] else {
            return None;
        };
        Some(Self {
            id,
            pid,
            session,
            window_id,
            indexes,
            title,
            directory: Path::new(directory),
        })
    }

    /// The signs that the session was in this pane, strongest first. tmux-resurrect brings back
    /// indexes and the title that the agent had set; a new server gives old ids to other panes.
    fn likeness(&self, tab: &Tab) -> [bool; 4] {
        let last = tab.last_pane.and_then(|last| last.split_once(':'));
        let place = last.and_then(|(session, place)| (session == self.session).then_some(place));
        [
            place == Some(self.indexes),
            self.title.contains(&tab.plain_title()),
            place == Some(&format!("{}.{}", self.window_id, self.id)),
            place.is_some(),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Idle,
    Starting,
}

/// One `-o` for each column: BSD's ps takes all that follows `=` for the heading.
const PS: &[&str] = &[
    "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "etime=", "-o", "args=",
];

/// The processes, by pid, that are idle shells or may soon be. All others are busy.
fn activities(table: &str) -> HashMap<&str, Activity> {
    let rows = table.lines().map(|line| line.split_whitespace().collect());
    let rows: Vec<Vec<&str>> = rows.collect();
    let parents: HashSet<_> = rows.iter().filter_map(|row| row.get(1)).collect();
    let activities = rows.iter().filter_map(|row| {
        let [pid, _, state, age, program, arguments @ ..] = &row[..] else {
            return None;
        };
        let name = program.rsplit('/').next()?.trim_start_matches('-');
        if !SHELLS.contains(&name) {
            return None;
        }
        // `+` marks the terminal's foreground. macOS says `I` for a sleep of over 20 s.
        let waits = state.starts_with(['S', 'I']) && state.contains('+');
        let runs_no_script = arguments.iter().all(|word| word.starts_with('-'));
        if waits && runs_no_script && !parents.contains(pid) {
            return Some((*pid, Activity::Idle));
        }
        let seconds = age.strip_prefix("00:")?.parse().ok()?;
        (Duration::from_secs(seconds) < START_UP).then_some((*pid, Activity::Starting))
    });
    activities.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sleeping_childless_foreground_shell_is_idle() {
        let table = "\
            10 1 Ss+ 05:00 -bash
            11 1 Is+ 2-01:00:00 /opt/homebrew/bin/fish -l
            20 1 Ss+ 05:00 -zsh
            21 20 S 04:00 sleep 1000
            30 1 Ss+ 05:00 bash deploy.sh
            31 1 Ss+ 05:00 bash -c read answer
            40 1 Rs+ 05:00 -bash
            50 1 Ss 05:00 -bash
            60 1 Ss+ 00:01 vim
            70 1 Ss 00:01 -zsh
            71 70 R+ 00:00 git status
            80 1 Rs+ 00:30 -zsh
            torn";
        let expected = [
            ("10", Activity::Idle),
            ("11", Activity::Idle),
            ("70", Activity::Starting),
        ];
        assert_eq!(activities(table), expected.into());
    }

    #[test]
    fn indexes_count_most_then_the_title_then_ids_then_the_session() {
        let pane = Pane::parse("%7\t99\t00\twork\t@3\t2.1\t✳ Fix login\t/a\tb\t.").unwrap();
        assert_eq!(pane.directory, Path::new("/a\tb"));
        let weakest_first = [
            ("play:@3.%7", "Other"),
            ("work:@4.%7", "Other"),
            ("work:@3.%7", "Other"),
            ("", "Fix login"),
            ("work:2.1", "Other"),
        ];
        let likenesses = weakest_first.map(|(place, title)| {
            pane.likeness(&Tab {
                title,
                directory: pane.directory,
                command: &[],
                last_pane: Some(place),
            })
        });
        assert!(likenesses.is_sorted_by(|weaker, stronger| weaker < stronger));
    }

    #[test]
    fn a_pane_in_a_mode_or_with_a_broken_line_is_left_out() {
        assert!(Pane::parse("%7\t99\t10\twork\t@3\t2.1\t\t/a\t.").is_none());
        assert!(Pane::parse("%7\t99\t00\twork\t@3\t2.1\t\t/cut at a newline").is_none());
    }
}
