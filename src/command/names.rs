//! Finds the sessions that the user names: by row, id, folder, branch, or words of a title.

use std::cell::LazyCell;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::Context;
use super::last_list::LastList;
use crate::agent::Depth;
use crate::cli::Naming;
use crate::cluster::{self, Outcome};
use crate::discover::Discovery;
use crate::model::{Cause, Key, Session, SessionId, Stored, Verdict};
use crate::system::{files, repository, text};

/// Shorter text is never the start of an id.
const LEAST_PREFIX: usize = 4;
const MATCHES_SHOWN: usize = 12;

struct Resolver<'a> {
    context: &'a Context<'a>,
    discovery: &'a Discovery<'a>,
    outcome: Outcome,
    /// The lost, maybe and running sessions that the flags ask for.
    current: Vec<Session>,
}

/// `--all` with no name is every lost and maybe session.
pub fn resolve(context: &Context, discovery: &Discovery, naming: &Naming) -> Result<Vec<Session>> {
    let names: Vec<_> = naming.names.iter().map(|name| name.trim()).collect();
    ensure!(
        !names.contains(&""),
        "an empty name names no session; see pfr list"
    );
    let outcome = cluster::judge(&discovery.evidence());
    let mut current = discovery.judged(&outcome, |_, judged| {
        judged.reason.verdict() != Verdict::Closed
    });
    current.retain(|session| discovery.wants(session));
    let resolver = Resolver {
        context,
        discovery,
        outcome,
        current,
    };
    let offered = resolver.current.iter().filter(|it| !it.is_running());
    let mut sessions = match names[..] {
        _ if naming.last => Some(latest_loss(offered))
            .filter(|it| !it.is_empty())
            .context(
                "nothing was lost or closed lately; pfr list --all shows the older sessions",
            )?,
        [] => offered.cloned().collect(),
        _ => resolver.each(&names, naming.all)?,
    };
    let mut seen = std::collections::HashSet::new();
    sessions.retain(|session| seen.insert(session.key()));
    Ok(sessions)
}

impl Resolver<'_> {
    fn each(&self, names: &[&str], all: bool) -> Result<Vec<Session>> {
        let list = LazyCell::new(|| LastList::load(self.context.settings));
        let rows = |name: &str| {
            rows(name, || list.count())
                .filter(|it| *it.end() <= list.count() || !self.is_a_place(name))
        };
        let is_id = |name: &&str| {
            let mut stored = self.discovery.surveys.iter().flat_map(|it| &it.sessions);
            stored.any(|stored| has_prefix(&stored.id, name))
        };
        let (ids, words): (Vec<_>, Vec<_>) = names.iter().copied().partition(is_id);
        let phrase = words.join(" ");
        // Only a name that fits nothing current is worth reading the whole history for.
        let history = LazyCell::new(|| match all {
            true => Vec::new(),
            false if names == [&phrase] => self.search_history(names),
            false => self.search_history(&[names, &[&phrase]].concat()),
        });

        // Several words narrow each other down if they can, and else each names some by itself.
        let is_exact = |name: &&str| rows(name).is_some() || self.is_a_place(name);
        let is_settled =
            |name: &&str| is_exact(name) || self.with_words(name, &self.current).count() == 1;
        let mut sessions = if words.len() < 2 {
            Vec::new()
        } else if words.iter().all(is_exact) {
            let is_in_all = |it: &&Session| words.iter().all(|name| self.is_in(name, it));
            lost_among(self.current.iter().filter(is_in_all), all)
        } else {
            match self.by_words(&phrase, all, &self.current)? {
                None if !words.iter().all(is_settled) => self.by_words(&phrase, all, &history)?,
                found => found,
            }
            .unwrap_or_default()
        };
        for name in if sessions.is_empty() { names } else { &ids } {
            let found = if let Some(rows) = rows(name) {
                Some(self.in_rows(rows, &list)?)
            } else if let Some(found) = self.exactly(name, all)? {
                Some(found)
            } else if let Some(found) = self.by_words(name, all, &self.current)? {
                Some(found)
            } else {
                self.by_words(name, all, &history)?
            };
            let kind = if all { "lost session" } else { "session" };
            let nothing = || format!("no {kind} matches {name:?}; see pfr list --all");
            sessions.extend(found.with_context(nothing)?);
        }
        Ok(sessions)
    }

    fn in_rows(&self, rows: RangeInclusive<usize>, list: &LastList) -> Result<Vec<Session>> {
        let keys = rows.map(|row| list.row(row)).collect::<Result<Vec<_>>>()?;
        let is_named = |stored: &Stored| keys.iter().any(|key| key.id == stored.id);
        let found = self.discovery.named(&self.outcome, is_named);
        let session = |key: &Key| {
            let session = found.iter().find(|session| session.key() == *key);
            (session.cloned()).with_context(|| format!("{key} is gone since the last list"))
        };
        keys.iter().map(session).collect()
    }

    /// The sessions that have the words of one of `names`, until each name has too many to show.
    fn search_history(&self, names: &[&str]) -> Vec<Session> {
        let (mut found, mut room) = (Vec::new(), vec![MATCHES_SHOWN + 1; names.len()]);
        for page in self.discovery.pages(&self.outcome, Depth::Row) {
            for (name, room) in names.iter().zip(&mut room) {
                let before = found.len();
                found.extend(self.with_words(name, &page).take(*room).cloned());
                *room -= found.len() - before;
            }
            if room.iter().all(|room| *room == 0) {
                break;
            }
        }
        let is_found = |stored: &Stored| found.iter().any(|it| *it.id() == stored.id);
        self.discovery.named(&self.outcome, is_found)
    }

    fn is_a_place(&self, name: &str) -> bool {
        self.current.iter().any(|it| self.is_in(name, it))
    }

    fn exactly(&self, name: &str, all: bool) -> Result<Option<Vec<Session>>> {
        let found = self
            .discovery
            .named(&self.outcome, |stored| has_prefix(&stored.id, name));
        let group = self.in_folder_or_branch(name, all);
        if !group.is_empty()
            && found
                .iter()
                .all(|session| session.verdict() > Verdict::Maybe)
        {
            return Ok(Some(group));
        }
        ensure!(
            !is_path(name),
            "no lost session is in or under {name}; see pfr list"
        );
        self.the_one(name, found)
    }

    /// From a folder with no session of its own, a path stands for its repository.
    fn in_folder_or_branch(&self, name: &str, all: bool) -> Vec<Session> {
        let there =
            |name: &str| Vec::from_iter(self.current.iter().filter(|it| self.is_in(name, it)));
        let mut found = there(name);
        if found.is_empty() && is_path(name) && self.path(name).is_dir() {
            let project = repository::project(&self.path(name), &self.context.settings.home);
            found = there(&project.to_string_lossy());
        } else if all && !is_path(name) {
            found.extend(self.with_words(name, &self.current));
        }
        match lost_among(found.iter().copied(), all) {
            lost if lost.is_empty() && !all => found
                .into_iter()
                .filter(|it| it.is_running())
                .cloned()
                .collect(),
            lost => lost,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = files::with_home(Path::new(name), &self.context.settings.home);
        std::path::absolute(path).unwrap_or_default()
    }

    /// By a path, or by the whole name of a folder, a repository or a branch.
    fn is_in(&self, name: &str, session: &Session) -> bool {
        let (directory, path) = (Path::new(&session.details.cwd), self.path(name));
        let is_called_so = |folder: &Path| {
            folder
                .file_name()
                .is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        directory.ancestors().any(|it| files::is_same(it, &path))
            || is_called_so(directory)
            || is_called_so(&repository::project(directory, &self.context.settings.home))
            || session.details.branch == name
    }

    fn with_words<'s>(
        &self,
        words: &str,
        among: &'s [Session],
    ) -> impl Iterator<Item = &'s Session> + Clone {
        let words = words.to_lowercase();
        let has_words = move |session: &&Session| {
            let folder =
                text::short_path(Path::new(&session.details.cwd), &self.context.settings.home);
            let haystack =
                format!("{} {} {folder}", session.name(), session.label()).to_lowercase();
            // A number in a title is no match for one of its digits.
            let has = |word: &str| match word.parse::<u64>() {
                Ok(_) => haystack
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|own| own == word),
                Err(_) => haystack.contains(word),
            };
            words.split_whitespace().all(has)
        };
        among.iter().filter(has_words)
    }

    fn by_words(&self, words: &str, all: bool, among: &[Session]) -> Result<Option<Vec<Session>>> {
        let fits = self.with_words(words, among);
        match all {
            true => Ok(Some(lost_among(fits, all)).filter(|found| !found.is_empty())),
            false => self.the_one(words, fits.cloned().collect()),
        }
    }

    /// A session on offer hides running ones of the same name, and those hide closed ones.
    fn the_one(&self, name: &str, mut found: Vec<Session>) -> Result<Option<Vec<Session>>> {
        let rank = |session: &Session| session.verdict().max(Verdict::Maybe);
        let first = found.iter().map(rank).min();
        found.retain(|session| Some(rank(session)) == first);
        if found.len() < 2 {
            return Ok(first.map(|_| found));
        }
        for session in found.iter().take(MATCHES_SHOWN) {
            let folder =
                text::short_path(Path::new(&session.details.cwd), &self.context.settings.home);
            let title = text::excerpt(session.label(), 50);
            self.context.ui.say(&format!(
                "{}  {}  {title}  {folder}",
                session.id(),
                session.provider
            ));
        }
        let every = if first == Some(Verdict::Maybe) {
            ", or add --all for every lost one"
        } else {
            ""
        };
        let count = match found.len() {
            count @ ..=MATCHES_SHOWN => count.to_string(),
            _ => format!("more than {MATCHES_SHOWN}"),
        };
        bail!("{name:?} is ambiguous: it matches {count} sessions; name one by its id{every}")
    }
}

/// Those that are lost; else the maybe ones: `all`, or the last that went together.
fn lost_among<'a>(sessions: impl Iterator<Item = &'a Session> + Clone, all: bool) -> Vec<Session> {
    let lost = Vec::from_iter(
        sessions
            .clone()
            .filter(|it| it.verdict() == Verdict::Lost)
            .cloned(),
    );
    match (lost.is_empty(), all) {
        (false, _) => lost,
        (true, false) => latest_loss(sessions),
        (true, true) => sessions
            .filter(|it| it.verdict() == Verdict::Maybe)
            .cloned()
            .collect(),
    }
}

/// One of which nothing is known but its last write counts only if there is no other.
fn latest_loss<'a>(sessions: impl Iterator<Item = &'a Session> + Clone) -> Vec<Session> {
    let offered = sessions.filter(|it| it.verdict() <= Verdict::Maybe && it.loss.is_some());
    let losses = offered.clone().filter_map(|session| session.loss);
    let latest = losses.max_by_key(|loss| (loss.cause != Cause::Unknown, loss.by, loss.at));
    offered
        .filter(|session| session.loss == latest)
        .cloned()
        .collect()
}

/// As `2` or `2-5`. A longer number may be the start of an id, unless the list is that long.
fn rows(name: &str, listed: impl Fn() -> usize) -> Option<RangeInclusive<usize>> {
    let (first, last) = name.split_once('-').unwrap_or((name, name));
    let number = |text: &str| {
        let number: usize = text.parse().ok()?;
        (text.len() < LEAST_PREFIX || (number <= listed() && !text.starts_with('0')))
            .then_some(number)
    };
    Some(number(first)?..=number(last)?).filter(|rows| !rows.is_empty())
}

fn is_path(name: &str) -> bool {
    [".", "..", "~"].contains(&name)
        || ["/", "./", "../", "~/"]
            .iter()
            .any(|start| name.starts_with(start))
}

fn has_prefix(id: &SessionId, name: &str) -> bool {
    name.len() >= LEAST_PREFIX
        && id
            .as_str()
            .get(..name.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(name))
}
