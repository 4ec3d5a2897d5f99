//! A program as basic blocks of tasks.

use std::ops::Range;

use crate::gather::{Counts, Gatherer};
use crate::layout::EXEC;
use crate::liveness::{self, Live};
use crate::{Access, Action, Address, Set, Step, VectorOp};

pub struct Plan {
    pub(crate) steps: Vec<Step>,
    pub(crate) blocks: Vec<BasicBlock>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) sites: usize,
    windows: usize,
}

pub(crate) struct BasicBlock {
    pub steps: Range<usize>,
    /// All that it does before it branches, in a new order.
    pub tasks: Range<usize>,
}

/// A scalar instruction, a segment or a run of calls. The handlers can do any task, by running its steps.
#[derive(Default)]
pub struct Task {
    pub steps: Vec<usize>,
    pub is_call: bool,
    pub(crate) guards: Vec<Guard>,
    /// Guards come in the order of their first accesses.
    pub(crate) guard_of_access: Vec<usize>,
    /// The rows that the addresses are computed from, and the first one's number in the program.
    pub(crate) roots: Vec<u16>,
    pub(crate) first_root: usize,
    /// A scalar load's number among the accesses to global memory.
    pub(crate) window: usize,
    /// What is needed after it.
    pub(crate) live: Live,
}

/// One check, before a segment, of all its accesses through one address.
#[derive(Clone)]
pub(crate) struct Guard {
    pub address: Address,
    pub is_write: bool,
    /// The bytes that are touched, from a lane's address.
    pub span: Range<i32>,
    /// The size of every piece, or zero if they differ.
    pub bytes: u8,
    /// Whether a lane's address must be a multiple of four.
    pub is_aligned: bool,
    /// Its number among the program's guards, and among the accesses to global memory.
    pub site: usize,
    pub window: usize,
}

impl Plan {
    /// Steps are in the order of their addresses, and control may also arrive at each of `entries`.
    /// Its accesses to global memory are numbered from `first_window`.
    pub fn new(mut steps: Vec<Step>, entries: &[usize], first_window: usize) -> Plan {
        steps.iter_mut().for_each(find_registers);
        let mut is_leader = vec![false; steps.len() + 1];
        entries.iter().chain(&[0, steps.len()]).for_each(|&entry| is_leader[entry] = true);
        for (number, step) in steps.iter().enumerate() {
            if step.next != Some(number + 1) || matches!(step.action, Action::Branch { .. } | Action::Barrier) {
                step.successors().chain([number + 1]).for_each(|successor| is_leader[successor] = true);
            }
            is_leader[number] |= matches!(step.action, Action::Leave);
        }
        let leaders = Vec::from_iter((0..=steps.len()).filter(|&number| is_leader[number]));
        let (mut gatherer, mut blocks) = (Gatherer::default(), Vec::new());
        gatherer.counts.windows = first_window;
        for &[first, end] in leaders.array_windows() {
            let first_task = gatherer.tasks.len();
            gatherer.add_block(&steps, first..end);
            blocks.push(BasicBlock { steps: first..end, tasks: first_task..gatherer.tasks.len() });
        }
        let Counts { sites, windows } = gatherer.counts;
        let mut plan = Plan { steps, blocks, tasks: gatherer.tasks, sites, windows: windows - first_window };
        liveness::analyse(&mut plan);
        plan
    }

    pub fn windows(&self) -> usize {
        self.windows
    }

    pub fn task(&self, number: u32) -> &Task {
        &self.tasks[number as usize]
    }

    /// The addresses at which the code can be entered.
    pub fn entries(&self) -> impl Iterator<Item = u64> {
        let firsts = self.blocks.iter().map(|block| &self.steps[block.steps.start]);
        firsts.filter(|step| !matches!(step.action, Action::Leave)).map(|step| step.pc)
    }

    /// How many instructions were paid for, and not completed, if this step stops its block.
    pub fn unfinished(&self, step: usize) -> usize {
        self.blocks[self.block_of(step)].steps.end - step
    }

    pub(crate) fn block_of(&self, step: usize) -> usize {
        self.blocks.partition_point(|block| block.steps.end <= step)
    }
}

impl Step {
    pub(crate) fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        let target = match self.action {
            Action::Branch { target, .. } | Action::Jump { target } => Some(target),
            _ => None,
        };
        self.next.into_iter().chain(target)
    }

    /// An instruction has at most one.
    pub(crate) fn access(&self) -> Option<&Access> {
        self.vector_ops().iter().find_map(|op| if let VectorOp::Access(access) = op { Some(access) } else { None })
    }

    pub(crate) fn vector_ops(&self) -> &[VectorOp] {
        if let Action::Vector(ops) = &self.action { ops } else { &[] }
    }
}

fn find_registers(step: &mut Step) {
    if let Action::Vector(ops) = &step.action {
        (step.reads, step.writes) = (Set::slots(EXEC, 2), Set::EMPTY);
        for op in ops {
            step.reads |= op.reads() - step.writes;
            step.writes |= op.writes();
        }
    }
}
