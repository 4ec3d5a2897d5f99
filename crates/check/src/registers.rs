//! Sets of registers, in the numbering of [`Operand::registers`].

use std::ops::Range;

use wavetank_isa::{FIRST_AGPR, FIRST_VGPR, Operand, REGISTERS};

#[derive(Clone, Copy, Default)]
pub(crate) struct RegisterSet([u64; REGISTERS / 64]);

impl RegisterSet {
    /// A tuple that runs off the end of its file is refused when it runs, so its tail need not be kept.
    pub fn set(&mut self, number: u16, is_in: bool) {
        if let Some(word) = self.0.get_mut(usize::from(number / 64)) {
            *word = *word & !(1 << (number % 64)) | u64::from(is_in) << (number % 64);
        }
    }

    pub fn insert(&mut self, numbers: Range<u16>) {
        numbers.for_each(|number| self.set(number, true));
    }

    #[inline]
    pub fn meets(&self, other: &RegisterSet) -> bool {
        self.0.iter().zip(other.0).fold(0, |shared, (ours, theirs)| shared | ours & theirs) != 0
    }
}

pub(crate) fn overlap(one: &Range<u16>, other: &Range<u16>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

pub(crate) fn is_vector(operand: Operand) -> bool {
    matches!(operand, Operand::Vgpr { .. } | Operand::Agpr { .. })
}

/// The first register that two ranges share.
pub(crate) fn first_shared(one: &Range<u16>, other: &Range<u16>) -> Operand {
    match one.start.max(other.start) {
        number @ FIRST_AGPR.. => Operand::Agpr { first: (number - FIRST_AGPR) as u8, count: 1 },
        number @ FIRST_VGPR.. => Operand::Vgpr { first: (number - FIRST_VGPR) as u8, count: 1 },
        number => Operand::Scalar { first: number as u8, count: 1 },
    }
}
