//! Installs, spoils and observes the fake terminals.

#[path = "../../stand_in/terminals/record.rs"]
mod record;

use record::OpenedTab;
pub use record::{Fault, Quirks};

use super::*;

impl TestEnv {
    /// Installs every fake terminal, each of them running, and makes pfr use `driver`.
    pub fn terminal(&mut self, driver: &str) -> &mut Self {
        self.install(&["tmux", "ghostty", "kitty", "wezterm", "osascript"]);
        let socket = self.root.join("kitty-socket");
        write(&socket, "");
        self.set("KITTY_LISTEN_ON", format!("unix:{}", socket.display()));
        self.set("PFR_DRIVER", driver)
    }

    pub fn quirks(&self, quirks: Quirks) {
        let path = self.root.join("stand-in").join(record::QUIRKS);
        write(&path, serde_json::to_vec(&quirks).unwrap());
    }

    /// Makes every opening of a tab go wrong in this way.
    pub fn fault(&self, fault: Fault) {
        self.quirks(Quirks {
            fault: Some(fault),
            ..Quirks::default()
        });
    }

    /// In the order of opening.
    pub fn tabs(&self) -> Vec<OpenedTab> {
        record::tabs(&self.root.join("stand-in"))
    }

    /// Of the tab at this index of [`Self::tabs`].
    pub fn screen(&self, index: usize) -> String {
        record::screen(&self.root.join("stand-in"), &(index + 1).to_string()).unwrap()
    }
}
