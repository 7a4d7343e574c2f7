//! Mistral Vibe. A session is the folder `logs/session/unified/<id>/`.

mod leases;
mod session;

use std::io;

use super::flags::Effect::*;
use super::flags::Replay::{Always, Never};
use super::flags::Table;
use super::folders::Layout;
use super::listing::Listing;
use super::{Agent, Baseline, Marked, Readiness, Reading, RecordedLaunch, Scan, Spec};
use crate::model::{Account, Details, Run, Session, SessionId, Stored};
use crate::system::machine::Machine;

pub struct Vibe;

const SPEC: Spec = Spec {
    name: "vibe",
    program: "vibe",
    other_programs: &["/vibe-rs"],
    folder: ".vibe",
    transcripts: "logs/session/unified",
    markers: Some(leases::FOLDER),
    relocation_variable: "VIBE_HOME",
    package: "mistral-vibe",
    credentials: &["MISTRAL_API_KEY"],
    flags: FLAGS,
    ..Spec::BARE
};

#[rustfmt::skip]
const FLAGS: Table = &[
    (Restricts, Always, "--enabled-tools= --disabled-tools="),
    (Mode(&["ask"]), Never, "--agent="),
    (Grants, Always, "--add-dir="),
    (Grants, Never, "--trust --smart-approve"),
    (Bypass, Never, "--auto-approve|--yolo"),
    (Selects, Never, "--resume? --continue|-c --prompt|-p? --prompt-file= --workdir= --worktree? --setup --check-upgrade \
        --output= --output-dir= --max-turns= --max-price= --max-tokens= --time-limit="),
];

const LAYOUT: Layout = Layout {
    depth: 1,
    id: SessionId::uuid,
    file: "meta.json",
};

impl Agent for Vibe {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn list(&self, account: &Account) -> Listing {
        LAYOUT.list(&account.root)
    }

    fn describe(&self, meta: &Stored) -> io::Result<Details> {
        session::describe(&meta.path)
    }

    fn markers(&self, account: &Account, machine: &Machine) -> Marked {
        leases::markers(account, machine)
    }

    fn runs(&self, scan: &Scan) -> Vec<(SessionId, Run)> {
        leases::exits(scan)
    }

    /// Vibe restores the session's agent, which is its permission mode, whatever `--agent` says.
    /// No prompt is passed: where a resume fails, Vibe carries on in a blank session.
    fn resume(&self, session: &Session, kept: &[String], _prompt: Option<&str>) -> Vec<String> {
        [&["--resume".into(), session.id().to_string()], kept].concat()
    }

    /// It has no flag for the model, and a resume takes the default one.
    fn recorded_launch(&self, session: &Session, _: Reading) -> RecordedLaunch {
        let model = Some(session.details.model.clone()).filter(|model| !model.is_empty());
        RecordedLaunch {
            variables: Vec::from_iter(model.map(|model| ("VIBE_ACTIVE_MODEL".into(), model))),
            ..RecordedLaunch::default()
        }
    }

    fn readiness(&self, session: &Session, launch: &Baseline, machine: &Machine) -> Readiness {
        leases::markers(&session.account, machine).readiness(session.id(), launch)
    }
}
