//! Reads the `session-metadata.kdl` that each running session keeps up to date in zellij's cache.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Area, Group, LivePane, Pane, TabLayout};
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use crate::system::process::Process;
use crate::system::{MACOS, files};
use crate::terminal::program::program_name;

type Fields<'a> = HashMap<&'a str, &'a str>;

pub fn groups(sessions: &[String], environment: &Environment) -> Vec<Group> {
    let group = |name: &String| Some(parse(name, &metadata(name, environment)?));
    let mut groups = Vec::from_iter(sessions.iter().filter_map(group));
    if !groups.is_empty() {
        add_processes(&mut groups);
    }
    groups
}

/// Each version of zellij has a folder of its own.
fn metadata(session: &str, environment: &Environment) -> Option<String> {
    let home = environment.path("HOME")?;
    let cache = environment.path("XDG_CACHE_HOME");
    let of_linux = cache.unwrap_or(home.join(".cache")).join("zellij");
    let of_macos = MACOS.then(|| home.join("Library/Caches/org.Zellij-Contributors.Zellij"));
    let folders = of_macos.into_iter().chain([of_linux]);
    let versions = folders.flat_map(std::fs::read_dir).flatten().flatten();
    let file = format!("session_info/{session}/session-metadata.kdl");
    let paths = versions.map(|version| version.path().join(&file));
    files::read_text(&paths.max_by_key(|path| files::modified(path))?, 16 << 20).ok()
}

fn parse(session: &str, text: &str) -> Group {
    let number =
        |fields: &Fields, name| fields.get(name).map_or(0u16, |it| it.parse().unwrap_or(0));
    let (mut panes, untiled) = (
        nodes(text, "pane {"),
        ["is_plugin", "is_floating", "is_suppressed"],
    );
    panes.retain(|pane| untiled.iter().all(|name| pane.get(name) != Some(&"true")));
    let pane = |fields: &Fields| Pane {
        id: format!("{session}/{}", number(fields, "id")),
        area: Area {
            start: ["pane_x", "pane_y"].map(|name| number(fields, name)),
            size: ["pane_columns", "pane_rows"].map(|name| number(fields, name)),
        },
        // Nothing can be typed into it.
        live: LivePane {
            is_unusable: true,
            ..LivePane::default()
        },
        ..Pane::default()
    };
    let tab = |fields: Fields| {
        let position = number(&fields, "position");
        let own = panes
            .iter()
            .filter(|pane| number(pane, "tab_position") == position);
        let panes: Vec<_> = own.map(pane).collect();
        Some(TabLayout {
            // A tab has no id, and its position moves when another closes.
            id: panes.first()?.id.clone(),
            number: Some(position.into()),
            name: fields
                .get("name")
                .and_then(|name| serde_json::from_str(name).ok()),
            panes,
            ..TabLayout::default()
        })
    };
    Group {
        name: session.into(),
        tabs: nodes(text, "tab {").into_iter().filter_map(tab).collect(),
        ..Group::default()
    }
}

/// zellij writes each field of a node on a line of its own.
fn nodes<'a>(text: &'a str, opening: &str) -> Vec<Fields<'a>> {
    let (mut lines, mut nodes) = (text.lines().map(str::trim), Vec::new());
    while lines.any(|line| line == opening) {
        let fields = lines.by_ref().take_while(|line| *line != "}");
        nodes.push(fields.filter_map(|line| line.split_once(' ')).collect());
    }
    nodes
}

/// The file has no directory or pid. A pane's process is a child of a server, and has its id in a variable.
fn add_processes(groups: &mut [Group]) {
    let machine = Machine::of_now();
    let all = || machine.processes().iter();
    let parents =
        Vec::from_iter(all().filter_map(|it| Some((machine.status(it.pid?)?.parent, it))));
    let children = |of: &Process| {
        let own = parents.iter().filter(|(parent, _)| Some(*parent) == of.pid);
        Vec::from_iter(own.map(|(_, child)| *child))
    };
    let servers = all().filter(|it| Path::new(&it.argv[0]).ends_with("zellij"));
    for first in servers.flat_map(children) {
        let id = super::place(&first.environment()).unwrap_or_default().pane;
        let tabs = groups.iter_mut().flat_map(|group| &mut group.tabs);
        if let Some(pane) = tabs.flat_map(|tab| &mut tab.panes).find(|it| it.id == id) {
            let foreground = children(first).pop().unwrap_or(first);
            let directory = foreground.directory().unwrap_or_default();
            pane.directory = directory.to_string_lossy().into();
            pane.program = program_name(&foreground.argv[0]).into();
            pane.live.pid = first.pid;
        }
    }
}
