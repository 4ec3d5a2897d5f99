//! Sets of a wave's scalar slots and vector rows.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::layout::{SCC, TEMPORARY_ROWS};

const FIRST_ROW: usize = 192;
const WORDS: usize = 12;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Set([u64; WORDS]);

impl Set {
    pub const EMPTY: Set = Set([0; WORDS]);
    pub const ALL_SLOTS: Set = Set::span(0, SCC as usize + 1);
    pub(crate) const ALL_ROWS: Set = Set::span(FIRST_ROW + TEMPORARY_ROWS as usize, 64 * WORDS);
    /// Stands for global memory, to keep accesses to it, and so their faults, in order.
    pub(crate) const MEMORY: Set = Set::span(FIRST_ROW - 1, FIRST_ROW);

    const fn span(mut start: usize, end: usize) -> Set {
        let mut words = [0; WORDS];
        while start < end {
            words[start / 64] |= 1 << (start % 64);
            start += 1;
        }
        Set(words)
    }

    /// Temporaries are left out, here and in `rows`: none outlives its instruction.
    pub fn slots(first: u8, count: u16) -> Set {
        Set::span(first.into(), (usize::from(first) + usize::from(count)).min(usize::from(SCC) + 1))
    }

    pub fn rows(first: u16, count: u16) -> Set {
        Set::span(FIRST_ROW + usize::from(first.max(TEMPORARY_ROWS)), FIRST_ROW + usize::from(first + count))
    }

    pub(crate) fn meets(self, other: Set) -> bool {
        self & other != Set::EMPTY
    }

    pub(crate) fn has_row(&self, row: u16) -> bool {
        let bit = FIRST_ROW + usize::from(row);
        self.0[bit / 64] >> (bit % 64) & 1 != 0
    }

    pub(crate) fn each_row(self) -> impl Iterator<Item = u16> {
        (0..(64 * WORDS - FIRST_ROW) as u16).filter(move |&row| self.has_row(row))
    }

    fn zip(self, other: Set, combine: impl Fn(u64, u64) -> u64) -> Set {
        Set(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Set) {
        *self = *self | other;
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for Set {
    type Output = Set;

    fn sub(self, other: Set) -> Set {
        self.zip(other, |a, b| a & !b)
    }
}
