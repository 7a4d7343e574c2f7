//! Situations that many tests start from.

use super::*;

impl TestEnv {
    /// A machine on which tabs can be opened, read and typed into.
    pub fn with_tmux() -> Self {
        let mut env = Self::new();
        env.install(&["tmux"]);
        env.set("PFR_STATUS_TAB", "0");
        env.set("PFR_VERIFY_TIMEOUT", "60");
        env
    }

    /// The same machine, last booted a week ago.
    pub fn long_up(mut self) -> Self {
        self.boot_at(now().floor() - 7.0 * DAY);
        self
    }

    /// Claude sessions that a power cut killed, newest first.
    pub fn lost<const N: usize>(&self) -> [Session; N] {
        std::array::from_fn(|n| {
            let session = self
                .claude(format!("job-{n}"))
                .at(self.boot - 20.0 - n as f64);
            session.killed()
        })
    }

    /// Claude sessions of which nothing is known but the time, in seconds before the boot.
    pub fn timed<const N: usize>(&self, before_boot: [f64; N]) -> [Session; N] {
        before_boot.map(|seconds| {
            let session = self.claude("app").envelope(json!({"version": "1.0.98"}));
            session.at(self.boot - seconds).written()
        })
    }

    /// Claude sessions that one signal ended at `at`, after they had been idle for hours.
    pub fn signalled_together<const N: usize>(&self, at: f64) -> [Session; N] {
        std::array::from_fn(|n| {
            let session = self.claude("app").idle((n + 1) as f64 * HOUR);
            session.at(at + n as f64 * 0.01).signalled()
        })
    }

    pub fn power_cut(&mut self) {
        self.kill_all();
        self.boot_at(now());
    }

    /// Ends the agent that was last started for the session, and waits until it has tidied up.
    pub fn end_agent(&self, session: &Session, signal: Signal) {
        send(self.launches(session).pop().unwrap().pid as u32, signal);
        self.wait_until_ended(session);
    }

    pub fn wait_until_ended(&self, session: &Session) {
        let pid = self.launches(session).pop().unwrap().pid as u32;
        wait_until("the agent has ended", || {
            pfr::system::process::Status::of(pid).is_none()
        });
    }

    /// The only start of the session's agent.
    #[track_caller]
    pub fn launch(&self, session: &Session) -> Event {
        let mut launches = self.launches(session);
        assert_eq!(launches.len(), 1, "starts of {}", session.path.display());
        launches.remove(0)
    }

    /// Sends Claude's hook a payload as the agent with this pid would.
    #[track_caller]
    pub fn hook(&self, session: &Session, pid: u32, variables: &str, fields: Value) {
        let usual =
            json!({"session_id": session.id, "transcript_path": session.path, "cwd": session.cwd});
        let mut command = self.command(&format!(
            "CLAUDE_PID={pid} CLAUDE_CODE_SESSION_ID={} CLAUDE_CODE_ENTRYPOINT=cli \
             CLAUDE_CODE_SESSION_ATTENDED=1 {variables} hook claude",
            session.id
        ));
        let payload = merged(usual, &fields).to_string();
        self.run(&mut command, &payload).success().silent();
    }

    /// Every regular file below a folder, with its contents and mtime.
    pub fn files_in(&self, folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>, f64)> {
        let entries = walkdir::WalkDir::new(self.home.join(folder)).sort_by_file_name();
        let files = entries
            .into_iter()
            .flatten()
            .filter(|e| e.file_type().is_file());
        let paths = files.map(walkdir::DirEntry::into_path);
        let read = paths.filter_map(|path| {
            Some((
                path.clone(),
                fs::read(&path).ok()?,
                pfr::system::files::modified(&path)?.into(),
            ))
        });
        read.collect()
    }

    /// Whether any of pfr's own files has this text in it.
    pub fn has_stored(&self, text: &str) -> bool {
        let mut files = self.files_in(&self.state(""));
        // One that is still being written would not survive a cut.
        files.retain(|(path, ..)| {
            !path
                .to_string_lossy()
                .contains(pfr::system::files::UNFINISHED)
        });
        let mut files = files.into_iter();
        files.any(|(_, bytes, _)| String::from_utf8_lossy(&bytes).contains(text))
    }
}

pub fn session_start(source: &str) -> Value {
    json!({"hook_event_name": "SessionStart", "source": source})
}

pub fn session_end(reason: &str) -> Value {
    json!({"hook_event_name": "SessionEnd", "reason": reason})
}
