//! Finds which results are ever read, so that the rest need never leave the host's registers.
//!
//! A write replaces only the active lanes. So there are two sets: what active lanes will read, and what the others
//! will once they are switched on again.

use wavetank_isa::Op::*;

use crate::layout::EXEC;
use crate::{Action, Plan, Scalar, Set, Step};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Live {
    /// Slots too.
    pub active: Set,
    pub inactive: Set,
}

impl Live {
    fn before(mut self, step: &Step) -> Live {
        if step.writes.meets(Set::slots(EXEC, 2)) {
            if !only_narrows(&step.action) {
                self.inactive |= self.active & Set::ALL_ROWS;
            }
            self.active |= self.inactive;
        }
        match step.action {
            Action::Leave => return Live { active: Set::ALL_SLOTS | Set::ALL_ROWS, inactive: Set::ALL_ROWS },
            // A handler may keep part of its destination.
            Action::Call { crosses_lanes: false } => {}
            Action::Call { crosses_lanes: true } => self.inactive |= step.reads & Set::ALL_ROWS,
            _ => self.active = self.active - step.writes,
        }
        self.active |= step.reads;
        self
    }
}

fn only_narrows(action: &Action) -> bool {
    let Action::Scalar(scalar) = action else { return false };
    match (scalar.op, scalar.sources) {
        (S_AND_SAVEEXEC_B64, _) => true,
        (S_AND_B64 | S_ANDN2_B64, [Scalar::Slot(EXEC), _]) | (S_AND_B64, [_, Scalar::Slot(EXEC)]) => scalar.dst == EXEC,
        _ => false,
    }
}

pub(crate) fn analyse(plan: &mut Plan) {
    let mut at_starts = vec![Live::default(); plan.blocks.len()];
    let mut predecessors = vec![Vec::new(); plan.blocks.len()];
    for (number, block) in plan.blocks.iter().enumerate() {
        plan.steps[block.steps.end - 1].successors().for_each(|step| predecessors[plan.block_of(step)].push(number));
    }
    let mut pending = std::collections::BTreeSet::from_iter(0..plan.blocks.len());
    while let Some(number) = pending.pop_last() {
        let block = &plan.blocks[number];
        let last = &plan.steps[block.steps.end - 1];
        let mut live = last
            .successors()
            .map(|step| at_starts[plan.block_of(step)])
            .fold(Live::default(), |a, b| Live { active: a.active | b.active, inactive: a.inactive | b.inactive });
        if matches!(last.action, Action::Branch { .. } | Action::Leave) {
            live = live.before(last);
        }
        for task in plan.tasks[block.tasks.clone()].iter_mut().rev() {
            task.live = live;
            live = task.steps.iter().rev().fold(live, |live, &step| live.before(&plan.steps[step]));
        }
        if std::mem::replace(&mut at_starts[number], live) != live {
            pending.extend(&predecessors[number]);
        }
    }
}
