//! Agents, and the sessions that a test starts with them and expects back.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use regex::Regex;
use walkdir::WalkDir;

use super::{Answer, Machine, REPLY, Request, STALL, Tab, wait_for, wait_until};

/// All that the harness knows of an agent. To add one, write another constant of this type.
pub struct Agent {
    /// Its command, and its name in pfr's output.
    pub name: &'static str,
    /// As `Machine::install` takes it.
    pub program: &'static str,
    /// Gets it past its first-run questions, trusts `~/projects` and points it at the given URL.
    pub configure: fn(&Machine, &str),
    /// Plays its API. `None` is a 404.
    pub answer: fn(&Request) -> Option<Answer>,
    /// A regular expression for its empty prompt.
    pub ready: &'static str,
    /// The folder under HOME that holds its conversations.
    pub transcripts: &'static str,
    /// What the user types to leave it.
    pub quit: &'static str,
}

/// A conversation, as it was before the crash.
pub struct Session<'m> {
    machine: &'m Machine,
    pub agent: &'static Agent,
    pub id: String,
    pub dir: PathBuf,
    pub transcript: PathBuf,
    /// Its first prompt, which no other session on the machine shares.
    pub prompt: String,
    /// As in `Turn`.
    pub settings: String,
}

impl Machine {
    /// Starts an agent in a new tab, in `~/projects/<project>`, and has one exchange with it.
    pub fn start(
        &self,
        agent: &'static Agent,
        project: &str,
        flags: &str,
        prompt: &str,
    ) -> Session<'_> {
        self.converse(agent, &self.launch(agent, project, flags), prompt)
    }

    /// Starts an agent in a new tab and leaves it at its empty prompt.
    pub fn launch(&self, agent: &Agent, project: &str, flags: &str) -> Tab<'_> {
        let tab = self.open_tab(&self.project(project));
        tab.enter(&format!("{} {flags}", agent.name));
        tab.wait_for(agent.ready);
        tab
    }

    /// Has the first exchange of a conversation.
    pub fn converse(&self, agent: &'static Agent, tab: &Tab, prompt: &str) -> Session<'_> {
        let uuid = Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap();
        self.converse_and_find(agent, tab, prompt, || {
            let files = WalkDir::new(self.home().join(agent.transcripts));
            let mut paths = files.into_iter().flatten().map(|file| file.into_path());
            let transcript = paths.find(|path| {
                let text = self.read(path);
                text.contains(prompt) && text.contains(REPLY)
            })?;
            let path_then_text = format!("{} {}", transcript.display(), self.read(&transcript));
            let id = uuid.find(&path_then_text).unwrap().as_str().into();
            Some((id, transcript))
        })
    }

    /// The same, where `saved` gives the id and the transcript once the reply is in it.
    pub fn converse_and_find(
        &self,
        agent: &'static Agent,
        tab: &Tab,
        prompt: &str,
        saved: impl FnMut() -> Option<(String, PathBuf)>,
    ) -> Session<'_> {
        let settings = self.ask(tab, prompt);
        let (id, transcript) = wait_for("the reply is saved", saved);
        Session {
            machine: self,
            agent,
            id,
            dir: tab.dir(),
            transcript,
            prompt: prompt.into(),
            settings,
        }
    }

    /// Submits a prompt, waits for the reply and returns the settings that it was sent with.
    fn ask(&self, tab: &Tab, prompt: &str) -> String {
        tab.say(prompt);
        tab.wait_for(&format!("(?s){}.*{REPLY}", regex::escape(prompt)));
        let turn = wait_for("the prompt reaches the API", || {
            self.api.turns(prompt).pop()
        });
        turn.settings
    }
}

impl<'m> Session<'m> {
    /// A regular expression for a screen with this conversation above the agent's prompt.
    pub fn on_screen(&self) -> String {
        let (prompt, ready) = (regex::escape(&self.prompt), self.agent.ready);
        format!(r"{prompt}[\s\S]*{REPLY}[\s\S]*(?:{ready})")
    }

    /// The tmux tabs that show it.
    pub fn tabs(&self) -> Vec<Tab<'m>> {
        let mut tabs = self.machine.tabs();
        tabs.retain(|tab| tab.shows(&self.on_screen()));
        tabs
    }

    /// Waits for this conversation to be on screen, which it must be only once.
    #[track_caller]
    pub fn tab(&self) -> Tab<'m> {
        let what = format!("{:?} is on screen", self.prompt);
        let mut tabs = wait_for(&what, || Some(self.tabs()).filter(|tabs| !tabs.is_empty()));
        assert_eq!(tabs.len(), 1, "{what} more than once");
        tabs.remove(0)
    }

    /// Checks that it is open once, in its directory, and answers with the settings it had.
    #[track_caller]
    pub fn assert_back(&self) {
        let tab = self.tab();
        assert_eq!(tab.dir(), self.dir, "directory of {:?}", self.prompt);
        let probe = format!("still there {}", uuid::Uuid::new_v4().simple());
        let settings = self.machine.ask(&tab, &probe);
        assert_eq!(settings, self.settings, "settings of {:?}", self.prompt);
        self.wait_until_saved(&probe);
    }

    /// Starts a turn that never ends.
    pub fn stall(&self) {
        let prompt = format!("{STALL} {}", self.id);
        self.tab().say(&prompt);
        let asked = || !self.machine.api.turns(&prompt).is_empty();
        wait_until("the prompt reaches the API", asked);
        self.wait_until_saved(&prompt);
    }

    /// Leaves the agent as a user does, and closes its tab.
    pub fn quit(&self) {
        let tab = self.quit_to_shell();
        self.machine.tmux(&["kill-pane", "-t", &tab.pane]);
    }

    /// Leaves the agent as a user does, and waits until a shell answers in its tab.
    pub fn quit_to_shell(&self) -> Tab<'m> {
        let tab = self.tab();
        tab.say(self.agent.quit);
        // Keys typed while the agent is on its way out are lost, so ask until a shell answers.
        wait_until("the shell is back", || {
            if ["bash", "zsh", "fish"].contains(&tab.program().as_str()) {
                tab.enter("expr 600000 + 54321");
            }
            tab.shows("654321")
        });
        tab
    }

    /// Makes it look idle for this long, by moving its records' times and its mtime back.
    pub fn age(&self, minutes: i64) {
        let by = chrono::TimeDelta::minutes(minutes);
        let stamp = Regex::new(
            r#"("(?:timestamp|startTime|lastUpdated)":")(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)"#,
        )
        .unwrap();
        let modified = wait_for("the turn's last records are written", || {
            let modified = fs::metadata(&self.transcript).unwrap().modified().unwrap();
            (modified.elapsed().ok()?.as_secs() >= 2).then_some(modified)
        });
        let text = self.machine.read(&self.transcript);
        let aged = stamp.replace_all(&text, |found: &regex::Captures| {
            let time: chrono::NaiveDateTime = found[2].parse().unwrap();
            format!("{}{}", &found[1], (time - by).format("%FT%T"))
        });
        // In place and at the same length, since the agent may be appending to it.
        let mut file = fs::File::options()
            .write(true)
            .open(&self.transcript)
            .unwrap();
        file.write_all(aged.as_bytes()).unwrap();
        file.set_modified(modified - by.to_std().unwrap()).unwrap();
    }

    fn wait_until_saved(&self, text: &str) {
        let what = format!("{text:?} is in {}", self.transcript.display());
        wait_until(&what, || self.machine.read(&self.transcript).contains(text));
    }
}
