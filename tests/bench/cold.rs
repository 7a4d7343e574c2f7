//! The first run after a boot: the home folder is on a disk that has only just been mounted.

use std::path::PathBuf;
use std::process::Command;

use crate::history::{HEAVY, History, USUAL};
use crate::measure::compare;
use crate::support::*;
use crate::{Options, scan};

struct Disk {
    image: PathBuf,
    home: PathBuf,
}

pub fn run(options: &Options) {
    for shape in [USUAL, HEAVY] {
        let env = TestEnv::new();
        let disk = Disk::under(&env);
        let history = History::generate_in(env, shape);
        // Rebound, so that it is unmounted before its folder is deleted.
        let disk = disk;
        history.check();
        let boot = || {
            history.forget_state();
            disk.mount_afresh();
        };
        let subjects = [
            Some(scan::first_run(&history)),
            scan::original(options, &history),
        ];
        let subjects = subjects.into_iter().flatten().map(|it| it.after(boot));
        if let [pfr, original] = compare(subjects.collect(), options.runs.min(5))[..] {
            println!("\n{:.1}x as fast as the Python pfr.\n", original / pfr);
        }
    }
}

impl Disk {
    fn under(env: &TestEnv) -> Self {
        let (image, home) = (env.root.join("disk"), env.home.clone());
        let mut make = Command::new("mkfs.ext4");
        succeed(make.arg("-qd").args([&home, &image]).arg("2G"));
        let disk = Self { image, home };
        disk.mount();
        disk
    }

    fn mount(&self) {
        let paths = [&self.image, &self.home];
        succeed(Command::new("mount").arg("-oloop").args(paths));
    }

    /// The image is evicted too, or the loop device would read it from memory.
    fn mount_afresh(&self) {
        succeed(Command::new("umount").arg(&self.home));
        let image = format!("of={}", self.image.display());
        let evict = ["oflag=nocache", "conv=notrunc,fdatasync", "count=0"];
        succeed(Command::new("dd").args([&image, "status=none"]).args(evict));
        self.mount();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(&self.home).status();
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}
