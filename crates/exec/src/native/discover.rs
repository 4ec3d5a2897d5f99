//! Follows branches from a hot block, and lowers all that they reach.

use std::collections::{BTreeMap, VecDeque};

use wavetank_isa::{Instruction, Op};
use wavetank_jit::{Action, Set};

use super::describe;
use crate::block::{Block, Step};
use crate::code_cache::{Context, Settings, Watch};
use crate::lower::{Sequel, Surveyed};
use crate::memory::Memory;

/// Bounds the time that compiling takes, to some tens of milliseconds. The rest makes routines of its own.
pub(super) const MAX_INSTRUCTIONS: usize = 1 << 13;

struct Found {
    step: Step,
    /// `None` if the interpreter must run it.
    instruction: Option<Instruction>,
    bytes: Vec<u8>,
}

pub(super) struct Discovery {
    pub block: Block,
    pub sources: Vec<(u64, Vec<u8>)>,
    pub steps: Vec<wavetank_jit::Step>,
    pub entries: Vec<usize>,
}

/// `None` if there are more instructions than the allowance.
pub(super) fn from(
    entry: u64,
    context: Context,
    allowance: usize,
    settings: &Settings,
    memory: &mut Memory,
) -> Option<Discovery> {
    // Shortcuts span instructions, and generated code has its own.
    let settings = Settings { watch: Watch::Accesses, ..*settings };
    let (mut block, mut found) = (Block::empty(entry, context), BTreeMap::new());
    let (mut pending, mut entries) = (VecDeque::from([entry]), vec![entry]);
    while let Some(pc) = pending.pop_front() {
        if found.contains_key(&pc) {
            continue;
        }
        if found.len() >= allowance && allowance < MAX_INSTRUCTIONS {
            return None;
        }
        let sequel = block.append(pc, &settings, memory, &mut { Surveyed::NONE });
        let (step, bytes) = block.take_step();
        let is_valid = block.refusal.take().is_none() && found.len() < MAX_INSTRUCTIONS;
        let op = step.instruction.filter(|_| is_valid).map(|it| it.op);
        let stays = sequel == Sequel::Continues || matches!(op, Some(Op::S_BRANCH | Op::S_BARRIER | Op::S_ENDPGM));
        let instruction = step.instruction.filter(|_| is_valid && stays);
        if matches!(op, Some(Op::S_SWAPPC_B64 | Op::S_CALL_B64 | Op::S_SLEEP)) {
            pending.push_back(step.next_pc);
            entries.push(step.next_pc);
        }
        if let Some(instruction) = &instruction {
            pending.extend(instruction.branch_target(pc));
            goes_on(instruction).then(|| pending.push_front(step.next_pc));
        }
        found.insert(pc, Found { step, instruction, bytes });
    }

    let addresses = Vec::from_iter(found.keys().copied());
    let number = |pc: u64| addresses.partition_point(|&other| other < pc);
    let (mut steps, mut sources) = (Vec::new(), Vec::<(u64, Vec<u8>)>::new());
    for (pc, Found { step, instruction, bytes }) in found {
        let (reads, writes) = (Set::EMPTY, Set::EMPTY);
        let mut described = wavetank_jit::Step { pc, action: Action::Leave, next: None, reads, writes, surcharge: 0 };
        if let Some(instruction) = instruction {
            described.next = goes_on(&instruction).then(|| number(step.next_pc));
            let target = instruction.branch_target(pc).map(number);
            describe::step(&mut described, &instruction, block.ops_of(&step), context, target);
            match sources.last_mut().filter(|(start, run)| start.wrapping_add(run.len() as u64) == pc) {
                Some((_, run)) => run.extend(bytes),
                None => sources.push((pc, bytes)),
            }
        }
        steps.push(described);
        block.steps.push(step);
    }
    Some(Discovery { block, sources, steps, entries: entries.into_iter().map(number).collect() })
}

fn goes_on(instruction: &Instruction) -> bool {
    !matches!(instruction.op, Op::S_BRANCH | Op::S_ENDPGM)
}
