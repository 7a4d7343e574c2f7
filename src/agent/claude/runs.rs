//! How Claude Code's runs ended, going by their markers, exit records and the commands typed in them.

use std::collections::HashMap;

use rayon::prelude::*;

use super::registry;
use super::tail::{self, Exit, Tail};
use crate::agent::{Markers, Scan, history};
use crate::model::time::{ONE_ACTION, SAME_MOMENT};
use crate::model::{Doubt, How, Moment, Origin, Run, SessionId, Span};
use crate::system::files;

const LEAVING: [&str; 10] = [
    "/exit", "/quit", "exit", "quit", "/clear", "/new", "/reset", "/branch", "/fork", "/logout",
];
/// How long such a command may take; and `/resume`, which shows a picker first.
const LEAVING_TAKES: Span = Span::seconds(15);
const RESUME_TAKES: Span = Span::minutes(1);

/// What the account as a whole shows.
#[derive(Clone, Copy)]
struct Registry {
    state: Markers,
    changed: Option<Moment>,
    /// The start of the oldest session that has a marker. It swept those of any earlier loss.
    first_start: Option<Moment>,
    boot: Moment,
}

pub fn find(scan: &Scan) -> Vec<(SessionId, Run)> {
    let registry = Registry {
        state: scan.marked.state,
        changed: files::modified(&scan.account.folder.join(registry::FOLDER)),
        first_start: scan
            .marked
            .runs
            .values()
            .filter(|run| !run.is_open())
            .filter_map(|run| run.started)
            .min(),
        boot: scan.machine.boot.time,
    };
    let of = |stored: &&crate::model::Stored| {
        let marker = scan.marked.runs.get(&stored.id);
        let runs = tail::read(stored, registry.changed)
            .map(|tail| decide(marker, tail, stored.written, registry));
        Vec::from_iter(
            runs.into_iter()
                .flatten()
                .map(|run| (stored.id.clone(), run)),
        )
    };
    let mut runs: Vec<_> = scan.wanted.par_iter().flat_map_iter(of).collect();

    // The history logs a typed `/exit`, but neither Ctrl-D nor a signal.
    let may_be_quit = |run: &Run| {
        matches!(
            run.how(),
            Some(How::Exited | How::NoExitRecord | How::Released)
        )
    };
    let oldest = runs
        .iter()
        .filter(|(_, run)| may_be_quit(run))
        .map(|(_, run)| run.last_alive)
        .min();
    let mut leaving: HashMap<_, Vec<_>> = HashMap::new();
    if let Some(oldest) = oldest {
        history::read(scan.account, |id, typed, text| {
            leaving
                .entry(id)
                .or_default()
                .extend(time_to_leave(text).map(|takes| typed..typed + takes));
            typed < oldest - RESUME_TAKES
        });
    }
    let written: HashMap<_, _> = scan
        .wanted
        .iter()
        .map(|stored| (&stored.id, stored.written))
        .collect();
    for (id, run) in runs.iter_mut().filter(|(_, run)| may_be_quit(run)) {
        let is_open = scan.marked.runs.get(id).is_some_and(Run::is_open);
        let was_left_at = |&at: &Moment| {
            leaving.get(id).into_iter().flatten().any(|command| {
                (command.start - SAME_MOMENT..command.end).contains(&at)
                    && run.started <= Some(command.start)
            })
        };
        // The command also dates an exit that the records misdate.
        let times = (!is_open)
            .then_some(written[id])
            .into_iter()
            .chain([run.last_alive]);
        if let Some(at) = times.into_iter().find(was_left_at) {
            *run = run.clone().ending(How::Quit, at, at);
            (run.origin, run.doubt) = (Some(Origin::Terminal), None);
        }
    }
    runs
}

fn time_to_leave(typed: &str) -> Option<Span> {
    let typed = typed.trim_end();
    let command = typed
        .split(' ')
        .next()
        .filter(|_| typed.starts_with('/'))
        .unwrap_or(typed);
    match command {
        "/resume" => Some(RESUME_TAKES),
        _ => LEAVING.contains(&command).then_some(LEAVING_TAKES),
    }
}

fn decide(marker: Option<&Run>, tail: Tail, written: Moment, registry: Registry) -> Vec<Run> {
    let exited = |exit: Exit| Run {
        started: exit.started,
        exit_offset: Some(exit.offset),
        ..Run::ended_at(How::Exited, exit.at)
    };
    let was_swept = registry.state.may_have_lost(written, registry.boot);
    let unrecorded = |how| Run::ended_at(how, written);
    vec![match (marker, tail.exit) {
        // Resumed by hand: its last exit still shows which others went with it.
        (Some(marker), Some(exit)) if marker.is_open() && Some(exit.at) < marker.started => {
            return vec![exited(exit), marker.clone()];
        }
        (Some(marker), _) if marker.is_open() => marker.clone(),
        // A marker is not always swept, and then outlasts a later run of its session.
        (Some(marker), Some(exit))
            if exit.earliest > marker.last_alive + SAME_MOMENT
                || (marker.last_alive < registry.boot && exit.at > registry.boot) =>
        {
            exited(exit)
        }
        // The hourly touch narrows down when it died.
        (Some(marker), _) if (marker.last_alive..=marker.until()).contains(&written) => Run {
            last_alive: written,
            ..marker.clone()
        },
        (Some(marker), _) => marker.clone(),
        // The records misdate an exit that follows a killed run. Its marker went with it, though.
        (None, Some(exit))
            if exit.at < written
                && registry
                    .changed
                    .is_some_and(|time| (time - written).abs() <= ONE_ACTION) =>
        {
            exited(Exit {
                at: written,
                started: None,
                ..exit
            })
        }
        (None, Some(exit)) => Run {
            doubt: (exit.at < written && was_swept).then_some(Doubt::TouchedAfterExit(written)),
            ..exited(exit)
        },
        // Versions without exit records append metadata as they take their marker away.
        (None, None)
            if tail.ends_in_metadata
                && tail.last_record.is_some_and(|time| !time.is_near(written))
                && registry
                    .changed
                    .is_some_and(|time| (time - written).abs() < Span::seconds(1)) =>
        {
            unrecorded(How::Exited)
        }
        (None, None) if was_swept || Some(written) < registry.first_start => {
            unrecorded(How::NoExitRecord)
        }
        (None, None) if registry.state.exist() => Run {
            doubt: (registry.changed > Some(written + ONE_ACTION)).then_some(Doubt::EarlierSweep),
            ..unrecorded(How::Released)
        },
        (None, None) => return Vec::new(),
    }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_combination_of_marker_and_exit_record_has_its_ending() {
        let at = Moment::from;
        let killed = Run::ended_between(How::Died, at(500.0), at(1000.0));
        let open = Run::open(Some(at(1100.0)), at(1200.0));
        let exit = |time| {
            Some(Exit {
                offset: 0,
                at: at(time),
                earliest: at(time),
                started: None,
            })
        };
        let cases = [
            (Some(&killed), None, Markers::Intact, vec![Some(How::Died)]),
            (
                Some(&killed),
                exit(100.0),
                Markers::Intact,
                vec![Some(How::Died)],
            ),
            (
                Some(&killed),
                exit(900.0),
                Markers::Intact,
                vec![Some(How::Exited)],
            ),
            (
                Some(&open),
                exit(900.0),
                Markers::Swept,
                vec![Some(How::Exited), None],
            ),
            (None, exit(900.0), Markers::Swept, vec![Some(How::Exited)]),
            (None, None, Markers::Swept, vec![Some(How::NoExitRecord)]),
            (None, None, Markers::Intact, vec![Some(How::Released)]),
            (
                None,
                None,
                Markers::SavedThisBoot,
                vec![Some(How::Released)],
            ),
            (None, None, Markers::None, vec![]),
        ];
        for (marker, exit, state, expected) in cases {
            let registry = Registry {
                state,
                changed: None,
                first_start: None,
                boot: at(1000.0),
            };
            let runs = decide(
                marker,
                Tail {
                    exit,
                    ..Tail::default()
                },
                at(900.0),
                registry,
            );
            assert_eq!(
                Vec::from_iter(runs.iter().map(Run::how)),
                expected,
                "{marker:?} {state:?}"
            );
        }
    }

    #[test]
    fn only_a_whole_command_leaves() {
        let leaves = |typed| time_to_leave(typed).is_some();
        assert_eq!(
            [
                "/exit",
                "exit ",
                "/resume app",
                "exit the loop early",
                "/exits"
            ]
            .map(leaves),
            [true, true, true, false, false]
        );
    }
}
