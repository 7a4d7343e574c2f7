//! Finds the idle shells that sessions may replace.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::tabs::{self, has_outlasted};
use super::wish::Wish;
use crate::cli::Settings;
use crate::model::{Details, Group, Pane, TMUX, TabLayout};
use crate::system::process::Process;
use crate::system::{files, interrupt, repository};
use crate::terminal::idle::{Activity, START_UP, Shells};
use crate::terminal::{self, Handle, Terminal};

/// Why a pane is a session's, the weakest first. The first two count only with `--reuse-panes`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Above,
    InItsDirectory,
    /// Its terminal has brought the pane back, as tmux-resurrect does, or an earlier pfr has.
    Title,
    Position,
    /// The very shell that it ran in.
    Own,
}

pub struct IdlePane {
    pub group: String,
    pub pane: Pane,
    pub handle: Handle,
}

struct Candidate<'a> {
    group: &'a Group,
    tab: &'a TabLayout,
    position: usize,
    shell: u32,
    activity: Activity,
    directory: PathBuf,
    project: PathBuf,
}

/// What is open in the terminal, and for each wish its pane, if it has one.
pub fn find(
    wishes: &mut [Wish],
    terminal: &dyn Terminal,
    settings: &Settings,
) -> (Vec<Group>, Vec<Option<IdlePane>>) {
    let options = &settings.opening.terminal;
    // Asking a graphical terminal is slow, and may need the user's consent.
    let may_matter = |wish: &Wish| wish.driver.name == TMUX || !wish.place.terminal.is_empty();
    if !options.reuse_panes && (options.is_flat || !wishes.iter().any(may_matter)) {
        return (Vec::new(), wishes.iter().map(|_| None).collect());
    }
    let deadline = Instant::now() + START_UP;
    loop {
        let mut groups = terminal.groups();
        if !groups.is_empty() {
            terminal.restore_titles(&mut groups);
        }
        wishes
            .iter_mut()
            .for_each(|wish| tabs::follow_renaming(wish, &groups));
        let mut candidates = candidates(&groups, terminal, settings);
        let may_wait = Instant::now() < deadline && !interrupt::is_requested();
        candidates.retain(|it| may_wait || it.activity == Activity::Idle);
        let chosen = assign(wishes, &candidates, &groups, options.reuse_panes);
        if chosen
            .iter()
            .flatten()
            .all(|it| it.activity == Activity::Idle)
        {
            let pane = |it: &Candidate| IdlePane {
                group: it.group.name.clone(),
                pane: it.tab.panes[it.position].clone(),
                handle: Handle::of(it.group, it.tab, &it.tab.panes[it.position]),
            };
            let panes = chosen.iter().map(|chosen| chosen.map(pane)).collect();
            return (groups, panes);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn candidates<'a>(
    groups: &'a [Group],
    terminal: &dyn Terminal,
    settings: &Settings,
) -> Vec<Candidate<'a>> {
    let shells = std::cell::LazyCell::new(|| Shells::look(&settings.environment));
    let own = terminal::place_of(&settings.environment, std::process::id());
    let is_own_server = ["", &own.server].contains(&terminal.server().as_str());
    let mut candidates = Vec::new();
    for (group, tab) in groups
        .iter()
        .flat_map(|group| group.tabs.iter().map(move |tab| (group, tab)))
    {
        for (position, pane) in tab.panes.iter().enumerate() {
            let is_own = is_own_server && pane.id == own.pane;
            let Some((shell, activity)) = shells.in_pane(&pane.live).filter(|_| !is_own) else {
                continue;
            };
            let told = Some(PathBuf::from(&pane.directory)).filter(|path| path.is_absolute());
            let directory = told
                .or_else(|| Process::of(shell)?.directory())
                .unwrap_or_default();
            let project = repository::project(&directory, &settings.home);
            candidates.push(Candidate {
                group,
                tab,
                position,
                shell,
                activity,
                directory,
                project,
            });
        }
    }
    candidates
}

/// The strongest claims first; equal ones pair up in order.
fn assign<'c, 'g>(
    wishes: &[Wish],
    candidates: &'c [Candidate<'g>],
    groups: &[Group],
    reuses_any: bool,
) -> Vec<Option<&'c Candidate<'g>>> {
    let mut claims = Vec::new();
    for (session, wish) in wishes.iter().enumerate() {
        let has_group =
            !wish.place.tab.is_empty() && groups.iter().any(|it| it.name == wish.place.group);
        for (pane, candidate) in candidates.iter().enumerate() {
            let is_astray = has_group && candidate.group.name != wish.place.group;
            let counts = |claim: &Claim| match claim {
                Claim::Own => true,
                _ => !is_astray && (reuses_any || *claim >= Claim::Title),
            };
            let claim = claim(wish, candidate).filter(counts);
            claims.extend(claim.map(|claim| (Reverse(claim), session, pane)));
        }
    }
    claims.sort();
    let mut chosen = vec![None; wishes.len()];
    for (_, session, pane) in claims {
        if chosen[session].is_none() && !chosen.contains(&Some(pane)) {
            chosen[session] = Some(pane);
        }
    }
    chosen
        .iter()
        .map(|pane| pane.map(|at| &candidates[at]))
        .collect()
}

fn claim(wish: &Wish, candidate: &Candidate) -> Option<Claim> {
    let Candidate {
        group,
        tab,
        position,
        ..
    } = candidate;
    let (session, pane, place) = (wish.session, &tab.panes[*position], &wish.place);
    let is_own = || {
        // A new server gives old ids to other panes, and a marker does not name its server.
        pane.id == place.pane
            && (!place.server.is_empty() || group.name == place.group || group.name.is_empty())
            && has_outlasted(candidate.shell, session.opened_at)
    };
    let recorded = wish
        .around
        .as_ref()
        .and_then(|around| around.find(&session.key()));
    // A shell that was there beside it is a neighbour, even if it has moved up into its position.
    let is_newer = || !has_outlasted(candidate.shell, wish.around.as_ref().and_then(|it| it.seen));
    let is_in_position = recorded.is_some_and(|(own, at)| {
        (&place.group, at) == (&group.name, *position) && tabs::is_copy(own, tab) && is_newer()
    });
    let directory = Path::new(&session.details.cwd);
    let mut above = directory.ancestors();
    match () {
        () if candidate.project != wish.project => None,
        () if is_own() => Some(Claim::Own),
        () if is_in_position => Some(Claim::Position),
        () if has_title_of(pane, &session.details) => Some(Claim::Title),
        () => match above.position(|folder| files::is_same(folder, &candidate.directory))? {
            0 => Some(Claim::InItsDirectory),
            _ => Some(Claim::Above),
        },
    }
}

/// Claude sets `✳ TITLE` and Codex `TITLE | FOLDER`, each with a spinner in front while it is busy.
pub fn has_title_of(pane: &Pane, details: &Details) -> bool {
    let plain = |title: &'_ str| {
        title
            .trim_start_matches(|c: char| !c.is_alphanumeric())
            .to_owned()
    };
    let (shown, own) = (plain(&pane.live.title), plain(&details.title));
    let is_only_its_folder = Path::new(&details.cwd).ends_with(&own);
    !is_only_its_folder
        && shown
            .strip_prefix(&own)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(" | "))
}
