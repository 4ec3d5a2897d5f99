//! One recording and one request in, every figure of a report out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use wavetank_machine::Machine;
use wavetank_recording::{Layout, Origin, Recording, System};

use crate::activity::Meter;
use crate::diagnosis::Diagnosis;
use crate::filters::{DispatchFilter, KernelFilter};
use crate::hotspots::{Hotspots, Listing};
use crate::kernels::{DispatchSummary, KernelSummary};
use crate::metrics::{Average, Block, BlockFilter, Evaluator, Normalisation};
use crate::roofline::{Roofline, RooflinePoint};
use crate::selection::{Selection, SelectionError};

/// What to analyse. The values of one filter add up, the filters narrow each other, and an empty one keeps all.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub kernels: Vec<KernelFilter>,
    pub dispatches: Vec<DispatchFilter>,
    pub gpus: Vec<u64>,
    /// The tables to compute. Diagnoses and the roofline need none.
    pub blocks: BlockFilter,
    pub normalisation: Normalisation,
    pub average: Average,
    /// How many of the selected kernels get a diagnosis, from the top. `None` is all.
    pub max_diagnoses: Option<usize>,
    /// Whether to list every line and instruction of the selected kernels.
    pub hotspots: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub name: String,
    pub path: PathBuf,
    pub origin: Origin,
    pub layout: Layout,
    /// Block 1.
    pub system: System,
    /// Of the machine that it was simulated on, by the keys that `--set` takes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, Value>,
    pub normalisation: Normalisation,
    pub average: Average,
    /// Block 0: the kernels that pass the dispatch and GPU filters, by total time. The kernel filter only marks them,
    /// so that an index means the same with and without it.
    pub kernels: Vec<KernelSummary>,
    /// Those that pass all filters, as recorded.
    pub dispatches: Vec<DispatchSummary>,
    /// Over all of `dispatches`.
    pub blocks: Vec<Block>,
    /// How many times the GPU's cycle count exceeds what the durations allow, if it does so by far. Metrics that divide
    /// by cycles are then too low by that factor.
    pub cycle_inflation: Option<f64>,
    pub roofline: Roofline,
    /// In the order of `kernels`.
    pub diagnoses: Vec<Diagnosis>,
    /// If they were asked for, and the recording is simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hotspots: Option<Hotspots>,
    /// The reader's, and then the analysis's own.
    pub warnings: Vec<String>,
    /// For each of `dispatches`, its row in the recording, as [`Evaluator::new`] takes them.
    #[serde(skip)]
    pub rows: Vec<usize>,
}

impl Analysis {
    /// The kernels that pass all filters.
    pub fn selected(&self) -> impl Iterator<Item = &KernelSummary> {
        self.kernels.iter().filter(|kernel| kernel.selected)
    }

    /// The time of the selected kernels.
    pub fn total_ns(&self) -> Option<f64> {
        self.selected().filter_map(|kernel| kernel.total_ns).reduce(|sum, time| sum + time)
    }

    /// The diagnosis of the kernel at this place in `kernels`.
    pub fn diagnosis(&self, kernel: usize) -> Option<&Diagnosis> {
        self.diagnoses.binary_search_by_key(&kernel, |diagnosis| diagnosis.kernel).ok().map(|at| &self.diagnoses[at])
    }
}

pub fn analyse(recording: &Recording, request: &Request) -> Result<Analysis, SelectionError> {
    let selection = Selection::new(recording, request)?;
    let meter = Meter::new(recording);
    let mut roofline = Roofline::new(recording, &meter.chip, recording.dispatches[selection.rows[0]].gpu);
    let listing = Listing::new(recording);
    let mut diagnoses = Vec::new();
    for kernel in selection.kernels.iter().filter(|kernel| kernel.selected) {
        let activity = meter.activity(&kernel.rows);
        roofline.points.extend(RooflinePoint::of(kernel.index, &activity));
        if request.max_diagnoses.is_none_or(|most| diagnoses.len() < most) {
            let sites = listing.sites_of(kernel, kernel.count);
            diagnoses.push(Diagnosis::new(kernel.index, &activity, sites.as_ref()));
        }
    }
    roofline.annotate();
    let evaluator = Evaluator::new(recording, &selection.rows, request.normalisation, request.average);
    let parameters = meter.chip.simulated.iter().flat_map(Machine::parameters);
    let negative = meter.negative_counts(&selection.rows);
    let warnings = recording.warnings.iter().chain(&selection.warnings).chain(&meter.chip.assumptions).chain(&negative);
    let is_unreadable = recording.machine_file.is_some() && meter.chip.simulated.is_none();
    let unreadable =
        is_unreadable.then(|| "its machine file is damaged, so it is left out; `wavetank gpu show` says how".into());
    Ok(Analysis {
        name: recording.name.clone(),
        path: recording.path.clone(),
        origin: recording.origin.clone(),
        layout: recording.layout,
        system: recording.system.clone(),
        parameters: parameters.map(|parameter| (parameter.key, parameter.value)).collect(),
        normalisation: request.normalisation,
        average: request.average,
        dispatches: selection.dispatches(recording),
        blocks: evaluator.blocks(&request.blocks),
        cycle_inflation: meter.activity(&selection.rows).cycle_inflation(),
        roofline,
        diagnoses,
        hotspots: request.hotspots.then(|| Hotspots::new(recording, &listing, &selection.kernels)).flatten(),
        warnings: warnings.cloned().chain(unreadable).collect(),
        kernels: selection.kernels,
        rows: selection.rows,
    })
}
