//! A scratch HOME, filled afresh for each case. `fixtures/fuzz/README.md` has the form of the samples.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use rusqlite::types::Value as Column;
use serde_json::Value;
use tempfile::TempDir;

use super::mutate::{Dice, mutate};
use crate::cli::{self, Settings};
use crate::model::{Boot, Moment, ProcessId};
use crate::system::environment::Environment;
use crate::system::machine::{Machine, Table};
use crate::system::process::Status;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
/// 2027-01-02T07:00:00Z, just after the samples end.
const BOOT: u64 = 1_798_873_200;

pub struct Home {
    /// Each path with its bytes.
    files: Vec<(String, Vec<u8>)>,
    /// So many of them, from the first, may be damaged.
    exposed: usize,
    settings: Settings,
    /// Lends its pid, directory and variables to the made-up agent.
    process: Child,
    _folder: TempDir,
}

pub struct Case<'a> {
    pub settings: &'a Settings,
    pub seed: u64,
    /// The files that were damaged; with seed 0, all that could have been.
    pub changed: Vec<PathBuf>,
    /// That of the agent, in the cases in which it still runs.
    pid: Option<u32>,
}

impl Home {
    pub fn new(samples: &[&str]) -> Self {
        // In memory where that can be had, since pfr waits for the disk whenever it saves.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        let folder = folder.unwrap();
        let home = folder.path().canonicalize().unwrap();
        let (project, programs) = (home.join("projects/app"), home.join("projects/bin"));
        for path in [&project, &programs] {
            fs::create_dir_all(path).unwrap();
        }
        for name in ["tmux", "kitty", "wezterm", "zellij", "ps"] {
            let script = format!("{FIXTURES}/fuzz/answer.sh");
            std::os::unix::fs::symlink(script, programs.join(name)).unwrap();
        }
        let environment = Environment::from_iter([
            ("HOME", home.as_path()),
            ("PATH", &programs),
            ("SHELL", "none".as_ref()),
            ("KITTY_LISTEN_ON", "none".as_ref()),
        ]);
        let flags = cli::parse(&["pfr".into()], &environment).unwrap();
        let mut settings = Settings::new(&flags, &environment, "/bin/pfr".as_ref()).unwrap();
        settings.fake_boot = Some(moment(0));
        settings.processes = Table::MadeUp(Vec::new());
        let mut cat = environment.command("/bin/cat");
        Self {
            files: samples.iter().flat_map(|name| sample(name)).collect(),
            exposed: sample(samples[0]).len(),
            process: cat
                .current_dir(project)
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
            settings,
            _folder: folder,
        }
    }

    /// Seed 0 damages nothing.
    pub fn stage(&self, seed: u64, is_shown: bool) -> Case<'_> {
        let home = &self.settings.home;
        for entry in fs::read_dir(home).unwrap().flatten() {
            if entry.file_name() != "projects" {
                let path = entry.path();
                fs::remove_dir_all(&path)
                    .or_else(|_| fs::remove_file(&path))
                    .unwrap();
            }
        }
        let (mut dice, mut files) = (Dice(seed), self.files.clone());
        let mut at = dice.below(self.exposed);
        for _ in 0..[1, 1, 1, 2, 2, 3, 4, 8][dice.below(8)].min(seed) {
            at = [at, at, dice.below(self.exposed)][dice.below(3)];
            let (path, bytes) = &mut files[at];
            let other = &self.files[dice.below(self.files.len())];
            mutate(bytes, &other.1, &mut dice);
            // Ids and pids are read from names too.
            if path.starts_with('.') && dice.below(32) == 0 {
                let mut name = path
                    .split_off(path.rfind('/').map_or(1, |at| at + 1))
                    .into();
                mutate(&mut name, other.0.as_bytes(), &mut dice);
                let name = String::from_utf8_lossy(&name).replace(['/', '\0'], "_");
                *path += &name[..name.floor_char_boundary(150)];
            }
        }
        let pid = (dice.below(3) == 0 && seed != 0).then(|| self.process.id());
        let (home_text, pid_text) = (home.to_str().unwrap(), self.process.id().to_string());
        let places = [
            ("/home/dev", home_text),
            ("-home-dev", &home_text.replace('/', "-")),
            ("4000001", &pid_text),
        ];
        let mut changed = Vec::new();
        for (file, valid) in files.iter().zip(&self.files) {
            if is_shown && file != valid {
                println!("== {}\n{}", file.0, file.1.escape_ascii());
            }
            let name = String::from_utf8(filled_in(file.0.as_bytes(), &places)).unwrap();
            let is_of_this_boot = pid.is_some() && dice.below(4) > 0;
            // Readers keep what they have read until a file's time changes.
            let written = Duration::from_secs(if is_of_this_boot {
                BOOT + 120
            } else {
                BOOT - 20
            }) + Duration::from_nanos(seed % 1_000_000);
            write(&home.join(&name), &filled_in(&file.1, &places), written);
            changed.extend((file != valid || seed == 0).then(|| home.join(name)));
        }
        changed.truncate(self.exposed);
        Case {
            settings: &self.settings,
            seed,
            changed,
            pid,
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        self.process.wait().ok();
    }
}

impl Case<'_> {
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        let bytes = fs::read(self.settings.home.join(path)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn words(&self, path: impl AsRef<Path>) -> Vec<String> {
        self.text(path)
            .split_ascii_whitespace()
            .map(String::from)
            .collect()
    }

    /// Ten minutes after the boot. An agent that runs has the file `argv` for its command line.
    pub fn machine(&self) -> Machine {
        let status = |pid| Status {
            id: ProcessId { pid, start: 7 },
            started: Some(moment(60)),
            parent: 0,
            session_leader: 0,
        };
        let agent = self.pid.map(|pid| (self.words("argv"), status(pid)));
        let agent = agent.filter(|(argv, _)| !argv.is_empty());
        let boot = Boot {
            id: "this-boot".into(),
            time: moment(0),
        };
        Machine::new(boot, moment(600), Table::MadeUp(Vec::from_iter(agent)))
    }
}

fn moment(after_boot: u64) -> Moment {
    ((BOOT + after_boot) as f64).into()
}

fn sample(name: &str) -> Vec<(String, Vec<u8>)> {
    let read = |path: &str| fs::read_to_string(format!("{FIXTURES}/{path}")).expect(path);
    let file = |part: &str| {
        let (heading, text) = part.split_once('\n').unwrap_or((part, ""));
        let (path, start) = match heading.split_once(" < ") {
            Some((path, source)) => (path, read(source)),
            None => (heading, String::new()),
        };
        (path.into(), (start + text).replace('␀', "\0").into())
    };
    let text = format!("\n{}", read(&format!("fuzz/{name}.txt")));
    text.replace("\n== ", "\n\n== ")
        .split("\n== ")
        .skip(1)
        .map(file)
        .collect()
}

fn filled_in(bytes: &[u8], places: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (from, to) in places {
        for at in Vec::from_iter(memchr::memmem::rfind_iter(&bytes, from)) {
            bytes.splice(at..at + from.len(), to.bytes());
        }
    }
    bytes
}

fn write(path: &Path, bytes: &[u8], since_epoch: Duration) {
    let folder = path.parent().unwrap();
    fs::create_dir_all(folder).unwrap();
    match path.extension().and_then(|end| end.to_str()) {
        Some("db" | "sqlite") => write_database(path, &String::from_utf8_lossy(bytes)),
        // A damaged name may be that of a folder.
        _ => drop(fs::write(path, bytes)),
    }
    for path in [path, folder] {
        let file = File::open(path);
        file.and_then(|it| it.set_modified(UNIX_EPOCH + since_epoch))
            .ok();
    }
}

/// A line that is no longer valid is left out.
fn write_database(path: &Path, lines: &str) {
    let database = rusqlite::Connection::open(path).unwrap();
    database
        .execute_batch("PRAGMA synchronous = OFF; BEGIN")
        .unwrap();
    let column = |value: &Value| match value {
        Value::Null => Column::Null,
        Value::String(text) => Column::Text(text.clone()),
        Value::Number(number) => (number.as_i64().map(Column::Integer))
            .unwrap_or(Column::Real(number.as_f64().unwrap_or_default())),
        other => Column::Text(other.to_string()),
    };
    for line in lines.lines() {
        let row: Vec<Value> = serde_json::from_str(line).unwrap_or_default();
        let done = match &row[..] {
            [table, values @ ..] => {
                let marks = vec!["?"; values.len()].join(",");
                let values = rusqlite::params_from_iter(values.iter().map(column));
                database.execute(&format!("INSERT INTO {table} VALUES ({marks})"), values)
            }
            [] => database.execute(line, []),
        };
        done.ok();
    }
    database.execute_batch("COMMIT").unwrap();
}
