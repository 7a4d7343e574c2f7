//! The questions that only a Mac's kernel answers.

use std::ffi::{CStr, c_int};
use std::path::PathBuf;
use std::ptr::null_mut;

pub const UTF8_LOCALE: &str = "en_US.UTF-8";

pub fn boot_id() -> Option<String> {
    let mut id = [0u8; 64];
    let mut length = id.len();
    let (name, to) = (c"kern.bootsessionuuid".as_ptr(), id.as_mut_ptr().cast());
    // SAFETY: the kernel writes at most `length` bytes, which `id` has.
    let status = unsafe { libc::sysctlbyname(name, to, &mut length, null_mut(), 0) };
    let id = CStr::from_bytes_until_nul(&id).ok()?.to_str().ok()?;
    (status == 0 && !id.is_empty()).then(|| id.into())
}

/// Refused for another user's process.
pub fn argument_area(pid: u32) -> Option<Vec<u8>> {
    let mut name = [
        libc::CTL_KERN,
        libc::KERN_PROCARGS2,
        c_int::try_from(pid).ok()?,
    ];
    let mut ask = |to: *mut u8, mut length: usize| {
        // SAFETY: `to` is null, which asks for the length alone, or has `length` bytes.
        let status =
            unsafe { libc::sysctl(name.as_mut_ptr(), 3, to.cast(), &mut length, null_mut(), 0) };
        (status == 0).then_some(length)
    };
    // Into a buffer that is too small by the count's size, the kernel copies the wrong end.
    let mut area = vec![0; ask(null_mut(), 0)? + 4096];
    let length = ask(area.as_mut_ptr(), area.len())?;
    area.truncate(length);
    Some(area)
}

pub fn has_terminal(pid: u32) -> Option<bool> {
    const NO_DEVICE: u32 = u32::MAX;
    let size = size_of::<libc::proc_bsdinfo>() as c_int;
    // SAFETY: the struct is plain numbers, and the kernel writes at most `size` bytes of it.
    unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let (pid, to) = (c_int::try_from(pid).ok()?, (&raw mut info).cast());
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, to, size);
        (written == size).then_some(info.e_tdev != NO_DEVICE)
    }
}

/// As pfr was called, with any symbolic link left in.
pub fn own_path() -> std::io::Result<PathBuf> {
    std::env::current_exe()
}
