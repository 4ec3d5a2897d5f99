//! The memory file that stands for the device nodes, and the other things that we ask of Linux.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::lock;
use crate::memory::{Offsets, Span};

pub(crate) const PAGE: u64 = 4096;
pub(crate) const MEMORY_FILE: &str = "wavetank";

/// One sparse, nameless file holds every buffer and doorbell. The program gets it when it opens a device node, and maps
/// buffers from it. Only touched pages cost memory, and they go when the last process that uses them does.
pub(crate) struct Backing {
    file: File,
    identity: (u64, u64),
    free: Mutex<Offsets>,
    /// The file never shrinks, so touching a stale mapping raises no signal.
    len: AtomicU64,
}

impl Backing {
    pub fn new() -> io::Result<Self> {
        let file = nameless_file(MEMORY_FILE)?;
        let metadata = file.metadata()?;
        // Clients take an offset of 0 to mean "none". Doorbells come first, and are aligned to their size.
        let free = Mutex::new(Offsets::starting_at(16 * PAGE));
        Ok(Self { file, identity: (metadata.dev(), metadata.ino()), free, len: AtomicU64::new(0) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn len(&self) -> u64 {
        self.len.load(Ordering::Acquire)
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
    pub fn allocate(&self, len: u64) -> io::Result<u64> {
        let mut free = lock(&self.free);
        let span = free.take(len).ok_or(io::ErrorKind::OutOfMemory)?;
        if span.end > self.len() {
            resize(&self.file, span.end).inspect_err(|_| free.give_back(span.clone()))?;
            self.len.store(span.end, Ordering::Release);
        }
        Ok(span.start)
    }

    pub fn release(&self, span: Span) {
        let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        let (offset, len) = (span.start as i64, (span.end - span.start) as i64);
        // SAFETY: the call takes no pointer.
        if unsafe { libc::fallocate(self.file.as_raw_fd(), punch, offset, len) } == 0 {
            lock(&self.free).give_back(span);
        }
    }

    /// Our own view of part of the file, for the rest of the process's life.
    pub fn words(&self, offset: u64, len: u64) -> io::Result<&'static [AtomicU64]> {
        // SAFETY: the kernel picks a free, page-aligned range, which is never unmapped.
        unsafe { Ok(std::slice::from_raw_parts(map(&self.file, offset, &(0..len), 0)?.cast(), len as usize / 8)) }
    }
}

pub(crate) fn nameless_file(name: &str) -> io::Result<File> {
    let name = CString::new(name)?;
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    unsafe { Ok(File::from_raw_fd(check(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC))?)) }
}

/// Linux would answer a length beyond the limit with a fatal signal.
pub(crate) fn resize(file: &File, len: u64) -> io::Result<()> {
    match Limit::FileSize.bytes().filter(|&limit| len > limit) {
        Some(limit) => Err(io::Error::other(format!(
            "it is kept in a file, and files are limited to {} KiB; raise `ulimit -f`",
            limit >> 10
        ))),
        None => file.set_len(len),
    }
}

/// Puts part of a file at addresses that the program has set aside for it. The program may not have mapped it there,
/// and the GPU's accesses are the host's.
pub(crate) fn expose(file: &File, offset: u64, span: &Span) -> io::Result<()> {
    let len = (span.end - span.start) as usize;
    // SAFETY: the program has named this range as the buffer's, so it keeps nothing else there.
    unsafe {
        let pages = map(file, offset, span, libc::MAP_FIXED)?;
        // Device memory is in no child and no core dump. Dumping it would also make every page real.
        check(libc::madvise(pages, len, libc::MADV_DONTFORK))?;
        check(libc::madvise(pages, len, libc::MADV_DONTDUMP)).map(drop)
    }
}

/// # Safety
/// With `MAP_FIXED`, nothing may still need what is in `span`.
unsafe fn map(file: &File, offset: u64, span: &Span, flags: i32) -> io::Result<*mut libc::c_void> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | flags);
    let len = (span.end - span.start) as usize;
    // SAFETY: passed on to the caller.
    let pages = unsafe { libc::mmap(span.start as _, len, access, flags, file.as_raw_fd(), offset as i64) };
    if pages == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(pages) }
}

#[derive(Clone, Copy)]
pub(crate) enum Hold {
    Shared = libc::F_RDLCK as isize,
    Alone = libc::F_WRLCK as isize,
    NoLonger = libc::F_UNLCK as isize,
}

/// Locks one byte of a file, without waiting. The lock lasts until the file is closed and its mappings have gone.
pub(crate) fn hold(file: &File, offset: u64, how: Hold) -> io::Result<()> {
    let lock = libc::flock { l_type: how as _, l_whence: 0, l_start: offset as i64, l_len: 1, l_pid: 0 };
    // SAFETY: the call only reads `lock`.
    check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) }).map(drop)
}

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    FileSize = libc::RLIMIT_FSIZE as isize,
    AddressSpace = libc::RLIMIT_AS as isize,
}

impl Limit {
    pub fn bytes(self) -> Option<u64> {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is valid for writing.
        unsafe { libc::getrlimit(self as _, &mut limit) };
        Some(limit.rlim_cur).filter(|&bytes| bytes != libc::RLIM_INFINITY)
    }
}

/// Padded with zeros.
pub(crate) fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the call writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Lets a GPU reach memory that stays the test's.
#[cfg(test)]
pub(crate) fn lend(map: &wavetank_gpu::AddressMap, start: u64, len: u64, writable: bool) {
    // SAFETY: the pages of a borrowed region are probed before use.
    unsafe { map.map(wavetank_gpu::Region { start, len, writable, borrowed: true }) }
}

pub(crate) fn is_mapped(span: &Span) -> bool {
    // SAFETY: an asynchronous `msync` does nothing but check its range.
    unsafe { libc::msync(span.start as _, (span.end - span.start) as usize, libc::MS_ASYNC) == 0 }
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
    read_clock(libc::CLOCK_MONOTONIC)
}

/// In nanoseconds, or 0 if there is no such clock.
pub(crate) fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn check(status: i32) -> io::Result<i32> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// Makes device memory as it was when new: zeros that take no pages.
pub(crate) fn empty(span: &std::ops::Range<u64>) {
    let (start, len) = (std::ptr::without_provenance_mut(span.start as usize), (span.end - span.start) / PAGE * PAGE);
    // SAFETY: only a shared mapping can be emptied, and Rust code holds no reference into device memory.
    unsafe { libc::madvise(start, len as usize, libc::MADV_REMOVE) };
}
