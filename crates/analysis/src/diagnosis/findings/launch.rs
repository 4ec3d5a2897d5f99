//! Faults in the shape of a launch.

use wavetank_machine::{KernelResources, Limit};

use super::{Case, Draft, GLOBAL_MEMORY, Rule};
use crate::activity::WAVE_SIZE;
use crate::activity::figures::*;
use crate::diagnosis::load::LAUNCH_NS;
use crate::diagnosis::verdict::{ENOUGH_WAVES, LONGEST_LAUNCH_NS};
use crate::diagnosis::{Bound, Finding, FindingKind, Unit};
use crate::text::{number, time};

pub const RULES: &[Rule] =
    &[too_few_workgroups, tail_effect, load_imbalance, low_occupancy, partial_waves, short_kernel, short_waves];

/// The percentage of the GPU's places that the last round must leave empty, over all rounds.
const TAIL_WASTE: f64 = 20.0;
/// CUs that hold waves for less than this percentage of a long kernel are waiting for others.
const BALANCED: f64 = 70.0;
/// The part of a dispatch that its fixed cost must be.
const LAUNCH_SHARE: f64 = 0.2;
/// A wave with fewer instructions spends most of its life starting: arguments, one trip to memory, and out.
const SHORT_WAVE_INSTRUCTIONS: f64 = 50.0;

fn too_few_workgroups(case: &Case) -> Option<Finding> {
    let (workgroups, waves, cus) = (case.get(WORKGROUPS)?, case.get(LAUNCHED_WAVES)?, case.activity.chip.cus);
    let wanted_waves = case.get(THEORETICAL_WAVES).unwrap_or(ENOUGH_WAVES).min(ENOUGH_WAVES);
    let filled = (workgroups / cus).min(waves / wanted_waves);
    if filled >= 1.0 || !case.has_headroom() {
        return None;
    }
    let wanted = cus * (wanted_waves / case.activity.launch.waves_per_workgroup()?).ceil();
    case.report(Draft {
        kind: FindingKind::TooFewWorkgroups,
        title: "Too few workgroups",
        detail: if workgroups < cus {
            format!("The grid has work for only {workgroups} of the {cus} CUs.")
        } else {
            format!("{workgroups} workgroups give each of the {cus} CUs only {} waves.", number(waves))
        },
        advice: &format!(
            "Launch at least {wanted} workgroups: give each work-item less to do, split a reduction across \
             workgroups, or batch small problems. Failing that, run other kernels beside it on more streams."
        ),
        saving: ((1.0 - filled) * case.running()).min(case.headroom()),
        figures: &[WORKGROUPS, LAUNCHED_WAVES, CU_BUSY],
    })
}

fn tail_effect(case: &Case) -> Option<Finding> {
    let (workgroups, rounds, cus) = (case.get(WORKGROUPS)?, case.get(ROUNDS)?, case.activity.chip.cus);
    // A grid that fits at once still has a tail if some CUs get one workgroup more than the rest.
    // That is also all that matters where a unit of the CU is the limit, since a thin last round runs faster.
    let goes_in_rounds = rounds > 1.0 && case.verdict.unit.is_none();
    let (places, rounds) = if goes_in_rounds { (workgroups / rounds, rounds) } else { (cus, workgroups / cus) };
    let waste = 100.0 * (1.0 - rounds / rounds.ceil());
    // Half the CUs can still saturate what all of them share, and short waves leave no tail to speak of.
    let harmless = matches!(case.verdict.unit, Some(Unit::L2 | Unit::Hbm | Unit::Remote))
        || case.get(WAVE_INSTRUCTIONS).is_some_and(|count| count < SHORT_WAVE_INSTRUCTIONS);
    if rounds <= 1.0 || waste < TAIL_WASTE || harmless || !case.has_headroom() {
        return None;
    }
    case.report(Draft {
        kind: FindingKind::TailEffect,
        title: "Tail effect",
        detail: format!(
            "{workgroups} workgroups run in {} rounds of {places:.0}, and the last is only {:.0}% full.",
            rounds.ceil(),
            100.0 * rounds.fract()
        ),
        advice: &format!(
            "Size the grid to a multiple of {places:.0} workgroups, with a grid-stride loop for the rest, or cut the \
             work into many more and shorter workgroups."
        ),
        saving: (waste * case.running() / 100.0).min(case.headroom()),
        figures: &[WORKGROUPS, ROUNDS, CU_BUSY],
    })
}

fn load_imbalance(case: &Case) -> Option<Finding> {
    let busy = case.get(CU_BUSY).filter(|&busy| busy < BALANCED)?;
    let idle_ns = case.get(DURATION)? * (1.0 - busy / 100.0);
    if idle_ns <= LONGEST_LAUNCH_NS || case.get(WORKGROUPS)? < case.activity.chip.cus || tail_effect(case).is_some() {
        return None;
    }
    case.report(Draft {
        kind: FindingKind::LoadImbalance,
        title: "Idle CUs",
        detail: format!("There are workgroups for every CU, yet a CU holds waves for only {busy:.0}% of the time."),
        advice: "Some workgroups probably run far longer than others. Split the long ones, start them first, or hand \
                 out work from a queue.",
        saving: (100.0 - busy).min(case.headroom()),
        figures: &[CU_BUSY, WORKGROUPS],
    })
}

fn low_occupancy(case: &Case) -> Option<Finding> {
    let (needs, fit) = case.activity.launch.fit?;
    let waves = f64::from(fit.waves_per_cu);
    if waves >= ENOUGH_WAVES || case.get(ROUNDS)? <= 1.0 || !case.has_headroom() {
        return None;
    }
    // The most of the resource with which one more workgroup fits.
    let enough = |now: u32, step: u32, with: fn(KernelResources, u32) -> KernelResources| {
        let waves_with = |amount| (amount, case.activity.chip.occupancy(&with(needs, amount)).waves_per_cu);
        let mut lower = (1..=now / step).rev().map(|steps| waves_with(steps * step));
        let found = lower.find(|&(_, waves)| waves > fit.waves_per_cu);
        found.map_or(String::new(), |(amount, waves)| format!(" With {amount}, {waves} would fit."))
    };
    let (used, target, advice, figure) = match fit.limited_by {
        Limit::Vgprs => (
            format!("{} vector registers a work-item", needs.vgprs),
            enough(needs.vgprs, 4, |needs, vgprs| KernelResources { vgprs, ..needs }),
            "Keep fewer values live: unroll less, shrink the tile of each work-item, or set __launch_bounds__. Watch \
             for spills.",
            VGPRS,
        ),
        Limit::Sgprs => (
            format!("{} scalar registers a wave", needs.sgprs),
            enough(needs.sgprs, 8, |needs, sgprs| KernelResources { sgprs, ..needs }),
            "Pass fewer or smaller arguments, or flatten nested branches.",
            SGPRS,
        ),
        Limit::Lds => (
            format!("{} bytes of LDS a workgroup", needs.lds_bytes),
            enough(needs.lds_bytes, 256, |needs, lds_bytes| KernelResources { lds_bytes, ..needs }),
            "Use smaller tiles, reuse one LDS buffer between phases, or share the same LDS among more work-items.",
            LDS_BYTES,
        ),
        Limit::WaveSlots | Limit::Barriers => (
            format!("{} work-items a workgroup", needs.workgroup_size),
            String::new(),
            "Try workgroups of 256.",
            WORKGROUP_SIZE,
        ),
    };
    case.report(Draft {
        kind: FindingKind::LowOccupancy,
        title: "Low occupancy",
        detail: format!("With {used}, {waves} of a CU's {} wave slots fill.{target}", case.activity.chip.wave_slots),
        advice,
        saving: (1.0 - waves / ENOUGH_WAVES) * case.headroom(),
        figures: &[THEORETICAL_WAVES, ACHIEVED_WAVES, figure],
    })
}

fn partial_waves(case: &Case) -> Option<Finding> {
    let size = case.get(WORKGROUP_SIZE).filter(|size| size % WAVE_SIZE != 0.0)?;
    let empty = 1.0 - case.activity.launch.filled_lanes()? / WAVE_SIZE;
    let units = if case.verdict.bound == Bound::Latency { GLOBAL_MEMORY } else { &[Unit::Valu, Unit::Scalar] };
    case.report(Draft {
        kind: FindingKind::PartialWaves,
        title: "Workgroup size is no multiple of 64",
        detail: format!("Workgroups of {size} leave {:.0}% of their waves' lanes empty.", 100.0 * empty),
        advice: &format!("A wave has 64 lanes. Use workgroups of {}.", (size / WAVE_SIZE).ceil() * WAVE_SIZE),
        saving: case.relief(units, empty),
        figures: &[WORKGROUP_SIZE, ACTIVE_LANES],
    })
}

fn short_kernel(case: &Case) -> Option<Finding> {
    let ns = case.get(DURATION)?;
    let idle = case.get(CU_BUSY).filter(|_| case.verdict.bound == Bound::LaunchOverhead).map(|busy| 1.0 - busy / 100.0);
    let share = Some(case.load.launch_share.max(idle.unwrap_or(0.0))).filter(|&share| share >= LAUNCH_SHARE)?;
    case.report(Draft {
        kind: FindingKind::ShortKernel,
        title: "Short kernel",
        detail: if share > case.load.launch_share {
            format!(
                "A dispatch takes {}, and a CU holds waves for only {} of that.",
                time(ns),
                time((1.0 - share) * ns)
            )
        } else {
            format!("A dispatch takes {}, and even an empty one takes about {}.", time(ns), time(LAUNCH_NS))
        },
        advice: "Fuse it with its neighbours, or give each launch more work. A HIP graph shortens the gaps between \
                 launches.",
        saving: 100.0 * share,
        figures: &[DURATION, CU_BUSY],
    })
}

fn short_waves(case: &Case) -> Option<Finding> {
    let instructions = case.get(WAVE_INSTRUCTIONS).filter(|&count| count < SHORT_WAVE_INSTRUCTIONS)?;
    if case.get(ROUNDS)? <= 1.0 || !case.has_headroom() {
        return None;
    }
    let empty_slots = (1.0 - case.get(ACHIEVED_WAVES)? / case.get(THEORETICAL_WAVES)?).max(0.0);
    case.report(Draft {
        kind: FindingKind::ShortWaves,
        title: "Little work in each wave",
        detail: format!("A wave runs only {instructions:.0} instructions, so starting it is much of its life."),
        advice: "Give each work-item several elements, with 16-byte loads or a grid-stride loop, so that more bytes \
                 are in flight for each wave.",
        saving: empty_slots * case.headroom(),
        figures: &[WAVE_INSTRUCTIONS, ACHIEVED_WAVES, THEORETICAL_WAVES],
    })
}
