//! What the page reads first: every run, kernel and dispatch with its key figures.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};
use wavetank_analysis::{
    Average, ComparedParameter, DispatchSummary, Explorer, KernelSummary, KeyFigures, Normalisation, RooflinePoint,
    Run, compare, plain_name, stall_words,
};
use wavetank_recording::{Origin, Stall, System, Transfer};

use super::{Commands, details, tables};
use crate::NO_HOTSPOTS;

#[derive(Serialize)]
pub struct Index<'a> {
    wavetank_version: &'a str,
    pub runs: Vec<RunIndex<'a>>,
    normalisation: Normalisation,
    parameters: Vec<ComparedParameter>,
    warnings: Vec<String>,
    budget: String,
    stalls: BTreeMap<&'static str, Value>,
}

#[derive(Serialize)]
pub struct RunIndex<'a> {
    name: &'a str,
    path: Cow<'a, str>,
    origin: &'a Origin,
    system: &'a System,
    parameters: &'a BTreeMap<String, Value>,
    average: Average,
    warnings: &'a [String],
    pub groups: Vec<Group>,
    pub dispatches: Vec<Dispatch<'a>>,
    copies: Vec<Value>,
    roofline: Value,
    tables: Value,
    pub files: Vec<File<'a>>,
    no_hotspots: Option<String>,
    commands: &'a Commands,
}

/// The kernels of one GPU, or of all. Here and below, `detail`, `hotspots` and `text` are numbers of chunks.
#[derive(Serialize)]
pub struct Group {
    gpu: Option<u64>,
    total_ns: Option<f64>,
    pub kernels: Vec<Kernel>,
    pub detail: Option<usize>,
    #[serde(skip)]
    pub rows: Vec<usize>,
}

#[derive(Serialize)]
pub struct Kernel {
    #[serde(flatten)]
    pub summary: KernelSummary,
    #[serde(flatten)]
    figures: KeyFigures,
    points: Vec<RooflinePoint>,
    pub detail: Option<usize>,
    pub hotspots: Option<usize>,
}

#[derive(Serialize)]
pub struct Dispatch<'a> {
    #[serde(flatten)]
    pub summary: &'a DispatchSummary,
    #[serde(flatten)]
    figures: KeyFigures,
    pub detail: Option<usize>,
    #[serde(skip)]
    pub row: usize,
}

#[derive(Serialize)]
pub struct File<'a> {
    path: &'a str,
    pub text: Option<usize>,
}

impl<'a> Index<'a> {
    pub fn new(runs: &[(Run, Commands)], listed: Vec<RunIndex<'a>>, wavetank_version: &'a str) -> Self {
        let (baseline, others) = (runs[0].0.analysis, runs[1..].iter().map(|(run, _)| run.analysis.clone()));
        let comparison = compare(baseline, &Vec::from_iter(others));
        let stalls = Stall::ALL.map(Some).into_iter().chain([None]).map(|stall| {
            let (label, activity) = stall_words(stall);
            (stall.map_or("issuing", Stall::name), json!({ "label": label, "activity": activity }))
        });
        Self {
            wavetank_version,
            runs: listed,
            normalisation: baseline.normalisation,
            parameters: comparison.parameters,
            warnings: comparison.warnings,
            budget: details::budget(),
            stalls: stalls.collect(),
        }
    }
}

impl<'a> RunIndex<'a> {
    pub fn new(run: Run<'a>, commands: &'a Commands) -> Self {
        let (Run { recording, analysis }, explorer) = (run, Explorer::new(run));
        let gpus: BTreeSet<_> = analysis.dispatches.iter().map(|dispatch| dispatch.gpu).collect();
        let mut groups = vec![Group::new(&explorer, None, analysis.selected().cloned().collect())];
        if gpus.len() > 1 {
            groups.extend(gpus.iter().map(|&gpu| Group::new(&explorer, Some(gpu), explorer.kernels_on(gpu))));
        }
        let dispatch =
            |(summary, &row)| Dispatch { summary, figures: key_figures(&explorer, &[row]).0, detail: None, row };
        let copy = |&Transfer { ref kind, gpu, bytes, start_ns, end_ns }| json!({ "kind": kind, "gpu": gpu, "bytes": bytes, "start_ns": start_ns, "duration_ns": end_ns - start_ns });
        let roofs = &analysis.roofline;
        Self {
            name: &analysis.name,
            path: analysis.path.to_string_lossy(),
            origin: &analysis.origin,
            system: &analysis.system,
            parameters: &analysis.parameters,
            average: analysis.average,
            warnings: &analysis.warnings,
            groups,
            dispatches: analysis.dispatches.iter().zip(&analysis.rows).map(dispatch).collect(),
            copies: recording.copies.iter().map(copy).collect(),
            roofline: json!({ "source": roofs.source, "bandwidths": roofs.bandwidths, "rates": roofs.rates, "notes": roofs.notes }),
            tables: tables::layout(run),
            files: recording.code.files.iter().map(|file| File { path: &file.path, text: None }).collect(),
            no_hotspots: (analysis.origin == Origin::Hardware).then(|| format!("This recording {NO_HOTSPOTS}")),
            commands,
        }
    }
}

impl Group {
    fn new(explorer: &Explorer, gpu: Option<u64>, kernels: Vec<KernelSummary>) -> Self {
        let mut rows: Vec<_> = kernels.iter().flat_map(|kernel| &kernel.rows).copied().collect();
        rows.sort_unstable();
        let total_ns = kernels.iter().filter_map(|kernel| kernel.total_ns).reduce(|sum, time| sum + time);
        let kernel = |summary: KernelSummary| {
            let (figures, points) = key_figures(explorer, &summary.rows);
            let summary = KernelSummary { name: plain_name(&summary.name).into(), ..summary };
            Kernel { summary, figures, points, detail: None, hotspots: None }
        };
        Self { gpu, total_ns, kernels: kernels.into_iter().map(kernel).collect(), detail: None, rows }
    }
}

/// With six significant digits, since the others would be most of the index's size.
fn key_figures(explorer: &Explorer, rows: &[usize]) -> (KeyFigures, Vec<RooflinePoint>) {
    let shorten = |value: &mut f64| *value = format!("{value:.5e}").parse().unwrap_or(*value);
    let (mut figures, mut points) = explorer.key_figures(rows);
    let KeyFigures { busiest_percent, gflops, hbm_gb_per_s, waves_per_cu, .. } = &mut figures;
    [busiest_percent, gflops, hbm_gb_per_s, waves_per_cu].into_iter().flatten().for_each(shorten);
    for point in &mut points {
        shorten(&mut point.gflops);
        point.intensities.iter_mut().for_each(|intensity| shorten(&mut intensity.flops_per_byte));
    }
    (figures, points)
}
