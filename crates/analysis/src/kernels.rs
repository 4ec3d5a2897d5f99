//! Top kernels and the dispatch list.

use serde::Serialize;
use wavetank_recording::{Dispatch, Recording};

/// One row of the top kernels. Times leave out dispatches whose duration is unknown or negative, and are `None` if
/// that is all of them.
#[derive(Clone, Debug, Serialize)]
pub struct KernelSummary {
    /// Its place in the list, which `-k` takes.
    pub index: usize,
    /// As recorded. See [`plain_name`].
    pub name: String,
    pub count: usize,
    pub total_ns: Option<f64>,
    pub mean_ns: Option<f64>,
    pub median_ns: Option<f64>,
    pub min_ns: Option<f64>,
    pub max_ns: Option<f64>,
    /// Of the time of all kernels in the list.
    pub percent: Option<f64>,
    /// Whether it passes the kernel filter.
    pub selected: bool,
    /// Its dispatches' rows in the recording.
    #[serde(skip)]
    pub rows: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DispatchSummary {
    pub id: u64,
    /// Its place in [`Analysis::kernels`](crate::Analysis::kernels).
    pub kernel: usize,
    pub gpu: u64,
    pub start_ns: Option<f64>,
    pub duration_ns: Option<f64>,
    /// In work-items.
    pub grid_size: Option<u64>,
    pub workgroup_size: Option<u64>,
    /// It was simulated, and a sample of its workgroups or an earlier dispatch like it stands for it.
    pub is_extrapolated: bool,
}

impl DispatchSummary {
    pub(crate) fn new(dispatch: &Dispatch, kernel: usize) -> Self {
        Self {
            id: dispatch.id,
            kernel,
            gpu: dispatch.gpu,
            start_ns: Some(dispatch.start_ns).filter(|start| start.is_finite()),
            duration_ns: duration(dispatch),
            grid_size: dispatch.grid_size,
            workgroup_size: dispatch.workgroup_size,
            is_extrapolated: dispatch.is_extrapolated,
        }
    }
}

/// A kernel's name without the mark of its descriptor, which each profiler release writes differently.
pub fn plain_name(recorded: &str) -> &str {
    let name = recorded.trim();
    [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|mark| name.strip_suffix(mark)).unwrap_or(name)
}

pub(crate) fn duration(dispatch: &Dispatch) -> Option<f64> {
    Some(dispatch.duration_ns()).filter(|duration| duration.is_finite() && *duration >= 0.0)
}

/// The kernels of these rows, longest first, and by name where times tie. All are marked as selected.
pub(crate) fn top_kernels(recording: &Recording, rows: &[usize]) -> Vec<KernelSummary> {
    let mut rows_by_kernel = vec![Vec::new(); recording.kernels.len()];
    for &row in rows {
        rows_by_kernel[recording.dispatches[row].kernel].push(row);
    }
    let launched = recording.kernels.iter().zip(rows_by_kernel).filter(|(_, rows)| !rows.is_empty());
    let mut kernels: Vec<_> = launched.map(|(name, rows)| summarise(recording, name, rows)).collect();
    let time = |kernel: &KernelSummary| kernel.total_ns.unwrap_or(-1.0);
    kernels.sort_by(|a, b| time(b).total_cmp(&time(a)).then_with(|| a.name.cmp(&b.name)));
    let all: f64 = kernels.iter().filter_map(|kernel| kernel.total_ns).sum();
    for (index, kernel) in kernels.iter_mut().enumerate() {
        kernel.index = index;
        kernel.percent = kernel.total_ns.filter(|_| all > 0.0).map(|total| total / all * 100.0);
    }
    kernels
}

fn summarise(recording: &Recording, name: &str, rows: Vec<usize>) -> KernelSummary {
    let mut times: Vec<f64> = rows.iter().filter_map(|&row| duration(&recording.dispatches[row])).collect();
    let median_ns = median(&mut times);
    let timed = times.len();
    let total_ns = (timed > 0).then(|| times.iter().sum::<f64>());
    KernelSummary {
        index: 0,
        name: name.to_owned(),
        count: rows.len(),
        total_ns,
        mean_ns: total_ns.map(|total| total / timed as f64),
        median_ns,
        min_ns: times.first().copied(),
        max_ns: times.last().copied(),
        percent: None,
        selected: true,
        rows,
    }
}

/// Sorts the values.
pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}
