//! What every played program shares: its call, its script and the log.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, process, thread};

use crate::protocol::{self, Event, Script};

pub struct Role {
    pub program: String,
    pub args: Vec<String>,
    pub folder: PathBuf,
}

impl Role {
    pub fn from_process() -> Self {
        let mut args = env::args();
        let path = args.next().unwrap();
        Self {
            program: path.rsplit('/').next().unwrap().into(),
            args: args.collect(),
            folder: env::var_os(protocol::FOLDER).expect("run by a test").into(),
        }
    }

    pub fn log(&self, what: &str) {
        let event = Event {
            program: self.program.clone(),
            what: what.into(),
            args: self.args.clone(),
            cwd: env::current_dir().unwrap_or_default(),
            pid: process::id().cast_signed(),
            variables: env::vars_os()
                .filter_map(|(name, value)| {
                    Some((name.into_string().ok()?, value.into_string().ok()?))
                })
                .collect(),
        };
        protocol::append(&self.folder.join(protocol::EVENTS), &event);
    }

    pub fn has(&self, word: &str) -> bool {
        self.args.iter().any(|arg| arg == word)
    }

    /// The argument that follows one of `words`.
    pub fn after(&self, words: &[&str]) -> Option<String> {
        let mut pairs = self.args.windows(2);
        let pair = pairs.find(|pair| words.contains(&pair[0].as_str()))?;
        Some(pair[1].clone())
    }

    /// An agent's folder: the one that `variable` names, else `usual` in the home folder.
    pub fn account(&self, variable: &str, usual: &str) -> PathBuf {
        let usual = || env::home_dir().unwrap().join(usual);
        env::var_os(variable).map_or_else(usual, PathBuf::from)
    }

    /// Plays the script's delays and failure, and returns it for the rest.
    pub fn start_up(&self, session: &str) -> Script {
        let read = |name: &str| fs::read(self.folder.join(format!("{name}.script")));
        let Ok(bytes) = read(session).or_else(|_| read(&self.program)) else {
            return Script::default();
        };
        let script: Script = serde_json::from_slice(&bytes).unwrap();
        thread::sleep(Duration::from_millis(script.slow_ms));
        while script.wait_for.as_ref().is_some_and(|path| !path.exists()) {
            thread::sleep(Duration::from_millis(20));
        }
        let first = fs::File::create_new(self.folder.join(format!("{session}.tried"))).is_ok();
        match &script.error {
            Some(message) if first || !script.recovers => fail(message),
            _ => script,
        }
    }
}

pub fn fresh_session() -> String {
    env::var(protocol::SESSIONS).unwrap_or_else(|_| uuid::Uuid::new_v4().to_string())
}

pub fn login(account: &std::path::Path) -> String {
    fs::read_to_string(account.join(protocol::LOGIN)).unwrap_or_default()
}

pub fn fail(message: &str) -> ! {
    eprintln!("{message}");
    process::exit(1)
}

/// The first file below `folder` whose name has the session's id in it, unless it is empty.
pub fn transcript(folder: PathBuf, id: &str) -> Option<PathBuf> {
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let file = files.find(|file| file.file_name().to_string_lossy().contains(id))?;
    (file.metadata().ok()?.len() > 0).then(|| file.into_path())
}
