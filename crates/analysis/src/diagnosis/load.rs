//! How near each unit is to its peak.

use wavetank_recording::Stall;

use super::{Unit, Utilisation};
use crate::activity::figures::*;
use crate::activity::{Activity, Counter, L1_ACCESS_BYTES};
use crate::hotspots::{Cost, Sites};
use crate::roofline::MemoryLevel;

/// What a dispatch takes however little it does. AMD measured 2.4 us for a kernel of one store on MI250.
pub const LAUNCH_NS: f64 = 2400.0;
/// A unit limits the kernel from this percentage of what it can sustain. It is well below 100, since a kernel's phases
/// overlap imperfectly.
pub const SATURATED: f64 = 60.0;
/// What the slowest link to other memory, PCIe 4.0 x16, sustains.
pub const REMOTE_GB_PER_S: f64 = 25.0;

/// A percentage of peak above this is flagged. Counters and durations come from different runs, so 100 is too strict.
const IMPOSSIBLE: f64 = 120.0;

pub const MEASURED_UNITS: [Unit; 7] =
    [Unit::Valu, Unit::Matrix, Unit::Scalar, Unit::Lds, Unit::L1, Unit::L2, Unit::Hbm];

impl Unit {
    /// The figure that is its percentage of peak, and the counters behind it.
    pub(super) fn gauge(self) -> (&'static Figure, &'static [Counter]) {
        match self {
            Self::Valu => (VALU_BUSY, &[Counter::ValuQuads]),
            Self::Matrix => (MATRIX_BUSY, &[Counter::MatrixCycles]),
            Self::Scalar => (SCALAR_BUSY, &[Counter::ScalarQuads]),
            Self::Lds => (LDS_BUSY, &[Counter::LdsCycles]),
            Self::L1 => (L1_BUSY, &[Counter::L1Accesses]),
            Self::L2 => (L2_BUSY, &[Counter::L2Reads, Counter::L2Writes]),
            Self::Hbm => (HBM_BUSY, &[Counter::FabricReads, Counter::FabricWrites]),
            Self::Remote => (REMOTE_SHARE, &[Counter::DramReads, Counter::DramWrites]),
        }
    }

    /// The part of its peak that the best kernels reach: for the L2 and HBM, AMD's roofline benchmarks on MI200.
    fn sustainable(self) -> f64 {
        match self {
            Self::Hbm => 0.85,
            Self::L2 => 0.72,
            _ => 1.0,
        }
    }
}

pub struct Load {
    pub bars: Vec<Utilisation>,
    /// The part of the mean dispatch's duration that is fixed cost, from 0 to 1.
    pub launch_share: f64,
    /// Where the waves' time went. Only a simulated recording tells the kinds of wait apart.
    pub waves: Option<Cost>,
}

impl Load {
    pub fn new(activity: &Activity, sites: Option<&Sites>) -> Self {
        let (chip, cu_ghz) = (activity.chip, activity.chip.cus * activity.ghz());
        let bar = |unit: Unit| {
            let percent = activity.get(unit.gauge().0)?;
            let (peak, rate_unit) = match unit {
                Unit::Hbm => (chip.peak_bandwidth(MemoryLevel::Hbm), "GB/s"),
                Unit::L2 => (chip.peak_bandwidth(MemoryLevel::L2), "GB/s"),
                Unit::L1 => (cu_ghz * L1_ACCESS_BYTES, "GB/s"),
                _ => (cu_ghz, "Gcycles/s"),
            };
            // The Infinity Cache is faster than the HBM behind it.
            let is_impossible = percent > IMPOSSIBLE && !(unit == Unit::Hbm && chip.has_infinity_cache());
            let achieved = percent / 100.0 * peak;
            Some(Utilisation { unit, name: unit.name(), percent, achieved, peak, rate_unit, is_impossible })
        };
        let launch_share = activity.mean_ns().map_or(0.0, |ns| (LAUNCH_NS / ns).min(1.0));
        Self {
            bars: MEASURED_UNITS.into_iter().filter_map(bar).collect(),
            launch_share,
            waves: sites.map(Sites::total),
        }
    }

    pub fn bar(&self, unit: Unit) -> Option<&Utilisation> {
        self.bars.iter().find(|bar| bar.unit == unit)
    }

    /// The percentage of the kernel's time that this unit needs at the rate it can sustain. 0 if unknown.
    pub fn pressure(&self, unit: Unit) -> f64 {
        self.bar(unit).map_or(0.0, |bar| (bar.percent / unit.sustainable()).min(100.0))
    }

    /// The highest pressure on the units that pass the test.
    pub fn highest_pressure(&self, among: impl Fn(Unit) -> bool) -> f64 {
        MEASURED_UNITS.into_iter().filter(|&unit| among(unit)).map(|unit| self.pressure(unit)).fold(0.0, f64::max)
    }

    /// The units that are saturated once the kernel is under way, the nearest to its peak first.
    pub fn saturated(&self) -> Vec<&Utilisation> {
        let running = if self.is_mostly_launch() { 1.0 } else { 1.0 - self.launch_share };
        let mut bars: Vec<_> = self.bars.iter().filter(|bar| self.pressure(bar.unit) / running >= SATURATED).collect();
        bars.sort_by(|a, b| b.percent.total_cmp(&a.percent));
        bars
    }

    /// The unit that waves queue for during most of their time. More waves would only lengthen the queue.
    pub fn queued_for(&self) -> Option<Unit> {
        let waves = self.waves.as_ref().filter(|waves| waves.activity_percent() >= Some(SATURATED))?;
        match waves.main_stall? {
            Stall::VectorAluBusy => Some(Unit::Valu),
            Stall::MatrixBusy => Some(Unit::Matrix),
            Stall::ScalarBusy => Some(Unit::Scalar),
            Stall::LdsBusy => Some(Unit::Lds),
            Stall::VectorMemoryBusy => Some(Unit::L1),
            _ => None,
        }
    }

    pub fn is_mostly_launch(&self) -> bool {
        self.launch_share >= 0.5
    }

    pub fn busiest(&self) -> Option<&Utilisation> {
        self.bars.iter().max_by(|a, b| a.percent.total_cmp(&b.percent))
    }
}
