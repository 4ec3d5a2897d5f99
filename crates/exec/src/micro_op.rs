//! The unit that the engines execute, and what its handler can reach.

use wavetank_isa::sreg;

use crate::fault::Cause;
use crate::host::{Entry, Host};
use crate::memory::{Memory, Refusal, Shape};
use crate::native::Form;
use crate::wave::{Row, Wave, slot};
use crate::wave_sync::WaveSync;

/// What the hardware around a wave provides.
pub trait Platform {
    /// Cycles of the shader clock.
    fn cycles(&self) -> u64;
    /// Ticks of the constant 100 MHz clock.
    fn real_time(&self) -> u64;
    /// The HW_ID and XCC_ID registers of a wave.
    fn hardware_ids(&self, workgroup: u64, wave: u32) -> (u32, u32);
    /// The device's global wave sync. Without one, its instructions are refused.
    fn wave_sync(&self) -> Option<&WaveSync> {
        None
    }
}

/// What a wave does after a micro-op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// A shortcut has done the work of the next `skips` micro-ops.
    Skip,
    /// Leave the block: the handler has set the program counter.
    Jump,
    /// Let other waves run before the next instruction.
    Wait,
    /// Let other waves run, and then run this instruction again.
    Retry,
    Barrier,
    /// Compare decoded code with memory again before the next instruction.
    Refetch,
    /// The environment holds a message for the host.
    Interrupt,
    End,
    /// The environment holds the cause.
    Fault,
}

/// The operands of a micro-op. Its handler decides which are rows and which are scalar slots.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Args {
    pub dst: u16,
    pub src: [u16; 4],
    /// The slot of the mask of lanes to work on.
    pub lanes: u8,
    /// The slot for a mask that the operation makes.
    pub mask_dst: u8,
    pub shape: Shape,
    /// The instruction's place in its block.
    pub origin: u16,
    pub skips: u16,
    pub form: Form,
    pub imm: [u64; 3],
}

impl Default for Args {
    fn default() -> Args {
        let (src, shape) = ([slot::ZERO.into(); 4], Shape::default());
        Args {
            dst: 0,
            src,
            lanes: sreg::EXEC,
            mask_dst: slot::TEMPORARY,
            shape,
            origin: 0,
            skips: 0,
            form: Form::Unknown,
            imm: [0; 3],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct MicroOp {
    pub entry: Entry,
    pub args: Args,
}

/// Everything outside the wave.
pub(crate) struct Env<'a> {
    pub memory: Memory<'a>,
    pub platform: &'a dyn Platform,
    /// The cause of a fault, and its lane.
    pub fault: Option<(Cause, Option<u32>)>,
    pub interrupt: Option<u32>,
}

/// The one argument of a handler.
pub(crate) struct Cx<'a, 'e> {
    pub wave: &'a mut Wave,
    pub env: &'a mut Env<'e>,
    pub args: &'a Args,
    pub following: &'a [MicroOp],
    pub host: Host,
}

impl Cx<'_, '_> {
    #[inline(always)]
    pub fn lanes(&self) -> u64 {
        self.wave.pair(self.args.lanes)
    }

    #[inline(always)]
    pub fn source(&self, index: usize) -> &Row {
        self.wave.row(self.args.src[index])
    }

    /// One of the first three sources, as a scalar. A constant is the zero slot and an immediate, so reading needs no branch.
    #[inline(always)]
    pub fn scalar(&self, index: usize) -> u32 {
        self.wave.scalar(self.args.src[index] as u8) | self.args.imm[index] as u32
    }

    #[inline(always)]
    pub fn pair(&self, index: usize) -> u64 {
        self.wave.pair(self.args.src[index] as u8) | self.args.imm[index]
    }

    /// Writes the chosen lanes of a row.
    #[inline(always)]
    pub fn write(&mut self, row: u16, value: &Row, lanes: u64) {
        let row = self.wave.row_mut(row);
        if lanes == u64::MAX { *row = *value } else { self.host.merge(row, value, lanes) }
    }

    /// Writes the destination, as the last act of a handler.
    #[inline(always)]
    pub fn finish(mut self, value: &Row) -> Flow {
        self.write(self.args.dst, value, self.lanes());
        Flow::Next
    }

    #[inline(always)]
    pub fn jump(self, target: u64) -> Flow {
        self.wave.pc = target;
        Flow::Jump
    }

    #[inline(always)]
    pub fn fail(self, cause: Cause, lane: Option<u32>) -> Flow {
        self.env.fault = Some((cause, lane));
        Flow::Fault
    }

    /// Ends the first half of a memory access.
    #[inline(always)]
    pub fn resolved(self, outcome: Result<(), Refusal>) -> Flow {
        match outcome {
            Ok(()) => Flow::Next,
            Err(refusal) => self.fail(refusal.0, refusal.1),
        }
    }
}

/// A handler compiled once for each vector width. Its body must be inlined to get the wider instructions.
macro_rules! vector_handler {
    (|$cx:pat_param| $body:expr) => {
        $crate::host::Handler::vector(
            #[inline(always)]
            move |$cx| $body,
        )
    };
}
pub(crate) use vector_handler;
