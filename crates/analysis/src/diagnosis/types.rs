//! What a diagnosis says.

use serde::Serialize;

/// What limits one kernel, over its selected dispatches, and what to do about it.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// Its place in [`Analysis::kernels`](crate::Analysis::kernels).
    pub kernel: usize,
    pub verdict: Verdict,
    /// Each unit that the counters describe, compute first and then memory from the CU outwards.
    pub speed_of_light: Vec<Utilisation>,
    /// `None` if the recording lacks the workgroup size or the register count.
    pub occupancy: Option<Occupancy>,
    /// The most important first.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub bound: Bound,
    /// The unit, for a compute or memory bound.
    pub unit: Option<Unit>,
    /// A few words, such as `Memory-bound: HBM bandwidth`.
    pub headline: String,
    /// One or two sentences with the figures that decided it.
    pub explanation: String,
    pub evidence: Vec<Evidence>,
    /// What the recording gave no means to judge, each with the reason.
    pub not_judged: Vec<String>,
    /// Where the waves spend most of their time. Hardware counters name no place.
    pub locations: Vec<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Compute,
    Memory,
    /// No unit is near its peak, although there are waves enough.
    Latency,
    /// No unit is near its peak, and there are too few waves to change that.
    Occupancy,
    LaunchOverhead,
    /// The recording holds too little to say.
    Unknown,
}

/// A part of the GPU that has a peak rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Valu,
    Matrix,
    Scalar,
    Lds,
    L1,
    L2,
    Hbm,
    /// The links to host memory and other GPUs. Their peak is not recorded, so it has no speed-of-light bar.
    Remote,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Valu => "Vector ALU",
            Self::Matrix => "Matrix cores",
            Self::Scalar => "Scalar unit",
            Self::Lds => "LDS",
            Self::L1 => "Vector L1",
            Self::L2 => "L2",
            Self::Hbm => "HBM",
            Self::Remote => "Remote memory",
        }
    }

    pub fn is_compute(self) -> bool {
        matches!(self, Self::Valu | Self::Matrix | Self::Scalar)
    }
}

/// One speed-of-light bar.
#[derive(Clone, Debug, Serialize)]
pub struct Utilisation {
    pub unit: Unit,
    pub name: &'static str,
    /// Of the peak, over the kernel's duration.
    pub percent: f64,
    pub achieved: f64,
    pub peak: f64,
    /// Of `achieved` and `peak`, such as `GB/s`.
    pub rate_unit: &'static str,
    /// No GPU could give this figure, so a counter or the duration is wrong.
    pub is_impossible: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Occupancy {
    /// The wave slots of a CU.
    pub max_waves_per_cu: u32,
    /// What the kernel's registers, LDS and workgroup size allow.
    pub theoretical_waves_per_cu: u32,
    pub workgroups_per_cu: u32,
    pub limited_by: wavetank_machine::Limit,
    /// The mean over all CUs and the kernel's duration.
    pub achieved_waves_per_cu: Option<f64>,
    /// The launch that these figures describe: of the kernel's shapes, the one that took the most time.
    pub workgroups: Option<u64>,
    pub workgroup_size: u32,
    /// With the AGPRs, as allocated.
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
}

/// A figure that a verdict or a finding rests on.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// Stable. `--fail-if` takes it.
    pub key: &'static str,
    pub name: &'static str,
    pub value: f64,
    /// Such as `%`, `GB/s` or nothing.
    pub unit: &'static str,
    /// The key of the nearest metric in the tables, whose value may differ: many of those divide by cycles.
    pub metric: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    /// A rough estimate of the share of the kernel's time, in percent, that mending this would save.
    pub saving_percent: f64,
    /// A few words, such as `LDS bank conflicts`.
    pub title: &'static str,
    /// A sentence with the figures.
    pub detail: String,
    /// What to try.
    pub advice: String,
    pub evidence: Vec<Evidence>,
    /// The places to blame, the worst first. Hardware counters name none.
    pub locations: Vec<Location>,
}

/// A source line or, where the code has none, an instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub address: Option<u64>,
    /// Of the line, if its file could be read, or of the instruction.
    pub text: Option<String>,
    /// This place's part of what is counted, in percent.
    pub share_percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
}

/// The serialised names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    BankConflicts,
    PoorCoalescing,
    Spills,
    Divergence,
    TooFewWorkgroups,
    TailEffect,
    LoadImbalance,
    LowOccupancy,
    PartialWaves,
    ShortKernel,
    ShortWaves,
    UnevenL2Channels,
    LowCacheHitRate,
    RepeatedLoads,
    Atomics,
    RemoteTraffic,
    UncachedTraffic,
    Fp64Heavy,
    TranscendentalHeavy,
    MatrixCoresUnused,
    InstructionCacheMisses,
}
