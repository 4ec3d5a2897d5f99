//! Shared virtual memory: ranges of the program's own memory that the GPU may use, and their attributes.

use super::Kfd;
use super::abi::{Svm, SvmAttribute};
use crate::backing::{self, PAGE};
use crate::ioctl::{Errno, Result, UserPointer};
use crate::memory::{Attributes, NOWHERE};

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

impl Attributes {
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

impl Kfd {
    pub(super) fn svm(&self, args: &Svm, list: UserPointer) -> Result {
        let span = args.start..args.start.checked_add(args.size).ok_or(Errno::INVALID)?;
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
        if !backing::is_mapped(&span) {
            return Err(Errno::FAULT);
        }
        match args.operation {
            SET => {
                let change =
                    |old| attributes.iter().fold(old, |all: Attributes, &(new, gpu_bit)| all.with(new, gpu_bit));
                self.space.change_attributes(&span, change);
                Ok(())
            }
            GET => {
                let mut pieces = self.space.attributes(&span);
                if self.space.has_xnack() {
                    pieces.iter_mut().for_each(|piece| piece.access = !piece.access_in_place);
                }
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
