//! One thread's hold on the address map, with the ranges that it has used lately.

use std::sync::{LazyLock, RwLockReadGuard};

use super::map::{BadAccess, Reason, Regions};

const PAGE: u64 = 4096;
/// Borrowed memory is probed this much at a time.
const PROBE: u64 = 128 << 10;
const RECENT_WINDOWS: usize = 12;

/// A range that may be touched for as long as the view lives.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    pub start: u64,
    pub end: u64,
    writable: bool,
}

pub(super) fn host_pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub(super) struct View<'a> {
    pub regions: RwLockReadGuard<'a, Regions>,
    recent: [Window; RECENT_WINDOWS],
    found: usize,
    /// Some window is of memory that the program may unmap without telling us.
    pub has_borrowed: bool,
}

impl<'a> View<'a> {
    pub fn new(regions: RwLockReadGuard<'a, Regions>) -> Self {
        View { regions, recent: Default::default(), found: 0, has_borrowed: false }
    }

    /// A window that holds the whole of an access.
    #[inline(always)]
    pub fn window(&mut self, address: u64, len: u64, write: bool) -> Result<Window, BadAccess> {
        match self.recent(address, len, write) {
            Some(window) => Ok(*window),
            None => self.find(address, len, write),
        }
    }

    #[inline(always)]
    pub fn recent(&self, address: u64, len: u64, write: bool) -> Option<&Window> {
        let end = address.saturating_add(len);
        self.recent.iter().find(|window| window.start <= address && end <= window.end && (window.writable || !write))
    }

    #[inline(never)]
    fn find(&mut self, address: u64, len: u64, write: bool) -> Result<Window, BadAccess> {
        let bad = |reason| BadAccess { address, len, write, reason };
        let end = address.saturating_add(len);
        let mut window = self.piece(address, write).map_err(bad)?;
        // An access may run on into the next region, or into the next pages of a borrowed one.
        while window.end < end {
            let next = self.piece(window.end, write).map_err(bad)?;
            window = Window { end: next.end, writable: window.writable & next.writable, ..window };
        }
        self.recent[self.found % RECENT_WINDOWS] = window;
        self.found += 1;
        Ok(window)
    }

    fn piece(&mut self, address: u64, write: bool) -> Result<Window, Reason> {
        let region = self.regions.at(address).ok_or_else(|| self.regions.explain(address))?;
        if write && !region.writable {
            return Err(Reason::ReadOnly(region));
        }
        if !region.borrowed {
            return Ok(Window { start: region.start, end: region.end(), writable: region.writable });
        }
        self.has_borrowed = true;
        let around = |size: u64| {
            let start = address / size * size;
            Window {
                start: start.max(region.start),
                end: start.saturating_add(size).min(region.end()),
                writable: write,
            }
        };
        [PROBE, PAGE].map(around).into_iter().find(is_accessible).ok_or_else(|| {
            let is_readable = is_accessible(&Window { writable: false, ..around(PAGE) });
            if is_readable { Reason::ReadOnly(region) } else { Reason::Unmapped }
        })
    }

    pub fn pointer(&mut self, address: u64, len: u64, write: bool) -> Result<*mut u8, BadAccess> {
        if len == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        self.window(address, len, write).map(|_| host_pointer(address))
    }

    pub fn aligned<T>(&mut self, address: u64, write: bool) -> Result<*mut u8, BadAccess> {
        let len = size_of::<T>() as u64;
        if !address.is_multiple_of(len) {
            return Err(BadAccess { address, len, write, reason: Reason::Misaligned });
        }
        self.pointer(address, len, write)
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> Result<(), BadAccess> {
        let from = self.pointer(address, into.len() as u64, false)?;
        // SAFETY: the range was checked, and stays mapped while the view lives.
        unsafe { std::ptr::copy(from, into.as_mut_ptr(), into.len()) };
        Ok(())
    }
}

/// Asks Linux whether touching the pages would fault.
fn is_accessible(window: &Window) -> bool {
    fn populate(start: u64, len: u64, advice: libc::c_int) -> bool {
        // SAFETY: populating changes no contents, and a bad range gives an error.
        unsafe { libc::madvise(host_pointer(start).cast(), len as usize, advice) == 0 }
    }
    static CAN_POPULATE: LazyLock<bool> = LazyLock::new(|| populate(0, 0, libc::MADV_POPULATE_READ));

    let start = window.start / PAGE * PAGE;
    let len = window.end - start;
    if *CAN_POPULATE {
        return populate(
            start,
            len,
            if window.writable { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ },
        );
    }
    // Linux before 5.14 can say only whether pages are mapped, not how they are protected.
    // SAFETY: an asynchronous sync changes nothing, and a bad range gives an error.
    unsafe { libc::msync(host_pointer(start).cast(), len as usize, libc::MS_ASYNC) == 0 }
}
