//! The library that `wavetank run` preloads. Each hook asks the driver whether a call is meant for the GPU, and passes
//! every other call on untouched.
//!
//! `open`, `ioctl` and `mremap` are variadic in C. On the hosts that we support, their optional argument travels in the register
//! that a fixed one would, so the hooks declare it as fixed.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::os::fd::IntoRawFd;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use wavetank_driver::{Errno, Ioctl, Route};

/// The result by which a libc function says that it failed.
trait Failed {
    const FAILED: Self;
}

impl Failed for c_int {
    const FAILED: Self = -1;
}

impl Failed for isize {
    const FAILED: Self = -1;
}

impl Failed for *mut c_void {
    const FAILED: Self = ptr::null_mut();
}

fn fail<T: Failed>(Errno(number): Errno) -> T {
    // SAFETY: libc gives each thread a valid place for `errno`.
    unsafe { *libc::__errno_location() = number };
    T::FAILED
}

/// No panic may reach the program.
fn contain<T>(call: impl FnOnce() -> T) -> Result<T, Errno> {
    panic::catch_unwind(AssertUnwindSafe(call)).map_err(|_| Errno::INPUT_OUTPUT)
}

/// Calls the definition of a function that ours hides.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        let mut next = NEXT.load(Ordering::Relaxed);
        if next.is_null() {
            // SAFETY: the name ends in a zero byte.
            next = unsafe { libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()) };
            NEXT.store(next, Ordering::Relaxed);
        }
        // SAFETY: the symbol is null, or a function with the signature of the hook whose arguments it gets.
        unsafe {
            match std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($type),*) -> $result>>(next) {
                Some(next) => next($($argument),*),
                None => fail(Errno(libc::ENOSYS)),
            }
        }
    }};
}

mod allocator;
mod mappings;
mod runtime;

/// Defines hooks for functions that take a path. `$on_device` gives the result of one that opens a device node.
macro_rules! path_hooks {
    ($path:ident, $on_device:expr; $([$($name:ident),+] $arguments:tt -> $result:ty;)*) => {
        $($(path_hooks!(@one $path, $on_device; $name $arguments -> $result);)+)*
    };
    (@one $path:ident, $on_device:expr; $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        /// # Safety
        /// As for the libc function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller passes a C string.
            let path = (!$path.is_null()).then(|| unsafe { CStr::from_ptr($path) });
            let route = match contain(|| path.and_then(wavetank_driver::route)) {
                Ok(route) => route,
                Err(error) => return fail(error),
            };
            if let Some(Route { is_device: true, .. }) = route && let Some(result) = $on_device {
                return result;
            }
            let $path = route.as_ref().map_or($path, |route| route.path.as_ptr());
            forward!($name($($argument: $type),*) -> $result)
        }
    };
}

fn open_device() -> c_int {
    contain(wavetank_driver::open_device).flatten().map_or_else(fail, IntoRawFd::into_raw_fd)
}

type Path = *const c_char;
type Opaque = *mut c_void;

path_hooks! {
    path, Some(open_device());
    [open, open64] (path: Path, flags: c_int, mode: c_uint) -> c_int;
    [openat, openat64] (folder: c_int, path: Path, flags: c_int, mode: c_uint) -> c_int;
    [__open_2, __open64_2] (path: Path, flags: c_int) -> c_int;
    [__openat_2, __openat64_2] (folder: c_int, path: Path, flags: c_int) -> c_int;
}

path_hooks! {
    path, None;
    [fopen, fopen64] (path: Path, mode: Path) -> Opaque;
    [opendir] (path: Path) -> Opaque;
    [scandir, scandir64] (path: Path, list: Opaque, filter: Opaque, compare: Opaque) -> c_int;
    [access, eaccess, euidaccess] (path: Path, mode: c_int) -> c_int;
    [faccessat] (folder: c_int, path: Path, mode: c_int, flags: c_int) -> c_int;
    [stat, stat64, lstat, lstat64] (path: Path, status: Opaque) -> c_int;
    [fstatat, fstatat64] (folder: c_int, path: Path, status: Opaque, flags: c_int) -> c_int;
    [statx] (folder: c_int, path: Path, flags: c_int, mask: c_uint, status: Opaque) -> c_int;
    [chdir] (path: Path) -> c_int;
    [readlink, listxattr, llistxattr] (path: Path, answer: Opaque, room: usize) -> isize;
    [readlinkat] (folder: c_int, path: Path, answer: Opaque, room: usize) -> isize;
    [getxattr, lgetxattr] (path: Path, name: Path, answer: Opaque, room: usize) -> isize;
    // Programs built for glibc before 2.33 call these in place of `stat` and its kin.
    [__xstat, __xstat64, __lxstat, __lxstat64] (version: c_int, path: Path, status: Opaque) -> c_int;
    [__fxstatat, __fxstatat64] (version: c_int, folder: c_int, path: Path, status: Opaque, flags: c_int) -> c_int;
}

/// # Safety
/// As for the libc function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: Opaque) -> c_int {
    // SAFETY: the program made this argument for the kernel's driver.
    let call = unsafe { Ioctl::new(request as u32, argument) };
    match contain(|| wavetank_driver::ioctl(fd, call)) {
        Ok(None) => forward!(ioctl(fd: c_int, request: c_ulong, argument: Opaque) -> c_int),
        Ok(Some(Ok(()))) => 0,
        Ok(Some(Err(error))) | Err(error) => fail(error),
    }
}
