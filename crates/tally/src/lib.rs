//! What one instruction has cost: the figures that the timing model counts and a recording keeps.

use std::ops::AddAssign;

use serde::Serialize;

/// Why a wave did not issue. A wait for memory is put down to the access that it waited for, not to the `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stall {
    /// Waiting for a vector load, store or atomic to complete.
    VectorMemory,
    ScalarMemory,
    Lds,
    /// Waiting for the workgroup's other waves.
    Barrier,
    /// Refilling the wave's instructions after a branch, or after a miss in the instruction cache.
    Fetch,
    /// Waiting for a vector instruction's result to reach the scalar unit.
    Dependency,
    /// Other waves had the vector ALU.
    VectorAluBusy,
    MatrixBusy,
    /// Other waves had the scalar or the branch unit.
    ScalarBusy,
    /// The CU's vector memory pipeline was full.
    VectorMemoryBusy,
    LdsBusy,
}

impl Stall {
    pub const ALL: [Stall; 11] = {
        use Stall::*;
        [
            VectorMemory,
            ScalarMemory,
            Lds,
            Barrier,
            Fetch,
            Dependency,
            VectorAluBusy,
            MatrixBusy,
            ScalarBusy,
            VectorMemoryBusy,
            LdsBusy,
        ]
    };

    /// Whether the wave was ready, and a unit was not.
    pub fn is_contention(self) -> bool {
        self >= Stall::VectorAluBusy
    }

    /// As files and JSON spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::VectorMemory => "vector_memory",
            Self::ScalarMemory => "scalar_memory",
            Self::Lds => "lds",
            Self::Barrier => "barrier",
            Self::Fetch => "fetch",
            Self::Dependency => "dependency",
            Self::VectorAluBusy => "vector_alu_busy",
            Self::MatrixBusy => "matrix_busy",
            Self::ScalarBusy => "scalar_busy",
            Self::VectorMemoryBusy => "vector_memory_busy",
            Self::LdsBusy => "lds_busy",
        }
    }
}

/// Sums over all waves. Over a kernel, the issue and stall cycles add up to its waves' lifetimes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub executions: u64,
    pub active_lanes: u64,
    pub issue_cycles: u64,
    /// In the order of [`Stall::ALL`].
    pub stall_cycles: [u64; Stall::ALL.len()],
    /// Lines of the vector L1 or the scalar cache that it touched.
    pub cache_lines: u64,
    /// The fewest lines that could have held the distinct bytes that it moved.
    pub ideal_cache_lines: u64,
    /// Lines that a load or an atomic did not find.
    pub l1_misses: u64,
    pub l2_misses: u64,
    /// Cycles that the LDS lost to it.
    pub bank_conflict_cycles: u64,
    /// Executions that reached scratch memory, where registers are spilled.
    pub scratch_accesses: u64,
}

impl Tally {
    const COUNTS: [&str; 9] = [
        "executions",
        "active_lanes",
        "issue_cycles",
        "cache_lines",
        "ideal_cache_lines",
        "l1_misses",
        "l2_misses",
        "bank_conflict_cycles",
        "scratch_accesses",
    ];
    pub const FIGURES: usize = Self::COUNTS.len() + Stall::ALL.len();

    pub fn stalled(&self, reason: Stall) -> u64 {
        self.stall_cycles[reason as usize]
    }

    /// The cycles that waves spent on it, issuing or stalled.
    pub fn cycles(&self) -> u64 {
        self.stall_cycles.iter().fold(self.issue_cycles, |sum, &cycles| sum.saturating_add(cycles))
    }

    /// The names of [`Self::figures`].
    pub fn headers() -> impl Iterator<Item = String> {
        let stalls = Stall::ALL.into_iter().map(|reason| format!("stall_{}", reason.name()));
        Self::COUNTS.into_iter().map(str::to_owned).chain(stalls)
    }

    pub fn figures(&self) -> [u64; Self::FIGURES] {
        let mut copy = self.clone();
        let mut figures = copy.figures_mut();
        std::array::from_fn(|_| figures.next().map_or(0, |figure| *figure))
    }

    pub fn figures_mut(&mut self) -> impl Iterator<Item = &mut u64> {
        let counts = [
            &mut self.executions,
            &mut self.active_lanes,
            &mut self.issue_cycles,
            &mut self.cache_lines,
            &mut self.ideal_cache_lines,
            &mut self.l1_misses,
            &mut self.l2_misses,
            &mut self.bank_conflict_cycles,
            &mut self.scratch_accesses,
        ];
        counts.into_iter().chain(&mut self.stall_cycles)
    }
}

impl AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.figures_mut().zip(other.figures()).for_each(|(sum, figure)| *sum = sum.saturating_add(figure));
    }
}
