//! Which host addresses the GPU may touch.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use super::view::View;

/// An access this close to an allocation has most likely strayed from it.
const EDGE: u64 = 256;
/// How many freed regions are remembered, to explain a use after free.
const FREED_HISTORY: usize = 256;
/// An access this close to a region is described by its distance from it.
const NEAR: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    pub len: u64,
    pub writable: bool,
    /// The program's own memory, which it may unmap without telling us. Its pages are probed before use.
    pub borrowed: bool,
}

impl Region {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.len)
    }

    fn contains(&self, address: u64) -> bool {
        (self.start..self.end()).contains(&address)
    }
}

/// Whose memory a region is. No cache keeps what is `coherent` and elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    /// The GPU's own.
    #[default]
    Local,
    Host {
        coherent: bool,
    },
    Peer {
        coherent: bool,
    },
}

/// A region, with what a model of time needs to know of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub region: Region,
    pub home: Home,
    /// Tells it from the regions that were at its address before.
    pub serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAccess {
    pub address: u64,
    pub len: u64,
    pub write: bool,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Unmapped,
    Before(Region),
    After(Region),
    Freed(Region),
    ReadOnly(Region),
    Misaligned,
}

impl std::error::Error for BadAccess {}

/// Continues a sentence whose subject is whoever made the access.
impl fmt::Display for BadAccess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let BadAccess { address, len, write, reason } = *self;
        let allocation = |region: Region| format!("a {}-byte allocation", grouped(region.len));
        write!(f, "{} {} ", if write { "wrote" } else { "read" }, bytes(len))?;
        match reason {
            Reason::Unmapped if address < 4096 => write!(f, "through a null pointer (address {address:#x})"),
            Reason::Unmapped => write!(f, "at {address:#x}, which is not mapped to the GPU"),
            Reason::Misaligned => write!(f, "at the misaligned address {address:#x}"),
            Reason::Freed(region) => write!(f, "at {address:#x}, in {} that was freed", allocation(region)),
            Reason::ReadOnly(region) => write!(f, "at {address:#x}, in {} that is read-only", allocation(region)),
            Reason::Before(region) if region.start - address <= len => {
                write!(f, "just before the start of {}", allocation(region))
            }
            Reason::Before(region) => {
                write!(f, "at {} before the start of {}", bytes(region.start - address), allocation(region))
            }
            Reason::After(region) => match address.checked_sub(region.end()) {
                None => write!(f, "across the end of {}", allocation(region)),
                Some(0) => write!(f, "just past the end of {}", allocation(region)),
                Some(distance) => write!(f, "at {} past the end of {}", bytes(distance), allocation(region)),
            },
        }
    }
}

fn bytes(count: u64) -> String {
    format!("{} byte{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

#[derive(Default)]
pub(super) struct Regions {
    by_start: BTreeMap<u64, Mapping>,
    serials: u64,
    /// Differs after any change, and between maps that have anything.
    pub edition: u64,
    /// Each with the last serial that had been given out by then.
    freed: VecDeque<(Region, u64)>,
}

impl Regions {
    fn at_or_before(&self, address: u64) -> Option<Region> {
        self.by_start.range(..=address).next_back().map(|(_, mapping)| mapping.region)
    }

    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        let (_, mapping) = self.by_start.range(..=address).next_back()?;
        mapping.region.contains(address).then_some(*mapping)
    }

    pub fn at(&self, address: u64) -> Option<Region> {
        self.at_or_before(address).filter(|region| region.contains(address))
    }

    /// Why nothing is at `address`.
    pub fn explain(&self, address: u64) -> Reason {
        let below = self.by_start.range(..=address).next_back().filter(|(_, it)| !it.region.contains(address));
        let below = below.map(|(_, it)| (address - it.region.end(), it.serial, Reason::After(it.region)));
        let above = self.by_start.range(address..).next().filter(|(start, _)| **start > address);
        let above = above.map(|(start, it)| (start - address, it.serial, Reason::Before(it.region)));
        let nearest = below.into_iter().chain(above).min_by_key(|(distance, ..)| *distance);
        let freed = self.freed.iter().rev().find(|(region, _)| region.contains(address));
        match (freed, nearest) {
            // Addresses are used again, so the edge of a new allocation often lies in an old one.
            (Some(&(_, last)), Some((distance, serial, reason))) if distance < EDGE && serial > last => reason,
            (Some(&(region, _)), _) => Reason::Freed(region),
            (None, Some((distance, _, reason))) if distance < NEAR => reason,
            (None, _) => Reason::Unmapped,
        }
    }

    /// Removes a range, and returns the pieces of regions that were in it.
    fn cut(&mut self, start: u64, end: u64) -> Vec<Region> {
        let overlapping = self.by_start.range(..end).rev().map(|(_, mapping)| *mapping);
        let overlapping: Vec<Mapping> = overlapping.take_while(|it| it.region.end() > start && start < end).collect();
        let piece = |region: Region, from: u64, to: u64| Region { start: from, len: to.saturating_sub(from), ..region };
        let cut_out = |mapping: Mapping| {
            let region = mapping.region;
            self.by_start.remove(&region.start);
            let rest = [piece(region, region.start, start), piece(region, end, region.end())];
            let rest = rest.into_iter().filter(|rest| rest.len > 0);
            self.by_start.extend(rest.map(|region| (region.start, Mapping { region, ..mapping })));
            piece(region, region.start.max(start), region.end().min(end))
        };
        overlapping.into_iter().map(cut_out).collect()
    }
}

/// A GPU address is the host address, so this only says which ranges are the GPU's.
///
/// A worker holds the map shared for a slice of its time, and so changing it waits for each worker's next safepoint.
#[derive(Default)]
pub struct AddressMap {
    regions: RwLock<Regions>,
}

/// Copies and fills let go of the map after this many bytes.
const CHUNK: u64 = 4 << 20;

impl AddressMap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a region, in place of whatever it overlaps.
    ///
    /// # Safety
    /// Until it is unmapped, a region that is not borrowed must stay readable, and writable if it says so. Rust code
    /// may hold no reference into it.
    pub unsafe fn map(&self, region: Region) {
        // SAFETY: as the caller promises.
        unsafe { self.map_from(Home::Local, region) }
    }

    /// Adds a region that may be another device's memory.
    ///
    /// # Safety
    /// As for [`Self::map`].
    pub unsafe fn map_from(&self, home: Home, region: Region) {
        let mut regions = self.change();
        regions.serials += 1;
        let same = regions.by_start.get(&region.start).filter(|old| old.region.len == region.len);
        let serial = same.map_or(regions.serials, |old| old.serial);
        regions.cut(region.start, region.end());
        if region.len > 0 {
            regions.by_start.insert(region.start, Mapping { region, home, serial });
        }
    }

    /// Removes a range, and returns once no worker can touch it.
    pub fn unmap(&self, start: u64, len: u64) {
        let mut regions = self.change();
        let removed = regions.cut(start, start.saturating_add(len));
        let last = regions.serials;
        regions.freed.extend(removed.into_iter().map(|region| (region, last)));
        let excess = regions.freed.len().saturating_sub(FREED_HISTORY);
        regions.freed.drain(..excess);
    }

    fn change(&self) -> RwLockWriteGuard<'_, Regions> {
        static EDITIONS: AtomicU64 = AtomicU64::new(1);
        let mut regions = self.regions.write().unwrap_or_else(PoisonError::into_inner);
        regions.edition = EDITIONS.fetch_add(1, SeqCst);
        regions
    }

    pub(super) fn view(&self) -> View<'_> {
        View::new(self.regions.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn region_at(&self, address: u64) -> Option<Region> {
        self.view().regions.at(address)
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), BadAccess> {
        self.view().read(address, into)
    }

    pub fn write(&self, address: u64, from: &[u8]) -> Result<(), BadAccess> {
        let mut view = self.view();
        let to = view.pointer(address, from.len() as u64, true)?;
        // SAFETY: the range was checked, and stays mapped while `view` lives.
        unsafe { std::ptr::copy(from.as_ptr(), to, from.len()) };
        Ok(())
    }

    /// Copies upwards, a chunk at a time.
    pub fn copy(&self, to: u64, from: u64, len: u64) -> Result<(), BadAccess> {
        for done in (0..len).step_by(CHUNK as usize) {
            let (mut view, count) = (self.view(), CHUNK.min(len - done));
            let source = view.pointer(from.wrapping_add(done), count, false)?;
            let target = view.pointer(to.wrapping_add(done), count, true)?;
            // SAFETY: both ranges were checked, and stay mapped while `view` lives.
            unsafe { std::ptr::copy(source, target, count as usize) };
        }
        Ok(())
    }

    /// Repeats `pattern` over a range.
    pub fn fill(&self, to: u64, len: u64, pattern: &[u8]) -> Result<(), BadAccess> {
        let block = pattern.repeat((len.min(1 << 16) as usize).div_ceil(pattern.len().max(1)));
        (0..len).step_by(block.len().max(1)).try_for_each(|done| {
            self.write(to.wrapping_add(done), &block[..(len - done).min(block.len() as u64) as usize])
        })
    }

    pub fn load<T: Word>(&self, address: u64) -> Result<T, BadAccess> {
        let mut view = self.view();
        let place = view.aligned::<T>(address, false)?;
        // SAFETY: the word is aligned and readable while `view` lives.
        Ok(unsafe { T::load(place) })
    }

    pub fn store<T: Word>(&self, address: u64, value: T) -> Result<(), BadAccess> {
        self.update(address, |_| value).map(drop)
    }

    /// Changes a word atomically, and returns its old value.
    pub fn update<T: Word>(&self, address: u64, change: impl Fn(T) -> T) -> Result<T, BadAccess> {
        let mut view = self.view();
        let place = view.aligned::<T>(address, true)?;
        // SAFETY: the word is aligned and writable while `view` lives.
        Ok(unsafe { T::update(place, change) })
    }
}

/// An integer that the host can read and change atomically. All accesses are sequentially consistent.
pub trait Word: Copy {
    /// # Safety
    /// `place` is aligned and readable.
    unsafe fn load(place: *mut u8) -> Self;

    /// # Safety
    /// `place` is aligned and writable.
    unsafe fn update(place: *mut u8, change: impl Fn(Self) -> Self) -> Self;
}

macro_rules! words {
    ($($word:ty: $atomic:ty),*) => {$(
        impl Word for $word {
            #[inline(always)]
            unsafe fn load(place: *mut u8) -> Self {
                // SAFETY: as the caller promises.
                unsafe { <$atomic>::from_ptr(place.cast()) }.load(SeqCst)
            }

            #[inline(always)]
            unsafe fn update(place: *mut u8, change: impl Fn(Self) -> Self) -> Self {
                // SAFETY: as the caller promises.
                unsafe { <$atomic>::from_ptr(place.cast()) }.update(SeqCst, SeqCst, change)
            }
        }
    )*};
}

words!(u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edge_of_a_newer_allocation_outweighs_a_freed_one() {
        let region = |start| Region { start, len: 0x1000, writable: true, borrowed: false };
        let (old, live) = (region(0x1000), region(0x2000));
        let explain = |address, serial| {
            let by_start = [(live.start, Mapping { region: live, home: Home::Local, serial })].into();
            Regions { by_start, freed: [(old, 2)].into(), ..Regions::default() }.explain(address)
        };
        assert_eq!(explain(0x1ffc, 3), Reason::Before(live));
        assert_eq!([explain(0x1ffc, 2), explain(0x1800, 3)], [Reason::Freed(old); 2]);
    }
}
