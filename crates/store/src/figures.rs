//! The rows behind the views, each without its workload's id.

use anyhow::Result;
use wavetank_analysis::{Analysis, BlockFilter, Flattener, Request, Run, analyse, plain_name};
use wavetank_recording::Recording;

use crate::Value;

/// Each has some 400 metrics. The longest are taken.
pub const MAX_MEASURED_KERNELS: usize = 1000;

pub fn analysis(recording: &Recording) -> Result<Analysis> {
    let (blocks, max_diagnoses) = (BlockFilter::Only(Vec::new()), Some(MAX_MEASURED_KERNELS));
    Ok(analyse(recording, &Request { blocks, max_diagnoses, ..Request::default() })?)
}

pub fn kernels(analysis: &Analysis) -> impl Iterator<Item = Vec<Value>> {
    analysis.kernels.iter().map(|it| {
        let mut row = vec![it.index.into(), plain_name(&it.name).into(), it.count.into()];
        row.extend([it.total_ns, it.mean_ns, it.median_ns, it.min_ns, it.max_ns, it.percent].map(Value::from));
        row.push(analysis.diagnosis(it.index).map(|diagnosis| diagnosis.verdict.headline.as_str()).into());
        row
    })
}

pub fn dispatches(analysis: &Analysis) -> impl Iterator<Item = Vec<Value>> {
    analysis.dispatches.iter().map(|it| {
        let mut row = vec![it.kernel.into(), it.id.into(), it.gpu.into(), it.start_ns.into(), it.duration_ns.into()];
        row.extend([it.grid_size, it.workgroup_size].map(Value::from));
        row
    })
}

pub fn metrics(run: Run<'_>) -> impl Iterator<Item = Vec<Value>> {
    let flattener = Flattener::new(run);
    run.analysis.kernels.iter().take(MAX_MEASURED_KERNELS).flat_map(move |kernel| {
        flattener.readings(kernel).into_iter().map(|it| {
            let [key, name, unit] = [it.key, it.name, it.unit].map(Value::Text);
            vec![kernel.index.into(), key, name, unit, it.value.into(), it.peak.into()]
        })
    })
}
