//! The terminal drivers, against the fake terminals.

mod contract;
mod detect;
mod ghostty;
mod new_instance;
mod tmux;
mod whole_binary;

use std::path::Path;

use pfr::system::environment::Environment;
use pfr::terminal::{self, Handle, Options, Position, Tab, Terminal};

use crate::support::*;

/// Something for tmux, kitty, iTerm2, AppleScript and a shell to misread or run.
const AWKWARD: &str = "it's \"é\" $HOME $$A$$ `exit` #(exit) #{pid} \\n\\(x) 日本;";
const ON_SCREEN: &str = "the conversation so far";

/// A driver on a machine of its own, with one session to put into tabs.
struct Bench {
    env: TestEnv,
    session: Session,
    command: Vec<String>,
    terminal: Box<dyn Terminal>,
}

impl Bench {
    fn new(driver: &str) -> Self {
        Self::with(driver, &Options::default(), |_| ())
    }

    fn with(driver: &str, options: &Options, prepare: impl FnOnce(&mut TestEnv)) -> Self {
        let mut env = TestEnv::new();
        prepare(env.terminal(driver));
        let session = env.claude("app").killed();
        let text = ON_SCREEN.into();
        env.script(
            "claude",
            Script {
                text,
                ..Script::default()
            },
        );
        let program = env.bin.join("claude").display().to_string();
        let options = Options {
            is_flat: true,
            ..options.clone()
        };
        Self {
            terminal: (terminal::named(driver).unwrap().connect)(&variables(&env), &options),
            command: vec![program, "--resume".into(), session.id.clone()],
            session,
            env,
        }
    }

    fn with_quirks(driver: &str, quirks: Quirks) -> Self {
        Self::with(driver, &Options::default(), |env| env.quirks(quirks))
    }

    /// Runs the agent from a folder of this name.
    fn install_in(&mut self, folder: &str) {
        let program = self.env.project(folder).join("claude");
        std::os::unix::fs::symlink(&self.command[0], &program).unwrap();
        self.command[0] = program.display().to_string();
    }

    fn open(&mut self, title: &str) -> anyhow::Result<Handle> {
        self.terminal
            .open(&tab(title, &self.session.cwd, &self.command))
    }

    fn open_another_way(&mut self) -> Option<anyhow::Result<Handle>> {
        self.terminal
            .open_another_way(&tab("app", &self.session.cwd, &self.command))
    }

    /// Waits for this many agents, and checks that each got exactly its arguments.
    #[track_caller]
    fn started(&self, count: usize) {
        let is_ready = |event: &&Event| event.what == "ready";
        let ready = || {
            self.env
                .events_of(&self.session)
                .iter()
                .filter(is_ready)
                .count()
        };
        wait_until("the agents are ready", || ready() >= count);
        let launches = self.env.launches(&self.session);
        let arguments: Vec<_> = launches.iter().map(|launch| &launch.args[..]).collect();
        assert_eq!(arguments, vec![&self.command[1..]; count]);
    }

    fn kinds(&self) -> Vec<String> {
        self.env.tabs().into_iter().map(|tab| tab.kind).collect()
    }
}

fn tab<'a>(title: &'a str, directory: &'a Path, command: &'a [String]) -> Tab<'a> {
    Tab {
        title,
        directory,
        command,
        position: Position::Anywhere,
    }
}

fn variables(env: &TestEnv) -> Environment {
    let command = env.program("");
    let variables = command.get_envs();
    variables
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

fn stopped() -> Quirks {
    Quirks {
        stopped: true,
        ..Quirks::default()
    }
}
