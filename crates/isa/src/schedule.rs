//! LLVM's scheduling classes. They count a wave's issue slots, which are four clocks each.

use crate::{Encoding, Fields, Instruction, Isa};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Branch,
    Export,
    Lgkm,
    Salu,
    Valu,
    Vmem,
    Xdl,
}

impl Resource {
    pub const ALL: [Resource; 7] = {
        use Resource::*;
        [Branch, Export, Lgkm, Salu, Valu, Vmem, Xdl]
    };

    pub fn name(self) -> &'static str {
        ["HWBranch", "HWExport", "HWLGKM", "HWSALU", "HWVALU", "HWVMEM", "HWXDL"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The slots that it takes to issue.
    pub micro_ops: u8,
    pub latency: u16,
    /// How long it holds each of [`Resource::ALL`].
    pub cycles: [u8; Resource::ALL.len()],
    pub loads: bool,
    pub stores: bool,
    pub has_effects: bool,
    /// It needs its first source [`Schedule::EARLY`] cycles before it issues.
    pub reads_early: bool,
    /// It may not finish before an earlier instruction that has this trait too.
    pub in_order: bool,
    pub calls: bool,
}

impl Schedule {
    pub const EARLY: u16 = 4;

    pub(crate) const PLAIN: Schedule = Schedule {
        micro_ops: 1,
        latency: 1,
        cycles: [0; Resource::ALL.len()],
        loads: false,
        stores: false,
        has_effects: false,
        reads_early: false,
        in_order: false,
        calls: false,
    };
}

impl Instruction {
    /// `isa` is the one that it was decoded for.
    pub fn schedule(&self, isa: Isa) -> Schedule {
        let mut schedule = self.row(isa).map_or(Schedule::PLAIN, |row| row.schedule());
        // To LLVM, a load with `lds` is another instruction.
        if matches!(self.fields, Fields::Memory(memory) if memory.lds) {
            schedule.stores = true;
            if self.encoding != Encoding::Mubuf {
                (schedule.micro_ops, schedule.cycles[Resource::Lgkm as usize]) = (2, 1);
            }
        }
        schedule
    }
}
