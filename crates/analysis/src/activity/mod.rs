//! What a set of dispatches did, in physical quantities: the ground that diagnoses and the roofline stand on.
//!
//! The metric tables keep AMD's definitions, many of which divide by a cycle count that includes the profiler's own
//! overhead, up to ten times the kernel on MI300. Everything here is over the duration instead.

mod chip;
mod counters;
pub mod figures;
mod launch;
mod traffic;

use wavetank_recording::{Column, Recording};

pub use chip::{Chip, L1_ACCESS_BYTES, SIMDS_PER_CU, WAVE_SIZE};
pub use counters::Counter;
pub use launch::Launch;

use crate::kernels::duration;
use crate::text::some_of;

/// A recording with its chip worked out and its columns looked up, once for all kernels.
pub struct Meter<'a> {
    recording: &'a Recording,
    pub chip: Chip,
    columns: Vec<Option<&'a Column>>,
    /// The requests of each L2 channel. Empty unless all were recorded.
    channels: Vec<&'a Column>,
}

/// Totals over some dispatches.
pub struct Activity<'a> {
    pub chip: &'a Chip,
    pub dispatches: f64,
    /// `None` if unknown or 0.
    pub ns: Option<f64>,
    pub launch: Launch,
    rows: &'a [usize],
    columns: &'a [Option<&'a Column>],
    totals: Vec<Option<f64>>,
    channel_requests: Option<Vec<f64>>,
}

impl<'a> Meter<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let chip = Chip::new(recording);
        let column = |name: &str| recording.counters.column(name);
        let channels = (0..chip.l2_channels as usize).map(|channel| column(&format!("TCC_REQ[{channel}]")));
        Self {
            recording,
            columns: counters::NAMES.iter().map(|name| column(name)).collect(),
            channels: channels.collect::<Option<_>>().unwrap_or_default(),
            chip,
        }
    }

    /// A warning, if a counter that diagnoses read is negative in one of these rows.
    pub fn negative_counts(&self, rows: &[usize]) -> Option<String> {
        let faulty = counters::NAMES.iter().zip(&self.columns).filter(|(_, column)| is_negative(**column, rows));
        let names: Vec<_> = faulty.map(|(name, _)| name.to_string()).collect();
        (!names.is_empty())
            .then(|| format!("negative counts are impossible, so verdicts leave out those of {}", some_of(names)))
    }

    pub fn activity<'b>(&'b self, rows: &'b [usize]) -> Activity<'b> {
        let time = |row: usize| duration(&self.recording.dispatches[row]).filter(|&ns| ns > 0.0);
        let mut weighted: Vec<(usize, f64)> = rows.iter().filter_map(|&row| Some((row, time(row)?))).collect();
        let timed = !weighted.is_empty();
        if !timed {
            weighted.extend(rows.iter().map(|&row| (row, 1.0)));
        }
        let whole: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        // A counter that some dispatches lack is taken to have run at the same rate in those.
        let total = |column: &Column| {
            let (mut sum, mut covered) = (0.0, 0.0);
            for &(row, weight) in &weighted {
                if let Some(value) = column.get(row).filter(|&value| value >= 0.0) {
                    (sum, covered) = (sum + value, covered + weight);
                }
            }
            Some(sum * (whole / covered)).filter(|total: &f64| total.is_finite())
        };
        Activity {
            chip: &self.chip,
            dispatches: weighted.len() as f64,
            ns: timed.then_some(whole),
            launch: Launch::dominant(self.recording, &weighted, &self.chip),
            rows,
            columns: &self.columns,
            totals: self.columns.iter().map(|column| total((*column)?)).collect(),
            channel_requests: self.channels.iter().map(|column| total(column)).collect(),
        }
    }
}

fn is_negative(column: Option<&Column>, rows: &[usize]) -> bool {
    rows.iter().filter_map(|&row| column?.get(row)).any(|count| count < 0.0)
}

/// `None` unless the quotient is finite.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

impl Counter {
    pub fn name(self) -> &'static str {
        counters::NAMES[self as usize]
    }
}

impl Activity<'_> {
    pub fn total(&self, counter: Counter) -> Option<f64> {
        self.totals[counter as usize]
    }

    /// Why a counter has no total, if so.
    pub fn lack(&self, counter: Counter) -> Option<String> {
        let cause =
            if is_negative(self.columns[counter as usize], self.rows) { "is negative" } else { "was not recorded" };
        self.total(counter).is_none().then(|| format!("counter {} {cause}", counter.name()))
    }

    /// `None` if any is missing.
    pub fn sum(&self, counters: &[Counter]) -> Option<f64> {
        counters.iter().map(|&counter| self.total(counter)).sum()
    }

    pub fn mean_ns(&self) -> Option<f64> {
        ratio(self.ns?, self.dispatches)
    }

    /// The core clock that the dispatches ran at. A busy GPU runs below its top clock, which the cycle count shows. A
    /// count above the top clock, or far below it, is the profiler's doing.
    pub fn ghz(&self) -> f64 {
        const LOWEST_CREDIBLE: f64 = 0.5;
        let top = self.chip.ghz;
        self.counted_ghz().filter(|ghz| (LOWEST_CREDIBLE * top..top).contains(ghz)).unwrap_or(top)
    }

    fn counted_ghz(&self) -> Option<f64> {
        Some(self.total(Counter::GpuCycles)? / self.chip.dies / self.ns?)
    }

    /// The cycle count over the most that the duration allows, if that is enough to mislead.
    pub fn cycle_inflation(&self) -> Option<f64> {
        const MISLEADING: f64 = 1.5;
        ratio(self.counted_ghz()?, self.chip.ghz).filter(|&factor| factor >= MISLEADING)
    }

    /// The cycles that passed, summed over the CUs.
    pub fn cu_cycles(&self) -> Option<f64> {
        Some(self.ns? * self.ghz() * self.chip.cus)
    }

    pub fn waves(&self) -> Option<f64> {
        self.total(Counter::Waves).or_else(|| Some(self.launch.waves()? * self.dispatches))
    }

    /// The mean number of waves on a CU.
    pub fn resident_waves(&self) -> Option<f64> {
        let wave_cycles = self.total(Counter::WaveQuads).map(|quads| 4.0 * quads).or(self.total(Counter::WaveLevel))?;
        // The counter and the duration come from different runs of the program, and can disagree.
        Some(ratio(wave_cycles, self.cu_cycles()?)?.min(self.chip.wave_slots.into()))
    }

    /// The requests of the busiest L2 channel, and of the mean one.
    pub fn channel_requests(&self) -> Option<(f64, f64)> {
        let requests = self.channel_requests.as_ref()?;
        let busiest = requests.iter().copied().reduce(f64::max)?;
        Some((busiest, requests.iter().sum::<f64>() / requests.len() as f64))
    }
}
