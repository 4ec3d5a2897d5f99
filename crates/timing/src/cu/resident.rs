//! A wave in its slot, and the account of how it spends each cycle.

use std::collections::VecDeque;

use wavetank_tally::Stall;

use crate::cost::{Unit, whole_turns};
use crate::prefetch::prefetch;
use crate::site::{Site, SiteId};

/// The `ready` of a wave that only another wave can wake.
pub const PARKED: u64 = u64::MAX;

/// What a SIMD looks at in each turn, kept apart from the rest so that all its waves' lie together.
pub struct Slot {
    /// When the wave can issue its next instruction, if the unit is free.
    pub ready: u64,
    pub unit: Unit,
    /// Its workgroup's place in the CU.
    pub group: u32,
    pub wave: Box<Resident>,
}

/// What each instruction needs comes first, to share a few of the host's cache lines.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Resident {
    pub job: usize,
    /// The instruction that issues next, and the first that has not run.
    pub site: SiteId,
    pub frontier: SiteId,
    /// The last piece of code that it fetched.
    pub fetched: u64,
    /// When the last scalar result of a vector instruction reaches the scalar unit.
    pub scalar_result: u64,
    /// Its place in the workgroup.
    pub number: usize,
    pub hardware_ids: (u32, u32),
    /// Its place in the SIMD.
    pub slot: u32,
    pub priority: u8,
    /// It keeps finding memory unchanged.
    pub is_polling: bool,
    pub vector: Outstanding<63>,
    pub scalar_or_lds: Outstanding<15>,
    pub scratch: u64,
    pub started: u64,
    /// When it came to a barrier, and to which.
    pub parked: (u64, SiteId),
    pub ahead: Ahead,
}

impl Resident {
    /// The bytes before the list of instructions that it is ahead by.
    pub const HEAD: usize = std::mem::offset_of!(Resident, ahead.all);
}

/// How far a wave gets ahead, in instructions.
const MOST_AHEAD: usize = 64;

/// The instructions that have run and are yet to issue. It is filled only when it is empty.
#[repr(C)]
pub struct Ahead {
    issued: u32,
    count: u32,
    all: [Executed; MOST_AHEAD],
}

impl Default for Ahead {
    fn default() -> Ahead {
        Ahead { issued: 0, count: 0, all: [Executed { site: 0, bank_cycles: 0 }; _] }
    }
}

impl Ahead {
    #[inline]
    pub fn remaining(&self) -> &[Executed] {
        &self.all[self.issued as usize..self.count as usize]
    }

    #[inline]
    pub fn first(&self) -> Option<Executed> {
        (self.issued < self.count).then(|| self.all[self.issued as usize % MOST_AHEAD])
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Executed> {
        self.first().inspect(|_| self.issued += 1)
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.issued, self.count) = (0, 0);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.count as usize == MOST_AHEAD
    }

    #[inline]
    pub fn push(&mut self, executed: Executed) {
        self.all[self.count as usize] = executed;
        self.count += 1;
    }
}

#[derive(Clone, Copy)]
pub struct Executed {
    pub site: u32,
    pub bank_cycles: u32,
}

impl Slot {
    /// Keeps the wave from issuing until a time, and puts the delay down to a site.
    #[inline]
    pub fn hold(&mut self, until: u64, reason: Stall, site: &mut Site) {
        if until > self.ready {
            let until = whole_turns(until);
            site.tally.stall_cycles[reason as usize] += until - self.ready;
            self.ready = until;
        }
    }

    #[inline]
    pub fn wait_for(&mut self, operation: Option<Operation>, sites: &mut [Site]) {
        if let Some(Operation { done, reason, site }) = operation {
            self.hold(done, reason, &mut sites[site]);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub done: u64,
    pub reason: Stall,
    pub site: SiteId,
}

/// The operations behind a wait counter that can count to `MOST`. They complete in order.
#[derive(Default)]
pub struct Outstanding<const MOST: usize>(VecDeque<Operation>);

impl<const MOST: usize> Outstanding<MOST> {
    #[inline(always)]
    pub fn prefetch(&self) {
        if let Some(latest) = self.0.back() {
            prefetch(latest);
        }
    }

    /// Returns the operation that the wave must wait for, if the counter is full.
    #[inline(always)]
    pub fn push(&mut self, operation: Operation) -> Option<Operation> {
        // One that an earlier operation holds up leaves the blame with that one.
        let latest = self.0.back().copied().filter(|earlier| earlier.done > operation.done);
        self.0.push_back(latest.unwrap_or(operation));
        self.leave(MOST)
    }

    /// Returns the operation whose completion leaves only so many.
    #[inline]
    pub fn leave(&mut self, remaining: usize) -> Option<Operation> {
        let mut last = None;
        while self.0.len() > remaining {
            last = self.0.pop_front();
        }
        last
    }
}
