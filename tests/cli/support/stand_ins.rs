//! Installs, scripts, starts and observes the programs that `tests/stand_in` plays.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal};

use super::*;

/// `cargo test --test cli` builds no examples, so the tests see to it themselves.
static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--example", "stand-in"]);
    if cfg!(feature = "simulated-macos") {
        cargo.arg("--features=simulated-macos");
    }
    cargo.args([
        "--message-format",
        "json-render-diagnostics",
        "--target-dir",
    ]);
    cargo.arg(target).current_dir(env!("CARGO_MANIFEST_DIR"));
    let built = cargo.output().unwrap();
    let said = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success(), "{said}");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let programs = messages.filter_map(|m| Some(m.ok()?["executable"].as_str()?.into()));
    programs.last().unwrap()
});

impl TestEnv {
    /// Puts stand-ins of these names in `PATH`.
    pub fn install(&self, programs: &[&str]) {
        for program in programs {
            self.uninstall(program);
            std::os::unix::fs::symlink(&*STAND_IN, self.bin.join(program)).unwrap();
        }
    }

    /// Puts a shell script in `PATH`. By `cp`: a file that this process has had open for writing
    /// cannot be run while other tests fork.
    pub fn install_script(&self, program: &str, body: &str) {
        let source = self.root.join("tmp/script");
        write(&source, format!("#!/bin/sh\n{body}\n"));
        set_mode(&source, 0o755);
        self.uninstall(program);
        self.run(
            self.program("cp").arg(source).arg(self.bin.join(program)),
            "",
        )
        .success();
    }

    pub fn uninstall(&self, program: &str) {
        let _ = fs::remove_file(self.bin.join(program));
    }

    /// `name` is a session's id, or a program's name for all its starts.
    pub fn script(&self, name: &str, script: Script) {
        let path = self.root.join(format!("stand-in/{name}.script"));
        write(&path, serde_json::to_vec(&script).unwrap());
    }

    /// All that stand-ins have done, oldest first.
    pub fn events(&self) -> Vec<Event> {
        let log = fs::read(self.root.join("stand-in").join(protocol::EVENTS)).unwrap_or_default();
        let events = serde_json::Deserializer::from_slice(&log).into_iter();
        events.map_while(Result::ok).collect()
    }

    /// Each start of a program.
    pub fn calls(&self, program: &str) -> Vec<Event> {
        let mut events = self.events();
        events.retain(|event| event.program == program && event.what == "start");
        events
    }

    /// What the agents that were given this session's id have done.
    pub fn events_of(&self, session: &Session) -> Vec<Event> {
        let mut events = self.events();
        events.retain(|event| event.program == session.agent && event.args.contains(&session.id));
        events
    }

    /// Each start of an agent with this session's id.
    pub fn launches(&self, session: &Session) -> Vec<Event> {
        let mut events = self.events_of(session);
        events.retain(|event| event.what == "start");
        events
    }

    /// Starts the session's agent as a user would, and waits for its prompt.
    /// With no id among `args` it takes the session as a freshly started one.
    pub fn start_agent(&self, session: &Session, args: &[&str]) -> Process {
        let mut command = self.program(self.bin.join(session.agent));
        command.args(args).current_dir(&session.cwd);
        self.start_until_ready(command.env(protocol::SESSIONS, &session.id))
    }

    /// Starts a Codex daemon that holds these threads.
    pub fn start_daemon(&self, threads: &[&Session]) -> Process {
        let ids: Vec<_> = threads.iter().map(|thread| thread.id.as_str()).collect();
        let mut command = self.program(self.bin.join("codex"));
        command.args(["app-server", "--listen", "unix://", "--managed-daemon"]);
        self.start_until_ready(command.env(protocol::SESSIONS, ids.join(" ")))
    }

    fn start_until_ready(&self, command: &mut Command) -> Process {
        let process = Process::start(command);
        let is_ready = |event: &Event| event.what == "ready" && event.pid as u32 == process.pid();
        wait_until("the agent is ready", || self.events().iter().any(is_ready));
        process
    }
}

pub fn send(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// A program in the background, with its output discarded. Dropping it kills it.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(pfr::system::child::detach(command).unwrap())
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn is_alive(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    /// Sends a signal and waits for the end. An agent takes `USR1` for a typed `/exit`.
    #[track_caller]
    pub fn end(mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait()
    }

    pub fn signal(&self, signal: Signal) {
        send(self.pid(), signal);
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the process ends", || !self.is_alive());
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Script {
    pub fn failing(message: &str) -> Self {
        Self {
            error: Some(message.into()),
            ..Self::default()
        }
    }

    pub fn showing(text: &str) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn parked(dialog: Dialog) -> Self {
        Self {
            dialog: Some(dialog),
            ..Self::default()
        }
    }

    pub fn held_until(file: &Path) -> Self {
        Self {
            wait_for: Some(file.into()),
            ..Self::default()
        }
    }
}
