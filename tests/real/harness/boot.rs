//! One boot of a scratch machine: pid, mount and time namespaces with a boot id of their own.

use std::env;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub struct Boot {
    unshare: Child,
}

impl Boot {
    /// Starts a machine that believes it has been up for `uptime` seconds, or up to one more.
    pub fn start(root: &Path, uptime: i64) -> Self {
        let agents = env::var_os("PFR_TEST_AGENTS").expect("start these with tests/real/run.sh");
        let pfr = env::var_os("PFR_TEST_PROGRAM").filter(|path| !path.is_empty());
        let pfr = PathBuf::from(pfr.unwrap_or(env!("CARGO_BIN_EXE_pfr").into()));
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "there is a way off loopback");

        let host_uptime = fs::read_to_string("/proc/uptime").unwrap();
        let host_uptime: i64 = host_uptime.split('.').next().unwrap().parse().unwrap();
        let mut unshare = Command::new("unshare")
            .args(["--pid", "--fork", "--kill-child", "--mount-proc", "--time"])
            .arg(format!("--boottime={}", uptime - host_uptime))
            .arg("bash")
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/real/harness/init.sh"
            ))
            .arg(root)
            .arg(pfr.parent().unwrap())
            .arg(agents)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = String::new();
        let mut output = BufReader::new(unshare.stdout.take().unwrap());
        output.read_line(&mut said).unwrap();
        assert_eq!(said, "up\n", "the machine did not boot");
        Self { unshare }
    }

    /// A command that runs its arguments inside the machine.
    pub fn enter(&self) -> Command {
        let namespaces = format!("/proc/{}/ns", self.unshare.id());
        let mut command = Command::new("/usr/bin/nsenter");
        command
            .arg(format!("--mount={namespaces}/mnt"))
            .arg(format!("--pid={namespaces}/pid_for_children"))
            .arg(format!("--time={namespaces}/time_for_children"));
        command
    }

    /// Sends SIGTERM to every process of the machine, as a shutdown does.
    pub fn terminate_all(&mut self) {
        writeln!(self.unshare.stdin.as_mut().unwrap()).unwrap();
    }
}

impl Drop for Boot {
    /// Cuts the power: `wait` closes process 1's input, and returns once no process is left.
    fn drop(&mut self) {
        self.unshare.wait().unwrap();
    }
}
