//! Which tmux server is meant, and how to name it on a command line.

use std::path::{Path, PathBuf};

use crate::system::environment::Environment;
use crate::system::files;

#[derive(PartialEq)]
pub struct Socket {
    /// For one in tmux's own folder, which tmux makes anew after a boot.
    label: Option<String>,
    path: PathBuf,
}

impl Socket {
    /// With no `recorded` path, that of `TMUX` or else the default. A dead server's `TMUX` still counts.
    pub fn new(recorded: &str, environment: &Environment) -> Self {
        let own_folder = format!("tmux-{}", rustix::process::getuid().as_raw());
        let base = environment.path("TMUX_TMPDIR").unwrap_or("/tmp".into());
        let base = base.canonicalize().unwrap_or(base).join(&own_folder);
        let named = Some(recorded).filter(|path| path.starts_with('/'));
        let named = named.or(of_own_server(environment));
        let path = named.map_or(base.join("default"), PathBuf::from);
        let folder = path.parent().unwrap_or(Path::new("/"));
        let is_labelled =
            files::is_same(folder, &base) || (folder.ends_with(own_folder) && !path.exists());
        let label = path.file_name().filter(|_| is_labelled);
        Self {
            path: label.map_or(path.clone(), |label| base.join(label)),
            label: label.map(|label| label.to_string_lossy().into()),
        }
    }

    pub fn path(&self) -> String {
        self.path.to_string_lossy().into()
    }

    /// For a tmux that is called outside any other.
    pub fn flags(&self) -> Vec<String> {
        match self.label.as_deref() {
            Some("default") => Vec::new(),
            Some(label) => vec!["-L".into(), label.into()],
            None => vec!["-S".into(), self.path()],
        }
    }

    /// tmux does not make the folder of a socket that is named by its path.
    pub fn prepare(&self) {
        if let Some(folder) = self.path.parent().filter(|_| self.label.is_none()) {
            files::create_private_folder(folder).ok();
        }
    }
}

/// `TMUX` is the socket, the server's pid and a session's number.
pub fn of_own_server(environment: &Environment) -> Option<&str> {
    environment.get("TMUX")?.rsplitn(3, ',').nth(2)
}
