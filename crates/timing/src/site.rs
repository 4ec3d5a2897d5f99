//! The instructions that a dispatch has reached, each with its cost and what it has added up to.

use std::collections::HashMap;

use wavetank_isa::Instruction;

use crate::cost::Cost;
use crate::cu::KnownConflicts;

/// Why a wave did not issue. A wait for memory is put down to the access that it waited for, not to the `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Waiting for a vector load, store or atomic to complete.
    VectorMemory,
    ScalarMemory,
    Lds,
    /// Waiting for the workgroup's other waves.
    Barrier,
    /// Refilling the wave's instructions after a branch, or after a miss in the instruction cache.
    Fetch,
    /// Waiting for a vector instruction's result to reach the scalar unit.
    Dependency,
    /// Other waves had the vector ALU.
    VectorAluBusy,
    MatrixBusy,
    /// Other waves had the scalar or the branch unit.
    ScalarBusy,
    /// The CU's vector memory pipeline was full.
    VectorMemoryBusy,
    LdsBusy,
}

impl Stall {
    pub const ALL: [Stall; 11] = {
        use Stall::*;
        [
            VectorMemory,
            ScalarMemory,
            Lds,
            Barrier,
            Fetch,
            Dependency,
            VectorAluBusy,
            MatrixBusy,
            ScalarBusy,
            VectorMemoryBusy,
            LdsBusy,
        ]
    };

    /// Whether the wave was ready, and a unit was not.
    pub fn is_contention(self) -> bool {
        self as usize >= Stall::VectorAluBusy as usize
    }
}

/// Sums over all waves. Over a dispatch, the issue and stall cycles add up to its waves' lifetimes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub executions: u64,
    pub active_lanes: u64,
    pub issue_cycles: u64,
    /// In the order of [`Stall::ALL`].
    pub stall_cycles: [u64; Stall::ALL.len()],
    /// Lines of the vector L1 or the scalar cache that it touched.
    pub cache_lines: u64,
    /// The fewest lines that could have held the distinct bytes that it moved.
    pub ideal_cache_lines: u64,
    /// Lines that a load or an atomic did not find.
    pub l1_misses: u64,
    pub l2_misses: u64,
    /// Cycles that the LDS lost to it.
    pub bank_conflict_cycles: u64,
    /// Executions that reached scratch memory, where registers are spilled.
    pub scratch_accesses: u64,
}

impl Tally {
    pub(crate) fn figures(&mut self) -> impl Iterator<Item = &mut u64> {
        let Tally {
            executions,
            active_lanes,
            issue_cycles,
            stall_cycles,
            cache_lines,
            ideal_cache_lines,
            l1_misses,
            l2_misses,
            bank_conflict_cycles,
            scratch_accesses,
        } = self;
        [
            executions,
            active_lanes,
            issue_cycles,
            cache_lines,
            ideal_cache_lines,
            l1_misses,
            l2_misses,
            bank_conflict_cycles,
            scratch_accesses,
        ]
        .into_iter()
        .chain(stall_cycles)
    }
}

pub type SiteId = usize;

pub struct Site {
    pub pc: u64,
    /// Where the instruction cache sees it.
    pub physical: u64,
    pub size: u64,
    pub cost: Cost,
    /// The sites that waves last went on to: in a straight line, and by a branch.
    pub successors: [Option<SiteId>; 2],
    pub tally: Tally,
    pub conflicts: Option<Box<KnownConflicts>>,
    pub instruction: Option<Instruction>,
}

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    by_address: HashMap<u64, SiteId>,
}

impl Sites {
    /// The site at `pc`, which a wave has reached from another, or at its start.
    #[inline]
    pub fn reach(&mut self, from: Option<SiteId>, pc: u64, describe: impl FnOnce() -> Site) -> SiteId {
        let Some(from) = from else { return self.look_up(pc, describe) };
        let branched = usize::from(pc != self.all[from].pc.wrapping_add(self.all[from].size));
        match self.all[from].successors[branched] {
            Some(known) if self.all[known].pc == pc => known,
            _ => {
                let site = self.look_up(pc, describe);
                *self.all[from].successors[branched].insert(site)
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, pc: u64, describe: impl FnOnce() -> Site) -> SiteId {
        *self.by_address.entry(pc).or_insert_with(|| {
            self.all.push(describe());
            self.all.len() - 1
        })
    }
}
