//! What `run` needs from the linker and from libc.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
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

/// The process at the other end, unless another user owns it.
pub fn peer_of_our_user(stream: &UnixStream) -> Option<u32> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the call writes at most `size` bytes to `peer`.
    let failed = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (failed == 0 && peer.uid == user_id()).then_some(peer.pid as u32)
}

/// A process's state letter and its parent.
fn status_of(process: u32) -> Option<(String, u32)> {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

pub fn is_running(process: u32) -> bool {
    status_of(process).is_some_and(|(state, _)| state != "Z")
}

/// A process, its children, and so on.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    let ids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut others: Vec<(u32, u32)> = ids.filter_map(|process| Some((process, status_of(process)?.1))).collect();
    let (mut family, mut next) = (vec![ancestor], 0);
    while let Some(&parent) = family.get(next) {
        family.extend(others.extract_if(.., |(_, of)| *of == parent).map(|(child, _)| child));
        next += 1;
    }
    family
}

/// Leaves stdin and stdout to the program, so that a pipe closes when the program closes it.
pub fn let_go_of_streams() {
    let Ok(nothing) = std::fs::File::options().read(true).write(true).open("/dev/null") else { return };
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: the descriptors stay open, and nothing here has read or written them.
        unsafe { libc::dup2(nothing.as_raw_fd(), stream) };
    }
}
