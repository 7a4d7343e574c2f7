//! Reopens a session that crashed while the machine stayed up, and nothing else.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::journal::Journal;
use crate::discover::{self, Discovery, Found};
use crate::evidence::{How, Memory};
use crate::launcher::Launchers;
use crate::session::{Session, SessionId, Verdict};
use crate::settings::Settings;
use crate::system::{MACOS, Time, child};
use crate::ui::Ui;
use crate::{agent, notify, open};

const MOST_DEATHS: usize = 3;
const MEMORY: Duration = Duration::from_secs(600);
/// The wait before the second revival; the first has none.
const BACK_OFF: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Reviver {
    /// The time of the first look. What died before it is for the user to decide.
    began: Option<Time>,
    /// The sessions that were running at the last look.
    running: Vec<SessionId>,
    deaths: HashMap<SessionId, Vec<Instant>>,
    /// When each dead session is to be reopened.
    due: HashMap<SessionId, Instant>,
}

impl Reviver {
    pub fn is_waiting(&self) -> bool {
        !self.due.is_empty()
    }

    /// Notes which sessions have gone since the last look, and what is to become of each.
    pub fn observe(&mut self, discovery: &Discovery, is_paused: bool, journal: &mut Journal) {
        if discovery.machine.is_blind() {
            return;
        }
        let wanted = || discovery.found.iter().filter(|found| found.is_wanted);
        let running = wanted()
            .filter(|found| found.session.is_running)
            .map(|found| found.session.id.clone());
        let before = std::mem::replace(&mut self.running, running.collect());
        let Some(since) = self.began else {
            self.began = Some(discovery.machine.now);
            return;
        };
        let was_running = |found: &&Found| {
            let by_ledger = matches!(&found.case.memory, Some(Memory::Open { boot, .. }) if *boot == discovery.machine.boot.id);
            // It can also have come and gone between two looks.
            let is_new = found.case.memory.is_none() && found.case.trace.opened > Some(since);
            before.contains(&found.session.id)
                || (by_ledger && found.ruling.ending().is_some())
                || (is_new && found.session.verdict == Verdict::Lost)
        };
        for found in wanted()
            .filter(|found| !found.session.is_running)
            .filter(was_running)
        {
            let session = &found.session;
            match reason_to_leave(found, discovery).or(is_paused.then_some("the watcher is paused"))
            {
                Some(reason) => journal.note(&format!("left {} alone: {reason}", label(session))),
                None => self.count_death(&session.id),
            }
        }
        if is_paused {
            self.due.clear();
        }
    }

    fn count_death(&mut self, id: &SessionId) {
        self.deaths.retain(|_, times| {
            times.retain(|time| time.elapsed() < MEMORY);
            !times.is_empty()
        });
        if !self.due.contains_key(id) {
            let deaths = self.deaths.entry(id.clone()).or_default();
            deaths.push(Instant::now());
            self.due.insert(
                id.clone(),
                Instant::now() + BACK_OFF * u32::from(deaths.len() == 2),
            );
        }
    }

    /// Reopens what is due. Returns whether it did anything, so that `discovery` is out of date.
    pub fn act(
        &mut self,
        settings: &Settings,
        discovery: &Discovery,
        journal: &mut Journal,
    ) -> bool {
        let due: Vec<_> = self
            .due
            .extract_if(|_, time| *time <= Instant::now())
            .map(|(id, _)| id)
            .collect();
        let mut sessions = Vec::new();
        for found in discovery
            .found
            .iter()
            .filter(|found| due.contains(&found.session.id))
        {
            let (session, name) = (&found.session, label(&found.session));
            if session.is_running
                || found
                    .ruling
                    .ending()
                    .is_some_and(|ending| ending.is_deliberate())
            {
                journal.note(&format!("left {name} alone: the user has seen to it"));
            } else if !has_its_tab(found, discovery) {
                journal.note(&format!("left {name} alone: its tab was closed"));
            } else if is_shutting_down(settings) {
                journal.note(&format!("left {name} alone: the machine is shutting down"));
            } else if self
                .deaths
                .get(&session.id)
                .is_some_and(|deaths| deaths.len() >= MOST_DEATHS)
            {
                give_up(settings, discovery, session, journal);
            } else if settings.driver().0.is_none() {
                journal.note(&format!(
                    "left {name} alone: there is no terminal to open it in"
                ));
            } else {
                journal.note(&format!(
                    "reviving {name}: it was killed, and its tab is still there"
                ));
                sessions.push(session.clone());
            }
        }
        if !sessions.is_empty() {
            self.reopen(settings, sessions, journal);
        }
        !due.is_empty()
    }

    fn reopen(&mut self, settings: &Settings, mut sessions: Vec<Session>, journal: &mut Journal) {
        let mut settings = settings.clone();
        (
            settings.opening.status_tab,
            settings.opening.agent_mail,
            settings.filter.running,
        ) = (false, None, false);
        settings.opening.terminal.unattended = true;
        let launchers = Launchers::new(&settings);
        sessions
            .iter()
            .for_each(|session| launchers.ask_about(session.provider));
        launchers.prepare(&mut sessions);
        // If one dies again before the next look, that is a death too.
        self.running
            .extend(sessions.iter().map(|session| session.id.clone()));
        journal.note(
            &match open::run(&settings, &launchers, &Ui::quiet(), sessions) {
                Ok(true) => "revived, and verified".into(),
                Ok(false) => "not verified: see last-report.json".into(),
                Err(error) => format!("could not revive: {error:#}"),
            },
        );
    }
}

fn reason_to_leave(found: &Found, discovery: &Discovery) -> Option<&'static str> {
    let own_sign = found.case.trace.sign.ending().map(|ending| ending.how);
    let record = discovery.ledger.of(&found.session);
    let tab_outlived_it = record.is_some_and(|record| {
        record.tab != record.process && record.tab.is_some_and(|tab| tab.is_alive())
    });
    let Some(ending) = found.ruling.ending() else {
        return Some("nothing shows that it crashed");
    };
    let left_its_lock = ending.at < ending.by && !agent::of(&found.session).is_held(&found.session);
    match ending.how {
        How::Quit | How::Forgotten => Some("it was quit"),
        _ if !has_its_tab(found, discovery) => Some("its tab was closed"),
        // By its marker, or by the exit status that its tab's shell saw.
        How::Killed if own_sign == Some(How::Killed) || ending.at == ending.by => None,
        // No hang-up can have reached it in a tab that is still open.
        How::HungUp if own_sign == Some(How::HungUp) && tab_outlived_it && left_its_lock => None,
        How::HungUp | How::Exited => Some("it exited in good order"),
        How::Killed | How::Vanished => Some("nothing shows that it crashed"),
    }
}

/// Where the agent was its tab's only process, the tab goes with it and says nothing.
fn has_its_tab(found: &Found, discovery: &Discovery) -> bool {
    let record = discovery.ledger.of(&found.session);
    record.is_none_or(|record| {
        record.tab == record.process || record.tab.is_none_or(|tab| tab.is_alive())
    })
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

fn give_up(settings: &Settings, discovery: &Discovery, session: &Session, journal: &Journal) {
    let message = format!(
        "gave up on {}: it died {MOST_DEATHS} times in ten minutes",
        label(session)
    );
    journal.note(&message);
    let told = notify::send(
        settings,
        &format!("{message} — run: pfr restore {}", session.id),
    );
    if let Err(error) =
        told.and_then(|()| discover::remember_lost(settings, discovery, &[session], true))
    {
        journal.note(&format!("could not notify: {error:#}"));
    }
}

fn label(session: &Session) -> String {
    format!("{} {}", session.provider, session.id)
}
