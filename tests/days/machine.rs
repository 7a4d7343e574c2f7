//! A scratch home folder with a clock of its own. Agents leave in it the files that the real ones
//! leave, and pfr looks at it through its own readers and ledger.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::rows;
use crate::agent::{self, HookEvent};
use crate::cli::{self, Settings};
use crate::discover::{self, Discovery, Observer};
use crate::model::{Boot, How, Key, Moment, ProcessId, SessionId};
use crate::system::MACOS;
use crate::system::environment::Environment;
use crate::system::machine::{Machine, Table};
use crate::system::process::Status;

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Claude,
    /// Without its daemon, and so without a log.
    Codex,
    Rows,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Quit,
    Signal,
    Kill,
}

pub struct Tab {
    pub key: Key,
    pub program: Program,
    process: Option<Process>,
    first_start: Option<f64>,
    /// Of its runs so far.
    duration: f64,
}

struct Process {
    pid: u32,
    started: f64,
    lock: Option<File>,
}

pub struct Computer {
    pub now: f64,
    pub tabs: Vec<Tab>,
    pub has_hook: bool,
    /// How far the clock is off, for pfr alone.
    pub clock_error: f64,
    pub settings: Settings,
    /// The current one last.
    pub boots: Vec<f64>,
    next_pid: u32,
    home: TempDir,
}

impl Computer {
    pub fn new() -> Self {
        // In memory, where a sync costs nothing.
        let home = TempDir::new_in(if cfg!(target_os = "linux") {
            "/dev/shm"
        } else {
            "/tmp"
        })
        .unwrap();
        let variables = [("HOME", home.path())];
        let environment = Environment::from_iter(variables);
        let flags = cli::parse(&["pfr".into()], &environment).unwrap();
        let now = 1.79e9;
        Self {
            now,
            tabs: Vec::new(),
            has_hook: false,
            clock_error: 0.0,
            settings: Settings::new(&flags, &environment, Path::new("/bin/pfr")).unwrap(),
            boots: vec![now - HOUR],
            // No real process has a pid this high.
            next_pid: 1 << 22,
            home,
        }
    }

    pub fn open_tabs(&self) -> Vec<usize> {
        (0..self.tabs.len())
            .filter(|&tab| self.tabs[tab].process.is_some())
            .collect()
    }

    /// An open Claude touches its transcript every hour.
    pub fn wait(&mut self, seconds: f64) {
        let before = self.now;
        self.now += seconds;
        for tab in self
            .tabs
            .iter()
            .filter(|tab| tab.program == Program::Claude)
        {
            let ticks = tab
                .process
                .iter()
                .map(|process| self.now - (self.now - process.started) % HOUR);
            ticks
                .filter(|&tick| tick > before)
                .for_each(|tick| touch(&self.transcript(tab), tick));
        }
    }

    pub fn boot(&mut self) {
        self.boots.push(self.now);
        self.now += 40.0;
    }

    pub fn new_session(&mut self, program: Program) -> usize {
        let number = self.tabs.len();
        let (provider, id) = match program {
            Program::Claude => ("claude", uuid(number)),
            Program::Codex => ("codex", uuid(number)),
            Program::Rows => (
                "rows",
                format!("ses_{}{}", number / 2, ["a", "A"][number % 2]),
            ),
        };
        let key = Key::new(provider, &SessionId::new(&id).unwrap());
        self.tabs.push(Tab {
            key,
            program,
            process: None,
            first_start: None,
            duration: 0.0,
        });
        if program == Program::Codex {
            append(
                &self.transcript(&self.tabs[number]),
                codex_meta(&id, "cli", self.now),
                self.now,
            );
        }
        self.start(number);
        self.prompt(number);
        number
    }

    pub fn start(&mut self, tab: usize) {
        self.sweep(self.tabs[tab].program);
        self.next_pid += 1;
        let (pid, now, id) = (self.next_pid, self.now, self.tabs[tab].key.id.clone());
        self.tabs[tab].process = Some(Process {
            pid,
            started: now,
            lock: None,
        });
        let Some(marker) = self.marker(&self.tabs[tab]) else {
            return;
        };
        if self.tabs[tab].program == Program::Claude {
            let start = if MACOS {
                utc(now).format("%a %b %e %T %Y").to_string()
            } else {
                (now as u64).to_string()
            };
            let entry = json!({"pid": pid, "sessionId": id, "cwd": "/", "startedAt": milliseconds(now), "procStart": start, "entrypoint": "cli", "status": "idle"});
            append(&marker, entry, now);
            Some(self.transcript(&self.tabs[tab]))
                .filter(|path| path.exists())
                .inspect(|path| touch(path, now));
            self.hook(tab, None);
        } else {
            append(&marker, "", now);
            append(
                &self.path(&format!(".codex/tui-thread-reference-capabilities/{id}")),
                "",
                now,
            );
            let lock = File::open(&marker).unwrap();
            lock.lock().unwrap();
            self.tabs[tab].process = Some(Process {
                pid,
                started: now,
                lock: Some(lock),
            });
        }
    }

    pub fn prompt(&mut self, tab: usize) {
        self.wait(5.0);
        let (tab, time) = (&self.tabs[tab], utc(self.now).to_rfc3339());
        let record = match tab.program {
            Program::Claude => claude_prompt("cli", self.now).to_string(),
            Program::Codex => format!(
                r#"{{"timestamp":"{time}","type":"event_msg","payload":{{"type":"user_message","message":"go on"}}}}"#
            ),
            Program::Rows => format!("{} {}", tab.key.id, self.now),
        };
        append(&self.transcript(tab), record, self.now);
        let typed = match tab.program {
            Program::Claude => {
                json!({"display": "go on", "timestamp": milliseconds(self.now), "sessionId": tab.key.id})
            }
            _ => json!({"text": "go on", "ts": self.now as u64, "session_id": tab.key.id}),
        };
        if tab.program != Program::Rows {
            append(
                &self.path(&format!(".{}/history.jsonl", tab.key.provider)),
                typed,
                self.now,
            );
        }
    }

    pub fn end(&mut self, number: usize, ending: Ending) {
        let (now, marker) = (self.now, self.marker(&self.tabs[number]));
        let started = self.tabs[number].process.as_ref().unwrap().started;
        let program = self.tabs[number].program;
        if program == Program::Claude && ending != Ending::Kill {
            // Only exit records carry these on, so a killed run is in neither.
            self.tabs[number].first_start.get_or_insert(started);
            self.tabs[number].duration += now - started;
            let tab = &self.tabs[number];
            if ending == Ending::Quit {
                append(
                    &self.path(".claude/history.jsonl"),
                    json!({"display": "/exit", "timestamp": milliseconds(now) - 40, "sessionId": tab.key.id}),
                    now,
                );
            }
            append(
                &self.transcript(tab),
                exit_record(tab.first_start.unwrap(), tab.duration),
                now,
            );
            self.hook(
                number,
                Some(if ending == Ending::Quit {
                    How::Quit
                } else {
                    How::HungUp
                }),
            );
        }
        if ending == Ending::Quit || (program == Program::Claude && ending == Ending::Signal) {
            marker.inspect(|marker| remove(marker, now));
        }
        // Closing is not enough: a child that another test is starting may share the descriptor.
        if let Some(lock) = self.tabs[number]
            .process
            .take()
            .and_then(|process| process.lock)
        {
            lock.unlock().unwrap();
        }
    }

    /// As any start of the program does.
    pub fn sweep(&self, program: Program) {
        let folder = self.path(match program {
            Program::Claude => ".claude/sessions",
            Program::Codex => ".codex/thread-writer-locks",
            Program::Rows => return,
        });
        let live: Vec<_> = self
            .tabs
            .iter()
            .filter_map(|tab| self.marker(tab))
            .collect();
        let markers = fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        markers
            .filter(|marker| !live.contains(marker))
            .for_each(|marker| remove(&marker, self.now));
    }

    /// A finished `claude -p` and `codex exec`; or with `in_terminal`, two sessions that were quit.
    pub fn leave_transcripts(&mut self, at: f64, in_terminal: bool) {
        self.next_pid += 1;
        let id = uuid(self.next_pid as usize);
        let (entrypoint, source) = if in_terminal {
            ("cli", "cli")
        } else {
            ("sdk-cli", "exec")
        };
        let transcript = self.path(&format!(".claude/projects/other/{id}.jsonl"));
        append(&transcript, claude_prompt(entrypoint, at - 5.0), at);
        append(&transcript, exit_record(at - 9.0, 9.0), at);
        append(
            &self.path(&format!(
                ".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl"
            )),
            codex_meta(&id, source, at),
            at,
        );
    }

    pub fn look(&self, observer: Observer) -> Discovery<'_> {
        discover::begin(&self.settings, self.machine(), &[]).finish(observer)
    }

    fn machine(&self) -> Machine {
        let processes = self.tabs.iter().filter_map(|tab| {
            let &Process { pid, started, .. } = tab.process.as_ref()?;
            let status = Status {
                id: ProcessId {
                    pid,
                    start: started as u64,
                },
                started: Some(started.into()),
                parent: 2,
                session_leader: 0,
            };
            let arguments = if tab.program == Program::Rows {
                vec!["--resume".into(), tab.key.id.to_string()]
            } else {
                Vec::new()
            };
            Some(([vec![tab.key.provider.clone()], arguments].concat(), status))
        });
        let read = |time: f64| Moment::from(time + self.clock_error);
        let boot = Boot {
            id: self.boots.len().to_string(),
            time: read(*self.boots.last().unwrap()),
        };
        Machine::new(boot, read(self.now), Table::MadeUp(processes.collect()))
    }

    fn hook(&self, tab: usize, ending: Option<How>) {
        let tab = &self.tabs[tab];
        let event = HookEvent {
            id: tab.key.id.clone(),
            ending,
            cwd: "/".into(),
            transcript: self.transcript(tab),
            pid: tab.process.as_ref().map(|process| process.pid),
        };
        if self.has_hook {
            let claude = agent::named("claude").unwrap();
            crate::command::hook::record(
                claude,
                event,
                &self.settings,
                &self.settings.environment,
                &self.machine(),
            )
            .unwrap();
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    fn transcript(&self, tab: &Tab) -> PathBuf {
        let id = &tab.key.id;
        self.path(&match tab.program {
            Program::Claude => format!(".claude/projects/app/{id}.jsonl"),
            Program::Codex => {
                format!(".codex/sessions/2026/09/21/rollout-2026-09-21T00-00-00-{id}.jsonl")
            }
            Program::Rows => rows::TABLE.into(),
        })
    }

    fn marker(&self, tab: &Tab) -> Option<PathBuf> {
        let pid = tab.process.as_ref()?.pid;
        match tab.program {
            Program::Claude => Some(self.path(&format!(".claude/sessions/{pid}.json"))),
            Program::Codex => {
                Some(self.path(&format!(".codex/thread-writer-locks/{}.lock", tab.key.id)))
            }
            Program::Rows => None,
        }
    }
}

fn claude_prompt(entrypoint: &str, at: f64) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": "go on"}, "cwd": "/", "entrypoint": entrypoint, "timestamp": utc(at).to_rfc3339()})
}

fn exit_record(first_start: f64, duration: f64) -> Value {
    json!({"type": "cost-state", "startTime": milliseconds(first_start), "totalDuration": milliseconds(duration)})
}

fn codex_meta(id: &str, source: &str, at: f64) -> String {
    let payload = json!({"id": id, "cwd": "/", "source": source, "originator": if source == "exec" { "codex_exec" } else { "codex-tui" }});
    format!(
        r#"{{"timestamp":"{}","type":"session_meta","payload":{payload}}}"#,
        utc(at).to_rfc3339()
    )
}

fn uuid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

fn milliseconds(time: f64) -> u64 {
    (time * 1e3) as u64
}

fn utc(time: f64) -> chrono::DateTime<chrono::Utc> {
    chrono::DateTime::from_timestamp_millis(milliseconds(time) as i64).unwrap()
}

fn append(path: &Path, line: impl std::fmt::Display, at: f64) {
    let (folder, is_new) = (path.parent().unwrap(), !path.exists());
    fs::create_dir_all(folder).unwrap();
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
    touch(path, at);
    if is_new {
        touch(folder, at);
    }
}

fn remove(path: &Path, at: f64) {
    fs::remove_file(path).unwrap();
    touch(path.parent().unwrap(), at);
}

fn touch(path: &Path, at: f64) {
    let time = UNIX_EPOCH + Duration::from_secs_f64(at);
    File::open(path).unwrap().set_modified(time).unwrap();
}
