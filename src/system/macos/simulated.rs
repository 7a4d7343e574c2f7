//! Linux answering as a Mac's kernel does, so that tests can run the rest of the macOS code.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const UTF8_LOCALE: &str = "C.UTF-8";

pub fn boot_id() -> Option<String> {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(id.trim().to_uppercase()).filter(|id| !id.is_empty())
}

pub fn argument_area(pid: u32) -> Option<Vec<u8>> {
    let read = |name| fs::read(format!("/proc/{pid}/{name}")).ok();
    let argv = read("cmdline").filter(|argv| !argv.is_empty())?;
    let count = memchr::memchr_iter(0, &argv).count() as i32;
    let variables = read("environ").unwrap_or_default();
    Some(
        [
            &count.to_ne_bytes()[..],
            b"/program\0\0\0\0",
            &argv,
            &variables,
        ]
        .concat(),
    )
}

pub fn has_terminal(pid: u32) -> Option<bool> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(4)? != "0")
}

pub fn own_path() -> std::io::Result<PathBuf> {
    Ok(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()).into())
}
