//! Shared virtual memory: ranges of the program's own memory that the GPU may use, and their attributes.

use std::collections::BTreeMap;

use super::Kfd;
use super::abi::{Svm, SvmAttribute};
use crate::backing::{self, PAGE};
use crate::ioctl::{Errno, Result, UserPointer};
use crate::lock;

const SET: u32 = 0;
const GET: u32 = 1;
/// As many as an ioctl's size field can cover.
const MOST_ATTRIBUTES: u32 = 2048;

const PREFERRED_LOCATION: u32 = 0;
const PREFETCH_LOCATION: u32 = 1;
const ACCESS: u32 = 2;
const ACCESS_IN_PLACE: u32 = 3;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const GRANULARITY: u32 = 7;

const NOWHERE: u32 = u32::MAX;
const HOST_ACCESS_AND_COHERENT: u32 = 0b11;
const READ_ONLY: u32 = 1 << 3;

/// Nothing migrates, since the GPU's memory is the host's. Locations are kept for the program to read back.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Attributes {
    preferred: u32,
    prefetched: u32,
    flags: u32,
    granularity: u32,
    /// One bit for each GPU.
    access: u64,
    access_in_place: u64,
}

const UNTOUCHED: Attributes = Attributes {
    preferred: NOWHERE,
    prefetched: NOWHERE,
    flags: HOST_ACCESS_AND_COHERENT,
    granularity: 9,
    access: 0,
    access_in_place: 0,
};

impl Attributes {
    fn is_reachable(&self) -> bool {
        self.access | self.access_in_place != 0
    }

    fn with(mut self, SvmAttribute { kind, value }: SvmAttribute, gpu_bit: u64) -> Self {
        let only_if = |wanted| if kind == wanted { gpu_bit } else { 0 };
        self.access = self.access & !gpu_bit | only_if(ACCESS);
        self.access_in_place = self.access_in_place & !gpu_bit | only_if(ACCESS_IN_PLACE);
        match kind {
            PREFERRED_LOCATION => self.preferred = value,
            PREFETCH_LOCATION => self.prefetched = value,
            SET_FLAGS => self.flags |= value,
            CLEAR_FLAGS => self.flags &= !value,
            GRANULARITY => self.granularity = value.min(63),
            _ => {}
        }
        self
    }
}

/// The attributes of the whole address space: each entry holds from its address to the next entry's.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<u64, Attributes>);

impl Ranges {
    fn at(&self, address: u64) -> Attributes {
        self.0.range(..=address).next_back().map_or(UNTOUCHED, |(_, attributes)| *attributes)
    }

    /// The start, end and attributes of each uniform piece of a range.
    fn pieces(&self, start: u64, end: u64) -> Vec<(u64, u64, Attributes)> {
        let inner = || self.0.range(start + 1..end).map(|(&address, _)| address);
        let (starts, ends) = ([start].into_iter().chain(inner()), inner().chain([end]));
        starts.zip(ends).map(|(start, end)| (start, end, self.at(start))).collect()
    }

    /// Replaces the attributes of a range that lies within one piece.
    fn set(&mut self, start: u64, end: u64, attributes: Attributes) {
        for (address, attributes) in [(start, attributes), (end, self.at(end))] {
            self.0.remove(&address);
            if self.at(address) != attributes {
                self.0.insert(address, attributes);
            }
        }
    }
}

impl Kfd {
    pub(super) fn svm(&self, args: &Svm, list: UserPointer) -> Result {
        let end = args.start.checked_add(args.size).ok_or(Errno::INVALID)?;
        if args.size == 0 || !(args.start | args.size).is_multiple_of(PAGE) || args.count > MOST_ATTRIBUTES {
            return Err(Errno::INVALID);
        }
        let mut attributes = Vec::new();
        for attribute in list.read_all::<SvmAttribute>(args.count as usize)? {
            let gpu_bit = match attribute.kind {
                ACCESS | ACCESS_IN_PLACE | NO_ACCESS => 1 << self.gpu_index(attribute.value)?,
                PREFERRED_LOCATION | PREFETCH_LOCATION | SET_FLAGS | CLEAR_FLAGS | GRANULARITY => 0,
                _ => return Err(Errno::INVALID),
            };
            attributes.push((attribute, gpu_bit));
        }
        if !backing::is_mapped(args.start, args.size) {
            return Err(Errno::FAULT);
        }
        let mut ranges = lock(&self.svm);
        let pieces = ranges.pieces(args.start, end);
        match args.operation {
            SET => {
                for (start, end, old) in pieces {
                    let new = attributes.iter().fold(old, |all, &(attribute, gpu_bit)| all.with(attribute, gpu_bit));
                    ranges.set(start, end, new);
                    if new.is_reachable() {
                        backing::lend(&self.memory, start, end - start, new.flags & READ_ONLY == 0);
                    } else if old.is_reachable() && self.memory.region_at(start).is_some_and(|region| region.borrowed) {
                        self.memory.unmap(start, end - start);
                    }
                }
                Ok(())
            }
            GET => {
                let pieces: Vec<_> = pieces.into_iter().map(|(_, _, attributes)| attributes).collect();
                let answers = attributes.into_iter().map(|(question, gpu_bit)| answer(&pieces, question, gpu_bit));
                list.write_all(&answers.collect::<Vec<_>>())
            }
            _ => Err(Errno::INVALID),
        }
    }
}

/// What holds for all of the pieces.
fn answer(pieces: &[Attributes], SvmAttribute { kind, value }: SvmAttribute, gpu_bit: u64) -> SvmAttribute {
    let merged = |field: fn(&Attributes) -> u32, merge: fn(u32, u32) -> u32| SvmAttribute {
        kind,
        value: pieces.iter().map(field).reduce(merge).unwrap_or_default(),
    };
    let same_place = |a, b| if a == b { a } else { NOWHERE };
    let everywhere = |field: fn(&Attributes) -> u64| pieces.iter().all(|piece| field(piece) & gpu_bit != 0);
    match kind {
        PREFERRED_LOCATION => merged(|piece| piece.preferred, same_place),
        PREFETCH_LOCATION => merged(|piece| piece.prefetched, same_place),
        SET_FLAGS => merged(|piece| piece.flags, |a, b| a & b),
        CLEAR_FLAGS => merged(|piece| !piece.flags, |a, b| a & b),
        GRANULARITY => merged(|piece| piece.granularity, u32::min),
        _ if everywhere(|piece| piece.access) => SvmAttribute { kind: ACCESS, value },
        _ if everywhere(|piece| piece.access_in_place) => SvmAttribute { kind: ACCESS_IN_PLACE, value },
        _ => SvmAttribute { kind: NO_ACCESS, value },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_agree_with_a_plain_array_and_keep_no_needless_entry() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut ranges, mut model) = (Ranges::default(), [UNTOUCHED; 33]);
        for _ in 0..2000 {
            let start = random.u64(0..32);
            let end = random.u64(start + 1..=32);
            let change = SvmAttribute { kind: random.u32(SET_FLAGS..=CLEAR_FLAGS), value: 1 << random.u32(0..2) };
            for (start, end, old) in ranges.pieces(start, end) {
                ranges.set(start, end, old.with(change, 0));
            }
            model[start as usize..end as usize].iter_mut().for_each(|page| *page = page.with(change, 0));
            assert!((0..).zip(model).all(|(page, expected)| ranges.at(page) == expected));
            let changes = model.windows(2).filter(|pair| pair[0] != pair[1]).count();
            assert_eq!(ranges.0.len(), changes + usize::from(model[0] != UNTOUCHED));
        }
    }
}
