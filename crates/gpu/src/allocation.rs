//! Device memory for direct launches.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;

use wavetank_exec::{AddressMap, BadAccess, Reason, Region};

use crate::Device;

/// Unmapped addresses on each side, so that an overrun faults and does not land in a neighbour.
const GUARD: usize = 16 << 20;

/// Zeroed, page-aligned memory that costs only the pages touched. The GPU may reach exactly `len` bytes of it.
pub struct Allocation {
    memory: Arc<AddressMap>,
    region: Region,
}

impl Allocation {
    pub fn new(device: &Device, len: u64) -> io::Result<Self> {
        let reserved = usize::try_from(len).ok().and_then(|len| len.checked_add(2 * GUARD));
        let reserved = reserved.ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping, at an address that the kernel chooses, disturbs nothing.
        let base =
            unsafe { libc::mmap(std::ptr::null_mut(), reserved, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice changes no contents. Where it is refused, pages stay small.
        unsafe { libc::madvise(base.add(GUARD), len as usize, libc::MADV_HUGEPAGE) };
        let region = Region { start: (base.expose_provenance() + GUARD) as u64, len, writable: true, borrowed: false };
        // SAFETY: the region is part of the mapping, which nothing else refers to, and which `drop` removes after it.
        unsafe { device.memory().map(region) };
        Ok(Allocation { memory: device.memory().clone(), region })
    }

    pub fn address(&self) -> u64 {
        self.region.start
    }

    pub fn len(&self) -> u64 {
        self.region.len
    }

    pub fn is_empty(&self) -> bool {
        self.region.len == 0
    }

    pub fn write(&self, offset: u64, from: &[u8]) -> Result<(), BadAccess> {
        self.memory.write(self.within(offset, from.len(), true)?, from)
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<(), BadAccess> {
        self.memory.read(self.within(offset, into.len(), false)?, into)
    }

    fn within(&self, offset: u64, len: usize, write: bool) -> Result<u64, BadAccess> {
        let (address, len) = (self.address().saturating_add(offset), len as u64);
        let fits = offset.checked_add(len).is_some_and(|end| end <= self.len());
        fits.then_some(address).ok_or(BadAccess { address, len, write, reason: Reason::After(self.region) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.memory.unmap(self.region.start, self.region.len);
        let base = std::ptr::with_exposed_provenance_mut(self.region.start as usize - GUARD);
        // SAFETY: this is the mapping that `new` made, and no worker can reach it now.
        unsafe { libc::munmap(base, self.region.len as usize + 2 * GUARD) };
    }
}
