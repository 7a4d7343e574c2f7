//! A scratch computer with one user, which runs commands, crashes and boots again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::boot::Boot;
use super::disk::Disk;
use super::{Agent, Api, holds_within, wait_until};

const THREE_DAYS: i64 = 3 * 24 * 3600;

pub struct Machine {
    // First, so that its processes are gone before the folder is removed.
    boot: RefCell<Option<Boot>>,
    disk: Option<Disk>,
    root: TempDir,
    variables: RefCell<BTreeMap<String, String>>,
    background: RefCell<Vec<Child>>,
    commands_run: Cell<u32>,
    pub api: Api,
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }
}

impl Machine {
    /// A machine that has been up for days, with pfr and these agents on the user's PATH.
    pub fn with(agents: &[&'static Agent]) -> Self {
        Self::new(agents, |_| None)
    }

    /// The same, where a power cut also loses the writes that were not synced.
    pub fn with_disk(agents: &[&'static Agent]) -> Self {
        Self::new(agents, |root| Some(Disk::mount(root)))
    }

    fn new(agents: &[&'static Agent], disk: fn(&Path) -> Option<Disk>) -> Self {
        let root = tempfile::tempdir_in("/run").expect("start these with tests/real/run.sh");
        for folder in ["home", "bin", "build", "agents", "output"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        let disk = disk(root.path());
        fs::create_dir(root.path().join("home/projects")).unwrap();
        let machine = Self {
            disk,
            boot: RefCell::new(Some(Boot::start(root.path(), THREE_DAYS))),
            root,
            variables: RefCell::default(),
            background: RefCell::default(),
            commands_run: Cell::new(0),
            api: Api::serving(agents),
        };
        machine.set_up_user();
        machine.install("pfr", "build/pfr");
        machine.install("node", "agents/node/bin/node");
        for agent in agents {
            machine.install(agent.name, agent.program);
            (agent.configure)(&machine, &machine.api.url(agent));
        }
        machine
    }

    fn set_up_user(&self) {
        let path = format!("{}/bin:/usr/bin:/bin", self.root.path().display());
        self.set("PATH", &path);
        self.set("HOME", self.home().to_str().unwrap());
        self.set("SHELL", "/bin/bash");
        self.set("TERM", "xterm-256color");
        self.set("LANG", "C.UTF-8");
        self.set("XDG_RUNTIME_DIR", "/tmp/run");
        // Debian's /etc/profile replaces PATH.
        self.write(".bash_profile", &format!("PATH={path}\n. ~/.bashrc\n"));
        self.write(".bashrc", "PS1='$ '\n");
        self.write(".tmux.conf", "set -g default-size 160x50\n");
    }

    /// Puts a program on the PATH. `program` is under `build/` (cargo's) or `agents/` (npm's).
    pub fn install(&self, name: &str, program: &str) {
        let root = self.root.path();
        symlink(root.join(program), root.join("bin").join(name)).unwrap();
    }

    /// Sets a variable for every later command, in this boot and the next.
    pub fn set(&self, name: &str, value: &str) {
        let mut variables = self.variables.borrow_mut();
        variables.insert(name.into(), value.into());
    }

    pub fn unset(&self, name: &str) {
        self.variables.borrow_mut().remove(name);
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// Creates `~/projects/<name>`.
    pub fn project(&self, name: &str) -> PathBuf {
        let dir = self.home().join("projects").join(name);
        fs::create_dir_all(&dir).unwrap();
        dir
    }

    /// Writes a file under HOME.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.home().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Reads a file under HOME; one that does not exist yet is empty.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let bytes = fs::read(self.home().join(path)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn read_json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn edit_json(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.read_json(path);
        edit(&mut value);
        self.write(path, &value.to_string());
    }

    /// Runs a program to its end, in HOME, with no terminal.
    pub fn run(&self, argv: &[&str]) -> Output {
        let (mut command, [stdout, stderr]) = self.command(&[&["timeout", "600"], argv].concat());
        let code = command.status().unwrap().code();
        Output {
            code,
            stdout: self.read(stdout),
            stderr: self.read(stderr),
        }
    }

    /// Starts a program that runs until the machine goes down.
    pub fn spawn(&self, argv: &[&str]) {
        let child = self.command(argv).0.spawn().unwrap();
        self.background.borrow_mut().push(child);
    }

    /// Output goes to files, because a daemon that the program starts would keep a pipe open.
    fn command(&self, argv: &[&str]) -> (Command, [PathBuf; 2]) {
        let number = self.commands_run.replace(self.commands_run.get() + 1);
        let file = |stream| self.root.path().join(format!("output/{number}.{stream}"));
        let files = ["out", "err"].map(file);
        let mut command = self.boot.borrow().as_ref().unwrap().enter();
        command
            .args(["setsid", "env", "--chdir"])
            .arg(self.home())
            .args(argv)
            .env_clear()
            .envs(&*self.variables.borrow())
            .stdin(Stdio::null())
            .stdout(fs::File::create(&files[0]).unwrap())
            .stderr(fs::File::create(&files[1]).unwrap());
        (command, files)
    }

    /// The command lines of the running processes that match a regular expression.
    pub fn processes(&self, pattern: &str) -> Vec<String> {
        let pattern = regex::Regex::new(pattern).unwrap();
        let table = self.run(&["ps", "-eww", "-o", "args="]).exits(0).stdout;
        let matching = table.lines().filter(|line| pattern.is_match(line));
        matching.map(String::from).collect()
    }

    /// SIGKILLs everything at once, and boots again.
    pub fn power_cut(&self) {
        self.power_off();
        self.disk.iter().for_each(Disk::lose_unsynced_writes);
        // The new boot's time, which may read up to two seconds early, has to follow the crash.
        thread::sleep(Duration::from_secs(4));
        self.boot.replace(Some(Boot::start(self.root.path(), 1)));
    }

    /// SIGTERMs everything, SIGKILLs what is left after a grace period, and boots again.
    pub fn restart(&self) {
        self.boot.borrow_mut().as_mut().unwrap().terminate_all();
        let only_init_timeout_and_ps = || {
            // The signal may catch this ps too, which then lists nothing.
            let listing = self.run(&["ps", "-e", "-o", "pid="]);
            listing.code == Some(0) && listing.stdout.lines().count() <= 3
        };
        holds_within(Duration::from_secs(30), only_init_timeout_and_ps);
        self.power_cut();
    }

    /// Kills the tmux server, and with it every tab. The machine stays up.
    pub fn kill_terminal(&self) {
        let sessions = self.tmux(&["list-panes", "-a", "-F", "#{pane_pid}"]);
        self.tmux(&["kill-server"]);
        let survivors = ["pgrep", "--session", &sessions.replace('\n', ",")];
        wait_until("the tabs' processes are gone", || {
            self.run(&survivors).stdout.is_empty()
        });
        wait_until("tmux is gone", || self.processes("^tmux").is_empty());
    }

    fn power_off(&self) {
        self.boot.take();
        for mut child in self.background.take() {
            child.wait().unwrap();
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if thread::panicking() && self.boot.borrow().is_some() {
            for tab in self.tabs() {
                eprintln!("──── tab {} ────\n{}", tab.pane, tab.screen().trim_end());
            }
            eprintln!("{}", self.run(&["ps", "-ef"]).stdout);
        }
        self.power_off();
    }
}
