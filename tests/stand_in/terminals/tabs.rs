//! The tabs of every fake terminal: each is a host process that runs its command on a pty.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use super::record::{self, Fault, OpenedTab, Quirks};
use crate::role::fail;

pub const HOST: &str = "tab-host";

pub struct Tabs<'a> {
    folder: &'a Path,
    pub quirks: Quirks,
}

pub fn request(kind: &str, title: &str, command: &[&str]) -> OpenedTab {
    OpenedTab {
        kind: kind.into(),
        title: title.into(),
        command: command.iter().map(|word| (*word).into()).collect(),
        directory: env::current_dir().unwrap(),
        ..OpenedTab::default()
    }
}

impl<'a> Tabs<'a> {
    pub fn new(folder: &'a Path) -> Self {
        let quirks = fs::read(folder.join(record::QUIRKS));
        let quirks = quirks.map(|bytes| serde_json::from_slice(&bytes).unwrap());
        Self {
            folder,
            quirks: quirks.unwrap_or_default(),
        }
    }

    /// Each tab with its id.
    pub fn all(&self) -> Vec<(String, OpenedTab)> {
        let ids = (1..).map(|id: u32| id.to_string());
        ids.zip(record::tabs(self.folder)).collect()
    }

    pub fn get(&self, id: &str) -> Option<OpenedTab> {
        record::tab(self.folder, id)
    }

    /// Returns the new tab's id, unless the terminal's fault gets in the way.
    pub fn open(&self, tab: &OpenedTab) -> String {
        let is_first = File::create_new(self.folder.join("terminal.tried")).is_ok();
        let fault = self.quirks.fault.as_ref();
        let fault = fault.filter(|_| is_first || !self.quirks.recovers);
        if let Some(Fault::Fails(message)) = fault {
            fail(message);
        }
        let mut ids = (1..).map(|id: u32| id.to_string());
        let is_free = |id: &String| File::create_new(self.file(id, "output")).is_ok();
        let id = ids.find(is_free).unwrap();
        match fault {
            Some(Fault::DeadTab) => self.save(&id, tab),
            _ => self.start(&id, tab),
        }
        match fault {
            Some(Fault::FailsAfterOpening(message)) => fail(message),
            _ => id,
        }
    }

    pub fn start(&self, id: &str, tab: &OpenedTab) {
        self.save(id, tab);
        let mut host = Command::new(env::current_exe().unwrap());
        host.arg0(HOST).arg(id).process_group(0);
        host.stdin(Stdio::null()).stdout(Stdio::piped());
        let stdout = host.stderr(Stdio::null()).spawn().unwrap().stdout.take();
        // The host prints one line once the command has started.
        io::BufRead::lines(io::BufReader::new(stdout.unwrap())).next();
    }

    pub fn rename(&self, id: &str, title: &str) {
        let title = title.into();
        let tab = self.get(id).unwrap_or_else(|| fail("no such tab"));
        self.save(id, &OpenedTab { title, ..tab });
    }

    pub fn screen(&self, id: &str) -> String {
        record::screen(self.folder, id).unwrap_or_else(|| fail("no such tab"))
    }

    /// Returns whether there is such a tab, and something running in it.
    pub fn type_into(&self, id: &str, text: &str) -> bool {
        let socket = UnixDatagram::unbound().unwrap();
        let sent = socket.send_to(text.as_bytes(), self.file(id, "keys"));
        sent.is_ok()
    }

    pub fn host(&self, id: &str) {
        let tab = self.get(id).unwrap();
        let _ = fs::remove_file(self.file(id, "keys"));
        let keys = UnixDatagram::bind(self.file(id, "keys")).unwrap();
        let mut command = Command::new(&tab.command[0]);
        let mut master = super::pty::attach(command.args(&tab.command[1..]));
        let mut child = command.current_dir(&tab.directory).spawn().unwrap();
        // It holds the pty open, which would hide the command's end.
        drop(command);
        let pid = child.id();
        self.save(id, &OpenedTab { pid, ..tab });
        println!();
        let mut keyboard = master.try_clone().unwrap();
        thread::spawn(move || {
            let mut bytes = [0; 256];
            while let Ok(count) = keys.recv(&mut bytes) {
                let _ = keyboard.write_all(&bytes[..count]);
            }
        });
        let mut output = File::create(self.file(id, "output")).unwrap();
        // Linux ends a pty with an error.
        let _ = io::copy(&mut master, &mut output);
        child.wait().unwrap();
    }

    fn save(&self, id: &str, tab: &OpenedTab) {
        let unfinished = self.file(id, "new");
        fs::write(&unfinished, serde_json::to_vec(tab).unwrap()).unwrap();
        fs::rename(unfinished, self.file(id, "json")).unwrap();
    }

    fn file(&self, id: &str, extension: &str) -> PathBuf {
        record::tab_file(self.folder, id, extension)
    }
}
