//! The figures that verdicts and findings cite. Each is defined here once, so a rule, its evidence and `--fail-if`
//! see the same number.

use wavetank_recording::Architecture;

use super::Counter::*;
use super::{Activity, WAVE_SIZE, ratio};
use crate::roofline::MemoryLevel;

pub struct Figure {
    pub key: &'static str,
    pub name: &'static str,
    pub unit: &'static str,
    /// The key of the nearest metric in the tables.
    pub metric: Option<&'static str>,
    formula: fn(&Activity) -> Option<f64>,
}

impl Activity<'_> {
    /// `None` if a counter is missing or a divisor is 0.
    pub fn get(&self, figure: &Figure) -> Option<f64> {
        (figure.formula)(self).filter(|value| value.is_finite())
    }
}

fn percent(part: f64, whole: f64) -> Option<f64> {
    ratio(100.0 * part, whole)
}

/// A percentage whose two counts come from different runs of the program, and so may stray past its ends.
fn share(part: f64, whole: f64) -> Option<f64> {
    Some(percent(part, whole)?.clamp(0.0, 100.0))
}

fn hbm_bandwidth(a: &Activity) -> Option<f64> {
    ratio(a.bytes(MemoryLevel::Hbm)? - a.remote_bytes().unwrap_or(0.0), a.ns?)
}

macro_rules! figures {
    ($($id:ident $key:literal $name:literal $unit:literal $(see $metric:literal)? = $formula:expr;)*) => {
        $(pub const $id: &Figure = &Figure {
            key: concat!("kernel.", $key),
            name: $name,
            unit: $unit,
            metric: [$(Some($metric),)? None][0],
            formula: $formula,
        };)*

        pub const ALL: &[&Figure] = &[$($id,)*];
    };
}

figures! {
    DURATION "duration" "Mean duration" "ns" see "kernel.time" = |a| a.mean_ns();

    VALU_BUSY "valu_busy" "Vector ALU busy" "%" see "valu.utilization" = |a| percent(a.valu_cycles()?, a.cu_cycles()?);
    MATRIX_BUSY "matrix_busy" "Matrix cores busy" "%" see "mfma.utilization"
        = |a| percent(a.matrix_cycles()?, a.cu_cycles()?);
    SCALAR_BUSY "scalar_busy" "Scalar unit busy" "%" see "salu.utilization"
        = |a| percent(a.total(ScalarQuads).or(a.total(ScalarInstructions))?, a.cu_cycles()?);
    LDS_BUSY "lds_busy" "LDS busy" "%" see "lds.utilization" = |a| percent(a.total(LdsCycles)?, a.cu_cycles()?);
    L1_BUSY "l1_busy" "Vector L1 busy" "%" see "l1.bandwidth_utilization"
        = |a| percent(a.total(L1Accesses)?, a.cu_cycles()?);
    L2_BANDWIDTH "l2_bandwidth" "L2 bandwidth" "GB/s" see "l1.l2_bandwidth"
        = |a| ratio(a.bytes(MemoryLevel::L2)?, a.ns?);
    L2_BUSY "l2_busy" "L2 bandwidth used" "%" see "l2.bandwidth_utilization"
        = |a| percent(a.get(L2_BANDWIDTH)?, a.chip.peak_bandwidth(MemoryLevel::L2));
    HBM_BANDWIDTH "hbm_bandwidth" "HBM bandwidth" "GB/s" see "fabric.read_bandwidth" = hbm_bandwidth;
    HBM_BUSY "hbm_busy" "HBM bandwidth used" "%"
        = |a| percent(hbm_bandwidth(a)?, a.chip.peak_bandwidth(MemoryLevel::Hbm));
    REMOTE_BANDWIDTH "remote_bandwidth" "Remote bandwidth" "GB/s" = |a| ratio(a.remote_bytes()?, a.ns?);

    CU_BUSY "cu_busy" "CUs holding waves" "%" see "cu.utilization" = |a| share(a.total(BusyCuCycles)?, a.cu_cycles()?);
    WAITING "waiting" "Wave time waiting for memory or barriers" "%" see "wave.dependency_wait"
        = |a| share(a.total(WaitQuads)?, a.total(WaveQuads)?);
    ISSUE_WAITING "issue_waiting" "Wave time waiting to issue" "%" see "wave.issue_wait"
        = |a| share(a.total(IssueWaitQuads)?, a.total(WaveQuads)?);
    ACHIEVED_WAVES "achieved_waves" "Achieved waves per CU" "" see "wave.occupancy" = |a| a.resident_waves();
    THEORETICAL_WAVES "theoretical_waves" "Waves that fit a CU" "" = |a| Some(a.launch.fit?.1.waves_per_cu.into());
    LAUNCHED_WAVES "launched_waves" "Waves launched per CU" "" = |a| ratio(a.launch.waves()?, a.chip.cus);
    WORKGROUPS "workgroups" "Workgroups" "" = |a| a.launch.workgroups;
    WORKGROUP_SIZE "workgroup_size" "Workgroup size" "" see "launch.workgroup_size" = |a| a.launch.workgroup_size;
    ROUNDS "rounds" "Times that the grid fills the GPU" "" = |a| a.launch.rounds(a.chip);
    VGPRS "vgprs" "VGPRs and AGPRs" "" see "launch.vgprs" = |a| Some(a.launch.fit?.0.vgprs.into());
    SGPRS "sgprs" "SGPRs" "" see "launch.sgprs" = |a| Some(a.launch.fit?.0.sgprs.into());
    LDS_BYTES "lds_bytes" "LDS per workgroup" "B" see "launch.lds_bytes" = |a| Some(a.launch.fit?.0.lds_bytes.into());
    SCRATCH_BYTES "scratch_bytes" "Scratch per work-item" "B" see "launch.scratch_bytes" = |a| a.launch.scratch_bytes;
    WAVE_INSTRUCTIONS "wave_instructions" "Instructions per wave" "" = |a| ratio(a.total(Instructions)?, a.waves()?);

    ACTIVE_LANES "active_lanes" "Active lanes per vector instruction" "" see "valu.active_threads"
        = |a| ratio(a.total(ValuLaneQuads)?, a.total(ValuQuads)?);
    FP64_SHARE "fp64_share" "FP64 among vector instructions" "%"
        = |a| share(a.sum(&[AddF64, MulF64, FmaF64, TransF64])?, a.total(ValuInstructions)?);
    FMA_SHARE "fma_share" "FMAs among vector instructions" "%"
        = |a| share(a.sum(&[FmaF16, FmaF32, FmaF64])?, a.total(ValuInstructions)?);
    // They run at a quarter of the rate.
    TRANSCENDENTAL_SHARE "transcendental_share" "Vector ALU time in transcendentals" "%" = |a| {
        let count = a.sum(&[TransF16, TransF32, TransF64])?;
        share(4.0 * count, a.total(ValuInstructions)? + 3.0 * count)
    };
    INSTRUCTION_MISS_RATE "instruction_miss_rate" "Instruction-cache miss rate" "%" see "icache.hit_rate"
        = |a| share(a.total(InstructionMisses)?, a.total(InstructionFetches)?);

    CONFLICT_SHARE "bank_conflict_share" "LDS cycles lost to bank conflicts" "%" see "lds.conflicts_per_access"
        = |a| share(a.total(LdsConflictCycles)?, a.total(LdsCycles)?);
    ACCESSES_PER_INSTRUCTION "l1_accesses_per_instruction" "L1 accesses per instruction" "" see "l1.coalescing"
        = |a| ratio(a.total(L1Accesses)?, a.memory_instructions()?);
    REQUESTS_PER_LOAD "l2_requests_per_load" "L2 requests per load" "" = |a| ratio(a.total(L2Reads)?, a.loads()?);
    REQUESTS_PER_STORE "l2_requests_per_store" "L2 requests per store" "" = |a| ratio(a.total(L2Writes)?, a.stores()?);
    LOADS_PER_WAVE "loads_per_wave" "Loads per wave" "" = |a| ratio(a.loads()?, a.waves()?);
    // The counters do not give a load's width, so each is taken as a dword for every lane.
    LOAD_REUSE "load_reuse" "Bytes loaded over bytes brought into the L1" "x" = |a| {
        let lanes = a.get(ACTIVE_LANES).unwrap_or(WAVE_SIZE);
        ratio(4.0 * lanes * a.loads()?, a.l2_read_bytes()?)
    };
    // From MI300 on, scratch has instructions of its own, which are counted with the global ones.
    SCRATCH_SHARE "scratch_share" "Scratch among memory instructions" "%" = |a| {
        let buffer = a.total(BufferInstructions).filter(|_| a.chip.architecture < Architecture::Gfx942)?;
        share(buffer, a.memory_instructions()?)
    };
    L1_HIT_RATE "l1_hit_rate" "L1 hit rate" "%" see "l1.hit_rate" = |a| {
        let passed_on = a.sum(&[L2Reads, L2Writes])? + a.l2_atomics().unwrap_or(0.0);
        Some(100.0 - share(passed_on, a.total(L1Accesses)?)?)
    };
    // By bytes, since by requests a pure stream seems to hit: two requests share each line.
    L2_READ_HIT_RATE "l2_read_hit_rate" "Bytes read that the L2 held" "%" see "l2.hit_rate"
        = |a| Some(100.0 - share(a.fabric_read_bytes()?, a.l2_read_bytes()?)?);
    CHANNEL_IMBALANCE "channel_imbalance" "Busiest L2 channel over the mean" "x"
        = |a| a.channel_requests().and_then(|(busiest, mean)| ratio(busiest, mean));
    ATOMIC_SHARE "atomic_share" "Atomics among L2 requests" "%"
        = |a| share(a.l2_atomics()?, a.l2_atomics()? + a.sum(&[L2Reads, L2Writes])?);
    REMOTE_SHARE "remote_share" "Remote traffic beyond the L2" "%" see "fabric.remote_read_share"
        = |a| share(a.remote_bytes()?, a.bytes(MemoryLevel::Hbm)?);
    UNCACHED_SHARE "uncached_share" "Uncached traffic beyond the L2" "%" see "fabric.uncached_read_share"
        = |a| share(a.uncached_bytes()?, a.bytes(MemoryLevel::Hbm)?);
}
