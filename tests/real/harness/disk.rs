//! A home folder on an ext4 disk of its own, which can lose what was not yet written to it.

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Disk {
    image: PathBuf,
    home: PathBuf,
}

impl Disk {
    pub fn mount(root: &Path) -> Self {
        let disk = Self {
            image: root.join("disk"),
            home: root.join("home"),
        };
        run(Command::new("truncate").args(["-s", "1G"]).arg(&disk.image));
        run(Command::new("mkfs.ext4").arg("-q").arg(&disk.image));
        disk.attach();
        disk
    }

    /// Unmounting flushes the cache, so the device is copied first.
    pub fn lose_unsynced_writes(&self) {
        let copy = self.image.with_extension("copy");
        run(Command::new("cp")
            .arg("--sparse=always")
            .args([&self.image, &copy]));
        run(Command::new("umount").arg(&self.home));
        std::fs::rename(copy, &self.image).unwrap();
        self.attach();
    }

    fn attach(&self) {
        // With no commit by the clock, all that nobody syncs is at risk.
        run(Command::new("mount")
            .args(["-o", "loop,commit=600"])
            .args([&self.image, &self.home]));
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(&self.home).status();
    }
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}
