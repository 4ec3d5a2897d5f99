//! What a roofline holds.

use serde::Serialize;

/// Ceilings and points. Intensities are operations per byte.
#[derive(Clone, Debug, Serialize)]
pub struct Roofline {
    pub source: CeilingSource,
    /// The sloping roofs, from HBM inwards.
    pub bandwidths: Vec<BandwidthCeiling>,
    /// The flat roofs.
    pub rates: Vec<ComputeCeiling>,
    /// For each selected kernel in top-kernels order: its point for all floating-point work, even if there is none,
    /// and then one for each precision that it uses.
    pub points: Vec<RooflinePoint>,
    /// Why there are no points or no ceilings, or what to know about them.
    pub notes: Vec<String>,
}

/// Where a ceiling comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CeilingSource {
    /// The microbenchmarks of `roofline.csv`.
    Measured,
    /// The chip's widths times its clocks.
    Peak,
}

impl CeilingSource {
    pub fn label(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Peak => "theoretical peak",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryLevel {
    Hbm,
    L2,
    L1,
    Lds,
}

impl MemoryLevel {
    pub const ALL: [Self; 4] = [Self::Hbm, Self::L2, Self::L1, Self::Lds];

    pub fn name(self) -> &'static str {
        ["HBM", "L2", "L1", "LDS"][self as usize]
    }
}

/// A kind of arithmetic: a number format on the vector ALU or on the matrix cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    Fp16,
    Fp32,
    Fp64,
    MatrixF6F4,
    MatrixF8,
    MatrixF16,
    MatrixBf16,
    MatrixF32,
    MatrixF64,
    MatrixI8,
}

impl Precision {
    pub const ALL: [Self; 10] = [
        Self::Fp16,
        Self::Fp32,
        Self::Fp64,
        Self::MatrixF6F4,
        Self::MatrixF8,
        Self::MatrixF16,
        Self::MatrixBf16,
        Self::MatrixF32,
        Self::MatrixF64,
        Self::MatrixI8,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fp16 => "FP16",
            Self::Fp32 => "FP32",
            Self::Fp64 => "FP64",
            Self::MatrixF6F4 => "MFMA F6/F4",
            Self::MatrixF8 => "MFMA F8",
            Self::MatrixF16 => "MFMA F16",
            Self::MatrixBf16 => "MFMA BF16",
            Self::MatrixF32 => "MFMA F32",
            Self::MatrixF64 => "MFMA F64",
            Self::MatrixI8 => "MFMA I8",
        }
    }

    pub fn is_matrix(self) -> bool {
        !matches!(self, Self::Fp16 | Self::Fp32 | Self::Fp64)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BandwidthCeiling {
    pub level: MemoryLevel,
    pub gb_per_s: f64,
    pub source: CeilingSource,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComputeCeiling {
    pub precision: Precision,
    pub gflops: f64,
    pub source: CeilingSource,
}

#[derive(Clone, Debug, Serialize)]
pub struct RooflinePoint {
    /// Its place in [`Analysis::kernels`](crate::Analysis::kernels), which has the name.
    pub kernel: usize,
    /// `None` for all floating-point work together.
    pub precision: Option<Precision>,
    pub gflops: f64,
    /// A level is left out if it moved no bytes or its counters are missing.
    pub intensities: Vec<Intensity>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Intensity {
    pub level: MemoryLevel,
    pub flops_per_byte: f64,
}

impl RooflinePoint {
    pub fn intensity(&self, level: MemoryLevel) -> Option<f64> {
        self.intensities.iter().find(|intensity| intensity.level == level).map(|intensity| intensity.flops_per_byte)
    }
}
