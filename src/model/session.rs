//! A session: one conversation with an agent, however often it has been opened.

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Group, Launch, Loss, Moment, Place, Problem, Reason, Severity, Verdict};

/// Safe as a file name and as an argument: it cannot be taken for a flag or a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(Box<str>);

impl SessionId {
    pub fn new(text: &str) -> Option<Self> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        (starts_well && text.len() <= 255 && text.bytes().all(allowed)).then(|| Self(text.into()))
    }

    /// A hyphenated UUID, in lower case as the agents write it.
    pub fn uuid(text: &str) -> Option<Self> {
        let is_valid = text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();
        is_valid.then(|| Self(text.to_ascii_lowercase().into()))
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

/// Names a session among those of all agents.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub provider: String,
    pub id: SessionId,
}

impl Key {
    pub fn new(provider: &str, id: &SessionId) -> Self {
        let (provider, id) = (provider.into(), id.clone());
        Self { provider, id }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.provider, self.id)
    }
}

/// One of an agent's folders, with its own login, settings and sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub folder: PathBuf,
    pub kind: Folder,
    /// Where the sessions are.
    pub root: PathBuf,
    /// The value of the agent's relocation variable that selects it; none for the default account.
    pub selector: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Folder {
    /// Laid out as the agent lays it out.
    Agents,
    /// Only transcripts: it has no markers, and the agent cannot be pointed at it.
    Transcripts,
}

/// A session as far as a listing tells.
#[derive(Clone, Debug)]
pub struct Stored {
    pub id: SessionId,
    /// Its transcript, or the database that it shares with others.
    pub path: PathBuf,
    pub written: Moment,
    /// Grows with the conversation; in bytes, where that is a file.
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Terminal,
    /// Not in a terminal: print mode, an SDK, a background job, an IDE or a desktop app.
    Headless,
    Subagent,
    /// A pane of the ntm swarm manager, which recovers its own.
    Swarm,
}

/// What a transcript says of its session. Unknown text is empty.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub cwd: String,
    /// The session itself has moved to `cwd`, as into a worktree.
    pub relocated: bool,
    pub title: String,
    /// The last real prompt.
    pub preview: String,
    pub first_prompt: String,
    pub last_reply: String,
    pub branch: String,
    pub model: String,
    pub effort: String,
    pub permission_mode: String,
    /// When it asks before it acts, where that is a setting of its own.
    pub approval: String,
    /// The mode is to be narrower than the recorded one.
    pub is_narrowed: bool,
    /// Where the conversation went, in its agent's terms.
    pub endpoint: String,
    /// It ran with the agent's permission checks off.
    pub bypass: bool,
    /// Its last turn has no end.
    pub interrupted: bool,
    /// That turn was waiting for the user's permission.
    pub was_asking: bool,
    /// The first record's time, as written there.
    pub started_hint: String,
    /// The last record's own time, which no backup tool moves.
    pub last_active: Option<Moment>,
    /// Of its latest run.
    pub origin: Origin,
    /// Nothing was said in it, so there is nothing to resume.
    pub is_blank: bool,
    /// The id under which the conversation went on.
    pub successor: Option<SessionId>,
    /// A plain resume brings back its model, and pinning that would do harm.
    pub restores_settings: bool,
    pub problems: Vec<Problem>,
}

/// A session that has been judged, and read in full to be shown or opened.
#[derive(Clone, Debug)]
pub struct Session {
    pub provider: &'static str,
    pub account: Account,
    pub stored: Stored,
    pub details: Details,
    pub reason: Reason,
    /// Of a lost or maybe session.
    pub loss: Option<Loss>,
    /// When it was lost, if more than timing tells.
    pub lost_at: Option<Moment>,
    /// These three are those of its latest run, where they are known.
    pub opened_at: Option<Moment>,
    pub launch: Option<Launch>,
    pub place: Option<Place>,
    /// The layout around it, if a saved set brings that.
    pub around: Option<Arc<Group>>,
    /// The account's variable as that run, or a saved plan, spelt it.
    pub selector: Option<String>,
    /// Its latest run added nothing to the transcript, which thus tells of an earlier one.
    pub was_idle: bool,
    /// `details.cwd` is the user's choice, not where it was running.
    pub moved: bool,
}

impl Session {
    pub fn id(&self) -> &SessionId {
        &self.stored.id
    }

    pub fn key(&self) -> Key {
        Key::new(self.provider, self.id())
    }

    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    pub fn is_running(&self) -> bool {
        self.verdict() == Verdict::Running
    }

    /// Never a prompt: it can stay in a terminal's command line, which other users can read.
    pub fn tab_title(&self) -> &str {
        let Details {
            title,
            first_prompt,
            preview,
            cwd,
            ..
        } = &self.details;
        let is_prompt = title.is_empty() || title == first_prompt || title == preview;
        if is_prompt {
            cwd.rsplit('/').next().unwrap_or(cwd)
        } else {
            title
        }
    }

    /// What to call it in a list.
    pub fn name(&self) -> &str {
        let names = [&self.details.title, &self.details.preview];
        let name = names.into_iter().find(|name| !name.is_empty());
        name.map_or(self.id().as_str(), String::as_str)
    }

    /// What tells it from others: an untitled Codex thread is named after its folder.
    pub fn label(&self) -> &str {
        let Details {
            title,
            preview,
            cwd,
            ..
        } = &self.details;
        let is_folder = cwd.rsplit('/').next() == Some(title);
        if is_folder && !preview.is_empty() {
            preview
        } else {
            self.name()
        }
    }

    pub fn last_active(&self) -> Moment {
        self.details.last_active.unwrap_or(self.stored.written)
    }
}

/// A session with what it would take to open it.
#[derive(Clone, Debug)]
pub struct Offer {
    pub session: Session,
    /// For people to read, and empty in a draft. What runs is always built afresh.
    pub command: String,
    /// It would come back with its permission checks off.
    pub is_bypass: bool,
    /// Those of its transcript, and all others.
    pub problems: Vec<Problem>,
}

impl Offer {
    /// For a session that is only to be listed. It has the problems of its transcript alone.
    pub fn unexamined(session: Session) -> Self {
        Self {
            command: String::new(),
            is_bypass: false,
            problems: session.details.problems.clone(),
            session,
        }
    }

    pub fn obstacle(&self) -> Option<&Problem> {
        let blocks = |problem: &&Problem| problem.severity == Severity::Blocking;
        self.problems.iter().find(blocks)
    }
}

impl From<Offer> for Session {
    fn from(offer: Offer) -> Self {
        offer.session
    }
}

impl Deref for Offer {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

/// Whether `text` can be the name of a model, effort or mode, and so cannot be a flag.
pub fn is_setting(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-:/@+[]".contains(c);
    text.len() <= 256
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(allowed)
}

pub fn is_directory_name(text: &str) -> bool {
    text.starts_with('/') && !text.contains('\0')
}
