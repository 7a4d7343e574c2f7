//! Generates what months of work with both agents leave behind, ending in a power cut.

use std::fs;
use std::path::PathBuf;

use crate::Options;
use crate::support::*;
use crate::transcripts::Conversation;

const MB: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    Markers,
    /// An agent was started after the boot.
    Swept,
    /// No markers, exit records or log.
    Timing,
}

/// Transcripts older than two days hold one short turn, so that the largest history fits a disk.
#[derive(Clone, Copy)]
pub struct Shape {
    pub transcripts: usize,
    /// Of those, from the last two days, and of those, lost.
    pub recent: usize,
    pub lost: usize,
    pub recent_bytes: usize,
    pub lost_bytes: usize,
    pub evidence: Evidence,
}

pub const USUAL: Shape = Shape {
    transcripts: 1000,
    recent: 60,
    lost: 8,
    recent_bytes: 400_000,
    lost_bytes: 5 * MB,
    evidence: Evidence::Markers,
};
pub const HEAVY: Shape = Shape {
    transcripts: 20_000,
    recent: 1000,
    lost: 20,
    ..USUAL
};
pub const TENFOLD: Shape = Shape {
    transcripts: 200_000,
    recent: 10_000,
    lost: 200,
    ..USUAL
};
pub const HUGE: Shape = Shape {
    recent_bytes: 10 * MB,
    lost_bytes: 250 * MB,
    ..USUAL
};

pub struct History {
    pub env: TestEnv,
    pub lost: Vec<Session>,
}

impl History {
    pub fn generate(shape: Shape) -> Self {
        Self::generate_in(TestEnv::new(), shape)
    }

    pub fn generate_in(env: TestEnv, shape: Shape) -> Self {
        let mut writer = Writer {
            env: &env,
            shape,
            log: (shape.evidence != Evidence::Timing).then(|| env.codex_log()),
            written: 0,
        };
        // Oldest first, as the agents' indexes and logs grow.
        let times = |count: usize, oldest: f64, newest: f64| {
            let step = (oldest - newest) / count as f64;
            (0..count).map(move |index| env.boot - oldest + step * index as f64)
        };
        for at in times(shape.transcripts - shape.recent, 365.0 * DAY, 3.0 * DAY) {
            writer.session(at, 0, false);
        }
        for at in times(shape.recent - shape.lost, 47.0 * HOUR, 2.0 * HOUR) {
            writer.session(at, shape.recent_bytes, false);
        }
        // Close together, so that timing alone finds them too, and every program has the same job.
        let lost = times(shape.lost, 90.0, 20.0);
        let lost: Vec<_> = lost
            .map(|at| writer.session(at, shape.lost_bytes, true))
            .collect();
        drop(writer);
        if shape.evidence == Evidence::Swept {
            lost.iter().for_each(|it| it.sweep(env.boot + MINUTE));
        }
        // Otherwise the first timed fsync would wait for all of this.
        rustix::fs::sync();
        Self { env, lost }
    }

    /// No time counts unless the answer is right.
    pub fn check(&self) {
        self.env.discover("").offers(&self.lost);
        println!("pfr finds exactly the {} lost sessions.\n", self.lost.len());
    }

    pub fn roots(&self) -> [PathBuf; 2] {
        [".claude/projects", ".codex/sessions"].map(|root| self.env.home.join(root))
    }

    pub fn forget_state(&self) {
        let _ = fs::remove_dir_all(self.env.state(""));
    }

    pub fn finish(self, options: &Options) {
        if !options.keep {
            return;
        }
        let command = self.env.program("env");
        let variables = command.get_envs().map(|(name, value)| {
            let variable = format!("{}={}", name.display(), value.unwrap().display());
            pfr::system::text::shell_word(&variable)
        });
        let variables = variables.collect::<Vec<_>>().join(" ");
        let script = format!("#!/bin/sh\nexec env -i {variables} \"$@\"\n");
        let path = self.env.root.join("run");
        pfr::system::files::save_with_mode(&path, script.as_bytes(), 0o755).unwrap();
        let pfr = env!("CARGO_BIN_EXE_pfr");
        println!("\nKept. Try: {} {pfr} --dry-run", path.display());
        std::mem::forget(self.env);
    }
}

struct Writer<'a> {
    env: &'a TestEnv,
    shape: Shape,
    log: Option<CodexLog>,
    written: usize,
}

impl Writer<'_> {
    /// The agents take turns. Claude has a folder for each project, Codex one for each day.
    fn session(&mut self, at: f64, bytes: usize, lost: bool) -> Session {
        self.written += 1;
        let number = self.written;
        let project = format!("app-{}", number / 2 % self.shape.transcripts.isqrt());
        let conversation = Conversation {
            number,
            bytes,
            interrupted: lost && number.is_multiple_of(3),
        };
        if number.is_multiple_of(2) {
            let session = conversation.claude(self.env.claude(project).at(at));
            return match (self.shape.evidence, lost) {
                (Evidence::Timing, _) => session.written(),
                (_, true) => session.killed(),
                (_, false) => session.quit(),
            };
        }
        let thread = conversation.codex(self.env.codex(project).at(at));
        let Some(log) = &mut self.log else {
            return thread.written();
        };
        let thread = if lost { thread.killed() } else { thread.quit() };
        if bytes > 0 {
            log.loaded(&thread);
            if !lost {
                log.quit(&thread, at + 1.0);
                log.shut_down(&thread, at + 1.0 + MINUTE);
            }
        }
        thread
    }
}
