//! The plain types that every stage passes on. Nothing here reads or writes.

mod check;
mod loss;
mod place;
mod problem;
mod run;
mod session;
pub mod time;

pub use self::check::{Check, Health};
pub use self::loss::{Cause, Confidence, Level, Loss, Mode, Reason, Summary, Timing, Verdict};
pub use self::place::{Area, Group, LivePane, Pane, Place, TMUX, TabLayout};
pub use self::problem::{Problem, Severity};
pub use self::run::{
    Boot, Choice, Doubt, Elsewhere, End, History, How, Launch, ProcessId, Proof, Run, Source,
    Variables, unless_damaged,
};
pub use self::session::{
    Account, Details, Folder, Key, Offer, Origin, Session, SessionId, Stored, is_directory_name,
    is_setting,
};
pub use self::time::{Moment, Span};
