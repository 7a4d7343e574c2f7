//! A shell line run on a terminal of its own, as if the user had typed it.

use super::*;

pub struct Tab<'a> {
    env: &'a TestEnv,
    index: usize,
}

impl TestEnv {
    /// Runs `line` in a tab of the fake tmux. It can call `pfr` by name.
    pub fn in_tab(&self, line: &str) -> Tab<'_> {
        self.uninstall("pfr");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_pfr"), self.bin.join("pfr")).unwrap();
        let index = self.tabs().len();
        let line = format!("trap : INT; {line}; echo \"[exit $?]\"");
        self.tmux(&["new-session", "-s", "user", "--", "bash", "-c", &line]);
        Tab { env: self, index }
    }

    /// The tab at this index of [`Self::tabs`].
    pub fn tab(&self, index: usize) -> Tab<'_> {
        Tab { env: self, index }
    }

    fn tmux(&self, args: &[&str]) {
        self.run(self.program(self.bin.join("tmux")).args(args), "")
            .success();
    }
}

impl Tab<'_> {
    pub fn screen(&self) -> String {
        self.env.screen(self.index)
    }

    /// All that was printed, escape sequences included.
    pub fn raw(&self) -> String {
        read(
            &self
                .env
                .root
                .join(format!("stand-in/tab-{}.output", self.index + 1)),
        )
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        let start = Instant::now();
        while !self.screen().contains(text) {
            let screen = self.screen();
            let has_ended = screen.contains("[exit ") && !screen.contains(text);
            assert!(
                !has_ended && start.elapsed() < PATIENCE,
                "no {text:?} on\n{screen}"
            );
            std::thread::sleep(Duration::from_millis(25));
        }
        self
    }

    /// Each key is text, or `Up`, `Down`, `Enter` or `Escape`.
    pub fn press(&self, keys: &[&str]) -> &Self {
        let pane = format!("%{}", self.index + 1);
        self.env.tmux(&[&["send-keys", "-t", &pane], keys].concat());
        self
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        self.shows(&format!("[exit {code}]"))
    }
}
