//! A wave in its slot, and the account of how it spends each cycle.

use std::collections::VecDeque;

use wavetank_tally::Stall;

use crate::cost::{Unit, whole_turns};
use crate::site::{Site, SiteId};

/// The `ready` of a wave that only another wave can wake.
pub const PARKED: u64 = u64::MAX;

/// What a SIMD looks at in each turn, kept apart from the rest so that all its waves' lie together.
pub struct Slot {
    /// When the wave can issue its next instruction, if the unit is free.
    pub ready: u64,
    pub unit: Unit,
    pub wave: Box<Resident>,
}

pub struct Resident {
    pub job: usize,
    /// Its workgroup's place in the CU, and its own in the workgroup and in the SIMD.
    pub group: usize,
    pub number: usize,
    pub slot: u32,
    pub hardware_ids: (u32, u32),
    pub scratch: u64,
    pub started: u64,
    pub priority: u8,
    /// The instruction that issues next.
    pub site: SiteId,
    /// Those that have run and are yet to issue, and the first that has not run.
    pub ahead: VecDeque<Executed>,
    pub frontier: SiteId,
    /// The last piece of code that it fetched.
    pub fetched: u64,
    /// When the last scalar result of a vector instruction reaches the scalar unit.
    pub scalar_result: u64,
    /// When it came to a barrier, and to which.
    pub parked: (u64, SiteId),
    /// It keeps finding memory unchanged.
    pub is_polling: bool,
    pub vector: Outstanding<63>,
    pub scalar_or_lds: Outstanding<15>,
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
    /// Returns the operation that the wave must wait for, if the counter is full.
    #[inline]
    pub fn push(&mut self, operation: Operation) -> Option<Operation> {
        // One that an earlier operation holds up leaves the blame with that one.
        let latest = self.0.back().copied().filter(|earlier| earlier.done > operation.done);
        self.0.push_back(latest.unwrap_or(operation));
        self.leave(MOST)
    }

    /// Returns the operation whose completion leaves only so many.
    #[inline]
    pub fn leave(&mut self, remaining: usize) -> Option<Operation> {
        let over = self.0.len().saturating_sub(remaining);
        self.0.drain(..over).next_back()
    }
}
