//! Tells which of the threads that are loaded a TUI is showing, and which TUI.

use std::path::PathBuf;

use super::locks::{FILE_CLOCK_LAG, FOLDER, ended};
use super::resume;
use crate::agent::database;
use crate::agent::processes::{self, Running};
use crate::model::time::ONE_ACTION;
use crate::model::{Account, How, Moment, Run, SessionId};
use crate::system::files;
use crate::system::machine::Machine;
use crate::system::process::{self, Status};

/// The Codex processes that can hold locks or show threads.
pub struct Holders<'a> {
    /// The threads whose locks a daemon holds; `None` where its open files cannot be seen.
    daemons: Vec<Option<Vec<SessionId>>>,
    /// With the threads whose locks each holds itself.
    tuis: Vec<(Running<'a>, Vec<SessionId>)>,
}

impl<'a> Holders<'a> {
    pub fn find(machine: &'a Machine) -> Self {
        let (mut daemons, mut tuis) = (Vec::new(), Vec::new());
        let running = processes::running(&super::SPEC, machine);
        let mut files = process::open_files(running.iter().map(|found| found.process));
        for found in running {
            let files = found
                .process
                .pid
                .and_then(|pid| files.remove(&pid))
                .unwrap_or_default();
            let locks = files
                .iter()
                .filter(|path| path.parent().is_some_and(|folder| folder.ends_with(FOLDER)));
            let threads = locks
                .filter_map(|path| SessionId::uuid(path.file_stem()?.to_str()?))
                .collect();
            if resume::is_daemon(&found.given) {
                daemons.push((!files.is_empty()).then_some(threads));
            } else if resume::is_tui(&found.given) {
                tuis.push((found, threads));
            }
        }
        Self { daemons, tuis }
    }

    pub fn runs(
        &self,
        account: &Account,
        held: Vec<(SessionId, Moment)>,
        machine: &Machine,
    ) -> Vec<(SessionId, Run)> {
        let open = |attached, tui: Option<&Running>| Run {
            process: tui.and_then(|tui| Some(tui.status?.id)),
            ..Run::open(Some(attached), machine.now)
        };
        let owner = |id: &SessionId| self.tuis.iter().find(|(_, threads)| threads.contains(id));
        // A daemon whose files cannot be seen may hold any lock, but for those that a TUI holds.
        let is_daemons = |id: &SessionId| {
            let mut daemons = self.daemons.iter();
            daemons.any(|all| {
                all.as_ref()
                    .map_or(owner(id).is_none(), |it| it.contains(id))
            })
        };
        let (mut unclaimed, own): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|(id, _)| is_daemons(id));
        let mut runs = Vec::from_iter(own.into_iter().map(|(id, attached)| {
            let run = open(attached, owner(&id).map(|(tui, _)| tui));
            (id, run)
        }));

        // Nothing ties a daemon's thread to a TUI, but each TUI shows one thread, which it attached
        // to after its start: the one that it names, else one in its directory, else the latest left over.
        let mut clients = Vec::from_iter(
            self.tuis
                .iter()
                .filter(|(_, own)| own.is_empty())
                .map(|(tui, _)| tui),
        );
        let started = |tui: &Running| tui.status.and_then(|status| status.started);
        clients.sort_by_key(|tui| std::cmp::Reverse(started(tui)));
        unclaimed.sort_by_key(|(_, attached)| std::cmp::Reverse(*attached));
        let names =
            |tui: &Running, id: &SessionId| resume::resumed_thread(&tui.given).as_ref() == Some(id);
        let is_older = |tui: &Running, attached| started(tui) < Some(attached + FILE_CLOCK_LAG);
        let directory = (!clients.is_empty()).then(|| directories(account));
        let is_there = |tui: &Running, id: &SessionId| {
            let own = tui
                .process
                .directory()
                .map(|own| own.join(tui.given.value("--cd").unwrap_or(".")));
            own.zip(directory.as_ref().and_then(|of| of(id)))
                .map(|(own, its)| files::is_same(&own, &its))
        };
        let is_first = |tui: &Running, attached| {
            is_older(tui, attached) && started(tui) > Some(attached - ONE_ACTION)
        };
        // Each TUI that started before it already had a thread, and none started until it had its own.
        let starts = Vec::from_iter(clients.iter().map(|tui| started(tui)));
        let attachments = Vec::from_iter(unclaimed.iter().map(|(_, attached)| *attached));
        let is_in_turn = |tui: &Running, attached: Moment| {
            let before = |time| attachments.iter().filter(|&&it| Some(it) < time).count();
            let older = |time| starts.iter().filter(|&&it| it < time).count();
            let (start, end) = (started(tui), Some(attached));
            is_first(tui, attached)
                && before(start) >= older(start)
                && (before(end), older(end)) == (before(start), older(start) + 1)
        };
        // With whether it is firm enough to take that TUI's flags for the thread's.
        type Tie<'a> = &'a dyn Fn(&Running, &SessionId, Moment) -> bool;
        let ties: [(Tie, bool); 6] = [
            (&|tui, id, _| names(tui, id), true),
            (
                &|tui, id, attached| is_in_turn(tui, attached) && is_there(tui, id) == Some(true),
                true,
            ),
            (
                &|tui, id, attached| is_first(tui, attached) && is_there(tui, id) == Some(true),
                true,
            ),
            (
                &|tui, id, attached| is_older(tui, attached) && is_there(tui, id) == Some(true),
                true,
            ),
            (&|tui, _, attached| is_first(tui, attached), false),
            (&|tui, _, attached| is_older(tui, attached), false),
        ];
        for (is_tied, is_firm) in ties {
            let (threads, tuis) = (unclaimed.clone(), clients.clone());
            unclaimed.retain(|(id, attached)| {
                let Some(at) = clients.iter().position(|tui| is_tied(tui, id, *attached)) else {
                    return true;
                };
                let tui = clients.remove(at);
                let is_only = tuis
                    .iter()
                    .filter(|tui| is_tied(tui, id, *attached))
                    .count()
                    == 1
                    && threads
                        .iter()
                        .filter(|(id, attached)| is_tied(tui, id, *attached))
                        .count()
                        == 1;
                runs.push((
                    id.clone(),
                    open(*attached, (is_firm && is_only).then_some(tui)),
                ));
                false
            });
        }
        let unshown = unclaimed
            .into_iter()
            .map(|(id, attached)| (id, ended(How::HungUp, attached, machine.now)));
        runs.into_iter().chain(unshown).collect()
    }
}

/// The account's daemon, if it is alive. Its file outlasts it.
pub fn daemon(account: &Account, machine: &Machine) -> Option<Status> {
    let path = account.folder.join("app-server-daemon/daemon.pid");
    let stated: serde_json::Value = files::read_json(&path, 1 << 20).ok()?;
    let pid = stated["pid"].as_u64()?.try_into().ok()?;
    machine.writer(pid, files::modified(&path)?)
}

/// Gives the directory of a thread that has been prompted.
fn directories(account: &Account) -> impl Fn(&SessionId) -> Option<PathBuf> + use<> {
    let state = database::open(&account.folder.join("state_5.sqlite")).ok();
    move |thread| {
        let query = "SELECT cwd FROM threads WHERE id = ?";
        state
            .as_ref()?
            .query_row(query, [thread.as_str()], |row| row.get::<_, String>(0))
            .ok()
            .map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::accounts;
    use crate::agent::codex::{Codex, SPEC};
    use crate::system::machine::{Table, current_boot};

    #[test]
    fn the_daemons_file_counts_only_if_the_process_with_its_pid_wrote_it() {
        let home = tempfile::tempdir().unwrap();
        let account = accounts::in_folder(&Codex, home.path(), home.path());
        let path = home.path().join("app-server-daemon/daemon.pid");
        let is_up = || daemon(&account, &Machine::of_now()).is_some();
        assert!(!is_up());
        let stated = format!(r#"{{"pid": {}}}"#, std::process::id());
        files::replace(&path, stated.as_bytes()).unwrap();
        assert!(is_up());
        let file = files::append_to(&path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert!(!is_up());
    }

    /// A daemon that ends while pfr looks is listed, and has no files.
    #[test]
    fn a_daemon_whose_files_are_hidden_takes_no_thread_from_the_tui_that_holds_it() {
        let machine = Machine::new(current_boot(), Moment::now(), Table::Canned("codex".into()));
        let [own, other] = ["own", "other"].map(|id| SessionId::new(id).unwrap());
        let tui = processes::running(&SPEC, &machine).remove(0);
        let holders = Holders {
            daemons: vec![None],
            tuis: vec![(tui, vec![own.clone()])],
        };
        let account = accounts::with_root(&Codex, "/absent/sessions".as_ref(), "/".as_ref());
        let held = vec![(own.clone(), machine.now), (other.clone(), machine.now)];
        let runs = holders.runs(&account, held, &machine);
        let endings = Vec::from_iter(runs.into_iter().map(|(id, run)| (id, run.how())));
        assert_eq!(endings, [(own, None), (other, Some(How::HungUp))]);
    }
}
