//! Which instructions are to blame for each kind of finding.

use wavetank_recording::{Instruction, Stall, Tally};

use super::{Case, SCATTER};
use crate::activity::WAVE_SIZE;
use crate::diagnosis::FindingKind;
use crate::hotspots::is_vector;

/// The L1 looks up this many lines in the time that it needs for any instruction.
const FREE_LOOKUPS: u64 = 4;
const TRANSCENDENTALS: [&str; 7] = ["v_rcp_", "v_rsq_", "v_sqrt_", "v_exp_", "v_log_", "v_sin_", "v_cos_"];

fn mnemonic(instruction: &Instruction) -> &str {
    instruction.text.split(' ').next().unwrap_or_default()
}

/// A vector access to memory other than scratch.
pub fn is_global(instruction: &Instruction) -> bool {
    is_vector(instruction) && instruction.tally.cache_lines > 0 && instruction.tally.scratch_accesses == 0
}

fn is_load(instruction: &Instruction) -> bool {
    is_global(instruction) && mnemonic(instruction).contains("_load")
}

/// Whether it needs many more cache lines than its bytes fill. Misalignment explains one more, and a few that hit
/// cost nothing.
pub fn is_scattered(instruction: &Instruction) -> bool {
    let Tally { executions, cache_lines, ideal_cache_lines: ideal, l1_misses, .. } = instruction.tally;
    let are_hits_free = is_load(instruction) && cache_lines <= executions.saturating_mul(FREE_LOOKUPS);
    let lines = if are_hits_free { l1_misses } else { cache_lines };
    is_global(instruction) && lines as f64 >= SCATTER * ideal as f64 && lines.saturating_sub(ideal) > executions
}

/// The part of its executions that reached scratch memory.
pub fn scratch_part(instruction: &Instruction) -> f64 {
    instruction.tally.scratch_accesses as f64 / instruction.tally.executions as f64
}

impl Case<'_> {
    /// The lanes of the mean wave that have a work-item.
    pub(super) fn launched_lanes(&self) -> f64 {
        self.activity.launch.filled_lanes().unwrap_or(WAVE_SIZE)
    }

    /// The part of the launched lanes that sat it out.
    pub(super) fn idle_part(&self, instruction: &Instruction) -> f64 {
        let Tally { active_lanes, executions, .. } = instruction.tally;
        let idle = 1.0 - active_lanes as f64 / executions as f64 / self.launched_lanes();
        if is_vector(instruction) { idle.max(0.0) } else { 0.0 }
    }

    /// How much of this fault lies in an instruction. Faults of the launch lie in none.
    pub(super) fn guilt(&self, kind: FindingKind, instruction: &Instruction) -> f64 {
        use FindingKind::*;
        let (tally, name) = (&instruction.tally, mnemonic(instruction));
        let part = match kind {
            BankConflicts => return tally.bank_conflict_cycles as f64,
            InstructionCacheMisses => return tally.stalled(Stall::Fetch) as f64,
            Spills => scratch_part(instruction),
            Divergence => self.idle_part(instruction),
            PoorCoalescing => is_scattered(instruction).into(),
            RepeatedLoads => is_load(instruction).into(),
            LowCacheHitRate => (is_load(instruction) && tally.l1_misses > 0).into(),
            Atomics => (is_global(instruction) && name.contains("_atomic")).into(),
            Fp64Heavy => (name.starts_with("v_") && name.contains("_f64")).into(),
            TranscendentalHeavy => TRANSCENDENTALS.iter().any(|start| name.starts_with(start)).into(),
            MatrixCoresUnused => (name.contains("fma") || name.contains("_mac_")).into(),
            TooFewWorkgroups | TailEffect | LoadImbalance | LowOccupancy | PartialWaves | ShortKernel | ShortWaves
            | UnevenL2Channels | RemoteTraffic | UncachedTraffic => 0.0,
        };
        part * tally.cycles() as f64
    }
}
