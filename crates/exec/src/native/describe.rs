//! Tells the compiler what an instruction's micro-ops do. If one of them has no form, the handlers keep the instruction.

use wavetank_isa::Op::*;
use wavetank_isa::{Class, FIRST_AGPR, FIRST_VGPR, Fields, Instruction, Operand, sreg};
use wavetank_jit::{
    Access, Action, Address, Arithmetic, Operation, Piece, Scalar, ScalarLoad, ScalarOp, Set, Source, Step, Transfer,
    VectorOp, layout,
};

use crate::block::MATRIX_COST;
use crate::code_cache::Context;
use crate::meaning;
use crate::micro_op::{Args, MicroOp};
use crate::value::{Kind, Value};
use crate::wave::{TEMPORARY_ROWS, slot};

const _: () = assert!(layout::SCC == slot::SCC && layout::TEMPORARY_ROWS == TEMPORARY_ROWS);

/// Which of the handlers that the compiler knows a micro-op has. Its operands are where that handler reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Unknown,
    /// The instruction's meaning, with a bit for each source that is a scalar.
    Meaning {
        uniform: u8,
    },
    Copy {
        dwords: u8,
    },
    Broadcast {
        dwords: u8,
    },
    Shift {
        is_signed: bool,
    },
    Insert,
    ChangeSigns {
        dwords: u8,
    },
    Widen,
    Narrow,
    FlushF32,
    LoadScalars {
        dwords: u8,
    },
    /// The first half of an access, and then the second.
    InLds,
    InGlobal {
        is_wide: bool,
    },
    /// With an offset and no index.
    InBuffer,
    Load {
        is_signed: bool,
    },
    Store,
    Add,
}

pub(super) fn step(
    step: &mut Step,
    instruction: &Instruction,
    ops: &[MicroOp],
    context: Context,
    target: Option<usize>,
) {
    let registers = |all: Set, operand: Operand| all | registers(operand, context);
    step.reads = instruction.reads().fold(Set::EMPTY, registers);
    step.writes = instruction.writes().fold(Set::EMPTY, registers);
    step.surcharge = if instruction.op.class() == Class::Matrix { MATRIX_COST as u32 } else { 0 };
    let branch = |slot, if_zero| target.map(|target| Action::Branch { slot, if_zero, target });
    let action = match (instruction.op, ops) {
        (_, []) => Some(Action::Nothing),
        (S_CBRANCH_SCC0 | S_CBRANCH_SCC1, _) => branch(slot::SCC, instruction.op == S_CBRANCH_SCC0),
        (S_CBRANCH_VCCZ | S_CBRANCH_VCCNZ, _) => branch(sreg::VCC, instruction.op == S_CBRANCH_VCCZ),
        (S_CBRANCH_EXECZ | S_CBRANCH_EXECNZ, _) => branch(sreg::EXEC, instruction.op == S_CBRANCH_EXECZ),
        (S_BRANCH, _) => target.map(|target| Action::Jump { target }),
        (S_BARRIER, _) => Some(Action::Barrier),
        (S_ENDPGM, _) => Some(Action::End),
        _ if instruction.obeys_exec() => vector(instruction, ops, context).map(Action::Vector),
        (_, [op]) => scalar(instruction, &op.args),
        _ => None,
    };
    step.action = action.filter(Action::is_supported).unwrap_or_else(|| {
        // Some read status bits, or slots that M0 chooses.
        let reads_any = !instruction.obeys_exec() && instruction.op.class() != Class::VectorAlu;
        step.reads |= if reads_any { Set::ALL_SLOTS } else { Set::slots(sreg::M0, 1) };
        Action::Call { crosses_lanes: !is_lanewise(instruction, context) }
    });
}

fn registers(operand: Operand, context: Context) -> Set {
    let (first, count) = (operand.registers().start, operand.registers().len() as u16);
    match operand {
        Operand::Vgpr { .. } => Set::rows(TEMPORARY_ROWS + first - FIRST_VGPR, count),
        Operand::Agpr { .. } => Set::rows(TEMPORARY_ROWS + context.registers.vgprs + first - FIRST_AGPR, count),
        Operand::SCC => Set::slots(slot::SCC, 1),
        _ => Set::slots(first as u8, count),
    }
}

/// Whether it is sure to read only the lanes of EXEC.
fn is_lanewise(instruction: &Instruction, context: Context) -> bool {
    match instruction.fields {
        Fields::Vector(modifiers) if modifiers.dpp.is_some() => false,
        _ => instruction.op.class() == Class::VectorMemory || meaning::vector(instruction.op, context.mode).is_some(),
    }
}

fn uniform(args: &Args, index: usize) -> Scalar {
    match args.src[index] as u8 {
        slot::ZERO => Scalar::Constant(args.imm[index]),
        slot => Scalar::Slot(slot),
    }
}

fn scalar(instruction: &Instruction, args: &Args) -> Option<Action> {
    let (dst, [base, offset, ..]) = (args.dst as u8, args.src.map(|slot| slot as u8));
    match args.form {
        Form::Meaning { .. } => {
            Some(Action::Scalar(ScalarOp { op: instruction.op, dst, sources: [0, 1].map(|it| uniform(args, it)) }))
        }
        Form::LoadScalars { dwords } if args.imm[0] == 0 => {
            let add = i32::try_from(args.imm[1] as i64).ok()?;
            Some(Action::LoadScalars(ScalarLoad {
                dst,
                dwords,
                base,
                offset: Some(offset).filter(|&it| it != slot::ZERO),
                add,
            }))
        }
        _ => None,
    }
}

fn vector(instruction: &Instruction, ops: &[MicroOp], context: Context) -> Option<Vec<VectorOp>> {
    let (mut ops, mut described) = (ops.iter().map(|op| &op.args), Vec::new());
    while let Some(args) = ops.next() {
        let is_for_temporary = args.lanes == slot::ALL_LANES && args.dst < TEMPORARY_ROWS;
        described.push(match args.form {
            Form::InLds | Form::InGlobal { .. } | Form::InBuffer if args.lanes == sreg::EXEC => {
                VectorOp::Access(access(args, ops.next()?)?)
            }
            _ if args.lanes == sreg::EXEC || is_for_temporary => {
                VectorOp::Arithmetic(arithmetic(instruction, args, context)?)
            }
            _ => return None,
        });
    }
    // Another access would have to wait until the first was done for every group.
    let accesses = described.iter().filter(|op| matches!(op, VectorOp::Access(_))).count();
    (accesses <= 1).then_some(described)
}

fn arithmetic(instruction: &Instruction, args: &Args, context: Context) -> Option<Arithmetic> {
    let (first, second) = args.imm[0].to_words();
    let rows = |index: usize, dwords: u8| Source::Rows { first: args.src[index], dwords: dwords.into() };
    let (operation, dwords) = match args.form {
        Form::Meaning { uniform } => return core(instruction, args, uniform, context),
        Form::Copy { dwords } | Form::Broadcast { dwords } => (Operation::Copy, dwords),
        Form::Shift { is_signed } => (Operation::Shift { left: first, right: second, is_signed }, 1),
        Form::Insert => (Operation::Insert { low: first, mask: second }, 1),
        Form::ChangeSigns { dwords } => (Operation::ChangeSigns { clear: first, flip: second }, dwords),
        Form::Widen => (Operation::Widen { low: first }, 1),
        Form::Narrow => (Operation::Narrow, 1),
        Form::FlushF32 => (Operation::FlushF32, 1),
        _ => return None,
    };
    let [a, b] = match args.form {
        Form::Broadcast { .. } => [Source::Scalar { value: uniform(args, 0), dwords: dwords.into() }, Source::None],
        Form::Insert => [rows(0, 1), rows(1, 1)],
        _ => [rows(0, dwords), Source::None],
    };
    let sources = [a, b, Source::None, Source::None];
    Some(Arithmetic { operation, sources, dst: args.dst, dwords: dwords.into(), mask_dst: None })
}

fn core(instruction: &Instruction, args: &Args, scalars: u8, context: Context) -> Option<Arithmetic> {
    let alu = meaning::vector(instruction.op, context.mode)?;
    let mut sources = std::array::from_fn(|index| match (alu.sources[index], alu.sources[index].dwords()) {
        (Kind::Flag, _) => Source::Mask(args.src[index] as u8),
        (_, 0) => Source::None,
        (_, dwords) if scalars >> index & 1 != 0 => Source::Scalar { value: uniform(args, index), dwords },
        (_, dwords) => Source::Rows { first: args.src[index], dwords },
    });
    if alu.reversed {
        sources.swap(0, 1);
    }
    let mask_dst = alu.makes_mask.then_some(args.mask_dst);
    // Masks that overlap in part, and a new EXEC, would need their instructions kept apart.
    let is_odd = |source: &Source| matches!(source, Source::Mask(slot) if slot % 2 == 1);
    if sources.iter().any(is_odd) || mask_dst.is_some_and(|slot| slot % 2 == 1 || slot == sreg::EXEC) {
        return None;
    }
    let operation = Operation::Instruction { op: instruction.op, is_ieee: context.mode.ieee() };
    Some(Arithmetic { operation, sources, dst: args.dst, dwords: alu.result.dwords(), mask_dst })
}

fn access(resolve: &Args, moving: &Args) -> Option<Access> {
    let (address, offset, second) = match resolve.form {
        Form::InGlobal { is_wide: true } => (Address::Wide { row: resolve.src[2] }, resolve.imm[1] as i32, None),
        Form::InGlobal { .. } if resolve.imm[0] == 0 => {
            (Address::Based { row: resolve.src[2], base: resolve.src[0] as u8 }, resolve.imm[1] as i32, None)
        }
        Form::InBuffer => {
            let (row, resource, shift) = (resolve.src[2], resolve.src[1] as u8, uniform(resolve, 0));
            (Address::InBuffer { row, resource, shift }, resolve.imm[1] as i32, None)
        }
        Form::InLds => {
            let offset = u32::from(resolve.src[1]) | u32::from(resolve.src[2]) << 16;
            let ((a, b), (c, _)) = (resolve.imm[0].to_words(), resolve.imm[1].to_words());
            let halves = match resolve.shape.bytes {
                8 => Some([a, b]),
                16 => Some([a, c]),
                _ => None,
            };
            (Address::Lds { row: resolve.src[0] }, offset as i32, halves)
        }
        _ => return None,
    };
    let transfer = match moving.form {
        Form::Load { is_signed } => Transfer::Load { is_signed },
        Form::Store => Transfer::Store,
        Form::Add if resolve.form == Form::InLds && moving.dst < TEMPORARY_ROWS && offset % 4 == 0 => Transfer::Add,
        _ => return None,
    };
    let (bytes, rows) = (resolve.shape.bytes, moving.src);
    let piece = |delta: u32, bytes, first_row| Piece { offset: offset + delta as i32, bytes, first_row };
    let middle = usize::from(bytes / 8);
    let pieces = match second {
        Some([low, high]) if [low, high] != [0, u32::from(bytes / 2)] || rows[middle] != rows[0] + middle as u16 => {
            vec![piece(low, bytes / 2, rows[0]), piece(high, bytes / 2, rows[middle])]
        }
        _ if bytes == 12 => vec![piece(0, 8, rows[0]), piece(8, 4, rows[2])],
        _ => vec![piece(0, bytes, rows[0])],
    };
    (address.row() >= TEMPORARY_ROWS).then_some(Access { address, transfer, pieces })
}
