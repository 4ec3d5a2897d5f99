//! What an instruction occupies, and for how long, as far as that can be told without running it.

use wavetank_exec::{MatrixElement, MatrixShape};
use wavetank_isa::{Class, Encoding, Fields, Instruction, Isa, Op, Operand, Waits};
use wavetank_machine::Timing;

/// A SIMD has its turn once in this many cycles, and a wave issues at most once in each turn.
pub const TURN: u64 = 4;
const SLEEP_CYCLES: u64 = 64;

/// A SIMD issues at most one instruction to each in a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    VectorAlu,
    /// It enters through the vector ALU.
    Matrix,
    Scalar,
    Branch,
    Lds,
    VectorMemory,
    /// Waits, no-ops and barriers, which any number of waves can issue at once.
    Internal,
}

pub const UNITS: usize = Unit::Internal as usize + 1;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub unit: Unit,
    /// For which it holds the wave and the unit.
    pub cycles: u64,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    None,
    /// A vector instruction whose result goes to the scalar registers.
    ScalarResult,
    Matrix {
        pipe_cycles: u64,
    },
    /// How many operations of each kind may stay outstanding.
    Wait {
        vector: usize,
        scalar_or_lds: usize,
    },
    Priority(u8),
    ScalarMemory,
    Lds(LdsAccess),
    VectorMemory(VectorAccess),
    Barrier,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct LdsAccess {
    /// For each lane.
    pub dwords_in: u32,
    pub dwords_out: u32,
    /// 2 for an instruction with two addresses.
    pub passes: u32,
    pub is_atomic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorAccess {
    pub verb: Verb,
    /// It must see other CUs' stores.
    pub bypasses_l1: bool,
    /// It may land in LDS, so both wait counters count it.
    pub is_generic: bool,
    pub returns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Load,
    Store,
    Atomic,
    InvalidateL1,
    /// Any other cache control.
    Fence,
}

impl Cost {
    /// For bytes that do not decode. Stepping them faults.
    pub const NOTHING: Cost = Cost { unit: Unit::Internal, cycles: TURN, effect: Effect::None };

    pub fn of(instruction: &Instruction, isa: Isa, timing: &Timing) -> Cost {
        let immediate = if let Fields::Immediate(value) = instruction.fields { value } else { 0 };
        let cost = |unit, effect| Cost { unit, cycles: TURN, effect };
        match (instruction.op.class(), instruction.op) {
            (_, Op::S_WAITCNT) => {
                let Waits([vector, _, scalar_or_lds]) = Waits::decode(immediate);
                cost(Unit::Internal, Effect::Wait { vector: vector.into(), scalar_or_lds: scalar_or_lds.into() })
            }
            (_, Op::S_NOP) => Cost { cycles: TURN * u64::from(instruction.wait_states()), ..Cost::NOTHING },
            (_, Op::S_SLEEP) => Cost { cycles: TURN + SLEEP_CYCLES * u64::from(immediate & 127), ..Cost::NOTHING },
            (_, Op::S_SETPRIO) => cost(Unit::Internal, Effect::Priority(immediate as u8 & 3)),
            (_, Op::S_ENDPGM | Op::S_ENDPGM_SAVED | Op::S_ENDPGM_ORDERED_PS_DONE) => cost(Unit::Branch, Effect::End),
            (Class::Branch, _) | (_, Op::S_SENDMSG) => cost(Unit::Branch, Effect::None),
            (Class::Barrier, _) => cost(Unit::Internal, Effect::Barrier),
            (Class::Wait | Class::Control | Class::Graphics, _) => Cost::NOTHING,
            (Class::ScalarAlu, _) => cost(Unit::Scalar, Effect::None),
            (Class::ScalarMemory, _) => cost(Unit::Scalar, Effect::ScalarMemory),
            (Class::VectorAlu | Class::Transcendental, _) => vector_alu(instruction, timing),
            (Class::Matrix, _) => matrix(instruction, isa, timing).unwrap_or(Cost::NOTHING),
            (Class::Lds, _) => cost(Unit::Lds, Effect::Lds(lds(instruction))),
            (Class::VectorMemory, _) => cost(Unit::VectorMemory, Effect::VectorMemory(vector_memory(instruction, isa))),
        }
    }
}

#[inline(always)]
pub fn whole_turns(cycles: u64) -> u64 {
    cycles.next_multiple_of(TURN)
}

pub fn dwords(operand: Operand) -> u32 {
    match operand {
        Operand::Scalar { count, .. } | Operand::Vgpr { count, .. } | Operand::Agpr { count, .. } => count.into(),
        _ => 0,
    }
}

fn vector_alu(instruction: &Instruction, timing: &Timing) -> Cost {
    use Op::*;
    let name = instruction.op.name();
    let is_wide = ["f64", "i64", "u64", "b64"].iter().any(|wide| name.contains(wide));
    let cycles = match instruction.op {
        op if op.class() == Class::Transcendental => {
            timing.transcendental_cycles.max(u32::from(is_wide) * 4 * timing.wide_cycles)
        }
        V_MUL_LO_U32 | V_MUL_HI_U32 | V_MUL_HI_I32 | V_MAD_U64_U32 | V_MAD_I64_I32 => timing.multiply_cycles,
        _ if is_wide => timing.wide_cycles,
        _ => TURN as u32,
    };
    let writes_scalar = instruction.mask_dst != Operand::None || matches!(instruction.dst, Operand::Scalar { .. });
    let effect = if writes_scalar { Effect::ScalarResult } else { Effect::None };
    Cost { unit: Unit::VectorAlu, cycles: whole_turns(cycles.into()), effect }
}

pub fn matrix_shape(instruction: &Instruction, isa: Isa) -> Option<MatrixShape> {
    let Fields::Matrix(fields) = &instruction.fields else { return None };
    MatrixShape::of(instruction.op, isa, fields)
}

fn matrix(instruction: &Instruction, isa: Isa, timing: &Timing) -> Option<Cost> {
    let (pipe, blocked) = matrix_cycles(&matrix_shape(instruction, isa)?, isa);
    let pipe_cycles = whole_turns((pipe as f64 / timing.matrix_speed).ceil() as u64);
    let cycles = blocked.map_or(pipe_cycles, |blocked| blocked.min(pipe_cycles));
    Some(Cost { unit: Unit::Matrix, cycles, effect: Effect::Matrix { pipe_cycles } })
}

/// Cycles in the matrix pipe, and for how many of them the vector ALU is blocked, unless it is for all.
fn matrix_cycles(shape: &MatrixShape, isa: Isa) -> (u64, Option<u64>) {
    use MatrixElement::{F32, F64};
    let is_cdna3 = isa.is_cdna3_or_later();
    let on_cdna2 = 2 * u64::from(shape.size);
    let pipe = match shape.a {
        F64 if shape.size == 4 || isa == Isa::Gfx950 => 2 * on_cdna2,
        F64 | F32 => on_cdna2,
        _ if shape.mixed && shape.a.bits().max(shape.b.bits()) == 8 => on_cdna2,
        _ if is_cdna3 && shape.blocks == 1 => on_cdna2 / 2,
        _ => on_cdna2,
    };
    let blocked = match shape.a {
        F64 => None,
        F32 if is_cdna3 => None,
        _ if shape.sparse || isa == Isa::Gfx908 => Some(2 * TURN),
        _ => Some(TURN),
    };
    (pipe, blocked)
}

fn lds(instruction: &Instruction) -> LdsAccess {
    let verb = instruction.op.name().split('_').nth(1).unwrap_or_default();
    LdsAccess {
        dwords_in: instruction.src.into_iter().map(dwords).sum(),
        dwords_out: dwords(instruction.dst),
        passes: if verb.trim_end_matches("st64").ends_with('2') { 2 } else { 1 },
        is_atomic: !["read", "write", "swizzle", "permute", "bpermute", "nop"]
            .iter()
            .any(|plain| verb.starts_with(plain)),
    }
}

fn vector_memory(instruction: &Instruction, isa: Isa) -> VectorAccess {
    let fields = if let Fields::Memory(fields) = instruction.fields { fields } else { Default::default() };
    // From gfx942 on, `sc0` alone asks only for the workgroup's scope.
    let is_device_wide = fields.scc || fields.glc && !isa.is_cdna3_or_later();
    let verb = match instruction.op.name().split('_').nth(1) {
        Some("load") => Verb::Load,
        Some("store") => Verb::Store,
        Some("atomic") => Verb::Atomic,
        Some("wbinvl1") => Verb::InvalidateL1,
        Some("inv") if is_device_wide => Verb::InvalidateL1,
        _ => Verb::Fence,
    };
    VectorAccess {
        verb,
        bypasses_l1: is_device_wide,
        is_generic: instruction.encoding == Encoding::Flat,
        returns: verb == Verb::Load || verb == Verb::Atomic && fields.glc,
    }
}

#[cfg(test)]
mod tests {
    use wavetank_isa::MatrixFields;

    use super::*;

    #[test]
    fn matrix_instructions_take_the_documented_cycles() {
        for (table, isa) in
            [("cdna1", Isa::Gfx908), ("cdna2", Isa::Gfx90a), ("cdna3", Isa::Gfx942), ("cdna4", Isa::Gfx950)]
        {
            let Some(path) = wavetank_testkit::reference(&format!("mfma/{table}.csv")) else { return };
            let text = std::fs::read_to_string(path).unwrap();
            let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
            assert!(rows.len() > 20);
            for row in &rows[1..] {
                let figure =
                    |name| Some(row[rows[0].iter().position(|&column| column == name)?].parse::<u64>().unwrap());
                let shape = MatrixShape::of(Op::by_name(row[0]).unwrap(), isa, &MatrixFields::default()).unwrap();
                let (pipe, blocked) = matrix_cycles(&shape, isa);
                assert_eq!(Some(pipe), figure("cycles"), "{table} {}", row[0]);
                if let Some(alongside) = figure("valu_coexec_cycles") {
                    assert_eq!(pipe - blocked.unwrap_or(pipe), alongside, "{table} {}", row[0]);
                }
            }
        }
    }
}
