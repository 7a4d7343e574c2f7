//! The login service that runs the watcher, whichever manager the system has.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Change, Site, launchd, say, systemd};
use crate::model::Check;
use crate::system::{MACOS, child, files, text};

/// Stands in a comment of the service's file, and marks that file as pfr's to replace.
pub const SIGNATURE: &str = "Written by pfr setup, which replaces or removes this file.";
const SIZE_LIMIT: u64 = 1 << 20;
const MANAGER_LIMIT: Duration = Duration::from_secs(20);
/// launchd goes on unloading a service after `bootout` returns, and until then refuses to load it.
const UNLOADING: Duration = Duration::from_secs(10);

pub struct Service {
    pub path: PathBuf,
    pub text: String,
    /// pfr's path as `text` spells it.
    pub program: String,
    /// A link to the file that makes the manager start it at login.
    pub link: Option<PathBuf>,
    /// Every place where an earlier set-up may have put that link.
    pub possible_links: Vec<PathBuf>,
    pub manager: &'static str,
    /// The manager's arguments, one list a call.
    pub start: Vec<Vec<String>>,
    pub stop: Vec<String>,
}

impl Service {
    pub fn of(site: &Site) -> Result<Self> {
        let command = site.command_line(&site.watch_arguments)?;
        Ok(if MACOS {
            launchd::service(site, &command)
        } else {
            systemd::service(site, &command)
        })
    }

    pub fn addition<'a>(&'a self, site: &'a Site) -> Result<Option<Change<'a>>> {
        let linked = self.link.as_deref().is_none_or(Path::exists);
        if self.installed()?.as_ref() == Some(&self.text) && linked {
            return Ok(None);
        }
        Ok(Some(Change {
            title: format!(
                "Run the watcher now and at login, by {}",
                site.shown(&self.path)
            ),
            detail: self.text.clone(),
            apply: Box::new(|| self.add(site)),
        }))
    }

    pub fn removal<'a>(&'a self, site: &'a Site) -> Result<Option<Change<'a>>> {
        Ok(self.installed()?.map(|_| Change {
            title: format!("Stop the watcher and remove {}", site.shown(&self.path)),
            detail: String::new(),
            apply: Box::new(|| self.remove(site)),
        }))
    }

    fn add(&self, site: &Site) -> Result<()> {
        files::save_with_mode(&self.path, self.text.as_bytes(), 0o644)?;
        self.unlink()?;
        if let Some(link) = &self.link {
            files::create_private_folder(link.parent().unwrap_or(link))?;
            symlink(&self.path, link)
                .with_context(|| format!("could not link {}", link.display()))?;
        }
        self.restart(site).map(drop)
    }

    /// Returns whether the manager started it.
    pub fn restart(&self, site: &Site) -> Result<bool> {
        let (was_loaded, stopped) = (self.stop(site), Instant::now());
        let start = || (self.start.iter()).try_for_each(|call| ask(site, self.manager, call));
        let mut started = start();
        while started.is_err() && was_loaded && stopped.elapsed() < UNLOADING {
            std::thread::sleep(Duration::from_millis(250));
            started = start();
        }
        if let Err(error) = &started {
            let command = text::shell_command(&site.command_line(&site.watch_arguments)?);
            say(&format!(
                "The file is written, but the watcher was not started: {error:#}"
            ));
            say(&format!("Start it yourself with: {command}"));
        }
        Ok(started.is_ok())
    }

    fn remove(&self, site: &Site) -> Result<()> {
        self.stop(site);
        self.unlink()?;
        Ok(fs::remove_file(&self.path)?)
    }

    /// A failure means that the service is not loaded or that there is no manager.
    fn stop(&self, site: &Site) -> bool {
        ask(site, self.manager, &self.stop).is_ok()
    }

    fn unlink(&self) -> Result<()> {
        for link in self.possible_links.iter().filter(|link| link.is_symlink()) {
            fs::remove_file(link)
                .with_context(|| format!("could not remove {}", link.display()))?;
        }
        Ok(())
    }

    fn installed(&self) -> Result<Option<String>> {
        let bytes = match files::read(&self.path, SIZE_LIMIT) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context("it cannot be read")?,
        };
        let text = String::from_utf8_lossy(&bytes);
        ensure!(text.contains(SIGNATURE), "pfr did not write it");
        Ok(Some(text.into_owned()))
    }
}

pub fn ask(site: &Site, manager: &str, arguments: &[impl AsRef<str>]) -> Result<()> {
    let program = site.environment.find(manager);
    let program = program.with_context(|| format!("{manager} is not installed"))?;
    let mut command = site.environment.command(program);
    command.args(arguments.iter().map(AsRef::as_ref));
    child::output(&mut command, MANAGER_LIMIT).map(drop)
}

pub fn check(site: &Site) -> Check {
    const NAME: &str = "login service";
    let service = match Service::of(site) {
        Ok(service) => service,
        Err(error) => return Check::warn(NAME, format!("{error:#}"), "install pfr elsewhere"),
    };
    let shown = site.shown(&service.path);
    match service.installed() {
        Ok(Some(text)) if text.contains(&service.program) => Check::ok(NAME, shown),
        Ok(Some(_)) => Check::warn(NAME, format!("{shown} runs another pfr"), "pfr setup"),
        Ok(None) => Check::unused(NAME, "not set up (optional)"),
        Err(error) => Check::warn(
            NAME,
            format!("{shown}: {error:#}"),
            "move it away; pfr setup",
        ),
    }
}
