//! What an instruction needs and makes, as LLVM describes it. That is not always what the hardware does.

use std::collections::HashMap;
use std::ops::Range;

use wavetank_isa::{Encoding, Fields, Instruction, Isa, Operand, Resource, Schedule, Special, Waits};

/// What llvm-mca assumes of a call.
const CALL_LATENCY: u64 = 100;

pub struct Demands {
    pub schedule: Schedule,
    /// Until it has finished.
    pub duration: u64,
    /// Each with the cycles by which it is needed before the issue.
    pub reads: Vec<(Range<u16>, u64)>,
    /// Each with its latency.
    pub writes: Vec<(Range<u16>, u64)>,
    /// Which of the counters of [`Waits`] it holds up.
    pub counters: [bool; 3],
    pub waits: Option<Waits>,
}

impl Demands {
    pub fn of(instruction: &Instruction, isa: Isa) -> Self {
        let schedule = instruction.schedule(isa);
        let early =
            |operand| if schedule.reads_early && operand == instruction.src[0] { Schedule::EARLY.into() } else { 0 };
        let reads = instruction.reads().filter(|operand| !is_unknown_to_llvm(instruction, *operand));
        let reads = reads.chain(also_read(instruction, isa)).map(|operand| (operand.registers(), early(operand)));
        // Beside a result, a carry comes from the scalar unit.
        let is_quick = |place| place > 0 && schedule.cycles[Resource::Salu as usize] > 0;
        let latency = |place| if is_quick(place) { 1 } else { schedule.latency.into() };
        Self {
            schedule,
            duration: if schedule.calls { CALL_LATENCY } else { schedule.latency.into() },
            reads: reads.collect(),
            writes: writes(instruction).enumerate().map(|(place, it)| (it.registers(), latency(place))).collect(),
            counters: counters(instruction),
            waits: instruction.waits(),
        }
    }
}

fn is_named(instruction: &Instruction, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| instruction.op.name().starts_with(prefix))
}

fn is_unknown_to_llvm(instruction: &Instruction, operand: Operand) -> bool {
    let is_only_accumulator = operand == instruction.dst && !instruction.src.contains(&operand);
    matches!(operand, Operand::Special(_)) && instruction.src.contains(&operand)
        || is_only_accumulator && is_named(instruction, &["v_pk_fmac_", "s_cmov", "s_bitset"])
}

fn writes(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    // These return into their data, which LLVM takes to be written whole.
    let is_in_place =
        matches!(instruction.encoding, Encoding::Mubuf | Encoding::Smem) && instruction.op.name().contains("cmpswap");
    let known = instruction.writes().filter(|_| !is_named(instruction, &["s_movreld_"]));
    known.map(move |operand| if is_in_place { instruction.src[0] } else { operand })
}

/// With llvm-mca's mistakes. It learns which operands of an opcode are registers from its first use in a region: where
/// that has a constant, it never sees a dependency. And it counts global and scratch accesses as it does flat ones.
pub fn as_llvm_mca_sees<'a>(isa: Isa, block: impl IntoIterator<Item = &'a Instruction>) -> Vec<Demands> {
    let mut constants = HashMap::new();
    let as_read = |mut instruction: Instruction| {
        let form = match instruction.fields {
            Fields::Vector(it) => [it.dpp.is_some(), it.sdwa.is_some(), false, false],
            Fields::Memory(it) => [it.offen, it.idxen, it.lds, instruction.dst == Operand::None],
            _ => [matches!(instruction.dst, Operand::Agpr { .. }), false, false, false],
        };
        let opcode = (instruction.op, instruction.encoding, form);
        let offset = match &mut instruction.fields {
            Fields::Memory(it) if matches!(instruction.encoding, Encoding::Mubuf | Encoding::Mtbuf) => {
                Some(&mut it.soffset)
            }
            _ => None,
        };
        let operands = Vec::from_iter(instruction.src.iter_mut().chain(offset));
        let unseen =
            constants.entry(opcode).or_insert_with(|| Vec::from_iter(operands.iter().map(|it| is_constant(**it))));
        operands.into_iter().zip(unseen).filter(|(_, unseen)| **unseen).for_each(|(it, _)| *it = Operand::Int(0));
        let mut demands = Demands::of(&instruction, isa);
        demands.counters[2] |= matches!(instruction.encoding, Encoding::Global | Encoding::Scratch);
        demands
    };
    block.into_iter().copied().map(as_read).collect()
}

fn is_constant(operand: Operand) -> bool {
    use Special::*;
    matches!(
        operand,
        Operand::Int(_)
            | Operand::Float(_)
            | Operand::Literal(_)
            | Operand::Special(SharedBase | SharedLimit | PrivateBase | PrivateLimit)
    )
}

/// LLVM counts a destination as read where some of it is kept, though not everywhere.
fn also_read(instruction: &Instruction, isa: Isa) -> impl Iterator<Item = Operand> {
    let name = instruction.op.name();
    let keeps_half = matches!(instruction.encoding, Encoding::Ds | Encoding::Mubuf)
        && name.contains("_d16")
        && !name.contains("_format_");
    let packs = ["pk_fp8", "pk_bf8", "pk_fp4", "sr_fp8", "sr_bf8", "sr_f16", "sr_bf16", "f16_fp8", "f16_bf8"];
    let converts_into_part = ["v_cvt_", "v_cvt_scalef32_"]
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix))
        .any(|rest| packs.iter().any(|pack| rest.starts_with(pack)));
    let keeps_part = matches!(instruction.fields, Fields::Vector(modifiers) if modifiers.dpp.is_some())
        || keeps_half
        || converts_into_part
        || is_named(
            instruction,
            &["s_movreld_", "v_writelane_", "v_fma_mixlo", "v_fma_mixhi", "v_mad_mixlo", "v_mad_mixhi"],
        );
    [
        keeps_part.then_some(instruction.dst),
        (instruction.encoding == Encoding::Ds && !isa.is_cdna2_or_later()).then_some(Operand::M0),
        name.starts_with("s_sendmsg").then_some(Operand::EXEC),
    ]
    .into_iter()
    .flatten()
}

/// A flat access may go to the LDS.
fn counters(instruction: &Instruction) -> [bool; 3] {
    match instruction.encoding {
        Encoding::Flat => [true, false, true],
        Encoding::Global | Encoding::Scratch | Encoding::Mubuf | Encoding::Mtbuf | Encoding::Mimg => {
            [true, false, false]
        }
        Encoding::Ds => [false, is_named(instruction, &["ds_gws_"]), true],
        Encoding::Smem => [false, false, true],
        Encoding::Exp => [false, true, false],
        _ => [false; 3],
    }
}
