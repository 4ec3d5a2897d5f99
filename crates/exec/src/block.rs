//! A run of instructions, decoded and lowered once. It goes on past conditional branches, which leave it early.

use std::ops::Range;

use wavetank_isa::{Class, DecodeError, Instruction, decode};

use crate::code_cache::{Context, Settings};
use crate::fault::Cause;
use crate::fuse;
use crate::host::{Exit, Handler};
use crate::lower::{Sequel, Surveyed, lower};
use crate::memory::{Access, Memory};
use crate::micro_op::{Args, Env, Flow, MicroOp};
use crate::wave::Wave;

/// Bounds the code that blocks with different starts hold twice.
const MAX_INSTRUCTIONS: usize = 256;
/// Bounds the stack, where handlers call each other.
const MAX_MICRO_OPS: usize = 320;
pub(crate) const MATRIX_COST: u64 = 100;
const LONGEST_INSTRUCTION: usize = 16;

/// An instruction's place in memory and among the micro-ops. Waits and no-ops have an empty range.
pub(crate) struct Step {
    pub pc: u64,
    pub next_pc: u64,
    pub instruction: Option<Instruction>,
    pub ops: Range<usize>,
}

pub(crate) struct Block {
    pub pc: u64,
    pub context: Context,
    pub steps: Vec<Step>,
    /// What its matrix instructions cost beyond one each, in ordinary instructions.
    pub surcharge: u64,
    ops: Vec<MicroOp>,
    /// Why the last instruction cannot run. That is a fault only if a wave gets there.
    pub refusal: Option<Cause>,
    /// The bytes that all this was made from.
    code: Vec<u8>,
}

impl Block {
    pub fn empty(pc: u64, context: Context) -> Block {
        Block { pc, context, steps: Vec::new(), surcharge: 0, ops: Vec::new(), refusal: None, code: Vec::new() }
    }

    pub fn new(pc: u64, context: Context, settings: &Settings, memory: &mut Memory) -> Block {
        let mut block = Block::empty(pc, context);
        // Under register indexing the context holds M0, which any instruction may change.
        let limit = if context.mode.indexes_registers() { 1 } else { MAX_INSTRUCTIONS };
        let mut surveyed = Surveyed::NONE;
        while block.append(pc.wrapping_add(block.code.len() as u64), settings, memory, &mut surveyed)
            == Sequel::Continues
            && block.steps.len() < limit
            && block.ops.len() < MAX_MICRO_OPS
        {}
        block.ops = fuse::runs(&mut block.steps, &block.ops, settings.host);
        block
    }

    pub fn append(&mut self, pc: u64, settings: &Settings, memory: &mut Memory, surveyed: &mut Surveyed) -> Sequel {
        let (first_byte, first_op) = (self.code.len(), self.ops.len());
        let fetched = self.fetch(pc, settings, memory);
        let lowered =
            fetched.clone().and_then(|decoded| lower(&decoded, pc, self.context, settings, &mut self.ops, surveyed));
        let sequel = lowered.unwrap_or_else(|cause| {
            self.refusal = Some(cause);
            self.ops.truncate(first_op);
            let entry = Handler::scalar(|_| Flow::Fault).entry(settings.host);
            self.ops.push(MicroOp { entry, args: Args::default() });
            Sequel::Ends
        });
        self.ops[first_op..].iter_mut().for_each(|op| op.args.origin = self.steps.len() as u16);
        let next_pc = pc.wrapping_add((self.code.len() - first_byte) as u64);
        self.surcharge +=
            if fetched.as_ref().is_ok_and(|decoded| decoded.op.class() == Class::Matrix) { MATRIX_COST } else { 0 };
        self.steps.push(Step { pc, next_pc, instruction: fetched.ok(), ops: first_op..self.ops.len() });
        sequel
    }

    /// Takes out the only step and its bytes, for a caller that puts steps in an order of its own. The micro-ops stay.
    pub fn take_step(&mut self) -> (Step, Vec<u8>) {
        (self.steps.pop().expect("a step was appended"), std::mem::take(&mut self.code))
    }

    pub fn ops_of(&self, step: &Step) -> &[MicroOp] {
        &self.ops[step.ops.clone()]
    }

    fn fetch(&mut self, pc: u64, settings: &Settings, memory: &mut Memory) -> Result<Instruction, Cause> {
        let mut buffer = [0; LONGEST_INSTRUCTION];
        // The last instructions of a region have fewer bytes after them.
        let mut lengths = (4..=LONGEST_INSTRUCTION).rev().step_by(4).filter(|_| pc.is_multiple_of(4));
        let length = lengths.find(|&length| memory.read(pc, &mut buffer[..length]).is_ok()).ok_or(Cause::Fetch)?;
        let decoded = decode(settings.isa, &buffer[..length]);
        self.code.extend(&buffer[..decoded.as_ref().map_or(length, |instruction| instruction.size.into())]);
        decoded.map_err(|error| match error {
            DecodeError::Truncated => Cause::Fetch,
            _ => Cause::Illegal { word: u32::from_le_bytes([buffer[0], buffer[1], buffer[2], buffer[3]]) },
        })
    }

    /// Whether memory still holds this code. Programs free code and load other code at its address.
    pub fn is_current(&self, memory: &mut Memory) -> bool {
        let mut buffer = [0; MAX_INSTRUCTIONS * LONGEST_INSTRUCTION];
        let now = &mut buffer[..self.code.len()];
        self.refusal != Some(Cause::Fetch) && memory.read(self.pc, now).is_ok() && *now == self.code
    }

    pub fn micro_ops(&self) -> usize {
        self.ops.len()
    }

    /// Runs until an instruction does anything but go on to the next. Returns what it did, and its number.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, env: &mut Env) -> (Flow, usize) {
        match run(&self.ops, wave, env) {
            (Flow::Next, _) => (Flow::Next, self.steps.len() - 1),
            (flow, origin) => (flow, origin.into()),
        }
    }

    /// Runs one instruction, after those before it in the block.
    pub fn step(&self, number: usize, wave: &mut Wave, env: &mut Env) -> Flow {
        run(&self.ops[self.steps[number].ops.clone()], wave, env).0
    }

    /// Like `step`, and shows each access once its places are known.
    pub fn step_watching(&self, number: usize, wave: &mut Wave, env: &mut Env, watch: &mut dyn FnMut(Access)) -> Flow {
        let ops = &self.ops[self.steps[number].ops.clone()];
        for index in 0..ops.len() {
            env.memory.has_begun = false;
            match run(&ops[index..=index], wave, env).0 {
                Flow::Next if env.memory.has_begun => {
                    watch(Access { memory: &mut env.memory, wave, data: ops.get(index + 1).map(|op| op.args.src) });
                }
                Flow::Next => {}
                flow => return flow,
            }
        }
        Flow::Next
    }
}

#[inline(always)]
fn run(ops: &[MicroOp], wave: &mut Wave, env: &mut Env) -> Exit {
    ops.split_first().map_or((Flow::Next, 0), |(first, rest)| first.entry.call(wave, env, &first.args, rest.iter()))
}
