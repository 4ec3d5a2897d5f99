//! Simulated physical addresses. Allocations get them in the order that they are first touched, so that the caches
//! see the same addresses on every run, wherever the host put the memory.

use std::collections::HashMap;
use std::ops::Range;

use wavetank_exec::{Home, Slice};

use crate::hardware::PIECE;

/// The driver aligns allocations of this size and more to it.
const HUGE_PAGE: u64 = 2 << 20;
const PAGE: u64 = 4096;
const RECENT: usize = 8;

/// A piece of memory. Its number wraps at 256 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub piece: u32,
    pub home: Home,
}

impl Place {
    pub fn local(address: u64) -> Place {
        Place { piece: (address / PIECE) as u32, home: Home::Local }
    }
}

#[derive(Clone, Default)]
struct Translation {
    addresses: Range<u64>,
    physical: u64,
    home: Home,
}

#[derive(Default)]
pub struct Physical {
    /// By the region's start: its serial number, and its physical address.
    regions: HashMap<u64, (u64, u64)>,
    /// The sizes of the regions touched since they were last counted, by their starts.
    touched: HashMap<u64, u64>,
    recent: [Translation; RECENT],
    found: usize,
    scratch: Range<u64>,
    end: u64,
}

impl Physical {
    /// Memory may have been mapped or unmapped since the last slice.
    pub fn begin_slice(&mut self) {
        self.recent = Default::default();
    }

    /// What to add to the addresses in the same allocation as this one, and whose memory that is.
    #[inline]
    pub fn translate(&mut self, slice: &Slice, address: u64) -> (u64, Home) {
        let known = self.recent.iter().position(|recent| recent.addresses.contains(&address));
        let known = known.unwrap_or_else(|| self.look_up(slice, address));
        let Translation { addresses, physical, home } = &self.recent[known];
        (physical.wrapping_sub(addresses.start), *home)
    }

    #[cold]
    fn look_up(&mut self, slice: &Slice, address: u64) -> usize {
        self.found = (self.found + 1) % RECENT;
        // What is not mapped is about to fault.
        self.recent[self.found] = slice.mapping_at(address).map_or_else(Translation::default, |mapping| {
            let region = mapping.region;
            let known = self.regions.get(&region.start).filter(|(serial, _)| *serial == mapping.serial);
            let physical = known.map(|&(_, physical)| physical);
            let physical =
                physical.unwrap_or_else(|| self.allocate(region.len + region.start % PAGE) + region.start % PAGE);
            self.touched.insert(region.start, region.len);
            self.regions.insert(region.start, (mapping.serial, physical));
            Translation { addresses: region.start..region.end(), physical, home: mapping.home }
        });
        self.found
    }

    /// The bytes of all the allocations that have been touched since this was last asked.
    pub fn take_touched_bytes(&mut self) -> u64 {
        self.touched.drain().fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
    }

    /// The start of room for so many bytes of scratch. Dispatches reuse it.
    pub fn scratch(&mut self, bytes: u64) -> u64 {
        if bytes > self.scratch.end.wrapping_sub(self.scratch.start) {
            let start = self.allocate(bytes);
            self.scratch = start..self.end;
        }
        self.scratch.start
    }

    fn allocate(&mut self, bytes: u64) -> u64 {
        let start =
            (self.end % (PIECE << u32::BITS)).next_multiple_of(if bytes >= HUGE_PAGE { HUGE_PAGE } else { PAGE });
        self.end = start.saturating_add(bytes);
        start
    }
}
