//! What `run` needs from the linker and from libc.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

/// The bytes of the preload library, which build.rs has the linker put into this executable.
pub fn preload_library() -> &'static [u8] {
    unsafe extern "C" {
        static wavetank_preload_start: [u8; 0];
        static wavetank_preload_end: [u8; 0];
    }
    let (start, end) = (&raw const wavetank_preload_start, &raw const wavetank_preload_end);
    // SAFETY: the two labels enclose the file, in a read-only section.
    unsafe { std::slice::from_raw_parts(start.cast(), end.addr() - start.addr()) }
}

pub fn user_id() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether libraries in this folder can be loaded, which they cannot on a file system mounted `noexec`.
pub fn allows_code(folder: &Path) -> io::Result<bool> {
    let folder = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: `statvfs` is plain data, which the call fills in.
    let status = unsafe {
        let mut status: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(folder.as_ptr(), &mut status) == 0).then_some(status)
    };
    Ok(status.ok_or_else(io::Error::last_os_error)?.f_flag & libc::ST_NOEXEC == 0)
}

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust's start-up code ignores SIGPIPE, so we have to look before it runs.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: ignoring a signal runs no code, and Rust is about to ignore this one anyway.
        let before = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        SIGPIPE_WAS_IGNORED.store(before == libc::SIG_IGN, Ordering::Relaxed);
    }
    note
};

/// Has the program inherit our parent's choice about SIGPIPE, where `Command` would reset it.
pub fn pass_on_sigpipe(command: &mut Command) {
    if SIGPIPE_WAS_IGNORED.load(Ordering::Relaxed) {
        // SAFETY: `signal` is safe to call between a fork and an exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                Ok(())
            })
        };
    }
}
