//! The pane titles in tmux-resurrect's last save. Many shells replace them as soon as they start.

use std::path::PathBuf;

use crate::model::Group;
use crate::system::environment::Environment;
use crate::system::files;

/// `configured` is the option `@resurrect-dir`.
pub fn restore_titles(groups: &mut [Group], configured: &str, environment: &Environment) {
    let saved = folder(configured, environment)
        .and_then(|folder| files::read_text(&folder.join("last"), 16 << 20).ok())
        .unwrap_or_default();
    let pane = |line| match Vec::from_iter(str::split(line, '\t'))[..] {
        ["pane", session, window, _, _, _, title, folder, ..] => {
            Some(((session, window), title, folder))
        }
        _ => None,
    };
    let rows = Vec::from_iter(saved.lines().filter_map(pane));
    for window in rows.chunk_by(|a, b| a.0 == b.0) {
        let (session, number) = window[0].0;
        let group = groups.iter_mut().filter(|it| it.name == session);
        let mut tabs = group.flat_map(|group| &mut group.tabs);
        let tab = tabs.find(|tab| tab.number == number.parse().ok());
        for (pane, &(_, title, folder)) in
            tab.into_iter().flat_map(|tab| &mut tab.panes).zip(window)
        {
            // A folder has a `:` before it, and a backslash before its first space.
            if folder.replace("\\ ", " ").strip_prefix(':') == Some(&pane.directory) {
                pane.live.title = title.into();
            }
        }
    }
}

fn folder(configured: &str, environment: &Environment) -> Option<PathBuf> {
    let home = environment.get("HOME")?;
    if !configured.is_empty() {
        let system = rustix::system::uname();
        let host = system.nodename().to_string_lossy();
        let path = configured
            .replace("$HOSTNAME", &host)
            .replace("$HOME", home);
        return Some(path.replacen('~', home, 1).into());
    }
    let data = environment.path("XDG_DATA_HOME");
    let data = data.unwrap_or(format!("{home}/.local/share").into());
    let old = PathBuf::from(home).join(".tmux/resurrect");
    Some(if old.is_dir() {
        old
    } else {
        data.join("tmux/resurrect")
    })
}
