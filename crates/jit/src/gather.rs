//! Gathers a basic block's vector instructions into segments, moving scalar instructions out of their way.

use std::ops::Range;

use crate::frame::{MAX_GUARDS, MAX_GUARDS_OF_LOADS, MAX_MASKS, MAX_STORED_ROWS};
use crate::plan::Guard;
use crate::{Access, Action, Set, Source, Step, Task, Transfer, VectorOp};

/// Bounds the values that a segment may have to spill.
const MAX_MICRO_OPS: usize = 600;

#[derive(Clone, Copy, Default)]
struct Effects {
    reads: Set,
    writes: Set,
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

/// The next guard's numbers.
#[derive(Default)]
pub(crate) struct Counts {
    pub sites: usize,
    pub windows: usize,
}

/// A segment that can still grow.
#[derive(Default)]
struct Open {
    task: Task,
    effects: Effects,
    /// What depends on its loads, and so cannot be known by its guards.
    loaded: Set,
    /// The guards whose addresses are still in their registers, and those that have loads.
    current: Vec<usize>,
    loading: Vec<usize>,
    micro_ops: usize,
    stored_rows: usize,
    masks: Vec<u8>,
    /// Scalar instructions that must come after it.
    sunk: Vec<usize>,
    sunk_effects: Effects,
}

impl Open {
    fn guard_of(&self, access: &Access) -> Option<usize> {
        self.current.iter().copied().find(|&guard| self.task.guards[guard].address == access.address)
    }

    fn admits(&self, step: &Step) -> bool {
        // A mask is whole only when every group is done.
        let unfinished = self.effects.writes & Set::ALL_SLOTS;
        let fits = |op: &VectorOp| match op {
            VectorOp::Arithmetic(arithmetic) => {
                let waits =
                    |source: &Source| matches!(source, Source::Scalar { .. }) && source.registers().meets(unfinished);
                !arithmetic.sources.iter().any(waits) && self.masks.len() < MAX_MASKS - 1
            }
            VectorOp::Access(access) => {
                self.has_room(access) && !access.address.registers().meets(self.loaded | unfinished)
            }
        };
        self.micro_ops < MAX_MICRO_OPS
            && Effects::of(step).commutes(self.sunk_effects)
            && step.vector_ops().iter().all(fits)
    }

    fn has_room(&self, access: &Access) -> bool {
        let guard = self.guard_of(access);
        let has_guard = guard.is_some() || self.task.guards.len() < MAX_GUARDS;
        if access.is_write() {
            return has_guard && self.stored_rows + 4 <= MAX_STORED_ROWS;
        }
        // Stores come after all loads.
        let is_earlier_store = |it: &Guard| it.is_write && it.address.is_in_lds() == access.address.is_in_lds();
        let has_register =
            self.loading.len() < MAX_GUARDS_OF_LOADS || guard.is_some_and(|it| self.loading.contains(&it));
        has_guard && has_register && !self.task.guards.iter().any(is_earlier_store)
    }

    fn add(&mut self, number: usize, step: &Step, counts: &mut Counts) {
        self.task.steps.push(number);
        self.effects.add(Effects::of(step));
        self.micro_ops += step.vector_ops().len();
        let mut is_loaded = step.reads.meets(self.loaded);
        for op in step.vector_ops() {
            match op {
                VectorOp::Arithmetic(it) => self.masks.extend(it.mask_dst.filter(|slot| !self.masks.contains(slot))),
                VectorOp::Access(access) => {
                    self.cover(access, counts);
                    is_loaded = true;
                }
            }
        }
        self.loaded = if is_loaded { self.loaded | step.writes } else { self.loaded - step.writes };
        self.current.retain(|&guard| !self.task.guards[guard].address.registers().meets(step.writes));
    }

    fn cover(&mut self, access: &Access, counts: &mut Counts) {
        let number = self.guard_of(access).unwrap_or_else(|| {
            let (offset, bytes) = (access.pieces[0].offset, access.pieces[0].bytes);
            self.task.guards.push(Guard {
                address: access.address,
                is_write: false,
                span: offset..offset,
                bytes,
                is_aligned: false,
                site: counts.sites,
                window: counts.windows,
            });
            counts.sites += 1;
            counts.windows += usize::from(!access.address.is_in_lds());
            self.current.push(self.task.guards.len() - 1);
            self.task.guards.len() - 1
        });
        self.task.guard_of_access.push(number);
        let guard = &mut self.task.guards[number];
        guard.is_write |= access.is_write();
        guard.is_aligned |= access.transfer == Transfer::Add;
        for piece in &access.pieces {
            guard.span = guard.span.start.min(piece.offset)..guard.span.end.max(piece.offset + i32::from(piece.bytes));
            guard.bytes = if guard.bytes == piece.bytes { piece.bytes } else { 0 };
            self.stored_rows += usize::from(access.is_write()) * usize::from(piece.dwords());
        }
        if !access.is_write() && !self.loading.contains(&number) {
            self.loading.push(number);
        }
    }
}

#[derive(Default)]
pub(crate) struct Gatherer {
    pub tasks: Vec<Task>,
    open: Open,
    pub counts: Counts,
    roots: usize,
}

impl Gatherer {
    pub fn add_block(&mut self, steps: &[Step], block: Range<usize>) {
        let first_task = self.tasks.len();
        for (number, step) in block.clone().zip(&steps[block]) {
            let (effects, open) = (Effects::of(step), &mut self.open);
            match step.action {
                Action::Vector(_) => {
                    if !open.admits(step) {
                        self.close(steps);
                    }
                    self.open.add(number, step, &mut self.counts);
                }
                Action::Scalar(_) | Action::LoadScalars(_) => {
                    if effects.commutes(open.effects) && effects.commutes(open.sunk_effects) {
                        self.add_scalar(number, step);
                    } else {
                        open.sunk.push(number);
                        open.sunk_effects.add(effects);
                    }
                }
                Action::Call { .. } => {
                    self.close(steps);
                    match self.tasks[first_task..].last_mut() {
                        Some(last) if last.is_call => last.steps.push(number),
                        _ => self.tasks.push(Task { steps: vec![number], is_call: true, ..Task::default() }),
                    }
                }
                _ => {}
            }
        }
        self.close(steps);
    }

    fn close(&mut self, steps: &[Step]) {
        let Open { task, sunk, .. } = std::mem::take(&mut self.open);
        if !task.steps.is_empty() {
            let (roots, first_root) = (roots(&task, steps), self.roots);
            self.roots += roots.len();
            self.tasks.push(Task { roots, first_root, ..task });
        }
        sunk.into_iter().for_each(|number| self.add_scalar(number, &steps[number]));
    }

    fn add_scalar(&mut self, number: usize, step: &Step) {
        self.tasks.push(Task { steps: vec![number], window: self.counts.windows, ..Task::default() });
        self.counts.windows += usize::from(matches!(step.action, Action::LoadScalars(_)));
    }
}

fn roots(task: &Task, steps: &[Step]) -> Vec<u16> {
    let mut needed = Set::EMPTY;
    for step in task.steps.iter().rev().map(|&step| &steps[step]) {
        if step.writes.meets(needed) {
            needed = (needed - step.writes) | step.reads;
        }
        needed |= step.access().map_or(Set::EMPTY, |access| access.address.registers());
    }
    if needed == Set::EMPTY { Vec::new() } else { needed.each_row().collect() }
}
