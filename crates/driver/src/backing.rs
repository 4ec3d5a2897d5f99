//! The memory file that stands for the device nodes, and the other things that we ask of Linux.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use wavetank_gpu::{AddressMap, Region};

use crate::lock;

pub(crate) const PAGE: u64 = 4096;

/// One sparse, nameless file holds every buffer and doorbell. The program gets it when it opens a device node, so its
/// `mmap` calls need no help from us. Only touched pages cost memory, and they go when the process does.
pub(crate) struct Backing {
    file: File,
    identity: (u64, u64),
    /// Offsets are never reused, so a stale mapping cannot reach a later buffer.
    end: Mutex<u64>,
}

impl Backing {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let fd = check(unsafe { libc::memfd_create(c"wavetank".as_ptr(), libc::MFD_CLOEXEC) })?;
        // SAFETY: nothing else owns the new descriptor.
        let file = unsafe { File::from_raw_fd(fd) };
        let metadata = file.metadata()?;
        // Clients take an offset of 0 to mean "none".
        Ok(Self { file, identity: (metadata.dev(), metadata.ino()), end: Mutex::new(PAGE) })
    }

    pub fn open(&self) -> io::Result<OwnedFd> {
        self.file.try_clone().map(OwnedFd::from)
    }

    /// Clients duplicate and close their descriptors, so the number tells us nothing.
    pub fn is_behind(&self, fd: RawFd) -> bool {
        // SAFETY: `stat` is plain data, which `fstat` fills in.
        let status = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(fd, &mut status) == 0).then_some(status)
        };
        status.is_some_and(|status| (status.st_dev, status.st_ino) == self.identity)
    }

    /// The offset of `len` new bytes of zeros.
    pub fn allocate(&self, len: u64, alignment: u64) -> io::Result<u64> {
        let mut end = lock(&self.end);
        let offset = end.next_multiple_of(alignment);
        self.file.set_len(offset + len)?;
        *end = offset + len;
        Ok(offset)
    }

    pub fn release(&self, offset: u64, len: u64) -> io::Result<()> {
        let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::fallocate(self.file.as_raw_fd(), punch, offset as i64, len as i64) }).map(drop)
    }

    /// Lets the GPU reach part of the file at an address that the program has set aside for it. The program may have
    /// mapped it there without access, or not at all, and the GPU's accesses are the host's.
    pub fn expose(&self, map: &AddressMap, start: u64, len: u64, offset: u64, writable: bool) -> io::Result<()> {
        // SAFETY: the program has named this range as the buffer's, so it keeps nothing else there. It stays mapped
        // until the buffer is taken out of `map`.
        unsafe {
            let pages = self.map(start, len, offset, libc::MAP_FIXED)?;
            // Device memory is in no child and no core dump. Dumping it would also make every page real.
            check(libc::madvise(pages, len as usize, libc::MADV_DONTFORK))?;
            check(libc::madvise(pages, len as usize, libc::MADV_DONTDUMP))?;
            map.map(Region { start, len, writable, borrowed: false });
        }
        Ok(())
    }

    /// Our own view of part of the file, for the rest of the process's life.
    pub fn words(&self, offset: u64, len: u64) -> io::Result<&'static [AtomicU64]> {
        // SAFETY: the kernel picks a free, page-aligned range, which is never unmapped.
        unsafe { Ok(std::slice::from_raw_parts(self.map(0, len, offset, 0)?.cast(), len as usize / 8)) }
    }

    /// # Safety
    /// With `MAP_FIXED`, nothing may still need what is at `address`.
    unsafe fn map(&self, address: u64, len: u64, offset: u64, flags: i32) -> io::Result<*mut libc::c_void> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | flags);
        // SAFETY: passed on to the caller.
        let pages =
            unsafe { libc::mmap(address as _, len as usize, access, flags, self.file.as_raw_fd(), offset as i64) };
        if pages == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(pages) }
    }
}

/// Lets the GPU reach pages that the program has handed to the driver as a buffer. Rings and signals are in such
/// buffers, and a probe before each use would cost more than the rest of a launch.
pub(crate) fn pin(map: &AddressMap, start: u64, len: u64, writable: bool) {
    // SAFETY: the pages were mapped when the buffer was made, and a runtime frees a buffer before it unmaps them.
    unsafe { map.map(Region { start, len, writable, borrowed: false }) }
}

/// Lets the GPU reach memory that stays the program's, to unmap when it likes.
pub(crate) fn lend(map: &AddressMap, start: u64, len: u64, writable: bool) {
    // SAFETY: the pages of a borrowed region are probed before use.
    unsafe { map.map(Region { start, len, writable, borrowed: true }) }
}

pub(crate) fn is_mapped(start: u64, len: u64) -> bool {
    // SAFETY: an asynchronous `msync` does nothing but check its range.
    unsafe { libc::msync(start as _, len as usize, libc::MS_ASYNC) == 0 }
}

pub(crate) fn host_memory_bytes() -> u64 {
    configured(libc::_SC_PHYS_PAGES) * configured(libc::_SC_PAGESIZE)
}

pub(crate) fn host_cores() -> u64 {
    configured(libc::_SC_NPROCESSORS_ONLN)
}

fn configured(name: i32) -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

/// The host's monotonic clock, in nanoseconds.
pub(crate) fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn check(status: i32) -> io::Result<i32> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
