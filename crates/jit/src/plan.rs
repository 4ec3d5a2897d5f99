//! Cuts a program into basic blocks, and gathers each one's vector instructions into segments.

use std::ops::Range;

use crate::frame::{MAX_GUARDS, MAX_MASKS};
use crate::layout::EXEC;
use crate::liveness::{self, Live};
use crate::{Access, Action, Address, Set, Source, Step, VectorOp};

/// Bounds the values that a segment may have to spill.
const MAX_MICRO_OPS: usize = 600;

pub struct Plan {
    pub(crate) steps: Vec<Step>,
    pub(crate) blocks: Vec<BasicBlock>,
    pub(crate) tasks: Vec<Task>,
}

pub(crate) struct BasicBlock {
    pub steps: Range<usize>,
    /// All that it does before it branches, in a new order.
    pub tasks: Range<usize>,
}

/// A scalar instruction, a segment or a run of calls. The handlers can do any task, by running its steps.
pub struct Task {
    pub steps: Vec<usize>,
    pub is_call: bool,
    pub(crate) guards: Vec<Guard>,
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
    /// Its number in the program.
    pub site: usize,
}

impl Guard {
    pub fn covers(&self, access: &Access) -> bool {
        self.address == access.address && self.is_write == access.is_write()
    }
}

impl Plan {
    /// Steps are in the order of their addresses, and control may also arrive at each of `entries`.
    pub fn new(mut steps: Vec<Step>, entries: &[usize]) -> Plan {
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
        let (mut planner, mut blocks) = (Planner::default(), Vec::new());
        for &[first, end] in leaders.array_windows() {
            let first_task = planner.tasks.len();
            (first..end).for_each(|number| planner.add(number, &steps[number], first_task));
            planner.close();
            blocks.push(BasicBlock { steps: first..end, tasks: first_task..planner.tasks.len() });
        }
        let mut plan = Plan { steps, blocks, tasks: planner.tasks };
        liveness::analyse(&mut plan);
        plan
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

#[derive(Clone, Copy)]
struct Effects {
    reads: Set,
    writes: Set,
}

impl Default for Effects {
    fn default() -> Self {
        Effects { reads: Set::EMPTY, writes: Set::EMPTY }
    }
}

impl Effects {
    fn of(step: &Step) -> Effects {
        let is_global = |op: &VectorOp| matches!(op, VectorOp::Access(access) if !access.address.is_in_lds());
        let may_fault = matches!(step.action, Action::LoadScalars(_)) || step.vector_ops().iter().any(is_global);
        Effects { reads: step.reads, writes: if may_fault { step.writes | Set::MEMORY } else { step.writes } }
    }

    fn commutes(self, other: Effects) -> bool {
        !self.writes.meets(other.reads | other.writes) && !self.reads.meets(other.writes)
    }

    fn add(&mut self, other: Effects) {
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}

/// A segment that can still grow. Scalar instructions are moved before it or after it.
#[derive(Default)]
struct Open {
    steps: Vec<usize>,
    guards: Vec<Guard>,
    effects: Effects,
    micro_ops: usize,
    masks: Vec<u8>,
    sunk: Vec<usize>,
    sunk_effects: Effects,
}

impl Open {
    fn admits(&self, step: &Step) -> bool {
        let fits = |op: &VectorOp| match op {
            VectorOp::Arithmetic(arithmetic) => {
                // A mask is whole only when every group is done.
                let is_unfinished =
                    |source: &Source| matches!(source, Source::Scalar { .. }) && source.registers().meets(self.effects.writes);
                !arithmetic.sources.iter().any(is_unfinished) && self.masks.len() < MAX_MASKS - 1
            }
            VectorOp::Access(access) => {
                // Groups take turns, so one's store must not meet another's access.
                let clashes = |guard: &Guard| {
                    guard.address.is_in_lds() == access.address.is_in_lds() && (guard.is_write || access.is_write())
                };
                let has_guard = self.guards.len() < MAX_GUARDS || self.guards.iter().any(|it| it.covers(access));
                has_guard && !self.guards.iter().any(clashes) && !access.address.registers().meets(self.effects.writes)
            }
        };
        self.micro_ops < MAX_MICRO_OPS
            && Effects::of(step).commutes(self.sunk_effects)
            && step.vector_ops().iter().all(fits)
    }
}

#[derive(Default)]
struct Planner {
    tasks: Vec<Task>,
    open: Open,
    sites: usize,
}

impl Planner {
    fn add(&mut self, number: usize, step: &Step, first_task: usize) {
        match step.action {
            Action::Vector(_) => self.add_vector(number, step),
            Action::Scalar(_) | Action::LoadScalars(_) => {
                let (effects, open) = (Effects::of(step), &mut self.open);
                if effects.commutes(open.effects) && effects.commutes(open.sunk_effects) {
                    self.push(vec![number], Vec::new());
                } else {
                    open.sunk.push(number);
                    open.sunk_effects.add(effects);
                }
            }
            Action::Call { .. } => {
                self.close();
                match self.tasks[first_task..].last_mut() {
                    Some(last) if last.is_call => last.steps.push(number),
                    _ => self.tasks.push(Task { steps: vec![number], is_call: true, guards: Vec::new(), live: Live::NOTHING }),
                }
            }
            _ => {}
        }
    }

    fn add_vector(&mut self, number: usize, step: &Step) {
        if !self.open.admits(step) {
            self.close();
        }
        let open = &mut self.open;
        open.steps.push(number);
        open.effects.add(Effects::of(step));
        open.micro_ops += step.vector_ops().len();
        for op in step.vector_ops() {
            match op {
                VectorOp::Arithmetic(it) => open.masks.extend(it.mask_dst.filter(|slot| !open.masks.contains(slot))),
                VectorOp::Access(access) => cover(&mut open.guards, access, &mut self.sites),
            }
        }
    }

    fn close(&mut self) {
        let Open { steps, guards, sunk, .. } = std::mem::take(&mut self.open);
        if !steps.is_empty() {
            self.push(steps, guards);
        }
        sunk.into_iter().for_each(|step| self.push(vec![step], Vec::new()));
    }

    fn push(&mut self, steps: Vec<usize>, guards: Vec<Guard>) {
        self.tasks.push(Task { steps, is_call: false, guards, live: Live::NOTHING });
    }
}

fn cover(guards: &mut Vec<Guard>, access: &Access, sites: &mut usize) {
    for piece in &access.pieces {
        let (span, bytes) = (piece.offset..piece.offset + i32::from(piece.bytes), piece.bytes);
        match guards.iter_mut().find(|guard| guard.covers(access)) {
            Some(guard) => {
                guard.span = guard.span.start.min(span.start)..guard.span.end.max(span.end);
                guard.bytes = if guard.bytes == bytes { bytes } else { 0 };
            }
            None => {
                guards.push(Guard { address: access.address, is_write: access.is_write(), span, bytes, site: *sites });
                *sites += 1;
            }
        }
    }
}
