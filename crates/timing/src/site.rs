//! The instructions that a dispatch has reached, each with its cost and what it has added up to.

use std::collections::HashMap;

use wavetank_isa::Instruction;
use wavetank_tally::Tally;

use crate::cost::Cost;
use crate::cu::{KnownConflicts, KnownLanes};

pub type SiteId = usize;

pub struct Site {
    pub pc: u64,
    /// Of the instruction that follows it in memory.
    pub next_pc: u64,
    /// Where the instruction cache sees its last byte.
    pub last_byte: u64,
    pub cost: Cost,
    /// The sites that waves last went on to: in a straight line, and by a branch.
    pub successors: [Option<SiteId>; 2],
    pub tally: Tally,
    pub conflicts: Option<Box<KnownConflicts>>,
    pub lanes: Option<Box<KnownLanes>>,
    pub instruction: Option<Instruction>,
}

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Site>,
    by_address: HashMap<u64, SiteId>,
}

impl Sites {
    /// The site at `pc`, which a wave has reached from another, or at its start.
    #[inline(always)]
    pub fn reach(&mut self, from: Option<SiteId>, pc: u64, describe: impl FnOnce() -> Site) -> SiteId {
        let Some(from) = from else { return self.look_up(pc, describe) };
        let branched = usize::from(pc != self.all[from].next_pc);
        match self.all[from].successors[branched] {
            Some(known) if branched == 0 || self.all[known].pc == pc => known,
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
