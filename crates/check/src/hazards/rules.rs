//! The wait states that do not involve matrix instructions. In each reason, `{}` stands for the register.

use wavetank_isa::{Class, Encoding, Fields, Instruction, Isa, Op, Operand, Part, Special};

use super::{Role, Use, is_vector_alu};
use crate::code::{is_named, memory_fields};
use crate::registers::is_vector;

pub(super) type Rule = Option<(u32, &'static str)>;

pub(super) fn after_setreg(earlier: &Instruction, later: &Instruction) -> Rule {
    let register = |it: &Instruction| if let Fields::Immediate(field) = it.fields { field % 64 } else { 0 };
    (is_named(later, &["s_getreg_", "s_setreg_"]) && register(earlier) == register(later))
        .then_some((2, "used a hardware register that `s_setreg` had set"))
}

pub(super) fn needed(earlier: &Instruction, used: &Use) -> Rule {
    match earlier.op.class() {
        _ if used.role == Role::Written => after_wide_store(earlier, used).or_else(|| after_dot(earlier, used)),
        _ if !used.is_written_by(earlier) => None,
        Class::ScalarAlu => after_m0(used),
        _ if !is_vector_alu(earlier) => None,
        _ if is_vector(used.operand) => after_dot(earlier, used).or_else(|| after_vector_result(earlier, used)),
        _ => after_scalar_result(used),
    }
}

fn is_dpp(instruction: &Instruction) -> bool {
    matches!(instruction.fields, Fields::Vector(modifiers) if modifiers.dpp.is_some())
}

fn after_m0(used: &Use) -> Rule {
    let is_implied = used.role == Role::Implied && used.operand == Operand::M0;
    (is_implied && !is_named(used.instruction, &["ds_append", "ds_consume"]))
        .then_some((1, "used the {} that a scalar instruction had written"))
}

fn after_wide_store(earlier: &Instruction, used: &Use) -> Rule {
    let has_scalar_offset = matches!(earlier.encoding, Encoding::Mubuf | Encoding::Mtbuf)
        && !memory_fields(earlier).soffset.registers().is_empty();
    let is_wide = earlier.op.class() == Class::VectorMemory && earlier.src[0].registers().len() > 2;
    let needed = if used.isa.is_cdna3_or_later() { 2 } else { 1 };
    (is_wide && !has_scalar_offset && is_vector_alu(used.instruction) && used.meets(earlier.src[0]))
        .then_some((needed, "overwrote {}, the data of a store of more than 8 bytes"))
}

/// Only the same instruction can take a dot product at once, and only as its sum.
fn after_dot(earlier: &Instruction, used: &Use) -> Rule {
    let later = used.instruction;
    let applies = used.isa.is_cdna2_or_later() && is_named(earlier, &["v_dot"]) && used.meets(earlier.dst);
    let is_other = later.op != earlier.op && later.op.class() != Class::Matrix;
    let clashes = match used.role {
        Role::Written => is_other && is_vector_alu(later),
        Role::Source(0 | 1) => later.op.class() != Class::Matrix,
        _ => is_other,
    };
    (applies && clashes).then_some((3, "used {}, the result of a dot product"))
}

/// A vector instruction wrote a scalar register.
fn after_scalar_result(used: &Use) -> Rule {
    use Op::*;
    let (later, is_cdna3) = (used.instruction, used.isa.is_cdna3_or_later());
    let is_exec = used.role == Role::Implied && used.operand == Operand::EXEC;
    let takes_mask = is_named(later, &["v_addc_", "v_subb", "v_cndmask_"]);
    Some(match (later.op, used.role) {
        (_, Role::Address) if later.op.class() == Class::VectorMemory => {
            (5, "addressed memory with the {} that a vector instruction had written")
        }
        _ if !is_vector_alu(later) => return None,
        _ if matches!(used.operand, Operand::Special(Special::Vccz | Special::Execz)) => {
            (5, "tested the {} that a vector instruction had written")
        }
        _ if is_exec && is_dpp(later) => (5, "used DPP under the {} that a vector instruction had written"),
        (V_READLANE_B32 | V_WRITELANE_B32, Role::Source(1)) => {
            (4, "chose a lane by the {} that a vector instruction had written")
        }
        (V_DIV_FMAS_F32 | V_DIV_FMAS_F64, Role::Implied) if used.operand == Operand::VCC => {
            (4, "gave `v_div_fmas` the {} that a vector instruction had written")
        }
        (V_READFIRSTLANE_B32 | V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32, _) if is_exec && is_cdna3 => {
            (4, "moved data between lanes under the {} that a vector instruction had written")
        }
        (_, Role::Source(2)) if takes_mask => return None,
        (_, Role::Source(_)) if is_cdna3 => (2, "read the {} that a vector instruction had written"),
        _ => return None,
    })
}

fn after_vector_result(earlier: &Instruction, used: &Use) -> Rule {
    use Op::*;
    let later = used.instruction;
    let fills_part = matches!(earlier.fields, Fields::Vector(it)
        if it.sdwa.is_some_and(|sdwa| sdwa.dst_sel != Part::Dword) || it.op_sel & 8 != 0);
    let is_transcendental = |it: &Instruction| it.op.class() == Class::Transcendental;
    Some(match later.op {
        _ if !is_vector_alu(later) => {
            let is_moved = used.isa == Isa::Gfx908 && earlier.op == V_ACCVGPR_READ_B32;
            return is_moved.then_some((2, "gave memory the {} that `v_accvgpr_read` had written"));
        }
        _ if is_dpp(later) && used.role != Role::Accumulator => {
            (2, "used DPP on the {} that a vector instruction had written")
        }
        V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32 => {
            (2, "swapped lanes of the {} that a vector instruction had written")
        }
        _ if !used.isa.is_cdna3_or_later() => return None,
        V_READLANE_B32 | V_READFIRSTLANE_B32 => (1, "read a lane of the {} that a vector instruction had written"),
        _ if is_transcendental(earlier) && !is_transcendental(later) => {
            (1, "read {}, the result of a transcendental instruction")
        }
        _ if fills_part => (1, "read {}, a part of which SDWA or `op_sel` had written"),
        _ => return None,
    })
}
