//! The hooks of the calls that change the address space.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use wavetank_driver::Errno;
use wavetank_driver::mappings::{self, Mmap};

use crate::{contain, fail};

/// Each of these calls returns -1 if it fails, and otherwise 0 or an address.
fn outcome(result: isize) -> Result<u64, Errno> {
    if result == -1 { Err(std::io::Error::last_os_error().into()) } else { Ok(result as u64) }
}

fn finish(call: impl FnOnce() -> Result<u64, Errno>) -> isize {
    contain(call).flatten().map_or_else(fail, |value| value as isize)
}

macro_rules! mmap_hooks {
    ($($name:ident),*) => {$(
        /// # Safety
        /// As for the libc function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            address: u64, len: u64, protection: c_int, flags: c_int, fd: c_int, offset: u64,
        ) -> isize {
            let forward = |Mmap { address, len, protection, flags, fd, offset }| outcome(forward!(
                $name(address: u64, len: u64, protection: c_int, flags: c_int, fd: c_int, offset: u64) -> isize
            ));
            finish(|| mappings::mmap(Mmap { address, len, protection, flags, fd, offset }, forward))
        }
    )*};
}

mmap_hooks!(mmap, mmap64);

/// # Safety
/// As for the libc function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn munmap(address: u64, len: u64) -> c_int {
    let forward = || outcome(forward!(munmap(address: u64, len: u64) -> c_int) as isize);
    finish(|| mappings::munmap(address, len, forward)) as c_int
}

/// # Safety
/// As for the libc function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mprotect(address: u64, len: u64, protection: c_int) -> c_int {
    let forward = || outcome(forward!(mprotect(address: u64, len: u64, protection: c_int) -> c_int) as isize);
    finish(|| mappings::mprotect(address, len, protection, forward)) as c_int
}

/// # Safety
/// As for the libc function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mremap(address: u64, old_len: u64, new_len: u64, flags: c_int, target: u64) -> isize {
    let forward =
        || outcome(forward!(mremap(address: u64, old_len: u64, new_len: u64, flags: c_int, target: u64) -> isize));
    finish(|| mappings::mremap(address, [old_len, new_len], flags, target, forward))
}
