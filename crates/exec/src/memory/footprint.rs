//! The memory that one instruction touched, for the engines that watch each step.

use super::access::{ADJACENT, Extent, Memory, Part};
use crate::wave::LANES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    /// The wave's own, interleaved as on hardware: a lane's dwords are 256 bytes apart.
    Scratch,
}

/// Lanes that accessed one allocation. A lane's dword `w` is at `base + offsets[lane] + deltas[w]`.
#[derive(Clone, Debug)]
pub struct Touch {
    pub space: Space,
    pub write: bool,
    /// For each lane: 1, 2, 4, 8, 12 or 16.
    pub bytes: u8,
    pub lanes: u64,
    pub base: u64,
    pub deltas: [u32; 4],
    pub offsets: [u32; LANES],
}

impl Touch {
    /// Whether each lane's bytes follow one another.
    pub fn is_adjacent(&self) -> bool {
        self.deltas.iter().zip(ADJACENT).take(usize::from(self.bytes).div_ceil(4)).all(|(&ours, theirs)| ours == theirs)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// In the order in which they were made. Lanes that were out of range are in none.
    pub touches: Vec<Touch>,
    /// Where a scalar load began.
    pub scalar_load: Option<u64>,
}

impl Footprint {
    pub(crate) fn clear(&mut self) {
        self.touches.clear();
        self.scalar_load = None;
    }
}

impl Memory<'_> {
    pub(super) fn space_of(&self, part: &Part) -> Space {
        match part.private {
            false => Space::Global,
            true if part.base.cast_const() == self.lds.as_ptr().cast() => Space::Lds,
            true => Space::Scratch,
        }
    }

    #[inline(never)]
    pub(super) fn leave_footprint(&mut self) {
        for part in self.parts.iter().filter(|part| part.lanes != 0) {
            let (space, base) = (self.space_of(part), if part.private { 0 } else { part.base.addr() as u64 });
            let Some(footprint) = &mut self.footprint else { return };
            let (base, bytes, deltas) = match part.extent {
                Extent::Word(word) => {
                    (base + u64::from(part.deltas[usize::from(word)]), self.shape.bytes.min(4), ADJACENT)
                }
                Extent::Whole | Extent::Bytes => (base, self.shape.bytes, part.deltas),
            };
            let (write, lanes, offsets) = (self.shape.write, part.lanes, self.offsets.0);
            footprint.touches.push(Touch { space, write, bytes, lanes, base, deltas, offsets });
        }
    }
}
