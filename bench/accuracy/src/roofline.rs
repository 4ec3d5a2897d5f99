//! The peaks that `wavetank profile` measures for an MI210, against those recorded on one die of an MI250.

use anyhow::{Context, Result};

use crate::gpus::MI210;
use crate::plan::{Run, Selection, Work};
use crate::reference;
use crate::results::{Group, Point};

/// Columns of roofline.csv.
const PEAKS: [&str; 11] = [
    "HBMBw",
    "L2Bw",
    "L1Bw",
    "LDSBw",
    "FP32Flops",
    "FP64Flops",
    "MFMABF16Flops",
    "MFMAF16Flops",
    "MFMAF32Flops",
    "MFMAF64Flops",
    "MFMAI8Ops",
];

pub fn run(selection: &Selection) -> Result<Option<Run>> {
    let table = reference::table("profiles/mi200-vcopy/roofline.csv")?;
    let first_device = table.first().context("the recorded roofline is empty")?;
    let point = |peak: &str| {
        let unit = if peak.ends_with("Bw") { "GB/s" } else { "GOP/s" };
        Point::new(Group::Roofline, &MI210, "roofline", peak, "", unit).at(0.0, first_device.number(peak))
    };
    let points: Vec<_> = PEAKS.into_iter().map(point).filter(|point| selection.wants(point, false)).collect();
    Ok((!points.is_empty()).then_some(Run { gpu: &MI210, work: Work::Roofline, points }))
}
