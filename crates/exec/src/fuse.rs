//! Shortcuts over several instructions. They lie between the instructions' ranges of micro-ops, so stepping never
//! meets them, and each falls back on the micro-ops that it would have skipped.

use wavetank_isa::{Op, Operand};

use crate::block::Step;
use crate::host::{Handler, Host};
use crate::lower::is_vector;
use crate::memory::Shortcut;
use crate::micro_op::{Args, Flow, MicroOp, vector_handler};
use crate::wave::{LANES, Row};

const SHORTEST_RUN: usize = 3;

/// The kinds of instruction that inner loops have many of in a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    /// Multiply-adds into this row, which is what a dot product compiles to. The sum stays in the host's registers.
    SumOfProducts(u16),
    /// LDS reads of this many dwords, through registers that have been surveyed.
    LdsReads(u8),
}

/// Puts a shortcut before each run of like instructions.
pub(crate) fn runs(steps: &mut [Step], ops: &[MicroOp], host: Host) -> Vec<MicroOp> {
    let mut fused = Vec::with_capacity(ops.len());
    let mut covered = 0;
    for first in 0..steps.len() {
        let range = steps[first].ops.clone();
        if let Some(run) = run_of(&steps[first], ops).filter(|_| range.start >= covered) {
            let working = steps[first..].iter().filter(|step| !step.ops.is_empty());
            let length = working.take_while(|step| run_of(step, ops) == Some(run)).count();
            covered = range.start + length * range.len();
            let (handler, dst) = match run {
                Run::SumOfProducts(sum) => (sum_of_products(), sum),
                Run::LdsReads(dwords) => (lds_reads(dwords), 0),
            };
            if length >= SHORTEST_RUN {
                let args = Args { dst, skips: (covered - range.start) as u16, ..Args::default() };
                fused.push(MicroOp { entry: handler.entry(host), args });
            }
        }
        steps[first].ops = fused.len()..fused.len() + range.len();
        fused.extend_from_slice(&ops[range]);
    }
    fused
}

fn run_of(step: &Step, ops: &[MicroOp]) -> Option<Run> {
    let instruction = step.instruction?;
    match (instruction.op, &ops[step.ops.clone()]) {
        (Op::V_FMAC_F32 | Op::V_FMA_F32, [op]) => {
            let Args { dst, src: [a, b, c, _], .. } = op.args;
            let has_rows = instruction.src.iter().all(|&source| is_vector(source) || source == Operand::None);
            (has_rows && c == dst && a != dst && b != dst).then_some(Run::SumOfProducts(dst))
        }
        (op, [shortcut, resolve, _]) if op.name().starts_with("ds_read") && shortcut.args.skips == 2 => {
            Some(Run::LdsReads(resolve.args.shape.bytes / 4))
        }
        _ => None,
    }
}

/// Giving up halfway is harmless: the reads that were done are done again, from the same surveys.
fn lds_reads(dwords: u8) -> Handler {
    fn handler<const N: usize>() -> Handler {
        vector_handler!(|cx| {
            for [shortcut, _, _] in cx.following[..cx.args.skips.into()].as_chunks().0 {
                let access = Shortcut::<N>::of(&shortcut.args, None);
                if cx.env.memory.load_by_shortcut(cx.host, cx.wave, access, &shortcut.args.src).is_none() {
                    return Flow::Next;
                }
            }
            Flow::Skip
        })
    }
    match dwords {
        1 => handler::<1>(),
        2 => handler::<2>(),
        _ => handler::<4>(),
    }
}

fn sum_of_products() -> Handler {
    vector_handler!(|cx| {
        let mut sums = cx.wave.row(cx.args.dst).0.map(f32::from_bits);
        for op in &cx.following[..cx.args.skips.into()] {
            let (a, b) = (cx.wave.row(op.args.src[0]), cx.wave.row(op.args.src[1]));
            for lane in 0..LANES {
                sums[lane] = f32::from_bits(a[lane]).mul_add(f32::from_bits(b[lane]), sums[lane]);
            }
        }
        // A NaN stays one to the end, and then the instructions must work out which.
        if cx.host.lanes_where(|lane| sums[lane].is_nan()) & cx.lanes() != 0 {
            return Flow::Next;
        }
        cx.finish(&Row::from_fn(|lane| sums[lane].to_bits()));
        Flow::Skip
    })
}
