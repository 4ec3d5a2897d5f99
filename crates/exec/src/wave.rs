//! The state of one wave.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use wavetank_isa::sreg;

use crate::block::Block;
use crate::code_cache::Registers;
use crate::memory::{SURVEYS, Survey};
use crate::mode::Mode;

pub const LANES: usize = 64;

/// Rows below this number hold the intermediate values of one instruction. `v0` is the next.
pub(crate) const TEMPORARY_ROWS: u16 = 36;

/// Scalar slots beyond the 128 that instructions can name, so that every scalar operand is a slot.
pub(crate) mod slot {
    /// Two slots of zeros.
    pub const ZERO: u8 = 128;
    /// Two slots of ones: the mask of every lane.
    pub const ALL_LANES: u8 = 130;
    pub const SCC: u8 = 132;
    /// The first of the slots for one instruction's intermediate values.
    pub const TEMPORARY: u8 = 136;
}

/// One vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; LANES]);

impl Row {
    pub const ZERO: Row = Row([0; LANES]);

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Row {
        let mut row = Row::ZERO;
        for lane in 0..LANES {
            row[lane] = value(lane);
        }
        row
    }

    #[inline(always)]
    pub fn max(&self) -> u32 {
        self.0.iter().fold(0, |max, &value| value.max(max))
    }

    /// The lanes in eights, the width of a host vector.
    #[inline(always)]
    pub fn groups(&self) -> &[[u32; 8]] {
        self.0.as_chunks().0
    }
}

impl Index<usize> for Row {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Row {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[lane]
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of a mask, or lane 0 of an empty one.
#[inline(always)]
pub(crate) fn first_lane(mask: u64) -> usize {
    mask.trailing_zeros() as usize % LANES
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

/// Notices a wave that reads the same value from the same place again and again.
#[derive(Clone, Default)]
pub(crate) struct PollHistory {
    recent: [u64; 4],
    next: u8,
    repeats: u8,
}

impl PollHistory {
    const PATIENCE: u8 = 8;

    /// Whether the wave seems to wait for another.
    pub fn is_stale(&mut self, fingerprint: u64) -> bool {
        if self.recent.contains(&fingerprint) {
            self.repeats = (self.repeats + 1) % Self::PATIENCE;
            return self.repeats == 0;
        }
        self.next = (self.next + 1) % 4;
        self.recent[usize::from(self.next)] = fingerprint;
        self.repeats = 0;
        false
    }
}

pub struct Wave {
    /// Any `u8` is in bounds here, even as the first of 16 slots, so the compiler drops the checks.
    pub(crate) scalars: [u32; 256 + 16],
    pub(crate) rows: Box<[Row]>,
    pub(crate) registers: Registers,
    /// Private memory, interleaved as on hardware: each row holds one dword of every lane.
    pub(crate) scratch: Box<[u32]>,
    pub(crate) pc: u64,
    pub(crate) mode: Mode,
    pub(crate) trap_status: u32,
    pub(crate) status: Status,
    pub(crate) polls: PollHistory,
    /// Its place in a queue of the global wave sync, while it waits there.
    pub(crate) ticket: Option<u64>,
    /// What the running block has learnt of its address registers.
    pub(crate) surveys: [Survey; SURVEYS],
    /// Where stepping has reached: a block, and an instruction in it.
    pub(crate) cursor: Option<(Arc<Block>, usize)>,
    /// The workgroup's number in the grid, and the wave's in the workgroup.
    pub(crate) place: (u64, u32),
}

impl Wave {
    pub(crate) fn new(registers: Registers, scratch_bytes_per_lane: u32) -> Wave {
        let mut wave = Wave {
            scalars: [0; _],
            rows: vec![Row::ZERO; usize::from(TEMPORARY_ROWS + registers.vgprs + registers.agprs)].into(),
            registers,
            scratch: vec![0; scratch_bytes_per_lane.div_ceil(4) as usize * LANES].into(),
            pc: 0,
            mode: Mode(0),
            trap_status: 0,
            status: Status::Ended,
            polls: PollHistory::default(),
            ticket: None,
            surveys: [Survey::SCATTERED; SURVEYS],
            cursor: None,
            place: (0, 0),
        };
        wave.set_pair(slot::ALL_LANES, u64::MAX);
        wave
    }

    pub fn pc(&self) -> u64 {
        self.pc
    }

    pub fn status(&self) -> Status {
        self.status
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(sreg::EXEC)
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.scalar(slot::SCC) != 0
    }

    /// The scalar registers, numbered as instructions name them.
    pub fn sgprs(&self) -> &[u32] {
        &self.scalars[..usize::from(slot::ZERO)]
    }

    /// The vector registers, followed by the accumulation registers.
    pub fn vgprs(&self) -> impl Iterator<Item = &[u32; LANES]> {
        self.rows[usize::from(TEMPORARY_ROWS)..].iter().map(|row| &row.0)
    }

    #[inline(always)]
    pub(crate) fn scalar(&self, slot: u8) -> u32 {
        self.scalars[usize::from(slot)]
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, slot: u8, value: u32) {
        self.scalars[usize::from(slot)] = value;
    }

    #[inline(always)]
    pub(crate) fn pair(&self, slot: u8) -> u64 {
        let slot = usize::from(slot);
        u64::from(self.scalars[slot]) | u64::from(self.scalars[slot + 1]) << 32
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, slot: u8, value: u64) {
        let slot = usize::from(slot);
        self.scalars[slot] = value as u32;
        self.scalars[slot + 1] = (value >> 32) as u32;
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: u16) -> &Row {
        &self.rows[usize::from(row)]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self.rows[usize::from(row)]
    }
}
