//! `pfr save`, and `--saved` of `restore`, `list` and `forget`.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use console::style;
use serde_json::json;

use super::{Context, Exit, restore};
use crate::agent::{self, accounts};
use crate::discover::{Discovery, Found};
use crate::ledger::sets::{self, Member, Set};
use crate::model::{Account, Cause, Key, Loss, Moment, Problem, Reason, Session, Stored};
use crate::open::layout::record;
use crate::system::text;
use crate::{cluster, ui};

pub fn save(context: &Context, name: &str) -> Result<Exit> {
    let (settings, discovery) = (context.settings, context.discover());
    ensure!(
        !discovery.is_blind,
        "nothing was saved; run pfr save outside the sandbox"
    );
    let outcome = cluster::judge(&discovery.evidence());
    let mut sessions = discovery.judged(&outcome, |_, judged| judged.reason == Reason::Running);
    sessions.retain(|session| discovery.wants(session));
    ensure!(
        !sessions.is_empty(),
        "no session is running, so nothing was saved, and no set was replaced"
    );
    let open = record::on_screen(&discovery, &outcome);
    let groups = record::look(&open, settings);
    if !context.flags.dry_run {
        let members = sessions.iter().map(|one| member(one, &discovery)).collect();
        Set::new(members, groups.clone(), &discovery.machine).save(&settings.state_dir, name)?;
        if let Err(error) = record::save(&open, &groups, settings) {
            context.ui.warn(&format!("{error:#}"));
        }
    }
    for session in &sessions {
        ui::print(&row(
            session.provider,
            session.label(),
            &session.details.cwd,
            context,
        ));
    }
    let verb = if context.flags.dry_run {
        "would save"
    } else {
        "saved"
    };
    let next = match name {
        sets::DEFAULT => "after a restart pfr offers them; at any time: pfr restore --saved".into(),
        _ => format!("to bring them back: pfr restore --saved {name}"),
    };
    context
        .ui
        .say(&format!("{verb} {} session(s); {next}", sessions.len()));
    Ok(Exit::Done)
}

fn member(session: &Session, discovery: &Discovery) -> Member {
    let tab = discovery
        .history(&session.key())
        .and_then(|history| history.latest().tab);
    let parent = tab.and_then(|tab| discovery.machine.lineage(tab.pid).nth(1));
    Member {
        key: session.key(),
        title: session.label().into(),
        directory: session.details.cwd.clone(),
        transcript: session.stored.path.to_string_lossy().into(),
        account: session.account.folder.to_string_lossy().into(),
        selector: session.selector.clone(),
        permission_mode: session.details.permission_mode.clone(),
        launch: session.launch.clone(),
        place: session.place.clone(),
        terminal: parent
            .map(|parent| parent.id)
            .filter(|it| it.pid > 1)
            .or(tab),
    }
}

pub fn restore(context: &Context, name: &str, here: bool) -> Result<Exit> {
    let set = sets::load(&context.settings.state_dir, name)?.with_context(|| no_such_set(name))?;
    let account = |member: &Member| {
        let agent = agent::named(&member.key.provider)?;
        let (folder, transcript) = (Path::new(&member.account), Path::new(&member.transcript));
        Some(accounts::recorded(
            agent,
            folder,
            transcript,
            &context.settings.home,
        ))
    };
    let members = set
        .members()
        .filter_map(|member| Some((member, account(member)?)));
    let members: Vec<_> = members.collect();
    let also = members
        .iter()
        .map(|(member, account)| (member.key.provider.as_str(), account.clone()));
    let discovery = context.discover_to_open(&also.collect::<Vec<_>>());
    let outcome = cluster::judge(&discovery.evidence());
    let is_whole = members.len() == set.sessions.len();
    let path = sets::path(&context.settings.state_dir, name);
    for fault in set.faults() {
        let path = text::short_path(&path, &context.settings.home);
        context.ui.warn(&format!(
            "a session of the set is left out ({fault}); mend it in {path}"
        ));
    }
    let current = |key: &Key| {
        let mut named = discovery
            .named(&outcome, |stored| stored.id == key.id)
            .into_iter();
        named.find(|session| session.provider == key.provider)
    };
    let session = |(member, account): (&Member, Account)| {
        let successor = |session: &Session| {
            current(&Key::new(
                session.provider,
                session.details.successor.as_ref()?,
            ))
        };
        let newest = std::iter::successors(current(&member.key), successor)
            .take(16)
            .last();
        let session = newest.or_else(|| without_transcript(member, account))?;
        Some(as_saved(session, member, &set))
    };
    let mut sessions: Vec<_> = members.into_iter().filter_map(session).collect();
    sessions.retain(|it| {
        context
            .settings
            .wants_place(it.provider, Path::new(&it.details.cwd))
    });
    let exit = restore::open(context, &discovery, sessions, here)?;
    Ok(if is_whole { exit } else { Exit::Incomplete })
}

fn without_transcript(member: &Member, account: Account) -> Option<Session> {
    let stored = Stored {
        id: member.key.id.clone(),
        path: member.transcript.clone().into(),
        written: 0.0.into(),
        size: 0,
    };
    let mut session =
        Found::read_unjudged(agent::named(&member.key.provider)?, account.into(), stored);
    session.details.title = text::one_line(&member.title);
    Some(session)
}

fn as_saved(mut session: Session, member: &Member, set: &Set) -> Session {
    if matches!(session.reason, Reason::Running | Reason::NoTerminal { .. }) {
        return session;
    }
    // A later run may have had more access than the one that was saved.
    let (spec, mode) = (agent::of(&session).spec(), member.permission_mode.as_str());
    let is_known =
        ["", &session.details.permission_mode].contains(&mode) || spec.modes.contains(&mode);
    if !spec.narrow(&mut session.details, mode) && !is_known && !spec.modes.is_empty() {
        let (what, modes) = (
            format!("the set's permission_mode {mode:?} cannot be set"),
            spec.modes.join(", "),
        );
        spec.narrow(&mut session.details, spec.modes.get(1).unwrap_or(&""));
        (session.details.problems)
            .push(Problem::warning(what).fix(format!("it is one of {modes}")));
    }
    if !session.details.relocated {
        session.details.cwd.clone_from(&member.directory);
    }
    Session {
        reason: Reason::Saved,
        loss: Some(Loss {
            cause: Cause::Saved,
            at: set.saved_at,
            by: set.saved_at,
            size: set.sessions.len(),
        }),
        lost_at: None,
        opened_at: Some(set.saved_at),
        was_idle: session.last_active() > set.saved_at,
        launch: member.launch.clone(),
        place: member.place.clone(),
        around: set.around(&member.key),
        selector: member.selector.clone(),
        ..session
    }
}

/// With `words`, only their names.
pub fn list(context: &Context, words: bool) -> Result<Exit> {
    let (state_dir, mut listed) = (&context.settings.state_dir, Vec::new());
    for name in sets::names(state_dir) {
        match sets::load(state_dir, &name) {
            Ok(set) => listed.extend(set.map(|set| (name, set))),
            Err(error) => context.ui.warn(&format!("{error:#}")),
        }
    }
    if words {
        listed
            .iter()
            .for_each(|(name, _)| ui::print(&format!("{}\n", text::escaped(name))));
        return Ok(Exit::Done);
    }
    if context.flags.json {
        let session = |it: &Member| json!({"provider": it.key.provider, "session_id": it.key.id, "title": it.title, "cwd": it.directory});
        let set = |(name, set): &(String, Set)| json!({"name": name, "saved_at": set.saved_at, "sessions": Vec::from_iter(set.members().map(session))});
        return ui::print_json(&json!({"sets": Vec::from_iter(listed.iter().map(set))}))
            .map(|()| Exit::Done);
    }
    if listed.is_empty() {
        context
            .ui
            .say("No set is saved; pfr save [NAME] records the running sessions.");
    }
    for (name, set) in &listed {
        let (name, age) = (
            style(text::escaped(name)).bold(),
            text::duration(Moment::now() - set.saved_at),
        );
        ui::print(&format!(
            "{name}  {} session(s), saved {age} ago\n",
            set.members().count()
        ));
        for member in set.members() {
            ui::print(&row(
                &member.key.provider,
                &member.title,
                &member.directory,
                context,
            ));
        }
    }
    Ok(Exit::Done)
}

pub fn forget(context: &Context, name: &str) -> Result<Exit> {
    let state_dir = &context.settings.state_dir;
    ensure!(
        sets::names(state_dir).iter().any(|known| known == name),
        no_such_set(name)
    );
    if !context.flags.dry_run {
        sets::remove(state_dir, name)?;
    }
    let verb = if context.flags.dry_run {
        "would drop"
    } else {
        "dropped"
    };
    context.ui.say(&format!("{verb} the set {name}"));
    Ok(Exit::Done)
}

fn no_such_set(name: &str) -> String {
    format!("no set is saved as {name}; pfr list --saved shows the sets, and pfr save makes one")
}

fn row(provider: &str, title: &str, directory: &str, context: &Context) -> String {
    let folder = text::short_path(Path::new(directory), &context.settings.home);
    let title = ui::cell(&text::one_line(title), 40);
    format!(
        "  {:7} {title}  {}\n",
        text::one_line(provider),
        style(folder).blue()
    )
}
