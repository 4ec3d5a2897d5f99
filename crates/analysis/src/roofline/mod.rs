//! The roofline: what the chip can do, and where each kernel stands under it.

mod types;

pub use types::*;
use wavetank_recording::{MeasuredCeilings, Recording};

use crate::activity::{Activity, Chip, ratio};

impl MemoryLevel {
    /// Its header in `roofline.csv`.
    fn header(self) -> &'static str {
        ["HBMBw", "L2Bw", "L1Bw", "LDSBw"][self as usize]
    }
}

impl Precision {
    /// Its headers in `roofline.csv`.
    fn headers(self) -> &'static [&'static str] {
        match self {
            Self::Fp16 => &["FP16Flops"],
            Self::Fp32 => &["FP32Flops"],
            Self::Fp64 => &["FP64Flops"],
            Self::MatrixF6F4 => &["MFMAF6F4Flops", "MFMA_FLOPs_F6F4"],
            Self::MatrixF8 => &["MFMAF8Flops"],
            Self::MatrixF16 => &["MFMAF16Flops"],
            Self::MatrixBf16 => &["MFMABF16Flops"],
            Self::MatrixF32 => &["MFMAF32Flops"],
            Self::MatrixF64 => &["MFMAF64Flops"],
            Self::MatrixI8 => &["MFMAI8Ops"],
        }
    }
}

impl Roofline {
    /// The ceilings of this GPU, with no points yet.
    pub(crate) fn new(recording: &Recording, chip: &Chip, gpu: u64) -> Self {
        // Dispatches may carry a node number instead of a device number. The GPUs of one host are alike.
        let device = recording.ceilings.iter().find(|row| row.device == gpu).or(recording.ceilings.first());
        let measured = |headers: &[&str]| {
            let value = |row: &MeasuredCeilings| headers.iter().find_map(|header| row.get(header));
            device.and_then(value).filter(|value| value.is_finite() && *value > 0.0)
        };
        let choose = |measured: Option<f64>, peak| {
            measured.map_or((peak, CeilingSource::Peak), |value| (value, CeilingSource::Measured))
        };
        let bandwidths = MemoryLevel::ALL.map(|level| {
            let (gb_per_s, source) = choose(measured(&[level.header()]), chip.peak_bandwidth(level));
            BandwidthCeiling { level, gb_per_s, source }
        });
        let rate = |precision: Precision| {
            let peak = chip.operations_per_cu_cycle(precision)? * chip.cus * chip.ghz;
            let (gflops, source) = choose(measured(precision.headers()), peak);
            Some(ComputeCeiling { precision, gflops, source })
        };
        let rates: Vec<_> = Precision::ALL.into_iter().filter_map(rate).collect();
        let mut sources = bandwidths.iter().map(|roof| roof.source).chain(rates.iter().map(|roof| roof.source));
        let source = sources.find(|&source| source == CeilingSource::Measured).unwrap_or(CeilingSource::Peak);
        Self { source, bandwidths: bandwidths.into(), rates, points: Vec::new(), notes: Vec::new() }
    }

    /// Adds the notes, once all kernels are plotted.
    pub(crate) fn annotate(&mut self) {
        let working = || self.points.iter().filter(|point| point.gflops > 0.0);
        let gap = if self.points.is_empty() {
            Some("There are no points: they need durations and the FLOP counters, which MI100 does not have.")
        } else if working().next().is_none() {
            Some("The kernels selected do no floating-point arithmetic, so they lie off the chart.")
        } else if working().all(|point| point.intensities.is_empty()) {
            Some("The points have no intensities: no memory traffic was counted.")
        } else {
            None
        };
        let packed = working().any(|point| matches!(point.precision, Some(Precision::Fp16 | Precision::Fp32)));
        let notes = [
            gap,
            (self.source == CeilingSource::Peak)
                .then_some("The recording has no roofline.csv, so the ceilings are the chip's theoretical peaks."),
            packed.then_some("A packed instruction counts as a plain one, so packed code does twice the FLOPs shown."),
        ];
        self.notes.extend(notes.into_iter().flatten().map(String::from));
    }
}

impl RooflinePoint {
    pub(crate) fn of(kernel: usize, activity: &Activity) -> Vec<Self> {
        let counted = || Precision::ALL.into_iter().filter_map(|p| Some((p, activity.operations(p)?)));
        let floating = counted().filter(|&(precision, _)| precision != Precision::MatrixI8);
        let all = floating.map(|(_, operations)| operations).reduce(|a, b| a + b).map(|sum| (None, sum));
        let used = counted().filter(|&(_, operations)| operations > 0.0).map(|(p, operations)| (Some(p), operations));
        let point = |(precision, operations): (Option<Precision>, f64)| {
            let intensity =
                |level| Some(Intensity { level, flops_per_byte: ratio(operations, activity.bytes(level)?)? });
            let intensities = MemoryLevel::ALL.into_iter().filter_map(intensity).collect();
            Some(Self { kernel, precision, gflops: ratio(operations, activity.ns?)?, intensities })
        };
        all.into_iter().chain(used).filter_map(point).collect()
    }
}
