//! Reads what `kitty @ ls` prints. kitty calls a group an OS window, and a pane a window.

use serde_json::Value;

use crate::model::{Area, Group, LivePane, Pane, TabLayout};
use crate::terminal::program::program_name;

const WHOLE: Area = Area {
    start: [0, 0],
    size: [1000, 1000],
};

pub fn parse(listing: &str) -> Vec<Group> {
    let group = |window: &Value| Group {
        name: window["id"].to_string(),
        tabs: (0..).zip(list(&window["tabs"])).map(tab).collect(),
        ..Group::default()
    };
    let listing = serde_json::from_str(listing).unwrap_or_default();
    list(&listing).iter().map(group).collect()
}

fn tab((number, tab): (u32, &Value)) -> TabLayout {
    let mut panes: Vec<_> = list(&tab["windows"]).iter().map(pane).collect();
    let mut areas = Vec::new();
    divide(&tab["layout_state"]["pairs"], WHOLE, &mut areas);
    if areas.len() == panes.len() {
        // The pairs number their windows on their own, but in the same order.
        areas.sort_by_key(|(id, _)| *id);
        panes.sort_by_key(|pane| pane.id.parse::<u64>().ok());
        panes
            .iter_mut()
            .zip(areas)
            .for_each(|(pane, (_, area))| pane.area = area);
    }
    let title = text(&tab["title"]);
    TabLayout {
        id: tab["id"].to_string(),
        number: Some(number),
        name: Some(title).filter(|title| panes.iter().all(|pane| pane.live.title != *title)),
        arrangement: text(&tab["layout"]),
        is_active: false,
        panes,
    }
}

fn pane(window: &Value) -> Pane {
    let foreground = &window["foreground_processes"][0];
    let directory = [foreground, window]
        .iter()
        .find_map(|it| it["cwd"].as_str());
    Pane {
        id: window["id"].to_string(),
        directory: directory.unwrap_or_default().into(),
        program: program_name(&text(&foreground["cmdline"][0])).into(),
        live: LivePane {
            pid: window["pid"].as_u64().and_then(|pid| pid.try_into().ok()),
            title: text(&window["title"]),
            ..LivePane::default()
        },
        ..Pane::default()
    }
}

/// A pair is a window's number, or has `one` and `two`. `horizontal` is side by side.
fn divide(pair: &Value, area: Area, areas: &mut Vec<(u64, Area)>) {
    match (&pair["one"], &pair["two"]) {
        (Value::Null, Value::Null) => areas.extend(pair.as_u64().map(|id| (id, area))),
        (only, Value::Null) | (Value::Null, only) => divide(only, area, areas),
        (one, two) => {
            let axis = usize::from(pair["horizontal"] == false);
            let bias = pair["bias"].as_f64().unwrap_or(0.5).clamp(0.0, 1.0);
            let (mut first, mut second) = (area, area);
            first.size[axis] = (f64::from(area.size[axis]) * bias) as u16;
            second.start[axis] = first.end(axis);
            second.size[axis] -= first.size[axis];
            divide(one, first, areas);
            divide(two, second, areas);
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
