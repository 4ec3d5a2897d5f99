//! Analyses many parts of one recording, for a report whose reader chooses among them.

mod pictures;

use std::collections::HashMap;

use serde::Serialize;

pub use pictures::{Link, OccupancyCurve, WaveTime};

use crate::activity::figures::HBM_BANDWIDTH;
use crate::activity::{Activity, Meter};
use crate::condition::Run;
use crate::diagnosis::{Bound, Diagnosis, Load};
use crate::hotspots::{KernelHotspots, Listing, Sites};
use crate::kernels::{KernelSummary, top_kernels};
use crate::roofline::RooflinePoint;

/// Its methods take rows of the recording: at least one, and only of those that the run's analysis selected.
pub struct Explorer<'a> {
    run: Run<'a>,
    meter: Meter<'a>,
    listing: Listing<'a>,
    /// By their places in the recording.
    kernels: HashMap<usize, &'a KernelSummary>,
}

/// What a row of a list says of a kernel or a dispatch.
#[derive(Clone, Debug, Serialize)]
pub struct KeyFigures {
    pub bound: Bound,
    pub headline: String,
    /// The highest speed-of-light bar.
    pub busiest_unit: Option<&'static str>,
    pub busiest_percent: Option<f64>,
    pub gflops: Option<f64>,
    pub hbm_gb_per_s: Option<f64>,
    pub waves_per_cu: Option<f64>,
}

/// All but the metric tables of some dispatches.
#[derive(Clone, Debug, Serialize)]
pub struct Detail {
    pub dispatches: usize,
    pub mean_ns: Option<f64>,
    /// `None` for several kernels together, which also have no points and no curves.
    pub diagnosis: Option<Diagnosis>,
    pub points: Vec<RooflinePoint>,
    pub links: Vec<Link>,
    /// The share of a CU's wave slots that were in use, on average.
    pub occupancy_percent: Option<f64>,
    pub occupancy_curves: Vec<OccupancyCurve>,
    pub wave_time: Vec<WaveTime>,
    pub cycle_inflation: Option<f64>,
}

impl<'a> Explorer<'a> {
    pub fn new(run: Run<'a>) -> Self {
        let Run { recording, analysis } = run;
        let kernels = analysis.selected().map(|kernel| (recording.dispatches[kernel.rows[0]].kernel, kernel));
        Self { run, meter: Meter::new(recording), listing: Listing::new(recording), kernels: kernels.collect() }
    }

    /// The selected kernels as they ran on one GPU, longest first. They keep their indices.
    pub fn kernels_on(&self, gpu: u64) -> Vec<KernelSummary> {
        let Run { recording, analysis } = self.run;
        let listed = analysis.kernels.iter().flat_map(|kernel| &kernel.rows).copied();
        let rows: Vec<_> = listed.filter(|&row| recording.dispatches[row].gpu == gpu).collect();
        let renumber = |kernel: KernelSummary| {
            let index = self.kernels.get(&recording.dispatches[kernel.rows[0]].kernel)?.index;
            Some(KernelSummary { index, ..kernel })
        };
        top_kernels(recording, &rows).into_iter().filter_map(renumber).collect()
    }

    /// Of dispatches of one kernel, with their roofline points.
    pub fn key_figures(&self, rows: &[usize]) -> (KeyFigures, Vec<RooflinePoint>) {
        let (kernel, activity) = (self.kernel(rows[0]), self.meter.activity(rows));
        let diagnosis = Diagnosis::new(kernel.index, &activity, self.listing.sites_of(kernel, rows.len()).as_ref());
        let busiest = diagnosis.speed_of_light.iter().max_by(|a, b| a.percent.total_cmp(&b.percent));
        let points = RooflinePoint::of(kernel.index, &activity);
        let figures = KeyFigures {
            bound: diagnosis.verdict.bound,
            headline: diagnosis.verdict.headline,
            busiest_unit: busiest.map(|bar| bar.name),
            busiest_percent: busiest.map(|bar| bar.percent),
            gflops: points.iter().find(|point| point.precision.is_none()).map(|point| point.gflops),
            hbm_gb_per_s: activity.get(HBM_BANDWIDTH),
            waves_per_cu: activity.resident_waves(),
        };
        (figures, points)
    }

    pub fn detail(&self, rows: &[usize]) -> Detail {
        let activity = self.meter.activity(rows);
        let first = self.kernel(rows[0]);
        let kernel = rows.iter().all(|&row| self.kernel(row).index == first.index).then_some(first);
        let sites = kernel.and_then(|kernel| self.listing.sites_of(kernel, rows.len()));
        describe(&activity, rows.len(), kernel.map(|kernel| kernel.index), sites.as_ref())
    }

    /// Of the kernel of this row. `None` if none of its instructions was profiled.
    pub fn hotspots(&self, row: usize) -> Option<KernelHotspots> {
        let kernel = self.kernel(row);
        Some(KernelHotspots::new(kernel.index, &self.listing.sites(kernel)?))
    }

    fn kernel(&self, row: usize) -> &'a KernelSummary {
        self.kernels[&self.run.recording.dispatches[row].kernel]
    }
}

fn describe(activity: &Activity, dispatches: usize, kernel: Option<usize>, sites: Option<&Sites>) -> Detail {
    let diagnosis = kernel.map(|kernel| Diagnosis::new(kernel, activity, sites));
    let load = Load::new(activity, sites);
    Detail {
        dispatches,
        mean_ns: activity.mean_ns(),
        points: kernel.map(|kernel| RooflinePoint::of(kernel, activity)).unwrap_or_default(),
        links: pictures::links(activity, &load, diagnosis.as_ref().and_then(|diagnosis| diagnosis.verdict.unit)),
        occupancy_percent: diagnosis.as_ref().and_then(pictures::occupancy_percent),
        occupancy_curves: kernel.and_then(|_| pictures::occupancy_curves(activity)).unwrap_or_default(),
        wave_time: pictures::wave_time(activity, &load),
        cycle_inflation: activity.cycle_inflation(),
        diagnosis,
    }
}
