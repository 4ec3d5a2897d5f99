//! The wait states around matrix instructions. Most follow from how many passes, of 4 clocks, the earlier one takes.

use wavetank_isa::{Fields, Instruction, Isa, Op, Operand};

use super::rules::Rule;
use super::{Role, Use, is_matrix, is_vector_alu};
use crate::code::is_named;
use crate::registers::is_vector;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// The matrix cores proper.
    Narrow,
    /// From CDNA3 on, f32 inputs take another way.
    Single,
    Double,
}

fn unit(isa: Isa, instruction: &Instruction) -> Unit {
    match instruction.op.name() {
        name if name.starts_with("v_mfma_f64") => Unit::Double,
        name if name.ends_with("_f32") && isa.is_cdna3_or_later() => Unit::Single,
        _ => Unit::Narrow,
    }
}

fn passes(isa: Isa, instruction: &Instruction) -> u32 {
    match instruction.fields {
        // Formats 0 and 1 have 8 bits, and take twice as long as narrower ones.
        Fields::Matrix(formats) if instruction.op.name().ends_with("f8f6f4") => {
            instruction.dst.registers().len().isqrt() as u32 * if formats.cbsz.min(formats.blgp) < 2 { 4 } else { 2 }
        }
        _ => instruction.schedule(isa).latency.into(),
    }
}

/// The matrix C, of a matrix instruction.
pub(super) fn addend(instruction: &Instruction) -> Operand {
    if instruction.accumulates() { instruction.dst } else { instruction.src[2] }
}

fn is_addend(used: &Use) -> bool {
    is_matrix(used.instruction)
        && used.role == if used.instruction.accumulates() { Role::Accumulator } else { Role::Source(2) }
}

pub(super) fn after_write(earlier: &Instruction, used: &Use) -> Rule {
    if !used.is_written_by(earlier) || !is_vector_alu(earlier) {
        return None;
    }
    if !is_matrix(earlier) {
        return into_matrix(earlier, used);
    }
    let needed = if used.isa == Isa::Gfx908 { on_cdna1(earlier, used) } else { from_cdna2(earlier, used) }?;
    Some(match used.role {
        Role::Written => (needed, "overwrote {}, the result of a matrix instruction"),
        _ => (needed, "read {}, the result of a matrix instruction"),
    })
}

fn into_matrix(earlier: &Instruction, used: &Use) -> Rule {
    let (later, is_cdna1) = (used.instruction, used.isa == Isa::Gfx908);
    let is_for_matrix = is_matrix(later) || is_cdna1 && later.op == Op::V_ACCVGPR_WRITE_B32;
    let needed = match used.operand {
        Operand::EXEC if is_for_matrix && used.role == Role::Implied => 4,
        _ if !used.is_named_read() || is_named(earlier, &["v_dot"]) && !is_cdna1 => return None,
        Operand::Agpr { .. } if is_cdna1 && is_addend(used) => 1,
        Operand::Agpr { .. } if is_cdna1 => 3,
        operand if is_for_matrix && is_vector(operand) => 2,
        _ => return None,
    };
    Some((needed, "gave the matrix unit the {} that a vector instruction had written"))
}

fn on_cdna1(earlier: &Instruction, used: &Use) -> Option<u32> {
    let passes = passes(used.isa, earlier);
    match used.instruction.op {
        Op::V_ACCVGPR_READ_B32 => Some(passes + 2),
        Op::V_ACCVGPR_WRITE_B32 => Some(passes - 1),
        _ if !used.is_named_read() || used.operand == earlier.dst => None,
        _ => Some(if is_addend(used) { 2 } else { 4 }),
    }
}

fn from_cdna2(earlier: &Instruction, used: &Use) -> Option<u32> {
    let (isa, later) = (used.isa, used.instruction);
    let (passes, is_cdna4) = (passes(isa, earlier), isa == Isa::Gfx950);
    let is_written = used.role == Role::Written;
    match unit(isa, earlier) {
        _ if is_addend(used) => as_addend(earlier, used),
        _ if is_written && (is_matrix(later) || !is_vector_alu(later)) => None,
        Unit::Narrow => Some(passes + 3 + u32::from(is_cdna4 && passes > 2)),
        Unit::Single => Some(passes + 2),
        Unit::Double if passes == 4 => Some(if is_vector_alu(later) { 6 } else { 9 }),
        Unit::Double if !is_vector_alu(later) => Some(18),
        Unit::Double => Some(if is_cdna4 && !is_written { 19 } else { 11 }),
    }
}

/// A result can be passed straight on to be added to, if it is in exactly the same registers.
fn as_addend(earlier: &Instruction, used: &Use) -> Option<u32> {
    let (isa, later) = (used.isa, used.instruction);
    let (passes, is_cdna3, is_cdna4) = (passes(isa, earlier), isa.is_cdna3_or_later(), isa == Isa::Gfx950);
    match (unit(isa, earlier), unit(isa, later)) {
        (Unit::Double, Unit::Double) if used.operand == earlier.dst => {
            (passes == 4 && later.op == earlier.op).then_some(4)
        }
        _ if used.operand == earlier.dst => (is_cdna3 && passes == 2).then_some(2),
        (Unit::Double | Unit::Single, Unit::Narrow) => None,
        (Unit::Double, _) if passes == 4 => Some(4),
        (Unit::Double, _) => Some(if is_cdna4 { 17 } else { 9 }),
        (Unit::Single, _) => Some(passes),
        (Unit::Narrow, Unit::Narrow) => Some(passes + u32::from(is_cdna3) + u32::from(is_cdna4)),
        (Unit::Narrow, _) => Some(passes + 1 + u32::from(is_cdna4 && passes > 2)),
    }
}

pub(super) fn after_read(earlier: &Instruction, used: &Use) -> Rule {
    let later = used.instruction;
    let overwrites = used.role == Role::Written && is_vector_alu(later) && !is_matrix(later);
    let is_reading = is_matrix(earlier) && unit(used.isa, earlier) == Unit::Narrow && used.meets(addend(earlier));
    let lead = if used.isa == Isa::Gfx908 { 3 } else { 1 };
    (overwrites && is_reading).then(|| {
        (passes(used.isa, earlier).saturating_sub(lead), "overwrote {}, which a matrix instruction was adding to")
    })
}
