//! Where a session is in its terminal, and the layout around it. A *group* is a tmux session or a
//! graphical window; it holds tabs (tmux's windows), and each of those holds panes.

use serde::{Deserialize, Serialize};

use super::{Key, Moment};

pub const TMUX: &str = "tmux";

/// In its terminal's own terms. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// A driver's name. Empty is some terminal other than tmux.
    pub terminal: String,
    /// The socket at which the terminal can be asked.
    pub server: String,
    pub group: String,
    pub tab: String,
    pub pane: String,
}

impl Place {
    /// From `session:@window.%pane`, or only `%pane`. Empty text is a place outside tmux.
    pub fn in_tmux(text: &str) -> Self {
        let (group, ids) = text.rsplit_once(':').unwrap_or(("", text));
        let (tab, pane) = ids.split_once('.').unwrap_or(("", ids));
        Self {
            terminal: if text.is_empty() { "" } else { TMUX }.into(),
            server: String::new(),
            group: group.into(),
            tab: tab.into(),
            pane: pane.into(),
        }
    }

    /// An agent's marker and its process's variables each tell a part of one place.
    pub fn completed_by(self, other: Self) -> Self {
        let either = |own: String, other| if own.is_empty() { other } else { own };
        match self.terminal.as_str() {
            "" => other,
            // In zellij inside tmux, a marker names the outer pane.
            TMUX if self.server.is_empty() && !["", TMUX].contains(&other.terminal.as_str()) => {
                other
            }
            _ if self.pane != other.pane => self,
            _ => Self {
                server: either(self.server, other.server),
                group: either(self.group, other.group),
                tab: either(self.tab, other.tab),
                ..self
            },
        }
    }
}

/// A group as its terminal has listed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    pub terminal: String,
    pub server: String,
    pub name: String,
    pub seen: Option<Moment>,
    pub tabs: Vec<TabLayout>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TabLayout {
    pub id: String,
    pub number: Option<u32>,
    /// None where the terminal names it after its program.
    pub name: Option<String>,
    /// The terminal's own description of its splits, if it has one.
    pub arrangement: String,
    pub is_active: bool,
    pub panes: Vec<Pane>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pane {
    pub id: String,
    pub directory: String,
    /// The name of what runs in it. Never its arguments, which may hold a key.
    pub program: String,
    pub area: Area,
    pub is_active: bool,
    pub session: Option<Key>,
    #[serde(skip)]
    pub live: LivePane,
}

/// What is of use only while the pane exists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LivePane {
    /// Its first process, or else the terminal device by which that can be found.
    pub pid: Option<u32>,
    pub tty: String,
    pub title: String,
    /// It is dead, or in a mode such as copy mode.
    pub is_unusable: bool,
}

/// In any unit. Each pair is across, then down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Area {
    pub start: [u16; 2],
    pub size: [u16; 2],
}

impl Area {
    pub fn end(&self, axis: usize) -> u16 {
        self.start[axis].saturating_add(self.size[axis])
    }
}

impl Group {
    pub fn panes(&self) -> impl Iterator<Item = &Pane> {
        self.tabs.iter().flat_map(|tab| &tab.panes)
    }

    /// The session's tab, and the position of its pane there.
    pub fn find(&self, session: &Key) -> Option<(&TabLayout, usize)> {
        let is_its = |pane: &Pane| pane.session.as_ref() == Some(session);
        let mut tabs = self.tabs.iter();
        tabs.find_map(|tab| Some((tab, tab.panes.iter().position(is_its)?)))
    }
}

impl TabLayout {
    /// Across and down.
    pub fn size(&self) -> [u16; 2] {
        let end = |axis| self.panes.iter().map(|pane| pane.area.end(axis)).max();
        [0, 1].map(|axis| end(axis).unwrap_or(0))
    }
}
