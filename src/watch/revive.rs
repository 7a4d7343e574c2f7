//! Reopens a session that crashed while the machine stayed up, and nothing else.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::journal::Journal;
use super::notify;
use crate::cli::Settings;
use crate::cluster::Outcome;
use crate::cluster::merge::{self, News};
use crate::discover::{Discovery, Found};
use crate::model::{Choice, History, How, Key, Moment, Reason, Run, Session};
use crate::open;
use crate::open::command::Launchers;
use crate::system::{MACOS, child, process, text};
use crate::verify::report::Report;

const MOST_DEATHS: usize = 3;
const MEMORY: Duration = Duration::from_secs(600);
/// The wait before the second revival; the first has none.
const BACK_OFF: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Reviver {
    /// The time of the first look. What had ended by then is for the user to decide.
    began: Option<Moment>,
    /// For each session, the start of the last run whose end has been dealt with.
    handled: HashMap<Key, Option<Moment>>,
    deaths: HashMap<Key, Vec<Instant>>,
    /// When each dead session is to be reopened.
    due: HashMap<Key, Instant>,
}

impl Reviver {
    pub fn is_waiting(&self) -> bool {
        !self.due.is_empty()
    }

    /// Notes which runs have ended since the last look, and what is to become of each.
    pub fn observe(&mut self, discovery: &Discovery, is_paused: bool, journal: &Journal) {
        let began = *self.began.get_or_insert(discovery.machine.now);
        for (found, history) in discovery.found.iter().zip(&discovery.histories) {
            let run = history.latest();
            // One that pfr never saw open can have come and gone between two looks.
            let was_running = run.seen_by.is_some() || run.started > Some(began);
            let has_ended =
                history.is_wanted && !run.is_open() && was_running && run.until() > began;
            if !has_ended || self.handled.insert(found.key(), run.started) == Some(run.started) {
                continue;
            }
            match reason_to_leave(found, history).or(is_paused.then_some("the watcher is paused")) {
                Some(reason) => journal.note(&format!(
                    "left {} alone: {reason} ({})",
                    found.key(),
                    found
                        .agent
                        .describe(&found.stored)
                        .unwrap_or_default()
                        .title
                )),
                None => self.count_death(found.key()),
            }
        }
        if is_paused {
            self.due.clear();
        }
    }

    fn count_death(&mut self, key: Key) {
        self.deaths.retain(|_, times| {
            times.retain(|time| time.elapsed() < MEMORY);
            !times.is_empty()
        });
        let deaths = self.deaths.entry(key.clone()).or_default();
        deaths.push(Instant::now());
        self.due.insert(
            key,
            Instant::now() + BACK_OFF * u32::from(deaths.len() == 2),
        );
    }

    /// Reopens what is due. Returns whether it did anything, so that `discovery` is out of date.
    pub fn act(&mut self, discovery: &Discovery, outcome: &Outcome, journal: &Journal) -> bool {
        let settings = discovery.settings;
        let due: Vec<_> = self
            .due
            .extract_if(|_, time| *time <= Instant::now())
            .map(|(key, _)| key)
            .collect();
        let mut sessions = discovery.judged(outcome, |stored, _| {
            due.iter().any(|key| key.id == stored.id)
        });
        sessions.retain(|session| {
            let key = session.key();
            let reason = if matches!(
                session.reason,
                Reason::Running | Reason::Quit | Reason::Forgotten
            ) {
                "the user has seen to it"
            } else if discovery
                .history(&key)
                .is_some_and(|history| !has_its_tab(history.latest()))
            {
                "its tab was closed"
            } else if is_shutting_down(settings) {
                "the machine is shutting down"
            } else if self
                .deaths
                .get(&key)
                .is_some_and(|deaths| deaths.len() >= MOST_DEATHS)
            {
                give_up(discovery, session, journal);
                return false;
            } else if settings.driver().0.is_none() {
                "there is no terminal to open it in"
            } else {
                journal.note(&format!(
                    "reviving {key}: it was killed, and its tab is still there ({})",
                    session.name()
                ));
                return true;
            };
            journal.note(&format!("left {key} alone: {reason} ({})", session.name()));
            false
        });
        if let Some(driver) = settings.driver().0.filter(|_| !sessions.is_empty()) {
            let mut settings = settings.clone();
            (settings.opening.status_tab, settings.opening.agent_mail) = (false, None);
            (
                settings.filter.force_reopen,
                settings.opening.terminal.unattended,
            ) = (false, true);
            let launchers = Launchers::new(&settings);
            let offers = launchers.offer(sessions);
            match open::quietly(&settings, &launchers, driver, discovery, &offers) {
                Ok((report, _)) => {
                    journal.note(match report.is_success() {
                        true => "revived, and verified",
                        false => "not verified: see last-report.json",
                    });
                    announce(&report, &settings, journal);
                }
                Err(error) => journal.note(&format!("could not revive: {error:#}")),
            }
        }
        !due.is_empty()
    }
}

/// Else the user might resume it by hand too, and have it open twice.
fn announce(report: &Report, settings: &Settings, journal: &Journal) {
    for entry in report.sessions.iter().filter(|entry| entry.open_ok) {
        let folder = text::short_path(Path::new(&entry.cwd), &settings.home);
        let tab = if entry.tab.is_empty() {
            String::new()
        } else {
            format!(" in {}", entry.tab)
        };
        let body = format!(
            "Reopened{tab}: the {} session that crashed in {folder}. It is {}.",
            entry.provider,
            entry.state.name()
        );
        if let Err(error) = notify::send(settings, &body) {
            journal.note(&format!("could not notify: {error:#}"));
        }
    }
}

fn reason_to_leave(found: &Found, history: &History) -> Option<&'static str> {
    let run = history.latest();
    let tab_outlived_it = run.tab != run.process && run.tab.is_some_and(process::is_alive);
    let left_its_lock = found.reported == Some(How::HungUp)
        && !found.agent.is_held(&found.account, &found.stored.id);
    match (run.how(), merge::settled(run)) {
        _ if run.elsewhere.is_some() => Some("it ran elsewhere"),
        _ if run.choice == Some(Choice::Forgotten) => Some("it was forgotten"),
        (_, Some(How::Quit)) => Some("it was quit"),
        _ if !has_its_tab(run) => Some("its tab was closed"),
        // By its marker, or by the exit status that its tab's shell saw.
        (Some(How::Died), _) => None,
        // No hang-up can have reached it in a tab that is still open.
        (Some(How::HungUp), _)
            if tab_outlived_it && left_its_lock && run.last_alive < run.until() =>
        {
            None
        }
        (_, Some(How::HungUp | How::Exited)) => Some("it exited in good order"),
        _ => Some("nothing shows that it crashed"),
    }
}

/// Where the agent was its tab's only process, the tab goes with it and says nothing.
fn has_its_tab(run: &Run) -> bool {
    run.tab == run.process || run.tab.is_none_or(process::is_alive)
}

fn is_shutting_down(settings: &Settings) -> bool {
    let environment = &settings.environment;
    let answer = |program: PathBuf, arguments: &[&str]| {
        let mut ask = environment.command(program);
        let answer = child::run(ask.args(arguments), "", Duration::from_secs(2));
        answer
            .map(|answer| answer.stdout.trim().to_owned())
            .unwrap_or_default()
    };
    if MACOS {
        let sysctl = environment
            .find("sysctl")
            .unwrap_or("/usr/sbin/sysctl".into());
        return answer(sysctl, &["-n", "kern.willshutdown"]) == "1";
    }
    answer("systemctl".into(), &["is-system-running"]) == "stopping"
        || Path::new("/run/systemd/shutdown/scheduled").exists()
            && Path::new("/run/nologin").exists()
}

fn give_up(discovery: &Discovery, session: &Session, journal: &Journal) {
    let message = format!(
        "gave up on {} in {}: it died {MOST_DEATHS} times in ten minutes",
        session.key(),
        text::short_path(Path::new(&session.details.cwd), &discovery.settings.home)
    );
    journal.note(&message);
    let told = notify::send(
        discovery.settings,
        &format!("{message} — run: pfr restore {}", session.id()),
    );
    if let Err(error) = told.and_then(|()| discovery.record([session], &News::Announced)) {
        journal.note(&format!("could not notify: {error:#}"));
    }
}
