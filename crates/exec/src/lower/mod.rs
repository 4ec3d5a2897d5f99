//! Turns one instruction into micro-ops.

mod buffer_format;
mod control;
mod cross_lane;
mod hardware_registers;
mod lds;
mod matrix;
mod narrow_floats;
mod operands;
mod scalar;
mod scalar_memory;
mod shortcut;
mod stages;
mod vector;
mod vector_memory;
mod wave_sync;

use wavetank_isa::{Class, Encoding, Fields, Instruction, MemoryFields, Modifiers, Op};

use self::narrow_floats::Conversion;
use crate::code_cache::{Context, Settings};
use crate::fault::Cause;
use crate::host::Handler;
use crate::lanewise::PENDING_ROWS;
use crate::meaning;
use crate::micro_op::{Args, MicroOp};
use crate::native::Form;
use crate::wave::slot;

pub(crate) use operands::is_vector;
pub(crate) use shortcut::Surveyed;

type Lowered<T = ()> = Result<T, Cause>;

/// Whether a block may go on after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sequel {
    Continues,
    /// What follows is not reached this way, or must be lowered under another mode.
    Ends,
}

/// Appends the micro-ops of an instruction. On an error, the caller drops what was appended.
pub(crate) fn lower(
    instruction: &Instruction,
    pc: u64,
    context: Context,
    settings: &Settings,
    ops: &mut Vec<MicroOp>,
    surveyed: &mut Surveyed,
) -> Lowered<Sequel> {
    let lanes = wavetank_isa::sreg::EXEC;
    let mut lowerer = Lowerer {
        instruction: *instruction,
        pc,
        context,
        settings,
        ops,
        surveyed,
        lanes,
        rows: 0,
        slots: 0,
        producer: None,
    };
    let sequel = lowerer.lower()?;
    // Only the swaps write a source.
    let swapped = instruction.op.name().contains("_swap_b").then_some(instruction.src[0]);
    for written in [instruction.dst].into_iter().chain(swapped) {
        if let Ok(row) = lowerer.registers(written, 1) {
            lowerer.surveyed.forget(row..row + operands::register_count(written));
        }
    }
    Ok(sequel)
}

struct Lowerer<'a> {
    instruction: Instruction,
    pc: u64,
    context: Context,
    settings: &'a Settings,
    ops: &'a mut Vec<MicroOp>,
    surveyed: &'a mut Surveyed,
    /// The slot of the mask of lanes that the instruction works on.
    lanes: u8,
    /// Temporaries in use.
    rows: u16,
    slots: u8,
    /// The last micro-op that computed a temporary, which may as well write the destination.
    producer: Option<usize>,
}

impl Lowerer<'_> {
    fn lower(&mut self) -> Lowered<Sequel> {
        use Encoding::*;
        match self.instruction.encoding {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => return self.scalar_unit(),
            Smem => self.scalar_memory()?,
            Mimg | Vintrp | Exp => return Err(self.unsupported()),
            _ if self.context.mode.skips_vectors() => {}
            _ if self.instruction.op.class() == Class::Matrix => self.matrix()?,
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p => self.vector_unit()?,
            Ds => self.lds()?,
            Flat | Global | Scratch | Mubuf | Mtbuf => self.vector_memory()?,
        }
        Ok(Sequel::Continues)
    }

    fn scalar_unit(&mut self) -> Lowered<Sequel> {
        match meaning::scalar::meaning(self.instruction.op) {
            Some(meaning) => self.scalar_alu(meaning).map(|()| Sequel::Continues),
            None => self.control(),
        }
    }

    fn vector_unit(&mut self) -> Lowered {
        match (self.instruction.op, meaning::vector(self.instruction.op, self.context.mode)) {
            (_, Some(alu)) => self.vector_alu(alu),
            (Op::V_NOP | Op::V_CLREXCP, _) => Ok(()),
            (op, _) => match Conversion::parse(op.name(), self.settings.isa) {
                Some(conversion) => self.convert_narrow(&conversion),
                None => self.cross_lane(),
            },
        }
    }

    fn emit(&mut self, handler: Handler, args: Args) {
        self.ops.push(MicroOp { entry: handler.entry(self.settings.host), args });
    }

    /// Says what the last micro-op is, for the compiler.
    fn describe(&mut self, form: Form) {
        self.ops.last_mut().into_iter().for_each(|op| op.args.form = form);
    }

    /// Arguments for a micro-op on the instruction's lanes.
    fn args(&self) -> Args {
        Args { lanes: self.lanes, ..Args::default() }
    }

    fn temporary_rows(&mut self, count: u16) -> u16 {
        self.rows += count;
        assert!(self.rows <= PENDING_ROWS, "{} needs more temporary rows", self.instruction.op.name());
        self.rows - count
    }

    fn temporary_pair(&mut self) -> u8 {
        // The first pair is where unwanted masks go.
        self.slots += 2;
        slot::TEMPORARY + self.slots
    }

    fn next_pc(&self) -> u64 {
        self.pc.wrapping_add(self.instruction.size.into())
    }

    fn immediate(&self) -> u16 {
        if let Fields::Immediate(value) = self.instruction.fields { value } else { 0 }
    }

    fn modifiers(&self) -> Modifiers {
        if let Fields::Vector(modifiers) = self.instruction.fields { modifiers } else { Modifiers::default() }
    }

    fn memory_fields(&self) -> MemoryFields {
        if let Fields::Memory(fields) = self.instruction.fields { fields } else { MemoryFields::default() }
    }

    fn unsupported(&self) -> Cause {
        Cause::Unsupported { op: self.instruction.op, feature: None }
    }

    fn unsupported_with(&self, feature: &'static str) -> Cause {
        Cause::Unsupported { op: self.instruction.op, feature: Some(feature) }
    }
}
