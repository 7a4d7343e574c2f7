//! An agent unlike the real ones: its sessions are rows of one file, its ids are no UUIDs and differ
//! by case, and its folder is not directly in HOME. It keeps no markers, so only timing tells.

use std::io;

use crate::agent::flags::{Effect, Replay};
use crate::agent::listing::Listing;
use crate::agent::{Agent, Spec};
use crate::model::{Account, Details, Session, SessionId, Stored};

pub struct Rows;

/// From HOME. Each line is `ID TIME`; the last for an id counts.
pub const TABLE: &str = ".local/share/rows/data/table";

const SPEC: Spec = Spec {
    name: "rows",
    program: "rows",
    folder: ".local/share/rows",
    transcripts: "data",
    relocation_variable: "ROWS_HOME",
    package: "rows",
    flags: &[(Effect::Selects, Replay::Never, "--resume=")],
    ..Spec::BARE
};

impl Agent for Rows {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn is_whole_id(&self, id: &SessionId) -> bool {
        id.as_str().starts_with("ses_")
    }

    fn list(&self, account: &Account) -> Listing {
        let path = account.root.join("table");
        let row = |line: &str| {
            let (id, time) = line.split_once(' ')?;
            Some(Stored {
                id: SessionId::new(id)?,
                path: path.clone(),
                written: time.parse::<f64>().ok()?.into(),
                size: 1,
            })
        };
        let table = std::fs::read_to_string(&path).unwrap_or_default();
        Listing {
            sessions: table.lines().filter_map(row).collect(),
            ..Listing::default()
        }
    }

    fn refresh(&self, stored: &Stored) -> Stored {
        stored.clone()
    }

    fn describe(&self, stored: &Stored) -> io::Result<Details> {
        Ok(Details {
            cwd: "/".into(),
            last_active: Some(stored.written),
            ..Details::default()
        })
    }

    fn resume(&self, session: &Session, _: &[String], _: Option<&str>) -> Vec<String> {
        vec!["--resume".into(), session.id().to_string()]
    }
}
