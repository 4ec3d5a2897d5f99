//! Faults in the use of memory.

use super::culprits::{is_global, is_scattered, scratch_part};
use super::{COSTLY, Case, Draft, GLOBAL_MEMORY, MANY_LOADS, NOTABLE_PRESSURE, Rule, SCATTER};
use crate::activity::figures::*;
use crate::activity::{Counter, WAVE_SIZE, ratio};
use crate::diagnosis::load::REMOTE_GB_PER_S;
use crate::diagnosis::{Bound, Finding, FindingKind, Unit};
use crate::hotspots::{Cost, Sites, is_vector};
use crate::text::number;

pub const RULES: &[Rule] = &[
    bank_conflicts,
    poor_coalescing,
    spills,
    repeated_loads,
    low_hit_rate,
    uneven_channels,
    atomics,
    remote,
    uncached,
];

/// The percentage of LDS cycles that conflicts must take.
const CONFLICTS: f64 = 15.0;
/// The most that a wave's instruction asks for: 16 bytes a lane.
const WIDEST_ACCESS_BYTES: f64 = 16.0 * WAVE_SIZE;
/// The percentage of the waves' time below which scratch accesses are a few saved registers, and no fault.
const SOME_SPILLS: f64 = 1.0;
/// How many times over a kernel must load what it brings into the L1.
const RELOADS: f64 = 1.5;
/// The percentage of the bytes read that the L2 must hold before a kernel counts as reusing data. A stream has none.
const SOME_REUSE: f64 = 15.0;
const GOOD_HIT_RATE: f64 = 60.0;
/// A kernel that reuses data loads many times for each store. A copy does not.
const LOADS_PER_STORE: f64 = 4.0;
/// How many times the mean the busiest L2 channel must get.
const HOT_CHANNEL: f64 = 2.0;
/// The requests of the mean channel in a dispatch, below which code and arguments decide the spread.
const CHANNEL_REQUESTS: f64 = 256.0;
/// The percentage of the traffic that atomics, remote or uncached accesses must be.
const COSTLY_TRAFFIC: f64 = 10.0;
/// Each dispatch fetches its code and arguments uncached or from the host: some tens of kilobytes.
const START_UP_BYTES: f64 = 128.0 * 1024.0;

fn bank_conflicts(case: &Case) -> Option<Finding> {
    let share = case.at_least(CONFLICT_SHARE, CONFLICTS)?;
    let ways = ratio(100.0, 100.0 - share).map(|ways| format!(", so an access takes {} times as long", number(ways)));
    case.report(Draft {
        kind: FindingKind::BankConflicts,
        title: "LDS bank conflicts",
        detail: format!("Conflicts take {share:.0}% of the LDS's cycles{}.", ways.unwrap_or_default()),
        advice: "Send neighbouring lanes to different banks: pad each row of the array by one element, or swizzle the \
                 index with an XOR.",
        saving: case.relief(&[Unit::Lds], share / 100.0),
        figures: &[CONFLICT_SHARE, LDS_BUSY],
    })
}

/// The part of the traffic that is wasted, and a sentence on it.
fn scatter_by_instruction(sites: &Sites) -> Option<(f64, String)> {
    let scattered = Cost::of(sites.executed().filter(|instruction| is_scattered(instruction)), sites.cycles);
    let Cost { percent, cache_lines, ideal_cache_lines, executions, .. } = scattered;
    let [lines, ideal] = [cache_lines, ideal_cache_lines].map(|lines| number(lines as f64 / executions as f64));
    let all = sites.sum(|instruction| if is_global(instruction) { instruction.tally.cache_lines as f64 } else { 0.0 });
    let detail = format!(
        "Accesses that touch {lines} cache lines, where {ideal} would hold their bytes, take {percent:.0}% of the waves' time."
    );
    (percent >= COSTLY).then(|| (cache_lines.saturating_sub(ideal_cache_lines) as f64 / all, detail))
}

/// The counters do not give an access's width, so each is held against the widest.
fn scatter_by_counters(case: &Case) -> Option<(f64, String)> {
    let measures = [
        (ACCESSES_PER_INSTRUCTION, 64.0, "A memory instruction", "L1 accesses"),
        (REQUESTS_PER_LOAD, case.activity.chip.l2_read_bytes(), "A load", "requests to the L2"),
        (REQUESTS_PER_STORE, 64.0, "A store", "requests to the L2"),
    ];
    let scattered = measures.into_iter().filter_map(|(figure, piece_bytes, subject, pieces)| {
        let contiguous = WIDEST_ACCESS_BYTES / piece_bytes;
        let count = case.at_least(figure, SCATTER * contiguous)?;
        let detail =
            format!("{subject} makes {count:.0} {pieces} on average; a contiguous one makes at most {contiguous}.");
        Some((1.0 - contiguous / count, detail))
    });
    scattered.max_by(|a, b| a.0.total_cmp(&b.0))
}

fn poor_coalescing(case: &Case) -> Option<Finding> {
    let (waste, detail) = case.sites.map_or_else(|| scatter_by_counters(case), scatter_by_instruction)?;
    case.report(Draft {
        kind: FindingKind::PoorCoalescing,
        title: "Poor coalescing",
        detail,
        advice: "Make neighbouring lanes touch neighbouring addresses: let threadIdx.x walk the innermost dimension, \
                 use a structure of arrays, or transpose through LDS.",
        saving: case.relief(GLOBAL_MEMORY, waste),
        figures: &[ACCESSES_PER_INSTRUCTION, REQUESTS_PER_LOAD, REQUESTS_PER_STORE],
    })
}

/// The part of the memory instructions that go to scratch, and the end of a sentence on it.
fn scratch_by_instruction(sites: &Sites) -> Option<(f64, String)> {
    let time = Some(sites.time_in(scratch_part)).filter(|&time| time >= SOME_SPILLS)?;
    let accesses = sites.executed().filter(|instruction| is_vector(instruction) && instruction.tally.cache_lines > 0);
    let accesses = Cost::of(accesses, sites.cycles);
    let part = ratio(accesses.scratch_accesses as f64, accesses.executions as f64)?;
    Some((part, format!(", and going there takes {time:.0}% of the waves' time")))
}

fn scratch_by_counters(case: &Case, bytes: f64) -> Option<(f64, String)> {
    match case.get(SCRATCH_SHARE) {
        Some(0.0) => None,
        Some(share) => Some((share / 100.0, format!(", and {share:.0}% of the memory instructions go there"))),
        None => {
            // Uncounted, so suppose that each word is stored once and loaded once.
            let scratch_instructions = case.activity.waves().map(|waves| waves * 2.0 * bytes / 4.0);
            let part = scratch_instructions.zip(case.activity.memory_instructions()).and_then(|(a, b)| ratio(a, b));
            Some((part.unwrap_or(0.0).min(1.0), String::new()))
        }
    }
}

fn spills(case: &Case) -> Option<Finding> {
    let bytes = case.get(SCRATCH_BYTES).filter(|&bytes| bytes > 0.0)?;
    let (part, usage) = case.sites.map_or_else(|| scratch_by_counters(case, bytes), scratch_by_instruction)?;
    case.report(Draft {
        kind: FindingKind::Spills,
        title: "Spills to scratch memory",
        detail: format!("Each work-item has {bytes} bytes of scratch{usage}."),
        advice: "Registers spilled, or a private array is indexed at run time. Give the true workgroup size in \
                 __launch_bounds__, unroll the loops over such arrays, or move them to LDS.",
        saving: case.relief(GLOBAL_MEMORY, part),
        figures: &[SCRATCH_BYTES, SCRATCH_SHARE, VGPRS],
    })
}

/// The loads of a wave, if it loops over them and seldom stores.
fn loop_of_loads(case: &Case) -> Option<f64> {
    let mostly_loads = case.activity.loads()? >= LOADS_PER_STORE * case.activity.stores()?;
    case.at_least(LOADS_PER_WAVE, MANY_LOADS).filter(|_| mostly_loads)
}

/// A kernel that leaves its reuse to the L1, which is much slower than the LDS or registers.
fn repeated_loads(case: &Case) -> Option<Finding> {
    let (loads, reloads) = (loop_of_loads(case)?, case.at_least(LOAD_REUSE, RELOADS)?);
    // A stream of bytes or halves seems to be reloaded too, but shows no reuse in the L2.
    case.at_least(L2_READ_HIT_RATE, SOME_REUSE)?;
    let is_staged = case.activity.total(Counter::LdsInstructions)? >= case.activity.loads()?;
    let matters = case.load.pressure(Unit::L1) >= NOTABLE_PRESSURE
        || case.verdict.unit == Some(Unit::L1)
        || matches!(case.verdict.bound, Bound::Latency | Bound::Occupancy);
    // Reloading spilled registers has a cure of its own.
    if is_staged || !matters || spills(case).is_some_and(|spills| spills.saving_percent >= COSTLY) {
        return None;
    }
    case.report(Draft {
        kind: FindingKind::RepeatedLoads,
        title: "Data loaded again and again",
        detail: format!(
            "A wave makes {loads:.0} loads, which at 4 bytes a lane read what enters the L1 {} times over.",
            number(reloads)
        ),
        advice: "Load a tile into LDS once and let the workgroup share it, or give each work-item several outputs so \
                 that it reuses values in registers.",
        saving: case.relief(&[Unit::L1, Unit::L2], 1.0 - 1.0 / reloads),
        figures: &[LOAD_REUSE, LOADS_PER_WAVE, L1_BUSY],
    })
}

/// Misses are a fault only in a kernel that shows reuse, and only at a level whose misses cost time.
fn low_hit_rate(case: &Case) -> Option<Finding> {
    loop_of_loads(case)?;
    let l2_hits = case.at_least(L2_READ_HIT_RATE, SOME_REUSE)?;
    let presses = |unit| case.load.pressure(unit) >= NOTABLE_PRESSURE;
    let (title, detail, advice, saving) = if l2_hits < GOOD_HIT_RATE && presses(Unit::Hbm) {
        (
            "Low L2 hit rate",
            format!("The kernel rereads data, but the L2 holds only {l2_hits:.0}% of the bytes that it asks for."),
            "Block the loops, or order the workgroups, so that the data in use at one time fits the L2. Load what is \
             read only once as nontemporal.",
            case.relief(&[Unit::Hbm], 0.5),
        )
    } else {
        let l1_hits = case.get(L1_HIT_RATE).filter(|&hits| hits < GOOD_HIT_RATE && presses(Unit::L2))?;
        (
            "Low L1 hit rate",
            format!("The kernel rereads data, but from the L2: only {l1_hits:.0}% of the accesses hit the L1."),
            "Stage the data that a workgroup shares in LDS, or keep it in registers.",
            case.relief(&[Unit::L1, Unit::L2], 0.5),
        )
    };
    let figures = &[L1_HIT_RATE, L2_READ_HIT_RATE, LOADS_PER_WAVE];
    case.report(Draft { kind: FindingKind::LowCacheHitRate, title, detail, advice, saving, figures })
}

fn uneven_channels(case: &Case) -> Option<Finding> {
    let imbalance = case.at_least(CHANNEL_IMBALANCE, HOT_CHANNEL)?;
    let (_, mean) = case.activity.channel_requests()?;
    // A small grid leaves whole dies, and so their channels, without work.
    if mean < CHANNEL_REQUESTS * case.activity.dispatches || case.get(WORKGROUPS)? < case.activity.chip.dies {
        return None;
    }
    let beyond_l1 = [Unit::L2, Unit::Hbm];
    let hottest = (imbalance * case.load.highest_pressure(|unit| beyond_l1.contains(&unit))).min(100.0);
    case.report(Draft {
        kind: FindingKind::UnevenL2Channels,
        title: "Uneven L2 channels",
        detail: format!("The busiest L2 channel gets {} times the mean number of requests.", number(imbalance)),
        advice: "A stride that is a large power of two, or one hot address, keeps to a few channels. Pad the leading \
                 dimension, or start workgroups at different offsets.",
        saving: (hottest * (1.0 - 1.0 / imbalance)).min(case.headroom()),
        figures: &[CHANNEL_IMBALANCE, L2_BUSY],
    })
}

fn atomics(case: &Case) -> Option<Finding> {
    let share = case.at_least(ATOMIC_SHARE, COSTLY_TRAFFIC)?;
    // One for each workgroup is what the advice would lead to.
    if case.activity.l2_atomics()? <= case.get(WORKGROUPS).unwrap_or(0.0) * case.activity.dispatches {
        return None;
    }
    case.report(Draft {
        kind: FindingKind::Atomics,
        title: "Many atomics",
        detail: format!("{share:.0}% of the requests to the L2 are atomics, and those to one address take turns."),
        advice: "Combine values within the wave or in LDS first, and issue one atomic for each workgroup. If a \
                 floating-point add became a compare-and-swap loop, try -munsafe-fp-atomics, but only on hipMalloc \
                 memory: on fine-grained memory it can lose updates.",
        saving: case.relief(GLOBAL_MEMORY, share / 100.0),
        figures: &[ATOMIC_SHARE, WAITING],
    })
}

fn remote(case: &Case) -> Option<Finding> {
    let share = case.at_least(REMOTE_SHARE, COSTLY_TRAFFIC)?;
    case.activity.remote_bytes().filter(|&bytes| bytes > START_UP_BYTES * case.activity.dispatches)?;
    case.report(Draft {
        kind: FindingKind::RemoteTraffic,
        title: "Traffic to remote memory",
        detail: format!("{share:.0}% of the traffic beyond the L2 goes to host memory or another GPU."),
        advice: "Those links are tens of times slower than HBM. Copy the data into hipMalloc memory first, or prefetch \
                 managed memory with hipMemPrefetchAsync.",
        saving: (100.0 * case.get(REMOTE_BANDWIDTH).unwrap_or(0.0) / REMOTE_GB_PER_S).min(case.headroom()),
        figures: &[REMOTE_SHARE, REMOTE_BANDWIDTH],
    })
}

fn uncached(case: &Case) -> Option<Finding> {
    let share = case.at_least(UNCACHED_SHARE, COSTLY_TRAFFIC)?;
    case.activity.uncached_bytes().filter(|&bytes| bytes > START_UP_BYTES * case.activity.dispatches)?;
    case.report(Draft {
        kind: FindingKind::UncachedTraffic,
        title: "Uncached traffic",
        detail: format!("{share:.0}% of the traffic beyond the L2 cannot be cached, as with fine-grained memory."),
        advice: "Unless the host or another GPU must see it while the kernel runs, allocate it coarse-grained: \
                 hipMalloc, or hipHostMallocNonCoherent.",
        // Caching helps only what is used again, which the counters cannot tell.
        saving: case.relief(GLOBAL_MEMORY, 0.5 * share / 100.0),
        figures: &[UNCACHED_SHARE],
    })
}
