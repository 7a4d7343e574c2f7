//! Reads the `session-metadata.kdl` that each running session keeps up to date in zellij's cache.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Area, Group, LivePane, Pane, TabLayout};
use crate::system::environment::Environment;
use crate::system::machine::Machine;
use crate::system::process::Process;
use crate::system::{MACOS, files};

type Fields<'a> = HashMap<&'a str, &'a str>;

pub fn groups(sessions: &[String], environment: &Environment) -> Vec<Group> {
    let mut groups = Vec::from_iter(
        sessions
            .iter()
            .filter_map(|name| Some(parse(name, &metadata(name, environment)?))),
    );
    if !groups.is_empty() {
        add_processes(&mut groups);
    }
    groups
}

/// Each version of zellij has a folder of its own.
fn metadata(session: &str, environment: &Environment) -> Option<String> {
    let home = environment.path("HOME")?;
    let of_linux = environment
        .path("XDG_CACHE_HOME")
        .unwrap_or(home.join(".cache"))
        .join("zellij");
    let of_macos = MACOS.then(|| home.join("Library/Caches/org.Zellij-Contributors.Zellij"));
    let versions = of_macos
        .into_iter()
        .chain([of_linux])
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let paths = versions.map(|version| {
        version
            .path()
            .join("session_info")
            .join(session)
            .join("session-metadata.kdl")
    });
    files::read_text(&paths.max_by_key(|path| files::modified(path))?, 16 << 20).ok()
}

fn parse(session: &str, text: &str) -> Group {
    let number = |fields: &Fields, name| {
        fields
            .get(name)
            .and_then(|it| it.parse().ok())
            .unwrap_or(0u16)
    };
    let is = |fields: &Fields, name| fields.get(name) == Some(&"true");
    let mut panes = nodes(text, "pane {");
    panes.retain(|pane| {
        !["is_plugin", "is_floating", "is_suppressed"]
            .iter()
            .any(|name| is(pane, name))
    });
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
    let name = |process: &Process| {
        Path::new(&process.argv[0])
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let parents = machine
        .processes()
        .iter()
        .filter_map(|it| Some((machine.status(it.pid?)?.parent, it)));
    let parents: Vec<_> = parents.collect();
    let children = |of: Option<u32>| {
        parents
            .iter()
            .filter(move |it| Some(it.0) == of)
            .map(|it| it.1)
    };
    let servers = machine.processes().iter().filter(|it| name(it) == "zellij");
    for first in servers.flat_map(|server| children(server.pid)) {
        let id = super::place(&first.environment()).unwrap_or_default().pane;
        let tabs = groups.iter_mut().flat_map(|group| &mut group.tabs);
        for pane in tabs
            .flat_map(|tab| &mut tab.panes)
            .filter(|pane| pane.id == id)
        {
            let foreground = children(first.pid).next_back().unwrap_or(first);
            pane.directory = foreground
                .directory()
                .unwrap_or_default()
                .to_string_lossy()
                .into();
            pane.program = name(foreground)
                .split(' ')
                .next()
                .unwrap_or_default()
                .into();
            pane.live.pid = first.pid;
        }
    }
}
