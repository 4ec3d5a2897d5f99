//! Faults in the instructions that a kernel runs.

use super::{Case, Draft, MANY_LOADS, NOTABLE_PRESSURE, Rule};
use crate::activity::figures::*;
use crate::activity::{Counter, ratio};
use crate::diagnosis::{Bound, Finding, FindingKind, Unit};

pub const RULES: &[Rule] = &[divergence, fp64, transcendentals, matrix_cores_unused, instruction_misses];

/// The part of the launched lanes that must be active. Bounds checks and the end of a reduction stay above it.
const CONVERGED: f64 = 0.75;
/// The percentage of the vector ALU's work that makes a kind of instruction worth a look.
const HEAVY: f64 = 25.0;
/// The percentage of FMAs among the vector instructions of a matrix product, at the least.
const PRODUCT_FMAS: f64 = 40.0;
/// The miss rate, in percent, of an instruction cache that does not hold the kernel's loop.
const INSTRUCTION_MISSES: f64 = 2.0;
/// A cache of 64 KiB has this many lines, so it can miss this often just by starting cold.
const COLD_MISSES: f64 = 1024.0;
/// Roughly what a wave waits for a line from the L2.
const MISS_CYCLES: f64 = 200.0;

/// A loop that few lanes take can fill a wave's time with waits, and yet be too few instructions to move the average.
fn divergent_loops(case: &Case) -> Option<(f64, String)> {
    let (sites, waves) = (case.sites?, case.activity.waves()?);
    let idle = sites.time_in(|it| if it.tally.executions as f64 > waves { case.idle_part(it) } else { 0.0 }) / 100.0;
    (idle >= 1.0 - CONVERGED)
        .then(|| (idle, format!("Lanes sit out loops for {:.0}% of the waves' time.", 100.0 * idle)))
}

fn divergence(case: &Case) -> Option<Finding> {
    let launched = case.launched_lanes();
    let on_average = case.get(ACTIVE_LANES).filter(|&active| active < CONVERGED * launched).map(|active| {
        (
            1.0 - active / launched,
            format!("A vector instruction has {active:.0} of {launched:.0} lanes active on average."),
        )
    });
    let (idle, detail) = on_average.or_else(|| divergent_loops(case))?;
    // A wave that runs both sides of a branch also waits for both, so when waves mostly wait that time counts too.
    let waits = if case.verdict.bound == Bound::Latency { 0.5 * case.headroom() } else { 0.0 };
    case.report(Draft {
        kind: FindingKind::Divergence,
        title: "Divergence",
        detail,
        advice: "Lanes of a wave take different paths or loop counts. Branch on values that a whole wave shares, or \
                 sort the work so that neighbouring work-items do the same.",
        saving: case.relief(&[Unit::Valu, Unit::Scalar], idle).max(idle * waits),
        figures: &[ACTIVE_LANES, VALU_BUSY],
    })
}

/// The figure, if it is a large part of the work of a vector ALU that is busy.
fn heavy(case: &Case, figure: &Figure) -> Option<f64> {
    case.at_least(figure, HEAVY).filter(|_| case.load.pressure(Unit::Valu) >= NOTABLE_PRESSURE)
}

fn fp64(case: &Case) -> Option<Finding> {
    let share = heavy(case, FP64_SHARE).filter(|_| case.verdict.bound != Bound::Memory)?;
    case.report(Draft {
        kind: FindingKind::Fp64Heavy,
        title: "Much FP64 arithmetic",
        detail: format!("{share:.0}% of the vector instructions are FP64."),
        advice: "Where single precision is enough, packed FP32 does twice the work. Look for double literals and \
                 calls (1.0, sqrt) in float code.",
        saving: case.relief(&[Unit::Valu], 0.5 * share / 100.0),
        figures: &[FP64_SHARE, VALU_BUSY],
    })
}

fn transcendentals(case: &Case) -> Option<Finding> {
    let share = heavy(case, TRANSCENDENTAL_SHARE)?;
    case.report(Draft {
        kind: FindingKind::TranscendentalHeavy,
        title: "Many transcendentals",
        detail: format!("Reciprocals, roots, exponentials and the like take {share:.0}% of the vector ALU's time."),
        advice: "They run at a quarter of the rate. Hoist them out of loops, multiply by a stored reciprocal, and use \
                 rsqrt for 1/sqrt.",
        saving: case.relief(&[Unit::Valu], 0.5 * share / 100.0),
        figures: &[TRANSCENDENTAL_SHARE, VALU_BUSY],
    })
}

/// A matrix product is mostly FMAs, fed by a steady stream of loads from memory or LDS.
fn matrix_cores_unused(case: &Case) -> Option<Finding> {
    const BUSY_UNITS: &[Unit] = &[Unit::Valu, Unit::Lds];
    let share = case.at_least(FMA_SHARE, PRODUCT_FMAS)?;
    let operand_loads = case.activity.loads()? + case.activity.total(Counter::LdsInstructions).unwrap_or(0.0);
    if case.activity.matrix_cycles()? > 0.0
        || operand_loads < MANY_LOADS * case.activity.waves()?
        || case.load.highest_pressure(|unit| BUSY_UNITS.contains(&unit)) < NOTABLE_PRESSURE
    {
        return None;
    }
    case.report(Draft {
        kind: FindingKind::MatrixCoresUnused,
        title: "Matrix cores unused",
        detail: format!("{share:.0}% of the vector instructions are FMAs, and no MFMA instruction runs."),
        advice: "If this is a matrix product or a convolution, use rocBLAS, rocWMMA or the MFMA builtins: they need \
                 fewer operand reads, and at 16 bits are many times as fast.",
        saving: case.relief(BUSY_UNITS, 0.5 * share / 100.0),
        figures: &[FMA_SHARE, MATRIX_BUSY, VALU_BUSY],
    })
}

fn instruction_misses(case: &Case) -> Option<Finding> {
    let activity = case.activity;
    let rate = case.at_least(INSTRUCTION_MISS_RATE, INSTRUCTION_MISSES)?;
    let cold = COLD_MISSES * activity.chip.instruction_caches * activity.dispatches;
    let misses = activity.total(Counter::InstructionMisses).filter(|&misses| misses > cold)?;
    let stalled = activity.total(Counter::WaveQuads).and_then(|quads| ratio(100.0 * misses * MISS_CYCLES, 4.0 * quads));
    case.report(Draft {
        kind: FindingKind::InstructionCacheMisses,
        title: "Instruction-cache misses",
        detail: format!("{rate:.0}% of the instruction fetches miss, more than a cold start explains."),
        advice: "The code that runs does not fit the instruction cache. Unroll and inline less, or split the kernel.",
        saving: stalled.unwrap_or(rate).min(case.headroom()),
        figures: &[INSTRUCTION_MISS_RATE],
    })
}
