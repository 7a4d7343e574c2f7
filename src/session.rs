//! The validated types that every stage passes on.

use std::fmt;
use std::path::PathBuf;

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};

use crate::system::Time;

/// Safe as a file name and as an argument: it cannot be taken for a flag or a path. Held inline,
/// since a scan compares and hashes tens of thousands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(ArrayString<40>);

impl SessionId {
    pub fn new(text: &str) -> Option<Self> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        let valid =
            text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.bytes().all(allowed);
        ArrayString::from(text).ok().filter(|_| valid).map(Self)
    }

    /// A hyphenated UUID, in lower case as the agents write it.
    pub fn uuid(text: &str) -> Option<Self> {
        let valid = text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();
        let mut id = ArrayString::from(text).ok().filter(|_| valid)?;
        id.make_ascii_lowercase();
        Some(Self(id))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = Self::uuid(&text).or_else(|| Self::new(&text));
        id.ok_or_else(|| format!("{text:?} is not a session id"))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One of an agent's folders, with its own login, settings and sessions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub folder: PathBuf,
    /// Where the transcripts are.
    pub root: PathBuf,
    /// The value of the agent's relocation variable that selects it; none for the default account.
    pub selector: Option<PathBuf>,
}

/// A conversation on disk, as far as a folder listing tells.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub id: SessionId,
    pub path: PathBuf,
    pub mtime: Time,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Terminal,
    /// Never in a terminal: print mode, an SDK, a background job, an IDE or a desktop app.
    Headless,
    Subagent,
}

/// What a transcript says of its session. Unknown text is empty.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Details {
    pub cwd: String,
    /// The session itself has moved to `cwd`, as into a worktree.
    #[serde(skip)]
    pub relocated: bool,
    pub title: String,
    /// The last real prompt.
    pub preview: String,
    #[serde(skip)]
    pub first_prompt: String,
    #[serde(skip)]
    pub last_reply: String,
    pub branch: String,
    pub model: String,
    pub effort: String,
    pub permission_mode: String,
    /// It ran with the agent's permission checks off.
    pub bypass: bool,
    /// It died in mid-turn.
    pub interrupted: bool,
    /// The first record's time, as written there.
    pub started_hint: String,
    /// The last record's own time, which no backup tool moves.
    pub last_active: Option<Time>,
    #[serde(skip)]
    pub origin: Origin,
    /// Nothing was said in it, so there is nothing to resume.
    #[serde(skip)]
    pub is_blank: bool,
    /// A plain resume brings back its settings, and pinning them would do harm.
    pub restores_settings: bool,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
pub struct Problem {
    /// What is wrong; then, after a semicolon, what to do.
    pub text: String,
    /// The session is listed but not opened.
    pub blocks: bool,
    /// It is the account's or the agent's, so other sessions have it too.
    pub is_shared: bool,
}

impl Problem {
    pub fn warning(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            blocks: false,
            is_shared: false,
        }
    }

    pub fn unreadable(error: &std::io::Error) -> Self {
        Self::warning(format!("its transcript could not be read: {error}"))
    }

    pub fn blocking(text: impl Into<String>) -> Self {
        Self {
            blocks: true,
            ..Self::warning(text)
        }
    }

    pub fn shared(text: impl Into<String>) -> Self {
        Self {
            is_shared: true,
            ..Self::warning(text)
        }
    }
}

impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.text
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Lost,
    Maybe,
    Running,
    Closed,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lost => "lost",
            Self::Maybe => "maybe",
            Self::Running => "running",
            Self::Closed => "closed",
        }
    }
}

/// How a session was started, as far as only a live process can tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The flags that come back on resume, each with its values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Vec<String>>,
    /// A flag that limited the agent and whose value is not safe to store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsaved_restriction: Option<String>,
    /// The agent's relocation variable, to the letter: on macOS another spelling is another login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// Its tmux pane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
}

/// Serialises as a session of `--json` and of a plan.
#[derive(Clone, Debug, Serialize)]
pub struct Session {
    pub provider: &'static str,
    #[serde(rename = "session_id")]
    pub id: SessionId,
    pub mtime: Time,
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub details: Details,
    /// For people to read. What runs is always rebuilt from the other fields.
    pub resume_cmd: String,
    pub is_subagent: bool,
    pub is_running: bool,
    pub is_ntm: bool,
    pub verdict: Verdict,
    pub evidence: Vec<String>,
    #[serde(flatten, serialize_with = "account_keys")]
    pub account: Account,
    #[serde(skip)]
    pub launch: Launch,
    /// `details.cwd` is the user's choice, not where it was running.
    #[serde(skip)]
    pub moved: bool,
}

impl Session {
    pub fn new(
        provider: &'static str,
        account: &Account,
        transcript: &Transcript,
        details: Details,
    ) -> Self {
        Self {
            provider,
            id: transcript.id.clone(),
            mtime: transcript.mtime,
            path: transcript.path.clone(),
            is_subagent: details.origin == Origin::Subagent,
            details,
            resume_cmd: String::new(),
            is_running: false,
            is_ntm: false,
            verdict: Verdict::Closed,
            evidence: Vec::new(),
            account: account.clone(),
            launch: Launch::default(),
            moved: false,
        }
    }

    pub fn is(&self, other: &Session) -> bool {
        (self.provider, &self.id) == (other.provider, &other.id)
    }

    /// What to call it in a list or on a tab.
    pub fn name(&self) -> &str {
        let names = [&self.details.title, &self.details.preview];
        let name = names.into_iter().find(|name| !name.is_empty());
        name.map_or(self.id.as_str(), String::as_str)
    }

    pub fn last_active(&self) -> Time {
        self.details.last_active.unwrap_or(self.mtime)
    }

    pub fn obstacle(&self) -> Option<&Problem> {
        self.details.problems.iter().find(|problem| problem.blocks)
    }
}

fn account_keys<S: serde::Serializer>(account: &Account, to: S) -> Result<S::Ok, S::Error> {
    let selector = account.selector.as_deref().unwrap_or("".as_ref());
    to.collect_map([
        ("account", account.folder.to_string_lossy()),
        ("account_selector", selector.to_string_lossy()),
    ])
}

fn lossy_path<S: serde::Serializer>(path: &std::path::Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

/// Whether `text` can be the name of a model, effort or mode, and so cannot be a flag.
pub fn is_setting(text: &str) -> bool {
    text.len() <= 256
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-:/@+[]".contains(c))
}

pub fn is_directory_name(text: &str) -> bool {
    text.starts_with('/') && !text.contains('\0')
}
