//! Times the timing model against PoCL, and a sample against the whole run.

use std::fmt;
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use serde::Serialize;
use wavetank::{Gpu, Timing};
use wavetank_testkit::HipKit;

use crate::opencl::OpenCl;
use crate::report::{FORMAT_VERSION, geometric_mean, heading, row};
use crate::simulator::{self, SimulatedKernel};
use crate::timing::{Prepared, check_outputs, median_ratio, milliseconds_since, take_turns};
use crate::workloads::{self, Scale, Workload};
use crate::{cpu_name, show_progress};

/// The side of the matrices of the sampled SGEMM.
const LARGE_SIDE: u32 = 2048;

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    cpu: String,
    runs: usize,
    kernels: Vec<KernelTimes>,
    geometric_mean: f64,
    /// Absent when only some kernels were asked for.
    sampling: Option<Sampling>,
}

#[derive(Serialize)]
struct KernelTimes {
    name: &'static str,
    /// The model's time over PoCL's, on one thread each.
    ratio: f64,
    million_instructions_per_second: f64,
}

#[derive(Serialize)]
struct Sampling {
    whole_predicted_us: f64,
    sample_predicted_us: f64,
    /// The host's time for the whole run over that for the sample, with two threads for the rest of the workgroups.
    speed_up: f64,
}

pub fn measure(names: &[String], kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<Report> {
    let chosen = workloads::chosen(names, workloads::FIRST_SIX);
    let kernels =
        chosen.iter().map(|workload| measure_kernel(workload, kit, pocl, runs)).collect::<Result<Vec<_>>>()?;
    Ok(Report {
        format_version: FORMAT_VERSION,
        cpu: cpu_name()?,
        runs,
        geometric_mean: geometric_mean(kernels.iter().map(|kernel| kernel.ratio)),
        sampling: names.is_empty().then(|| measure_sampling(kit)).transpose()?,
        kernels,
    })
}

fn measure_kernel(workload: &Workload, kit: &HipKit, pocl: &OpenCl, runs: usize) -> Result<KernelTimes> {
    show_progress(workload.name);
    let launch = workload.launch(Scale::USUAL);
    let gpu = Gpu::with_threads("mi300x", 1)?.with_timing(Timing::Whole)?;
    let mut ours = SimulatedKernel::prepare(&gpu, &simulator::compile(kit, workload), workload.name, &launch)?;
    let mut theirs = pocl.prepare(workload, &launch)?;
    let [pocl_ms, model_ms] = take_turns([&mut theirs, &mut ours], runs)?;
    check_outputs(&launch, &ours, &theirs)?;
    Ok(KernelTimes {
        name: workload.name,
        ratio: median_ratio(&model_ms, &pocl_ms),
        million_instructions_per_second: ours.instructions as f64 / crate::timing::median(&model_ms) / 1e3,
    })
}

fn measure_sampling(kit: &HipKit) -> Result<Sampling> {
    show_progress("a large SGEMM, whole and sampled");
    let launch = workloads::sgemm_of(LARGE_SIDE, &mut Rng::with_seed(1));
    let code_object = simulator::compile(kit, &workloads::SGEMM);
    let run = |timing| -> Result<_> {
        let kernel = SimulatedKernel::prepare(
            &Gpu::with_threads("mi300x", 2)?.with_timing(timing)?,
            &code_object,
            "sgemm",
            &launch,
        )?;
        let started = Instant::now();
        let predicted = kernel.launch()?.predicted_time.unwrap_or_default();
        Ok((milliseconds_since(started), predicted.as_secs_f64() * 1e6, kernel.buffers()?))
    };
    let (whole_ms, whole_predicted_us, expected) = run(Timing::Whole)?;
    let (sample_ms, sample_predicted_us, actual) = run(Timing::Sampled)?;
    anyhow::ensure!(actual == expected, "the sampled SGEMM's result differs from the whole one's");
    Ok(Sampling { whole_predicted_us, sample_predicted_us, speed_up: whole_ms / sample_ms })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}; medians of {} runs. All outputs agree.", self.cpu, self.runs)?;
        heading(f, &["Kernel", "Ratio to PoCL", "M instr./s"])?;
        for kernel in &self.kernels {
            row(f, kernel.name, &[kernel.ratio, kernel.million_instructions_per_second].map(|it| format!("{it:.1}")))?;
        }
        row(f, "Geometric mean", &[&format!("{:.1}", self.geometric_mean), ""])?;
        let Some(Sampling { whole_predicted_us: whole, sample_predicted_us: sample, speed_up }) = self.sampling else {
            return Ok(());
        };
        let error = 100.0 * (sample / whole - 1.0);
        writeln!(
            f,
            "\nSGEMM of {LARGE_SIDE}: the whole run predicts {whole:.0} us, and a sample {sample:.0} us ({error:+.1}%), {speed_up:.1} times as fast."
        )
    }
}
