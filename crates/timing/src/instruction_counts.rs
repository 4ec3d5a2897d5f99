//! The counters that follow from how often each instruction ran. They are added up once, when a dispatch ends.

use wavetank_exec::MatrixElement;
use wavetank_isa::{Class, Encoding, Instruction, Isa};
use wavetank_tally::Stall;

use crate::cost::{Effect, TURN, Unit, Verb, dwords, matrix_shape};
use crate::counters::Counter::{self, *};
use crate::counters::Counts;
use crate::site::Site;

/// The operations in one count of an `MFMA_MOPS` counter.
const MATRIX_OPERATIONS_UNIT: u64 = 512;

pub fn add_up(sites: &[Site], isa: Isa, counts: &mut Counts) {
    let (mut waiting, mut contending) = (0, 0);
    for site in sites {
        for (stall, cycles) in Stall::ALL.into_iter().zip(site.tally.stall_cycles) {
            *if stall.is_contention() { &mut contending } else { &mut waiting } += cycles;
        }
        if site.cost.unit == Unit::Internal {
            waiting += site.tally.issue_cycles;
        }
        site.instruction.iter().for_each(|instruction| count(site, instruction, isa, counts));
    }
    counts[SQ_WAIT_ANY] = waiting / TURN;
    counts[SQ_WAIT_INST_ANY] = contending / TURN;
}

fn count(site: &Site, instruction: &Instruction, isa: Isa, counts: &mut Counts) {
    let (executions, turns) = (site.tally.executions, site.cost.cycles / TURN);
    let mut add = |counters: &[Counter], each: u64| counters.iter().for_each(|&it| counts[it] += each * executions);
    let is_flat = matches!(instruction.encoding, Encoding::Flat | Encoding::Global | Encoding::Scratch);
    add(&[SQ_INSTS], 1);
    let (issued, active) = match (site.cost.unit, site.cost.effect) {
        (Unit::Internal, _) => return,
        (Unit::VectorAlu, _) => {
            add(arithmetic_kind(instruction).as_slice(), 1);
            (SQ_INSTS_VALU, SQ_ACTIVE_INST_VALU)
        }
        (Unit::Matrix, effect) => {
            if let (Some(shape), Effect::Matrix { pipe_cycles }) = (matrix_shape(instruction, isa), effect) {
                let (instructions, operations) =
                    matrix_kind(if shape.a.bits() < shape.b.bits() { shape.b } else { shape.a });
                let products =
                    [shape.size, shape.size, shape.depth, shape.blocks].map(u64::from).iter().product::<u64>();
                add(&[SQ_INSTS_MFMA, instructions], 1);
                add(&[operations], 2 * products / MATRIX_OPERATIONS_UNIT);
                add(&[SQ_VALU_MFMA_BUSY_CYCLES], pipe_cycles);
            }
            (SQ_INSTS_VALU, SQ_ACTIVE_INST_VALU)
        }
        (Unit::Scalar, Effect::ScalarMemory) => {
            add(&[SQ_INSTS_SMEM_NORM], 2);
            add(scalar_request_kind(instruction), 1);
            (SQ_INSTS_SMEM, SQ_ACTIVE_INST_SCA)
        }
        (Unit::Scalar, _) => (SQ_INSTS_SALU, SQ_ACTIVE_INST_SCA),
        (Unit::Branch, _) if instruction.op.class() == Class::Branch => (SQ_INSTS_BRANCH, SQ_ACTIVE_INST_MISC),
        (Unit::Branch, _) => (SQ_INSTS_SENDMSG, SQ_ACTIVE_INST_MISC),
        (Unit::Lds, _) if instruction.op.name().starts_with("ds_gws") => (SQ_INSTS_GDS, SQ_ACTIVE_INST_MISC),
        (Unit::Lds, _) => (SQ_INSTS_LDS, SQ_ACTIVE_INST_LDS),
        (Unit::VectorMemory, effect) => {
            let choose = |flat, buffer| if is_flat { flat } else { buffer };
            add(&[TA_TOTAL_WAVEFRONTS, TCP_TA_TCP_STATE_READ, TD_LOAD_WAVEFRONT], 1);
            add(&[choose(TA_FLAT_WAVEFRONTS, TA_BUFFER_WAVEFRONTS)], 1);
            add(&[SQ_INSTS_FLAT], is_flat.into());
            if let Effect::VectorMemory(access) = effect {
                let counters: &[Counter] = match access.verb {
                    Verb::Load => &[SQ_INSTS_VMEM_RD, choose(TA_FLAT_READ_WAVEFRONTS, TA_BUFFER_READ_WAVEFRONTS)],
                    Verb::Store => &[
                        SQ_INSTS_VMEM_WR,
                        TD_STORE_WAVEFRONT,
                        choose(TA_FLAT_WRITE_WAVEFRONTS, TA_BUFFER_WRITE_WAVEFRONTS),
                    ],
                    Verb::Atomic => &[
                        SQ_INSTS_VMEM_WR,
                        TD_ATOMIC_WAVEFRONT,
                        choose(TA_FLAT_ATOMIC_WAVEFRONTS, TA_BUFFER_ATOMIC_WAVEFRONTS),
                    ],
                    Verb::InvalidateL1 => &[TCP_TOTAL_WRITEBACK_INVALIDATES],
                    Verb::Fence => &[],
                };
                add(counters, 1);
            }
            (SQ_INSTS_VMEM, choose(SQ_ACTIVE_INST_FLAT, SQ_ACTIVE_INST_VMEM))
        }
    };
    add(&[issued], 1);
    add(&[active, SQ_ACTIVE_INST_ANY], turns);
    if active == SQ_ACTIVE_INST_VALU {
        counts[SQ_THREAD_CYCLES_VALU] += turns * site.tally.active_lanes;
    }
}

/// Moves, logic, untyped shifts and float comparisons are of no kind. A packed instruction counts as its plain form.
fn arithmetic_kind(instruction: &Instruction) -> Option<Counter> {
    let name = instruction.op.name().trim_start_matches("v_").trim_start_matches("pk_");
    let verb = name.split('_').next()?;
    let number =
        name.split('_').skip(1).find(|word| word.starts_with(['f', 'i', 'u']) && word.ends_with(char::is_numeric))?;
    let of_width =
        |kinds: [Counter; 3]| ["f16", "f32", "f64"].iter().position(|&it| it == number).map(|width| kinds[width]);
    match verb {
        "cvt" => Some(SQ_INSTS_VALU_CVT),
        _ if matches!(number, "i64" | "u64") => Some(SQ_INSTS_VALU_INT64),
        _ if !number.starts_with('f') => Some(SQ_INSTS_VALU_INT32),
        _ if instruction.op.class() == Class::Transcendental => {
            of_width([SQ_INSTS_VALU_TRANS_F16, SQ_INSTS_VALU_TRANS_F32, SQ_INSTS_VALU_TRANS_F64])
        }
        "add" | "sub" | "subrev" => of_width([SQ_INSTS_VALU_ADD_F16, SQ_INSTS_VALU_ADD_F32, SQ_INSTS_VALU_ADD_F64]),
        "mul" => of_width([SQ_INSTS_VALU_MUL_F16, SQ_INSTS_VALU_MUL_F32, SQ_INSTS_VALU_MUL_F64]),
        _ if verb.starts_with("fma") || verb.starts_with("mad") || verb == "mac" || name.starts_with("div_fmas") => {
            of_width([SQ_INSTS_VALU_FMA_F16, SQ_INSTS_VALU_FMA_F32, SQ_INSTS_VALU_FMA_F64])
        }
        _ => None,
    }
}

fn matrix_kind(input: MatrixElement) -> (Counter, Counter) {
    use MatrixElement::*;
    match input {
        F64 => (SQ_INSTS_VALU_MFMA_F64, SQ_INSTS_VALU_MFMA_MOPS_F64),
        F32 | Xf32 => (SQ_INSTS_VALU_MFMA_F32, SQ_INSTS_VALU_MFMA_MOPS_F32),
        F16 => (SQ_INSTS_VALU_MFMA_F16, SQ_INSTS_VALU_MFMA_MOPS_F16),
        Bf16 => (SQ_INSTS_VALU_MFMA_BF16, SQ_INSTS_VALU_MFMA_MOPS_BF16),
        I8 => (SQ_INSTS_VALU_MFMA_I8, SQ_INSTS_VALU_MFMA_MOPS_I8),
        Fp8Fnuz | Bf8Fnuz | Fp8 | Bf8 => (SQ_INSTS_VALU_MFMA_F8, SQ_INSTS_VALU_MFMA_MOPS_F8),
        Fp6 | Bf6 | Fp4 => (SQ_INSTS_VALU_MFMA_F6F4, SQ_INSTS_VALU_MFMA_MOPS_F6F4),
    }
}

fn scalar_request_kind(instruction: &Instruction) -> &'static [Counter] {
    let name = instruction.op.name();
    match dwords(instruction.dst) {
        _ if name.contains("_atomic_") => &[SQC_DCACHE_ATOMIC, SQC_TC_DATA_ATOMIC_REQ],
        _ if name.contains("_store_") => &[SQC_TC_DATA_WRITE_REQ],
        _ if !name.contains("_load_") => &[],
        1 => &[SQC_DCACHE_REQ_READ_1],
        2 => &[SQC_DCACHE_REQ_READ_2],
        4 => &[SQC_DCACHE_REQ_READ_4],
        8 => &[SQC_DCACHE_REQ_READ_8],
        _ => &[SQC_DCACHE_REQ_READ_16],
    }
}
