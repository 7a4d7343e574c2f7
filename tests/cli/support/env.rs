//! A temporary HOME with an environment of its own, in which pfr is run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;

use super::*;

pub struct TestEnv {
    /// Holds `home`, `bin`, `tmp` and the stand-ins' folder.
    pub root: PathBuf,
    pub home: PathBuf,
    /// First in `PATH`.
    pub bin: PathBuf,
    /// The pretended boot: ten minutes ago, until [`Self::boot_at`] moves it.
    pub boot: f64,
    variables: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl TestEnv {
    /// A machine with both agents and a notifier installed, and no history.
    pub fn new() -> Self {
        let folder = TempDir::with_prefix_in("pfr-", "/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut env = Self {
            home: root.join("home"),
            bin: root.join("bin"),
            root: root.clone(),
            boot: 0.0,
            variables: BTreeMap::new(),
            _folder: folder,
        };
        for name in ["home", "bin", "tmp", "stand-in"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let path = format!("{}:/usr/bin:/bin", env.bin.display());
        // /etc/profile sets a PATH of its own.
        let profile = format!("export PATH={path}\n. ~/.bashrc\n");
        env.write(".bash_profile", profile);
        env.write(".bashrc", "");
        env.set("HOME", root.join("home"))
            .set("PATH", path)
            .set("SHELL", "/bin/bash")
            .set("TZ", "UTC")
            .set("TERM", "xterm-256color")
            .set("TMPDIR", root.join("tmp"))
            .set(protocol::FOLDER, root.join("stand-in"))
            // These three keep a test away from the developer's own terminal and desktop.
            .set("TMUX_TMPDIR", root.join("tmp"))
            .set("PFR_DRIVER", "tmux")
            .set("PFR_NOTIFY_CMD", root.join("bin/notifier"));
        env.boot_at(now().floor() - 10.0 * MINUTE);
        env.install(&["claude", "codex", "notifier"]);
        if MACOS {
            // The real ones are in `PATH`.
            env.install(&["launchctl", "osascript"]);
        }
        env
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    pub fn boot_at(&mut self, at: f64) {
        self.boot = at;
        self.set("PFR_FAKE_BOOT", at.to_string());
    }

    /// Replaces the real process table, where other tests' agents show, by these command lines.
    pub fn process_table(&mut self, lines: &[&str]) {
        let path = self.root.join("ps.txt");
        write(&path, lines.join("\n") + "\n");
        self.set("PFR_PS_FILE", path);
    }

    /// Writes a file below the home folder.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        write(&path, contents);
        path
    }

    /// Creates `~/projects/NAME`, or `NAME` itself if it is absolute.
    pub fn project(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.home.join("projects").join(name);
        fs::create_dir_all(&path).unwrap();
        path.canonicalize().unwrap()
    }

    /// A path in pfr's state folder.
    pub fn state(&self, name: &str) -> PathBuf {
        self.home.join(".local/state/pfr").join(name)
    }

    /// Any program, in this environment and in the home folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command.current_dir(&self.home);
        command
    }

    /// pfr with the arguments in `line`, split as by a shell. Leading `NAME=value` words are variables.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_pfr"));
        let mut words = shlex::split(line).unwrap().into_iter().peekable();
        while let Some(word) = words.next_if(|word| word.starts_with(char::is_uppercase)) {
            let (name, value) = word.split_once('=').unwrap();
            command.env(name, value);
        }
        command.args(words);
        command
    }

    #[track_caller]
    pub fn pfr(&self, line: &str) -> Output {
        self.run(&mut self.command(line), "")
    }

    /// Runs a command to its end, with no terminal and with `input` on stdin.
    #[track_caller]
    pub fn run(&self, command: &mut Command, input: &str) -> Output {
        let finished = pfr::system::child::run(command, input, PATIENCE).unwrap();
        Output::new(self, command, finished)
    }

    /// macOS hides the variables of its own programs, such as bash, so those are known by their
    /// ancestors or their directory.
    fn own_processes(&self) -> Vec<Pid> {
        let folder = self.root.join("stand-in");
        let mark = OsString::from(format!("{}={}", protocol::FOLDER, folder.display()));
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        let wanted = wanted
            .with_environ(UpdateKind::Always)
            .with_cwd(UpdateKind::Always);
        let mut system = System::new().unwrap();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_marked = |process: &sysinfo::Process| {
            process.environ().contains(&mark)
                || process.cwd().is_some_and(|cwd| cwd.starts_with(&self.root))
        };
        let is_ours = |process: &&sysinfo::Process| {
            let mut line = std::iter::successors(Some(*process), |it| system.process(it.parent()?));
            process.status() != ProcessStatus::Zombie && line.by_ref().take(64).any(is_marked)
        };
        let ours = system.processes().values().filter(is_ours);
        ours.filter_map(|process| Pid::from_raw(process.pid().as_u32() as i32))
            .collect()
    }

    /// Kills every process that descends from this test, as a power cut would.
    pub fn kill_all(&self) {
        loop {
            let mut pids = self.own_processes();
            // Children first: the kernel wakes and hangs up on a stopped job whose shell dies.
            pids.sort_by_key(|pid| std::cmp::Reverse(pid.as_raw_nonzero()));
            if pids.is_empty() {
                return;
            }
            // Stopped first, so that none sees another die and tidies up.
            for signal in [Signal::STOP, Signal::KILL] {
                for pid in &pids {
                    let _ = rustix::process::kill_process(*pid, signal);
                }
            }
        }
    }
}

impl Drop for TestEnv {
    fn drop(&mut self) {
        self.kill_all();
        if std::thread::panicking() {
            for name in ["watch.log", "last-report.json"] {
                if let Ok(bytes) = pfr::system::files::read(&self.state(name), 1 << 16) {
                    println!("{name}:\n{}", String::from_utf8_lossy(&bytes));
                }
            }
        }
    }
}
