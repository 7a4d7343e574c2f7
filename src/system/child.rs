//! Runs other programs so that none of them can hang pfr or take its terminal.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};
use wait_timeout::ChildExt;

use crate::system::{files, text};

const OUTPUT_LIMIT: u64 = 4 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The program's stdout, or an error that quotes its stderr.
pub fn output(command: &mut Command, limit: Duration) -> Result<String> {
    let finished = run(command, "", limit)?;
    if !finished.status.success() {
        let said = text::one_line(&finished.stderr);
        let name = command.get_program().display();
        bail!("{name} failed ({}): {said}", finished.status);
    }
    Ok(finished.stdout)
}

/// Runs a program to its end, in a session of its own, and kills it after `limit`.
pub fn run(command: &mut Command, input: &str, limit: Duration) -> Result<Finished> {
    Running::start(command, input)?.finish(limit)
}

/// A program whose output is being kept.
pub struct Running {
    name: String,
    child: Child,
    /// Files, not pipes: a background job of the child would keep a pipe open for ever.
    stdout: File,
    stderr: File,
}

impl Running {
    pub fn start(command: &mut Command, input: &str) -> Result<Self> {
        let folder = files::temporary_base(Some(std::env::temp_dir()));
        let scratch = || {
            tempfile::tempfile_in(&folder)
                .with_context(|| format!("could not create a file in {}", folder.display()))
        };
        let (stdout, stderr) = (scratch()?, scratch()?);
        command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        if !input.is_empty() {
            let stdin = scratch()?;
            stdin.write_all_at(input.as_bytes(), 0)?;
            command.stdin(stdin);
        }
        Ok(Self {
            name: command.get_program().display().to_string(),
            child: spawn_in_new_session(command)?,
            stdout,
            stderr,
        })
    }

    pub fn finish(mut self, limit: Duration) -> Result<Finished> {
        let Some(status) = self.child.wait_timeout(limit)? else {
            rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL)?;
            self.child.wait()?;
            let (name, seconds) = (self.name, limit.as_secs_f64());
            bail!("{name} did not answer within {seconds} s");
        };
        Ok(Finished {
            status,
            stdout: read_back(self.stdout)?,
            stderr: read_back(self.stderr)?,
        })
    }
}

/// Starts a program that outlives pfr.
pub fn detach(command: &mut Command) -> Result<Child> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    spawn_in_new_session(command)
}

/// Starts a program that may outlive pfr, and reports a failure that comes within `limit`.
pub fn start(command: &mut Command, limit: Duration) -> Result<()> {
    let mut child = detach(command)?;
    match child.wait_timeout(limit)? {
        Some(status) if !status.success() => {
            bail!("{} failed ({status})", command.get_program().display())
        }
        Some(_) => {}
        // A long-running pfr would otherwise collect zombies.
        None => drop(std::thread::spawn(move || child.wait())),
    }
    Ok(())
}

fn spawn_in_new_session(command: &mut Command) -> Result<Child> {
    // SAFETY: setsid is async-signal-safe and touches no memory.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command
        .spawn()
        .with_context(|| format!("could not run {}", command.get_program().display()))
}

fn read_back(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
